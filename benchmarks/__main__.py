"""python -m benchmarks FOLDER [CASE]..."""

import os
import tempfile
from contextlib import chdir
from pathlib import Path

import click

from benchmarks import contests, scale, small

CASES = ("contests", "classics", "startup", "loop", "million", "stream", "shapes")


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@click.argument("cases", nargs=-1, type=click.Choice([*CASES, "tune"]))
@click.option("--peer", "peers", multiple=True, default=["catboost"], help="catboost, lightgbm, realmlp or none.")
@click.option("--only", multiple=True, help="A competition whose slug ends so.")
@click.option("--seed", default=0, help="nnkaggle's seed in the contests.")
def main(folder: Path, cases: tuple[str, ...], peers: tuple[str, ...], only: tuple[str, ...], seed: int) -> None:
    """FOLDER holds downloaded competitions, one subfolder for each slug. Without CASES, all but tune run."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    rivals = [peer for peer in peers if peer != "none"]
    jobs = {
        "contests": lambda: contests.compare(folder, only, rivals, seed),
        "tune": lambda: contests.tune(folder, only),
        "classics": lambda: small.classics(folder),
        "startup": lambda: small.startup(folder),
        "loop": small.loop,
        "million": lambda: scale.million(rivals),
        "stream": scale.stream,
        "shapes": scale.shapes,
    }
    for case in cases or CASES:
        print(f"\n{case}", flush=True)
        with tempfile.TemporaryDirectory() as work, chdir(work):
            jobs[case]()


main()
