"""`train`: fit the folds, score them, and fill the run folder."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd

from nnkaggle import __version__
from nnkaggle.arrays import Array
from nnkaggle.config import yaml_text
from nnkaggle.config.load import ConfigSource, Settings, as_plain, find_config, load_config
from nnkaggle.config.schema import Perceptron
from nnkaggle.dataset.competition import Data
from nnkaggle.dataset.reader import Reader
from nnkaggle.dataset.sources import Source
from nnkaggle.errors import ConfigError, OutputError, needs_extra, quoted
from nnkaggle.features.audit import Habits
from nnkaggle.features.values import Plan
from nnkaggle.files import StrPath, refuse_overwriting
from nnkaggle.folds.fit import Problem, settle
from nnkaggle.folds.held_out import HeldOut
from nnkaggle.folds.pool import LocalPool, Pool, one_blas_thread
from nnkaggle.folds.splits import Split, describe
from nnkaggle.listener import Listener
from nnkaggle.outputs import csv_text, run_folder, run_index
from nnkaggle.outputs.check import check_submission
from nnkaggle.outputs.run_folder import Scores
from nnkaggle.outputs.swap import swapping
from nnkaggle.outputs.trained import Trained
from nnkaggle.outputs.weights import save_weights
from nnkaggle.task.decisions import Rule
from nnkaggle.task.evaluation import Scored
from nnkaggle.workflow import unlabelled
from nnkaggle.workflow.prepare import Prepared, prepare, with_data

TRAIN_SCORE_ROWS = 20_000  # a larger table's training score is taken on an even sample
TRAIN_SCORE_CELLS = 4_000_000  # rows times outputs


@dataclass
class Run:
    folder: Path
    config: Path | None  # the file that was used
    scores: Scores
    named_weights: pd.DataFrame | None  # of a perceptron: a row for each input, a column for each output
    notices: list[str]

    def __fspath__(self) -> str:
        """So that a run can be given wherever its folder can."""
        return str(self.folder)

    @property
    def score(self) -> float:
        return self.scores.score

    @property
    def weights(self) -> Path:
        return self.folder / run_folder.WEIGHTS

    @property
    def submission(self) -> Path:
        return self.folder / run_folder.SUBMISSION

    def held_out_predictions(self) -> pd.DataFrame:
        return _read_back(self.folder / run_folder.HELD_OUT)

    def test_predictions(self) -> pd.DataFrame:
        return _read_back(self.folder / run_folder.TEST)


def train(
    config: ConfigSource,
    data: Data | None = None,
    *,
    out: StrPath | None = None,
    settings: Settings = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    listener: Listener | None = None,
) -> Run:
    """Train from a config's name, path or dict. `data` is a folder, a zip or `Frames`, in place of dataset.path."""
    listener = listener or Listener()
    listener.seconds, earlier_notices = {}, len(listener.notices)
    if jobs is not None and jobs < 1:
        raise ConfigError(f"jobs must be 1 or more, not {jobs}. Leave it out to use every core.")
    source = None if isinstance(config, Mapping) else find_config(config)
    folder = Path(os.path.expanduser(out)) if out is not None else Path("runs", source.stem if source else "api")
    loaded, frames = with_data(load_config(config, settings, listener), data)
    run_folder.refuse_foreign_files(folder)
    with listener.timed("read"):
        prepared = prepare(loaded, frames, listener)
        for name in run_folder.FILES:
            refuse_overwriting(folder / name, [source, *prepared.competition.paths()])
        data_path = None if frames else Path(prepared.config.dataset.path or "").expanduser()
        places = [_relative(path, folder) if path else None for path in (data_path, source)]
        _refuse_unrecordable([folder, source, data_path, *places, *prepared.competition.names.values()])
        # The test file is read before the fit, so that a fault in it costs no training time.
        habits = Habits.of(Plan(prepared.config.features), prepared.lexicon, prepared.problem.values)
        test = prepared.competition.test
        test.conventions.dates = prepared.config.dataset.dates
        blocks = list(unlabelled.read_blocks(test, prepared.config, prepared.lexicon, habits, prepared.form, listener))
        wanted = _match_sample(prepared, np.concatenate([ids for ids, _ in blocks]))
        digests = prepared.competition.digests()
    with one_blas_thread():
        trained, held, scores = _fit(prepared, habits, digests, jobs, scheduler, listener)
        with listener.timed("predict"):
            predictions = list(unlabelled.predicted(trained, blocks, test.name, jobs))
    scores.data, scores.config = places
    with swapping(folder, run_folder.FILES) as draft:
        with listener.timed("write"):
            unlabelled.write_submission(draft / run_folder.SUBMISSION, trained, predictions, lambda: wanted, test.name)
            _check(draft / run_folder.SUBMISSION, prepared)
            scores.submission_digest = Source(draft / run_folder.SUBMISSION).digest()
            save_weights(trained, draft / run_folder.WEIGHTS)
            _write_for_blending(draft, trained, prepared, held, predictions)
            (draft / run_folder.CONFIG).write_text(yaml_text.document(as_plain(trained.config)), encoding="utf-8")
        (draft / run_folder.SCORES).write_bytes(msgspec.json.encode(scores) + b"\n")
    if folder.parent != run_index.DEMO:
        try:
            run_index.remember(folder, source)
        except OutputError:
            listener.notice(
                "The working directory is read-only, so later commands will need --weights to find this run."
            )
    return Run(folder, source, scores, named_weights(trained), listener.notices[earlier_notices:])


@contextmanager
def open_pool(problem: Problem, jobs: int | None, scheduler: str | None) -> Iterator[Pool]:
    if scheduler is None:
        yield LocalPool(problem, jobs)
        return
    with needs_extra("cluster"):
        from nnkaggle.folds.cluster import connect
    with connect(scheduler, problem) as pool:
        yield pool


def named_weights(trained: Trained) -> pd.DataFrame | None:
    """A perceptron's bias and weights by input; the mean of the submitted models, with 0 where one lacks the input."""
    if not isinstance(trained.config.model, Perceptron):
        return None
    task, total = trained.task, dict[str, Array]()
    for model in trained.submitted:
        layers = model.net(trained.config, task).layers(model.parameters)
        rows = np.vstack([layers.biases[0], layers.weights[0]]).astype(np.float64) / len(trained.submitted)
        seen: set[str] = set()
        for name, row in zip(["bias", *model.encoding.labels(trained.lexicon)], rows, strict=True):
            while name in seen:
                name += "'"
            seen.add(name)
            total[name] = total.get(name, 0) + row
    outputs = {
        "multiclass": task.labels[:1],
        "ordinal": [[f"above {grade}" for grade in grades[:-1]] for grades in task.labels],
    }
    return pd.DataFrame(np.array(list(total.values())), list(total), outputs.get(task.kind, [task.targets])[0])


def _fit(
    prepared: Prepared, habits: Habits, digests: list[str], jobs: int | None, scheduler: str | None, listener: Listener
) -> tuple[Trained, HeldOut, Scores]:
    config, problem, splits = prepared.config, prepared.problem, prepared.splits()
    everything = [Split(0, len(splits), np.arange(len(problem.truth)), np.arange(0))] if config.validation.refit else []
    with listener.timed("fit"), open_pool(problem, jobs, scheduler) as pool:
        # The longest fit goes first, so that no worker is left alone with it at the end.
        fits = pool.fit_all(
            [(config, split) for split in everything + splits], lambda done: listener.progress("Training", done)
        )
        listener.progress("Training", 1)
    models = settle(everything + splits, fits)
    refitted = models.pop(0) if everything else None
    with listener.timed("score"):
        held = HeldOut.of_models(problem, config, splits, models, jobs)
        evaluation, rule = held.evaluation(describe(config.validation)), held.rule()
        fitted_on = np.zeros(len(problem.truth), dtype=bool)
        for split in everything or splits:
            fitted_on[split.train] = True
        shaped_by = fitted_on.copy()
        shaped_by[held.rows] |= rule != Rule()
        trained = Trained(
            config, problem.task, prepared.lexicon, habits, models, refitted, rule, prepared.form,
            evaluation, prepared.fingerprints.take(shaped_by), digests, prepared.competition.synthetic,
        )  # fmt: skip
        rows = np.flatnonzero(fitted_on[: len(prepared.ids)] & (problem.weight[: len(prepared.ids)] > 0))
        sampled = min(len(rows), TRAIN_SCORE_ROWS, TRAIN_SCORE_CELLS // problem.task.width)
        rows = rows[np.linspace(0, len(rows) - 1, sampled).round().astype(np.intp)]
        on_training = Scored.by_rule(
            problem.task, rule, trained.predict(problem.values, rows, jobs), problem.truth[rows], problem.weight[rows]
        )
    scores = Scores(
        **msgspec.structs.asdict(evaluation),
        nnkaggle=__version__,
        train_score=on_training.score(problem.task),
        parameters=trained.submitted[0].parameters.size,
        synthetic=trained.synthetic,
        data=None,
        seconds=listener.seconds,
        curves=[fit.curve for fit in fits[len(everything) :]],
    )
    return trained, held, scores


def _match_sample(prepared: Prepared, ids: Array) -> list[Array]:
    sample = prepared.competition.sample
    if sample is None:
        return []
    wanted = np.concatenate(list(unlabelled.sample_ids(sample, prepared.form)))
    if not np.array_equal(wanted, ids):
        unlabelled.sample_order(wanted, ids, prepared.competition.test.name)
        prepared.form.sample_ids = list(wanted)
    return [wanted]


def _check(path: Path, prepared: Prepared) -> None:
    written = Reader(path, expected=prepared.form.header)
    checked = check_submission(written, prepared.competition.sample or written, prepared.config.metric, prepared.form)
    if not checked.ok:
        raise OutputError(f"The submission failed its own check, so it was not kept. {checked.errors[0]}")


def _write_for_blending(
    folder: Path, trained: Trained, prepared: Prepared, held: HeldOut, test: list[unlabelled.Block]
) -> None:
    """Both files have the id and the same columns; the held-out one ends with the first repeat's fold."""
    form = trained.form.probabilities(trained.task)
    mean = sum(held.predictions[1:], held.predictions[0]) / len(held.predictions)
    files = {run_folder.HELD_OUT: ([(prepared.ids[held.rows], mean)], [held.folds[0]]), run_folder.TEST: (test, [])}
    for name, (blocks, folds) in files.items():
        with (folder / name).open("w", encoding="utf-8", newline="") as file:
            csv_text.write_header(file, csv_text.inert(np.array(form.header + ["fold"] * len(folds), dtype=object)))
            for ids, predictions in blocks:
                csv_text.write_rows(
                    file, form.columns(trained.task, trained.rule, csv_text.inert(ids), predictions) + folds
                )


def _read_back(path: Path) -> pd.DataFrame:
    frame = pd.read_csv(path, dtype={0: object}, na_filter=False)
    frame.isetitem(0, csv_text.native(frame.iloc[:, 0].to_numpy(object)))
    return frame


def _refuse_unrecordable(paths: list[StrPath | None]) -> None:
    for path in map(str, paths):
        if path.encode(errors="replace").decode() != path:
            raise OutputError(f"The name {quoted(path)} is not UTF-8 text, so the run cannot record it. Rename it.")


def _relative(path: Path, start: Path) -> str:
    try:
        return Path(os.path.relpath(path.resolve(), start.resolve())).as_posix()
    except ValueError:  # another Windows drive
        return str(path.resolve())
