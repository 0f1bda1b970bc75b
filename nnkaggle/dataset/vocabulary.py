"""Numbering a text column's values, so that everything after the reader works on integers."""

from functools import cached_property

import msgspec
import numpy as np

from nnkaggle.arrays import Array
from nnkaggle.dataset.spelling import loose, same_word, tidy
from nnkaggle.dataset.table import Text

UNSEEN = -1
PANDAS_BLANKS = {"", "NA", "N/A", "n/a", "#N/A", "<NA>", "None", "NULL", "null", "NaN", "nan"}


class Vocabulary(msgspec.Struct, dict=True):
    """Only names: it holds no counts, so sharing it between folds leaks nothing."""

    values: list[str]

    @classmethod
    def of(cls, *texts: Text) -> Vocabulary:
        """In order of appearance. Spellings of one word (male, Male) are one value, spelled the commonest way."""
        commonest: dict[str, tuple[int, str]] = {}
        for text in texts:
            for value, count in zip(text.values, text.counts().tolist(), strict=True):
                key = same_word(value)
                if count > commonest.setdefault(key, (count, value))[0]:
                    commonest[key] = count, value
        return cls([value for _, value in commonest.values()])

    def find(self, value: str) -> int:
        """The value's code; another spelling counts where exactly one value fits it."""
        value = tidy(value)
        if (code := self._exact.get(same_word(value))) is not None:
            return code
        key = loose(value)
        return self._loose.get(key, self._loose.get(key.removesuffix("."), UNSEEN))

    def codes(self, text: Text, from_frame: bool = False) -> Array:
        """pandas reads NA and None as blanks, so a DataFrame's blank stands for the only such value, if any."""
        exact = self.as_written
        if from_frame and len(fitting := exact.keys() & PANDAS_BLANKS) == 1:
            exact = exact | {"": exact[fitting.pop()]}
        known = np.array(
            [exact[value] if value in exact else self.find(value) for value in text.values], dtype=np.int32
        )
        codes: Array = known[text.codes]
        return codes

    @cached_property
    def as_written(self) -> dict[str, int]:
        return {value: code for code, value in enumerate(self.values)}

    @cached_property
    def _exact(self) -> dict[str, int]:
        return {same_word(tidy(value)): code for code, value in enumerate(self.values)}

    @cached_property
    def _loose(self) -> dict[str, int]:
        codes: dict[str, int] = {}
        for code, value in enumerate(self.values):
            key = loose(value)
            codes[key] = UNSEEN if key in codes else code
        return codes
