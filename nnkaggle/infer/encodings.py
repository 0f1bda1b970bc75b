"""Which encodings each chosen feature gets. Nothing here looks at the target, so no choice can flatter the score."""

from itertools import combinations

import numpy as np
import pandas as pd

from nnkaggle.arrays import Array
from nnkaggle.config.schema import Category, Feature, Number
from nnkaggle.dataset.table import Table
from nnkaggle.features.values import numbers_of, text_of
from nnkaggle.task.task import Task

MANY_VALUES = 32
CALENDAR = {"month": 11, "weekday": 6, "hour": 23}  # a ramp between each two neighbours
PAIRS_FROM = 10_000  # rows
PAIRED = 6  # features, at most
LOOKED_AT = 100_000  # rows


def with_encodings(features: dict[str, Feature], train: Table, test: Table, task: Task) -> dict[str, Feature]:
    numeric = sum(isinstance(spec, Number) for spec in features.values())
    ramps = min(32, round(16 * (len(train) / 6000) ** 0.2 * min(1, 30 / max(numeric, 1)) ** 0.7))
    codes: dict[str, Array] = {}  # of the features that may be codes, not quantities
    for name, spec in features.items():
        if not isinstance(spec, Number | Category):
            continue
        column = name if spec.column is None else spec.column
        if isinstance(spec, Number):
            numbers = [numbers_of(table, column, spec) for table in (train, test)]
            both = pd.factorize(np.concatenate([numbers[0][:LOOKED_AT], numbers[1][:LOOKED_AT]]), use_na_sentinel=False)
            own, in_test = np.split(both[0], [min(len(train), LOOKED_AT)])
            distinct = int(own.max()) + 1  # codes are given in order of appearance
            spec.ramps = CALENDAR.get(spec.date or "", min(ramps, distinct - 1) if distinct > 2 and ramps > 1 else 0)
            spec.target_mean = bool(distinct > MANY_VALUES and spec.date in (None, "time") and _recur(own, in_test))
            spec.count = spec.target_mean and not np.nansum(numbers[0] % 1)
        else:
            own = text_of(train, column, spec).codes
            spec.count = spec.target_mean = bool(own.max() >= MANY_VALUES)
        if spec.count:
            codes[name] = own[:LOOKED_AT]
    if len(train) >= PAIRS_FROM and task.width == 1:
        features |= _pairs(codes, {*features, *train.columns})
    return features


def _recur(train: Array, test: Array) -> bool:
    """Whether values come back, in training and in the test file, often enough for their target means to serve."""
    counts = np.bincount(train)
    return bool((counts == 1).sum() < 0.8 * len(train) and (test < len(counts)).sum() >= 0.2 * len(test))


def _pairs(codes: dict[str, Array], taken: set[str]) -> dict[str, Feature]:
    """Target means of two codes together, where most rows share their pair with others and it says more than each."""
    pairs: dict[str, Feature] = {}
    for first, second in combinations(sorted(codes, key=lambda name: -codes[name].max())[:PAIRED], 2):
        a, b = codes[first], codes[second]
        counts = np.bincount(pd.factorize(a * (int(b.max()) + 1) + b)[0])
        name = f"{first}_and_{second}"
        if (counts == 1).sum() < 0.6 * len(a) and len(counts) > 1.1 * a.max() and name not in taken:
            pairs[name] = Category(combine=[first, second], top=0, target_mean=True)
    return pairs
