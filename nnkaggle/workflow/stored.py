"""Finding a stored run, and the files that it was trained from."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec

from nnkaggle.config import strict
from nnkaggle.config.load import find_config
from nnkaggle.config.schema import Dataset
from nnkaggle.dataset.competition import conventions_of, find_files
from nnkaggle.dataset.reader import Reader, TableSource
from nnkaggle.dataset.sources import Source
from nnkaggle.errors import ConfigError, DataError, RunError
from nnkaggle.files import StrPath
from nnkaggle.listener import Listener
from nnkaggle.outputs import run_folder, run_index, swap
from nnkaggle.outputs.trained import Trained
from nnkaggle.outputs.weights import load_weights


def find_weights(weights: StrPath | None, config: StrPath | None, listener: Listener) -> Path:
    """The file or run folder given, else the run last trained from the config, else from this folder."""
    if weights is not None and config is not None:
        raise ConfigError("Give either weights or config, not both.")
    if weights is not None:
        path = Path(os.path.expanduser(weights))
        path = path / run_folder.WEIGHTS if os.path.isdir(path) else path
    else:
        path = run_index.last_run(None if config is None else find_config(config))
        listener.notice(f"Using {path}, the run last trained from {config or 'this folder'}.")
    if os.path.isdir(path.parent / swap.WORK) and os.access(path.parent, os.W_OK):
        with swap.holding(path.parent, run_folder.FILES):
            pass  # a train is writing here, or was killed; holding waits for it, or tidies up
    return path


@dataclass
class Stored:
    weights: Path
    trained: Trained

    @classmethod
    def load(cls, weights: Path) -> Stored:
        return cls(weights, load_weights(weights))

    @property
    def submission(self) -> Path:
        return self.weights.with_name(run_folder.SUBMISSION)

    def dataset(self, data: StrPath | None = None) -> Dataset:
        """The run's dataset, with a path that holds from any working directory if the run folder knows one."""
        dataset = self.trained.config.dataset
        scores = run_folder.read_scores(self.weights.parent)
        if data is None and scores and scores.data and scores.score == self.trained.evaluation.score:
            beside = (self.weights.parent / scores.data).resolve()
            data = run_index.portable(beside) if beside.exists() else None
        return dataset if data is None else msgspec.structs.replace(dataset, path=str(data))

    def files(self, data: StrPath | None = None) -> dict[str, Source]:
        """Those of the competition's files that are still there, by role."""
        if data is None and not self.trained.digests:  # trained from DataFrames
            return {}
        try:
            return {role: source for role, (_, source) in find_files(self.dataset(data), needed=()).items()}
        except DataError:
            return {}

    def inputs(self, data: StrPath | None = None) -> list[Path]:
        """What no output may replace."""
        sources = [*self.files().values(), *(self.files(data).values() if data else ())]
        scores = run_folder.read_scores(self.weights.parent)
        config = [self.weights.parent / scores.config] if scores and scores.config else []
        return [
            self.weights,
            *config,
            *(source.path for source in sources),
            *map(Path, self.trained.config.dataset.extra),
        ]

    def reader(self, source: TableSource, encoding: str | None = None, dates: str | None = None) -> Reader:
        conventions = conventions_of(self.trained.config.dataset, encoding)
        conventions.dates = (
            strict.typed(dates, Literal["day_first", "month_first"] | None, "dates") or conventions.dates
        )
        return Reader(source, conventions, [self.trained.config.dataset.id or "", *self.trained.plan.columns()])

    def refuse_changed_data(self, data: StrPath | None = None) -> bool:
        """False if the training files are gone, so that nothing can be said."""
        sources = [self.files(data).get("train"), *(Source(Path(path)) for path in self.trained.config.dataset.extra)]
        compared = 0
        for source, digest in zip(sources, self.trained.digests, strict=False):
            if source and source.path.exists():
                compared += 1
                if source.digest() != digest:
                    raise RunError(
                        f"{source} has changed since {self.weights} was trained, so its held-out score is stale. "
                        "Train again."
                    )
        return compared == len(sources)
