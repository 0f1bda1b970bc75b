"""`report`: one self-contained HTML page about a run."""

import os
import time
from collections.abc import Collection
from pathlib import Path

import msgspec

from nnkaggle.arrays import Array
from nnkaggle.dataset.reader import Wanted
from nnkaggle.errors import RunError, needs_extra
from nnkaggle.features.values import Values
from nnkaggle.files import StrPath, refuse_overwriting, write_text
from nnkaggle.folds.held_out import HeldOut
from nnkaggle.folds.pool import one_blas_thread
from nnkaggle.listener import Listener
from nnkaggle.outputs import run_folder
from nnkaggle.page.importance import importance
from nnkaggle.page.shift import shifts
from nnkaggle.workflow.prepare import Prepared, prepare
from nnkaggle.workflow.stored import Stored, find_weights
from nnkaggle.workflow.train import named_weights

CELLS_SHOWN = 4  # of each badly predicted row


def report(
    output: StrPath | None = None,
    *,
    weights: StrPath | None = None,
    config: StrPath | None = None,
    data: StrPath | None = None,
    listener: Listener | None = None,
) -> Path:
    """Write the page, by default as report.html beside the weights. `data` is where the files are, if they moved."""
    listener = listener or Listener()
    with needs_extra("report"):
        from nnkaggle.page import page
    stored = Stored.load(find_weights(weights, config, listener))
    trained, folder = stored.trained, stored.weights.parent
    path = folder / "report.html" if output is None else Path(os.path.expanduser(output))
    refuse_overwriting(path, [*stored.inputs(data), *(folder / name for name in run_folder.FILES)])
    prepared = _reread(stored, data)
    scores = run_folder.read_scores(folder)
    scores = scores if scores and scores.score == trained.evaluation.score else None
    problem, plan = prepared.problem, trained.plan
    splits = [split for split in prepared.splits() if not split.repeat]
    with one_blas_thread():
        held = HeldOut.of_models(problem, trained.config, splits, trained.fold_models)
        # A report must not take much longer than the training did.
        seconds = min(0.4 + (scores.seconds.get("fit", 0) / 5 if scores else 0), 4)
        important = importance(trained, problem, splits, seconds)
    test = prepared.competition.test
    test.conventions.dates = trained.config.dataset.dates
    test_values = Values.joined([trained.lexicon.read(plan, table) for table in test.blocks(plan.wanted())])
    rows, worst = page.worst_rows(trained, held)
    shown = [column for column in important.losses if column != trained.config.dataset.id][:CELLS_SHOWN]
    cells = _cells(prepared, rows, shown, plan.wanted().text)
    ids = [trained.config.dataset.id or "row", *map(str, prepared.ids[rows])]
    text = page.render(
        trained,
        held,
        scores.curves[: len(splits)] if scores else [],
        named_weights(trained),
        title=folder.resolve().name.encode(errors="replace").decode(),
        trained_at=time.strftime("%Y-%m-%d at %H:%M", time.localtime(stored.weights.stat().st_mtime)),
        importance=important,
        worst=[[name, *verdict, *own] for name, verdict, own in zip(ids, worst, cells, strict=True)],
        shifts=shifts(plan, trained.lexicon, problem.values, len(prepared.ids), test_values),
    )
    write_text(path, text)
    return path


def _reread(stored: Stored, data: StrPath | None) -> Prepared:
    if not stored.trained.digests:
        raise RunError(f"{stored.weights} was trained from DataFrames, and a report rereads files. Train from files.")
    if not stored.refuse_changed_data(data):
        raise RunError(
            f"A report rereads the files that {stored.weights} was trained from, and they are not all in "
            f"{stored.dataset(data).path} any more. Put them back, or name their folder with --data."
        )
    # What reading them has to say was said at training time.
    return prepare(msgspec.structs.replace(stored.trained.config, dataset=stored.dataset(data)), None, Listener())


def _cells(prepared: Prepared, rows: Array, columns: list[str], worded: Collection[str]) -> list[list[str]]:
    """A header, and these rows of the training file."""
    table = prepared.competition.train.read(Wanted([name for name in columns if name in worded], columns))
    cells = [[table.columns[name][row] for name in columns] for row in rows]
    return [columns, *([c if isinstance(c, str) else "" if c != c else f"{c:.9g}" for c in row] for row in cells)]
