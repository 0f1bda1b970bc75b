"""Which runs were trained from this working directory, so that a bare command can find the last one."""

import hashlib
import os
import time
from pathlib import Path

import msgspec

from nnkaggle.errors import RunError
from nnkaggle.files import write_text
from nnkaggle.outputs.run_folder import WEIGHTS, read_scores

DEMO = Path("runs", "synthetic-demo")  # its runs are never listed
STATE = Path(".nnkaggle")
RUNS = STATE / "runs"  # a small file for each run folder, so that racing commands need no lock


class RunEntry(msgspec.Struct):
    folder: str
    config: str | None
    trained_at: float  # seconds since 1970

    @property
    def weights(self) -> Path:
        return Path(self.folder, WEIGHTS)


def portable(path: Path) -> str:
    """Relative where it lies in the working directory, so that the project can be moved."""
    whole = Path(os.path.abspath(path))
    return (whole.relative_to(Path.cwd()) if whole.is_relative_to(Path.cwd()) else whole).as_posix()


def remember(folder: Path, config: Path | None) -> None:
    entry = RunEntry(portable(folder), portable(config) if config else None, time.time())
    name = hashlib.sha256(os.fsencode(entry.folder)).hexdigest()[:16]
    write_text(RUNS / f"{name}.json", msgspec.json.encode(entry).decode())


def known_runs() -> list[RunEntry]:
    """Newest first, whether or not their folders are still there."""
    entries = []
    for path in RUNS.glob("*.json"):
        try:
            entries.append(msgspec.json.decode(path.read_bytes(), type=RunEntry))
        except OSError, msgspec.MsgspecError:
            raise RunError(f"{path} is damaged. Delete it, and name the run with --weights.") from None
    return sorted(entries, key=lambda entry: -entry.trained_at)


def last_run(config: Path | None = None) -> Path:
    """The weights of the run last trained from this folder or, if given, from this config."""
    entries = known_runs()
    for entry in entries:
        if config is None or _config_of(Path(entry.folder), entry.config) == os.path.realpath(config):
            if not entry.weights.exists():
                raise RunError(f"The last run's {entry.weights} is gone. Train again, or name a run with --weights.")
            return entry.weights
    if config is None:
        raise RunError(
            f"No run has been trained from this folder{', apart from the demo' * DEMO.exists()}. "
            "Run `nnkaggle train --config FILE`, or pass --weights."
        )
    usual = Path("runs", config.stem, WEIGHTS)
    other = _config_of(usual.parent, None)
    # A preset's path changes with the install, and a copied runs/ folder has no index.
    if usual.exists() and (other == os.path.realpath(config) or not os.path.exists(other)):
        return usual
    raise RunError(
        f"No run has been trained from {config} here. Run `nnkaggle train --config {config}`, or pass --weights."
    )


def _config_of(folder: Path, listed: str | None) -> str:
    """The folder's own record comes first: a killed or racing train may have replaced the run that is listed."""
    scores = read_scores(folder)
    if scores and scores.config and os.path.exists(recorded := os.path.realpath(folder / scores.config)):
        return recorded
    return os.path.realpath(listed) if listed else ""
