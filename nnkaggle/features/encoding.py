"""All of one fold's encoders: fitted on its training rows, then applied to any rows."""

from collections.abc import Iterator

import msgspec
import numpy as np

from nnkaggle.arrays import Array
from nnkaggle.config.schema import Bins, Category, Number, Words
from nnkaggle.features.encoders import Binned, Numeric, OneHot, WordFlags
from nnkaggle.features.inputs import Inputs, Piece
from nnkaggle.features.rows import Learned, Rows
from nnkaggle.features.target_mean import PARTS, Statistics
from nnkaggle.features.values import Lexicon, Plan, Values

AnyEncoder = Numeric | Binned | OneHot | WordFlags | Statistics


class Encoding(msgspec.Struct):
    encoders: list[AnyEncoder]
    learned: Learned

    @classmethod
    def fit(
        cls, plan: Plan, values: Values, index: Array, targets: Array, rng: np.random.Generator
    ) -> tuple["Encoding", Inputs]:
        """The encoding, and the training rows' own inputs, in which no row sees its own target."""
        encoding = cls([], Learned())
        rows = Rows(plan, values, index, encoding.learned)
        parts = rng.integers(PARTS, size=len(index))

        def pieces() -> Iterator[Piece]:
            for name, spec in plan.features.items():
                if encoder := _fit_own_inputs(name, rows):
                    encoding.encoders.append(encoder)
                    yield from encoder.pieces(rows)
                if isinstance(spec, Number | Category) and (spec.count or spec.target_mean):
                    statistics, own = Statistics.fit(
                        name, rows, spec.count, targets if spec.target_mean else None, parts
                    )
                    encoding.encoders.append(statistics)
                    yield from own

        return encoding, Inputs(pieces(), len(index))

    def inputs(self, plan: Plan, values: Values, index: Array | None = None) -> Inputs:
        rows = Rows(plan, values, slice(None) if index is None else index, self.learned)
        pieces = (piece for encoder in self.encoders for piece in encoder.pieces(rows))
        return Inputs(pieces, values.rows if index is None else len(index))

    def labels(self, lexicon: Lexicon) -> list[str]:
        names: list[str] = []
        for encoder in self.encoders:
            known = (lexicon.words if isinstance(encoder, WordFlags) else lexicon.values).get(encoder.name)
            names += encoder.labels(known.values if known else [])
        return names


def _fit_own_inputs(name: str, rows: Rows) -> AnyEncoder | None:
    spec = rows.plan.features[name]
    if isinstance(spec, Number):
        return Numeric.fit(name, rows, spec.scale, spec.ramps)
    if isinstance(spec, Bins):
        return Binned.fit(name, rows, spec.blank)
    if isinstance(spec, Words):
        return WordFlags.fit(name, rows, spec.top)
    if isinstance(spec, Category) and spec.values:
        return OneHot(name, rows.values.declared[name], spec.other)
    if isinstance(spec, Category) and spec.top:
        return OneHot.fit(name, rows, spec.top, spec.other)
    return None
