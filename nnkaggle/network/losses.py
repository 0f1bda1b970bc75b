"""The losses. Each maps outputs z and targets y, both (rows, outputs), to a value and to its derivative in z."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nnkaggle.arrays import Array

ROUNDING = 0.05  # of the absolute loss at zero, in the target's standard deviations


class Loss(NamedTuple):
    predict: Callable[[Array], Array]
    value: Callable[[Array, Array], Array]  # for each cell; a row's loss is their sum
    gradient: Callable[[Array, Array], Array]


def sigmoid(z: Array) -> Array:
    """1 / (1 + exp(-z)). The clip keeps exp finite, and float32 clear of its slow subnormal numbers."""
    chance: Array = 1 / (1 + np.exp(-z.clip(-40, 40)))
    return chance


def softmax(z: Array) -> Array:
    raised: Array = np.exp(np.maximum(z - z.max(-1, keepdims=True), -40))
    raised /= raised.sum(-1, keepdims=True)
    return raised


def _log_softmax(z: Array) -> Array:
    shifted: Array = z - z.max(-1, keepdims=True)
    shifted -= np.log(np.exp(shifted).sum(-1, keepdims=True))
    return shifted


LOSSES = {
    "logistic": Loss(
        predict=sigmoid,
        value=lambda z, y: np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z))) - y * z,  # log(1 + exp(z)) - y z
        gradient=lambda z, y: sigmoid(z) - y,
    ),
    "softmax": Loss(
        predict=softmax,
        value=lambda z, y: -y * _log_softmax(z),
        gradient=lambda z, y: softmax(z) - y,
    ),
    "squared": Loss(
        predict=lambda z: z,
        value=lambda z, y: (z - y) ** 2 / 2,
        gradient=lambda z, y: z - y,
    ),
    # Rounded at zero, so that line searches and the gradient test can work on it.
    "absolute": Loss(
        predict=lambda z: z,
        value=lambda z, y: np.hypot(z - y, ROUNDING) - ROUNDING,
        gradient=lambda z, y: (z - y) / np.hypot(z - y, ROUNDING),
    ),
}
