"""Small synthetic competitions of every kind, for the tests of the commands."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import nnkaggle

PLAIN = {"type": "number", "scale": False}
FEATURES = {"x": PLAIN, "z": PLAIN, "colour": "category"}


def table(rows=300, kind="binary", seed=0):
    """Columns id, x, z and colour, and targets named y, or y1 and y2, that depend on them."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"id": np.arange(rows), "x": rng.normal(size=rows).round(5)})
    frame["z"], frame["colour"] = rng.normal(size=rows).round(5), rng.choice(["red", "green", "blue"], rows)
    signal = 2 * frame.x + (frame.colour == "red") + rng.normal(0, 0.7, rows)
    targets = {
        "binary": {"y": (signal > 1) * 1},
        "classes": {"y": np.array(["ant", "bee", "cat", "dog"])[np.digitize(signal, [-1.5, 0.5, 2])]},
        "grades": {"y": 3 + np.digitize(signal, [-1.5, 0.5, 2])},
        "number": {"y": np.exp(signal / 3 + 2).round(3)},
        "binaries": {"y1": (signal > 1) * 1, "y2": (frame.z + signal / 4 > 0) * 1},
        "numbers": {"y1": (20 + signal).round(3), "y2": (500 + 50 * frame.z).round(3)},
    }
    return frame.assign(**targets[kind])


def competition(kind="binary", rows=300, folder="data", change=lambda frame: frame):
    """Writes train.csv, test.csv and sample_submission.csv. Returns the training rows and the labelled test rows."""
    whole = change(table(rows + 100, kind))
    train, test = whole.iloc[:rows], whole.iloc[rows:]
    targets = [name for name in whole if name.startswith("y")]
    Path(folder).mkdir(parents=True, exist_ok=True)
    train.to_csv(Path(folder, "train.csv"), index=False)
    test.drop(columns=targets).to_csv(Path(folder, "test.csv"), index=False)
    sample = test[["id"]].assign(**{name: train[name].iloc[0] for name in targets})
    sample.to_csv(Path(folder, "sample_submission.csv"), index=False)
    return train, test


def config(metric="accuracy", **sections):
    """A quick model that depends on no default."""
    return {
        "dataset": {"path": "data"},
        "metric": metric,
        "features": FEATURES,
        "model": {"type": "perceptron", "l2": 0.1},
        "optimizer": {"type": "lbfgs", "max_evaluations": 60},
        "validation": {"folds": 3, "refit": False},
        **sections,
    }


def train(metric="accuracy", settings=(), out="run", **sections):
    return nnkaggle.train(config(metric, **sections), out=out, settings=settings, jobs=1)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


def process(*arguments, **options):
    """The real command, for what only a process of its own can show."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
    return subprocess.Popen([sys.executable, "-m", "nnkaggle", *map(os.fspath, arguments)], **options)
