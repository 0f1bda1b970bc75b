"""Permutation importance: how much the held-out score suffers when one of the file's columns is shuffled."""

from dataclasses import dataclass, replace

import numpy as np

from nnkaggle.arrays import Array
from nnkaggle.folds.defaults import FOLDS
from nnkaggle.folds.fit import FoldModel, Problem
from nnkaggle.folds.splits import Split
from nnkaggle.outputs.trained import Trained
from nnkaggle.task.evaluation import Scored
from nnkaggle.task.metrics import METRICS

SHOWN = 20
CALLS = 1000  # of encoders; more folds than the default are used only within this
SHUFFLES = 5  # of each row, where time allows
FEWEST_ROWS = 40
CELLS_AT_ONCE = 2**21


@dataclass
class Importance:
    measures: list[str]  # the columns are ranked by the last
    losses: dict[str, list[float]]  # by column, then measure; positive where shuffling hurts
    rows: int  # that were scored
    columns: int  # that the model reads


def importance(trained: Trained, problem: Problem, splits: list[Split], seconds: float) -> Importance:
    """On as many rows as about `seconds` allow. That is estimated, not clocked, so a run always gives one answer.

    In a wide table, a first pass on a few rows picks the columns that move the predictions most.
    """
    rng, columns = np.random.default_rng(0), trained.plan.columns()
    counting = [split.held[problem.weight[split.held] > 0] for split in splits]
    folds = [(model, held) for model, held in zip(trained.fold_models, counting, strict=False) if len(held)]
    folds, (first, first_held) = folds[: max(FOLDS, CALLS // len(trained.plan.features))], folds[0]
    nanoseconds = (
        90 * len(trained.plan.features) + 4 * first.inputs + first.parameters.size / 20 + 60 * problem.task.width
    )
    budget = int(seconds * 1e9 / (nanoseconds + 300))  # rows to predict
    if len(columns) > 2 * SHOWN:
        budget //= 2
        rows = rng.permutation(first_held)[: max(8, budget // len(columns))]
        usual, *moved = _shuffled(trained, problem, first, rows, rng.choice(first_held, len(rows)), columns)
        movement = np.abs(np.array(moved) - usual).mean((1, 2))
        columns = [columns[i] for i in np.argsort(-movement, kind="stable")[:SHOWN]]
    share = -(-max(FEWEST_ROWS, budget // (len(columns) + 1)) // len(folds))
    scored, predictions = [], []
    for model, held in folds:
        rows, donors = (np.concatenate([rng.permutation(held) for _ in range(SHUFFLES)])[:share] for _ in range(2))
        scored.append(rows)
        predictions.append(_shuffled(trained, problem, model, rows, donors, columns))
    rows = np.concatenate(scored)
    measures = _measures(trained, np.concatenate(predictions, axis=1), problem.truth[rows], problem.weight[rows])
    losses = np.array([errors[1:] - errors[0] for errors in measures.values()]).T
    ranked = {columns[i]: losses[i].tolist() for i in np.argsort(-losses[:, -1], kind="stable")[:SHOWN]}
    return Importance(list(measures), ranked, len(np.unique(rows)), len(trained.plan.columns()))


def _measures(trained: Trained, variants: Array, truth: Array, weight: Array) -> dict[str, Array]:
    """Signed so that more is worse. A metric of labels moves in steps, too coarse to rank by, so it gets a second."""
    task, metric = trained.task, METRICS[trained.task.metric]
    scores = np.array([Scored.by_rule(task, trained.rule, given, truth, weight).score(task) for given in variants])
    measures = {task.metric: -scores if metric.higher_is_better else scores}
    if metric.answer in ("label", "ranking") or np.isnan(scores[0]):
        squares = np.square(variants - task.as_predictions(truth)).sum(2)
        measures["squared error" if task.kind == "regression" else "Brier score"] = squares @ weight / weight.sum()
    return measures


def _shuffled(
    trained: Trained, problem: Problem, model: FoldModel, rows: Array, donors: Array, columns: list[str]
) -> Array:
    """(1 + columns, rows, outputs): as the rows are, then with each column, and all made from it, from `donors`."""
    plan, values, variants = trained.plan, problem.values, np.array([None, *columns], dtype=object)[:, None]
    step = max(1, CELLS_AT_ONCE // (len(variants) * (len(plan.features) + problem.task.width)))
    parts = []
    for start in range(0, len(rows), step):
        own, other = rows[start : start + step], donors[start : start + step]
        numbers, codes, words = (
            {name: array[np.where(variants == plan.column(name), other, own).ravel()] for name, array in table.items()}
            for table in (values.numbers, values.codes, values.words)
        )
        stacked = replace(values, rows=len(variants) * len(own), numbers=numbers, codes=codes, words=words)
        predictions = model.predict(trained.config, trained.task, model.encoding.inputs(plan, stacked))
        parts.append(predictions.reshape(len(variants), len(own), -1))
    return np.concatenate(parts, axis=1)
