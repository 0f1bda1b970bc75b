"""Adam on small batches, with penalties that start strong and fade. docs/model.md explains why.

One run so passes from a cautious model to a flexible one, and held-out rows can choose the point to stop at.
"""

import math

import numpy as np

from nnkaggle.arrays import Array
from nnkaggle.config.schema import Adam
from nnkaggle.network.objective import Objective, Report

BETAS = (0.9, 0.98)
SCALE_BOOST = 10  # input scales take longer steps than weights
WARM_UP, COOL_DOWN = 0.05, 0.25  # shares of the run in which the step rises from zero, and falls to it
STRENGTHS = (2.5, 0.12)  # the penalties' multiplier at the start, and at the end
SHRINK_FROM = 0.15  # shrinking phases in until then, so that no input is dropped before it could be used
AVERAGED = 0.1  # the model is a moving average of the parameters over about this share of the run
MOST_DROPOUT = 0.5  # however strong the penalties, unless the config asks for more
MOST_MIXUP = 0.7
MASK_STEPS = 16


class Moments:
    """Adam's running means of the gradient and of its square."""

    def __init__(self, size: int) -> None:
        self.mean, self.square, self.work = np.zeros((3, size), dtype=np.float32)
        self.steps = 0

    def move(self, gradient: Array, rate: float) -> Array:
        """rate * mean / sqrt(square). Plain sums are kept, and their factors applied once, at the end."""
        self.steps += 1
        self.mean *= BETAS[0]
        self.mean += gradient
        self.square *= BETAS[1]
        self.square += np.square(gradient, out=self.work)
        move = np.sqrt(self.square, out=self.work)
        move += 1e-7
        np.divide(self.mean, move, out=move)
        first, second = [(1 - beta) / (1 - beta**self.steps) for beta in BETAS]
        move *= rate * first / math.sqrt(second)
        return move


def adam(settings: Adam, objective: Objective, start: Array, rng: np.random.Generator, report: Report) -> None:
    assert settings.learning_rate and settings.epochs and settings.batch_size
    net, rows = objective.net, objective.inputs.rows
    size = rows // math.ceil(rows / settings.batch_size)  # so that nearly all rows fall in whole batches
    steps = rows // size * settings.epochs
    flat, moments = start.astype(np.float32), Moments(net.size)
    layers, gradient, average = net.layers(flat), net.layers(np.zeros_like(flat)), flat.copy()
    # Windows on one table of random numbers are far cheaper than new masks.
    draws = rng.random((2 * size, net.shapes[-1][0]), np.float32) if settings.dropout else None
    windows, masks, recent = rng.integers(size, size=min(steps, 4096)).tolist(), None, objective.guess_loss
    for step, (x, y, share) in enumerate(objective.batches(size, settings.epochs, rng)):
        done = (step + 1) / steps
        rate = settings.learning_rate * min(done / WARM_UP, 1, (1 - step / steps) / COOL_DOWN)
        # Noisy data needs more holding back, so penalties also follow the share of the loss still unexplained.
        strength = STRENGTHS[0] * (STRENGTHS[1] / STRENGTHS[0]) ** done * min(1, recent / objective.guess_loss) ** 0.7
        if settings.dropout and draws is not None and step % MASK_STEPS == 0:
            dropped = min(settings.dropout * strength, max(MOST_DROPOUT, settings.dropout))
            masks = (draws >= dropped) * np.float32(1 / (1 - dropped))
        keep = None if masks is None else masks[windows[step % len(windows)] :][:size]
        if settings.mixup:
            x, y = _mixed(rng.random((size, 1), np.float32) * min(MOST_MIXUP, settings.mixup * strength), x, y)
        loss = net.loss_and_gradient(layers, x, y, share, gradient, keep) + objective.penalise(layers, gradient.flat)
        recent += 0.04 * (loss - recent)
        move = moments.move(gradient.flat, rate)
        if settings.weight_decay:
            flat[: net.weight_count] *= max(0, 1 - rate * strength * settings.weight_decay)
        if net.scales:
            scale_move = move[-net.scales :]
            scale_move += rate * strength * (settings.shrink or 0) * min(1, done / SHRINK_FROM)
            scale_move *= SCALE_BOOST
        flat -= move
        np.maximum(layers.scale, 1e-3, out=layers.scale)  # above zero, an input can still come back
        if step % 4 == 3 or done == 1:
            np.subtract(flat, average, out=move)
            move *= min(1, 4 / (AVERAGED * steps))
            average += move
            report(done, recent, average)


def _mixed(part: Array, *tables: Array) -> list[Array]:
    """Each row moved `part` of the way to another, inputs and targets alike, which favours straight lines."""
    moves = [np.subtract(table[::-1], table) for table in tables]
    return [
        np.add(np.multiply(move, part, out=move), table, out=move) for move, table in zip(moves, tables, strict=True)
    ]
