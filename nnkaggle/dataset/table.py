"""Rows that have been read, and their cells as text, numbers or dates."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from nnkaggle.arrays import Array
from nnkaggle.dataset import dates
from nnkaggle.dataset.numbers import AMBIGUOUS, BLANKS, parse_numbers
from nnkaggle.dataset.spelling import tidy
from nnkaggle.errors import DataError, listed, quoted

LARGEST = 1e38  # what float32 can hold


@dataclass
class Conventions:
    """How one file writes things: from the config at first, then from what the file itself settles."""

    encoding: str = "utf-8"
    decimal: str | None = None
    dates: str | None = None
    separator: str = ","
    settled_dates: dict[str, str] = field(default_factory=dict, init=False)


class Text(NamedTuple):
    """A column of text: row i holds values[codes[i]]. Working on `values` touches each string once."""

    codes: Array
    values: Array

    @classmethod
    def of(cls, cells: Array) -> Text:
        return cls(*pd.factorize(cells, use_na_sentinel=False))

    def map(self, change: Callable[[str], str]) -> Text:
        changed = np.array([change(value) for value in self.values], dtype=object)
        if (changed == self.values).all():
            return self
        merged = Text.of(changed)
        return Text(merged.codes[self.codes], merged.values)

    def counts(self) -> Array:
        return np.bincount(self.codes, minlength=len(self.values))

    def cells(self) -> Array:
        cells: Array = self.values[self.codes]
        return cells


def as_text(numbers: Array) -> Text:
    codes, values = Text.of(numbers)
    return Text(codes, np.array(["" if x != x else f"{x + 0:.15g}" for x in values.tolist()], dtype=object))


@dataclass
class Table:
    name: str
    columns: dict[str, Array]  # float64 with NaN for blanks, or str objects
    lines: Array  # where each row starts in its file
    conventions: Conventions
    unit: str = "line"
    _texts: dict[str, Text] = field(default_factory=dict, repr=False)
    _parts: dict[tuple[str, Hashable], Text] = field(default_factory=dict, repr=False)
    _written: dict[str, Text] = field(default_factory=dict, repr=False)
    _numbers: dict[str, Array] = field(default_factory=dict, repr=False)
    _dates: dict[str, Array] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return len(self.lines)

    @classmethod
    def joined(cls, blocks: Sequence[Table]) -> Table:
        """Empties the blocks as it goes, so the rows are never held twice."""
        first = blocks[0]
        if len(blocks) == 1:
            return first
        columns = {name: np.concatenate([block.columns.pop(name) for block in blocks]) for name in list(first.columns)}
        return cls(
            first.name, columns, np.concatenate([block.lines for block in blocks]), first.conventions, first.unit
        )

    def at(self, rows: Array) -> str:
        """'train.csv, lines 4, 9' for a mask of rows."""
        lines = self.lines[rows]
        return f"{self.name}, {self.unit}{'s' * (len(lines) > 1)} {listed(lines, quote=False)}"

    def written(self, column: str) -> Text:
        if column not in self._written:
            self._written[column] = Text.of(self.columns[column])
        return self._written[column]

    def text(self, column: str) -> Text:
        if column not in self._texts:
            cells = self.columns[column]
            self._texts[column] = self.written(column).map(tidy) if cells.dtype == object else as_text(cells)
        return self._texts[column]

    def part(self, column: str, key: Hashable, cut: Callable[[str], str]) -> Text:
        """A piece of each cell, remembered under `key`."""
        if (column, key) not in self._parts:
            self._parts[column, key] = self.text(column).map(cut)
        return self._parts[column, key]

    def try_numbers(self, cells: Array | Text) -> tuple[Array, Array]:
        """The numbers, with NaN for blanks, and a mask of the rows that hold something else."""
        if not isinstance(cells, Text) and cells.dtype != object:
            return cells, np.abs(cells) > LARGEST
        text = cells if isinstance(cells, Text) else Text.of(cells)
        values, bad = parse_numbers(text.values, self.conventions.decimal, self.conventions.separator)
        return values[text.codes], (bad | (np.abs(values) > LARGEST))[text.codes]

    def numbers(self, column: str, derived: Text | None = None) -> Array:
        """The column's numbers, or those of a piece of text taken from it."""
        if derived is None and self.columns[column].dtype == object:
            if column not in self._numbers:
                self._numbers[column] = self.numbers(column, self.written(column))
            return self._numbers[column]
        values, bad = self.try_numbers(self.columns[column] if derived is None else derived)
        if bad.any():
            cell = str((self.columns[column] if derived is None else derived.cells())[bad][0])
            if AMBIGUOUS.fullmatch(cell):
                raise DataError(
                    f"{self.at(bad)}, column {quoted(column)}: {quoted(cell)} may be thousands or a fraction. "
                    "Remove the thousands marks, or set dataset.decimal to '.' or ','."
                )
            raise DataError(
                f"{self.at(bad)}, column {quoted(column)}: {quoted(cell)} is not a finite number. "
                "Correct the cell or leave it blank; if the column is text, declare it a category "
                "(--set features.NAME=category)."
            )
        return values

    def weights(self, column: str | None) -> Array:
        """Ones, where the table has no such column."""
        if column is None or column not in self.columns:
            return np.ones(len(self))
        weights = self.numbers(column)
        if (bad := ~(weights >= 0)).any() or (len(self) and not weights.any()):
            where = self.at(bad) if bad.any() else self.name
            raise DataError(f"{where}: the weight {quoted(column)} must be 0 or more, and not always 0. Correct it.")
        return weights

    def seconds(self, column: str) -> Array:
        """The column's dates as seconds since 1970."""
        if column not in self._dates:
            text = self.text(column)
            seconds = dates.parse_dates(text.values, self._date_order(column))
            bad = np.isnan(seconds)
            bad[bad] = [value.lower() not in BLANKS for value in text.values[bad]]
            if bad.any():
                raise DataError(
                    f"{self.at(bad[text.codes])}, column {quoted(column)}: {quoted(text.values[bad][0])} is not a "
                    "date. Write dates as 2011-01-20, or leave the cell blank."
                )
            self._dates[column] = seconds[text.codes]
        return self._dates[column]

    def _date_order(self, column: str) -> str | None:
        possible = dates.orders_that_fit(self.text(column).values)
        settled = self.conventions.settled_dates
        if possible is None:
            return None
        if column in settled:
            possible &= {settled[column]}
        if len(possible) == 1:
            return settled.setdefault(column, possible.pop())
        if not possible:
            raise DataError(
                f"{self.name}, column {quoted(column)}: its dates mix day-first with month-first. "
                "Write them as 2011-01-20."
            )
        if self.conventions.dates is None:
            raise DataError(
                f"{self.name}, column {quoted(column)}: the dates do not show whether the day or the month comes "
                "first. Set dataset.dates (--dates for predict and evaluate) to day_first or month_first."
            )
        return settled.setdefault(column, self.conventions.dates)
