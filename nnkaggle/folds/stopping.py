"""Learning curves, and early stopping that does not flatter the score."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import msgspec
import numpy as np

from nnkaggle.arrays import Array
from nnkaggle.errors import TrainingError
from nnkaggle.network.net import Net

POINTS = 12  # on a curve; each is a checkpoint that training may go back to
PATIENCE = 4  # points since the best one, after which a fit gives up...
WORSE = 1.01  # ...if its held-out loss is also this many times the best


class Curve(msgspec.Struct):
    done: list[float] = []  # share of the optimizer's budget
    train: list[float] = []  # with the penalty and, under adam, dropout
    held_out: list[float] = []


class PastItsBest(Exception):
    pass


@dataclass
class Watch:
    """Follows one fit, on rows that it does not train on."""

    net: Net
    x: Array
    y: Array
    weight: Array
    stopping: bool
    progress: Callable[[float], None]
    curve: Curve = field(default_factory=Curve)
    checkpoints: list[Array] = field(default_factory=list)  # without stopping, only the last

    def report(self, done: float, loss: float, flat: Array) -> None:
        self.progress(done)
        curve = self.curve
        if not math.isfinite(loss):
            raise diverged()
        if int(done * POINTS) <= int(curve.done[-1] * POINTS if curve.done else 0):
            return
        if not np.abs(flat).max() < 1e9:
            raise diverged()
        curve.done.append(done)
        curve.train.append(loss)
        self.checkpoints = [*(self.checkpoints if self.stopping else []), flat.astype(np.float32)]
        if len(self.x):
            z = self.net.outputs(self.net.layers(self.checkpoints[-1]), self.x)
            curve.held_out.append(float(self.weight @ self.net.loss.value(z, self.y).sum(1) / self.weight.sum()))
            best = int(np.argmin(curve.held_out))
            waited = len(curve.held_out) - 1 - best
            if self.stopping and waited >= PATIENCE and curve.held_out[-1] > WORSE * curve.held_out[best]:
                self.progress(1)
                raise PastItsBest


def best_point(own: Curve, others: list[Curve]) -> int:
    """The place on `own` where the other folds' held-out loss was lowest.

    A fold's own lowest point is partly luck with the very rows that will score it. Only a fit that has no others
    goes by its own curve, and `fit` has then drawn that on rows set aside from training.
    """
    judges = [curve for curve in others if curve.held_out] or [own] * bool(own.held_out)
    if not judges:
        return len(own.done) - 1
    return int(np.argmin(sum(np.interp(own.done, curve.done, curve.held_out) for curve in judges)))


def diverged() -> TrainingError:
    return TrainingError(
        "Training diverged: the loss is no longer finite or has blown up. Lower optimizer.learning_rate, or scale "
        "the inputs. No submission was written."
    )
