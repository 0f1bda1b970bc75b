"""Choosing features for each column, from its kind and from how the test file differs."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from nnkaggle.arrays import Array
from nnkaggle.config.schema import Category, Feature, Number, Unused, Words
from nnkaggle.dataset import dates
from nnkaggle.dataset.numbers import AMBIGUOUS, BLANKS
from nnkaggle.dataset.table import Table, Text
from nnkaggle.dataset.vocabulary import Vocabulary
from nnkaggle.errors import quoted
from nnkaggle.features.audit import ENOUGH_ROWS, FEW_VALUES
from nnkaggle.features.values import numbers_of, text_of, words_of

MOSTLY = 0.95  # of the filled cells must be numbers, dates or compounds for the column to be
LOOKED_AT = 2_000  # cells enough to tell a column's kind
SEPARATORS = "/_-|: "
DATE_PARTS = ("year", "month", "day", "weekday", "hour", "minute", "time")
_WITH_UNIT = r"^[$€£¥]?\s?(-?\d[\d,.]*)\s?(?:%|[^\W\d]{1,8})?$"


@dataclass
class Choices:
    features: dict[str, Feature] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)  # the reason, by name
    warnings: list[str] = field(default_factory=list)


class Chooser:
    def __init__(self, train: Table, test: Table) -> None:
        self.train, self.test = train, test
        self.choices = Choices()

    def column(self, name: str, is_id: bool = False) -> None:
        """An id is no feature, but a date or a compound inside it may be."""
        cells = self.train.columns[name]
        sample = [cell.strip() for cell in cells[:: 1 + len(cells) // LOOKED_AT]] if cells.dtype == object else []
        sample = [cell for cell in sample if cell.lower() not in BLANKS]
        if _share(map(dates.looks_like_date, sample)) >= MOSTLY and self._parses_as_dates(sample):
            self._date(name)
        elif is_id:
            if not self._compound(name, sample):
                self.choices.left_out[name] = "it is the id"
        elif self._is_numeric(cells):
            self._number(name, Number(), self.train.numbers(name))
        elif len(self.train.text(name).values) <= FEW_VALUES:
            self._category(name, Category())
        elif not self._with_unit(name, sample):
            self._category(name, Category())
            if not self._compound(name, sample) and _share(len(words_of(cell)) > 1 for cell in sample) > 0.2:
                self._words(name, sample)

    def _is_numeric(self, cells: Array | Text) -> bool:
        if not isinstance(cells, Text) and cells.dtype != object:
            return True
        text = cells if isinstance(cells, Text) else Text.of(cells)
        text = Text.of(text.cells()[:: 1 + len(text.codes) // (25 * LOOKED_AT)])
        numbers, bad = self.train.try_numbers(Text(np.arange(len(text.values)), text.values))
        if {value.strip().lower() for value in text.values} & {"true", "false"}:
            return False
        numeric = ~np.isnan(numbers) | np.array([bool(AMBIGUOUS.fullmatch(value)) for value in text.values])
        counts = text.counts()
        return bool(counts[numeric].sum() >= MOSTLY * counts[numeric | bad].sum())

    def _parses_as_dates(self, sample: list[str]) -> bool:
        cells = np.array(sample, dtype=object)
        return any(
            np.isfinite(dates.parse_dates(cells, order)).mean() >= MOSTLY for order in ("day_first", "month_first")
        )

    def _number(self, name: str, spec: Feature, numbers: Array, whole_column: bool = True) -> None:
        distinct = np.unique(numbers)  # blanks count as one value
        source = {key: getattr(spec, key) for key in ("column", "split", "part", "match", "date")}
        in_test = numbers_of(self.test, name if spec.column is None else spec.column, spec)
        if len(distinct) < 2:
            self.choices.left_out[name] = "it never varies"
        elif len(in_test) >= ENOUGH_ROWS and np.isnan(in_test).all() and np.isnan(numbers).mean() < 0.5:
            self.choices.left_out[name] = "it is blank in the test file"
        elif whole_column or self._familiar(name, spec, np.isin(in_test, distinct) | np.isnan(in_test), len(distinct)):
            self.choices.features[name] = Number(**source)

    def _category(self, name: str, spec: Category) -> None:
        column = name if spec.column is None else spec.column
        text = text_of(self.train, column, spec)
        counts = text.counts()
        if len(counts) < 2:
            self.choices.left_out[name] = "it never varies"
        elif (counts == 1).sum() > 0.9 * counts[text.values != ""].sum():
            self.choices.left_out[name] = "nearly every row has a value of its own"
        elif self._familiar(name, spec, self._seen(text, text_of(self.test, column, spec)), len(counts)):
            self.choices.features[name] = spec

    def _seen(self, train: Text, test: Text) -> Array:
        some = Text.of(test.cells()[:: 1 + len(test.codes) // (10 * LOOKED_AT)])
        return Vocabulary(list(train.values)).codes(some) >= 0

    def _familiar(self, name: str, spec: Feature, seen: Array, distinct: int) -> bool:
        """False, with the reason noted, if most test rows have a value that training lacks."""
        if len(seen) < ENOUGH_ROWS or seen.mean() >= 0.5:
            return True
        self.choices.left_out[name] = f"{1 - seen.mean():.0%} of its test values do not occur in training"
        if seen.mean() < 0.1 and 5 <= distinct < 0.8 * len(self.train) and spec.date != "year":
            source = {key: getattr(spec, key) for key in ("column", "split", "part", "match", "date")}
            self.choices.features[name] = Unused(**source)
            self.choices.warnings.append(
                f"Training rows share values of {quoted(name)} with each other but not with the test rows, so random "
                f"folds will flatter the score. For a fairer one, set validation.group to {quoted(name)}."
            )
        return False

    def _date(self, column: str) -> None:
        train, test = self.train.seconds(column), self.test.seconds(column)
        for part in DATE_PARTS:
            spec = Number(column=column, date=part)  # type: ignore[arg-type]
            numbers = numbers_of(self.train, column, spec)
            if len(np.unique(numbers)) < 2:
                continue
            name = self._new_name(column, part)
            self._number(name, spec, numbers, whole_column=part == "time")
        if not np.isnan(train).all() and (test > np.nanmax(train)).mean() > 0.5:
            self.choices.warnings.append(
                f"Most test rows are later than every training row, so random folds will flatter the score. "
                f"For a fairer one, set validation.time to {quoted(column)}."
            )

    def _with_unit(self, column: str, sample: list[str]) -> bool:
        """Amounts such as $1,200 or 12%."""
        units = {re.sub(r"[-\d,. ]", "", cell) for cell in sample} - {""}
        spec = Number(match=_WITH_UNIT)
        if len(units) != 1 or _share(re.match(_WITH_UNIT, cell) for cell in sample) < 1:
            return False
        if any(table.try_numbers(text_of(table, column, spec))[1].any() for table in (self.train, self.test)):
            return False
        self._number(column, spec, numbers_of(self.train, column, spec))
        return True

    def _compound(self, column: str, sample: list[str]) -> bool:
        for separator in SEPARATORS:
            pieces = Counter(cell.count(separator) + 1 for cell in sample).most_common(1)
            if pieces and 2 <= pieces[0][0] <= 4 and pieces[0][1] >= MOSTLY * len(sample):
                break
        else:
            return False
        for part in range(1, pieces[0][0] + 1):
            name, spec = self._new_name(column, str(part)), Category(column=column, split=separator, part=part)
            texts = [(table, text_of(table, column, spec)) for table in (self.train, self.test)]
            if self._is_numeric(texts[0][1]) and not any(table.try_numbers(text)[1].any() for table, text in texts):
                self._number(name, spec, self.train.numbers(column, texts[0][1]), whole_column=False)
            else:
                self._category(name, spec)
        return True

    def _words(self, column: str, sample: list[str]) -> None:
        counts = Counter(word for cell in sample for word in words_of(cell))
        if common := sum(count >= max(10, len(sample) / 50) for count in counts.values()):
            self.choices.features[self._new_name(column, "words")] = Words(column=column, top=min(common, 128))

    def _new_name(self, column: str, suffix: str) -> str:
        name = f"{column}_{suffix}"
        while name in self.train.columns or name in self.choices.features:
            name += "_"
        return name


def _share(flags: Iterable[object]) -> float:
    votes = [bool(flag) for flag in flags]
    return sum(votes) / max(1, len(votes))
