"""The network, forward and backward. A perceptron is the same network with no hidden layer."""

import math
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from nnkaggle import limits
from nnkaggle.arrays import Array
from nnkaggle.config.schema import Mlp, Model
from nnkaggle.errors import ConfigError
from nnkaggle.network.losses import Loss, sigmoid


def relu(z: Array, keep: Array | None) -> tuple[Array, Array]:
    """max(z, 0) is z times its own slope, so one product gives the value and applies the dropout mask too."""
    slope = (z > 0).astype(z.dtype)
    if keep is not None:
        slope *= keep
    z *= slope
    return z, slope


def logistic(z: Array, keep: Array | None) -> tuple[Array, Array]:
    active = sigmoid(z)
    return _masked(active, active * (1 - active), keep)


def tanh(z: Array, keep: Array | None) -> tuple[Array, Array]:
    active = np.tanh(z)
    return _masked(active, 1 - active * active, keep)


def _masked(active: Array, slope: Array, keep: Array | None) -> tuple[Array, Array]:
    return (active, slope) if keep is None else (active * keep, slope * keep)


ACTIVATIONS = {"relu": relu, "sigmoid": logistic, "tanh": tanh}  # each gives its value and its slope


class Layers(NamedTuple):
    """Views into one flat vector: all the weights, then all the biases, then the input scales."""

    flat: Array
    weights: list[Array]  # (inputs, outputs) of each layer
    biases: list[Array]
    scale: Array  # empty unless the model learns a scale for each input


class Net:
    def __init__(self, model: Model, inputs: int, outputs: int, loss: Loss) -> None:
        self.model, self.loss = model, loss
        hidden = model.hidden if isinstance(model, Mlp) else []
        self.activation = ACTIVATIONS[model.activation if isinstance(model, Mlp) else "relu"]
        self.shapes = list(pairwise([inputs, *hidden, outputs]))
        self.scales = inputs if isinstance(model, Mlp) and model.input_scale else 0
        self.weight_count = sum(rows * columns for rows, columns in self.shapes)
        shapes = [*self.shapes, *((columns,) for _, columns in self.shapes), (self.scales,)]
        ends = [0, *accumulate(map(math.prod, shapes))]
        self._parts, self.size = list(zip(shapes, pairwise(ends), strict=True)), ends[-1]
        if self.size > limits.PARAMETERS:
            raise ConfigError(
                f"The net would have {self.size:,} parameters, past the limit of {limits.PARAMETERS:,}. "
                "Lower model.hidden, or use fewer inputs."
            )

    def layers(self, flat: Array) -> Layers:
        views = [flat[start:end].reshape(shape) for shape, (start, end) in self._parts]
        return Layers(flat, views[: len(self.shapes)], views[len(self.shapes) : -1], views[-1])

    def initial(self, rng: np.random.Generator, prior: Array, scale: Array | float = 1) -> Array:
        """`prior` is the best constant output, where the default start puts the output bias."""
        layers = self.layers(np.zeros(self.size))
        if not isinstance(self.model, Mlp):
            layers.flat[:] = rng.uniform(self.model.initial_weights[0], self.model.initial_weights[1], self.size)
        elif spread := self.model.initial_spread:
            layers.flat[:] = rng.uniform(-spread, spread, self.size)
        else:
            for weights in layers.weights:
                gain = 1 if weights is layers.weights[-1] else 6  # He's for hidden layers; the output starts quiet
                weights[:] = rng.uniform(-1, 1, weights.shape) * math.sqrt(gain / max(1, len(weights)))
            layers.biases[-1][:] = prior
        layers.scale[:] = scale
        return layers.flat

    def forward(self, layers: Layers, x: Array, keep: Array | None = None) -> tuple[list[Array], list[Array], Array]:
        """Each layer's input, each hidden layer's slope, and the outputs z. `keep` is the last layer's dropout mask."""
        first = layers.weights[0] * layers.scale[:, None] if self.scales else layers.weights[0]
        seen, slopes, z = [x], [], x @ first
        z += layers.biases[0]
        for weights, bias in zip(layers.weights[1:], layers.biases[1:], strict=True):
            active, slope = self.activation(z, keep if weights is layers.weights[-1] else None)
            seen.append(active)
            slopes.append(slope)
            z = active @ weights
            z += bias
        return seen, slopes, z

    def outputs(self, layers: Layers, x: Array) -> Array:
        return self.forward(layers, x)[2]

    def loss_and_gradient(
        self, layers: Layers, x: Array, y: Array, share: Array, gradient: Layers, keep: Array | None = None
    ) -> float:
        """L = sum of share[i] * loss(z[i], y[i]). Writes dL/d(parameters) into `gradient`.

        With delta = dL/dz of a layer whose input is a: dL/dW = a' delta, dL/db = the column sums of delta, and
        the layer before has delta W' times its activation's slope.
        """
        seen, slopes, z = self.forward(layers, x, keep)
        delta, ones = self.loss.gradient(z, y) * share[:, None], np.ones(len(x), share.dtype)
        for i in reversed(range(len(seen))):
            np.matmul(seen[i].T, delta, out=gradient.weights[i])
            np.dot(ones, delta, out=gradient.biases[i])  # three times as fast as sum
            if i:
                delta = np.dot(delta, layers.weights[i].T)
                delta *= slopes[i - 1]
        if self.scales:
            np.vecdot(gradient.weights[0], layers.weights[0], out=gradient.scale)
            gradient.weights[0] *= layers.scale[:, None]
        return float((share @ self.loss.value(z, y)).sum())
