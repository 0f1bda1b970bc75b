"""Which encodings each chosen feature gets."""

import numpy as np

from nnkaggle.config.schema import Category, Feature, Number
from nnkaggle.dataset.table import Table
from nnkaggle.features.values import numbers_of, text_of
from nnkaggle.task.task import Task


def with_encodings(features: dict[str, Feature], train: Table, task: Task) -> dict[str, Feature]:
    for name, spec in features.items():
        column = name if spec.column is None else spec.column
        if isinstance(spec, Number):
            distinct = len(np.unique(numbers_of(train, column, spec)))
            spec.ramps = 16 if distinct > 2 else 0
            spec.count = spec.target_mean = 32 < distinct < len(train) / 3 and spec.date is None
        elif isinstance(spec, Category):
            spec.count = spec.target_mean = len(text_of(train, column, spec).values) > 32
    return features
