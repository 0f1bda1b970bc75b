"""Small jobs, where start-up is most of the time, and the training loop alone."""

import sys
from pathlib import Path

from benchmarks.timing import measure, nnkaggle, rival, side_by_side


def classics(folder: Path) -> None:
    for preset, slug in (("titanic", "titanic"), ("ghouls", "ghouls-goblins-and-ghosts-boo")):
        call = f"import nnkaggle; nnkaggle.train('{preset}.yaml', {str(folder / slug)!r})"
        commands = {
            f"train {preset}.yaml": nnkaggle("train", "--config", f"{preset}.yaml", "--data", folder / slug),
            "the same through the API": [sys.executable, "-c", call],
            "scikit-learn": rival(f"{preset}.py", folder / slug),
        }
        side_by_side(commands, turns=9)


def startup(folder: Path) -> None:
    measure(nnkaggle("train", "--config", "titanic.yaml", "--data", folder / "titanic"))
    for library, commands in {"pandas": ("predict", "evaluate"), "click": ("--help", "--version")}.items():
        floor = {f"import {library}": [sys.executable, "-c", f"import {library}"]}
        side_by_side(floor | {command: nnkaggle(command) for command in commands}, turns=15)


def loop() -> None:
    tools = ("nnkaggle", "scikit-learn", "pytorch", "products alone")
    for shape in (("32", "128", "32"), ("128", "128", "128"), ("256", "128", "512")):
        turns = [[float(measure(rival("loop.py", tool, *shape)).output) for tool in tools] for _ in range(5)]
        speeds = [max(column) for column in zip(*turns, strict=True)]  # other work can only slow a loop
        print("  {} inputs, {} hidden, batches of {}".format(*shape))
        for tool, speed in zip(tools, speeds, strict=True):
            print(f"    {tool:16}{speed:12,.0f} rows/s  ours x{speeds[0] / speed:.2f}", flush=True)
