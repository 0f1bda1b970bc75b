"""The command line, and the only part that prints. Commands import their workflow when they run."""

import gc
import os

import click

from nnkaggle import __version__
from nnkaggle.cli import improving, modelling, round_trip, terminal
from nnkaggle.errors import NnkaggleError


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except NnkaggleError as fault:
            terminal.fail(str(fault))
        except MemoryError:
            terminal.fail("Out of memory. Lower --jobs, or use fewer rows, features or hidden units.")
        except KeyboardInterrupt:
            terminal.fail("Interrupted. No file is left half-written.", status=130)
        except OSError as fault:
            terminal.fail(f"{fault.filename or 'Input or output failed'}: {fault.strerror or fault}.")


@click.group(
    cls=Commands,
    commands=[*modelling.COMMANDS, *round_trip.COMMANDS, *improving.COMMANDS],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, message="nnkaggle %(version)s")
def main() -> None:
    """Turn a Kaggle competition's files into a submission, with a small neural net.

    Start with `nnkaggle demo`. Exit status: 0 done; 1 bad input, file or service; 2 wrong usage; 3 the score is
    worse than --require.
    """


def run() -> None:
    """The installed command. Start-up is most of a small job, so it tunes the process in ways a library may not."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # we would limit its threads anyway
    gc.set_threshold(200_000, 100, 100)  # importing pandas would set off hundreds of useless collections
    try:
        main(prog_name="nnkaggle")
    finally:
        gc.freeze()  # nor is the last one, at exit, of any use
