"""From predictions to the answers that the metric rewards, by a rule fitted on held-out predictions."""

import msgspec
import numpy as np

from nnkaggle.arrays import Array
from nnkaggle.task.metrics import METRICS, confusion
from nnkaggle.task.task import Task

RANKS = 3
TUNED = ("balanced_accuracy", "f1", "macro_f1", "mcc", "qwk")
CANDIDATES = 200  # thresholds tried
SHARPNESS_PRIOR = 20.0  # weight of the belief that probabilities are right as they are


class Rule(msgspec.Struct):
    """The empty rule answers with the likeliest label."""

    thresholds: list[float] = []  # for each binary target
    class_weights: list[float] = []  # multiply the chances before the largest is taken
    cuts: list[float] = []  # on the expected grade
    sharpness: float = 1.0  # multiplies the log odds


def fit_rule(task: Task, predictions: Array, truth: Array, weight: Array) -> Rule:
    if task.metric == "log_loss":
        return Rule(sharpness=_sharpness(task, predictions, truth, weight))
    if task.metric not in TUNED:
        return Rule()
    if task.kind == "binary":
        return Rule([_threshold(task, p, y, weight) for p, y in zip(predictions.T, truth.T, strict=True)])
    if task.kind == "ordinal":
        # Expected grades huddle near the mean, and kappa rewards spreading them out again.
        mean = float(np.average(truth[:, 0], weights=weight))
        halfway = np.arange(task.width - 1) + 0.5
        rules = [Rule(cuts=(mean + (halfway - mean) / stretch).tolist()) for stretch in np.geomspace(1, 4, 25)]
    else:
        # These metrics care as much for rare classes, so the chances are divided by a power of the prior.
        prior = np.bincount(truth[:, 0].astype(np.int64), weight, task.width) + weight.mean()
        rules = [Rule(class_weights=((prior / prior.sum()) ** -power).tolist()) for power in np.linspace(0, 1, 11)]
    scores = [score(task, truth, answers(task, rule, predictions), weight) for rule in rules]
    return rules[_best_smoothed(np.array(scores), 1)]


def calibrated(task: Task, rule: Rule, predictions: Array) -> Array:
    """Probabilities as the rule corrects them, or numbers in the target's own units."""
    values = predictions.astype(np.float64)
    if task.kind == "regression":
        return np.expm1(values.clip(0, 700)) if task.metric == "rmsle" else values
    if rule.sharpness == 1:
        return values
    raised = values.clip(1e-30) ** rule.sharpness
    total = (
        raised + (1 - values).clip(1e-30) ** rule.sharpness if task.kind == "binary" else raised.sum(1, keepdims=True)
    )
    chances: Array = raised / total
    return chances


def labels(task: Task, rule: Rule, predictions: Array) -> Array:
    """(rows, targets) of places in the task's labels."""
    if task.kind == "binary":
        return (predictions >= np.array(rule.thresholds or [0.5])).astype(np.int64)
    if rule.cuts:
        return np.searchsorted(rule.cuts, predictions @ np.arange(task.width))[:, None]
    best: Array = (predictions * rule.class_weights if rule.class_weights else predictions).argmax(1)
    return best[:, None]


def answers(task: Task, rule: Rule, predictions: Array) -> Array:
    """What the metric scores: labels, a ranking, probabilities or numbers."""
    answer = METRICS[task.metric].answer
    if answer == "label":
        return labels(task, rule, predictions)
    if answer == "ranking":
        return np.argsort(-predictions, axis=1, kind="stable")[:, :RANKS]
    return calibrated(task, rule, predictions)


def target_scores(task: Task, truth: Array, given: Array, weight: Array) -> list[float]:
    metric = METRICS[task.metric]
    if metric.answer in ("label", "number"):
        each = list(given.T)
    elif task.kind == "binary":
        each = [np.stack([1 - chance, chance], axis=1) for chance in given.T]
    else:
        each = [given]
    return [metric.score(y, answer, weight) for y, answer in zip(truth.T, each, strict=True)]


def score(task: Task, truth: Array, given: Array, weight: Array) -> float:
    """The mean over the targets that have a score on these rows; NaN if none has."""
    defined = [value for value in target_scores(task, truth, given, weight) if not np.isnan(value)]
    return float(np.mean(defined)) if defined else np.nan


def _threshold(task: Task, chance: Array, truth: Array, weight: Array) -> float:
    """Candidates are even in log odds, so that a rare class gets its share, and a gap between classes is a plateau."""
    chance = chance.astype(np.float64).clip(1e-7, 1 - 1e-7)
    odds = np.log(chance / (1 - chance))
    candidates = np.linspace(odds.min(), odds.max(), CANDIDATES + 2)[1:-1]
    below = confusion(truth, np.searchsorted(candidates, odds, "right"), weight, CANDIDATES + 1)[:2].cumsum(1)
    matrices = np.stack([below[:, :-1], below[:, -1:] - below[:, :-1]], axis=-1).swapaxes(0, 1)
    of_confusion = METRICS[task.metric].of_confusion
    assert of_confusion
    reach = round(0.75 * CANDIDATES / max(len(odds), 200) ** (1 / 3))  # fewer rows give a noisier curve
    return float(1 / (1 + np.exp(-candidates[_best_smoothed(of_confusion(matrices), reach)])))


def _best_smoothed(scores: Array, reach: int) -> int:
    """The middle of the curve's top, not a lucky spike on it."""
    smooth = np.convolve(np.pad(scores, reach, "edge"), np.bartlett(2 * reach + 3)[1:-1], "valid")
    top = np.flatnonzero(smooth >= smooth.max() - 1e-12)
    return int(top[(len(top) - 1) // 2])


def _sharpness(task: Task, predictions: Array, truth: Array, weight: Array) -> float:
    """Newton's method on the log loss, which is convex in the sharpness."""
    step = 1 + predictions.size // 2_000_000
    predictions, truth, weight = predictions[::step].astype(np.float64), truth[::step], weight[::step] / weight.mean()
    if task.kind == "binary":
        predictions = np.stack([1 - predictions.ravel(), predictions.ravel()], axis=1)
        weight = np.repeat(weight, task.width)
    logs = np.log(predictions.clip(1e-15))
    true_log = logs[np.arange(len(logs)), truth.ravel().astype(np.int64)]
    sharpness = 1.0
    for _ in range(8):
        chances = np.exp(sharpness * logs)
        chances /= chances.sum(1, keepdims=True)
        mean = (chances * logs).sum(1)
        slope = weight @ (mean - true_log) + SHARPNESS_PRIOR * (sharpness - 1)
        curvature = weight @ ((chances * logs**2).sum(1) - mean**2) + SHARPNESS_PRIOR
        sharpness = float(np.clip(sharpness - slope / curvature, max(0.3, sharpness / 1.5), 3))
    return sharpness
