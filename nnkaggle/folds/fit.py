"""Fitting one model: encoders, then a net, on one split's training rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import msgspec
import numpy as np

from nnkaggle.arrays import Array
from nnkaggle.config.schema import Config
from nnkaggle.errors import DataError, TrainingError
from nnkaggle.features.encoding import Encoding
from nnkaggle.features.inputs import Inputs
from nnkaggle.features.values import Plan, Values
from nnkaggle.folds.splits import Split
from nnkaggle.network.losses import LOSSES, Loss
from nnkaggle.network.net import Net
from nnkaggle.network.objective import Objective
from nnkaggle.network.optimizers import minimise
from nnkaggle.task.task import Task

CURVE_POINTS = 20
CURVE_ROWS = 1000
BLOWN_UP = 100  # a final loss this many times the constant guess's is a divergence too


@dataclass
class Problem:
    """What all fits share. It is never copied for a local worker, and goes once to each remote one."""

    task: Task
    values: Values
    truth: Array
    weight: Array


class Curve(msgspec.Struct):
    done: list[float] = []  # share of the optimizer's budget
    train: list[float] = []  # with the penalty and, under adam, dropout
    held_out: list[float] = []


class FoldModel(msgspec.Struct):
    encoding: Encoding
    inputs: int
    parameters: Array
    center: Array  # a regression's net learns (target - center) / spread
    spread: Array

    def net(self, config: Config, task: Task) -> Net:
        return Net(config.model, self.inputs, task.width - (task.kind == "ordinal"), loss_for(config, task))

    def predict(self, config: Config, task: Task, inputs: Inputs) -> Array:
        net = self.net(config, task)
        layers = net.layers(self.parameters)
        z = np.concatenate([net.outputs(layers, x) for _, x in inputs.chunks()]).astype(np.float64)
        predictions = net.loss.predict(z) * self.spread + self.center
        if task.kind == "ordinal":
            above = np.minimum.accumulate(predictions, axis=1)
            return -np.diff(above, axis=1, prepend=1, append=0) + 0.0
        if task.kind == "multiclass":
            predictions /= predictions.sum(1, keepdims=True)
        return predictions


@dataclass
class Fitted:
    model: FoldModel
    held_out: Array
    curve: Curve


def loss_for(config: Config, task: Task) -> Loss:
    if task.kind == "regression":
        return LOSSES["absolute" if task.metric in ("mae", "medae") else "squared"]
    return LOSSES["softmax" if task.kind == "multiclass" and config.model.output == "softmax" else "logistic"]


def net_targets(task: Task, truth: Array) -> Array:
    """Ordered grades are learned as a yes or no for each 'is it above this grade?'."""
    return (
        (truth > np.arange(task.width - 1)).astype(np.float32) if task.kind == "ordinal" else task.as_predictions(truth)
    )


def fit(problem: Problem, config: Config, split: Split, progress: Callable[[float], None]) -> Fitted:
    task, plan = problem.task, Plan(config.features)
    rng = np.random.default_rng([config.seed, split.repeat, split.fold, 1])
    targets, weight = net_targets(task, problem.truth[split.train]), problem.weight[split.train]
    if not weight.any():
        raise DataError("All of a fold's training rows have weight 0. Give more rows a weight.")
    center, spread = np.zeros(targets.shape[1]), np.ones(targets.shape[1])
    if task.kind == "regression":
        center, spread = np.average(targets, axis=0, weights=weight), np.maximum(targets.std(0), 1e-30)
        targets = (targets - center) / spread
    encoding, inputs = Encoding.fit(plan, problem.values, split.train, targets, rng)
    model = FoldModel(encoding, inputs.width, np.empty(0), center, spread)
    net, prior = model.net(config, task), _prior(loss_for(config, task), task, targets, weight)
    held = encoding.inputs(plan, problem.values, split.held)
    some = slice(None, None, 1 + len(split.held) // CURVE_ROWS)
    watched_x, watched_y = held.dense(some), (net_targets(task, problem.truth[split.held[some]]) - center) / spread
    curve, recent = Curve(), list[float]()

    def report(done: float, loss: float, flat: Array) -> None:
        progress(done)
        if not math.isfinite(loss):
            raise _diverged("is no longer finite")
        recent.append(loss)
        if int(done * CURVE_POINTS) > int(curve.done[-1] * CURVE_POINTS if curve.done else 0):
            curve.done.append(done)
            curve.train.append(float(np.mean(recent)) if flat.dtype == np.float32 else loss)
            recent.clear()
            if len(watched_x):
                curve.held_out.append(
                    float(net.loss.value(net.outputs(net.layers(flat), watched_x), watched_y).sum(1).mean())
                )

    with np.errstate(all="ignore"):
        objective = Objective(net, inputs, targets, weight, config.model.l2 or 0)
        model.parameters = minimise(config.optimizer, objective, net.initial(rng, prior), rng, report).astype(
            np.float32
        )
        step = 1 + len(targets) // CURVE_ROWS
        ceiling = BLOWN_UP * (1 + net.loss.value(prior[None], targets[::step]).sum(1).mean())
        final = net.loss.value(
            net.outputs(net.layers(model.parameters), inputs.dense(slice(None, None, step))), targets[::step]
        )
        if not final.sum(1).mean() < ceiling or not np.abs(model.parameters).max() < 1e9:
            raise _diverged("is no longer finite or has blown up")
        return Fitted(model, model.predict(config, task, held) if len(split.held) else np.empty(0), curve)


def _prior(loss: Loss, task: Task, targets: Array, weight: Array) -> Array:
    """The outputs z of the best constant guess."""
    mean: Array = np.average(targets, axis=0, weights=weight)
    if task.kind == "regression":
        return mean
    mean = mean.clip(0.5 / len(targets), 1 - 0.5 / len(targets))
    return np.log(mean if loss is LOSSES["softmax"] else mean / (1 - mean))


def _diverged(how: str) -> TrainingError:
    return TrainingError(
        f"Training diverged: the loss {how}. Lower optimizer.learning_rate, or scale the inputs. No submission was written."
    )
