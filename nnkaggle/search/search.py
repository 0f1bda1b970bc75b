"""Running trials, a batch at a time, within a budget."""

import math
import multiprocessing
import queue
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import numpy as np
from optuna.distributions import BaseDistribution

from nnkaggle.config.schema import Config
from nnkaggle.errors import ConfigError, TrainingError
from nnkaggle.files import write_text
from nnkaggle.folds.fit import Fitted, Problem, settle
from nnkaggle.folds.forks import Progress, run_forked
from nnkaggle.folds.held_out import HeldOut
from nnkaggle.folds.pool import Pool, may_fork, run_all
from nnkaggle.folds.splits import Split
from nnkaggle.listener import Listener
from nnkaggle.search.space import Choice, choice_of
from nnkaggle.search.trials import Record, Trial
from nnkaggle.task.metrics import METRICS

BATCH = 8  # trials proposed together; more only if there are more workers
QUIET_SECONDS = 10  # between notices, while nothing better is found


class OutOfTime(Exception):
    pass


@dataclass
class Search:
    problem: Problem
    splits: list[Split]
    pool: Pool
    config_for: Callable[[Choice], Config]
    record: Record
    path: Path  # of the record
    began: float  # on the monotonic clock, moved back by the time spent before an interruption
    trials: float
    seconds: float
    rematch_fits: int  # for each side; time is kept back for them
    listener: Listener
    done: int = field(init=False)
    best: Trial = field(init=False)  # the earliest, of equals

    @property
    def sign(self) -> int:
        return 1 if METRICS[self.problem.task.metric].higher_is_better else -1

    def run(self, space: dict[str, BaseDistribution]) -> None:
        record, start = self.record, self.config_for({})
        self._save()
        if record.trials[0].state == "waiting":
            record.trials[0] = self._try(0, self._show)
            self._save()
        place, told, told_at = choice_of(start, space), None, 0.0
        while self._time_left(0) > 0 and (self._waiting() or len(record.trials) < self.trials):
            if not self._waiting():
                record.add_batch(max(BATCH, self.pool.workers), space, place, self.sign, start.seed)
            with suppress(OutOfTime):
                self._try_all(self._waiting())
            if self.best is not told or record.seconds > told_at + QUIET_SECONDS:
                told, told_at = self.best, record.seconds
                self.listener.notice(
                    f"Trial {self.done}, {told_at:.0f} s: the best {start.metric} is {told.score:.5g}, "
                    f"from {record.trials[0].score:.5g}."
                )
            if self._waiting():  # time ran out
                break
        self.listener.progress("Searching", 1)
        if self.done == 1 < self.trials:
            self.listener.notice("There was no time for a second trial and its confirmation. Raise --seconds.")

    def _waiting(self) -> list[int]:
        return [i for i, trial in enumerate(self.record.trials) if trial.state == "waiting" and i < self.trials]

    def _try_all(self, numbers: list[int]) -> None:
        """Side by side. Workers hand in each trial as it ends, so that an interruption loses only those under way."""
        workers = min(self.pool.workers, len(numbers))
        forking = workers > 1 and may_fork()  # never with a cluster, whose client runs a thread
        ended = multiprocessing.get_context("fork").SimpleQueue() if forking else queue.SimpleQueue[tuple[int, Trial]]()

        def work(number: int, tick: Progress) -> None:
            with suppress(OutOfTime):
                ended.put((number, self._try(number, tick)))

        def collect(_: float) -> None:
            while not ended.empty():
                number, self.record.trials[number] = ended.get()
                self._save()
            self._show(0)
            if self._time_left(0) <= 0:  # a forked worker does not see the best trial change
                raise OutOfTime

        (run_forked if forking else run_all)(work, numbers, workers, collect)
        collect(1)

    def _try(self, number: int, tick: Progress) -> Trial:
        """The starting config's folds run side by side, and to the end. Other trials go a fold at a time."""
        trial, began = msgspec.structs.replace(self.record.trials[number], merits=[]), time.monotonic()
        step = 1 if number else len(self.splits)

        def watch(_: float) -> None:
            tick(0)
            if number and self._time_left(time.monotonic() - began) <= 0:
                raise OutOfTime

        try:
            watch(0)
            config, fits, merits = self.config_for(trial.settings), list[Fitted](), list[float]()
            while len(fits) < len(self.splits) and not (merits and self.record.is_weak(trial)):
                splits = self.splits[len(fits) :][:step]
                for split, fit in zip(splits, self.pool.fit_all([(config, s) for s in splits], watch), strict=True):
                    fits.append(fit)
                    merits.append(self._merit(config, split, fit))
                    trial.merits.append(float(np.mean(merits)))
            trial.state = "pruned"
            if len(fits) == len(self.splits):
                held = HeldOut.of_models(self.problem, config, self.splits, settle(self.splits, fits), jobs=1)
                trial.score, trial.state = held.evaluation("").score, "complete"
        except (ConfigError, TrainingError) as fault:
            if not number:
                raise
            trial.state, trial.fault, trial.merits = "failed", str(fault), []
        trial.seconds = (time.monotonic() - began) * min(step, self.pool.workers)
        return trial

    def _merit(self, config: Config, split: Split, fit: Fitted) -> float:
        """Scored as a holdout, and stopped at its own best point: it only ranks trials. 0 where it has no score."""
        if not self.problem.weight[split.held].any():
            return 0.0
        [scored] = HeldOut.of_models(self.problem, config, [split._replace(fold=0)], settle([split], [fit]), 1).scored()
        return self.sign * float(np.nan_to_num(scored.score(self.problem.task)))

    def _time_left(self, running: float) -> float:
        """With enough kept back for a rematch, also if the winner is a trial that has run this long."""
        work = self.record.trials[0].seconds + max(self.best.seconds, running)
        rematch = work / len(self.splits) * self.rematch_fits / min(self.pool.workers, 2 * self.rematch_fits)
        return self.seconds - (time.monotonic() - self.began) - rematch

    def _show(self, _: float) -> None:
        share = max(self.done / self.trials, (time.monotonic() - self.began) / self.seconds)
        self.listener.progress(f"Trial {self.done + 1}", min(share, 0.99))

    def _save(self) -> None:
        trials = self.record.trials
        self.done = sum(trial.state != "waiting" for trial in trials)
        self.best = max(trials, key=lambda trial: -math.inf if trial.score is None else self.sign * trial.score)
        self.record.seconds = time.monotonic() - self.began
        write_text(self.path, msgspec.json.encode(self.record).decode())
