"""Reading rows to predict, and writing their predictions in the sample's order. `train` and `predict` share it."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO

import numpy as np

from nnkaggle.arrays import Array
from nnkaggle.config.schema import Config
from nnkaggle.dataset import ids as row_ids
from nnkaggle.dataset.reader import Reader, Wanted
from nnkaggle.errors import DataError, listed
from nnkaggle.features.audit import Audit, Habits
from nnkaggle.features.values import Lexicon, Plan, Values
from nnkaggle.listener import Listener
from nnkaggle.outputs import csv_text
from nnkaggle.outputs.submission import Form
from nnkaggle.outputs.trained import Trained

type Block = tuple[Array, Array]  # ids and their predictions


def read_blocks(
    reader: Reader, config: Config, lexicon: Lexicon, habits: Habits, form: Form, listener: Listener
) -> Iterator[tuple[Array, Values]]:
    """Ids and values. Faults of the file as a whole are raised after its last block."""
    plan, column = Plan(config.features), config.dataset.id
    audit, hashes = Audit(plan, lexicon, habits), bytearray()
    for table in reader.blocks(plan.wanted() if column is None else plan.wanted(column)):
        if column is None:
            ids = (form.first_id + audit.rows + np.arange(len(table))).astype(str).astype(object)
        else:
            ids = row_ids.ids_of(table, column)
            hashes += row_ids.hashed(ids).tobytes()
        values = lexicon.read(plan, table)
        audit.add(table, values)
        del table
        yield ids, values
    if column is not None:
        row_ids.refuse_duplicates(
            np.frombuffer(hashes, np.uint64), column, lambda: reader.blocks(Wanted(text=[column]))
        )
    audit.conclude(listener)


def predicted(
    trained: Trained, blocks: Iterable[tuple[Array, Values]], name: str, jobs: int | None = None
) -> Iterator[Block]:
    for ids, values in blocks:
        yield ids, finite(trained.predict(values, jobs=jobs), lambda rows: f"{name}, id {listed(ids[rows], 3)}")  # noqa: B023


def finite(predictions: Array, where: Callable[[Array], str]) -> Array:
    if (broken := np.asarray(~np.isfinite(predictions).all(1))).any():
        raise DataError(f"{where(broken)}: numbers this far from training's give no finite prediction. Correct them.")
    return predictions


def sample_ids(sample: Reader, form: Form) -> Iterator[Array]:
    column = sample.need(form.header[form.id_place])
    return (row_ids.ids_of(table, column) for table in sample.blocks(Wanted(text=[column])))


def sample_order(wanted: Array, ids: Array, test_name: str) -> Array:
    """The test row for each of the sample's ids."""
    order = row_ids.positions(wanted, ids)
    spare = np.ones(len(ids), dtype=bool)
    spare[order[order >= 0]] = False
    if (order < 0).any() or spare.any() or len(order) != len(ids):
        problem = f"the sample lacks {listed(ids[spare], 3)}" if spare.any() else "the sample repeats some"
        if (order < 0).any():
            problem = f"it lacks {listed(wanted[order < 0], 3)}"
        raise DataError(
            f"The ids of {test_name} are not those of the sample submission: {problem}. "
            "Use both files as Kaggle gave them; `nnkaggle predict --input` takes any rows."
        )
    return order


def write_predictions(file: IO[str], trained: Trained, form: Form, blocks: Iterable[Block]) -> str:
    """Returns a digest of the ids, in their order."""
    digest = hashlib.sha256()
    csv_text.write_header(file, form.header)
    for ids, predictions in blocks:
        digest.update(("\0".join(ids) + "\0").encode())
        csv_text.write_rows(file, form.columns(trained.task, trained.rule, ids, predictions))
    return digest.hexdigest()


def write_submission(
    path: Path, trained: Trained, blocks: Iterable[Block], wanted: Callable[[], Iterable[Array]], test_name: str
) -> None:
    """Written as the test file comes, and rearranged only if the sample's ids, `wanted`, differ."""
    form = trained.form
    with path.open("w", encoding="utf-8", newline="") as file:
        written = write_predictions(file, trained, form, blocks)
    digest, rows = hashlib.sha256(), 0
    for ids in wanted():
        digest.update(("\0".join(ids) + "\0").encode())
        rows += len(ids)
    if not rows or digest.hexdigest() == written:
        return
    table = Reader(path, expected=form.header).read(Wanted(text=form.header))
    ids, columns = np.concatenate(list(wanted())), [table.columns[name] for name in form.header]
    order = sample_order(ids, columns[form.id_place], test_name)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv_text.write_header(file, form.header)
        csv_text.write_rows(file, [ids if i == form.id_place else column[order] for i, column in enumerate(columns)])
