"""Numbers from text, for the cells that pandas' parser left as text."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd

from nnkaggle.arrays import Array

BLANKS = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "nat", "\\n", "?"})
AMBIGUOUS = re.compile(r"[^\w.,]*[1-9]\d{0,2},\d{3}[^\w.,%]*")
# By decimal mark: a number with thousands marks, and one that proves the mark. Neither 1,234 nor 1.234 does.
_OTHER = {".": ",", ",": "."}
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{other} '’]\d{{3}})+([{mark}]\d+)?") for mark, other in _OTHER.items()
}
_PROOF = {
    mark: re.compile(
        rf"[-+]?(?![1-9]\d{{0,2}}[{mark}]\d{{3}}$)"
        rf"((\d*|\d{{1,3}}([{other}]\d{{3}})+)[{mark}]\d+([eE][-+]?\d+)?|[1-9]\d{{0,2}}([{other}]\d{{3}}){{2,}})"
    )
    for mark, other in _OTHER.items()
}
_SIGNS = "$€£¥₹"
_CURRENCY = re.compile(rf"[{_SIGNS}] ?(?=-?\d)|(?<=\d) ?[{_SIGNS}]$")
_NEGATIVE = re.compile(r"−(.+)|\((\d[\d., ]*)\)|(\d[\d., ]*)-")  # as typesetters and accountants write them


def decimal_mark(cells: Iterable[str], presumed: str | None = None) -> str | None:
    """The mark that most of these cells prove. Cells such as 1,234 side with the presumed one."""
    marked = [cell for cell in cells if "." in cell or "," in cell]
    votes = {mark: sum(map(bool, map(_PROOF[mark].fullmatch, marked))) for mark in ".,"}
    if presumed:
        votes[presumed] += sum(map(bool, map(_GROUPED[presumed].fullmatch, marked)))
    return presumed if votes["."] == votes[","] else max(votes, key=votes.__getitem__)


def parse_numbers(texts: Array, decimal: str | None, separator: str) -> tuple[Array, Array]:
    """The values, with NaN for blanks, and a mask of the cells that are neither numbers nor blank."""
    values = np.array(pd.to_numeric(texts, errors="coerce"), dtype=np.float64)
    commas = decimal == "," or any("," in text for text in texts[np.isnan(values)])
    rest = np.arange(len(texts)) if commas else np.flatnonzero(np.isnan(values))
    cells = [unicodedata.normalize("NFKC", text).strip() for text in texts[rest]]
    if len(set("".join(cells)) & set(_SIGNS)) == 1:  # amounts in several currencies do not compare
        cells = [_CURRENCY.sub("", cell, count=1) for cell in cells]
    cells = [_signed(cell) for cell in cells]
    if commas:
        decimal = decimal_mark(cells, decimal) or ("," if separator == ";" else None)
    values[rest] = pd.to_numeric(np.array([_plain(cell, decimal) for cell in cells], dtype=object), errors="coerce")
    bad = np.zeros(len(values), dtype=bool)
    bad[rest] = [cell.lower() not in BLANKS for cell in cells]
    return values, bad & np.isnan(values)


def _signed(cell: str) -> str:
    return "-" + found[found.lastindex or 0] if (found := _NEGATIVE.fullmatch(cell)) else cell


def _plain(cell: str, decimal: str | None) -> str:
    """The cell with a decimal point and no thousands marks, if it can be read only one way."""
    if decimal is None and AMBIGUOUS.fullmatch(cell):
        return cell
    if _GROUPED[decimal or "."].fullmatch(cell):
        cell = re.sub(f"[{_OTHER[decimal or '.']} '’]", "", cell)
    if decimal == ",":
        cell = cell.replace(",", ".")
    return {"true": "1", "false": "0"}.get(cell.lower(), cell)
