"""Row ids: refusing blank, stray and repeated ones, and matching two files' spellings of them."""

import re
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from nnkaggle.arrays import Array
from nnkaggle.dataset import dates
from nnkaggle.dataset.reader import TOTALS
from nnkaggle.dataset.spelling import loose
from nnkaggle.dataset.table import Table
from nnkaggle.errors import DataError, quoted

_DIGIT, _LETTER = re.compile(r"\d"), re.compile(r"[^\W\d_]")


def ids_of(table: Table, column: str) -> Array:
    """The ids as written. A row with none, or with a word among numbers, is a totals row or a note."""
    ids = table.columns[column]
    stray = ids == ""
    joined = "".join(ids.tolist())
    letters = not joined.isdecimal() and _LETTER.search(joined)
    if letters and not stray.any():
        worded = np.array([bool(_LETTER.search(cell)) for cell in ids])
        if worded.sum() <= max(1, len(ids) // 100) < len(ids):
            stray[worded] = [not _DIGIT.search(cell) for cell in ids[worded]]
        stray[-1] |= bool(TOTALS.fullmatch(ids[-1])) and all(map(_DIGIT.search, ids[:-1])) and len(ids) > 1
    if stray.any():
        fault = f"holds {quoted(cell)}" if (cell := ids[stray][0]) else "is blank"
        raise DataError(
            f"{table.at(stray)}: the id column {quoted(column)} {fault}. "
            "If that is a totals row or a note, remove it; else give the row its id."
        )
    return ids


def hashed(ids: Array) -> Array:
    return pd.util.hash_array(ids, categorize=False)


def refuse_duplicates(hashes: Array, column: str, reread: Callable[[], Iterator[Table]]) -> None:
    """Sorts `hashes` in place. They keep memory at 8 bytes a row; the file is read again only to name a repeat."""
    hashes.sort()
    suspects = hashes[1:][hashes[1:] == hashes[:-1]][:100]
    first_seen: dict[str, int] = {}
    for table in reread() if len(suspects) else ():
        ids = table.columns[column]
        for row in np.flatnonzero(np.isin(hashed(ids), suspects)):
            if (first := first_seen.setdefault(ids[row], table.lines[row])) != table.lines[row]:
                raise DataError(
                    f"{table.name}, {table.unit}s {first} and {table.lines[row]}: duplicate id {quoted(ids[row])} in "
                    f"column {quoted(column)}. Each row needs an id of its own; remove the repeat."
                )


def positions(wanted: Array, among: Array) -> Array:
    """Where each wanted id is in `among`, or -1. Ids that a spreadsheet respelled (007 as 7, dates) still match."""
    best = np.full(len(wanted), -1)
    for keys in (lambda ids: ids, _loose_keys, _date_keys):
        index = pd.Index(keys(among))
        if index.is_unique:
            found = index.get_indexer(pd.Index(keys(wanted)))
            if len(np.unique(found[found >= 0])) > (best >= 0).sum():
                best = found
        if (best >= 0).all():
            break
    return best


def _loose_keys(ids: Array) -> Array:
    return np.array([loose(cell) for cell in ids], dtype=object)


def _date_keys(ids: Array) -> Array:
    possible = dates.orders_that_fit(ids) or {"month_first"}
    if len(possible) > 1 or not dates.looks_like_date(ids[0]):
        return ids
    return dates.parse_dates(ids, possible.pop())
