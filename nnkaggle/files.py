"""Writing files so that none is ever half-written and no input is lost."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from nnkaggle.errors import OutputError

type StrPath = str | os.PathLike[str]


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Report a full disk or a missing permission as our own error."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as fault:
        raise OutputError(
            f"Cannot write {path}: {fault.strerror or fault}. Free some space, or choose a place that you can write to."
        ) from None


def flush_to_disk(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft path to write; it takes the place of `path` only if the block ends well."""
    with writing(path):
        target = Path(os.path.realpath(path))
        if target.exists() and not target.is_file():
            raise OutputError(f"Cannot write {path}: it is not a plain file. Name another output.")
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".nnkaggle-{os.urandom(6).hex()}.part")
        try:
            yield draft
            flush_to_disk(draft)
            if target.exists():
                draft.chmod(target.stat().st_mode)  # a private file stays private
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def refuse_unwritable(folder: Path) -> None:
    """Before long work, and without making the folder."""
    there = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not os.path.isdir(there) or not os.access(there, os.W_OK | os.X_OK):
        raise OutputError(f"Cannot write {folder}: {there} is not a folder that you can write to. Choose another.")


def refuse_overwriting(output: Path, inputs: Iterable[StrPath | None]) -> None:
    for source in inputs:
        if source and os.path.exists(output) and os.path.exists(source) and output.samefile(source):
            raise OutputError(f"Writing {output} would overwrite {source}, which must be kept. Name another output.")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Wait for sole use of a folder. The system drops the lock if the process dies."""
    if sys.platform == "win32":
        import msvcrt

        handle = os.open(folder / ".nnkaggle-lock", os.O_CREAT | os.O_RDWR)
    else:
        import fcntl

        handle = os.open(folder, os.O_RDONLY)
    try:
        if sys.platform == "win32":
            msvcrt.locking(handle, msvcrt.LK_LOCK, 1)
        else:
            fcntl.flock(handle, fcntl.LOCK_EX)
        yield
    finally:
        os.close(handle)
