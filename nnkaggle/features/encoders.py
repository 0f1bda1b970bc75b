"""The encoders that do not look at the target. `fit` learns from a fold's training rows; `pieces` gives inputs."""

from collections.abc import Iterator

import msgspec
import numpy as np

from nnkaggle.arrays import Array
from nnkaggle.features.inputs import Piece
from nnkaggle.features.rows import Rows, places

SOFT_CLIP = 3.0
SAMPLE = 50_000  # rows enough for quantiles


class Encoder(msgspec.Struct, tag_field="type"):
    name: str

    def pieces(self, rows: Rows) -> Iterator[Piece]:
        raise NotImplementedError

    def labels(self, values: list[str]) -> list[str]:
        """A name for each input. `values` spells the feature's codes, if it is text."""
        raise NotImplementedError


class Numeric(Encoder, tag="number"):
    """z = (x - median) / interquartile range, softly clipped; ramps between quantiles; a flag for blanks."""

    median: float
    spread: float | None  # None: unscaled
    knots: Array
    flag: bool

    @classmethod
    def fit(cls, name: str, rows: Rows, scale: bool, ramps: int, rng: np.random.Generator) -> Numeric:
        numbers = rows.number(name)
        known = numbers[~np.isnan(numbers)]
        ordered = np.sort(known[:: 1 + len(known) // SAMPLE])
        low, quarter, median, three_quarters, high = _quartiles(ordered)
        spread = three_quarters - quarter or min(high - low, 4 * float(ordered.std()) if len(ordered) else 0) or 1.0
        knots = np.unique(ordered) if ramps else ordered[:0]
        if len(knots) > ramps + 1:
            # Shifted at random, so that the folds' mean bends at many more places than one model does.
            shares = np.concatenate([[0], (np.arange(1, ramps) + rng.uniform(-0.5, 0.5)) / ramps, [1]])
            knots = np.unique(ordered[(shares * (len(ordered) - 1)).astype(np.intp)])
        knots = knots if len(knots) > 2 else knots[:0]  # one ramp would repeat z
        return cls(name, float(median), float(spread) if scale else None, knots, len(known) < len(numbers))

    def pieces(self, rows: Rows) -> Iterator[Piece]:
        numbers = rows.number(self.name)
        blank = np.isnan(numbers)
        numbers = np.where(blank, self.median, numbers)
        if self.spread is None:
            yield Piece("plain", numbers)
        else:
            z = ((numbers - self.median) / max(self.spread, 1e-100)).clip(-1e6, 1e6)
            yield Piece("plain", z / np.sqrt(1 + (z / SOFT_CLIP) ** 2))
        if len(self.knots):
            yield Piece("ramps", np.interp(numbers, self.knots, np.arange(len(self.knots))), len(self.knots) - 1)
        if self.flag:
            yield Piece("plain", blank)

    def labels(self, values: list[str]) -> list[str]:
        ramps = [f"{self.name} from {a:g} to {b:g}" for a, b in zip(self.knots, self.knots[1:], strict=False)]
        return [self.name, *ramps, *[f"{self.name} is blank"] * self.flag]


class Binned(Encoder, tag="bins"):
    """An input for each bin; a blank is shared out among them."""

    edges: list[float]
    blank: list[float]

    @classmethod
    def fit(cls, name: str, rows: Rows, blank: list[float]) -> Binned:
        rows.bin(name)
        edges = rows.learned.edges[name].tolist()
        return cls(name, edges, blank or [1 / (len(edges) + 1)] * (len(edges) + 1))

    def pieces(self, rows: Rows) -> Iterator[Piece]:
        bins = rows.bin(self.name)
        for i, share in enumerate(self.blank):
            yield Piece("plain", np.where(bins < 0, share, bins == i))

    def labels(self, values: list[str]) -> list[str]:
        middle = [f"{a:g} < {self.name} <= {b:g}" for a, b in zip(self.edges, self.edges[1:], strict=False)]
        return [f"{self.name} <= {self.edges[0]:g}", *middle, f"{self.name} > {self.edges[-1]:g}"]


class OneHot(Encoder, tag="one_hot"):
    """An input for each listed key, and perhaps one for any other."""

    keys: Array
    other: bool

    @classmethod
    def fit(cls, name: str, rows: Rows, top: int, other: bool) -> OneHot:
        return cls(name, _commonest(rows.key(name), top), other)

    def pieces(self, rows: Rows) -> Iterator[Piece]:
        order = np.argsort(self.keys)
        place = np.append(order, len(order))[places(self.keys[order], rows.key(self.name))]
        yield Piece("one_hot", place, len(order) + self.other)

    def labels(self, values: list[str]) -> list[str]:
        spelled = [(values[key] or "(blank)") if values else f"combination {i + 1}" for i, key in enumerate(self.keys)]
        return [f"{self.name} = {value}" for value in spelled + ["(other)"] * self.other]


class WordFlags(Encoder, tag="words"):
    """An input for each of the commonest words: is it in the text?"""

    keys: Array

    @classmethod
    def fit(cls, name: str, rows: Rows, top: int) -> WordFlags:
        words = rows.words(name)
        return cls(name, np.sort(_commonest(words[words >= 0], top)))

    def pieces(self, rows: Rows) -> Iterator[Piece]:
        words = rows.words(self.name)
        row, column = np.nonzero(words >= 0)
        present = np.zeros((len(self.keys) + 1, len(words)), dtype=bool)
        present[places(self.keys, words[row, column]), row] = True
        return (Piece("plain", flags) for flags in present[:-1])

    def labels(self, values: list[str]) -> list[str]:
        return [f"{self.name} has {values[key]}" for key in self.keys]


def _quartiles(ordered: Array) -> Array:
    """With both ends; zeros if there are no values."""
    place = np.linspace(0, len(ordered) - 1, 5)
    return np.interp(place, np.arange(len(ordered)), ordered) if len(ordered) else np.zeros(5)


def _commonest(keys: Array, top: int) -> Array:
    """A value seen once could only be memorised, so it gets no input."""
    found, counts = np.unique(keys, return_counts=True)
    order = np.argsort(-counts, kind="stable")[:top]
    return found[order[counts[order] > 1]].astype(np.int64)
