"""From a run and its held-out predictions to the page."""

from importlib import resources
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from nnkaggle.arrays import Array
from nnkaggle.config.schema import Adam
from nnkaggle.folds.held_out import HeldOut
from nnkaggle.folds.stopping import Curve, best_point
from nnkaggle.outputs.trained import Trained
from nnkaggle.page import plots
from nnkaggle.task import decisions
from nnkaggle.task.evaluation import TargetFigures
from nnkaggle.task.metrics import METRICS

TABLE_CLASSES = 12  # a larger confusion matrix is a picture, with its commonest mistakes listed
LINES = 8  # more classes or targets are pooled into one curve
CURVE_CELLS = 500_000  # rows times classes; more are sampled
RESIDUAL_TARGETS = 3
WORST = 15
WEIGHT_ROWS, WEIGHT_OUTPUTS = 40, 4


def render(trained: Trained, held: HeldOut, curves: list[Curve], weights: pd.DataFrame | None, **more: Any) -> str:
    task, evaluation = trained.task, trained.evaluation
    truth, weight = held.problem.truth[held.rows], held.problem.weight[held.rows]
    matrices = [target for target in evaluation.targets if target.classes][:LINES]
    large = matrices[0] if matrices and len(matrices[0].classes) > TABLE_CLASSES else None
    stopping = isinstance(trained.config.optimizer, Adam) and trained.config.optimizer.early_stopping
    kept = [best_point(own, [other for other in curves if other is not own]) if stopping else -1 for own in curves]
    watched = "set aside" if stopping and trained.config.validation.holdout else "held out"
    with plots.style():
        progress = [plots.folds(evaluation)] if evaluation.fold_scores else []
        progress += [plots.learning(curves, kept, watched)] if curves else []
        if task.kind == "regression":
            logs = task.metric == "rmsle"
            true, given = task.as_predictions(truth), held.predictions[0]
            errors = [
                chart
                for i, name in enumerate(task.targets[:RESIDUAL_TARGETS])
                for chart in plots.residuals(f"log(1 + {name})" if logs else name, true[:, i], given[:, i])
            ]
        else:
            errors = plots.chances(_series(trained, truth, held.predictions[0], weight))
        heatmap = large and plots.confusion(np.array(large.confusion), "Confusion matrix, as shares of each true class")
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["figure"] = _figure
    template = environment.from_string(resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8"))
    return template.render(
        task=task,
        evaluation=evaluation,
        higher_is_better=METRICS[task.metric].higher_is_better,
        trained=trained,
        progress=progress,
        curves=curves,
        stopping=stopping,
        errors=errors,
        targets_drawn=RESIDUAL_TARGETS if task.kind == "regression" else LINES,
        matrices=[] if large else matrices,
        heatmap=heatmap,
        mistakes=_mistakes(large) if large else [],
        weights=None if weights is None else _largest(weights),
        weight_count=0 if weights is None else weights.size,
        **more,
    )


def worst_rows(trained: Trained, held: HeldOut) -> tuple[Array, list[list[str]]]:
    """Their places in the training file; and a header, then each one's fold, truth and prediction."""
    task, truth, predictions = trained.task, held.problem.truth[held.rows], held.predictions[0]
    given = decisions.calibrated(task, trained.rule, predictions)
    if task.kind == "regression":
        true = task.as_predictions(truth)
        miss = np.abs(true - predictions) / np.maximum(true.std(0), 1e-30)
    else:
        miss = np.abs(truth - given) if task.kind == "binary" else 1 - np.take_along_axis(given, truth.astype(int), 1)
        labels = decisions.labels(task, trained.rule, predictions)
    worst = np.argsort(-miss.max(1), kind="stable")[:WORST]
    several, numbers = len(task.targets) > 1, task.kind == "regression"
    table = [["fold", *["target"] * several, "true", "predicted", *["chance of true"] * (not numbers)]]
    for row, i in zip(worst, miss[worst].argmax(1), strict=True):
        if numbers:
            cells = [f"{truth[row, i]:.6g}", f"{given[row, i]:.6g}"]
        else:
            cells = [task.labels[i][int(truth[row, i])], task.labels[i][labels[row, i]], f"{1 - miss[row, i]:.2g}"]
        table.append([str(held.folds[0][row] + 1), *[task.targets[i]] * several, *cells])
    return held.rows[worst], table


def _series(trained: Trained, truth: Array, predictions: Array, weight: Array) -> list[plots.Series]:
    """Each class against the rest."""
    task = trained.task
    some = slice(None, None, 1 + predictions.size // CURVE_CELLS)
    so, chance = task.as_predictions(truth[some]) == 1, decisions.calibrated(task, trained.rule, predictions[some])
    if task.width > LINES:
        return [(f"all {task.width}, pooled", so.ravel(), chance.ravel(), np.repeat(weight[some], task.width))]
    names = task.labels[0] if task.kind != "binary" else task.targets if task.width > 1 else task.labels[0][1:]
    return [(name, so[:, i], chance[:, i], weight[some]) for i, name in enumerate(names)]


def _figure(value: float | None, digits: int = 4) -> str:
    if value is None or value != value:
        return "undefined"
    return f"{value:,.0f}" if 10**digits <= abs(value) < 1e9 else f"{value:.{digits}g}"


def _mistakes(target: TargetFigures) -> list[tuple[str, str, int]]:
    wrong = np.array(target.confusion)
    np.fill_diagonal(wrong, 0)
    places = zip(*np.divmod(np.argsort(-wrong, axis=None, kind="stable")[:10], len(wrong)), strict=True)
    names = [f"{row.label} (no.\xa0{i + 1})" for i, row in enumerate(target.classes)]
    return [(names[i], names[j], int(wrong[i, j])) for i, j in places if wrong[i, j]]


def _largest(weights: pd.DataFrame) -> pd.DataFrame:
    """In the model's order. With many outputs, the largest single weights, each named by its input and output."""
    if weights.shape[1] > WEIGHT_OUTPUTS:
        flat = np.argsort(-np.abs(weights.to_numpy()), axis=None, kind="stable")[:WEIGHT_ROWS]
        names = [
            f"{weights.index[i]} → {weights.columns[j]}"
            for i, j in (divmod(k, weights.shape[1]) for k in flat.tolist())
        ]
        return pd.DataFrame({"weight": weights.to_numpy().ravel()[flat]}, names)
    return weights.iloc[np.sort(np.argsort(-np.abs(weights.to_numpy()).max(1), kind="stable")[:WEIGHT_ROWS])]
