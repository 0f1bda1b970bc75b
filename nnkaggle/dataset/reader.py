"""The one reader of tables. It goes block by block, so memory need not grow with the file."""

import csv
import io
import itertools
import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from nnkaggle import limits
from nnkaggle.arrays import Array
from nnkaggle.dataset import layout as layouts
from nnkaggle.dataset.layout import Layout
from nnkaggle.dataset.sources import Source
from nnkaggle.dataset.spelling import Names
from nnkaggle.dataset.table import Conventions, Table
from nnkaggle.errors import DataError, listed, nearest, quoted
from nnkaggle.files import StrPath

BLOCK_CHARACTERS = 2**23
GLANCE_CHARACTERS = 2**15
TOTALS = re.compile(r"(?i)\W*((grand |sub)?totals?|sum|summe|gesamt|average|mean)\W*")
FILLER = ' \t"\x1a\xa0`'  # with the separator, all that an empty row may hold
type TableSource = StrPath | Source | pd.DataFrame
type Cells = tuple[dict[int, Array], Array]  # a block's columns by their place, and its line numbers


@dataclass(frozen=True)
class Wanted:
    """The columns to read, under the caller's names for them."""

    text: Collection[str] = ()  # kept as written
    parsed: Collection[str] = ()  # numbers where the whole block is numbers, else text
    optional: Collection[str] = ()  # those of the above that may be absent


class Reader:
    """A file or DataFrame whose header is known and whose rows can be read."""

    def __init__(
        self,
        source: TableSource,
        conventions: Conventions | None = None,
        expected: Collection[str] = (),
        frame_name: str = "the DataFrame",
    ) -> None:
        self.conventions = replace(conventions) if conventions else Conventions()
        self.source: Source | None = None
        self.frame: pd.DataFrame | None = None
        if isinstance(source, pd.DataFrame):
            self.name = frame_name
            named_index = source.index.name is not None and source.index.name not in source.columns
            self.frame = source.reset_index() if named_index else source
            names = [str(column).strip() for column in self.frame.columns]
            layouts.refuse_repeats(names, self.name)
            self.layout = Layout(",", range(1), names, names, len(names), self.conventions.decimal)
        else:
            self.source = source if isinstance(source, Source) else Source(Path(os.path.expanduser(source)))
            self.name = str(self.source)
            # Python's default refuses a cell of free text past 128 KB.
            csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))
            with self._text() as stream:
                head = self._take(stream, GLANCE_CHARACTERS)
                while head.count("\n") < layouts.TITLE_LINES and len(head) < 2**20 and (more := self._take(stream, 0)):
                    head += more
            lines = list(itertools.islice(io.StringIO(head), layouts.HEAD_LINES))
            self.layout = layouts.recognise(lines, self.name, expected, self.conventions.decimal)
        self.conventions.decimal = self.layout.decimal
        self.conventions.separator = self.layout.separator
        self.names = self.layout.names
        self.columns = Names(self.names)

    def need(self, name: str) -> str:
        """The file's own spelling of a column that it must have."""
        if (found := self.columns.find(name)) is None:
            raise DataError(
                f"{self.name} has no column {quoted(name)}.{nearest(name, self.names)} Its columns are "
                f"{listed(self.names, 12)}. Add the missing column, or correct the config."
            )
        return found

    def read(self, wanted: Wanted) -> Table:
        blocks = list(self.blocks(wanted))
        mixed = [name for name in blocks[0].columns if len({block.columns[name].dtype for block in blocks}) > 1]
        if mixed:
            blocks = list(self.blocks(replace(wanted, text=[*wanted.text, *mixed])))
        return Table.joined(blocks)

    def glance(self, wanted: Wanted) -> Table:
        """The first rows."""
        return next(self.blocks(wanted, max(GLANCE_CHARACTERS, 100 * self.layout.width)))

    def blocks(self, wanted: Wanted, characters: int | None = None) -> Iterator[Table]:
        characters = characters or max(BLOCK_CHARACTERS, 10_000 * self.layout.width)
        position = {name: i for i, name in enumerate(self.names)}
        asked = [name for name in (*wanted.text, *wanted.parsed) if name in self.columns or name not in wanted.optional]
        places = {name: position[self.need(name)] for name in asked}
        text = {places[name] for name in wanted.text if name in places}
        found = False
        read = self._file_blocks if self.frame is None else self._frame_blocks
        for cells, lines in read(set(places.values()), text, characters):
            found = True
            columns = {name: cells[place] for name, place in places.items()}
            yield Table(self.name, columns, lines, self.conventions, "line" if self.frame is None else "row")
        if not found:
            raise DataError(f"{self.name} has a header but no rows. Export or download it again.")

    def _frame_blocks(self, places: set[int], text: set[int], characters: int) -> Iterator[Cells]:
        assert self.frame is not None
        step = characters // max(1, len(self.names)) // 2
        for start in range(0, len(self.frame), step):
            block = self.frame.iloc[start : start + step]
            filled = np.flatnonzero(block.notna().any(axis=1))
            if len(filled):
                block = block.iloc[filled]
                yield {i: _cells(block.iloc[:, i], i in text) for i in places}, start + 1 + filled

    def _file_blocks(self, places: set[int], text: set[int], characters: int) -> Iterator[Cells]:
        spare = range(len(self.names), self.layout.width)
        text = text | set(spare)
        for records, lines in self._records(characters):
            try:
                frame = pd.read_csv(
                    io.BytesIO(records.replace("\0", "").encode()),
                    sep=self.layout.separator,
                    header=None,
                    usecols=sorted(places | text) or [0],
                    dtype=dict.fromkeys(text, object),
                    keep_default_na=False,
                    na_values={i: [""] for i in places - text},  # type: ignore[misc]
                    decimal="," if self.layout.decimal == "," != self.layout.separator else ".",
                    skipinitialspace=True,
                    skip_blank_lines=False,
                    low_memory=False,
                )
            except (ValueError, OverflowError) as fault:
                raise DataError(
                    f"{self.name}, from line {lines[0]}: {str(fault).strip()}. Save it as CSV again."
                ) from None
            for i in spare:
                if len(overflowing := np.flatnonzero(frame[i].str.strip() != "")):
                    raise self._wrong_width(lines[overflowing[0]], i + 1, len(self.names))
            yield {i: _cells(frame[i], i in text) for i in places}, lines

    def _records(self, characters: int) -> Iterator[tuple[str, Array]]:
        """Blocks of whole, non-empty records with their line numbers. pandas would pad a short one silently."""
        layout, totals = self.layout, None
        filler = layout.separator + FILLER + "\n"
        with self._text() as stream:
            header = list(itertools.islice(stream, layout.header_lines.stop))[-1].lstrip("\ufeff")
            done = layout.header_lines.stop
            while text := self._take(stream, characters):
                if rows := self._regular_rows(text, header):
                    lines, done = done + 1 + np.arange(rows), done + rows
                else:
                    block = list(io.StringIO(text))
                    records, starts, widths = self._split(block, stream, done)
                    keep = np.flatnonzero([record != header and record.lstrip(filler) != "" for record in records])
                    lines, done = done + 1 + starts[keep], done + len(block)
                    if len(wrong := np.flatnonzero(widths[keep] != layout.width)):
                        raise self._wrong_width(int(lines[wrong[0]]), widths[keep][wrong[0]], layout.width)
                    text = "".join([records[i] for i in keep.tolist()])
                if text:
                    label, cut, _ = text[text.rfind("\n", 0, -1) + 1 :].partition(layout.separator)
                    lone = cut and TOTALS.fullmatch(label) and text.count(label + cut) == 1 < len(lines)
                    totals = f"line {lines[-1]}: {quoted(label)}" if lone else None
                    yield text, lines
        if totals:
            raise DataError(f"{self.name}, {totals} starts a totals row. Remove that row.")

    def _regular_rows(self, text: str, header: str) -> int:
        """The number of lines if each is one whole record, as in most files; else 0. It makes no string for a line."""
        separator = self.layout.separator.encode()
        marks = text.encode().translate(None, bytes(set(range(256)) - set(separator + b'"\n')))
        rows = marks.count(b"\n")
        if b'"' in marks:
            marks = re.sub(b'"[^"]*"', b"", marks.replace(b'""', b""))
        if marks != (separator * (self.layout.width - 1) + b"\n") * rows or header in text:
            return 0
        return 0 if re.search(f"\n[{self.layout.separator}{FILLER}]*\n", "\n" + text) else rows

    def _split(self, block: list[str], stream: TextIO, done: int) -> tuple[list[str], Array, Array]:
        """Records, their first lines and their widths. Extends `block` to the end of an open quote."""

        def further() -> Iterator[str]:
            while line := self._take(stream, 0):
                block.append(line)
                yield line

        reader = csv.reader(
            itertools.chain(block[:], further()), delimiter=self.layout.separator, skipinitialspace=True, strict=True
        )
        ends, widths = [0], []
        try:
            while ends[-1] < len(block):
                widths.append(len(next(reader)))
                ends.append(reader.line_num)
        except csv.Error as fault:
            raise DataError(
                f"{self.name}, line {done + ends[-1] + 1}: a quoted cell is not closed properly ({fault}). "
                'Close the quote, and write a quote inside a cell as "".'
            ) from None
        return ["".join(block[a:b]) for a, b in itertools.pairwise(ends)], np.array(ends[:-1]), np.array(widths)

    def _wrong_width(self, line: int, found: int, wanted: int) -> DataError:
        few = "too few", "Complete or remove the row; was the file cut short?"
        many = "too many", "Put quotes around a cell that holds the separator."
        problem, remedy = few if found < wanted else many
        return DataError(f"{self.name}, line {line}: {problem} fields ({found}, not {wanted}). {remedy}")

    def _take(self, stream: TextIO, characters: int) -> str:
        """So many characters and the rest of their last line."""
        text = stream.read(characters) + (tail := stream.readline(limits.LINE_CHARACTERS))
        if len(tail) == limits.LINE_CHARACTERS:
            raise DataError(
                f"{self.name} has a line past the limit of {limits.LINE_CHARACTERS:,} characters. Is it a CSV file?"
            )
        text = text.removeprefix("\ufeff")
        return text + "\n" * (text[-1:] not in "\n")

    @contextmanager
    def _text(self) -> Iterator[TextIO]:
        assert self.source is not None
        encoding = self.conventions.encoding
        try:
            with self.source.open() as stream:
                yield io.TextIOWrapper(stream, encoding=encoding)
        except UnicodeError:
            raise DataError(
                f"{self.name} is not {encoding.upper()} text. Save it so, or name its encoding with the key "
                "dataset.encoding (--set dataset.encoding=cp1252, or --encoding for predict, evaluate and check)."
            ) from None


def _cells(column: pd.Series[str], as_text: bool) -> Array:
    """float64 with NaN for blanks, or objects that are all str."""
    if not as_text and column.dtype.kind in "iuf":
        return column.to_numpy(np.float64, na_value=np.nan)
    if column.dtype == bool:
        return np.where(column, "True", "False").astype(object)
    cells = column.to_numpy(object)
    if pd.api.types.infer_dtype(cells, skipna=False) == "string":
        return cells
    blank = pd.isna(cells)
    return np.array(["" if gap else str(cell) for cell, gap in zip(cells, blank, strict=True)], dtype=object)
