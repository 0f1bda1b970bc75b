"""`check`: would Kaggle take this submission, and score it as meant?"""

from contextlib import suppress

from nnkaggle.config import strict
from nnkaggle.config.schema import Dataset, MetricName
from nnkaggle.dataset.competition import conventions_of
from nnkaggle.dataset.reader import Reader, TableSource
from nnkaggle.errors import RunError
from nnkaggle.outputs import run_folder
from nnkaggle.outputs.check import Checked, check_submission
from nnkaggle.outputs.trained import Trained
from nnkaggle.outputs.weights import load_weights


def check(
    submission: TableSource, sample: TableSource, *, metric: str | None = None, encoding: str | None = None
) -> Checked:
    """Faults of the submission are in the result; a file that cannot be opened at all raises.

    A run's own submission is held to that run's metric and labels, unless another metric is given.
    """
    metric = strict.typed(metric, MetricName | None, "metric")
    conventions = conventions_of(Dataset(), encoding)
    example = Reader(sample, conventions, frame_name="the sample")
    given = Reader(submission, conventions, example.names, frame_name="the submission")
    # The sample's header may lie under a title. But a first cell with digits is a row's id: there is no header.
    if not set(given.names) & set(example.names) and not any(map(str.isdigit, given.names[0])):
        example = Reader(sample, conventions, given.names, frame_name="the sample")
    run = _run_of(given)
    if run and run.form.header == example.names and metric in (None, run.task.metric):
        return check_submission(given, example, run.task.metric, run.form)
    return check_submission(given, example, metric)


def _run_of(submission: Reader) -> Trained | None:
    if submission.source and (path := submission.source.path.resolve()).name == run_folder.SUBMISSION:
        with suppress(RunError):  # no weights beside it, or another tool's
            return load_weights(path.with_name(run_folder.WEIGHTS))
    return None
