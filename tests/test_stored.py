"""Runs that users stored with a release open in every later one."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import nnkaggle
from nnkaggle.outputs.weights import VERSION


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_stored_run_gives_its_predictions_and_its_score(cli, version):
    shutil.copytree(Path(__file__).parent / "stored" / f"format-{version}", ".", dirs_exist_ok=True)
    chances = nnkaggle.predict("data/test.csv", weights="run/weights.npz", probabilities=True)
    pd.testing.assert_frame_equal(chances, pd.read_csv("run/test_predictions.csv"), atol=1e-5)
    submission = Path("run/submission.csv").read_bytes()
    assert cli("predict", "--weights", "run", "--output", "-").stdout_bytes == submission
    assert nnkaggle.evaluate(weights="run").score == json.loads(Path("run/scores.json").read_text())["score"]
    assert not nnkaggle.evaluate("data/train.csv", weights="run").held_out
    cli("report", "--weights", "run")
    assert nnkaggle.train("run/config.yaml").score > 0.5
