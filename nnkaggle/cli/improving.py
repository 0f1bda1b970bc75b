"""The commands that help to improve an entry: report and tune."""

import shlex
from typing import Any

import click

import nnkaggle
from nnkaggle.cli import options
from nnkaggle.cli.terminal import Console, one_line, say, say_json


@click.command()
@options.stored_run
@click.option("--output", metavar="FILE", help="Where to write the page.  [default: report.html in the run folder]")
@options.data
def report(**given: Any) -> None:
    """Write an HTML page on what a run learned (extra: report)."""
    say(f"Wrote {one_line(nnkaggle.report(**given, listener=Console()))}")


@click.command()
@options.config_to_train
@click.option(
    "--trials",
    type=click.IntRange(min=1),
    metavar="N",
    help="Stop after this many; the config as it is counts as the first.  [default: 40, without --seconds]",
)
@click.option(
    "--seconds",
    type=click.FloatRange(min=0, min_open=True),
    metavar="S",
    help="Finish in about this time, the confirmation included.",
)
@click.option("--output", metavar="FILE", help="Where to write the config.  [default: <config's stem>-tuned.yaml]")
@options.data
@options.settings
@options.jobs
@options.scheduler
@options.as_json
def tune(as_json: bool, **given: Any) -> None:
    """Search for better settings, and write a config (extra: tune).

    The best trial must beat the starting config again on fresh folds, or the starting config is written. After
    Ctrl-C, the same command goes on where it stopped.
    """
    tuned = nnkaggle.tune(**given, listener=Console())
    if as_json:
        say_json(tuned)
        return
    for line in tuned.summary():
        say(one_line(line))
    say(one_line(f"Wrote {tuned.output}. Next: nnkaggle train --config {shlex.quote(str(tuned.output))}"))


COMMANDS = [report, tune]
