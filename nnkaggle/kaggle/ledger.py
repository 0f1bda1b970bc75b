"""What was sent from this working directory: a folder for each submission, which no other command writes to."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from nnkaggle.errors import RunError
from nnkaggle.files import locked, write_text, writing
from nnkaggle.kaggle.client import Listed, Status
from nnkaggle.outputs.run_index import STATE

FOLDER = Path("submissions")
RECORD = "record.json"
LOCK = STATE / "sending"


class Submission(msgspec.Struct, kw_only=True):
    competition: str
    file: str  # where it was when it was sent
    name: str  # on Kaggle; it holds the start of the digest, so that any machine can recognise the bytes
    digest: str
    rows: int
    message: str
    run: str | None = None  # the run folder that made it
    metric: str | None = None
    score: float | None = None  # held out
    public_score: float | None = None
    status: Status = "unconfirmed"
    error: str = ""  # the scorer's
    ref: int | None = None  # Kaggle's number
    remaining: int | None = None  # of the day's allowance, before it was sent
    sent_at: datetime | None = None
    folder: str = ""
    earlier: list[int] = []  # until `ref` is known: the numbers that Kaggle listed before

    def keep(self, files: Path) -> None:
        """Called before the submission is made, so that a crash cannot lose it."""
        self.sent_at = datetime.now(UTC).replace(microsecond=0)
        taken = [path.name.partition("-")[0] for path in FOLDER.glob("*")]
        number = 1 + max((int(start) for start in taken if start.isdecimal() and len(start) < 6), default=0)
        self.folder = (FOLDER / f"{number:03}-{self.competition}").as_posix()
        with writing(Path(self.folder)):
            shutil.copytree(files, self.folder)
        self.save()

    def save(self) -> None:
        write_text(Path(self.folder, RECORD), msgspec.json.format(msgspec.json.encode(self)).decode() + "\n")

    def discard(self) -> None:
        shutil.rmtree(self.folder)

    def update(self, listed: Listed) -> None:
        self.ref, self.status, self.public_score, self.error = listed[:4]
        self.earlier = []
        self.save()

    def look_in(self, listing: list[Listed], remaining: int | None = None) -> None:
        """Take the news from Kaggle's list. With no number yet, it is the new entry that fits and is no other's."""
        if self.ref is None:
            taken = {*self.earlier, *(other.ref for other in submissions())}
            fitting = [
                entry
                for entry in listing
                if entry.ref not in taken
                and (entry.file_name == self.name if entry.file_name else entry.message in ("", self.message))
            ]
        else:
            fitting = [entry for entry in listing if entry.ref == self.ref]
        spent = remaining is not None and remaining < (self.remaining or 0)
        if fitting:
            self.update(fitting[-1])
        elif spent and all(entry.ref in self.earlier for entry in listing):  # the list lags behind the allowance
            self.status = "pending"
            self.save()


def submissions(slug: str | None = None) -> list[Submission]:
    """Newest first."""
    found = []
    for path in FOLDER.glob(f"*/{RECORD}"):
        try:
            record = msgspec.json.decode(path.read_bytes(), type=Submission)
        except OSError, msgspec.MsgspecError:
            raise RunError(f"{path} is damaged. Move its folder out of {FOLDER}.") from None
        record.folder = path.parent.as_posix()
        if slug is None or record.competition.lower() == slug.lower():
            found.append(record)
    return sorted(found, key=lambda record: (str(record.sent_at), record.folder), reverse=True)


def catch_up(slug: str, listing: list[Listed], remaining: int | None = None) -> list[Submission]:
    """The competition's records, with the open ones settled as far as Kaggle's list allows."""
    records = submissions(slug)
    for record in records:
        if record.status in ("unconfirmed", "pending"):
            record.look_in(listing, remaining)
    return records


@contextmanager
def holding() -> Iterator[None]:
    """Sole use of the records, so that racing commands cannot both send the same bytes."""
    with writing(LOCK):
        LOCK.mkdir(parents=True, exist_ok=True)
    with locked(LOCK):
        yield
