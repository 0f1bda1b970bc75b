"""The best of many trials is partly luck. A rematch with the starting config, on fresh folds, shows how much."""

import math

import msgspec
import numpy as np

from nnkaggle.config.schema import Validation
from nnkaggle.task.evaluation import Evaluation

FOLDS = 5
REPEATED_BELOW = 5_000  # rows; in a small table, how the folds fall matters more


class Rematch(msgspec.Struct):
    method: str
    start_score: float
    best_score: float
    gain: float  # positive where the best trial is the better, whichever way the metric runs
    noise: float  # chance gives a larger gain one time in twenty

    @classmethod
    def of(cls, start: Evaluation, best: Evaluation, sign: int, repeats: int) -> Rematch:
        """A one-sided paired t-test on the folds. Repeats reuse the same rows, so they do not count as more folds."""
        from scipy.special import stdtrit

        differences = sign * np.subtract(best.fold_scores, start.fold_scores)
        gain, noise = sign * (best.score - start.score), math.inf
        if len(differences) > repeats:
            # A pooled AUC can rise though no fold's does, only because the folds' scales line up better.
            gain = min(gain, float(differences.mean()))
            error = differences.std(ddof=1) / math.sqrt(len(differences) / repeats)
            noise = float(stdtrit(len(differences) - 1, 0.95) * error)
        return cls(start.method, start.score, best.score, gain, noise)


def fresh_validation(validation: Validation, rows: int) -> Validation:
    """Groups and time are respected. Folds that a new seed would not move are cut at other places."""
    shuffled = validation.shuffle and validation.time is None
    folds = FOLDS + (not shuffled and validation.folds == FOLDS)
    repeats = 3 if shuffled and rows < REPEATED_BELOW else 1
    return msgspec.structs.replace(validation, folds=folds, holdout=None, repeats=repeats)
