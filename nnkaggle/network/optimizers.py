"""The optimizers. Each takes a start, and calls `report(share done, loss, parameters)` as it goes, last with 1."""

import math
from typing import Any

import numpy as np

from nnkaggle.arrays import Array
from nnkaggle.config.schema import Adam, Gd, Lbfgs, Optimizer, Tnc
from nnkaggle.network.adam import adam
from nnkaggle.network.objective import Objective, Report


def minimise(settings: Optimizer, objective: Objective, start: Array, rng: np.random.Generator, report: Report) -> None:
    if isinstance(settings, Adam):
        adam(settings, objective, start, rng, report)
    elif isinstance(settings, Gd):
        gradient_descent(settings, objective, start, report)
    else:
        with_scipy(settings, objective, start, report)


def gradient_descent(settings: Gd, objective: Objective, flat: Array, report: Report) -> None:
    """A step of learning_rate times the mean gradient for each epoch."""
    assert settings.epochs
    step = settings.learning_rate or 1.0
    value, gradient = objective.full(flat)
    for epoch in range(1, settings.epochs + 1):
        trial = flat - step * gradient
        trial_value, trial_gradient = objective.full(trial)
        # Without a learning_rate, the step grows while it lowers the loss and is halved when it does not.
        if settings.learning_rate or trial_value <= value:
            flat, value, gradient = trial, trial_value, trial_gradient
        if not settings.learning_rate:
            step *= 1.05 if flat is trial else 0.5
        report(epoch / settings.epochs, value, flat)


def with_scipy(settings: Tnc, objective: Objective, start: Array, report: Report) -> None:
    """Truncated Newton or L-BFGS, within a budget of evaluations."""
    from scipy import optimize

    budget = settings.max_evaluations
    assert budget
    method: Any = "L-BFGS-B" if isinstance(settings, Lbfgs) else "TNC"
    calls, best = 0, (math.inf, start)

    def evaluate(flat: Array) -> tuple[float, Array]:
        nonlocal calls, best
        # TNC subtracts the gradients at two close points, which float32 could not tell apart.
        value, gradient = objective.full(flat, exact=method == "TNC")
        calls, best = calls + 1, (value, flat.copy()) if value < best[0] else best
        report(min(calls / budget, 0.999), *best)
        return value, gradient

    optimize.minimize(evaluate, start, jac=True, method=method, options={"maxfun": budget})
    report(1.0, *best)
