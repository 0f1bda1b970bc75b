"""What the optimizers minimise: the net's weighted mean loss, plus l2 / (2 rows) times the squared weights."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from nnkaggle.arrays import Array, rows_of
from nnkaggle.features.inputs import Inputs
from nnkaggle.network.net import Layers, Net

type Report = Callable[[float, float, Array], None]
KEPT_CELLS = 2**24  # the expanded inputs are kept up to this size, and made anew on each pass above it
EXACT_UP_TO = 10**7  # rows times parameters
LEAST_SCALE = 0.1


class Objective:
    def __init__(self, net: Net, inputs: Inputs, targets: Array, weight: Array, l2: float, prior: Array) -> None:
        self.net, self.inputs, self.targets = net, inputs, targets
        self.weight = weight / weight.mean()
        self.penalty = l2 / inputs.rows
        some = inputs.sample()
        self.guess_loss = float(np.average(net.loss.value(prior, targets[some]).sum(1), weights=weight[some])) + 1e-9

    def full(self, flat: Array, exact: bool = False) -> tuple[float, Array]:
        """The value and the gradient on all rows, summed in float64. Large products are float32, unless `exact`."""
        kind = np.float64 if exact or self.inputs.rows * self.net.size < EXACT_UP_TO else np.float32
        layers = self.net.layers(flat.astype(kind, copy=False))
        total, part = np.zeros_like(flat), self.net.layers(np.empty_like(layers.flat))
        value, step = 0.0, self.inputs.chunk_rows()
        for rows in (slice(start, start + step) for start in range(0, self.inputs.rows, step)):
            chunk = self._dense(rows), self.targets[rows], self.weight[rows] / self.inputs.rows
            x, y, share = [each.astype(kind, copy=False) for each in chunk]
            value += self.net.loss_and_gradient(layers, x, y, share, part)
            total += part.flat
        return value + self.penalise(layers, total), total

    def batches(self, size: int, epochs: int, rng: np.random.Generator) -> Iterator[tuple[Array, Array, Array]]:
        """Inputs, targets and shares in float32, shuffled anew for each epoch. The few rows left over sit it out."""
        targets, share = self.targets.astype(np.float32, order="C"), (self.weight / size).astype(np.float32)
        chunk = size * max(1, self.inputs.chunk_rows() // size)
        for _ in range(epochs):
            order = rng.permutation(self.inputs.rows)[: self.inputs.rows // size * size]
            for rows in (order[start : start + chunk] for start in range(0, len(order), chunk)):
                x, y, w = self._dense(rows), rows_of(targets, rows), share[rows]
                for start in range(0, len(rows), size):
                    yield x[start : start + size], y[start : start + size], w[start : start + size]

    def penalise(self, layers: Layers, gradient: Array) -> float:
        """Adds the penalty's gradient, and returns its value. Biases go free."""
        if not self.penalty:
            return 0.0
        weights = layers.flat[: self.net.weight_count]
        gradient[: len(weights)] += self.penalty * weights
        return self.penalty / 2 * float(weights @ weights)

    def relevance(self) -> Array:
        """A first scale for each centred input: near 1 if it is clearly correlated with a target, else small."""
        some = self.inputs.sample()
        x, y = self._dense(some), self.targets[some].astype(np.float32)
        y = (y - y.mean(0)) / (y.std(0) + 1e-9)
        z_squared = np.square(x.T @ y).mean(1) / (np.einsum("ij,ij->j", x, x) + 1e-9)
        scale: Array = LEAST_SCALE + (1 - LEAST_SCALE) * z_squared / (z_squared + 4)
        return scale

    def _dense(self, rows: Array | slice) -> Array:
        return self.inputs.dense(rows) if self._kept is None else rows_of(self._kept, rows)

    @cached_property
    def _kept(self) -> Array | None:
        if self.inputs.rows * self.inputs.width > KEPT_CELLS:
            return None
        kept = np.empty((self.inputs.rows, self.inputs.width), dtype=np.float32)
        for rows, x in self.inputs.chunks():
            kept[rows] = x
        return kept
