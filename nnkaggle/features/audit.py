"""Comparing a new file's values with the training file's, to catch one that means something else."""

from collections import Counter

import msgspec
import numpy as np

from nnkaggle.dataset.table import Table
from nnkaggle.dataset.vocabulary import UNSEEN
from nnkaggle.errors import DataError, listed, quoted
from nnkaggle.features.values import Lexicon, Plan, Values, text_of
from nnkaggle.listener import Listener

FEW_VALUES = 32
ENOUGH_ROWS = 20


class Habits(msgspec.Struct):
    """What the training file was like, by feature name."""

    never_blank: list[str]
    few_valued: list[str]

    @classmethod
    def of(cls, plan: Plan, lexicon: Lexicon, values: Values) -> Habits:
        whole = [name for name, numbers in values.numbers.items() if not np.isnan(numbers).any()]
        few = [name for name, known in lexicon.values.items() if is_few(len(known.values), values.rows)]
        return cls(whole, [name for name in few if not plan.spec(name).date])


def is_few(values: int, rows: int) -> bool:
    return values <= min(FEW_VALUES, rows / 3)


def mostly_unseen(unseen: int, filled: int, rows: int) -> bool:
    """Blanks are left out of the count, if enough cells remain."""
    return rows >= ENOUGH_ROWS and unseen > (filled if filled >= ENOUGH_ROWS else rows) / 2


class Audit:
    """Counts over a file's blocks, so that the verdict does not depend on where they are cut."""

    def __init__(self, plan: Plan, lexicon: Lexicon, habits: Habits) -> None:
        self.plan, self.lexicon, self.habits = plan, lexicon, habits
        self.rows, self.file = 0, ""
        self.blanks: Counter[str] = Counter()
        self.unseen: Counter[str] = Counter()
        self.unseen_text: Counter[str] = Counter()
        self.seen_text: Counter[str] = Counter()
        self.examples: dict[str, list[str]] = {}

    def add(self, table: Table, values: Values) -> None:
        self.rows, self.file = self.rows + len(table), table.name
        for name in self.habits.never_blank:
            self.blanks[name] += int(np.isnan(values.numbers[name]).sum())
        for name, codes in values.codes.items():
            blank = self.lexicon.values[name].as_written.get("", UNSEEN)
            self.seen_text[name] += int(((codes >= 0) & (codes != blank)).sum())
            if (unseen := codes < 0).any():
                cells = text_of(table, self.plan.column(name), self.plan.spec(name)).cells()[unseen]
                self.unseen[name] += len(cells)
                self.unseen_text[name] += int((cells != "").sum())
                self.examples.setdefault(name, list(dict.fromkeys(cells[:100]))[:3])

    def conclude(self, listener: Listener) -> None:
        for name in self.habits.few_valued:
            if mostly_unseen(self.unseen_text[name], self.unseen_text[name] + self.seen_text[name], self.rows):
                raise DataError(
                    f"{self.file}, column {quoted(self.plan.column(name))}: most cells hold values that training never "
                    f"saw, such as {listed(self.examples[name])}; it had {listed(self.lexicon.values[name].values)}. "
                    f"Spell them as in training, or remove {quoted(name)} from the config's features."
                )
        notes: dict[str, str] = {}
        for name, count in (+self.blanks).items():
            notes.setdefault(
                self.plan.column(name),
                f"blank in {count:,} of {self.rows:,} rows, though never in training; filled from training",
            )
        for name, count in self.unseen.items():
            notes.setdefault(
                self.plan.column(name),
                f"unseen values, such as {listed(self.examples[name])}, in {count:,} of {self.rows:,} rows; "
                "kept as none of the known ones",
            )
        for column, note in notes.items():
            listener.notice(f"{self.file}, column {quoted(column)}: {note}.")
