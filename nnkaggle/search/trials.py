"""The record of a search, and Optuna's proposals for what to try next."""

from pathlib import Path
from typing import Literal

import msgspec
import numpy as np
import optuna
from optuna.distributions import BaseDistribution, FloatDistribution
from optuna.trial import TrialState

from nnkaggle.errors import OutputError
from nnkaggle.search.space import Choice

RANDOM_TRIALS = 8  # before the sampler starts to learn from the scores
PEERS = 4  # earlier trials needed to call one weak


class Trial(msgspec.Struct):
    batch: int
    settings: Choice  # of the first trial: none
    state: Literal["waiting", "complete", "pruned", "failed"] = "waiting"
    score: float | None = None  # of a complete one
    merits: list[float] = []  # the mean over the folds so far, after each; signed so that more is better
    seconds: float = 0.0  # of one worker
    fault: str | None = None


class Record(msgspec.Struct):
    """What a search needs to go on after an interruption."""

    subject: str  # a digest of the config, the data and the version
    trials: list[Trial]
    seconds: float = 0.0

    @classmethod
    def read(cls, path: Path) -> Record | None:
        try:
            return msgspec.json.decode(path.read_bytes(), type=cls) if path.exists() else None
        except msgspec.MsgspecError:
            raise OutputError(
                f"{path} is damaged, or no search's record. Delete it, or name another --output."
            ) from None

    def is_weak(self, trial: Trial) -> bool:
        """Below the median of those that got as far. Only earlier batches count, so timing changes nothing."""
        step = len(trial.merits) - 1
        peers = [other.merits[step] for other in self.trials if other.batch < trial.batch and len(other.merits) > step]
        return len(peers) >= PEERS and trial.merits[step] < float(np.median(peers))

    def add_batch(self, size: int, space: dict[str, BaseDistribution], start: Choice, sign: int, seed: int) -> None:
        """The study is rebuilt from the record each time, so a resumed search proposes what an unbroken one would."""
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        try:
            seed = int(np.random.default_rng([seed, len(self.trials)]).integers(2**32))
            sampler = optuna.samplers.TPESampler(n_startup_trials=RANDOM_TRIALS, seed=seed)
            study = optuna.create_study(direction="maximize", sampler=sampler)
            study.add_trials(
                optuna.trial.create_trial(
                    state=TrialState.PRUNED if trial.score is None else TrialState.COMPLETE,
                    value=None if trial.score is None else sign * trial.score,
                    params=trial.settings or start,
                    distributions=space,
                    intermediate_values=dict(enumerate(trial.merits)),
                )
                for trial in self.trials
                if trial.settings or start
            )
            proposals = [study.ask(space).params for _ in range(size)]
        finally:
            optuna.logging.set_verbosity(verbosity)
        batch = self.trials[-1].batch + 1
        self.trials += [Trial(batch, {key: _tidy(choice[key], space[key]) for key in space}) for choice in proposals]


def _tidy(value: float, span: BaseDistribution) -> float:
    """Three digits are all that a config needs."""
    return min(max(float(f"{value:.3g}"), span.low), span.high) if isinstance(span, FloatDistribution) else value
