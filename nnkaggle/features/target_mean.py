"""Counts and target means: a few inputs for a feature with too many values to give each its own."""

from collections.abc import Iterator

import numpy as np

from nnkaggle.arrays import Array
from nnkaggle.features.encoders import Encoder
from nnkaggle.features.inputs import Piece
from nnkaggle.features.rows import Lookup, Rows

PARTS = 10
PRIOR_ROWS = 10


class Statistics(Encoder, tag="statistics"):
    lookup: Lookup
    names: list[str]

    @classmethod
    def fit(
        cls, name: str, rows: Rows, count: bool, targets: Array | None, parts: Array
    ) -> tuple["Statistics", list[Piece]]:
        keys, codes, counts = np.unique(rows.key(name), return_inverse=True, return_counts=True)
        table, own, names = [], [], []
        if count:
            logs = np.log1p(counts[codes] - 1)
            mean, sd = logs.mean(), logs.std() + 0.1
            table.append((np.log1p(np.append(counts, 0)) - mean) / sd)
            own.append((logs - mean) / sd)
            names.append("count")
        if targets is not None:
            cell = codes * PARTS + parts
            n = counts[codes] - np.bincount(cell)[cell]
            for j, y in enumerate(targets.T):
                y = y - y.mean()
                sums = np.bincount(codes, y)
                o = (sums[codes] - np.bincount(cell, y)[cell]) / (n + PRIOR_ROWS)
                sd = max(o.std(), 0.2 * y.std(), 1e-6)
                table.append(np.append(sums / (counts + PRIOR_ROWS), 0) / sd)
                own.append(o / sd)
                names.append(f"target mean {j}")
        return cls(name, Lookup(keys.astype(np.int64), np.stack(table, 1).astype(np.float32)), names), [
            Piece("plain", o) for o in own
        ]

    def pieces(self, rows: Rows) -> Iterator[Piece]:
        return (Piece("plain", column) for column in self.lookup(rows.key(self.name)).T)

    def labels(self, values: list[str]) -> list[str]:
        return [f"{self.name}: {name}" for name in self.names]
