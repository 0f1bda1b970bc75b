"""Running work in forked processes, which share the parent's data without a copy."""

import mmap
import multiprocessing
import os
import signal
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

from nnkaggle.errors import TrainingError

Progress = Callable[[float], None]
Item = TypeVar("Item")
Result = TypeVar("Result")


def run_forked(
    work: Callable[[Item, Progress], Result], items: Sequence[Item], workers: int, progress: Progress
) -> list[Result]:
    """The results, in the items' order. No worker outlives the call, or its parent."""
    context, parent = multiprocessing.get_context("fork"), os.getpid()
    done = memoryview(mmap.mmap(-1, 8 * len(items))).cast("d")  # shared with the workers
    waiting, results = list(reversed(range(len(items)))), dict[int, Result]()
    pipes: list[Any] = []
    processes = []

    def serve(pipe: Connection) -> None:
        def tick(share: float) -> None:
            done[i] = share
            if os.getppid() != parent:
                os._exit(1)

        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C for all
        for parents_end in pipes:
            parents_end.close()
        try:
            while True:
                i = pipe.recv()
                try:
                    answer = (i, work(items[i], tick), None)
                except Exception as fault:
                    answer = (i, None, fault)  # type: ignore[assignment]
                pipe.send(answer)
        finally:
            os._exit(0)  # without flushing the parent's buffers a second time

    try:
        for _ in range(min(workers, len(items))):
            ours, theirs = context.Pipe()
            pipes.append(ours)
            process = context.Process(target=serve, args=(theirs,))
            process.start()
            processes.append(process)
            theirs.close()
            ours.send(waiting.pop())
        while len(results) < len(items):
            for pipe in (pipes[pipes.index(ready)] for ready in wait(pipes, 0.1)):
                i, results[i], fault = pipe.recv()
                if fault:
                    raise fault
                if waiting:
                    pipe.send(waiting.pop())
            progress(sum(done) / len(items))
    except (EOFError, ConnectionError):
        raise TrainingError("A worker was killed, perhaps for want of memory. Lower --jobs.") from None
    finally:
        for process in processes:
            process.kill()
            process.join()
        for pipe in pipes:
            pipe.close()
    return [results[i] for i in range(len(items))]
