"""What the optimizers minimise: the net's weighted mean loss, plus l2 / (2 rows) times the squared weights."""

from functools import cached_property

import numpy as np

from nnkaggle.arrays import Array
from nnkaggle.features.inputs import Inputs
from nnkaggle.network.net import Layers, Net

KEPT_CELLS = 2**24  # full-batch optimizers keep the expanded inputs up to this size


class Objective:
    def __init__(self, net: Net, inputs: Inputs, targets: Array, weight: Array, l2: float) -> None:
        self.net, self.inputs, self.targets = net, inputs, targets
        self.weight = weight / weight.mean()
        self.penalty = l2 / inputs.rows

    def full(self, flat: Array) -> tuple[float, Array]:
        """The value and the gradient on all rows, in float64, as line searches need."""
        layers = self.net.layers(flat)
        total, part = np.zeros_like(flat), self.net.layers(np.empty_like(flat))
        value = 0.0
        for rows, x in self._kept or self.inputs.chunks():
            share = self.weight[rows] / self.inputs.rows
            value += self.net.loss_and_gradient(
                layers, x.astype(np.float64, copy=False), self.targets[rows], share, part
            )
            total += part.flat
        return value + self.penalise(layers, total), total

    def penalise(self, layers: Layers, gradient: Array) -> float:
        """Adds the penalty's gradient, and returns its value. Biases go free."""
        if not self.penalty:
            return 0.0
        weights = layers.flat[: self.net.weight_count]
        gradient[: len(weights)] += self.penalty * weights
        return self.penalty / 2 * float(weights @ weights)

    @cached_property
    def _kept(self) -> list[tuple[slice, Array]]:
        small = self.inputs.rows * self.inputs.width <= KEPT_CELLS
        return [(rows, x.astype(np.float64)) for rows, x in self.inputs.chunks()] if small else []
