"""Replacing several files of a folder at one instant, leaving its other files alone.

A rename is atomic for one file only. So for a moment each file is a symbolic link through one more link, `current`,
and a single rename turns `current` from the old files to the new. At every step the folder shows one whole set.
"""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from nnkaggle.files import flush_to_disk, locked, writing

WORK = ".nnkaggle-swap"


@contextmanager
def holding(folder: Path, names: Sequence[str]) -> Iterator[None]:
    """Sole use of the folder, with whatever a killed swap left behind tidied first."""
    with writing(folder), locked(folder):
        _settle(folder, names)
        yield


@contextmanager
def swapping(folder: Path, names: Sequence[str]) -> Iterator[Path]:
    """Yield a folder to write all of `names` in. The last name must never stand beside another set's files."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    with holding(folder, names):
        new = folder / WORK / "new"
        try:
            new.mkdir(parents=True)
            yield new
            for name in names:
                flush_to_disk(new / name)
            _swap(folder, names)
        finally:
            _settle(folder, names)


def _swap(folder: Path, names: Sequence[str]) -> None:
    work = folder / WORK
    try:
        (work / "old").mkdir()
        (work / "current").symlink_to("old", target_is_directory=True)
        for name in names:
            if (folder / name).exists():
                os.link(folder / name, work / "old" / name)
        links = os.name != "nt"  # Windows cannot rename over a link to a folder
    except OSError:
        links = False
    if not links:
        # Without links the set is briefly incomplete, but `ready` lets the next command finish it.
        (work / "new").replace(work / "ready")
        return
    for name in names:
        (work / "link").symlink_to(Path(WORK, "current", name))
        (work / "link").replace(folder / name)
    (work / "link").symlink_to("new", target_is_directory=True)
    (work / "link").replace(work / "current")


def _settle(folder: Path, names: Sequence[str]) -> None:
    """Turn the links back into plain files, and clear the work folder away."""
    work = folder / WORK
    if not work.exists():
        return
    if (work / "ready" / names[-1]).exists():
        (folder / names[-1]).unlink(missing_ok=True)
    for name in names:
        path = folder / name
        if (work / "ready" / name).exists():
            (work / "ready" / name).replace(path)
        elif path.is_symlink() and path.readlink().parts[0] == WORK:
            if path.exists():
                (work / "current" / name).replace(path)
            else:
                path.unlink()
    with suppress(FileNotFoundError):
        shutil.rmtree(work)
