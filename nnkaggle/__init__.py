"""From a Kaggle competition's files to a submission, with a small neural net in NumPy. See docs/api.md."""

import importlib
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from nnkaggle.dataset.competition import Frames as Frames
    from nnkaggle.errors import NnkaggleError as NnkaggleError
    from nnkaggle.listener import Listener as Listener
    from nnkaggle.workflow.check import check as check
    from nnkaggle.workflow.demo import demo as demo
    from nnkaggle.workflow.download import download as download
    from nnkaggle.workflow.evaluate import evaluate as evaluate
    from nnkaggle.workflow.init import init as init
    from nnkaggle.workflow.predict import predict as predict
    from nnkaggle.workflow.predict import predict_to as predict_to
    from nnkaggle.workflow.report import report as report
    from nnkaggle.workflow.runs import runs as runs
    from nnkaggle.workflow.submit import submit as submit
    from nnkaggle.workflow.train import train as train
    from nnkaggle.workflow.tune import tune as tune

# Imported on first use, so that `nnkaggle --help` loads neither NumPy nor pandas.
_HOMES = {
    "Frames": "dataset.competition",
    "Listener": "listener",
    "NnkaggleError": "errors",
    "check": "workflow.check",
    "demo": "workflow.demo",
    "download": "workflow.download",
    "evaluate": "workflow.evaluate",
    "init": "workflow.init",
    "predict": "workflow.predict",
    "predict_to": "workflow.predict",
    "report": "workflow.report",
    "runs": "workflow.runs",
    "submit": "workflow.submit",
    "train": "workflow.train",
    "tune": "workflow.tune",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'nnkaggle' has no attribute {name!r}")
    return getattr(importlib.import_module(f"nnkaggle.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return ["__version__", *_HOMES]
