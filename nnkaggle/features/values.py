"""From a table's cells to each feature's values: numbers, or codes for text. Nothing here looks at the target."""

import graphlib
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import msgspec
import numpy as np

from nnkaggle.arrays import Array
from nnkaggle.config.schema import Bins, Category, Feature, Number, Unused, Words
from nnkaggle.dataset.dates import date_part
from nnkaggle.dataset.reader import Wanted
from nnkaggle.dataset.spelling import loose, tidy
from nnkaggle.dataset.table import Table, Text, as_text
from nnkaggle.dataset.vocabulary import UNSEEN, Vocabulary
from nnkaggle.errors import ConfigError

Use = Literal["number", "text", "words"]
WORD = re.compile(r"[^\W_]+")
WORDS_A_ROW = 64


@dataclass
class Values:
    """What the folds share, by feature name. A row's words are a row of codes, padded with -1."""

    rows: int
    numbers: dict[str, Array] = field(default_factory=dict)
    codes: dict[str, Array] = field(default_factory=dict)
    words: dict[str, Array] = field(default_factory=dict)
    declared: dict[str, Array] = field(default_factory=dict)  # the codes of the values that a config lists

    @classmethod
    def joined(cls, parts: list[Values]) -> Values:
        def join(tables: list[dict[str, Array]]) -> dict[str, Array]:
            return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}

        if len(parts) == 1:
            return parts[0]
        numbers, codes, words = (
            join([getattr(part, kind) for part in parts]) for kind in ("numbers", "codes", "words")
        )
        return cls(sum(part.rows for part in parts), numbers, codes, words)


class Plan:
    """Which columns a config's features read, and as what. A name that is no feature is a plain column."""

    def __init__(self, features: dict[str, Feature], only: list[str] | None = None) -> None:
        self.features = features
        self.reads: dict[tuple[str, Use], None] = {}
        needs = {name: [*spec.operands, *spec.combine, *spec.fill_by] for name, spec in features.items()}
        try:
            graphlib.TopologicalSorter(needs).prepare()
        except graphlib.CycleError as fault:
            raise ConfigError(
                f"features: {' needs '.join(fault.args[1])}, in a circle. Give the derived one a new name."
            ) from None
        for name in [name for name, spec in features.items() if not isinstance(spec, Unused)] if only is None else only:
            self._add(name, "words" if only is None and isinstance(self.spec(name), Words) else self.use_as_key(name))

    def spec(self, name: str) -> Feature:
        return self.features.get(name) or Unused()

    def column(self, name: str) -> str:
        column = self.spec(name).column
        return name if column is None else column

    def use_as_key(self, name: str) -> Use:
        spec = self.spec(name)
        return "number" if isinstance(spec, Number | Bins) or spec.operands or spec.fill_by else "text"

    def columns(self) -> list[str]:
        return list(dict.fromkeys(self.column(name) for name, _ in self.reads))

    def wanted(self, *text: str) -> Wanted:
        plain = {name for name, use in self.reads if use == "number" and not _is_derived(self.spec(name))}
        worded = [self.column(name) for name, use in self.reads if use != "number" or name not in plain]
        return Wanted(text=[*text, *worded], parsed=self.columns())

    def _add(self, name: str, use: Use) -> None:
        spec = self.spec(name)
        if spec.combine and use == "number":
            raise ConfigError(f"features: {name} combines columns into a category, so it cannot be used as a number.")
        for operand in spec.operands:
            self._add(operand, "number")
        for key in (*spec.combine, *spec.fill_by):
            self._add(key, self.use_as_key(key))
        if not spec.operands and not spec.combine:
            self.reads[name, use] = None


class Lexicon(msgspec.Struct):
    """The training file's text values and words, by feature name."""

    values: dict[str, Vocabulary] = {}
    words: dict[str, Vocabulary] = {}

    @classmethod
    def learn(cls, plan: Plan, tables: list[Table]) -> tuple[Lexicon, Values]:
        lexicon = cls()
        texts = [_texts(plan, table) for table in tables]
        declared = {}
        for name, use in plan.reads:
            if use == "text":
                spec, seen = plan.spec(name), Vocabulary.of(*(text[name] for text in texts))
                listed = spec.values if isinstance(spec, Category) else []
                known = lexicon.values[name] = Vocabulary(seen.values + [tidy(v) for v in listed if seen.find(v) < 0])
                declared[name] = np.array([known.find(value) for value in listed], dtype=np.int64)
            elif use == "words":
                found = (word for text in texts for value in text[name].values for word in words_of(value))
                lexicon.words[name] = Vocabulary(list(dict.fromkeys(found)))
        values = Values.joined([lexicon.read(plan, table, text) for table, text in zip(tables, texts, strict=True)])
        values.declared = declared
        return lexicon, values

    def read(self, plan: Plan, table: Table, texts: dict[str, Text] | None = None) -> Values:
        values, texts = Values(len(table)), texts or _texts(plan, table)
        for name, use in plan.reads:
            if use == "number":
                values.numbers[name] = numbers_of(table, plan.column(name), plan.spec(name))
            elif use == "text":
                values.codes[name] = self.values[name].codes(texts[name], from_frame=table.unit == "row")
            else:
                values.words[name] = _word_codes(self.words[name], texts[name])
        return values


def text_of(table: Table, column: str, spec: Feature) -> Text:
    if spec.date:
        return as_text(numbers_of(table, column, spec))
    cut = spec.split, spec.part, spec.match
    return table.part(column, cut, _cutter(spec)) if any(cut) else table.text(column)


def numbers_of(table: Table, column: str, spec: Feature) -> Array:
    if spec.date:
        return date_part(table.seconds(column), spec.date)
    return table.numbers(column, text_of(table, column, spec) if _is_derived(spec) else None)


def words_of(text: str) -> list[str]:
    return list(dict.fromkeys(WORD.findall(loose(text))))


def _texts(plan: Plan, table: Table) -> dict[str, Text]:
    return {name: text_of(table, plan.column(name), plan.spec(name)) for name, use in plan.reads if use != "number"}


def _is_derived(spec: Feature) -> bool:
    return bool(spec.split or spec.match or spec.date)


def _cutter(spec: Feature) -> Callable[[str], str]:
    """A part that is not there is a blank."""
    pattern, part = re.compile(spec.match or ""), spec.part or 0

    def by_pattern(text: str) -> str:
        found = pattern.search(text.replace("\xa0", " "))
        return tidy(found[min(pattern.groups, 1)] or "") if found else ""

    def by_separator(text: str) -> str:
        pieces = text.split(None if spec.split == " " else spec.split)
        return tidy(pieces[part - (part > 0)]) if abs(part) <= len(pieces) else ""

    return by_pattern if spec.match else by_separator


def _word_codes(vocabulary: Vocabulary, text: Text) -> Array:
    known = vocabulary.as_written
    codes = np.full((len(text.values), WORDS_A_ROW), UNSEEN, dtype=np.int32)
    for row, value in zip(codes, text.values, strict=True):
        found = [known.get(word, UNSEEN) for word in words_of(value)[:WORDS_A_ROW]]
        row[: len(found)] = found
    by_row: Array = codes[text.codes]
    return by_row
