"""`init`: write a config for any competition's files."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nnkaggle.config import yaml_text
from nnkaggle.config.load import Settings, as_plain, load_config, preset_names
from nnkaggle.config.schema import Config
from nnkaggle.dataset.competition import Data, Frames
from nnkaggle.errors import OutputError, listed, quoted
from nnkaggle.files import StrPath, write_text
from nnkaggle.folds.defaults import folds_for
from nnkaggle.infer.complete import Completed, complete
from nnkaggle.listener import Listener
from nnkaggle.outputs.submission import find_form

COMMENTS: dict[tuple[str, ...], str] = {
    ("dataset", "positive"): "the label that a lone probability stands for",
    ("dataset", "dates"): "for dates such as 01/02/2011",
    ("features",): "delete a line to leave it out; docs/features.md has more kinds",
    ("model",): "or type: perceptron, with no hidden layer",
    ("optimizer",): "steps and epochs follow the table's size; the run's config.yaml shows them",
    ("validation",): "the submission is the mean of the fold models",
}


@dataclass
class Initialised:
    path: Path
    summary: list[str]  # what was inferred
    left_out: dict[str, str]  # the reason, by column or part
    notices: list[str]


def init(
    data: Data,
    *,
    metric: str | None = None,
    target: str | Sequence[str] = (),
    id: str | None = None,
    output: StrPath | None = None,
    settings: Settings = (),
    listener: Listener | None = None,
) -> Initialised:
    """Write the config for a folder, a zip or `Frames`. It never replaces a file."""
    listener = listener or Listener()
    frames = data if isinstance(data, Frames) else None
    place = None if isinstance(data, Frames) else os.fspath(data)
    path = Path(output) if output is not None else _default_path(place)
    if os.path.lexists(path):
        raise OutputError(f"{path} is already there, and init never overwrites. Delete it, or name another --output.")
    targets = [target] if isinstance(target, str) else list(target)
    given = {"dataset": {"path": place, "id": id, "target": targets}, "metric": metric}
    completed = complete(load_config(given, settings, listener), frames, listener, add_features=True)
    config, task = completed.config, completed.task
    task.truth(completed.train)  # to refuse now what train would
    completed.train.weights(config.dataset.weight)
    form = find_form(task, completed.train, config.dataset.id, completed.competition.sample, listener)
    summary = [*_summary(completed), f"Submission: {form.describe()}"]
    write_text(path, _text(config, completed, summary))
    return Initialised(path, summary, completed.choices.left_out, listener.notices)


def _default_path(place: str | None) -> Path:
    name = re.sub(r"(?i)\.zip$", "", Path(place).resolve().name) if place else "competition"
    name = re.sub(r"[^\w .()+-]", "_", name).lstrip(".- ") or "competition"
    return Path(f"{name}-table.yaml" if f"{name}.yaml".lower() in preset_names() else f"{name}.yaml")


def _summary(completed: Completed) -> list[str]:
    config, names = completed.config, completed.competition.names
    kinds: dict[str, list[str]] = {}
    for name, spec in config.features.items():
        kinds.setdefault(str(spec.__struct_config__.tag), []).append(name)
    kinds.pop("unused", None)
    identifier = (
        "none, so rows are numbered (--id names one)" if config.dataset.id is None else quoted(config.dataset.id)
    )
    return [
        f"Files: {', '.join(names.get(role, f'no {role} file') for role in ('train', 'test', 'sample'))}"
        if names
        else "Files: DataFrames",
        f"Task: {completed.task.describe()}, {len(completed.train):,} rows, scored by {config.metric}",
        f"Id: {identifier}. Target: {listed(config.dataset.target)}",
        *(f"As {kind}: {listed(found, 8, quote=False)}" for kind, found in kinds.items()),
    ]


def _text(config: Config, completed: Completed, summary: list[str]) -> str:
    plain: Mapping[str, Any] = as_plain(config, defaults=False)
    sections = {
        "dataset": {"adapter": config.dataset.adapter, **plain["dataset"]},
        **{name: plain[name] for name in ("metric", "features", "model", "optimizer")},
        "validation": plain.get("validation", {}),
        "seed": config.seed,
        **({"tune": plain["tune"]} if config.tune else {}),
    }
    if len(config.dataset.target) == 1:
        sections["dataset"]["target"] = config.dataset.target[0]
    if not config.validation.holdout:
        sections["validation"] = {"folds": folds_for(len(completed.train)), **sections["validation"]}
    top = ["Written by `nnkaggle init`; edit it freely. docs/config.md explains each key.", summary[1], summary[-1]]
    end = [f"Left out {quoted(name)}: {reason}." for name, reason in completed.choices.left_out.items()]
    notes = [
        "".join(yaml_text.comment(line) + "\n" for line in lines) for lines in (top, end + completed.choices.warnings)
    ]
    return notes[0] + yaml_text.document(sections, COMMENTS) + notes[1]
