"""Fitting one model: encoders, then a net, on one split's training rows."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import msgspec
import numpy as np

from nnkaggle.arrays import Array
from nnkaggle.config.schema import Adam, Config
from nnkaggle.errors import DataError
from nnkaggle.features.encoding import Encoding
from nnkaggle.features.inputs import Inputs
from nnkaggle.features.values import Plan, Values
from nnkaggle.folds.splits import Split
from nnkaggle.folds.stopping import Curve, PastItsBest, Watch, best_point, diverged
from nnkaggle.network.losses import LOSSES, Loss
from nnkaggle.network.net import Net
from nnkaggle.network.objective import Objective
from nnkaggle.network.optimizers import minimise
from nnkaggle.task.task import Task

WATCHED_ROWS = 3000
BLOWN_UP = 100  # a final loss this many times the constant guess's is a divergence too


@dataclass
class Problem:
    """What all fits share. It is never copied for a local worker, and goes once to each remote one."""

    task: Task
    values: Values
    truth: Array
    weight: Array


class FoldModel(msgspec.Struct):
    encoding: Encoding
    inputs: int
    parameters: Array
    center: Array  # a regression's net learns (target - center) / spread
    spread: Array

    def net(self, config: Config, task: Task) -> Net:
        return Net(config.model, self.inputs, task.width - (task.kind == "ordinal"), loss_for(config, task))

    @np.errstate(all="ignore")  # callers refuse what is not finite
    def predict(self, config: Config, task: Task, inputs: Inputs) -> Array:
        net = self.net(config, task)
        layers = net.layers(self.parameters)
        z = np.concatenate([net.outputs(layers, x) for _, x in inputs.chunks()]).astype(np.float64)
        predictions: Array = net.loss.predict(z) * self.spread + self.center
        if task.kind == "ordinal":
            above = np.minimum.accumulate(predictions, axis=1)
            predictions = -np.diff(above, axis=1, prepend=1, append=0) + 0.0
        if task.kind == "multiclass":
            predictions /= predictions.sum(1, keepdims=True)
        return predictions


@dataclass
class Fitted:
    model: FoldModel  # without parameters, until `settle` picks among the checkpoints
    checkpoints: list[Array]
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
    train, watched = (rows[problem.weight[rows] > 0] for rows in (split.train, split.held))
    if not len(train):
        raise DataError("All of a fold's training rows have weight 0. Give more rows a weight.")
    stopping = isinstance(config.optimizer, Adam) and config.optimizer.early_stopping
    if stopping and config.validation.holdout and len(watched):
        # With no other folds to say when to stop, some training rows are set aside to.
        watched, train = np.split(rng.permutation(train), [min(len(train) // 7, WATCHED_ROWS)])
    watched = watched[:: 1 + len(watched) // WATCHED_ROWS]
    targets, weight = net_targets(task, problem.truth[train]), problem.weight[train]
    center, spread = np.zeros(targets.shape[1]), np.ones(targets.shape[1])
    if task.kind == "regression":
        center, spread = np.average(targets, axis=0, weights=weight), np.maximum(targets.std(0), 1e-30)
        targets = (targets - center) / spread
    scaled = config.scales_inputs
    encoding, inputs = Encoding.fit(plan, problem.values, train, targets, scaled, rng)
    model = FoldModel(encoding, inputs.width, np.empty(0), center, spread)
    net, prior = model.net(config, task), _prior(loss_for(config, task), task, targets, weight)
    x = encoding.inputs(plan, problem.values, watched).dense()
    y = ((net_targets(task, problem.truth[watched]) - center) / spread).astype(np.float32)
    watch = Watch(net, x, y, problem.weight[watched], stopping, progress)
    with np.errstate(all="ignore"), suppress(PastItsBest):
        objective = Objective(net, inputs, targets, weight, config.model.l2 or 0, prior)
        start = net.initial(rng, prior, objective.relevance() if scaled else 1)
        minimise(config.optimizer, objective, start, rng, watch.report)
    if not watch.curve.train[-1] < BLOWN_UP * (1 + objective.guess_loss):
        raise diverged()
    return Fitted(model, watch.checkpoints, watch.curve)


def settle(splits: list[Split], fits: list[Fitted]) -> list[FoldModel]:
    """Each model at the checkpoint that its repeat's other folds chose."""
    models = []
    for split, own in zip(splits, fits, strict=True):
        others = [f.curve for s, f in zip(splits, fits, strict=True) if s.repeat == split.repeat and f is not own]
        point = best_point(own.curve, others) if len(own.checkpoints) > 1 else 0
        models.append(msgspec.structs.replace(own.model, parameters=own.checkpoints[point]))
    return models


def _prior(loss: Loss, task: Task, targets: Array, weight: Array) -> Array:
    """The outputs z of the best constant guess."""
    mean: Array = np.average(targets, axis=0, weights=weight)
    if task.kind == "regression":
        return mean
    mean = mean.clip(0.5 / len(targets), 1 - 0.5 / len(targets))
    return np.asarray(np.log(mean if loss is LOSSES["softmax"] else mean / (1 - mean)))
