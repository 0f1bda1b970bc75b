"""The submission's form, learned from the sample, and predictions put into that form."""

import itertools
import re
from collections.abc import Callable
from typing import Literal

import msgspec
import numpy as np

from nnkaggle.arrays import Array
from nnkaggle.dataset.reader import Reader, Wanted
from nnkaggle.dataset.roles import id_place as find_id_place
from nnkaggle.dataset.spelling import Names, tidy
from nnkaggle.dataset.table import Table
from nnkaggle.dataset.vocabulary import Vocabulary
from nnkaggle.errors import DataError, listed, quoted
from nnkaggle.listener import Listener
from nnkaggle.task import decisions
from nnkaggle.task.decisions import Rule
from nnkaggle.task.metrics import METRICS
from nnkaggle.task.task import Task

Shape = Literal["label", "ranking", "probability", "per_class", "number"]
# A sample shows only some labels, so the others follow the first of these that explains it.
RESPELLINGS: tuple[Callable[[str], str], ...] = (
    str,
    tidy,
    str.capitalize,
    str.lower,
    str.upper,
    lambda label: f"{tidy(label)}.0",
    lambda label: {"0": "False", "1": "True"}.get(tidy(label), label),
    lambda label: {"false": "0", "true": "1"}.get(label.lower(), label),
)


class Form(msgspec.Struct):
    shape: Shape
    header: list[str]
    id_place: int  # in the header
    order: list[int]  # the target or class that each other column holds
    labels: list[list[str]]  # the task's labels, as the submission spells them
    first_id: int = 0  # where the test file has no ids, its rows count from this
    sample_ids: list[str] = []  # kept only if they differ from the test file's in order or spelling

    def describe(self) -> str:
        shapes = {
            "label": "a label",
            "ranking": "three ranked labels in one cell",
            "per_class": "a probability for each class",
        }
        return f"{shapes.get(self.shape, 'a ' + self.shape)} under {listed(self.header, 4)}"

    def columns(self, task: Task, rule: Rule, ids: Array, predictions: Array) -> list[Array]:
        if self.shape in ("label", "ranking"):
            names = [np.array(labels, dtype=object) for labels in self.labels]
            chosen = decisions.answers(task, rule, predictions)
            if self.shape == "ranking":
                values = [np.array([" ".join(row) for row in names[0][chosen].tolist()], dtype=object)]
            else:
                values = [names[i][chosen[:, i]] for i in self.order]
        else:
            numbers = decisions.calibrated(task, rule, predictions)
            if self.shape == "per_class" and task.kind == "binary":
                numbers = np.hstack([1 - numbers, numbers])
            values = [numbers[:, i] for i in self.order]
        values.insert(self.id_place, ids)
        return values

    def probabilities(self, task: Task) -> Form:
        """The one layout for blending: the id, then a column for each class, or else for each target."""
        id_name = self.header[self.id_place]
        if task.kind == "regression" or len(task.targets) > 1:
            return Form("number", [id_name, *task.targets], 0, list(range(task.width)), self.labels, self.first_id)
        names = self.labels[0]
        return Form("per_class", [id_name, *names], 0, list(range(len(names))), self.labels, self.first_id)


def find_form(task: Task, train: Table, id_name: str | None, sample: Reader | None, listener: Listener) -> Form:
    shape: Shape = METRICS[task.metric].answer
    labels = [_as_written(train, target, known) for target, known in zip(task.targets, task.labels, strict=False)]
    if sample is None:
        by_class = shape == "probability" and task.kind != "binary"
        names = labels[0] if by_class else task.targets
        spare = next(name for n in itertools.count() if (name := "id" + "_" * n) not in names)
        return Form("per_class" if by_class else shape, [id_name or spare, *names], 0, list(range(len(names))), labels)
    id_place = find_id_place(sample, id_name)
    asked = [name for i, name in enumerate(sample.names) if i != id_place]
    rows = sample.glance(Wanted(text=[sample.names[id_place], *asked[: len(task.targets)]]))
    form = Form(shape, sample.names, id_place, [], labels)
    if id_name is None:
        form.first_id = int(rows.numbers(sample.names[id_place])[0])
    if len(task.targets) == 1 < len(asked) and task.kind != "regression":
        form.shape, form.order = "per_class", _class_order(task, asked, sample.name)
        return form
    if len(asked) != len(task.targets):
        raise DataError(
            f"{sample.name} asks for {listed(asked)}, but the targets are {listed(task.targets)}. Correct --target."
        )
    if shape == "probability" and task.kind != "binary":
        raise DataError(
            f"{task.metric} needs a column for each of the {task.width} classes, but {sample.name} has only "
            f"{quoted(asked[0])}. Choose the competition's --metric."
        )
    named = [Names(task.targets).find(name) for name in asked]
    by_name = set(named) == set(task.targets)
    form.order = [task.targets.index(name or "") for name in named] if by_name else list(range(len(asked)))
    if len(asked) > 1 and not by_name:
        listener.notice(
            f"{sample.name} does not name the targets: {listed(asked)} get {listed(task.targets)}, in that order."
        )
    if shape == "ranking" and any(" " in label for label in labels[0]):
        listener.notice(
            "Some labels hold spaces, which also separate ranked labels. Check how the competition wants them."
        )
    elif shape in ("label", "ranking"):
        for name, target in zip(asked, form.order, strict=True):
            cells = {cell.strip() for cell in set(rows.columns[name])}
            shown = {word for cell in cells for word in cell.split()} if shape == "ranking" else cells - {""}
            form.labels[target] = _as_in_sample(
                labels[target], shown, f"{sample.name}, column {quoted(name)}", listener
            )
    return form


def _as_written(train: Table, target: str, labels: list[str]) -> list[str]:
    written = train.written(target)
    spellings, vocabulary = list(labels), Vocabulary(labels)
    for i in np.argsort(written.counts(), kind="stable"):
        if (place := vocabulary.find(written.values[i])) >= 0:
            spellings[place] = written.values[i].strip()
    return spellings


def _as_in_sample(labels: list[str], shown: set[str], where: str, listener: Listener) -> list[str]:
    for respell in RESPELLINGS:
        spelled = [respell(label) for label in labels]
        if shown <= set(spelled) and len(set(spelled)) == len(labels):
            return spelled
    spelled, vocabulary = list(labels), Vocabulary(labels)
    for cell in sorted(shown):
        if (place := vocabulary.find(cell)) >= 0:
            spelled[place] = cell
    if strangers := sorted(shown - set(spelled)):
        listener.notice(
            f"{where} holds {listed(strangers, 3)}, not the labels {listed(labels)}. Is the metric the right one?"
        )
    return spelled


def _shared_start(names: list[str]) -> int:
    places = zip(*names, strict=False)
    return sum(1 for _ in itertools.takewhile(lambda letters: len(set(letters)) == 1, places))


def _class_order(task: Task, asked: list[str], sample_name: str) -> list[int]:
    """Columns are named by the label, perhaps between a shared prefix and suffix, or with other punctuation."""
    labels = task.labels[0]
    prefix, suffix = _shared_start(asked), _shared_start([name[::-1] for name in asked])
    for respell in (str, lambda text: re.sub(r"[\W_]+", "_", text).strip("_")):
        vocabulary = Vocabulary([respell(label) for label in labels])
        for end, start in itertools.product(range(min(suffix, 40) + 1), range(min(prefix, 80) + 1)):
            order = [vocabulary.find(respell(name[start : len(name) - end])) for name in asked]
            if sorted(order) == list(range(len(labels))):
                return order
    raise DataError(
        f"The columns of {sample_name} ({listed(asked)}) are not the classes of {quoted(task.targets[0])} "
        f"({listed(labels)}). Check --target; if a class has no training rows, list all of them in dataset.labels."
    )
