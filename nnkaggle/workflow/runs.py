"""`runs`: this folder's runs and submissions, with their held-out and leaderboard scores."""

import os
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from nnkaggle.dataset.sources import Source
from nnkaggle.errors import DataError, RunError
from nnkaggle.kaggle import ledger
from nnkaggle.kaggle.client import Kaggle
from nnkaggle.kaggle.ledger import Submission
from nnkaggle.listener import Listener
from nnkaggle.outputs import run_folder, run_index, swap
from nnkaggle.workflow.stored import Stored


@dataclass
class ListedRun:
    folder: str
    trained_at: datetime
    status: Literal["ok", "synthetic", "stale", "damaged"] = "damaged"
    metric: str | None = None
    score: float | None = None  # held out; None once the training data has changed
    public_score: float | None = None  # of the submission file as it is now


@dataclass
class History:
    runs: list[ListedRun]
    submissions: list[Submission]


def runs(*, refresh: bool = False, listener: Listener | None = None) -> History:
    """Newest first. Only `refresh` uses the network: it asks Kaggle about the submissions that have no result yet."""
    if refresh:
        for slug in {sent.competition for sent in ledger.submissions() if sent.status in ("unconfirmed", "pending")}:
            with ledger.holding():
                ledger.catch_up(slug, Kaggle(slug, listener or Listener()).submissions())
    sent = ledger.submissions()
    listing = [_describe(folder, sent) for folder in run_folders()]
    return History(sorted(listing, key=lambda run: run.trained_at, reverse=True), sent)


def run_folders() -> list[Path]:
    """Those trained from here, newest first, then any others under runs/."""
    folders = [*(Path(entry.folder) for entry in run_index.known_runs()), *sorted(Path("runs").glob("*"))]
    return [folder for folder in dict.fromkeys(folders) if os.path.exists(folder / run_folder.WEIGHTS)]


def _describe(folder: Path, sent: list[Submission]) -> ListedRun:
    weights, file = folder / run_folder.WEIGHTS, folder / run_folder.SUBMISSION
    with swap.holding(folder, run_folder.FILES):
        run = ListedRun(folder.as_posix(), datetime.fromtimestamp(int(weights.stat().st_mtime), UTC))
        try:
            stored = Stored.load(weights)
            run.metric = stored.trained.evaluation.metric
            digest = Source(file).digest() if sent and file.exists() else None
            scores = (one.public_score for one in sent if one.digest == digest and one.status == "complete")
            run.public_score = next(scores, None)
            run.status = "stale"
            stored.refuse_changed_data()
        except RunError, DataError:
            return run
    run.status, run.score = "synthetic" if stored.trained.synthetic else "ok", stored.trained.evaluation.score
    return run
