"""What is predicted: the kind of task, its labels, and the targets as numbers."""

import re
from typing import Literal

import msgspec
import numpy as np

from nnkaggle import limits
from nnkaggle.arrays import Array
from nnkaggle.config.schema import Dataset
from nnkaggle.dataset.table import Table
from nnkaggle.dataset.vocabulary import Vocabulary
from nnkaggle.errors import ConfigError, DataError, listed, quoted
from nnkaggle.task.metrics import METRICS

Kind = Literal["binary", "multiclass", "ordinal", "regression"]
YES_WORDS = ("1", "true", "yes", "y", "t", "positive")
NO_WORD = re.compile(r"(?i)(no|non|not)[\W_].*|no|n|false|negative")
BLANK_LABELS = ("", "nan", "#n/a")


class Task(msgspec.Struct):
    """Truth is (rows, targets): the number itself, or the label's place in `labels`.

    Predictions are (rows, width): for each binary target the chance of its second label; a chance for each
    class or grade; or each number, as log(1 + number) under RMSLE.
    """

    kind: Kind
    metric: str
    targets: list[str]
    labels: list[list[str]]  # for each target; none for a regression

    @property
    def width(self) -> int:
        return len(self.labels[0]) if self.kind in ("multiclass", "ordinal") else len(self.targets)

    @property
    def classes(self) -> int:
        """Of a multi-class task; else 0."""
        return self.width if self.kind == "multiclass" else 0

    def describe(self) -> str:
        if self.kind == "regression":
            return "regression" if self.width == 1 else f"regression of {self.width} targets"
        if self.kind == "binary":
            return "binary" if self.width == 1 else f"{self.width} binary targets"
        return f"{self.width} {'classes' if self.kind == 'multiclass' else 'ordered grades'}"

    def truth(self, table: Table) -> Array:
        columns = [self._column(table, i) for i in range(len(self.targets))]
        return np.stack(columns, axis=1).astype(np.float64)

    def as_predictions(self, truth: Array) -> Array:
        """What a perfect model would predict."""
        if self.kind in ("multiclass", "ordinal"):
            return np.asarray(truth == np.arange(self.width), dtype=np.float32)
        return np.log1p(truth) if self.metric == "rmsle" else truth

    def _column(self, table: Table, index: int) -> Array:
        target = self.targets[index]
        _refuse_blanks(table, target, numeric=self.kind == "regression")
        if self.kind == "regression":
            values = table.numbers(target)
            if self.metric == "rmsle" and (values < 0).any():
                raise DataError(
                    f"{table.at(values < 0)}: {quoted(target)} is negative, which rmsle cannot score. Use rmse."
                )
            return values
        codes = Vocabulary(self.labels[index]).codes(table.text(target))
        if (codes < 0).any():
            raise DataError(
                f"{table.at(codes < 0)}, column {quoted(target)}: {quoted(table.text(target).cells()[codes < 0][0])} "
                f"is none of the labels {listed(self.labels[index])}. Correct or remove those rows."
            )
        return codes


def find_task(table: Table, dataset: Dataset, metric: str) -> Task:
    """The metric and the targets' values settle the task."""
    if METRICS[metric].answer == "number":
        if dataset.positive is not None or dataset.labels:
            raise ConfigError(
                f"dataset.positive and dataset.labels would be ignored: {metric} scores numbers. Remove them."
            )
        for target in dataset.target:
            if table.try_numbers(table.columns[target])[1].mean() > 0.5:
                raise DataError(
                    f"{table.name}: {quoted(target)} holds labels, but {metric} scores numbers. "
                    "Choose another --metric."
                )
        return Task("regression", metric, dataset.target, [])
    labels = [_labels(table, target, dataset, metric) for target in dataset.target]
    if all(len(pair) == 2 for pair in labels) and metric != "map3":
        return Task("binary", metric, dataset.target, [_positive_last(pair, dataset.positive) for pair in labels])
    if len(labels) > 1:
        raise DataError(
            f"{table.name}: several targets must be all binary or all numbers. Choose one --target, or --metric rmse."
        )
    if metric == "f1" or dataset.positive is not None:
        what, remedy = ("f1", "Use macro_f1") if metric == "f1" else ("dataset.positive", "Remove it")
        raise ConfigError(
            f"{what} is for two labels, but {quoted(dataset.target[0])} has {listed(labels[0])}. {remedy}."
        )
    return Task("ordinal" if metric == "qwk" else "multiclass", metric, dataset.target, labels)


def _refuse_blanks(table: Table, target: str, numeric: bool) -> None:
    if numeric:
        values, bad = table.try_numbers(table.columns[target])
        blank = (np.isnan(values) & ~bad) | np.isinf(values)
    else:
        text = table.text(target)
        unusable = np.array([value.lower() in BLANK_LABELS for value in text.values])
        values, bad = table.try_numbers(text.values)
        if np.isfinite(values).any() and not (bad & np.isnan(values)).any():  # among numbers, NA and inf are no labels
            unusable |= ~np.isfinite(values)
        blank = unusable[text.codes]
    if blank.any():
        raise DataError(
            f"{table.at(blank)}: the target {quoted(target)} is blank or infinite. Fill or remove those rows."
        )


def _labels(table: Table, target: str, dataset: Dataset, metric: str) -> list[str]:
    _refuse_blanks(table, target, numeric=False)
    found = dataset.labels or Vocabulary.of(table.text(target)).values
    numbers, worded = table.try_numbers(np.array(found, dtype=object))
    numeric = not worded.any() and not np.isnan(numbers).any()
    if len(found) > limits.CLASSES or (numeric and len(found) > max(20, len(table) / 2)):
        raise DataError(
            f"{table.name}: {quoted(target)} has {len(found):,} values, too many classes for {metric} (the limit is "
            f"{limits.CLASSES:,}, with most of them repeated). If it is a quantity, use --metric rmse."
        )
    if len(found) < 2:
        raise DataError(
            f"{table.name}: {quoted(target)} is always {quoted(found[0])}. Training needs two labels: check --target, "
            "or list them in dataset.labels."
        )
    if dataset.labels:
        return found
    if worded.sum() == 1 and len(found) > 2:
        rows = table.text(target).cells() == found[int(worded.argmax())]
        if rows.sum() == 1:
            raise DataError(
                f"{table.at(rows)}: the target {quoted(target)} holds a word among numbers. Correct or remove that row."
            )
    if metric == "qwk" and not numeric and len(found) > 2:
        raise ConfigError(
            f"qwk needs the order of {listed(found)}. Give it with --set 'dataset.labels=[lowest, ..., highest]'."
        )
    return (
        [found[i] for i in np.argsort(numbers, kind="stable")]
        if numeric
        else sorted(found, key=lambda v: (v.lower(), v))
    )


def _positive_last(pair: list[str], positive: str | None) -> list[str]:
    """Without a choice: 1, True or Yes; else the one that is no denial; else the larger number or the later word."""
    if positive is None:
        return sorted(pair, key=lambda label: (label.lower() in YES_WORDS, not NO_WORD.fullmatch(label)))
    place = Vocabulary(pair).find(positive)
    if place < 0:
        raise ConfigError(
            f"dataset.positive is {quoted(positive)}, but the labels are {listed(pair)}. Choose one of them."
        )
    return pair if place else pair[::-1]
