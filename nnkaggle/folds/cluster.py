"""Running fits on an existing Dask cluster: the same `fit` as the local pool, on other machines' threads."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, suppress
from typing import Any

from distributed import Client, KilledWorker
from threadpoolctl import threadpool_limits

from nnkaggle import __version__
from nnkaggle.errors import ServiceError, quoted
from nnkaggle.folds.fit import Fitted, Problem, fit
from nnkaggle.folds.pool import Job, Progress, run_all

CONNECT_SECONDS = 5
WORKER_SECONDS = 30  # to wait for a worker, when there is none
ATTEMPTS = 4  # if so many workers die under one fit, the fit is what kills them


@contextmanager
def connect(address: str, problem: Problem) -> Iterator["ClusterPool"]:
    dask_log = logging.getLogger("distributed")
    level = dask_log.level
    dask_log.setLevel(logging.CRITICAL)  # it logs a traceback for each fault that is handled here
    try:
        client = _client(address)
        try:
            yield ClusterPool(client, address, problem)
        finally:
            with suppress(OSError):
                client.close()
    finally:
        dask_log.setLevel(level)


def _client(address: str) -> Any:
    """Made in a thread that can be given up on: Dask waits for ever if the port is open but nothing answers."""
    made: Future[Client] = Future()

    def make() -> None:
        try:
            made.set_result(Client(address, timeout=CONNECT_SECONDS, set_as_default=False))  # type: ignore[no-untyped-call]
        except Exception as fault:
            made.set_exception(fault)

    threading.Thread(target=make, daemon=True).start()
    try:
        return made.result(CONNECT_SECONDS + 1)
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
            _refuse_other_versions("scheduler", {address: client.run_on_scheduler(_version_probe())})
            self.workers = sum(self._threads(lambda _: None).values())
            _refuse_other_versions("worker", client.run(_version_probe(), on_error="ignore"))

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
                    _refuse_other_versions("worker", self.client.run(_version_probe(), workers=[worker]))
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
        except (CancelledError, KilledWorker):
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


def _version_probe() -> Callable[[], str | None]:
    """A nested function travels as code, so it also runs where nnkaggle is missing."""

    def version() -> str | None:
        try:
            import nnkaggle
        except ImportError:
            return None
        return getattr(nnkaggle, "__version__", None)

    return version


def _refuse_other_versions(role: str, versions: dict[str, str | None]) -> None:
    for address, version in versions.items():
        if version != __version__:
            raise ServiceError(
                f"The {role} at {address} has {f'nnkaggle {version}' if version else 'no nnkaggle'}, and this is "
                f"version {__version__}. Install the same version there, and restart it."
            )
