"""`evaluate`: a run's held-out score, or its score on any labelled file."""

import numpy as np

from nnkaggle.dataset.ids import ids_of
from nnkaggle.dataset.reader import Reader, TableSource, Wanted
from nnkaggle.errors import DataError
from nnkaggle.features.audit import Audit
from nnkaggle.files import StrPath
from nnkaggle.folds.pool import one_blas_thread
from nnkaggle.listener import Listener
from nnkaggle.task import evaluation
from nnkaggle.task.evaluation import Evaluation, Scored
from nnkaggle.workflow.stored import Stored, find_weights
from nnkaggle.workflow.unlabelled import finite


def evaluate(
    input: TableSource | None = None,
    *,
    weights: StrPath | None = None,
    config: StrPath | None = None,
    encoding: str | None = None,
    dates: str | None = None,
    listener: Listener | None = None,
) -> Evaluation:
    """With `input`, `held_out` is False if any of its rows were trained on."""
    listener = listener or Listener()
    with listener.timed("load"):
        stored = Stored.load(find_weights(weights, config, listener))
    if stored.trained.synthetic:
        listener.notice("This run was trained on synthetic data.")
    with listener.timed("score"):
        if input is not None:
            return _on_file(stored, stored.reader(input, encoding, dates), listener)
        if not stored.refuse_changed_data() and stored.trained.digests:
            listener.notice("The training file is not at hand, so this is the score as it was at training time.")
        return stored.trained.evaluation


def _on_file(stored: Stored, reader: Reader, listener: Listener) -> Evaluation:
    trained = stored.trained
    task, known, weight_column = trained.task, trained.fingerprints, trained.config.dataset.weight
    needed = trained.plan.wanted(*task.targets)
    spare = [*known.other_columns, *known.id_columns, *([] if weight_column is None else [weight_column])]
    table = reader.read(
        Wanted([*needed.text, *known.id_columns], [*needed.parsed, *spare], set(spare) - set(needed.parsed))
    )
    for column in set(known.id_columns) & set(table.columns):
        ids_of(table, column)
    truth, values = task.truth(table), trained.lexicon.read(trained.plan, table)
    audit = Audit(trained.plan, trained.lexicon, trained.habits)
    audit.add(table, values)
    audit.conclude(listener)
    with one_blas_thread():
        predictions = finite(trained.predict(values), table.at)
    scored = Scored.by_rule(task, trained.rule, predictions, truth, table.weights(weight_column))
    result = evaluation.evaluate(task, [scored], [], reader.name)
    if np.isnan(result.score):
        raise DataError(
            f"{reader.name}: the target never varies, so {task.metric} is undefined. Give a file with more rows."
        )
    result.training_rows = int(known.found_in(table).sum())
    if result.training_rows:
        result.held_out = False
        listener.notice(
            f"{result.training_rows:,} of the {len(table):,} rows of {reader.name} were trained on, "
            "so this score is not held out."
        )
    return result
