"""Filling in what a config leaves to the files: the id, the targets, the metric and the features."""

from dataclasses import dataclass

import msgspec
import numpy as np

from nnkaggle.config.load import PRESETS, load_config
from nnkaggle.config.schema import Config, MetricName, Unused
from nnkaggle.dataset import dates
from nnkaggle.dataset.adapters import ADAPTERS
from nnkaggle.dataset.competition import Competition, Frames, open_competition
from nnkaggle.dataset.ids import ids_of
from nnkaggle.dataset.origin import read_origin
from nnkaggle.dataset.reader import Wanted
from nnkaggle.dataset.roles import with_roles
from nnkaggle.dataset.spelling import name_key
from nnkaggle.dataset.table import Table, Text
from nnkaggle.errors import ConfigError, DataError, quoted
from nnkaggle.features.values import Plan
from nnkaggle.infer.columns import Choices, Chooser
from nnkaggle.infer.encodings import with_encodings
from nnkaggle.listener import Listener
from nnkaggle.task.task import Task, find_task

MOST_NUMERIC_CLASSES = 10  # with more whole numbers than this and no metric, it is a regression


@dataclass
class Completed:
    config: Config
    competition: Competition
    train: Table  # every column
    task: Task
    choices: Choices  # empty if the config listed its features


def complete(config: Config, frames: Frames | None, listener: Listener) -> Completed:
    config = _with_adapter(config)
    competition = open_competition(config.dataset, frames)
    dataset = with_roles(config.dataset, competition)
    config = msgspec.structs.replace(config, dataset=dataset)
    reader, plan = competition.train, Plan(config.features)
    for column in plan.columns():
        if reader.need(column) in dataset.target:
            raise ConfigError(f"features: {quoted(column)} is the target, so it cannot be an input. Remove it.")
    train_id = None if dataset.id is None else reader.columns.find(dataset.id)
    train = reader.read(wanted_for_training(config, reader.names, train_id))
    if train_id is not None:
        ids_of(train, train_id)
    metric = config.metric or _choose_metric(config, competition, train, listener)
    task = find_task(train, dataset, metric)
    choices = Choices()
    if not config.features:
        choices = _choose_features(config, competition, train)
        choices.features = with_encodings(choices.features, train, task)
    dataset = msgspec.structs.replace(dataset, dates=train.conventions.dates)
    config = msgspec.structs.replace(
        config, dataset=dataset, metric=metric, features=config.features or choices.features
    )
    if all(isinstance(spec, Unused) for spec in config.features.values()):
        reasons = "".join(f" {quoted(name)}: {reason}." for name, reason in list(choices.left_out.items())[:5])
        raise DataError(f"{train.name} has no usable feature.{reasons} List some under `features`.")
    return Completed(config, competition, train, task, choices)


def wanted_for_training(config: Config, names: list[str], train_id: str | None) -> Wanted:
    """All columns: those that the model does not read still tell one row from another."""
    validation = config.validation
    keys = [name for name in (validation.group, validation.time) if name is not None]
    exact = [*config.dataset.target, *([] if train_id is None else [train_id])]
    wanted, for_folds = Plan(config.features).wanted(*exact), Plan(config.features, keys).wanted()
    weight = [] if config.dataset.weight is None else [config.dataset.weight]
    return Wanted([*wanted.text, *for_folds.text], [*wanted.parsed, *for_folds.parsed, *weight, *names])


def _with_adapter(config: Config) -> Config:
    adapter, dataset = ADAPTERS[config.dataset.adapter], config.dataset
    dataset = msgspec.structs.replace(
        dataset,
        path=dataset.path or adapter.path,
        id=adapter.id if dataset.id is None else dataset.id,
        target=dataset.target or ([adapter.target] if adapter.target else []),
    )
    features = config.features or (load_config(PRESETS / adapter.preset).features if adapter.preset else {})
    return msgspec.structs.replace(config, dataset=dataset, metric=config.metric or adapter.metric, features=features)


def _choose_metric(config: Config, competition: Competition, train: Table, listener: Listener) -> MetricName:
    origin = read_origin(config.dataset.path)
    if origin and origin.metric:
        listener.notice(f"Metric: {origin.metric}, for Kaggle's {quoted(origin.kaggle_metric)}.")
        return origin.metric
    metric = _usual_metric(config.dataset.target, competition, train)
    unknown = (
        f"Kaggle's {quoted(origin.kaggle_metric)} is not supported"
        if origin and origin.kaggle_metric
        else "No metric given"
    )
    listener.notice(f"{unknown}: using {metric}, the usual one for this task. Choose another with --metric.")
    return metric


def _usual_metric(targets: list[str], competition: Competition, train: Table) -> MetricName:
    sample = competition.sample
    if sample and len(targets) == 1 and len(sample.names) > 2:
        return "log_loss"
    classes = max(len(train.text(target).values) for target in targets)
    numbers, worded = train.try_numbers(train.text(targets[0]))
    if (
        classes > 2
        and worded.mean() < 0.5
        and (classes > MOST_NUMERIC_CLASSES or len(targets) > 1 or np.nansum(numbers % 1))
    ):
        return "rmse"
    if sample is None:
        return "auc" if len(targets) > 1 else "accuracy"
    answer = (
        sample.names[0]
        if sample.names[-1] in competition.test.columns and sample.names[-1] not in targets
        else sample.names[-1]
    )
    rows = next(sample.blocks(Wanted(text=[answer])))
    shown = Text.of(rows.columns[answer]).values
    if classes > 2 and all(len(cell.split()) == 3 for cell in shown) and shown[0] not in train.text(targets[0]).values:
        return "map3"
    fractions = np.nansum(rows.try_numbers(shown)[0] % 1) > 0
    if classes > 2:
        return "rmse" if fractions else "accuracy"
    return "auc" if fractions or len(targets) > 1 else "accuracy"


def _choose_features(config: Config, competition: Competition, train: Table) -> Choices:
    dataset, test = config.dataset, competition.test
    reserved = {name_key(name) for name in (*dataset.target, dataset.weight) if name is not None}
    names = [name for name in competition.train.names if name_key(name) not in reserved]
    shared = [name for name in names if name in test.columns]
    worded = [name for name in shared if train.columns[name].dtype == object]
    rows = test.read(Wanted(text=worded, parsed=shared))
    ids = [name for name in shared if test.need(name) == dataset.id]
    for name in ids:
        ids_of(rows, name)
    rows.conventions.dates = rows.conventions.dates or _date_order(train, worded)
    chooser = Chooser(train, rows)
    for name in names:
        if name not in shared:
            chooser.choices.left_out[name] = "it is not in the test file, and may leak the target"
        elif name == "" and name not in ids:
            chooser.choices.left_out[name] = "it is an unnamed index"
        else:
            chooser.column(name, is_id=name in ids)
    return chooser.choices


def _date_order(train: Table, columns: list[str]) -> str | None:
    """What the training file's own dates settle; the test file is taken to follow it."""
    orders = set()
    for name in columns:
        if any(dates.looks_like_date(cell) for cell in train.columns[name][:20]):
            possible = dates.orders_that_fit(train.text(name).values) or set()
            orders |= possible if len(possible) == 1 else set()
    if len(orders) == 1:
        train.conventions.dates = train.conventions.dates or orders.pop()
    return train.conventions.dates
