"""Writing to the terminal: results to standard output, everything else to standard error."""

import os
import re
import sys
import time
from collections.abc import Sequence
from typing import Any, NoReturn

import click

from nnkaggle.listener import Listener

# Control and direction characters in a column name or label must not steer the terminal.
_UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u200e\u200f\u2028-\u202e\u2066-\u2069]")
QUIET_SECONDS = 0.5  # work that ends sooner shows no progress


def say(text: str = "", err: bool = False, nl: bool = True) -> None:
    """A closed pipe neither stops the work nor changes the exit status."""
    stream = sys.stderr if err else sys.stdout
    if stream is None:
        return
    encoding = stream.encoding or "utf-8"
    safe = _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)
    try:
        click.echo(safe.encode(encoding, "backslashreplace").decode(encoding), err=err, nl=nl)
    except OSError as fault:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())  # or Python tries again, and complains, at exit
        if not err and not isinstance(fault, BrokenPipeError):
            raise


def say_json(value: Any) -> None:
    import json

    import msgspec

    # Through msgspec, which writes NaN as null; then json, which escapes all that is not ASCII.
    say(json.dumps(json.loads(msgspec.json.encode(value, enc_hook=str))))


def say_table(rows: Sequence[Sequence[object]], text_columns: int = 1) -> None:
    """The first `text_columns` are aligned left, and the rest right."""
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = [cell.ljust(widths[i]) if i < text_columns else cell.rjust(widths[i]) for i, cell in enumerate(row)]
        say("  " + "  ".join(padded).rstrip())


def one_line(value: object) -> str:
    return str(value).replace("\n", "\\n")


def figure(value: float | None) -> str:
    if value is None or value != value:
        return "undefined"
    return f"{value:.4f}" if 0.01 <= abs(value) < 1000 or not value else f"{value:.6g}"


def fail(message: str, status: int = 1) -> NoReturn:
    say(("\n" if status == 130 else "Error: ") + message, err=True)
    raise click.exceptions.Exit(status)


class Console(Listener):
    """Shows notices as they come, and progress on a terminal."""

    def __init__(self) -> None:
        super().__init__()
        self.next_draw, self.drawn = time.monotonic() + QUIET_SECONDS, False

    def notice(self, text: str) -> None:
        super().notice(text)
        self._clear()
        say(one_line(text), err=True)

    def progress(self, label: str, fraction: float) -> None:
        if fraction >= 1:
            self._clear()
        elif time.monotonic() > self.next_draw and sys.stderr and sys.stderr.isatty():
            self.next_draw, self.drawn = time.monotonic() + 0.1, True
            click.echo(f"\r{label} [{'#' * int(30 * fraction):-<30}] {fraction:4.0%}\x1b[K", nl=False, err=True)

    def _clear(self) -> None:
        if self.drawn:
            self.drawn = False
            click.echo("\r\x1b[K", nl=False, err=True)
