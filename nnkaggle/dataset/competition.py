"""A competition's files: which is which, and which columns are the id and the targets."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from nnkaggle.config.schema import Dataset
from nnkaggle.dataset import sources
from nnkaggle.dataset.adapters import ADAPTERS
from nnkaggle.dataset.reader import Reader, TableSource
from nnkaggle.dataset.sources import Source
from nnkaggle.dataset.spelling import Names
from nnkaggle.dataset.table import Conventions
from nnkaggle.errors import ConfigError, DataError, listed
from nnkaggle.files import StrPath

SYNTHETIC_MARKER = "SYNTHETIC.md"
# In this order, since a sample may be called test_submission.csv. Each has its usual name, then its other names.
ROLES = {
    "sample": (r"sample.?submission", r".*(submi|sample.?(entry|solution|sub$)|benchmark).*|sample"),
    "train": (r"train", r".*train.*"),
    "test": (r"test", r".*test.*"),
}


@dataclass(frozen=True)
class Frames:
    """A competition given as DataFrames."""

    train: pd.DataFrame
    test: pd.DataFrame
    sample: pd.DataFrame | None = None


type Data = StrPath | Frames


@dataclass
class Competition:
    train: Reader
    test: Reader
    sample: Reader | None
    extra: list[Reader]
    names: dict[str, str]  # the file found for each role
    synthetic: bool = False

    def paths(self) -> list[Path]:
        readers = [self.train, self.test, self.sample, *self.extra]
        return [reader.source.path for reader in readers if reader and reader.source]

    def digests(self) -> list[str]:
        """Of the files that are trained on; none if they are DataFrames."""
        return [reader.source.digest() for reader in (self.train, *self.extra) if reader.source and self.train.source]


def conventions_of(dataset: Dataset, encoding: str | None = None) -> Conventions:
    try:
        return Conventions(Dataset(encoding=encoding or dataset.encoding).encoding, dataset.decimal, dataset.dates)
    except ValueError as fault:
        raise ConfigError(f"--encoding: {fault}") from None


def open_competition(dataset: Dataset, frames: Frames | None = None) -> Competition:
    given: dict[str, TableSource | None]
    names: dict[str, str] = {}
    if frames:
        given = {"train": frames.train, "test": frames.test, "sample": frames.sample}
    else:
        found = find_files(dataset, needed=("train", "test"))
        names = {role: name for role, (name, _) in found.items()}
        given = {role: source for role, (_, source) in found.items()}
    conventions = conventions_of(dataset)

    def reader(source: TableSource | None, role: str, expected: list[str]) -> Reader:
        assert source is not None
        return Reader(source, conventions, expected, frame_name=f"the {role} DataFrame")

    train = reader(given["train"], "train", [dataset.id or "", *dataset.target])
    test = reader(given["test"], "test", train.names)
    if not any(name in train.columns for name in test.names):
        train = reader(given["train"], "train", test.names)
    if not any(name in train.columns for name in test.names):
        raise DataError(
            f"{train.name} ({listed(train.names, 3)}) and {test.name} ({listed(test.names, 3)}) share no column. "
            "Each must be a table with a header row, and commas, semicolons or tabs between its fields."
        )
    test.columns = Names(test.names, distinct=train.names)
    sample = None if given.get("sample") is None else reader(given["sample"], "sample", train.names + test.names[:1])
    extra = [reader(path, "extra", train.names) for path in dataset.extra]
    synthetic = not frames and Path(dataset.path or "", SYNTHETIC_MARKER).exists()
    return Competition(train, test, sample, extra, names, synthetic)


def find_files(dataset: Dataset, needed: tuple[str, ...]) -> dict[str, tuple[str, Source]]:
    """Each role's file, with its name inside the folder or zip."""
    if dataset.path is None:
        raise ConfigError("dataset.path is missing. Set it, or pass --data, to the competition's folder or zip.")
    place = Path(os.path.expanduser(dataset.path))
    tables = sources.tables_in(place) if os.path.exists(place) else {}
    found: dict[str, tuple[str, Source]] = {}
    named = {role: name for role in ROLES if (name := getattr(dataset, role))}
    for role, name in named.items():
        alike = [other for other in tables if other == name] or [
            o for o in tables if sources.stem(o) == sources.stem(name)
        ]
        if os.path.isfile(place / name):
            found[role] = name, Source(place / name)
        elif alike:
            found[role] = alike[0], tables[alike[0]]
        elif tables and (role in needed or "train" in needed):
            raise DataError(f"{place} has no {name} (dataset.{role}). It holds {listed(tables)}. Correct that key.")
    for role in ROLES:
        taken = {sources.stem(name) for name, _ in found.values()}
        free = [name for name in tables if sources.stem(name) not in taken]
        if role not in named and (name := _pick(role, free, place, strict=role in needed or "train" in needed)):
            found[role] = name, tables[name]
    if missing := [role for role in needed if role not in found]:
        raise _no_data(dataset, missing, list(tables))
    return found


def _pick(role: str, names: list[str], place: Path, strict: bool) -> str | None:
    for pattern in ROLES[role]:
        fitting = [name for name in names if re.fullmatch(pattern, sources.stem(name))]
        if role == "sample" and len(fitting) > 1:  # beside the user's own submissions
            fitting = [name for name in fitting if not sources.stem(name).startswith(("submi", "my"))] or fitting
        fitting = [name for name in fitting if not sources.OTHER_TABLE_NAME.search(name)] or fitting
        if len({(Path(name).parent, sources.stem(name)) for name in fitting}) > 1 and strict:
            raise DataError(
                f"{place}: {listed(fitting)} could each be the {role} file. Choose with --set dataset.{role}=NAME."
            )
        if fitting:
            return min(fitting, key=len)  # train.csv before train.csv.zip
    return None


def _no_data(dataset: Dataset, missing: list[str], present: list[str]) -> DataError:
    adapter = ADAPTERS[dataset.adapter]
    slug = adapter.slug or "SLUG"
    output = "" if dataset.path == adapter.path else f" --output {dataset.path}"
    other_names = f" It holds {listed(present)}; name one with --set dataset.{missing[0]}=NAME." if present else ""
    return DataError(
        f"No {' or '.join(missing)} file in {dataset.path}: wanted {adapter.files}.{other_names}\n"
        f"Get them with `nnkaggle download {slug}{output}`, or from https://www.kaggle.com/competitions/{slug}/data, "
        "or point --data at their folder or zip. `nnkaggle demo` needs no files."
    )
