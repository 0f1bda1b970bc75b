"""Choosing features for each column, from its kind and from how the test file differs."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from nnkaggle.arrays import Array
from nnkaggle.config.schema import Category, Feature, Number, Unused, Words
from nnkaggle.dataset import dates
from nnkaggle.dataset.numbers import AMBIGUOUS, BLANKS
from nnkaggle.dataset.roles import ID_NAME, counts_up
from nnkaggle.dataset.table import Table, Text
from nnkaggle.dataset.vocabulary import Vocabulary
from nnkaggle.errors import quoted
from nnkaggle.features.audit import ENOUGH_ROWS, FEW_VALUES, is_few, mostly_unseen
from nnkaggle.features.values import numbers_of, text_of, words_of

MOSTLY = 0.95  # of the filled cells must be numbers, dates or compounds for the column to be
LOOKED_AT = 1_000  # cells enough to tell a column's kind
SEPARATORS = "/_-|: "
DATE_PARTS = ("year", "month", "day", "weekday", "hour", "minute", "time")
_AMOUNT = re.compile(r"-?\d[\d,]*\.?\d* ?(%|[^\W\d]{0,8})")
type Source = dict[str, Any]  # a feature's keys that say where its values come from


@dataclass
class Choices:
    features: dict[str, Feature] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)  # the reason, by name
    warnings: list[str] = field(default_factory=list)


class Chooser:
    def __init__(self, train: Table, test: Table) -> None:
        self.train, self.test = train, test
        self.choices = Choices()
        self.features, self.left_out = self.choices.features, self.choices.left_out

    def column(self, name: str, is_id: bool = False) -> None:
        """An id is no feature, but a date or a compound inside it may be."""
        cells = self.train.columns[name]
        if cells.dtype != object:
            self._number(name, {})
            return
        text = None if is_id else self.train.written(name)
        sample = _filled(cells[:: 1 + len(cells) // LOOKED_AT])
        if len(sample) < LOOKED_AT / 10 < len(cells):  # a column that is mostly blank
            sample = _filled(cells)[:LOOKED_AT]
        if _are_dates(sample) or (is_id and _are_dates(_filled(self.test.columns[name][:LOOKED_AT]))):
            self._date(name)
        elif text is None:
            if not self._compound(name, sample, is_id=True):
                self.left_out[name] = "it is the id"
        elif self._is_numeric(text):
            self._number(name, {})
        elif len(text.values) <= FEW_VALUES:
            self._category(name, {})
        elif pattern := _around_numbers(sample):
            self._number(name, {"match": pattern})
        else:
            self._category(name, {})
            if not self._compound(name, sample):
                self._words(name, sample)

    def _is_numeric(self, text: Text) -> bool:
        step = 1 + len(text.values) // (10 * LOOKED_AT)
        counts = text.counts()
        looked_at = (np.arange(len(counts)) % step == 0) | (counts > step)
        values, counts = text.values[looked_at], np.where(counts > step, counts, counts * step)[looked_at]
        if len(values) < 10 and {value.strip().lower() for value in values} & {"true", "false"}:
            return False
        numbers, bad = self.train.try_numbers(Text(np.arange(len(values)), values))
        numeric = ~np.isnan(numbers)
        numeric[bad] |= np.array([bool(AMBIGUOUS.fullmatch(value)) for value in values[bad]], dtype=bool)
        return bool(counts[numeric].sum() >= MOSTLY * counts[numeric | bad].sum())

    def _number(self, name: str, source: Source, is_id: bool = False) -> None:
        spec, column = Number(**source), source.get("column", name)
        numbers = numbers_of(self.train, column, spec)
        distinct = np.unique(numbers)  # blanks count as one value, the last
        if len(distinct) < 2:
            self.left_out[name] = "it never varies"
            return
        in_test = numbers_of(self.test, column, spec)
        filled = in_test[~np.isnan(in_test)]
        enough = len(filled) >= ENOUGH_ROWS
        some = filled[:: 1 + len(filled) // LOOKED_AT]
        seen = (distinct[np.searchsorted(distinct, some).clip(max=len(distinct) - 1)] == some).mean() if enough else 1
        beyond = (some > np.nanmax(distinct)).mean() if enough else 0
        counter = len(distinct) == len(numbers) >= ENOUGH_ROWS and not spec.date and counts_up(numbers)
        # New values of a measurement are no harm; new values of a code or a calendar part are.
        named_as_id = not source and ID_NAME.fullmatch(name) and not re.search("(?i)date|time", name)
        is_code = is_id or named_as_id or spec.date not in (None, "time") or (spec.split and beyond > 0.5)
        if len(in_test) >= ENOUGH_ROWS and not len(filled) and np.isnan(numbers).mean() < 0.5:
            self.left_out[name] = "it is blank in the test file"
        elif counter or (is_id and len(distinct) > 0.9 * len(numbers)):
            self.left_out[name] = "it numbers the rows"
        elif is_code and seen < 0.5:
            self._unfamiliar(name, source, seen, len(distinct))
        else:
            self.features[name] = spec
            if beyond > 0.5 and not source:
                self._flattered(f"Most test rows have a higher {quoted(name)} than any training row", "time", name)
            elif seen < 0.1 and not source and 5 <= len(distinct) < len(numbers) / 3:
                self._grouped(name)

    def _category(self, name: str, source: Source) -> None:
        spec, column = Category(**source), source.get("column", name)
        # Tidying a million strings only to drop them would be most of the work.
        if _all_differ(text_of(self.train, column, spec) if source else self.train.written(column)):
            self.left_out[name] = "nearly every row has a value of its own"
            return
        train, test = (text_of(table, column, spec) for table in (self.train, self.test))
        if len(train.values) > 10 * LOOKED_AT:
            known, unseen = len(train.values), ~pd.Index(test.values).isin(train.values)[test.codes]
        else:
            vocabulary = Vocabulary.of(train)
            known, unseen = len(vocabulary.values), vocabulary.codes(test) < 0
        filled = (test.values != "")[test.codes]
        if known < 2:
            self.left_out[name] = "it never varies"
        elif len(unseen) >= ENOUGH_ROWS and unseen.mean() > 0.5 and (source or not _as_expected(unseen, train)):
            self._unfamiliar(name, source, 1 - unseen.mean(), known)
        elif is_few(known, len(self.train)) and mostly_unseen((unseen & filled).sum(), filled.sum(), len(filled)):
            self._unfamiliar(name, source, 1 - unseen[filled].mean(), known)
        else:
            self.features[name] = spec

    def _unfamiliar(self, name: str, source: Source, seen: float, distinct: int) -> None:
        self.left_out[name] = f"{1 - seen:.0%} of its test values do not occur in training"
        if seen < 0.1 and 5 <= distinct < 0.8 * len(self.train) and not self._is_later(source):
            if source:
                self.features[name] = Unused(**source)  # so that validation.group can name it
            self._grouped(name)

    def _grouped(self, name: str) -> None:
        why = f"Training rows share values of {quoted(name)} with each other but not with the test rows"
        self._flattered(why, "group", name)

    def _flattered(self, why: str, key: str, name: str) -> None:
        self.choices.warnings.append(
            f"{why}, so random folds will flatter the score. For a fairer one, set validation.{key} to {quoted(name)}."
        )

    def _is_later(self, source: Source) -> bool:
        if "date" not in source:
            return False
        train, test = (table.seconds(source["column"]) for table in (self.train, self.test))
        return bool((test > np.nanmax(train)).mean() > 0.5)

    def _date(self, column: str) -> None:
        for part in DATE_PARTS:
            name, source = self._new_name(column, part), {"column": column, "date": part}
            self._number(name, source)
            if self.left_out.get(name) == "it never varies" and part != "time":
                del self.left_out[name]
        if self._is_later(source):
            self._flattered("Most test rows are later than every training row", "time", column)

    def _compound(self, column: str, sample: list[str], is_id: bool = False) -> bool:
        # A comma parts coordinates, but among words it is punctuation.
        for separator in SEPARATORS if re.search(r"[^\W\d]", "".join(sample)) else "," + SEPARATORS:
            pieces = Counter(cell.count(separator) + 1 for cell in sample).most_common(1)
            if pieces and 2 <= pieces[0][0] <= 4 and pieces[0][1] >= MOSTLY * len(sample):
                break
        else:
            return False
        for part in range(1, pieces[0][0] + 1):
            name = self._new_name(column, str(part))
            source: Source = {"column": column, "split": separator, "part": part}
            texts = [(table, text_of(table, column, Category(**source))) for table in (self.train, self.test)]
            if self._is_numeric(texts[0][1]) and not any(table.try_numbers(text)[1].any() for table, text in texts):
                self._number(name, source, is_id)
            else:
                self._category(name, source)
        return True

    def _words(self, column: str, sample: list[str]) -> None:
        words = [words_of(cell) for cell in sample]
        counts = Counter(word for found in words for word in found)
        common = sum(count >= max(10, len(sample) / 100) for count in counts.values())
        if common and sum(len(found) > 1 for found in words) > 0.2 * len(words):
            self.features[self._new_name(column, "words")] = Words(
                column=column, top=min(common, 128), target_mean=True
            )

    def _new_name(self, column: str, suffix: str) -> str:
        name = f"{column}_{suffix}"
        while name in self.train.columns or name in self.features:
            name += "_"
        return name


def _filled(cells: Array) -> list[str]:
    return [text for cell in cells.tolist() if (text := cell.strip()).lower() not in BLANKS]


def _mostly(test: Callable[[str], object], sample: list[str]) -> bool:
    """The first few cells settle nearly every column."""
    return any(map(test, sample[:20])) and sum(map(bool, map(test, sample))) >= MOSTLY * len(sample)


def _are_dates(sample: list[str]) -> bool:
    return _mostly(dates.looks_like_date, sample) and any(
        np.isfinite(dates.parse_dates(np.array(sample, dtype=object), order)).mean() >= MOSTLY
        for order in ("day_first", "month_first")
    )


def _all_differ(text: Text) -> bool:
    counts = text.counts()[text.values != ""]
    return bool((counts == 1).sum() > 0.9 * counts.sum())


def _as_expected(unseen: Array, train: Text) -> bool:
    """Rows drawn like the training rows have a new value about as often as those have a value of their own."""
    return bool(1 - unseen.mean() >= 0.6 * (train.counts() > 1)[train.codes].mean())


def _around_numbers(sample: list[str]) -> str | None:
    """A pattern that drops one unit (12 kg, 12%) or one word for a blank. Any other word is still refused."""
    amounts = [_AMOUNT.fullmatch(cell) for cell in sample]
    units = {found[1] for found in amounts if found} - {""}
    words = {cell for cell, found in zip(sample, amounts, strict=True) if not found}
    if len(units) == 1 and sum(map(bool, amounts)) >= MOSTLY * len(sample):
        return f"^(.*?) ?(?:{units.pop()})?$"
    return f"^(?:{re.escape(words.pop())}|(.*))$" if len(words) == 1 and not units and any(amounts) else None
