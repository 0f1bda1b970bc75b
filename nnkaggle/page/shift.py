"""Where the test file differs from the training file."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nnkaggle.arrays import Array
from nnkaggle.features.rows import places
from nnkaggle.features.values import Lexicon, Plan, Values

COMMONEST = 20


class Shift(NamedTuple):
    column: str
    distance: float  # total variation: the share of rows that would have to change group
    by_chance: float  # its mean between two samples of one population
    group: str  # the one that differs most
    train_share: float
    test_share: float


def shifts(plan: Plan, lexicon: Lexicon, train: Values, rows: int, test: Values) -> list[Shift]:
    """For each column, by its feature that differs most; those furthest beyond chance first.

    `rows` of `train` are the training file's own.
    """
    found = []
    for name, use in plan.reads:
        if use == "number":
            groups = _by_decile(train.numbers[name][:rows], test.numbers[name], plan.spec(name).date == "time")
        elif use == "text":
            groups = _by_value(train.codes[name][:rows], test.codes[name], lexicon.values[name].values)
        else:
            starts = [f"first word {word}" for word in lexicon.words[name].values]
            groups = _by_value(train.words[name][:rows, 0], test.words[name][:, 0], starts)
        ours, theirs, describe = groups
        a, b = (np.bincount(group, minlength=max(ours.max(), theirs.max()) + 1) / len(group) for group in groups[:2])
        by_chance = np.sqrt(a * (1 - a) * (1 / len(ours) + 1 / len(theirs)) / (2 * np.pi)).sum()
        most, column = int((b - a).argmax()), plan.column(name)
        label = describe(most) if name == column else f"{name}: {describe(most)}"
        found.append(Shift(column, np.abs(a - b).sum() / 2, by_chance, label, a[most], b[most]))
    by_column: dict[str, Shift] = {}
    for shift in sorted(found, key=lambda shift: shift.by_chance - shift.distance):
        by_column.setdefault(shift.column, shift)
    return list(by_column.values())


def _by_decile(train: Array, test: Array, days: bool) -> tuple[Array, Array, Callable[[int], str]]:
    """Group 0 is the blanks. A value at an edge is a group of its own, so that whole numbers are kept apart."""
    known = np.sort(train[~np.isnan(train)])
    edges = np.unique(known[np.linspace(0, len(known) - 1, 11).astype(np.intp)]) if len(known) else np.zeros(1)

    def groups(numbers: Array) -> Array:
        places: Array = edges.searchsorted(numbers) + edges.searchsorted(numbers, "right")
        return np.where(np.isnan(numbers), 0, 1 + places)

    def describe(group: int) -> str:
        ends = [str(np.datetime64(int(edge // 1), "D")) if days else f"{edge:g}" for edge in edges]
        names = ["blank", f"{'before' if days else 'below'} {ends[0]}"]
        for low, high in pairwise(ends):
            names += [low, f"between {low} and {high}"]
        names += [ends[-1], f"{'after' if days else 'above'} {ends[-1]}"]
        return names[group]

    return groups(train), groups(test), describe


def _by_value(train: Array, test: Array, spelled: list[str]) -> tuple[Array, Array, Callable[[int], str]]:
    """The commonest values, and one group for all others, seen or not.

    Both files are counted: values picked for being common in one would look rarer in the other, by chance alone.
    """
    codes, counts = np.unique(np.concatenate([train[train >= 0], test[test >= 0]]), return_counts=True)
    order = np.argsort(-counts, kind="stable")[:COMMONEST]
    common = np.sort(codes[order[counts[order] > 1]])
    names = [*(spelled[code] or "blank" for code in common), "rare or unseen values"]
    return places(common, train), places(common, test), names.__getitem__
