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
    from nnkaggle.workflow.evaluate import evaluate as evaluate
    from nnkaggle.workflow.init import init as init
    from nnkaggle.workflow.predict import predict as predict
    from nnkaggle.workflow.predict import predict_to as predict_to
    from nnkaggle.workflow.train import train as train

# Imported on first use, so that `nnkaggle --help` loads neither NumPy nor pandas.
_HOMES = {
    "Frames": "dataset.competition",
    "Listener": "listener",
    "NnkaggleError": "errors",
    "check": "workflow.check",
    "demo": "workflow.demo",
    "evaluate": "workflow.evaluate",
    "init": "workflow.init",
    "predict": "workflow.predict",
    "predict_to": "workflow.predict",
    "train": "workflow.train",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'nnkaggle' has no attribute {name!r}")
    return getattr(importlib.import_module(f"nnkaggle.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return ["__version__", *_HOMES]
