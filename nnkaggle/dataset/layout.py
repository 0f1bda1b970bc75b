"""Recognising a table's layout from its first lines: the separator, the header, and the decimal mark."""

import csv
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from nnkaggle import limits
from nnkaggle.dataset.numbers import BLANKS, decimal_mark
from nnkaggle.dataset.spelling import NUMBER, name_key
from nnkaggle.errors import DataError, quoted

HEAD_LINES = 100
TITLE_LINES = 30

type Record = tuple[range, list[str]]  # the lines it spans, from 0, and its cells


@dataclass(frozen=True)
class Layout:
    separator: str
    header_lines: range  # from 0
    written: list[str]  # the header's cells as they stand
    names: list[str]
    width: int  # fields in a row: more than the names when each row ends in a separator
    decimal: str | None  # None: the first lines do not show it


def recognise(head: list[str], name: str, expected: Collection[str], decimal: str | None) -> Layout:
    """`expected` are column names that the caller hopes for; they settle which line is the header."""
    if head and "\0" in head[0]:
        raise DataError(
            f"{name} is not UTF-8 text. Save it as UTF-8 CSV, or set the key dataset.encoding (--encoding)."
        )
    candidates = {separator: _records(head, separator) for separator in ",;\t|" if separator in "".join([",", *head])}
    separator = max(candidates, key=lambda mark: _regularity(candidates[mark]))
    records = candidates[separator]
    if not records:
        raise DataError(f"{name} is empty. Export or download it again.")
    at = _header_index([cells for _, cells in records], {name_key(column) for column in expected if column})
    lines, written = records[at]
    body = [cells for _, cells in records[at + 1 :]]
    used = max(_used(written), min(len(written), max(map(_used, body), default=0)))
    if used > limits.COLUMNS:
        raise DataError(f"{name} has {used:,} columns, past the limit of {limits.COLUMNS:,}. Keep fewer.")
    names = [cell.strip() for cell in written[:used]]
    for i in [i for i, column in enumerate(names) if not column][1:]:  # the first unnamed one is an index
        names[i] = f"column {i + 1}"
    refuse_repeats(names, f"{name}, line {lines.start + 1}")
    width = _usual([len(cells) for cells in body if used <= len(cells) and _used(cells) <= used] or [used])
    cells = [cell.strip() for row in body[: 1 + 2000 // width] for cell in row]
    shown = decimal_mark(cells)
    if shown is None and separator == ";" and any(_thousands_points(row) for row in zip(*body, strict=False)):
        shown = ","
    # The config's mark holds unless this file plainly has the other. Between commas, 1,2 may be a list.
    if decimal and (shown is None or any(decimal in cell and NUMBER.fullmatch(cell) for cell in cells)):
        shown = decimal
    elif shown == separator:
        shown = None
    return Layout(separator, lines, written, names, width, shown)


def refuse_repeats(names: list[str], where: str) -> None:
    for column, count in Counter(names).items():
        if count > 1:
            raise DataError(f"{where}: {count} columns are named {quoted(column)}. Rename or remove the duplicate.")


def _records(head: list[str], separator: str) -> list[Record]:
    reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
    records: list[Record] = []
    start = 0
    try:
        for cells in reader:
            if _used(cells) and not cells[0].lower().startswith(("sep=", "```")):
                records.append((range(start, reader.line_num), cells))
            start = reader.line_num
    except csv.Error:
        pass  # the reader reports it with its line
    return records


def _used(cells: list[str]) -> int:
    """How many cells there are up to the last one that holds something."""
    return next((i for i in range(len(cells), 0, -1) if cells[i - 1].strip()), 0)


def _usual(widths: list[int]) -> int:
    return Counter(widths).most_common(1)[0][0]


def _regularity(records: list[Record]) -> tuple[int, int]:
    """The right separator cuts the most lines into the same number of fields."""
    widths = Counter(len(cells) for lines, cells in records if len(cells) > 1 for _ in lines)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _header_index(rows: list[list[str]], expected: set[str]) -> int:
    top = rows[:TITLE_LINES]
    if expected and expected <= set(map(name_key, top[0])):
        return 0
    if expected:
        hits = [len(expected.intersection(map(name_key, cells))) * (_used(cells) > 1) for cells in top]
        if max(hits) >= min(2, len(expected)):
            return hits.index(max(hits))
    # Titles are short or mostly blank. A header's first cell may be blank, above an index.
    used = _usual([_used(cells) for cells in reversed(rows)])
    full = [i for i, cells in enumerate(top) if 1 + sum(bool(c.strip()) for c in cells[1:]) >= used - used // 8] or [0]
    first = full[0]
    if first and NUMBER.fullmatch(top[first][0].strip()):
        return first - 1  # data under a header that is too short
    # Export details may be as wide as the header, which is then the last row of words above the numbers.
    body = [cells[:50] for cells in rows[len(rows) // 2 :] if len(cells) >= used]
    columns = [{cell.strip() for cell in column} for column in zip(*body, strict=False)]
    numeric = [j for j, column in enumerate(columns) if any(column) and not any(map(_is_word, column))]
    for i in full[1:]:
        cells = top[i][: len(columns)]
        if not numeric or not any(_is_word(cells[j]) for j in numeric if j < len(cells)):
            break
        named = len(cells) == len(columns) and all(_is_word(cells[j]) for j in numeric)
        if named and not any(cell in column for cell, column in zip(cells, columns, strict=True)):
            first = i
    return first


def _thousands_points(column: tuple[str, ...]) -> bool:
    """No program writes fractions as both 950 and 12.500."""
    return any(map(str.isdecimal, column)) and any(re.fullmatch(r"[1-9]\d{0,2}\.\d\d0", cell) for cell in column)


def _is_word(cell: str) -> bool:
    return not NUMBER.fullmatch(cell.strip()) and cell.strip().lower() not in BLANKS
