"""The commands of the Kaggle round trip: download, submit and runs."""

import shlex
import sys
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any

import click

import nnkaggle
from nnkaggle.cli import options
from nnkaggle.cli.terminal import Console, fail, figure, one_line, say, say_json, say_table
from nnkaggle.errors import listed

if TYPE_CHECKING:
    from nnkaggle.kaggle.ledger import Submission


@click.command()
@click.argument("slug")
@click.option("--output", metavar="DIR", help="Where to unpack.  [default: data/<slug>, or the preset's folder]")
@click.option("--force", is_flag=True, help="Overwrite files that you have changed.")
def download(**given: Any) -> None:
    """Fetch a competition's files from Kaggle (extra: kaggle).

    SLUG is the competition's name in its URL, such as titanic, or the whole URL.
    """
    result = nnkaggle.download(**given, listener=Console())
    say(one_line(f"Downloaded {listed(result.files, quote=False)} to {result.folder}"))
    if result.kaggle_metric:
        say(one_line(f"Metric: {result.kaggle_metric} ({result.metric or 'not supported; init will choose another'})"))
    folder = shlex.quote(str(result.folder))
    data = "" if given["output"] is None else f" --data {folder}"
    say(one_line(f"Next: nnkaggle {f'train --config {result.preset}{data}' if result.preset else f'init {folder}'}"))


@click.command()
@click.argument("file", required=False)
@click.option("--competition", metavar="SLUG", help="Its slug or URL.  [default: the one that was downloaded]")
@click.option("--message", metavar="TEXT", help="Shown on Kaggle.  [default: the run's name and held-out score]")
@options.stored_run
@click.option("--sample", metavar="FILE", help="The sample to check against.  [default: the competition's]")
@click.option(
    "--wait", type=click.IntRange(0, 86_400), default=60, show_default=True, metavar="SECONDS", help="For the score."
)
@click.option("--yes", is_flag=True, help="Send without asking. Needed off a terminal.")
@click.option("--force", is_flag=True, help="Send bytes that were already sent.")
@options.as_json
def submit(yes: bool, as_json: bool, **given: Any) -> None:
    """Check a submission, send it to Kaggle and show its score (extra: kaggle).

    With no FILE, it sends the last run's submission.
    """
    if given["file"] is not None and (given["weights"] or given["config"]):
        raise click.UsageError("Give FILE, --weights or --config, not two of them.")
    sent = nnkaggle.submit(**given, confirm=partial(_confirm, yes=yes), listener=Console())
    if as_json:
        say_json(sent)
    else:
        held_out = "no held-out score" if sent.score is None else f"held-out {sent.metric} {figure(sent.score)}"
        say(f"Leaderboard: {_result(sent)} ({held_out})")


def _confirm(record: Submission, yes: bool) -> bool:
    lines = {
        "File": f"{record.file} ({record.rows:,} rows, checked)",
        "Held out": "no score" if record.score is None else f"{record.metric} {figure(record.score)}",
        "Competition": record.competition,
        "Message": record.message,
        "Allowance": "not known" if record.remaining is None else f"{record.remaining} remaining today",
    }
    for label, text in lines.items():
        say(f"{label + ':':13}{one_line(text)}", err=True)
    if not yes and not (sys.stdin and sys.stdin.isatty()):
        fail("Nothing was sent: there is no terminal to ask on. Pass --yes to send it.")
    return yes or click.confirm("Send it?", err=True)


@click.command()
@click.option("--refresh", is_flag=True, help="First ask Kaggle for the scores still missing (extra: kaggle).")
@options.as_json
def runs(refresh: bool, as_json: bool) -> None:
    """List this folder's runs and submissions, with their scores."""
    history = nnkaggle.runs(refresh=refresh, listener=Console())
    if as_json:
        say_json(history)
        return
    scores = ["metric", "held out", "leaderboard"]
    say("Runs:" if history.runs else "No runs here yet. `nnkaggle train --config FILE` makes one.")
    if history.runs:
        rows = []
        for run in history.runs:
            words = ([] if run.score is None else [figure(run.score)]) + ([] if run.status == "ok" else [run.status])
            public = "-" if run.public_score is None else run.public_score
            rows.append([run.folder, _when(run.trained_at), run.metric or "-", " ".join(words), public])
        say_table([["folder", "trained", *scores], *rows], 3)
    if history.submissions:
        say("\nSubmissions:")
        rows = []
        for sent in history.submissions:
            held_out = "-" if sent.score is None else figure(sent.score)
            source = sent.run or sent.file
            rows.append([sent.folder, _when(sent.sent_at), source, sent.metric or "-", held_out, _result(sent)])
        say_table([["kept in", "sent", "from", *scores], *rows], 4)
    for sent in history.submissions:
        if sent.error:
            say(one_line(f"Kaggle's scorer refused {sent.folder}: {sent.error}."))


def _result(sent: Submission) -> str:
    if sent.public_score is not None:
        return str(sent.public_score)
    return "not published" if sent.status == "complete" else sent.status


def _when(moment: datetime | None) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}" if moment else "-"


COMMANDS = [download, submit, runs]
