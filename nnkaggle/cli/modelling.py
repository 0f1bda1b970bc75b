"""The core commands: from a competition's files to a checked submission."""

import math
import os
import shlex
import sys
from typing import Any

import click

import nnkaggle
from nnkaggle.cli import options, show
from nnkaggle.cli.terminal import Console, fail, one_line, say, say_json
from nnkaggle.errors import listed


@click.command()
def demo() -> None:
    """Run both classic recipes on synthetic files.

    Needs no account or download, and writes only under runs/synthetic-demo.
    """
    for name, run in nnkaggle.demo(Console()).items():
        say(f"== {name}, on synthetic data: these scores say nothing about the real competition ==")
        show.run(run)
        say()
    say("For the real files (download and submit need the kaggle extra and an account):")
    for slug, preset in (("titanic", "titanic.yaml"), ("ghouls-goblins-and-ghosts-boo", "ghouls.yaml")):
        say(f"  nnkaggle download {slug} && nnkaggle train --config {preset} && nnkaggle submit")


@click.command()
@click.argument("data", metavar="DIR|ZIP")
@click.option(
    "--metric", metavar="NAME", help="The competition's metric.  [default: Kaggle's after download, else the usual one]"
)
@click.option("--target", multiple=True, metavar="COLUMN", help="A column to predict. Repeatable.")
@click.option("--id", metavar="COLUMN", help="The test file's id column.")
@click.option("--output", metavar="FILE", help="Where to write the config.  [default: <folder name>.yaml]")
@options.settings
def init(**given: Any) -> None:
    """Write a config for any competition's files."""
    result = nnkaggle.init(**given, listener=Console())
    for line in result.summary:
        say(one_line(line))
    by_reason: dict[str, list[str]] = {}
    for name, reason in result.left_out.items():
        by_reason.setdefault(reason, []).append(name)
    for reason, names in by_reason.items():
        say(f"Left out {listed(names, 8)}: {reason}")
    say(one_line(f"Wrote {result.path}. Next: nnkaggle train --config {shlex.quote(str(result.path))}"))


@click.command()
@options.config_to_train
@options.data
@click.option("--out", metavar="DIR", help="The run folder.  [default: runs/<config's stem>]")
@options.settings
@options.jobs
@options.scheduler
@options.as_json
def train(as_json: bool, **given: Any) -> None:
    """Train, and write the submission and the weights."""
    run = nnkaggle.train(**given, listener=Console())
    if not as_json:
        show.run(run)
        return
    keys = "metric score baseline interval fold_scores rows method train_score parameters synthetic seconds"
    files = {"config": run.config, "weights": run.weights, "submission": run.submission}
    say_json({**{key: getattr(run.scores, key) for key in keys.split()}, **files, "notices": run.notices})


@click.command()
@options.stored_run
@click.option("--input", metavar="LABELLED.csv", help="Score this file, and not the run's held-out rows.")
@click.option(
    "--require", type=float, metavar="SCORE", help="Exit with 3 if the score is worse, and 1 if it is not held out."
)
@options.encoding
@options.dates
@options.as_json
def evaluate(require: float | None, as_json: bool, **given: Any) -> None:
    """Show a run's held-out score, or its score on a labelled file."""
    if require is not None and not math.isfinite(require):
        raise click.BadParameter("must be a finite number.", param_hint="--require")
    console = Console()
    result = nnkaggle.evaluate(**given, listener=console)
    if as_json:
        fields = {key: getattr(result, key) for key in result.__struct_fields__}
        say_json({**fields, "seconds": console.seconds, "notices": console.notices})
    else:
        show.evaluation(result)
    if require is not None and not result.held_out:
        fail("--require needs a held-out score, but --input holds training rows. Remove them, or leave --input out.")
    if require is not None and not result.meets(require):
        fail(f"{result.metric} {result.score:.10g} is worse than the required {require:.10g}.", status=3)


@click.command()
@options.stored_run
@click.option("--input", metavar="FILE", help="The rows to predict.  [default: the competition's test file]")
@click.option("--output", metavar="FILE|-", help="Where to write; - is standard output.")
@click.option("--probabilities", is_flag=True, help="Write the id and a column for each class.")
@options.data
@options.encoding
@options.dates
def predict(output: str | None, **given: Any) -> None:
    """Predict with a run's weights.

    Bare, it rewrites the run's submission. With --input or --probabilities it writes to --output, else to standard
    output, in the input's row order.
    """
    piped = output == "-" or (output is None and (given["input"] is not None or given["probabilities"]))
    try:
        stream = sys.stdout.buffer if sys.stdout else os.devnull
        written = nnkaggle.predict_to(stream if piped else output, **given, listener=Console())
    except BrokenPipeError:
        written = None  # the reader has all that it wants
    finally:
        say(nl=False)  # deals with what a failed stream still holds
    if written:
        say(f"Wrote {one_line(written)}")


@click.command()
@click.argument("submission")
@click.option("--sample", required=True, metavar="FILE", help="The competition's sample submission.")
@click.option(
    "--metric",
    metavar="NAME",
    help="Settles whether labels, probabilities or numbers are wanted.  [default: the run's, for a run's submission]",
)
@options.encoding
def check(**given: Any) -> None:
    """Find what Kaggle would refuse, or score as zero, in a submission."""
    checked = nnkaggle.check(**given)
    for notice in checked.notices:
        say(f"Notice: {one_line(notice)}", err=True)
    if not checked.ok:
        more = [f"and {len(checked.errors) - 10} more."] if len(checked.errors) > 10 else []
        fail("\nError: ".join(map(one_line, checked.errors[:10] + more)))
    say(f"{one_line(given['submission'])} is valid: {checked.rows:,} rows.")


COMMANDS = [demo, init, train, evaluate, predict, check]
