"""Filling in what a config leaves to the files: the id, the targets, the metric and the features."""

from dataclasses import dataclass

import msgspec
import numpy as np

from nnkaggle.arrays import Array
from nnkaggle.config.load import PRESETS, load_config
from nnkaggle.config.schema import Adam, Config, Dataset, MetricName, Perceptron, Unused
from nnkaggle.dataset import dates
from nnkaggle.dataset.adapters import ADAPTERS
from nnkaggle.dataset.competition import Competition, Frames, open_competition
from nnkaggle.dataset.ids import hashed, ids_of, refuse_duplicates
from nnkaggle.dataset.origin import read_origin
from nnkaggle.dataset.reader import Wanted
from nnkaggle.dataset.roles import id_place, with_roles
from nnkaggle.dataset.spelling import name_key
from nnkaggle.dataset.table import Table
from nnkaggle.dataset.vocabulary import Vocabulary
from nnkaggle.errors import ConfigError, DataError, quoted
from nnkaggle.features.values import Plan
from nnkaggle.infer.columns import Choices, Chooser
from nnkaggle.infer.encodings import with_encodings
from nnkaggle.listener import Listener
from nnkaggle.task.task import YES_WORDS, Task, find_task

MOST_NUMERIC_CLASSES = 10  # with more whole numbers than this and no metric, it is a regression
MOST_WARNINGS = 3


@dataclass
class Completed:
    config: Config
    competition: Competition
    train: Table  # every column
    task: Task
    choices: Choices  # empty if the config listed its features


def complete(config: Config, frames: Frames | None, listener: Listener, add_features: bool = False) -> Completed:
    """Features are chosen if the config lists none; with `add_features`, for each column that it does not name."""
    add_features &= config.dataset.adapter == "table"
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
    refuse_ignored_keys(config, task)
    if task.kind == "binary" and dataset.positive is None:
        task, dataset = _choose_positive(task, dataset, competition, listener)
    choices = Choices()
    if add_features or not config.features:
        choices = _choose_features(config, competition, train, task)
    for warning in choices.warnings[:MOST_WARNINGS]:
        listener.notice(warning)
    dataset = msgspec.structs.replace(dataset, **competition.names, dates=train.conventions.dates)
    config = msgspec.structs.replace(
        config, dataset=dataset, metric=metric, features=choices.features | config.features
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


def refuse_ignored_keys(config: Config, task: Task) -> None:
    if config.model.output != "softmax" and task.kind == "regression":
        raise ConfigError("model.output would be ignored: it is for classes. Remove it (--set model.output=softmax).")
    model, optimizer = config.model, config.optimizer
    if isinstance(optimizer, Adam) and optimizer.dropout and isinstance(model, Perceptron):
        raise ConfigError(
            "optimizer.dropout would be ignored: it is allowed only with a hidden layer (model.type: mlp)."
        )
    if isinstance(optimizer, Adam) and optimizer.shrink and not config.scales_inputs:
        raise ConfigError("optimizer.shrink would be ignored: it is allowed only with model.input_scale: true.")


def _choose_positive(
    task: Task, dataset: Dataset, competition: Competition, listener: Listener
) -> tuple[Task, Dataset]:
    """A sample's lone column may be named after the label that it asks about."""
    pair, sample = task.labels[0], competition.sample
    answer = sample.names[1 - id_place(sample, dataset.id)] if sample and len(sample.names) == 2 else None
    if answer and name_key(answer) != name_key(task.targets[0]) and Vocabulary(pair).find(answer) == 0:
        pair = pair[::-1]
        task = msgspec.structs.replace(task, labels=[pair])
    if pair[1].lower() not in YES_WORDS:
        listener.notice(
            f"Chose {quoted(pair[1])} as the positive label, not {quoted(pair[0])}. "
            "If the competition means the other, set dataset.positive."
        )
    shared = all(labels[1] == pair[1] for labels in task.labels)
    return task, msgspec.structs.replace(dataset, positive=pair[1] if shared else None)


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
    metric = _usual_metric(config.dataset, competition, train)
    unknown = (
        f"Kaggle's {quoted(origin.kaggle_metric)} is not supported"
        if origin and origin.kaggle_metric
        else "No metric given"
    )
    listener.notice(f"{unknown}: using {metric}, the usual one for this task. Choose another with --metric.")
    return metric


def _usual_metric(dataset: Dataset, competition: Competition, train: Table) -> MetricName:
    sample, targets = competition.sample, dataset.target
    if sample and len(targets) == 1 and len(sample.names) > 2:
        return "log_loss"
    labels = train.text(targets[0])
    classes = max(len(Vocabulary.of(train.text(target)).values) for target in targets)
    numbers, worded = train.try_numbers(labels)
    many = classes > MOST_NUMERIC_CLASSES or len(targets) > 1
    if classes > 2 and worded.mean() < 0.5 and (many or _has_fractions(numbers)):
        return "rmse"
    if len(targets) > 1:
        return "auc"
    if sample is None:
        return "accuracy"
    answer = sample.names[0 if id_place(sample, dataset.id) else 1]
    rows = sample.glance(Wanted(text=[answer]))
    shown = rows.text(answer)
    if classes > 2 and all(len(cell.split()) == 3 for cell in shown.values) and shown.values[0] not in labels.values:
        return "map3"
    if _has_fractions(rows.try_numbers(shown)[0]) and not _has_fractions(numbers):
        return "auc" if classes == 2 else "accuracy" if worded.any() else "rmse"
    return "accuracy"


def _has_fractions(numbers: Array) -> bool:
    return bool((numbers > np.floor(numbers)).any())


def _choose_features(config: Config, competition: Competition, train: Table, task: Task) -> Choices:
    dataset, test = config.dataset, competition.test
    given = (*dataset.target, dataset.weight, *config.features)
    reserved = {competition.train.columns.find(name) for name in given if name is not None}
    names = [name for name in competition.train.names if name not in reserved]
    shared = [name for name in names if name in test.columns]
    worded = [name for name in shared if train.columns[name].dtype == object]
    test_id = [] if dataset.id is None else [dataset.id]
    rows = test.read(Wanted(text=[*worded, *test_id], parsed=shared))
    ids = [name for name in shared if test.need(name) == dataset.id]
    for name in test_id:
        if len(set(cells := ids_of(rows, name))) < len(rows):
            refuse_duplicates(hashed(cells), name, lambda: iter([rows]))
    rows.conventions.dates = _date_order(train, worded)
    chooser = Chooser(train, rows)
    for name in names:
        if name not in shared:
            chooser.choices.left_out[name] = "it is not in the test file, and may leak the target"
        elif not name_key(name) and name not in ids:
            chooser.choices.left_out[name] = "it is an unnamed index"
        else:
            chooser.column(name, is_id=name in ids)
    chooser.choices.features = with_encodings(chooser.features, train, rows, task)
    return chooser.choices


def _date_order(train: Table, columns: list[str]) -> str | None:
    """What the training file's own dates settle; the test file is taken to follow it."""
    orders = set()
    for name in columns:
        if any(dates.looks_like_date(cell) for cell in train.columns[name][:: 1 + len(train) // 20]):
            possible = dates.orders_that_fit(train.text(name).values) or set()
            orders |= possible if len(possible) == 1 else set()
    if len(orders) == 1:
        train.conventions.dates = train.conventions.dates or orders.pop()
    return train.conventions.dates
