"""`demo`: both classic recipes, end to end, on synthetic files."""

from nnkaggle.config.load import PRESETS
from nnkaggle.dataset.synthetic import LAYOUTS, write_synthetic
from nnkaggle.listener import Listener
from nnkaggle.outputs.run_index import DEMO
from nnkaggle.workflow.train import Run, train


def demo(listener: Listener | None = None) -> dict[str, Run]:
    """No bare command finds its runs, and they are marked synthetic, so `submit` refuses them."""
    runs = {}
    for name in LAYOUTS:
        data = DEMO / f"{name}-files"
        write_synthetic(name, data)
        runs[name] = train(PRESETS / f"{name}.yaml", data, out=DEMO / name, listener=listener)
    return runs
