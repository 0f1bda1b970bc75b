"""The net's inputs, stored compactly and expanded a few thousand rows at a time.

Sixteen ramps, or a one-hot of 32, take one float a row here, which is what lets a million rows fit in memory.
"""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

import numpy as np

from nnkaggle.arrays import Array, rows_of

CHUNK_CELLS = 2**18  # of expanded inputs: small enough to stay in the processor's cache
SAMPLE_CELLS = 2**21


class Piece(NamedTuple):
    """One stored column. plain: itself. ramps: clip(value - k, 0, 1) for k < width. one_hot: value == k."""

    kind: Literal["plain", "ramps", "one_hot"]
    values: Array
    width: int = 1


class Inputs:
    def __init__(self, pieces: Iterable[Piece], rows: int) -> None:
        columns: list[Array] = [np.zeros(rows, dtype=np.float32)]
        source: list[int] = []
        offset: list[int] = []
        bounded: list[bool] = []
        hot: list[tuple[int, int, int]] = []
        for kind, values, width in pieces:
            if kind == "one_hot":
                hot.append((len(columns), len(source), width))
            source += [0 if kind == "one_hot" else len(columns)] * width
            offset += range(width) if kind == "ramps" else [0] * width
            bounded += [kind == "ramps"] * width
            columns.append(values.astype(np.float32, copy=False))
        self.rows, self.width = rows, len(source)
        self._stored = np.stack(columns, axis=1)
        self._source = np.array(source, dtype=np.intp)
        self._offset = np.array(offset, dtype=np.float32)[:, None]
        self._high = np.where(bounded, 1, np.inf).astype(np.float32)[:, None]
        self._low = np.where(bounded, 0, -np.inf).astype(np.float32)[:, None]
        self._hot_column, self._hot_start, _ = np.array(hot, dtype=np.intp).reshape(-1, 3).T
        # A code outside its one-hot is sent to a spare row past the end.
        for column, start, width in hot:
            code = columns[column]
            self._stored[:, column] = np.where((code >= 0) & (code < width), start + code, self.width)

    def minus(self, means: Array) -> Inputs:
        """Centres the inputs, at no cost to `dense`: clip(x, low, high) - m = clip(x - m, low - m, high - m)."""
        if len(means):
            self._offset += means[:, None]
            self._low -= means[:, None]
            self._high -= means[:, None]
        return self

    def sample(self) -> slice:
        """Evenly spaced rows, enough for a mean or a correlation."""
        return slice(None, None, 1 + self.rows // max(2000, SAMPLE_CELLS // max(self.width, 64)))

    def dense(self, index: Array | slice = slice(None)) -> Array:
        """(rows, width). Built transposed, so that every pass runs along contiguous memory."""
        stored = np.ascontiguousarray(rows_of(self._stored, index).T)
        padded = np.empty((self.width + 1, stored.shape[1]), dtype=np.float32)
        dense, padded[-1] = padded[:-1], 0
        np.take(stored, self._source, axis=0, out=dense, mode="clip")
        dense -= self._offset
        np.minimum(np.maximum(dense, self._low, out=dense), self._high, out=dense)  # np.clip is four times slower
        padded[stored[self._hot_column].astype(np.intp), np.arange(stored.shape[1])] += 1
        return dense.T

    def chunks(self) -> Iterator[tuple[slice, Array]]:
        step = self.chunk_rows()
        for start in range(0, self.rows, step):
            yield slice(start, start + step), self.dense(slice(start, start + step))

    def chunk_rows(self) -> int:
        return max(256, CHUNK_CELLS // max(self.width, 64))
