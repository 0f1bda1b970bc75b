"""All of one fold's encoders: fitted on its training rows, then applied to any rows."""

from collections.abc import Iterator

import msgspec
import numpy as np

from nnkaggle.arrays import Array
from nnkaggle.config.schema import Bins, Category, Number, Words
from nnkaggle.features.encoders import Binned, Numeric, OneHot, WordFlags
from nnkaggle.features.inputs import Inputs, Piece
from nnkaggle.features.rows import Learned, Rows
from nnkaggle.features.target_mean import PARTS, Statistics, WordMeans, to_average
from nnkaggle.features.values import Lexicon, Plan, Values

AnyEncoder = Numeric | Binned | OneHot | WordFlags | Statistics | WordMeans


class Encoding(msgspec.Struct):
    encoders: list[AnyEncoder]
    learned: Learned
    means: Array  # taken off the inputs; empty if they are not centred

    @classmethod
    def fit(
        cls, plan: Plan, values: Values, index: Array, targets: Array, centred: bool, rng: np.random.Generator
    ) -> tuple[Encoding, Inputs]:
        """The encoding, and the training rows' own inputs, in which no row sees its own target."""
        encoding = cls([], Learned(), np.empty(0, dtype=np.float32))
        rows = Rows(plan, values, index, encoding.learned)
        parts, averaged = rng.integers(PARTS, size=len(index)), to_average(targets)

        def pieces() -> Iterator[Piece]:
            for name, spec in plan.features.items():
                if encoder := _fit_own_inputs(name, rows, rng):
                    encoding.encoders.append(encoder)
                    yield from encoder.pieces(rows)
                if isinstance(spec, Number | Category) and (spec.count or spec.target_mean):
                    statistics, own = Statistics.fit(name, spec, rows, averaged, parts)
                elif isinstance(spec, Words) and spec.target_mean and isinstance(encoder, WordFlags):
                    statistics, own = WordMeans.fit_words(name, spec, encoder.keys, rows, averaged, parts)
                else:
                    continue
                encoding.encoders += [statistics] if own else []
                yield from own

        inputs = Inputs(pieces(), len(index))
        if centred:
            encoding.means = inputs.dense(inputs.sample()).mean(0)
        return encoding, inputs.minus(encoding.means)

    def inputs(self, plan: Plan, values: Values, index: Array | None = None) -> Inputs:
        rows = Rows(plan, values, slice(None) if index is None else index, self.learned)
        pieces = (piece for encoder in self.encoders for piece in encoder.pieces(rows))
        return Inputs(pieces, values.rows if index is None else len(index)).minus(self.means)

    def labels(self, lexicon: Lexicon) -> list[str]:
        names: list[str] = []
        for encoder in self.encoders:
            known = (lexicon.words if isinstance(encoder, WordFlags) else lexicon.values).get(encoder.name)
            names += encoder.labels(known.values if known else [])
        return names


def _fit_own_inputs(name: str, rows: Rows, rng: np.random.Generator) -> AnyEncoder | None:
    spec = rows.plan.features[name]
    if isinstance(spec, Number):
        return Numeric.fit(name, rows, spec.scale, spec.ramps, rng)
    if isinstance(spec, Bins):
        return Binned.fit(name, rows, spec.blank)
    if isinstance(spec, Words):
        return WordFlags.fit(name, rows, spec.top)
    if isinstance(spec, Category) and spec.values:
        return OneHot(name, rows.values.declared[name], spec.other)
    if isinstance(spec, Category) and spec.top:
        return OneHot.fit(name, rows, spec.top, spec.other)
    return None
