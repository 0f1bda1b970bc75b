"""Columns to CSV text."""

import re
from collections.abc import Iterable, Sequence
from typing import IO

import msgspec
import numpy as np

from nnkaggle.arrays import Array
from nnkaggle.dataset.spelling import NUMBER

CELLS_AT_ONCE = 2**19
_NEEDS_QUOTES = re.compile(r'[,"\n\r]|^ ')
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_header(file: IO[str], names: Iterable[str]) -> None:
    file.write(",".join(_quote(name) for name in names) + "\n")


def write_rows(file: IO[str], columns: Sequence[Array]) -> None:
    """Text goes exactly as it is."""
    step = 1 + CELLS_AT_ONCE // len(columns)
    for start in range(0, len(columns[0]), step):
        cells = [_cells(column[start : start + step]) for column in columns]
        file.write("\n".join(map(",".join, zip(*cells, strict=True))) + "\n")


def _cells(column: Array) -> Iterable[str]:
    if column.dtype == object:
        cells: list[str] = column.tolist()
        return map(_quote, cells) if re.search(r'[,"\n\r]|\0 ', "\0" + "\0".join(cells)) else cells
    if column.dtype.kind == "f":
        # Nine digits keep a float32, and four decimals keep small differences between large numbers.
        scale = 10 ** (8 - np.floor(np.log10(np.abs(column, dtype=np.float64).clip(1e-290, 1e4))))
        column = np.rint(column * scale) / scale
    return msgspec.json.encode(column.tolist()).decode()[1:-1].split(",")  # faster than Python's formatting


def inert(cells: Array) -> Array:
    """Text that a spreadsheet will not run as a formula. Never for a submission, whose text must be exact."""
    if cells.dtype != object or not re.search(r"\0[-=+@\t\r]", "\0" + "\0".join(cells)):
        return cells
    risky = [cell.startswith(_FORMULA_STARTS) and not NUMBER.fullmatch(cell) for cell in cells]
    return np.where(risky, "'" + cells, cells)


def native(cells: Array) -> Array:
    """For a DataFrame: integers or booleans where that loses nothing of the spelling, else the text."""
    if set(cells) <= {"True", "False"}:
        return np.asarray(cells == "True")
    return cells.astype(np.int64) if all(map(_INTEGER.fullmatch, cells)) else cells


def _quote(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell
