"""Timing whole processes."""

import os
import statistics
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

type Command = list[str | Path]


class Usage(NamedTuple):
    seconds: float
    megabytes: float  # resident, summed over the process and its workers, so shared pages count for each
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:7.2f} s {self.megabytes:5.0f} MB"


def nnkaggle(*arguments: str | Path) -> Command:
    return [Path(sys.executable).with_name("nnkaggle"), *arguments]


def rival(script: str, *arguments: str | Path) -> Command:
    return [sys.executable, Path(__file__).with_name("rivals") / script, *arguments]


def measure(*commands: Command) -> Usage:
    """One after another: their total time, the highest peak, and the last one's output."""
    usages = [_measure(command) for command in commands]
    return Usage(sum(usage.seconds for usage in usages), max(usage.megabytes for usage in usages), usages[-1].output)


def side_by_side(commands: dict[str, Command], turns: int) -> dict[str, Usage]:
    """The commands take turns, after one round to warm the disk cache. Prints medians, over the first one's."""
    rounds = [[measure(command) for command in commands.values()] for _ in range(turns + 1)][1:]
    results = {
        name: Usage(statistics.median(u.seconds for u in usages), max(u.megabytes for u in usages), usages[-1].output)
        for name, usages in zip(commands, zip(*rounds, strict=True), strict=True)
    }
    for name, usage in results.items():
        print(f"  {name:34}{usage}  x{usage.seconds / next(iter(results.values())).seconds:.2f}", flush=True)
    return results


def _measure(command: Command) -> Usage:
    peak, finished = 0, threading.Event()

    def sample() -> None:
        nonlocal peak
        while not finished.wait(0.03):
            with suppress(psutil.Error):
                own = psutil.Process(process.pid)
                peak = max(peak, sum(member.memory_info().rss for member in (own, *own.children())))

    start = time.perf_counter()
    process = subprocess.Popen(list(map(os.fspath, command)), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    threading.Thread(target=sample, daemon=True).start()
    output, errors = process.communicate()
    seconds = time.perf_counter() - start
    finished.set()
    if process.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{errors}")
    return Usage(seconds, peak / 1e6, output)
