"""`tune`: search for better settings, confirm them on fresh folds, and write a config."""

import hashlib
import math
import os
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from nnkaggle import __version__
from nnkaggle.config import strict, yaml_text
from nnkaggle.config.load import ConfigSource, Settings, as_plain, find_config, load_config
from nnkaggle.config.schema import Config, Count, Positive
from nnkaggle.dataset.competition import Data
from nnkaggle.errors import DataError, OutputError, TrainingError, needs_extra
from nnkaggle.files import StrPath, refuse_overwriting, write_text
from nnkaggle.folds.defaults import with_defaults
from nnkaggle.folds.fit import settle
from nnkaggle.folds.held_out import HeldOut
from nnkaggle.folds.pool import one_blas_thread
from nnkaggle.folds.splits import Split, describe
from nnkaggle.folds.stopping import diverged
from nnkaggle.infer.complete import refuse_ignored_keys
from nnkaggle.listener import Listener
from nnkaggle.search.confirm import Rematch, fresh_validation
from nnkaggle.workflow.prepare import Prepared, prepare, with_data
from nnkaggle.workflow.train import open_pool

if TYPE_CHECKING:
    from nnkaggle.search.search import Search
    from nnkaggle.search.trials import Trial

DEFAULT_TRIALS = 40
HEADING = "# Written by `nnkaggle tune`"


@dataclass
class Tuned:
    output: Path
    metric: str
    start_score: float  # on the search's folds
    best_score: float  # on the search's folds, and flattered by it
    best_settings: dict[str, Any]  # none if no trial beat the start
    rematch: Rematch | None  # None if no trial beat the start, or the best one failed on the fresh folds
    improved: bool  # the output has the best settings; otherwise it is the starting config
    trials: list[Trial]
    notices: list[str]

    def summary(self) -> list[str]:
        states = [trial.state for trial in self.trials]
        counts = ", ".join(f"{states.count(state)} {state}" for state in dict.fromkeys(states))
        lines = [f"Trials: {counts}. The starting config's {self.metric}: {self.start_score:.5g}."]
        if not self.best_settings:
            return [*lines, "No trial beat it, so it is kept."]
        settings = ", ".join(f"{key}={value}" for key, value in self.best_settings.items())
        lines.append(f"Best trial: {self.best_score:.5g} (flattered by the search), with {settings}.")
        if rematch := self.rematch:
            lines.append(
                f"On fresh folds ({rematch.method}): {rematch.best_score:.5g} against the start's "
                f"{rematch.start_score:.5g}, a gain of {rematch.gain:.2g}, where chance can give {rematch.noise:.2g}."
            )
        verdict = "confirmed, so these settings are" if self.improved else "not confirmed, so the starting config is"
        return [*lines, f"The gain is {verdict} kept."]


def tune(
    config: ConfigSource,
    data: Data | None = None,
    *,
    trials: int | None = None,
    seconds: float | None = None,
    output: StrPath | None = None,
    settings: Settings = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    listener: Listener | None = None,
) -> Tuned:
    """Search until either budget is spent. After an interruption, the same call goes on where it stopped."""
    began, listener = time.monotonic(), listener or Listener()
    with needs_extra("tune"):
        from nnkaggle.search import space
        from nnkaggle.search.search import Search
        from nnkaggle.search.trials import Record, Trial
    trials, jobs = strict.typed(trials, Count | None, "trials"), strict.typed(jobs, Count | None, "jobs")
    seconds = strict.typed(seconds, Positive | None, "seconds")
    source = None if isinstance(config, Mapping) else find_config(config)
    given, frames = with_data(load_config(config, settings, listener), data)
    prepared = prepare(given, frames, listener)
    problem, rows = prepared.problem, len(prepared.ids)
    path = _output_path(output, source, prepared)
    # Unset keys stay unset until a trial's are in, since a default may depend on them.
    unfilled = msgspec.structs.replace(prepared.config, model=given.model, optimizer=given.optimizer)
    distributions = space.distributions(unfilled, given.tune or space.default_ranges(prepared.config))

    def config_for(choice: Mapping[str, Any]) -> Config:
        chosen = with_defaults(space.changed(unfilled, choice), rows, problem.task.classes)
        refuse_ignored_keys(chosen, problem.task)
        return chosen

    record_path, subject = path.with_name(f"{path.name}.search.json"), _subject(prepared)
    record = Record.read(record_path)
    if record and record.subject == subject:
        listener.notice(f"Resuming the search in {record_path}.")
    else:
        if record:
            listener.notice(f"{record_path} is of another config, data or version, so the search starts afresh.")
        record = Record(subject, [Trial(0, {})])
    fresh, fresh_splits = _fresh_folds(prepared)
    with one_blas_thread(), open_pool(problem, jobs, scheduler) as pool:
        search = Search(
            problem, prepared.splits(), pool, config_for, record, record_path, began - record.seconds,
            trials or (math.inf if seconds else DEFAULT_TRIALS), seconds or math.inf, len(fresh_splits), listener,
        )  # fmt: skip
        try:
            search.run(distributions)
            best = search.best
            rematch = _rematch(search, fresh, fresh_splits) if best.settings else None
        except KeyboardInterrupt:
            listener.notice(f"The finished trials are in {record_path}. The same command goes on from there.")
            raise
    if faults := [trial.fault for trial in record.trials if trial.fault]:
        listener.notice(f"Trials that failed: {len(faults)}. The first: {faults[0]}")
    assert best.score is not None and record.trials[0].score is not None
    tuned = Tuned(
        path, problem.task.metric, record.trials[0].score, best.score, best.settings, rematch,
        rematch is not None and rematch.gain > rematch.noise,
        [trial for trial in record.trials if trial.state != "waiting"], listener.notices,
    )  # fmt: skip
    if tuned.improved:
        if any(key.startswith("features.") for key in best.settings):
            given = msgspec.structs.replace(given, features=prepared.config.features)
        given = space.changed(given, best.settings)
    notes = "".join(yaml_text.comment(line) + "\n" for line in tuned.summary())
    write_text(path, f"{HEADING}.\n{notes}{yaml_text.document(as_plain(given, defaults=False))}")
    record_path.unlink(missing_ok=True)
    return tuned


def _output_path(output: StrPath | None, source: Path | None, prepared: Prepared) -> Path:
    path = Path(f"{source.stem if source else 'api'}-tuned.yaml" if output is None else os.path.expanduser(output))
    refuse_overwriting(path, [source, *prepared.competition.paths()])
    if path.is_dir():
        raise OutputError(f"{path} is a folder. Name a file with --output.")
    if output is None and path.exists() and not path.read_bytes().startswith(HEADING.encode()):
        raise OutputError(f"{path} is not from an earlier search, and would be lost. Name another --output.")
    return path


def _subject(prepared: Prepared) -> str:
    """A digest of all that a trial's score depends on."""
    problem, digest = prepared.problem, hashlib.sha256(msgspec.json.encode([__version__, prepared.config]))
    tables = problem.values.numbers, problem.values.codes, problem.values.words
    for array in (problem.truth, problem.weight, *(column for table in tables for column in table.values())):
        digest.update(array.tobytes())
    digest.update(b"" if prepared.units is None else prepared.units.tobytes())
    return digest.hexdigest()


def _fresh_folds(prepared: Prepared) -> tuple[Config, list[Split]]:
    """Another seed, for the nets too. With too few rows, groups or times for other folds, the config's own kind."""
    reseeded = msgspec.structs.replace(prepared.config, seed=(prepared.config.seed + 1) % 2**32)
    fresh = msgspec.structs.replace(reseeded, validation=fresh_validation(reseeded.validation, len(prepared.ids)))
    try:
        return fresh, replace(prepared, config=fresh).splits()
    except DataError:
        return reseeded, replace(prepared, config=reseeded).splits()


def _rematch(search: Search, fresh: Config, splits: list[Split]) -> Rematch | None:
    sides = [
        msgspec.structs.replace(search.config_for(settings), seed=fresh.seed, validation=fresh.validation)
        for settings in ({}, search.best.settings)
    ]
    try:
        fits = search.pool.fit_all(
            [(side, split) for split in splits for side in sides],
            lambda done: search.listener.progress("Confirming", done),
        )
    except TrainingError as fault:
        if fault.args != diverged().args:  # a killed worker says nothing about the settings
            raise
        search.listener.notice("Training diverged on the fresh folds.")
        return None
    search.listener.progress("Confirming", 1)
    held = [HeldOut.of_models(search.problem, sides[i], splits, settle(splits, fits[i::2])) for i in range(2)]
    start, best = (side.evaluation(describe(fresh.validation)) for side in held)
    return Rematch.of(start, best, search.sign, fresh.validation.repeats or 1)
