"""Which rows each model trains on, and which it is scored on."""

import math
from typing import NamedTuple

import numpy as np

from nnkaggle.arrays import Array
from nnkaggle.config.schema import Validation
from nnkaggle.errors import DataError

NEVER_SCORED = -1


class Split(NamedTuple):
    repeat: int
    fold: int
    train: Array
    held: Array


def make_splits(validation: Validation, strata: Array, units: Array | None, rows: int, seed: int) -> list[Split]:
    """`strata` covers the rows that may be scored; the rest, up to `rows`, come from extra files.

    `units` is each row's group or time, with NaN for an extra row that has none.
    """
    splits = []
    for repeat in range(validation.repeats or 1):
        fold = np.full(rows, NEVER_SCORED)
        fold[: len(strata)] = _assign(validation, strata, units, np.random.default_rng([seed, repeat]))
        for k in range(validation.folds or 1):
            held = fold == k
            train = ~held
            if units is not None and held.any():
                train = ~(units >= units[held].min()) if validation.time is not None else ~np.isin(units, units[held])
            if not held.any() or not train[: len(strata)].any():
                what = "rows" if units is None else "distinct times" if validation.time is not None else "groups"
                count = len(strata) if units is None else len(np.unique(units[: len(strata)]))
                raise DataError(f"Too few {what} ({count:,}) for this validation. Lower validation.folds, or add rows.")
            splits.append(Split(repeat, k, np.flatnonzero(train), np.flatnonzero(held)))
    return splits


def describe(validation: Validation) -> str:
    kind = (
        f" forward in {validation.time}"
        if validation.time is not None
        else f" by {validation.group}"
        if validation.group is not None
        else ""
    )
    if validation.holdout:
        return f"holdout of {validation.holdout:.0%}{kind}"
    return f"{validation.folds} folds{kind}" + (
        f", {validation.repeats} repeats" if (validation.repeats or 1) > 1 else ""
    )


def _assign(validation: Validation, strata: Array, units: Array | None, rng: np.random.Generator) -> Array:
    count, folds = len(strata), validation.folds or 1
    held = math.ceil(round(count * (validation.holdout or 0), 9))
    if units is None and validation.shuffle:
        # Dealt like cards from a deck sorted by class, so every fold gets its share of each.
        shuffled = rng.permutation(count)
        place = np.empty(count, dtype=np.int64)
        place[shuffled[np.argsort(strata[shuffled], kind="stable")]] = np.arange(count)
        return np.where(place * held % count < held, 0, NEVER_SCORED) if held else place % folds
    _, unit, size = np.unique(
        np.arange(count) if units is None else units[:count], return_inverse=True, return_counts=True
    )
    order = rng.permutation(len(size)) if validation.group is not None and validation.shuffle else np.arange(len(size))
    if validation.group is not None and not held:
        return np.asarray(_balance(size, order, folds)[unit])
    before = np.empty(len(size), dtype=np.int64)
    before[order] = np.cumsum(size[order]) - size[order]
    if held:
        last: Array = before[unit] >= min(count - held, int(before.max()))
        return np.where(last, 0, NEVER_SCORED)
    # Forward in time, the earliest stretch is only ever trained on.
    stretches = folds + (validation.time is not None)
    stretch = before * stretches // count
    if len(np.unique(stretch)) < stretches:  # a few times hold most of the rows
        stretch = order * stretches // len(order)
    return np.asarray(stretch[unit] - (validation.time is not None))


def _balance(size: Array, order: Array, folds: int) -> Array:
    """Each group, largest first, goes to the fold that has the fewest rows."""
    fold, filled = np.empty(len(size), dtype=np.int64), [0] * folds
    # Only the order of magnitude is sorted by, so that repeats differ.
    for group in order[np.argsort(-np.log2(size[order]).astype(int), kind="stable")].tolist():
        fold[group] = emptiest = filled.index(min(filled))
        filled[emptiest] += int(size[group])
    return fold
