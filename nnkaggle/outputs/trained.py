"""A trained model: everything that the weights file holds."""

from functools import cached_property

import msgspec
import numpy as np

from nnkaggle.arrays import Array
from nnkaggle.config.schema import Config
from nnkaggle.dataset.fingerprints import Fingerprints
from nnkaggle.features.audit import Habits
from nnkaggle.features.values import Lexicon, Plan, Values
from nnkaggle.folds.fit import FoldModel
from nnkaggle.folds.pool import run_all, threads
from nnkaggle.outputs.submission import Form
from nnkaggle.task.decisions import Rule
from nnkaggle.task.evaluation import Evaluation
from nnkaggle.task.task import Task


class Trained(msgspec.Struct, dict=True):
    config: Config
    task: Task
    lexicon: Lexicon
    habits: Habits
    fold_models: list[FoldModel]
    refitted: FoldModel | None
    rule: Rule
    form: Form
    evaluation: Evaluation
    fingerprints: Fingerprints
    digests: list[str]  # SHA-256 of the training file and each extra file; none for DataFrames
    synthetic: bool

    @cached_property
    def plan(self) -> Plan:
        return Plan(self.config.features)

    @property
    def submitted(self) -> list[FoldModel]:
        return [self.refitted] if self.refitted else self.fold_models

    def predict(self, values: Values, index: Array | None = None, jobs: int | None = None) -> Array:
        """The mean prediction of the submitted models."""

        def by_one(model: FoldModel, _: object) -> Array:
            return model.predict(self.config, self.task, model.encoding.inputs(self.plan, values, index))

        rows = values.rows if index is None else len(index)
        total = np.zeros((rows, self.task.width))
        for start in range(0, len(self.submitted), 8):
            for predictions in run_all(by_one, self.submitted[start : start + 8], threads(rows, jobs)):
                total += predictions
        return total / len(self.submitted)

    def verify(self) -> None:
        """Raise if the parts do not fit together, by taking a blank row through all of them."""
        blank = Values(1)
        for name, use in self.plan.reads:
            if use == "number":
                blank.numbers[name] = np.array([np.nan])
            elif use == "text" and name in self.lexicon.values:
                blank.codes[name] = np.array([-1], dtype=np.int32)
            elif name in self.lexicon.words:
                blank.words[name] = np.array([[-1]], dtype=np.int32)
        for model in (*self.fold_models, *self.submitted):
            net = model.net(self.config, self.task)
            outputs = (net.shapes[-1][1],)
            if model.parameters.shape != (net.size,) or model.center.shape != outputs or model.spread.shape != outputs:
                raise ValueError("an array has the wrong shape")
            if not np.isfinite(model.parameters).all():
                raise ValueError("its parameters are not finite")
            means = model.encoding.means.shape
            if len(model.encoding.labels(self.lexicon)) != model.inputs or means not in ((0,), (model.inputs,)):
                raise ValueError("an array has the wrong shape")
        model = self.submitted[0]
        predictions = model.predict(self.config, self.task, model.encoding.inputs(self.plan, blank))
        if len(self.form.columns(self.task, self.rule, np.array([""], dtype=object), predictions)) != len(
            self.form.header
        ):
            raise ValueError("its submission form does not fit its outputs")
