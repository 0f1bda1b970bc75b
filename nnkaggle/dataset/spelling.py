"""When two pieces of text mean the same value or the same column."""

import re
import unicodedata
from collections.abc import Iterable

NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,3})?")
_WHOLE = re.compile(r"-?(?![1-9]\d{0,2}.000$)\d+[.,]0+")  # 1,000 may be a thousand
_DIGIT = re.compile(r"\d")
_TYPOGRAPHY = str.maketrans("‘’“”–—−", "''\"\"---")


def tidy(text: str) -> str:
    """Without what never carries meaning: outer spaces, how accents are stored, and the .0 of a whole number."""
    text = text.strip()
    if not text.isascii():
        return unicodedata.normalize("NFC", text).replace("\xa0", " ")
    return text.rstrip("0")[:-1] if text.endswith("0") and _WHOLE.fullmatch(text) else text


def same_word(text: str) -> str:
    """One key for male, Male and MALE, but not for short or mixed-case codes such as aB and Ab."""
    text = unicodedata.normalize("NFKC", text)
    lower = text.lower()
    if lower == text or (len(text) < 4 and lower not in ("yes", "no")) or _DIGIT.search(text):
        return text
    return lower if text.isupper() or text.istitle() or text == text.capitalize() else text


def loose(text: str) -> str:
    """A key that also ignores letter case, typography, and how a number is written."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    text = " ".join(text.casefold().split())
    if not NUMBER.fullmatch(text):
        return text
    if (whole := tidy(text)).isdecimal():
        return whole.lstrip("0") or "0"  # exact, however long
    return f"{float(text.replace(',', '.')):.15g}"


def name_key(name: str) -> str:
    """One key for PassengerId, passenger_id and 'Passenger Id'; and for no name, and pandas' name for that."""
    key = "".join(unicodedata.normalize("NFKC", name).casefold().split()).replace("_", "")
    return "" if key == "unnamed:0" else key


class Names:
    """Finds a column: by its exact name, else by the only name that differs just in case or spacing."""

    def __init__(self, names: Iterable[str], distinct: Iterable[str] = ()) -> None:
        """None of the `distinct` names stands for another of them."""
        self.exact, self.distinct = dict.fromkeys(names), set(distinct)
        self.close: dict[str, list[str]] = {}
        for name in self.exact:
            self.close.setdefault(name_key(name), []).append(name)

    def find(self, name: str) -> str | None:
        if name in self.exact:
            return name
        close = self.close.get(name_key(name), [])
        return close[0] if len(close) == 1 and not {name, close[0]} <= self.distinct else None

    def __contains__(self, name: str) -> bool:
        return self.find(name) is not None
