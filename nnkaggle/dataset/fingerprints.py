"""Recognising training rows in another file, by their contents and however it was saved."""

import msgspec
import numpy as np
import pandas as pd

from nnkaggle.arrays import Array
from nnkaggle.dataset.dates import looks_like_date
from nnkaggle.dataset.spelling import loose
from nnkaggle.dataset.table import Table, Text
from nnkaggle.errors import DataError

_MIX = np.uint64(0x9E3779B97F4A7C15)


class Fingerprints(msgspec.Struct):
    """Three hashes a row. The target is in none: a relabelled training row is still a training row."""

    used_columns: list[str]  # those that the model reads
    other_columns: list[str]
    id_columns: list[str]
    used: Array
    other: Array
    ids: Array

    def __post_init__(self) -> None:
        if not self.used.shape == self.other.shape == self.ids.shape == (self.used.size,):
            raise ValueError("the row fingerprints have the wrong shape")

    @classmethod
    def of(cls, tables: list[Table], used: list[str], other: list[str], ids: list[str]) -> Fingerprints:
        hashes = [
            np.concatenate([_hash_rows(table, columns, precision) for table in tables])
            for columns, precision in ((used, np.float32), (other, np.float32), (ids, np.float64))
        ]
        return cls(used, other, ids, hashes[0], hashes[1].astype(np.uint32), hashes[2].astype(np.uint32))

    def take(self, rows: Array) -> Fingerprints:
        return msgspec.structs.replace(self, used=self.used[rows], other=self.other[rows], ids=self.ids[rows])

    def found_in(self, table: Table) -> Array:
        """A mask of the table's rows that are among ours."""
        theirs = Fingerprints.of([table], self.used_columns, self.other_columns, self.id_columns)
        levels = [(self.used, theirs.used)]
        for columns, ours, given in (
            (self.other_columns, self.other, theirs.other),
            (self.id_columns, self.ids, theirs.ids),
        ):
            if columns and all(name in table.columns for name in columns):
                levels.append((levels[-1][0] * _MIX + ours, levels[-1][1] * _MIX + given))
        # The whole row settles it. So does a part (renumbered rows), if more match than repeats in training explain.
        for ours, given in levels[:-1]:
            matches = pd.Index(given).isin(ours)
            by_chance = len(given) * pd.Index(ours).duplicated(keep=False).mean()
            if matches.sum() > by_chance + 4 * np.sqrt(by_chance * (1 + len(given) / len(ours))):
                return matches
        return pd.Index(levels[-1][1]).isin(levels[-1][0])


def _hash_rows(table: Table, columns: list[str], precision: type) -> Array:
    hashes = np.zeros(len(table), dtype=np.uint64)
    for name in columns:
        if name in table.columns:
            hashes = (hashes ^ _hash_cells(table, name, precision)) * _MIX
            hashes ^= hashes >> np.uint64(29)
    return hashes


def _hash_cells(table: Table, name: str, precision: type) -> Array:
    cells = table.columns[name]
    if cells.dtype != object:
        return _bits(cells, precision)
    text = Text.of(cells)
    if any(looks_like_date(value.strip()) for value in text.values[:2]):
        try:
            return _bits(table.seconds(name), np.float64)
        except DataError:
            pass  # it only looked like dates
    numbers, worded = table.try_numbers(Text(np.arange(len(text.values)), text.values))
    hashes = _bits(numbers, precision)
    words = np.array([loose(value) for value in text.values[worded]], dtype=object)
    hashes[worded] = pd.util.hash_array(words, categorize=False)
    by_row: Array = hashes[text.codes]
    return by_row


def _bits(numbers: Array, precision: type) -> Array:
    with np.errstate(over="ignore"):
        rounded: Array = numbers.astype(precision) + 0  # adding 0 turns -0 into 0
    return np.where(np.isnan(rounded), np.inf, rounded).astype(np.float64).view(np.uint64)
