"""Which column is the id and which are the targets, where the config does not say."""

import re

import msgspec

from nnkaggle.config.schema import Dataset
from nnkaggle.dataset.competition import Competition
from nnkaggle.dataset.reader import Wanted
from nnkaggle.dataset.spelling import name_key
from nnkaggle.errors import ConfigError, DataError, listed, quoted

ID_NAME = re.compile(r"(?i:|id|index|unnamed: 0|.*[_ .]id|id[_ .].*)|.*[a-z]I[dD]")


def with_roles(dataset: Dataset, competition: Competition) -> Dataset:
    """The dataset with its id and targets filled in, spelled as the files spell them."""
    train, test = competition.train, competition.test
    identifier = _find_id(competition) if dataset.id is None else test.need(dataset.id)
    targets = [train.need(name) for name in dataset.target] or _find_targets(competition, identifier, dataset.weight)
    if len(set(targets)) < len(targets) or (identifier is not None and name_key(identifier) in map(name_key, targets)):
        raise ConfigError("The id and the targets must all be different columns. Correct --id or --target.")
    return msgspec.structs.replace(dataset, id=identifier, target=targets)


def _find_id(competition: Competition) -> str | None:
    test, sample = competition.test, competition.sample
    block = next(
        test.blocks(
            Wanted(
                text=test.names[:1]
                + [n for n in test.names if ID_NAME.fullmatch(n)]
                + (sample.names if sample else []),
                optional=sample.names if sample else [],
            )
        )
    )

    def distinct(name: str) -> bool:
        return len(block.text(name).values) > 0.5 * len(block)

    if sample:
        shared = [name for name in sample.names if name in test.columns]
        # A target may stand in the test file too, blank.
        for name in shared:
            if name == sample.names[0] or (distinct(name) and (block.columns[name] != "").all()):
                return test.need(name)
        sample_ids = next(sample.blocks(Wanted(text=sample.names[:1]))).columns[sample.names[0]]
        first = test.names[0]
        known = set(sample_ids)
        if distinct(first) and sum(cell in known for cell in block.columns[first]) > 0.5 * min(len(block), len(known)):
            return first
        if list(sample_ids[:2]) in (["0", "1"], ["1", "2"]):
            return None  # the sample numbers the test file's rows
        raise DataError(f"No column of {test.name} holds the ids of {sample.name}. Name it with --id COLUMN.")
    named = [name for name in test.names if ID_NAME.fullmatch(name) and distinct(name)]
    unique = [name for name in named if name == test.names[0] or len(block.text(name).values) == len(block)]
    return unique[0] if unique else None


def _find_targets(competition: Competition, identifier: str | None, weight: str | None) -> list[str]:
    train, test, sample = competition.train, competition.test, competition.sample
    others = {name_key(name) for name in (identifier, weight) if name is not None}
    asked = [name for name in (sample.names if sample else []) if name_key(name) not in others]
    if sample and (identifier is None or identifier not in sample.columns):
        asked = asked[1:]
    if asked and all(name in train.columns for name in asked):
        return [train.need(name) for name in asked]
    block = next(test.blocks(Wanted(parsed=test.names)))
    empty = {
        name
        for name, cells in block.columns.items()
        if ((cells == "") if cells.dtype == object else cells != cells).all() or set(cells[:50]) <= {"NA", "?"}
    }
    unknown = [
        name for name in train.names if name_key(name) not in others and test.columns.find(name) in empty | {None}
    ]
    if len(unknown) > 1 and asked:  # Status_C and Status_D, or the labels themselves
        unknown = [name for name in unknown if all(column.startswith(name) for column in asked)] or unknown
    if len(unknown) > 1 and len(asked) > 1:
        labels = next(train.blocks(Wanted(text=unknown)))
        unknown = [name for name in unknown if set(labels.text(name).values) <= set(asked)] or unknown
    if len(unknown) != 1:
        reason = f"{listed(unknown)} are all missing from" if unknown else "every column has values in"
        raise DataError(
            f"Cannot tell the target of {train.name}: {reason} {test.name}. "
            f"Name it with --target {quoted(unknown[-1]) if unknown else 'COLUMN'} (dataset.target), once for each target."
        )
    return unknown
