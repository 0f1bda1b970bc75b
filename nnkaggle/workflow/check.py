"""`check`: would Kaggle take this submission, and score it as meant?"""

from nnkaggle.config import strict
from nnkaggle.config.schema import Dataset, MetricName
from nnkaggle.dataset.competition import conventions_of
from nnkaggle.dataset.reader import Reader, TableSource
from nnkaggle.outputs.check import Checked, check_submission


def check(
    submission: TableSource, sample: TableSource, *, metric: str | None = None, encoding: str | None = None
) -> Checked:
    """Faults of the submission are in the result; a file that cannot be opened at all raises."""
    metric = strict.typed(metric, MetricName | None, "metric")
    conventions = conventions_of(Dataset(), encoding)
    example = Reader(sample, conventions, frame_name="the sample")
    given = Reader(submission, conventions, example.names, frame_name="the submission")
    if not set(given.names) & set(example.names):  # the sample's header may lie under a title
        example = Reader(sample, conventions, given.names, frame_name="the sample")
    return check_submission(given, example, metric)
