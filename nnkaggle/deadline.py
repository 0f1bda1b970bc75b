"""A time limit for the libraries that would wait for ever."""

import threading
from collections.abc import Callable
from concurrent.futures import Future


def within[T](seconds: float, work: Callable[[], T]) -> T:
    """Its result or its error, else TimeoutError. It works in a thread that can be left behind."""
    outcome: Future[T] = Future()

    def attempt() -> None:
        try:
            outcome.set_result(work())
        except Exception as fault:
            outcome.set_exception(fault)

    threading.Thread(target=attempt, daemon=True).start()
    return outcome.result(seconds)
