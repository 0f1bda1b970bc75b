"""The run folder's files, and the record of the run in scores.json."""

import os
from pathlib import Path

import msgspec

from nnkaggle.errors import OutputError
from nnkaggle.files import refuse_unwritable
from nnkaggle.folds.stopping import Curve
from nnkaggle.task.evaluation import Evaluation

CONFIG = "config.yaml"
SCORES = "scores.json"
HELD_OUT = "held_out_predictions.csv"
TEST = "test_predictions.csv"
WEIGHTS = "weights.npz"
SUBMISSION = "submission.csv"
FILES = (SCORES, CONFIG, HELD_OUT, TEST, WEIGHTS, SUBMISSION)


class Scores(Evaluation, kw_only=True):
    nnkaggle: str  # the version that wrote it
    train_score: float | None
    parameters: int
    synthetic: bool
    data: str | None  # the competition's folder or zip, from the run folder
    config: str | None = None  # the config file, likewise
    seconds: dict[str, float]  # by stage
    curves: list[Curve]  # for each fold model
    submission_digest: str = ""  # SHA-256, by which `submit` knows the run's own file, or a copy of it


def read_scores(folder: Path) -> Scores | None:
    """None where a weights file stands alone."""
    try:
        return msgspec.json.decode((folder / SCORES).read_bytes(), type=Scores)
    except OSError, msgspec.MsgspecError:
        return None


def holds_run(folder: Path) -> bool:
    whole = all(os.path.exists(folder / name) for name in (HELD_OUT, TEST, WEIGHTS))
    return whole or read_scores(folder) is not None


def refuse_foreign_files(folder: Path) -> None:
    """A run replaces an earlier run, but not a user's own file that happens to have one of our names."""
    refuse_unwritable(folder)
    present = [folder / name for name in FILES if os.path.exists(folder / name)]
    if foreign := [path for path in present if path.is_dir()] if holds_run(folder) else present:
        raise OutputError(
            f"{foreign[0]} is not from an nnkaggle run and would be lost. Move it, or choose another --out."
        )
