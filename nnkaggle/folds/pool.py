"""Running fits side by side on this machine."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Protocol

from threadpoolctl import threadpool_limits

from nnkaggle.config.schema import Adam, Config
from nnkaggle.folds.fit import Fitted, Problem, fit
from nnkaggle.folds.forks import Progress, run_forked
from nnkaggle.folds.splits import Split

type Job = tuple[Config, Split]
THREADED_FROM = 2_000  # rows
SMALL_CELLS = 1_000  # of a table whose fits are over before workers could start
LARGE_ROWS = 250_000  # from here the steps are so long that threads are as fast as processes, in less memory


class Pool(Protocol):
    workers: int

    def fit_all(self, jobs: Sequence[Job], progress: Progress) -> list[Fitted]:
        """The fits, in the jobs' order."""


def cores() -> int:
    return os.process_cpu_count() or 1


def threads(rows: int, jobs: int | None) -> int:
    """For predicting. On few rows, threads would only take turns."""
    return (jobs or cores()) if rows >= THREADED_FROM else 1


def may_fork() -> bool:
    # Short steps keep threads waiting for Python's lock, so processes are faster. Forking is safe only on Linux,
    # and only where no other thread runs, which rules out a notebook.
    return sys.platform == "linux" and threading.active_count() == 1


class LocalPool:
    def __init__(self, problem: Problem, workers: int | None) -> None:
        self.problem, self.workers = problem, workers or cores()

    def fit_all(self, jobs: Sequence[Job], progress: Progress) -> list[Fitted]:
        config, split = jobs[0]
        cells = len(split.train) * len(config.features)
        small = cells < (SMALL_CELLS if isinstance(config.optimizer, Adam) else 20 * SMALL_CELLS)
        workers = 1 if small else min(self.workers, len(jobs))
        run = run_forked if workers > 1 and may_fork() and len(split.train) < LARGE_ROWS else run_all
        return run(lambda job, tick: fit(self.problem, *job, tick), jobs, workers, progress)


def run_all[Item, Result](
    work: Callable[[Item, Progress], Result], items: Sequence[Item], workers: int, progress: Progress = lambda _: None
) -> list[Result]:
    done, stopped = [0.0] * len(items), threading.Event()

    def run(i: int) -> Result:
        def tick(share: float) -> None:
            if stopped.is_set():
                raise CancelledError
            done[i] = share
            if workers == 1:
                progress(sum(done) / len(done))

        return work(items[i], tick)

    workers = min(workers, len(items))
    if workers == 1:
        return [run(i) for i in range(len(items))]
    with ThreadPoolExecutor(workers) as executor:
        try:
            futures = [executor.submit(run, i) for i in range(len(items))]
            while (state := wait(futures, 0.1, FIRST_EXCEPTION)).not_done and not any(
                f.exception() for f in state.done
            ):
                progress(sum(done) / len(done))
            return [future.result() for future in futures]
        finally:
            stopped.set()
            executor.shutdown(cancel_futures=True)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Parallel folds use the cores better than parallel products, and the result no longer depends on their number."""
    with threadpool_limits(1, user_api="blas"):
        yield
