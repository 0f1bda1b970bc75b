"""Counts and target means: a few inputs for a feature with too many values to give each its own."""

from collections.abc import Iterator

import numpy as np

from nnkaggle.arrays import Array
from nnkaggle.config.schema import Category, Number, Words
from nnkaggle.features.encoders import Encoder
from nnkaggle.features.inputs import Piece
from nnkaggle.features.rows import Lookup, Rows

PARTS = 10  # a training row's target mean comes from the other nine
OUTPUTS = 16  # with more classes or targets, only those that vary most get a mean
SPREAD = 0.65  # the standard deviation of these inputs
TREND_BINS = 32
type Found = dict[str, tuple[Array, Array]]  # an input by value, with an unseen one last; and by training row


class Statistics(Encoder, tag="statistics"):
    lookup: Lookup
    names: list[str]

    @classmethod
    def fit(
        cls, name: str, spec: Number | Category, rows: Rows, targets: Array, parts: Array
    ) -> tuple[Statistics, list[Piece]]:
        """The encoder for new rows, and the training rows' own inputs. Those never see their own target."""
        keys, codes, counts = np.unique(rows.key(name), return_inverse=True, return_counts=True)
        found: Found = {}
        if spec.count:
            own = np.log(counts)[codes]  # log(1 + the other rows), as a new row will see it
            mean, factor = own.mean(), SPREAD / (own.std() + 0.1)
            found["count"] = (np.log1p(np.append(counts, 0)) - mean) * factor, (own - mean) * factor
        if spec.target_mean:
            trend = _trend_bins(keys, counts)[codes] if isinstance(spec, Number) else np.zeros_like(codes)
            for output, table, own in _means(codes, counts, targets, parts, trend, spec.evidence):
                found[f"target mean {output}"] = _tamed(table, own)
        return cls._of(name, keys, found)

    @classmethod
    def _of(cls, name: str, keys: Array, found: Found) -> tuple[Statistics, list[Piece]]:
        tables = [table for table, _ in found.values()]
        keys = keys.astype(np.int64) if found else np.empty(0, np.int64)
        lookup = Lookup(keys, np.array(tables, dtype=np.float32).reshape(len(found), len(keys) + 1).T.copy())
        return cls(name, lookup, list(found)), [Piece("plain", own) for _, own in found.values()]

    def pieces(self, rows: Rows) -> Iterator[Piece]:
        return (Piece("plain", column) for column in self.lookup(rows.key(self.name)).T)

    def labels(self, values: list[str]) -> list[str]:
        return [f"{self.name}: {name}" for name in self.names]


class WordMeans(Statistics, tag="word_means"):
    """The sum of the target means of a text's rarer words: those without an input of their own."""

    @classmethod
    def fit_words(
        cls, name: str, spec: Words, flagged: Array, rows: Rows, targets: Array, parts: Array
    ) -> tuple[Statistics, list[Piece]]:
        words = rows.words(name)
        row, column = np.nonzero((words >= 0) & ~np.isin(words, flagged))
        keys, codes, counts = np.unique(words[row, column], return_inverse=True, return_counts=True)
        found: Found = {}
        for output, table, own in _means(codes, counts, targets[row], parts[row], codes * 0, spec.evidence):
            own = np.bincount(row, own, len(words))
            factor = SPREAD / (own.std() + 1e-9)
            found[f"target mean {output}"] = table * factor, own * factor
        return cls._of(name, keys, found)

    def pieces(self, rows: Rows) -> Iterator[Piece]:
        words = rows.words(self.name)
        row, column = np.nonzero(words >= 0)
        return (Piece("plain", np.bincount(row, means, len(words))) for means in self.lookup(words[row, column]).T)


def to_average(targets: Array) -> Array:
    """The targets whose means are taken, centred."""
    chosen = targets[:, np.sort(np.argsort(-targets.var(0), kind="stable")[:OUTPUTS])]
    return np.asfortranarray(chosen - chosen.mean(0, dtype=np.float64))


def _means(
    codes: Array, counts: Array, targets: Array, parts: Array, trend: Array, evidence: float
) -> Iterator[tuple[int, Array, Array]]:
    """For each target that shows enough evidence: its number, its shrunk mean by value, and by row from other parts."""
    if not len(codes):
        return
    cell, trend_rows = codes * PARTS + parts, np.bincount(trend).clip(1)
    for output, y in enumerate(targets.T, 1):
        prior = _prior_rows(codes, counts, y - (np.bincount(trend, y) / trend_rows)[trend], evidence)
        if prior is not None:
            sums = np.bincount(codes, y)
            own = (sums[codes] - np.bincount(cell, y)[cell]) / (counts[codes] - np.bincount(cell)[cell] + prior)
            if own.std() > 1e-9:  # else the net would meet at prediction an input that it never saw vary
                yield output, np.append(sums / (counts + prior), 0), own


def _trend_bins(keys: Array, counts: Array) -> Array:
    """Each number's quantile bin. Ramps learn that trend, so it is no evidence for a mean of each exact value."""
    order, bins = np.argsort(keys.view(np.float32)), np.empty(len(keys), dtype=np.intp)
    bins[order] = (np.cumsum(counts[order]) - counts[order] / 2) * TREND_BINS // counts.sum()
    return bins


def _prior_rows(codes: Array, counts: Array, residual: Array, evidence: float) -> float | None:
    """How many rows of the overall mean to add to each value's own; None if the values do not differ beyond chance.

    The product of two rows' residuals, where both have one value, estimates the variance between values. It must
    pass `evidence` standard errors. The best shrinkage is then the variance within values over that between them.
    """
    squared = residual**2
    sums, squares, fourths = (np.bincount(codes, power) for power in (residual, squared, squared**2))
    weight = 1 / (counts + 5.0)  # so that a few large groups do not decide alone
    products, error = (sums**2 - squares) @ weight, np.sqrt(np.abs(2 * (squares**2 - fourths) @ weight**2))
    if evidence and products <= evidence * error + 1e-9:
        return None
    between = max(products / max(counts * (counts - 1.0) @ weight, 1), squared.mean() / 50, 1e-30)
    return max(0.3, 0.6 * float(squared.mean() / between - 1))


def _tamed(table: Array, own: Array) -> tuple[Array, Array]:
    """With the long tails drawn in, at the usual spread."""
    unit = own.std() / 2 + 1e-9
    table, own = np.arcsinh(table / unit), np.arcsinh(own / unit)
    factor = SPREAD / max(own.std(), 0.1)
    return table * factor, own * factor
