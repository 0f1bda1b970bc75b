"""The metrics. Each takes the truth, the answers and the rows' weights, for one target."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from nnkaggle.arrays import Array

Answer = Literal["label", "probability", "ranking", "number"]


def confusion(truth: Array, labels: Array, weight: Array, classes: int = 2) -> Array:
    """Weight of the rows with each true class (row) and given class (column)."""
    size = max(classes, int(truth.max()) + 1, int(labels.max()) + 1)
    cells = truth.astype(np.int64) * size + labels.astype(np.int64)
    return np.bincount(cells, weight, size * size).reshape(size, size)


def share(part: Array, whole: Array) -> Array:
    """part / whole, and 0 where whole is 0."""
    ratio: Array = part / np.where(whole == 0, 1, whole)
    return ratio


# The label metrics take confusion matrices (..., true, given), so one call scores many thresholds.


def _totals(matrix: Array) -> tuple[Array, Array, Array]:
    return np.diagonal(matrix, axis1=-2, axis2=-1), matrix.sum(-1), matrix.sum(-2)


def accuracy(matrix: Array) -> Array:
    right, true, _ = _totals(matrix)
    return share(right.sum(-1), true.sum(-1))


def balanced_accuracy(matrix: Array) -> Array:
    right, true, _ = _totals(matrix)
    return share(share(right, true).sum(-1), (true > 0).sum(-1))


def f1(matrix: Array) -> Array:
    right, true, given = _totals(matrix)
    return share(2 * right, true + given)[..., 1]


def macro_f1(matrix: Array) -> Array:
    right, true, given = _totals(matrix)
    return share(share(2 * right, true + given).sum(-1), (true + given > 0).sum(-1))


def mcc(matrix: Array) -> Array:
    right, true, given = _totals(matrix)
    total = true.sum(-1)
    spread = (total**2 - (true**2).sum(-1)) * (total**2 - (given**2).sum(-1))
    return share(right.sum(-1) * total - (true * given).sum(-1), np.sqrt(np.maximum(spread, 0)))


def qwk(matrix: Array) -> Array:
    """Cohen's kappa with quadratic weights, over the grades that occur."""
    _, true, given = _totals(matrix)
    rank = np.cumsum(true + given > 0, -1)
    cost = (rank[..., :, None] - rank[..., None, :]) ** 2
    by_chance = share((cost * true[..., :, None] * given[..., None, :]).sum((-2, -1)), true.sum(-1))
    return share(by_chance - (cost * matrix).sum((-2, -1)), by_chance)


def auc(truth: Array, probabilities: Array, weight: Array) -> float:
    """With more than two classes, the mean of each against the rest. NaN if only one class occurs."""
    areas = []
    for label in range(probabilities.shape[1] == 2, probabilities.shape[1]):
        _, level = np.unique(probabilities[:, label], return_inverse=True)
        yes, no = (np.bincount(level, weight * ((truth == label) == side)) for side in (True, False))
        if yes.any() and no.any():
            areas.append(yes @ (np.cumsum(no) - no / 2) / (yes.sum() * no.sum()))
    return float(np.mean(areas)) if areas else np.nan


def log_loss(truth: Array, probabilities: Array, weight: Array) -> float:
    chance = probabilities[np.arange(len(truth)), truth.astype(np.int64)].astype(np.float64)
    return float(np.average(-np.log(np.clip(chance, 1e-15, 1)), weights=weight))


def map3(truth: Array, ranking: Array, weight: Array) -> float:
    credit = (ranking == truth[:, None]) @ (1 / np.arange(1, ranking.shape[1] + 1))
    return float(np.average(credit, weights=weight))


def rmse(truth: Array, numbers: Array, weight: Array) -> float:
    return float(np.sqrt(np.average((truth - numbers) ** 2, weights=weight)))


def rmsle(truth: Array, numbers: Array, weight: Array) -> float:
    return rmse(np.log1p(truth), np.log1p(numbers), weight)


def mae(truth: Array, numbers: Array, weight: Array) -> float:
    return float(np.average(np.abs(truth - numbers), weights=weight))


def medae(truth: Array, numbers: Array, weight: Array) -> float:
    return median(np.abs(truth - numbers), weight)


def r2(truth: Array, numbers: Array, weight: Array) -> float:
    spread = rmse(truth, np.average(truth, weights=weight), weight)
    return 1 - (rmse(truth, numbers, weight) / spread) ** 2 if np.ptp(truth[weight > 0]) else np.nan


def median(values: Array, weight: Array) -> float:
    order = np.argsort(values)
    below = np.cumsum(weight[order])
    middle = [np.searchsorted(below, below[-1] / 2, side) for side in ("left", "right")]
    return float(values[order[middle]].mean())


class Metric(NamedTuple):
    answer: Answer
    higher_is_better: bool
    of_rows: Callable[[Array, Array, Array], float] | None = None
    of_confusion: Callable[[Array], Array] | None = None

    def score(self, truth: Array, answers: Array, weight: Array) -> float:
        if not weight.any():
            return np.nan
        if self.of_confusion:
            return float(self.of_confusion(confusion(truth, answers, weight)))
        assert self.of_rows
        return self.of_rows(truth, answers, weight)


METRICS = {
    "accuracy": Metric("label", True, of_confusion=accuracy),
    "balanced_accuracy": Metric("label", True, of_confusion=balanced_accuracy),
    "f1": Metric("label", True, of_confusion=f1),
    "macro_f1": Metric("label", True, of_confusion=macro_f1),
    "mcc": Metric("label", True, of_confusion=mcc),
    "qwk": Metric("label", True, of_confusion=qwk),
    "auc": Metric("probability", True, auc),
    "log_loss": Metric("probability", False, log_loss),
    "map3": Metric("ranking", True, map3),
    "rmse": Metric("number", False, rmse),
    "rmsle": Metric("number", False, rmsle),
    "mae": Metric("number", False, mae),
    "medae": Metric("number", False, medae),
    "r2": Metric("number", True, r2),
}
