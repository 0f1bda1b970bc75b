"""Running fits on an existing Dask cluster: the same `fit` as the local pool, on other machines' threads."""

import logging
import pkgutil
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

from distributed import Client, KilledWorker
from threadpoolctl import threadpool_limits

from nnkaggle import __version__
from nnkaggle.deadline import within
from nnkaggle.errors import ServiceError, quoted
from nnkaggle.folds.fit import Fitted, Problem, fit
from nnkaggle.folds.forks import Progress
from nnkaggle.folds.pool import Job, run_all

CONNECT_SECONDS = 5
WORKER_SECONDS = 30  # to wait for a worker, when there is none
ATTEMPTS = 4  # if so many workers die under one fit, the fit is what kills them


@contextmanager
def connect(address: str, problem: Problem) -> Iterator[ClusterPool]:
    with ExitStack() as undo:
        # Dask logs each fault that is handled here, often with a traceback.
        for log in map(logging.getLogger, ("distributed", "distributed.client")):
            undo.callback(log.setLevel, log.level)
            log.setLevel(logging.CRITICAL)
        client = _client(address)
        undo.callback(client.close)
        yield ClusterPool(client, address, problem)


def _client(address: str) -> Any:
    try:
        # Despite its timeout, Dask waits for ever if the port is open but nothing answers.
        return within(CONNECT_SECONDS + 1, partial(Client, address, timeout=CONNECT_SECONDS, set_as_default=False))
    except Exception as fault:
        raise ServiceError(
            f"Cannot reach a Dask scheduler at {quoted(address)}: {str(fault).rstrip('.') or 'no answer'}. "
            "Give the address that `dask scheduler` printed, such as tcp://127.0.0.1:8786."
        ) from None


class ClusterPool:
    """Each worker gets a copy of the data under a key of its own, and the fits that name that key.

    Dask would drop the spare replicas of one shared key whenever a worker is idle, and then send them again.
    """

    def __init__(self, client: Any, address: str, problem: Problem) -> None:
        self.client, self.address, self.problem = client, address, problem
        self.copies: dict[str, Any] = {}  # by worker
        self.running: Counter[str] = Counter()
        self.choosing = threading.Lock()
        with self._scheduler_alive():
            self._refuse_other_version(None)
            threads = self._threads(lambda _: None)
            for worker in threads:
                with suppress(OSError):  # it has just died
                    self._refuse_other_version(worker)
            # Imported now, or `tune` would take the first fits' time for that of every fit.
            client.run(pkgutil.resolve_name, f"{__name__}:ATTEMPTS", on_error="ignore")
        self.workers = sum(threads.values())

    def fit_all(self, jobs: Sequence[Job], progress: Progress) -> list[Fitted]:
        return run_all(self._fit, jobs, self.workers, progress)

    def _fit(self, job: Job, tick: Progress) -> Fitted:
        for _ in range(ATTEMPTS):
            with self._scheduler_alive():
                if (fitted := self._attempt(job, tick)) is not None:
                    tick(1)
                    return fitted
        raise ServiceError(f"A fit was lost with its worker {ATTEMPTS} times. See the workers' logs, and their memory.")

    def _attempt(self, job: Job, tick: Progress) -> Fitted | None:
        """None if the worker died."""
        with self.choosing:
            threads = self._threads(tick)
            worker = min(threads, key=lambda name: self.running[name] / threads[name])
            if worker not in self.copies or self.copies[worker].status != "finished":
                try:
                    self._refuse_other_version(worker)
                    self.copies[worker] = self.client.scatter(self.problem, workers=[worker], hash=False)
                except OSError:
                    return None
            copy = self.copies[worker]
            self.running[worker] += 1
        try:
            # A worker that retires hands its data to another, and the fit must be free to follow.
            future = self.client.submit(_fit_here, copy, job, workers=[worker], allow_other_workers=True, pure=False)
            while not future.done() and copy.status == "finished":
                tick(0)
                time.sleep(0.01)
            fitted: Fitted | None = future.result() if future.done() else None
            return fitted
        except CancelledError, KilledWorker:
            tick(0)  # raises again if the cancelling was ours
            return None
        finally:
            with self.choosing:
                self.running[worker] -= 1

    def _threads(self, tick: Progress) -> dict[str, int]:
        """By worker, once there is one."""
        deadline = time.monotonic() + (WORKER_SECONDS if self.copies else CONNECT_SECONDS)
        while not (threads := dict(self.client.nthreads())):
            if time.monotonic() > deadline:
                raise ServiceError(f"The cluster has no workers. Start one with `dask worker {self.address}`.")
            tick(0)
            time.sleep(0.1)
        return threads

    def _refuse_other_version(self, worker: str | None) -> None:
        """Of a worker, else of the scheduler. The standard library does the asking, since nnkaggle may be missing."""
        ask, client = (pkgutil.resolve_name, "nnkaggle:__version__"), self.client
        try:
            version = client.run(*ask, workers=[worker])[worker] if worker else client.run_on_scheduler(*ask)
        except ImportError, AttributeError:
            version = None
        if version != __version__:
            raise ServiceError(
                f"The {'worker' if worker else 'scheduler'} at {worker or self.address} has "
                f"{f'nnkaggle {version}' if version else 'no nnkaggle'}, and this is version {__version__}. "
                "Install the same version there, and restart it."
            )

    @contextmanager
    def _scheduler_alive(self) -> Iterator[None]:
        try:
            yield
        except Exception as fault:
            if self.client.status == "running" and not isinstance(fault, OSError):
                raise
            raise ServiceError(f"Lost the Dask scheduler at {self.address}. Start it, and run this again.") from None


def _fit_here(problem: Problem, job: Job) -> Fitted:
    # Never undone: a worker's threads share the limit, and one that ended would lift it for the others.
    threadpool_limits(1, user_api="blas")
    return fit(problem, *job, lambda _: None)
