"""`demo`: both classic recipes, end to end, on synthetic files."""

from pathlib import Path

from nnkaggle.config.load import PRESETS
from nnkaggle.dataset.synthetic import LAYOUTS, write_synthetic
from nnkaggle.listener import Listener
from nnkaggle.workflow.train import Run, train

FOLDER = Path("runs", "synthetic-demo")


def demo(listener: Listener | None = None) -> dict[str, Run]:
    """Its runs are marked synthetic, so no bare command finds them and `submit` refuses them."""
    runs = {}
    for name in LAYOUTS:
        data = FOLDER / f"{name}-files"
        write_synthetic(name, data)
        runs[name] = train(PRESETS / f"{name}.yaml", data, out=FOLDER / name, listener=listener)
    return runs
