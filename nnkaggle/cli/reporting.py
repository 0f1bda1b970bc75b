"""The report command."""

from typing import Any

import click

import nnkaggle
from nnkaggle.cli import options
from nnkaggle.cli.terminal import Console, one_line, say


@click.command()
@options.stored_run
@click.option("--output", metavar="FILE", help="Where to write the page.  [default: report.html in the run folder]")
@options.data
def report(**given: Any) -> None:
    """Write an HTML page on what a run learned (extra: report)."""
    say(f"Wrote {one_line(nnkaggle.report(**given, listener=Console()))}")


COMMANDS = [report]
