"""A score with what is needed to judge it: the baseline, an interval, and figures by class."""

from typing import Annotated

import msgspec
import numpy as np

from nnkaggle.arrays import Array
from nnkaggle.task import decisions, metrics
from nnkaggle.task.decisions import Rule
from nnkaggle.task.task import Task

RESAMPLES = 200
RESAMPLED_ROWS = 2_000
# Student's t at 97.5%, for 1 to 9 degrees of freedom; the last stands for more too, on the safe side.
STUDENT_T = (12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26)


class ClassFigures(msgspec.Struct):
    label: str
    rows: int
    precision: float
    recall: float
    f1: float


class TargetFigures(msgspec.Struct):
    target: str
    score: float | None  # None where the rows do not define it
    classes: list[ClassFigures] = []
    confusion: list[list[int]] = []  # true label by row, given label by column

    def __post_init__(self) -> None:
        if {len(self.confusion), *map(len, self.confusion)} != {len(self.classes)}:
            raise ValueError("a confusion matrix has the wrong shape")


class Evaluation(msgspec.Struct):
    metric: str
    score: float
    baseline: float  # of the best constant guess
    interval: Annotated[list[float], msgspec.Meta(min_length=2, max_length=2)]  # 95%
    rows: int
    held_out: bool
    method: str
    fold_scores: list[float]
    targets: list[TargetFigures]
    training_rows: int = 0  # how many of the scored rows the model was trained on

    def __post_init__(self) -> None:
        if self.metric not in metrics.METRICS:
            raise ValueError("the metric is unknown")

    def meets(self, required: float) -> bool:
        return self.score >= required if metrics.METRICS[self.metric].higher_is_better else self.score <= required


class Scored(msgspec.Struct):
    """Rows with their answers. With repeated folds, a row comes once for each repeat."""

    truth: Array
    weight: Array
    answers: Array
    labels: Array | None

    @classmethod
    def by_rule(cls, task: Task, rule: Rule, predictions: Array, truth: Array, weight: Array) -> Scored:
        labels = None if task.kind == "regression" else decisions.labels(task, rule, predictions)
        return cls(truth, weight, decisions.answers(task, rule, predictions), labels)

    def score(self, task: Task, rows: Array | slice = slice(None)) -> float:
        return decisions.score(task, self.truth[rows], self.answers[rows], self.weight[rows])


def evaluate(task: Task, repeats: list[Scored], folds: list[Array], method: str) -> Evaluation:
    """The score is that of all held-out rows together, averaged over the repeats. `folds` gives each row's fold."""
    first = repeats[0]
    score = float(np.mean([scored.score(task) for scored in repeats]))
    by_fold = [
        scored.score(task, fold == k) for scored, fold in zip(repeats, folds, strict=False) for k in np.unique(fold)
    ]
    by_fold = [value for value in by_fold if not np.isnan(value)] if len(by_fold) > len(repeats) else []
    # Repeats reuse the same rows, so they do not narrow the interval.
    if (count := len(by_fold) // len(repeats)) >= 3:
        margin = STUDENT_T[min(count - 2, 8)] * float(np.std(by_fold, ddof=1)) / count**0.5
    else:
        margin = 1.96 * _bootstrap_error(task, first)
    higher = metrics.METRICS[task.metric].higher_is_better
    low = -np.inf if task.metric in ("mcc", "qwk", "r2") else 0.0
    interval = np.clip([score - margin, score + margin], low, 1 if higher else np.inf).tolist()
    each = np.mean([decisions.target_scores(task, s.truth, s.answers, s.weight) for s in repeats], axis=0)
    figures = [_figures(task, first, i, float(value)) for i, value in enumerate(each)]
    return Evaluation(
        task.metric, score, _baseline(task, first), interval, len(first.truth), True, method, by_fold, figures
    )


def _baseline(task: Task, scored: Scored) -> float:
    truth, weight = scored.truth, scored.weight
    if task.metric in ("mae", "medae"):
        guess = np.array([metrics.median(column, weight) for column in truth.T])
    elif task.kind in ("multiclass", "ordinal"):
        guess = np.bincount(truth[:, 0].astype(np.int64), weight, task.width) / weight.sum()
    else:
        guess = np.average(task.as_predictions(truth), axis=0, weights=weight)
    if task.metric == "f1":
        guess = np.ones_like(guess)  # always saying yes is the best constant
    if task.metric == "medae":
        guess = np.array([_densest_half(column, weight) for column in truth.T])
    answer = decisions.answers(task, Rule(), guess[None])
    return (
        0.5
        if task.metric == "auc"
        else decisions.score(task, truth, np.broadcast_to(answer, (len(truth), answer.shape[1])), weight)
    )


def _densest_half(values: Array, weight: Array) -> float:
    """The constant with the least median error: the middle of the shortest interval with over half of the rows."""
    order = np.argsort(values)
    values, below = values[order], np.cumsum(weight[order])
    ends = np.searchsorted(below, below - weight[order] + below[-1] / 2, "right")
    starts = np.flatnonzero(ends < len(values))
    best = starts[(values[ends[starts]] - values[starts]).argmin()]
    return float(values[best] + values[ends[best]]) / 2


def _bootstrap_error(task: Task, scored: Scored) -> float:
    """Resamples are capped in size; the error of a score shrinks with the square root of the rows."""
    rows = len(scored.truth)
    size = min(rows, RESAMPLED_ROWS)
    draws = np.random.default_rng(0).integers(rows, size=(RESAMPLES if task.width < 50 else 20, size))
    scores = [value for draw in draws if not np.isnan(value := scored.score(task, draw))]
    return float(np.std(scores) * (size / rows) ** 0.5) if scores else 0.0


def _figures(task: Task, scored: Scored, index: int, score: float) -> TargetFigures:
    figures = TargetFigures(task.targets[index], None if np.isnan(score) else score)
    if scored.labels is not None:
        names = task.labels[index]
        matrix = metrics.confusion(
            scored.truth[:, index], scored.labels[:, index], np.ones(len(scored.truth)), len(names)
        )
        right, true, given = np.diag(matrix), matrix.sum(1), matrix.sum(0)
        columns = metrics.share(right, given), metrics.share(right, true), metrics.share(2 * right, true + given)
        figures.classes = [
            ClassFigures(name, int(true[i]), *(float(c[i]) for c in columns)) for i, name in enumerate(names)
        ]
        figures.confusion = matrix.astype(np.int64).tolist()
    return figures
