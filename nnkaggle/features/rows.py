"""Some rows' values, with arithmetic, combinations and group fills worked out."""

import msgspec
import numpy as np

from nnkaggle.arrays import Array
from nnkaggle.config.schema import Bins
from nnkaggle.features.values import Plan, Values

_MIX = np.int64(0x2545F4914F6CDD1D)


class Lookup(msgspec.Struct):
    """A row of numbers for each sorted key, and a last one for any other key."""

    keys: Array
    table: Array

    def __post_init__(self) -> None:
        if self.keys.ndim != 1 or len(self.table) != len(self.keys) + 1:
            raise ValueError("a look-up table has the wrong shape")

    def __call__(self, keys: Array) -> Array:
        rows: Array = self.table[places(self.keys, keys)]
        return rows


def places(known: Array, keys: Array) -> Array:
    """Where each key is among the sorted `known`; len(known) if it is not."""
    if not len(known):
        return np.zeros(len(keys), dtype=np.intp)
    at = np.searchsorted(known, keys).clip(max=len(known) - 1)
    return np.where(known[at] == keys, at, len(known))


class Learned(msgspec.Struct):
    """What one fold's training rows gave, by feature name."""

    medians: dict[str, Lookup] = {}
    edges: dict[str, Array] = {}


class Rows:
    """The first Rows to use a `Learned` fills it, so that must be the fold's training rows."""

    def __init__(self, plan: Plan, values: Values, index: Array | slice, learned: Learned) -> None:
        self.plan, self.values, self.index, self.learned = plan, values, index, learned

    def number(self, name: str) -> Array:
        spec = self.plan.spec(name)
        if spec.operands:
            terms = np.array([self.number(operand) for operand in spec.operands])
            with np.errstate(all="ignore"):
                result = terms[0] / terms[1] if spec.ratio else terms.prod(0) if spec.product else np.nansum(terms, 0)
            numbers = np.where((np.abs(result) < 1e38) & ~np.isnan(terms).all(0), result, np.nan)
        else:
            numbers = self.values.numbers[name][self.index]
        if spec.fill_by:
            groups = self._joint_key(spec.fill_by)
            if name not in self.learned.medians:
                self.learned.medians[name] = _group_medians(groups, numbers)
            numbers = np.where(np.isnan(numbers), self.learned.medians[name](groups), numbers)
        return numbers

    def bin(self, name: str) -> Array:
        """A bin includes its upper edge. A blank is -1."""
        spec, numbers = self.plan.spec(name), self.number(name)
        assert isinstance(spec, Bins)
        known = ~np.isnan(numbers)
        if name not in self.learned.edges:
            self.learned.edges[name] = (
                _equal_count_edges(numbers[known], spec.quantiles) if spec.quantiles else np.array(spec.edges)
            )
        # In float32, so that 7.25 falls on the same side of an edge however it was written.
        edges = self.learned.edges[name].astype(np.float32)
        return np.where(known, np.searchsorted(edges, numbers.astype(np.float32)), -1)

    def key(self, name: str) -> Array:
        """An integer for each row, equal where the feature's values are."""
        spec = self.plan.spec(name)
        if spec.combine:
            return self._joint_key(spec.combine)
        if isinstance(spec, Bins):
            return self.bin(name)
        if self.plan.use_as_key(name) == "number":
            numbers: Array = np.nan_to_num(self.number(name).astype(np.float32) + 0, nan=np.inf)
            return numbers.view(np.int32)
        codes: Array = self.values.codes[name][self.index]
        return codes

    def words(self, name: str) -> Array:
        codes: Array = self.values.words[name][self.index]
        return codes

    def _joint_key(self, names: list[str]) -> Array:
        joint = self.key(names[0]).astype(np.int64)
        for name in names[1:]:
            joint = joint * _MIX + self.key(name)
        return joint


def _equal_count_edges(numbers: Array, bins: int) -> Array:
    """Each edge is the first value at which its bin has its share of the rows."""
    ordered = np.sort(numbers) if len(numbers) else np.zeros(1)
    edges: Array = ordered[(np.arange(1, bins) * len(ordered) - 1) // bins]
    return edges


def _group_medians(groups: Array, numbers: Array) -> Lookup:
    known = ~np.isnan(numbers)
    groups, numbers = groups[known], numbers[known]
    order = np.lexsort((numbers, groups))
    keys, start, size = np.unique(groups[order], return_index=True, return_counts=True)
    medians = (numbers[order][start + (size - 1) // 2] + numbers[order][start + size // 2]) / 2
    return Lookup(keys, np.append(medians, np.median(numbers) if len(numbers) else np.nan))
