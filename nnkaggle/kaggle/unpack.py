"""A downloaded zip into a competition's folder: whole files only, and none of the user's lost."""

import hashlib
import os
import shutil
import zipfile
import zlib
from pathlib import Path, PureWindowsPath

from nnkaggle.dataset.origin import ORIGIN_FILE
from nnkaggle.dataset.sources import open_archive
from nnkaggle.errors import DataError, OutputError, listed, quoted
from nnkaggle.files import flush_to_disk
from nnkaggle.listener import Listener


def unpack(packed: Path, draft: Path, listener: Listener) -> dict[str, str]:
    """Fill `draft`, and give each file's digest. The zip's checksums are verified on the way."""
    digests = {}
    try:
        with open_archive(packed, packed) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            for done, member in enumerate(members):
                listener.progress("Unpacking", done / len(members))
                inner = PureWindowsPath(member.filename)  # the stricter reading: it knows drives and both slashes
                if inner.anchor or ".." in inner.parts or ":" in member.filename:
                    raise DataError(f"The download holds {quoted(member.filename)}, which lies outside its folder.")
                path = draft / inner.as_posix()
                path.parent.mkdir(parents=True, exist_ok=True)
                with archive.open(member) as source, path.open("wb") as file:
                    shutil.copyfileobj(source, file)
                flush_to_disk(path)
                digests[inner.as_posix()] = _digest(path)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as fault:
        raise DataError(f"The download is not a whole zip ({fault}).") from None
    listener.progress("Unpacking", 1)
    digests.pop(ORIGIN_FILE, None)
    if not digests:
        raise DataError("The download holds no files.")
    return digests


def move_in(draft: Path, folder: Path, new: dict[str, str], old: dict[str, str], force: bool) -> None:
    """`new` and `old` are the digests of this download and the last. Nothing moves unless everything can."""
    if not folder.exists():
        draft.rename(folder)
        return
    for name in new:
        blocked = (path.is_file() or path.is_symlink() for path in (folder / up for up in Path(name).parents[:-1]))
        if (folder / name).is_dir() or any(blocked):
            raise OutputError(f"A file, folder or link is in the way of {folder / name}. Move it, or use --output.")
    present = {name: _digest(folder / name) for name in new if (folder / name).is_file()}
    changed = [name for name, digest in present.items() if digest not in (new[name], old.get(name))]
    if changed and not force:
        raise OutputError(
            f"{folder} holds {listed(changed)} with changes that are not Kaggle's, so nothing was written. "
            "Move them, name another --output, or overwrite them with --force."
        )
    # The record goes last: after a crash each file is the old one or the new, and the next download knows both.
    for name in [*(name for name in new if present.get(name) != new[name]), ORIGIN_FILE]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        os.replace(draft / name, folder / name)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
