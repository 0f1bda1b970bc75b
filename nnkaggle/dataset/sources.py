"""Where a table's bytes come from: a file, a zip member, and either of them compressed."""

import gzip
import hashlib
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

from nnkaggle import limits
from nnkaggle.errors import DataError

TABLE_NAME = re.compile(r"(?i)(\.(csv|tsv|txt|tab))(\.gz|\.zip)?$|\.zip$")
OTHER_TABLE_NAME = re.compile(r"(?i)\.(parquet|pq|xlsx?|xlsm|ods|feather|csv\.(7z|bz2|xz|zst|rar))$")
OTHER_FORMATS: dict[bytes | tuple[bytes, ...], str] = {
    b"PAR1\x15": "a Parquet file. Save it as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel file. Save it as CSV",
    b"ARROW1\0": "a Feather file. Save it as CSV",
    (
        b"7z\xbc\xaf",
        b"BZh91AY",
        b"\xfd7zXZ",
        b"\x28\xb5\x2f\xfd",
        b"Rar!\x1a",
    ): "packed, but not by zip or gzip. Unpack it",
}


@dataclass(frozen=True)
class Source:
    path: Path
    member: str | None = None  # when `path` is an archive

    def __str__(self) -> str:
        return f"{self.path}/{self.member}" if self.member else str(self.path)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The unpacked bytes. What they are is read from their first few, whatever the file is called."""
        try:
            if self.path.exists() and not self.path.is_file():
                raise DataError(f"{self} is a folder or a pipe. Name a CSV file.")
            with ExitStack() as stack:
                file = stack.enter_context(self.path.open("rb"))
                stream: Any = file
                if self.member:
                    stream = stack.enter_context(open_archive(stream, self.path).open(self.member))
                if stream.peek(4).startswith(b"PK\x03\x04"):
                    stream = stack.enter_context(self._only_table(open_archive(stream, self.path)))
                if stream.peek(4).startswith(b"\x1f\x8b"):
                    stream = io.BufferedReader(_Metered(stream, file, str(self)))
                for start, kind in OTHER_FORMATS.items():
                    if stream.peek(8).startswith(start):
                        raise DataError(f"{self} is {kind}.")
                yield stream
        except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError) as fault:
            raise DataError(f"{self} cannot be unpacked ({fault}). Download it again.") from None
        except OSError as fault:
            raise DataError(f"Cannot read {self}: {fault.strerror or fault}. Check the path.") from None

    def digest(self) -> str:
        with self.open() as stream:
            digest = hashlib.sha256()
            while block := stream.read(2**20):
                digest.update(block)
        return digest.hexdigest()

    def _only_table(self, archive: zipfile.ZipFile) -> IO[bytes]:
        if {"[Content_Types].xml", "content.xml"} & set(archive.namelist()):
            raise DataError(f"{self} is an Excel file or another spreadsheet. Save it as CSV.")
        names = [name for name in archive.namelist() if _visible(name)]
        if len(names) != 1:
            raise DataError(f"{self} holds {len(names)} files, not one table. Unpack it and name the one you mean.")
        return archive.open(names[0])


class _Metered(io.RawIOBase):
    """A gzip stream does not declare its size, so it is counted against the bytes read from `file`."""

    def __init__(self, packed: IO[bytes], file: IO[bytes], name: str) -> None:
        self.stream, self.file, self.name = gzip.GzipFile(fileobj=packed), file, name

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        refuse_bomb(self.name, self.stream.tell(), self.file.tell())
        return self.stream.readinto(buffer)


def refuse_bomb(name: str, unpacked: int, packed: int, most: int = limits.UNPACKED_BYTES) -> None:
    if unpacked > min(most, max(limits.PACKING_RATIO_FROM, packed * limits.PACKING_RATIO)):
        raise DataError(
            f"{name} unpacks past the limit ({most >> 30} GiB, or {limits.PACKING_RATIO} times its packed size). "
            "If you trust it, unpack it yourself."
        )


def open_archive(file: IO[bytes] | Path, name: Path) -> zipfile.ZipFile:
    """A zip within the limits. Its members cannot unpack to more than they declare."""
    archive = zipfile.ZipFile(file)
    members = archive.infolist()
    try:
        if len(members) > limits.ARCHIVE_MEMBERS:
            raise DataError(f"{name} holds more than the limit of {limits.ARCHIVE_MEMBERS:,} files. Unpack its tables.")
        refuse_bomb(str(name), sum(member.file_size for member in members), name.stat().st_size)
    except DataError:
        archive.close()
        raise
    return archive


def _visible(name: str) -> bool:
    return not name.endswith("/") and not any(part.startswith((".", "__MACOSX", "~$")) for part in name.split("/"))


def tables_in(place: Path) -> dict[str, Source]:
    """The tables of a folder or zip by their relative names. A folder that holds only a zip stands for it."""
    try:
        if place.is_dir():
            paths = [path for path in place.iterdir() if path.is_file()]
            if not any(TABLE_NAME.search(path.name) for path in paths):
                paths += place.glob("*/*")
            found = {path.relative_to(place).as_posix(): Source(path) for path in paths}
        else:
            with open_archive(place, place) as archive:
                found = {name: Source(place, name) for name in archive.namelist()}
    except zipfile.BadZipFile:
        raise DataError(f"{place} is neither a folder nor a whole zip. Name the competition's folder or zip.") from None
    except OSError as fault:
        raise DataError(f"Cannot read {place}: {fault.strerror}. Name the competition's folder or zip.") from None
    names = [
        name for name in sorted(found) if _visible(name) and (TABLE_NAME.search(name) or OTHER_TABLE_NAME.search(name))
    ]
    others = [name for name in names if not re.search(r"(?i)(?<!train)(?<!test)\.txt$", name)]
    if place.is_dir() and len(others) == 1 and PurePosixPath(others[0].lower()).suffixes[-2:] == [".zip"]:
        return tables_in(place / others[0])
    return {name: found[name] for name in names}


def stem(name: str) -> str:
    """'Data/Train.CSV.gz' gives 'train'."""
    return OTHER_TABLE_NAME.sub("", TABLE_NAME.sub("", PurePosixPath(name).name)).lower()
