"""Running work in forked processes, which share the parent's data without a copy."""

import mmap
import multiprocessing
import os
import signal
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from multiprocessing.connection import wait
from typing import Any

from nnkaggle.errors import TrainingError

type Progress = Callable[[float], None]


def run_forked[Item, Result](
    work: Callable[[Item, Progress], Result], items: Sequence[Item], workers: int, progress: Progress
) -> list[Result]:
    """The results, in the items' order. No worker outlives the call, or its parent."""
    context, parent = multiprocessing.get_context("fork"), os.getpid()
    done = memoryview(mmap.mmap(-1, 8 * len(items))).cast("d")  # shared with the workers
    orders: dict[Any, Any] = {}  # each worker's pipe for item numbers, by its pipe for answers
    waiting, results = list(reversed(range(len(items)))), dict[int, Result]()

    def serve(inbox: Any, outbox: Any) -> None:
        def tick(share: float) -> None:
            done[i] = share
            if os.getppid() != parent:
                os._exit(1)

        try:
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C for all
            for parents_end in (*orders, *orders.values()):
                parents_end.close()
            while True:
                i = inbox.recv()
                try:
                    outbox.send((i, work(items[i], tick), None))
                except Exception as fault:
                    outbox.send((i, None, fault))
        finally:
            os._exit(0)

    with ExitStack() as cleanup:
        try:
            for _ in range(min(workers, len(items))):
                (inbox, order), (answers, outbox) = context.Pipe(duplex=False), context.Pipe(duplex=False)
                orders[cleanup.enter_context(answers)] = cleanup.enter_context(order)
                with inbox, outbox:
                    process = context.Process(target=serve, args=(inbox, outbox))
                    process.start()
                    cleanup.callback(process.join)
                    cleanup.callback(process.kill)
                order.send(waiting.pop())
            while len(results) < len(items):
                ready: Any
                for ready in wait(orders, 0.1):
                    i, results[i], fault = ready.recv()
                    if fault:
                        raise fault
                    if waiting:
                        orders[ready].send(waiting.pop())
                progress(sum(done) / len(items))
        except EOFError, BrokenPipeError:
            raise TrainingError("A worker was killed, perhaps for want of memory. Lower --jobs.") from None
    return [results[i] for i in range(len(items))]
