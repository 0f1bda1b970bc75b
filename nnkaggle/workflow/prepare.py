"""From a config to the rows, targets and splits that training needs."""

import itertools
import os
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from nnkaggle.arrays import Array
from nnkaggle.config.schema import Config, Feature
from nnkaggle.dataset.competition import Competition, Data, Frames
from nnkaggle.dataset.fingerprints import Fingerprints
from nnkaggle.dataset.reader import Wanted
from nnkaggle.dataset.spelling import name_key
from nnkaggle.dataset.table import Table
from nnkaggle.errors import ConfigError, DataError, quoted
from nnkaggle.features.rows import Learned, Rows
from nnkaggle.features.values import Lexicon, Plan, text_of
from nnkaggle.folds.defaults import with_defaults
from nnkaggle.folds.fit import Problem
from nnkaggle.folds.splits import Split, make_splits
from nnkaggle.infer.complete import complete, wanted_for_training
from nnkaggle.listener import Listener
from nnkaggle.outputs.submission import Form, find_form


@dataclass
class Prepared:
    """Rows are those of the training file, then those of the extra files."""

    config: Config  # with every default filled in
    competition: Competition
    problem: Problem
    lexicon: Lexicon
    form: Form
    ids: Array  # of the training file's rows; their numbers if it has no id column
    units: Array | None  # each row's group or time
    fingerprints: Fingerprints

    def splits(self, seed: int | None = None) -> list[Split]:
        problem, count = self.problem, len(self.ids)
        truth = problem.truth[:count]
        strata = (
            np.zeros(count)
            if problem.task.kind == "regression"
            else truth[:, :50] @ 2.0 ** np.arange(truth[:, :50].shape[1])
        )
        return make_splits(
            self.config.validation, strata, self.units, len(problem.truth), self.config.seed if seed is None else seed
        )


def with_data(config: Config, data: Data | None) -> tuple[Config, Frames | None]:
    """The config pointed at `data`, unless that is DataFrames."""
    if data is None or isinstance(data, Frames):
        return config, data
    if not isinstance(data, str | os.PathLike):
        raise DataError(f"data must be a folder, a zip or Frames(train, test, sample), not a {type(data).__name__}.")
    return msgspec.structs.replace(config, dataset=msgspec.structs.replace(config.dataset, path=str(data))), None


def prepare(config: Config, frames: Frames | None, listener: Listener) -> Prepared:
    completed = complete(config, frames, listener)
    competition, train, task = completed.competition, completed.train, completed.task
    config = with_defaults(completed.config, len(train), task.classes)
    dataset, plan = config.dataset, Plan(config.features)
    train_id = None if dataset.id is None else competition.train.columns.find(dataset.id)
    used, id_columns = plan.columns(), [] if train_id is None else [train_id]
    known = {name_key(name) for name in (*used, *id_columns, *dataset.target)}
    other = [name for name in competition.train.names if name_key(name) not in known]
    fingerprints = Fingerprints.of([train], used, other, id_columns)
    tables = [train]
    for reader in competition.extra:
        wanted = wanted_for_training(config, other, train_id)
        spare = {*wanted.text, *wanted.parsed} - {*used, *dataset.target}
        tables.append(_without_copies(reader.read(Wanted(wanted.text, wanted.parsed, spare)), fingerprints, listener))
    if competition.extra:
        fingerprints = Fingerprints.of(tables, used, other, id_columns)
    lexicon, values = Lexicon.learn(plan, tables)
    truth = np.concatenate([task.truth(table) for table in tables])
    problem = Problem(task, values, truth, np.concatenate([table.weights(dataset.weight) for table in tables]))
    form = find_form(task, train, dataset.id, competition.sample, listener)
    ids = np.arange(1, len(train) + 1) if train_id is None else train.columns[train_id]
    return Prepared(config, competition, problem, lexicon, form, ids, _units(config, tables), fingerprints)


def _without_copies(extra: Table, training: Fingerprints, listener: Listener) -> Table:
    """A held-out row must not be trained on under another file's name."""
    unnumbered = replace(
        extra,
        columns={
            name: extra.columns[name]
            for name in extra.columns
            if name not in training.id_columns or name in training.used_columns
        },
    )
    copies = training.found_in(unnumbered)
    if not copies.any():
        return extra
    listener.notice(f"{extra.name}: left out {copies.sum():,} rows that are also in the training file.")
    columns = {name: cells[~copies] for name, cells in extra.columns.items()}
    return Table(extra.name, columns, extra.lines[~copies], extra.conventions, extra.unit)


def _units(config: Config, tables: list[Table]) -> Array | None:
    """Each row's time, or a number for its group; NaN in an extra file that lacks the column."""
    time, group = config.validation.time, config.validation.group
    name = group if time is None else time
    if name is None:
        return None
    spec = config.features.get(name)
    # A column that is fed to the net as its hour or month still orders the rows by its whole date.
    whole_date = time is not None and spec is not None and spec.date and spec.column in (None, name)
    plan = Plan({} if whole_date else config.features, [name])
    complete_in = [all(column in table.columns for column in plan.columns()) for table in tables]
    having = list(itertools.compress(tables, complete_in))
    if time is not None and plan.use_as_key(name) == "text":
        found = np.concatenate([_times(table, plan.column(name), plan.spec(name)) for table in having])
    else:
        rows = Rows(plan, Lexicon.learn(plan, having)[1], slice(None), Learned())
        found = np.unique(rows.key(name), return_inverse=True)[1] if time is None else rows.number(name)
    if (blank := np.isnan(found[: len(tables[0])])).any():
        raise DataError(
            f"{tables[0].at(blank)}: {quoted(name)} is blank, but validation.time needs it. Fill or remove those rows."
        )
    units = np.full(sum(map(len, tables)), np.nan)
    units[np.repeat(complete_in, list(map(len, tables)))] = found
    return units


def _times(table: Table, column: str, spec: Feature) -> Array:
    if spec.combine:
        raise ConfigError("validation.time must name a column of dates or numbers, not a combination.")
    numbers, worded = table.try_numbers(text_of(table, column, spec))
    return table.seconds(column) if worded.any() else numbers
