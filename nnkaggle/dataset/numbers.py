"""Numbers from text, for the cells that pandas' parser left as text."""

import re
import unicodedata

import numpy as np
import pandas as pd

from nnkaggle.arrays import Array
from nnkaggle.dataset.layout import COMMA_DECIMAL, POINT_DECIMAL

BLANKS = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "nat", "\\n", "?"})
AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{mark} ']\d{{3}})+([{other}]\d+)?") for mark, other in (".,", ",.")
}


def parse_numbers(texts: Array, decimal: str | None, separator: str) -> tuple[Array, Array]:
    """The values, with NaN for blanks, and a mask of the cells that are neither numbers nor blank."""
    values = np.array(pd.to_numeric(texts, errors="coerce"), dtype=np.float64)
    if decimal == ",":
        values[[bool(_GROUPED["."].fullmatch(text)) for text in texts]] = np.nan
    rest = np.flatnonzero(np.isnan(values))
    cells = [unicodedata.normalize("NFKC", text).strip().replace("−", "-") for text in texts[rest]]
    if any(map(COMMA_DECIMAL.fullmatch, cells)):
        decimal = ","
    elif decimal is None and separator == ";":
        decimal = "." if any(map(POINT_DECIMAL.fullmatch, texts)) else ","
    elif decimal is None and any(map(POINT_DECIMAL.fullmatch, texts)):
        decimal = "."
    plain = np.array([_plain(cell, decimal) for cell in cells], dtype=object)
    values[rest] = pd.to_numeric(plain, errors="coerce")
    bad = np.zeros(len(values), dtype=bool)
    bad[rest] = [cell.lower() not in BLANKS for cell in cells]
    return values, bad & np.isnan(values)


def _plain(cell: str, decimal: str | None) -> str:
    """The cell with a decimal point and no thousands marks, if it can be read only one way."""
    if decimal is None and AMBIGUOUS.fullmatch(cell):
        return cell
    thousands = "." if decimal == "," else ","
    if _GROUPED[thousands].fullmatch(cell):
        cell = re.sub(f"[{thousands} ']", "", cell)
    if decimal == ",":
        cell = cell.replace(",", ".")
    return {"true": "1", "false": "0"}.get(cell.lower(), cell)
