"""Which column is the id and which are the targets, where the config does not say."""

import re

import msgspec
import numpy as np

from nnkaggle.arrays import Array
from nnkaggle.config.schema import Dataset
from nnkaggle.dataset.competition import Competition
from nnkaggle.dataset.dates import looks_like_date
from nnkaggle.dataset.reader import Reader, Wanted
from nnkaggle.dataset.table import Table
from nnkaggle.errors import ConfigError, DataError, listed

ID_NAME = re.compile(r"(?i:|id|index|unnamed: 0|.*[_ .]id|id[_ .].*)|.*[a-z]I[dD]")


def with_roles(dataset: Dataset, competition: Competition) -> Dataset:
    """The dataset with its id and targets filled in, spelled as the files spell them."""
    train, test = competition.train, competition.test
    identifier = _find_id(competition) if dataset.id is None else test.need(dataset.id)
    targets = [train.need(name) for name in dataset.target] or _find_targets(competition, identifier, dataset.weight)
    if len(set(targets)) < len(targets) or (identifier is not None and train.columns.find(identifier) in targets):
        raise ConfigError("The id and the targets must all be different columns. Correct --id or --target.")
    return msgspec.structs.replace(dataset, id=identifier, target=targets)


def id_place(sample: Reader, identifier: str | None) -> int:
    """The sample's column of that name; else its first, unless another looks more like ids."""
    if len(sample.names) < 2:
        raise DataError(f"{sample.name} has one column, but a sample needs an id and an answer. Download it again.")
    if identifier is not None and identifier in sample.columns:
        return sample.names.index(sample.need(identifier))
    names = [sample.names[0], *filter(ID_NAME.fullmatch, sample.names), sample.names[-1]]
    rows = sample.glance(Wanted(text=names))
    best = max(names, key=lambda name: (len(rows.text(name).values) > len(rows) / 2, bool(ID_NAME.fullmatch(name))))
    return sample.names.index(best)


def counts_up(numbers: Array) -> bool:
    return bool((np.diff(numbers) == 1).all() and numbers[0] % 1 == 0)


def _find_id(competition: Competition) -> str | None:
    test, sample = competition.test, competition.sample
    first = test.names[0]
    shared = [test.need(name) for name in (sample.names if sample else []) if name in test.columns]
    named = [name for name in test.names if ID_NAME.fullmatch(name)]
    rows = test.glance(Wanted(text=[first, *shared, *named]))

    def distinct(name: str) -> float:
        """A target may stand in the test file too, blank or constant."""
        return 0 if _is_empty(rows, name) else len(rows.text(name).values) / len(rows)

    if sample is None:
        for name in named:
            if distinct(name) == 1 or (name == first and distinct(name) > 0.5):
                return name
        numbers, worded = rows.try_numbers(rows.columns[first])
        codes = worded.all() and all(" " not in cell or looks_like_date(cell) for cell in rows.columns[first])
        return first if len(rows) >= 10 and distinct(first) == 1 and (codes or counts_up(numbers)) else None
    if shared and (distinct(best := max(shared, key=distinct)) > 0.5 or best in named):
        return best
    # The sample has its own name for the ids, or numbers the rows.
    column = sample.names[id_place(sample, None)]
    wanted = sample.read(Wanted(text=[column]))
    known = set(wanted.columns[column])
    for name in (*named, first):
        if distinct(name) > 0.9 and sum(c in known for c in rows.columns[name]) > 0.9 * len(rows):
            return name
    if counts_up(wanted.try_numbers(wanted.columns[column])[0]):
        return None
    raise DataError(f"No column of {test.name} holds the ids of {sample.name}. Name it with --id COLUMN.")


def _is_empty(rows: Table, name: str) -> bool:
    cells = rows.columns[name]
    return set(cells) <= {"", "NA", "?"} if cells.dtype == object else bool(np.isnan(cells).all())


def _find_targets(competition: Competition, identifier: str | None, weight: str | None) -> list[str]:
    train, test, sample = competition.train, competition.test, competition.sample
    others = {train.columns.find(name) for name in (identifier, weight) if name is not None}
    asked = list(sample.names) if sample else []
    if sample:
        asked.remove(sample.names[id_place(sample, identifier)])
    missing = [name for name in train.names if name not in others and name not in test.columns]
    # Classes may share their names with features.
    classes = len(asked) > 1 and len(missing) == 1 and all(name in test.columns for name in asked)
    if asked and all(name in train.columns for name in asked) and not classes:
        return [train.need(name) for name in asked]
    empty = test.names
    for read in (test.glance, test.read):
        if empty:
            rows = read(Wanted(parsed=empty))
            empty = [name for name in empty if _is_empty(rows, name)]
    unknown = [name for name in train.names if name not in others and test.columns.find(name) in (None, *empty)]
    if len(unknown) > 1 and asked:  # Status_C and Status_D, or the labels themselves
        unknown = [name for name in unknown if name and all(column.startswith(name) for column in asked)] or unknown
    if len(unknown) > 1 and len(asked) > 1:
        labels = train.glance(Wanted(text=unknown))
        unknown = [name for name in unknown if set(labels.text(name).values) <= set(asked)] or unknown
    if len(unknown) != 1:
        reason = f"{listed(unknown)} are all missing from" if unknown else "every column has values in"
        raise DataError(
            f"Cannot tell the target of {train.name}: {reason} {test.name}. "
            "Name each target with --target COLUMN (dataset.target)."
        )
    return unknown
