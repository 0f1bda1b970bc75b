"""Options that several commands share."""

from collections.abc import Callable
from typing import Any

import click

config_to_train = click.option(
    "--config", required=True, metavar="FILE", help="A path, a name under configs/, or a preset such as titanic.yaml."
)
data = click.option("--data", metavar="DIR|ZIP", help="The competition's files, in place of the config's dataset.path.")
settings = click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="KEY=VALUE",
    help="Set a config key, such as model.hidden=32. Repeatable.",
)
jobs = click.option(
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="Fits at a time; the result is the same.  [default: the cores]",
)
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Fit on this Dask cluster (extra: cluster).")
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
encoding = click.option(
    "--encoding", metavar="NAME", help="The input's encoding, such as cp1252, if it is not the usual one."
)
dates = click.option(
    "--dates", type=click.Choice(["day_first", "month_first"]), help="How to read the input's 01/02/2011."
)


def _only_one(ctx: click.Context, option: click.Parameter, value: str | None) -> str | None:
    if value is not None and ctx.params.get("config" if option.name == "weights" else "weights") is not None:
        raise click.UsageError("Give --weights or --config, not both.")
    return value


def stored_run[Function: Callable[..., Any]](command: Function) -> Function:
    """--weights or --config; with neither, the run last trained from this folder."""
    command = click.option(
        "--config", metavar="FILE", callback=_only_one, help="Use the run last trained from this config."
    )(command)
    return click.option(
        "--weights", metavar="FILE", callback=_only_one, help="A run's weights.npz.  [default: the last run's]"
    )(command)
