"""The optimizers. Each takes a start, and calls `report(share done, loss, parameters)` as it goes."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from nnkaggle.arrays import Array
from nnkaggle.config.schema import Adam, Gd, Lbfgs, Optimizer, Tnc
from nnkaggle.network.objective import Objective

Report = Callable[[float, float, Array], None]
BETAS = (0.9, 0.99)
SCALE_BOOST = 10


def minimise(
    settings: Optimizer, objective: Objective, start: Array, rng: np.random.Generator, report: Report
) -> Array:
    if isinstance(settings, Adam):
        return adam(settings, objective, start, rng, report)
    if isinstance(settings, Gd):
        return gradient_descent(settings, objective, start, report)
    return with_scipy(settings, objective, start, report)


def gradient_descent(settings: Gd, objective: Objective, flat: Array, report: Report) -> Array:
    """A step of learning_rate times the mean gradient for each epoch."""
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
    return flat


def with_scipy(settings: Tnc, objective: Objective, start: Array, report: Report) -> Array:
    """Truncated Newton or L-BFGS, within a budget of evaluations."""
    from scipy import optimize

    calls, best = 0, (math.inf, start)

    def evaluate(flat: Array) -> tuple[float, Array]:
        nonlocal calls, best
        value, gradient = objective.full(flat)
        calls, best = calls + 1, (value, flat.copy()) if value < best[0] else best
        report(min(calls / settings.max_evaluations, 0.999), *best)
        return value, gradient

    method: Any = "L-BFGS-B" if isinstance(settings, Lbfgs) else "TNC"
    optimize.minimize(evaluate, start, jac=True, method=method, options={"maxfun": settings.max_evaluations})
    report(1.0, *best)
    return best[1]


def adam(settings: Adam, objective: Objective, start: Array, rng: np.random.Generator, report: Report) -> Array:
    """AdamW on shuffled batches in float32, with a step that falls to zero along a cosine."""
    assert settings.learning_rate and settings.epochs and settings.batch_size
    net, inputs = objective.net, objective.inputs
    layers, gradient = net.layers(start.astype(np.float32)), net.layers(np.zeros(net.size, np.float32))
    flat, g = layers.flat, gradient.flat
    mean, square, work = np.zeros_like(flat), np.zeros_like(flat), np.zeros_like(flat)
    batches = math.ceil(inputs.rows / settings.batch_size)
    size = math.ceil(inputs.rows / batches)
    batches = math.ceil(inputs.rows / size)
    chunk = size * max(1, inputs.chunk_rows() // size)
    targets, share = objective.targets.astype(np.float32), (objective.weight / size).astype(np.float32)
    masks = None
    if settings.dropout and len(net.shapes) > 1:
        masks = (rng.random((4 * size, net.shapes[-1][0]), np.float32) >= settings.dropout) / np.float32(
            1 - settings.dropout
        )
    step, steps = 0, batches * settings.epochs
    for _ in range(settings.epochs):
        order = rng.permutation(inputs.rows)
        for rows in np.split(order, range(chunk, inputs.rows, chunk)):
            x, y, w = inputs.dense(rows), targets[rows], share[rows]
            total = 0.0
            for a in range(0, len(rows), size):
                xb = x[a : a + size]
                keep = None if masks is None else masks[rng.integers(3 * size) :][: len(xb)]
                total += net.loss_and_gradient(
                    layers, xb, y[a : a + size], w[a : a + size], gradient, keep
                ) + objective.penalise(layers, g)
                rate = settings.learning_rate * (1 + math.cos(math.pi * step / steps)) / 2
                step += 1
                mean *= BETAS[0]
                mean += g
                square *= BETAS[1]
                square += np.square(g, out=g)
                np.sqrt(square, out=work)
                work += 1e-7
                np.divide(mean, work, out=work)
                work *= (
                    rate * (1 - BETAS[0]) / (1 - BETAS[0] ** step) * math.sqrt((1 - BETAS[1] ** step) / (1 - BETAS[1]))
                )
                work[net.size - net.scales :] *= SCALE_BOOST
                flat[: net.weight_count] *= 1 - rate * (settings.weight_decay or 0)
                flat -= work
            report(step / steps, total / math.ceil(len(rows) / size), flat)
    return flat
