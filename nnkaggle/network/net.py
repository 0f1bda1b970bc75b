"""The network, forward and backward. A perceptron is the same network with no hidden layer."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nnkaggle import limits
from nnkaggle.arrays import Array
from nnkaggle.config.schema import Mlp, Model
from nnkaggle.errors import ConfigError
from nnkaggle.network.losses import Loss, sigmoid


class Activation(NamedTuple):
    apply: Callable[[Array], Array]  # may overwrite its argument
    slope: Callable[[Array], Array]  # from the activation's own value


ACTIVATIONS = {
    "relu": Activation(lambda z: np.maximum(z, 0, out=z), lambda a: a > 0),
    "sigmoid": Activation(sigmoid, lambda a: a * (1 - a)),
    "tanh": Activation(lambda z: np.tanh(z, out=z), lambda a: 1 - a * a),
}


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
        self.size = self.weight_count + sum(hidden) + outputs + self.scales
        if self.size > limits.PARAMETERS:
            raise ConfigError(
                f"The net would have {self.size:,} parameters, past the limit of {limits.PARAMETERS:,}. "
                "Lower model.hidden, or use fewer inputs."
            )

    def layers(self, flat: Array) -> Layers:
        shapes = [*self.shapes, *((columns,) for _, columns in self.shapes), (self.scales,)]
        ends = np.cumsum([math.prod(shape) for shape in shapes])
        views = [part.reshape(shape) for part, shape in zip(np.split(flat, ends[:-1]), shapes, strict=True)]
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
                weights[:] = rng.uniform(-1, 1, weights.shape) * math.sqrt(
                    (1 if weights is layers.weights[-1] else 6) / max(1, len(weights))
                )
            layers.biases[-1][:] = prior
        layers.scale[:] = scale
        return layers.flat

    def forward(self, layers: Layers, x: Array, keep: Array | None = None) -> tuple[list[Array], list[Array], Array]:
        """Each layer's input, each hidden layer's slope, and the outputs z. `keep` is the last layer's dropout mask."""
        first = layers.weights[0] * layers.scale[:, None] if self.scales else layers.weights[0]
        seen, slopes, z = [x], [], x @ first
        z += layers.biases[0]
        for weights, bias in zip(layers.weights[1:], layers.biases[1:], strict=True):
            active = self.activation.apply(z)
            slopes.append(self.activation.slope(active))
            if keep is not None and weights is layers.weights[-1]:
                active *= keep
                slopes[-1] = slopes[-1] * keep
            seen.append(active)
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
        delta = self.loss.gradient(z, y) * share[:, None]
        for i in reversed(range(len(seen))):
            np.matmul(seen[i].T, delta, out=gradient.weights[i])
            np.sum(delta, axis=0, out=gradient.biases[i])
            if i:
                delta = np.dot(delta, layers.weights[i].T)
                delta *= slopes[i - 1]
        if self.scales:
            np.einsum("ij,ij->i", gradient.weights[0], layers.weights[0], out=gradient.scale)
            gradient.weights[0] *= layers.scale[:, None]
        return float((share @ self.loss.value(z, y)).sum())
