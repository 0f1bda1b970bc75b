"""Which runs were trained from this working directory, so that a bare command can find the last one."""

import hashlib
import os
import time
from pathlib import Path

import msgspec

from nnkaggle.errors import RunError
from nnkaggle.files import write_text

STATE = Path(".nnkaggle")
RUNS = STATE / "runs"  # a small file for each run folder, so that racing commands need no lock


class RunEntry(msgspec.Struct):
    folder: str
    config: str | None
    trained_at: float  # seconds since 1970

    @property
    def weights(self) -> Path:
        return Path(self.folder, "weights.npz")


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
        except (OSError, msgspec.MsgspecError):
            raise RunError(f"{path} is damaged. Delete it, and name the run with --weights.") from None
    return sorted(entries, key=lambda entry: -entry.trained_at)


def last_run(config: Path | None = None) -> Path:
    """The weights of the run last trained from this folder or, if given, from this config."""
    entries = known_runs()
    for entry in entries:
        if config is None or (entry.config and os.path.realpath(entry.config) == os.path.realpath(config)):
            if not entry.weights.exists():
                raise RunError(f"The last run's {entry.weights} is gone. Train again, or name a run with --weights.")
            return entry.weights
    if config is None:
        raise RunError(
            "No run has been trained from this folder. Run `nnkaggle train --config FILE`, or pass --weights."
        )
    usual = Path("runs", config.stem, "weights.npz")
    others = [entry.config for entry in entries if entry.weights == usual]
    # A preset's path changes with the install, and a copied runs/ folder has no index.
    if usual.exists() and not any(other and os.path.exists(other) for other in others):
        return usual
    raise RunError(
        f"No run has been trained from {config} here. Run `nnkaggle train --config {config}`, or pass --weights."
    )
