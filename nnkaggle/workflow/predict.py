"""`predict`: a stored model's answers for the competition's test file, or for any rows."""

import filecmp
import os
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from nnkaggle.arrays import Array
from nnkaggle.dataset.competition import conventions_of, find_files
from nnkaggle.dataset.reader import Reader, TableSource
from nnkaggle.errors import ConfigError, DataError, OutputError
from nnkaggle.files import StrPath, refuse_overwriting, replacing, writing
from nnkaggle.folds.pool import one_blas_thread
from nnkaggle.listener import Listener
from nnkaggle.outputs import run_folder, swap
from nnkaggle.outputs.csv_text import native
from nnkaggle.outputs.submission import Form
from nnkaggle.workflow import unlabelled
from nnkaggle.workflow.stored import Stored, find_weights


def predict(
    input: TableSource | None = None,
    *,
    weights: StrPath | None = None,
    config: StrPath | None = None,
    data: StrPath | None = None,
    probabilities: bool = False,
    encoding: str | None = None,
    dates: str | None = None,
    listener: Listener | None = None,
) -> pd.DataFrame:
    """Predictions for a file or DataFrame, else for the competition's test file, in its row order. Writes nothing."""
    listener = listener or Listener()
    stored = Stored.load(find_weights(weights, config, listener))
    trained, form = stored.trained, _form(stored, probabilities)
    reader = stored.reader(_test_file(stored, data) if input is None else input, encoding, dates)
    with one_blas_thread():
        ids, predictions = map(np.concatenate, zip(*_predicted(stored, reader, listener), strict=True))
    columns = form.columns(trained.task, trained.rule, native(ids), predictions)
    if form.shape == "label":  # the type goes by all labels, not by those that these rows happen to get
        for place, target in zip((i for i in range(len(columns)) if i != form.id_place), form.order, strict=True):
            labels = pd.Index(form.labels[target], dtype=object)
            columns[place] = native(labels.to_numpy())[labels.get_indexer(pd.Index(columns[place], dtype=object))]
    frame = pd.DataFrame(dict(enumerate(columns)))
    if isinstance(input, pd.DataFrame) and len(input) == len(frame):
        if (own := trained.config.dataset.id) in input.columns:
            frame[form.id_place] = input[own].array
        frame.index = input.index.set_names([None] * input.index.nlevels)
    frame.columns = pd.Index(form.header)
    frame.attrs["notices"] = listener.notices
    return frame


def predict_to(
    output: StrPath | IO[bytes] | None = None,
    input: TableSource | None = None,
    *,
    weights: StrPath | None = None,
    config: StrPath | None = None,
    data: StrPath | None = None,
    probabilities: bool = False,
    encoding: str | None = None,
    dates: str | None = None,
    listener: Listener | None = None,
) -> Path | None:
    """Write CSV, block by block, to a path or a binary stream; by default, the run's submission again."""
    listener = listener or Listener()
    path = find_weights(weights, config, listener)
    if input is not None and data is not None:
        raise ConfigError("Give --input or --data, not both.")
    as_submission = input is None and not probabilities

    def write(stored: Stored, target: Path) -> None:
        source = _test_file(stored, data) if input is None else input
        reader, trained = stored.reader(source, encoding, dates), stored.trained
        kept = [reader.source.path if reader.source else None, *stored.inputs(data), config]
        # Nor may any run's files be replaced, but for this run's submission by itself.
        folder = Path(os.path.realpath(target)).parent
        own = as_submission and os.path.realpath(path) == os.path.realpath(folder / run_folder.WEIGHTS)
        if in_run := run_folder.holds_run(folder):
            kept += [folder / name for name in run_folder.FILES if not (own and name == run_folder.SUBMISSION)]
        refuse_overwriting(target, kept)
        with one_blas_thread(), replacing(target) as draft:
            blocks = _predicted(stored, reader, listener)
            if as_submission:
                unlabelled.write_submission(draft, trained, blocks, lambda: _sample_ids(stored, data), reader.name)
            else:
                with draft.open("w", encoding="utf-8", newline="") as file:
                    unlabelled.write_predictions(file, trained, _form(stored, probabilities), blocks)
            if output is None and not in_run and target.exists() and not filecmp.cmp(draft, target, shallow=False):
                raise OutputError(f"{target} is not from this run and would be lost. Move it, or name an --output.")

    if output is None:
        if not as_submission:
            raise DataError("Only the competition's test file can rewrite the run's submission. Name an output.")
        target = path.with_name(run_folder.SUBMISSION)
        if not path.exists() or (path.name != run_folder.WEIGHTS and path.with_name(run_folder.WEIGHTS).exists()):
            Stored.load(path)
            raise DataError(f"{target} belongs to the weights.npz beside it, not to {path.name}. Name an --output.")
        with swap.holding(path.parent, run_folder.FILES):  # no train may swap the weights in between
            write(Stored.load(path), target)
        return target
    if isinstance(output, str | os.PathLike) and not (Path(output).is_fifo() or Path(output).is_char_device()):
        write(Stored.load(path), target := Path(os.path.expanduser(output)))
        return target
    # Through a file, so that a fault in the last row does not leave the stream with half an answer.
    with writing(Path("the output")), tempfile.TemporaryDirectory() as folder:
        write(Stored.load(path), Path(folder, "predictions.csv"))
        opened = open(output, "wb") if isinstance(output, str | os.PathLike) else nullcontext(output)  # noqa: SIM115
        with opened as stream, Path(folder, "predictions.csv").open("rb") as file:
            shutil.copyfileobj(file, stream)
            stream.flush()
    return None


def _predicted(stored: Stored, reader: Reader, listener: Listener) -> Iterable[unlabelled.Block]:
    trained = stored.trained
    if trained.synthetic:
        listener.notice("This run was trained on synthetic data.")
    blocks = unlabelled.read_blocks(reader, trained.config, trained.lexicon, trained.habits, trained.form, listener)
    return unlabelled.predicted(trained, blocks, reader.name)


def _form(stored: Stored, probabilities: bool) -> Form:
    trained = stored.trained
    if probabilities and trained.task.kind == "regression":
        raise DataError(f"{stored.weights} predicts numbers, which have no probabilities. Leave --probabilities out.")
    return trained.form.probabilities(trained.task) if probabilities else trained.form


def _test_file(stored: Stored, data: StrPath | None) -> TableSource:
    if not stored.trained.digests and data is None:
        raise DataError(
            f"{stored.weights} was trained from DataFrames, so it has no test file. Give the rows as --input."
        )
    return find_files(stored.dataset(data), needed=("test",))["test"][1]


def _sample_ids(stored: Stored, data: StrPath | None) -> Iterable[Array]:
    dataset, form = stored.dataset(data), stored.trained.form
    found = find_files(dataset, needed=("test",))
    if dataset.sample and "sample" in found:
        return unlabelled.sample_ids(Reader(found["sample"][1], conventions_of(dataset), form.header), form)
    return [np.array(form.sample_ids, dtype=object)] if form.sample_ids else []
