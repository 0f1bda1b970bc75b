"""Finding what Kaggle would refuse, or score as zero, in any tool's submission."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from nnkaggle import limits
from nnkaggle.arrays import Array
from nnkaggle.dataset.ids import hashed, ids_of, positions
from nnkaggle.dataset.reader import Reader, Wanted
from nnkaggle.dataset.roles import id_place
from nnkaggle.dataset.spelling import NUMBER, loose
from nnkaggle.dataset.table import Table, Text
from nnkaggle.errors import DataError, listed, quoted
from nnkaggle.outputs.submission import Form
from nnkaggle.task.metrics import METRICS

NON_FINITE = {"nan", "inf", "-inf", "+inf", "infinity", "-infinity"}
BOOLEANS = ({"True", "False"}, {"TRUE", "FALSE"}, {"true", "false"})  # a sample that shows one implies the other
SWITCHES = {"true": "1", "yes": "1", "false": "0", "no": "0"}


@dataclass
class Checked:
    rows: int = 0
    errors: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)  # what the sample alone cannot settle

    @property
    def ok(self) -> bool:
        return not self.errors


def check_submission(
    submission: Reader, sample: Reader, metric: str | None = None, form: Form | None = None
) -> Checked:
    """`metric`, or a run's `form`, says whether labels, probabilities or numbers are wanted."""
    checked = Checked(errors=list(_layout_faults(submission, sample)))
    if checked.errors:
        return checked
    id_name = sample.names[form.id_place if form else id_place(sample, None)]
    names = [name for name in sample.names if name != id_name]
    wanted: str | None = form.shape if form else METRICS[metric].answer if metric else None
    # With many columns it is a table of numbers; one column may be labels, whose spelling matters.
    as_numbers = wanted in ("probability", "per_class", "number")
    columns = Wanted(text=[id_name], parsed=names) if as_numbers else Wanted(text=sample.names)
    example = sample.read(Wanted(text=[id_name]) if as_numbers else columns)
    sample_ids = ids_of(example, id_name)
    try:
        table = submission.read(columns)
    except DataError as fault:
        return Checked(errors=[str(fault)])
    checked.rows = len(table)
    checked.errors += _faults_that_we_read_past(submission)
    checked.errors += _id_faults(table, table.columns[id_name], sample_ids, sample.name)
    for i, name in enumerate(names):
        if as_numbers:
            checked.errors += _number_faults(
                table, name, _numbers(table, name), wanted != "number" and metric != "auc", metric == "rmsle"
            )
        else:
            known = form.labels[form.order[i]] if form else None
            _check_cells(checked, table, name, Text.of(example.columns[name]), wanted, known)
    return checked


def _layout_faults(submission: Reader, sample: Reader) -> Iterator[str]:
    """We read such files gladly, but Kaggle's scorer does not."""
    layout, name = submission.layout, submission.name
    if layout.separator != ",":
        yield f"{name} separates its fields with {quoted(layout.separator)}. Kaggle needs commas."
    if layout.header_lines.start:
        yield f"{name}: the header is on line {layout.header_lines.start + 1}. Remove the lines above it."
    if layout.width > len(layout.names):
        yield f"{name}: each row ends in a separator, which makes an extra column. Remove it."
    header = layout.written[: len(layout.names)]
    if header[1:] == sample.names and header[0] in ("", "index", "Unnamed: 0"):
        yield f"{name} has an index column before {quoted(header[1])}. Write it with index=False."
    elif sorted(header) != sorted(sample.names):
        missing = [column for column in sample.names if column not in header]
        extra = [column for column in header if column not in sample.names]
        parts = [
            f"{what} {listed(columns)}" for what, columns in (("lacks", missing), ("has the extra", extra)) if columns
        ]
        yield f"{name}: the header {' and '.join(parts)}. Spell it as {sample.name} does."


def _faults_that_we_read_past(submission: Reader) -> Iterator[str]:
    if submission.source is None:
        return
    with submission.source.open() as stream, io.TextIOWrapper(stream, submission.conventions.encoding) as file:
        text = file.read().removeprefix("\ufeff") + "\n"
    unquoted = "_".join(text.split('"')[::2])
    for place, pattern, fault in (
        (text, "\n" + re.escape(text[: text.index("\n")]) + "\n", "the header comes again. Remove that line"),
        (unquoted, r"\n *,[ ,]*\n", "a row of bare commas counts as a row with no id. Remove it"),
        (unquoted, r", +[^\W\d]", "the space after a comma becomes part of the name or label. Remove it"),
    ):
        if found := re.search(pattern, place):
            line = 1 + place.count("\n", 0, found.start() + 1)
            yield f"{submission.name}, line {line}: {fault}."


def _id_faults(table: Table, ids: Array, wanted: Array, sample_name: str) -> Iterator[str]:
    if len(ids) != len(wanted):
        yield f"{table.name} has {len(ids):,} rows, but {sample_name} has {len(wanted):,}."
    elif (ids == wanted).all() or (np.sort(hashed(ids)) == np.sort(hashed(wanted))).all():
        return
    given, asked = pd.Index(ids, dtype=object), pd.Index(wanted, dtype=object)
    if (repeated := given.duplicated()).any():
        yield f"{table.at(repeated)}: repeated ids {listed(ids[repeated])}. Give each id one row."
    if (foreign := ~given.isin(asked)).any():
        twin = positions(ids[foreign][:1], wanted)[0]
        remedy = f"The sample spells it {quoted(wanted[twin])}." if twin >= 0 else "Use the sample's ids."
        yield f"{table.at(foreign)}: ids that are not in the sample: {listed(ids[foreign])}. {remedy}"
    if (missing := ~asked.isin(given)).any():
        yield f"{table.name}: missing ids {listed(wanted[missing])}. Add a row for each."


def _numbers(table: Table, name: str) -> Array:
    """As Kaggle reads them, with no decimal commas or thousands marks."""
    return np.asarray(pd.to_numeric(table.columns[name], errors="coerce"), dtype=np.float64)


def _number_faults(
    table: Table, name: str, values: Array, chances: bool = False, positive: bool = False
) -> Iterator[str]:
    cells = table.columns[name]
    if (bad := ~np.isfinite(values)).any():
        cell = str(cells[bad][0]).strip()
        blank = not cell or (cell == "nan" and cells.dtype != object)
        what = "a blank" if blank else f"{quoted(cell)}, not a finite number"
        yield f"{table.at(bad)}, column {quoted(name)}: {what}. Every row needs a number."
    elif chances and (outside := (values < 0) | (values > 1)).any():
        yield f"{table.at(outside)}, column {quoted(name)}: {values[outside][0]:g} is not a probability, from 0 to 1."
    elif positive and (values < 0).any():
        yield f"{table.at(values < 0)}, column {quoted(name)}: rmsle cannot score a negative number. Clip at 0."


def _check_cells(
    checked: Checked, table: Table, name: str, example: Text, wanted: str | None, known: list[str] | None
) -> None:
    shown = [cell.strip() for cell in example.values if cell.strip()]
    numeric = bool(shown) and all(map(NUMBER.fullmatch, shown)) and wanted != "ranking"
    if numeric and known is None:
        # Words where the sample has numbers are wrong whatever the metric, unless they are ranked labels.
        numbers = _numbers(table, name)
        faults = list(_number_faults(table, name, numbers))
        checked.errors += faults
        if faults or (wanted is None and (any("." in cell for cell in shown) or (numbers % 1).any())):
            return  # fractions are probabilities or a regression
        if (numbers % 1).any() and not any("." in cell for cell in shown):
            checked.errors.append(
                f"{table.at(numbers % 1 > 0)}, column {quoted(name)}: fractions, but labels are wanted. Write labels."
            )
            return
    text = Text.of(table.columns[name])
    if numeric and wanted is None and len(text.values) > limits.CLASSES:
        return  # a regression in whole numbers
    labels = set(known or next((pair for pair in BOOLEANS if shown and set(shown) <= pair), shown))
    blank = np.array([not cell.strip() or (cell.lower() in NON_FINITE and cell not in labels) for cell in text.values])
    if blank.any() and (shown or wanted):
        checked.errors.append(
            f"{table.at(blank[text.codes])}, column {quoted(name)}: blank or not finite. Every row needs an answer."
        )
    ranked = wanted == "ranking" or (wanted is None and all(len(cell.split()) > 2 for cell in shown))
    if ranked:
        labels = {word for label in labels for word in label.split()}
    used = list(dict.fromkeys(" ".join(text.values[~blank]).split())) if ranked else text.values[~blank].tolist()
    by_meaning = {_meaning(label): label for label in labels}
    strangers = [cell for cell in used if cell not in labels][: limits.CLASSES]
    respelled = {cell: by_meaning[_meaning(cell)] for cell in strangers if _meaning(cell) in by_meaning}
    if numeric and all(label.lstrip("-").isdecimal() for label in labels):
        respelled |= {cell: loose(cell) for cell in strangers if "." in cell and loose(cell).lstrip("-").isdecimal()}
    where = f"{table.name}, column {quoted(name)}"
    if respelled:
        cell, label = next(iter(respelled.items()))
        message = f"{where}: {quoted(cell)} is the label {quoted(label)} in another spelling, which can score zero."
        if wanted or not numeric and not known:
            checked.errors.append(f"{message} Write it as {quoted(label)}.")
        else:
            checked.notices.append(f"{message} That is fine if numbers are wanted; --metric settles it.")
    elif known and strangers:
        checked.errors.append(
            f"{where}: {listed(strangers)} is none of the labels {listed(known)}. Write one of those."
        )
    elif shown and used and all(map(NUMBER.fullmatch, used)) and not any(map(NUMBER.fullmatch, labels)):
        certain = wanted or not all(cell.lower() in SWITCHES for cell in shown)
        (checked.errors if certain else checked.notices).append(
            f"{where} holds numbers, but the sample has labels such as {quoted(shown[0])}."
        )


def _meaning(label: str) -> str:
    key = loose(label)
    return SWITCHES.get(key, key)
