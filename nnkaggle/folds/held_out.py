"""The fold models' held-out predictions, put together and scored honestly."""

from dataclasses import dataclass

import numpy as np

from nnkaggle.arrays import Array
from nnkaggle.config.schema import Config
from nnkaggle.errors import DataError
from nnkaggle.features.values import Plan
from nnkaggle.folds.fit import FoldModel, Problem
from nnkaggle.folds.pool import run_all, threads
from nnkaggle.folds.splits import Split
from nnkaggle.task.decisions import Rule, fit_rule
from nnkaggle.task.evaluation import Evaluation, Scored, evaluate

HOLDOUT_PARTS = 5


@dataclass
class HeldOut:
    problem: Problem
    rows: Array  # the scored rows, in the file's order
    folds: list[Array]  # for each repeat
    predictions: list[Array]

    @classmethod
    def of_models(
        cls, problem: Problem, config: Config, splits: list[Split], models: list[FoldModel], jobs: int | None = None
    ) -> HeldOut:
        plan = Plan(config.features)

        def predict(i: int, _: object) -> Array:
            return models[i].predict(
                config, problem.task, models[i].encoding.inputs(plan, problem.values, splits[i].held)
            )

        return cls.gather(problem, splits, run_all(predict, range(len(splits)), threads(len(splits[0].held), jobs)))

    @classmethod
    def gather(cls, problem: Problem, splits: list[Split], predictions: list[Array]) -> HeldOut:
        held = cls(problem, np.empty(0), [], [])
        for repeat in sorted({split.repeat for split in splits}):
            own = [i for i, split in enumerate(splits) if split.repeat == repeat]
            rows = np.concatenate([splits[i].held for i in own])
            order = np.argsort(rows)
            held.rows = rows[order]
            held.folds.append(np.concatenate([np.full(len(splits[i].held), splits[i].fold) for i in own])[order])
            held.predictions.append(np.concatenate([predictions[i] for i in own])[order])
        return held

    def rule(self) -> Rule:
        """The submission's rule, from all held-out rows."""
        rows = np.tile(self.rows, len(self.predictions))
        return fit_rule(
            self.problem.task, np.concatenate(self.predictions), self.problem.truth[rows], self.problem.weight[rows]
        )

    def scored(self) -> list[Scored]:
        """For each repeat. A row's threshold, cuts or calibration come from the other folds, never from itself."""
        task, truth, weight = self.problem.task, self.problem.truth[self.rows], self.problem.weight[self.rows]
        if not weight.any():
            raise DataError("All of the held-out rows have weight 0. Give more rows a weight.")
        repeats = []
        for fold, predictions in zip(self.folds, self.predictions, strict=True):
            part = fold if fold.any() else np.arange(len(fold)) % HOLDOUT_PARTS
            pieces = []
            for k in np.unique(part):
                own, rest = part == k, part != k
                rule = fit_rule(task, predictions[rest], truth[rest], weight[rest]) if weight[rest].any() else Rule()
                pieces.append(Scored.by_rule(task, rule, predictions[own], truth[own], weight[own]))
            back = np.argsort(np.argsort(part, kind="stable"))
            labels = [piece.labels for piece in pieces if piece.labels is not None]
            answers = np.concatenate([piece.answers for piece in pieces])[back]
            repeats.append(Scored(truth, weight, answers, np.concatenate(labels)[back] if labels else None))
        return repeats

    def evaluation(self, method: str) -> Evaluation:
        evaluation = evaluate(self.problem.task, self.scored(), self.folds, method)
        if np.isnan(evaluation.score):
            raise DataError(
                f"The held-out rows all have one target value, so {evaluation.metric} is undefined. Hold out more rows."
            )
        return evaluation
