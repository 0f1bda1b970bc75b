"""`train` and the run folder."""

import itertools
import json
import shutil
from pathlib import Path

import made_up
import numpy as np
import pandas as pd
import pytest
import yaml

import nnkaggle
from nnkaggle.errors import DataError
from nnkaggle.outputs import run_folder

ADAM = {"type": "adam", "epochs": 2}


def test_it_prints_the_weights_the_scores_and_the_files(cli, classics):
    lines = cli("train", "--config", "titanic.yaml").stdout.splitlines()
    scores = json.loads(Path("runs/titanic/scores.json").read_text())
    assert [line.split()[0] for line in lines[:2]] == ["input", "bias"] and lines.index("") == 1 + 28
    assert f"Held-out accuracy: {scores['score']:.4f} (constant-guess baseline {scores['baseline']:.4f})" in lines
    assert f"Training accuracy: {scores['train_score']:.4f}, with 28 parameters" in lines
    assert lines[-3].endswith("titanic.yaml")
    assert lines[-2:] == ["Submission: runs/titanic/submission.csv", "Weights:    runs/titanic/weights.npz"]
    assert sorted(path.name for path in Path("runs/titanic").iterdir()) == sorted(run_folder.FILES)


def test_json_and_the_run_folder_tell_the_scores_and_where_the_time_went(cli, classics):
    printed = json.loads(cli("train", "--config", "ghouls.yaml", "--json").stdout)
    stored = json.loads(Path("runs/ghouls/scores.json").read_text())
    for key in ("metric", "score", "baseline", "train_score", "parameters", "seconds"):
        assert printed[key] == stored[key]
    assert list(printed["seconds"]) == ["read", "fit", "score", "predict", "write"]
    assert len(stored["curves"]) == 5 and all(curve["train"] and curve["held_out"] for curve in stored["curves"])
    train = pd.read_csv("data/ghouls/train.csv")
    assert printed["baseline"] == train.type.value_counts(normalize=True).max()
    assert printed["train_score"] == (nnkaggle.predict(train, weights=printed["weights"]).type == train.type).mean()


@pytest.mark.parametrize(
    ("preset", "model", "optimizer"),
    list(itertools.product(["titanic", "ghouls"], ["perceptron", "mlp"], ["gd", "tnc", "lbfgs", "adam"])),
)
def test_every_adapter_model_and_optimizer_work_together(classics, preset, model, optimizer):
    sections = {
        "model": {"type": model, **({"hidden": 16} if model == "mlp" else {})},
        "optimizer": {"type": optimizer},
    }
    scores = nnkaggle.train({"dataset": {"adapter": preset}, **sections, "validation": {"holdout": 0.4}}, jobs=1).scores
    assert scores.score > scores.baseline + 0.05


def test_the_seed_settles_every_byte_whatever_the_jobs():
    made_up.competition("classes")
    config = made_up.config("macro_f1", model={"hidden": 8}, optimizer=ADAM)
    first, second, reseeded = (
        made_up.contents(nnkaggle.train(config, jobs=jobs, settings={"seed": seed}).folder)
        for jobs, seed in ((1, 0), (3, 0), (1, 1))
    )
    assert {name for name in first if first[name] != second[name]} <= {"scores.json"}  # it holds timings
    assert first["weights.npz"] != reseeded["weights.npz"]


def test_the_saved_config_has_the_defaults_and_trains_the_same_model():
    made_up.competition()
    run = nnkaggle.train({"dataset": {"path": "data"}, "optimizer": ADAM, "validation": {"folds": 2}})
    saved = yaml.safe_load((run.folder / "config.yaml").read_text())
    assert saved["optimizer"]["batch_size"] and saved["metric"] and "x" in saved["features"]
    again = nnkaggle.train(run.folder / "config.yaml")
    assert again.weights.read_bytes() == run.weights.read_bytes()


def test_the_perceptrons_table_gives_its_predictions():
    _, test = made_up.competition()
    run = made_up.train("auc", {"validation.refit": True}, features={"x": made_up.PLAIN})
    bias, slope = run.named_weights.loc[["bias", "x"], "y"]
    assert run.test_predictions()["1"].to_numpy() == pytest.approx(1 / (1 + np.exp(-bias - slope * test.x)), abs=1e-5)


def test_the_submission_follows_the_samples_order_of_rows_and_columns():
    _, test = made_up.competition("numbers")
    sample = test[["y2", "id", "y1"]].sample(frac=1, random_state=0)
    sample.to_csv("data/sample_submission.csv", index=False)
    written = pd.read_csv(made_up.train("rmse").submission)
    assert list(written) == ["y2", "id", "y1"] and list(written.id) == list(sample.id)
    assert written.y2.to_numpy() == pytest.approx(sample.y2, abs=2)


def test_large_numbers_keep_their_small_differences():
    _, test = made_up.competition("number", change=lambda rows: rows.assign(y=1.7e9 + rows.x))
    assert pd.read_csv(made_up.train("rmse").submission).y.to_numpy() == pytest.approx(test.y, abs=0.02, rel=0)


def test_a_sample_with_other_ids_is_refused():
    _, test = made_up.competition()
    test[["id", "y"]][1:].to_csv("data/sample_submission.csv", index=False)
    with pytest.raises(DataError, match="the sample lacks '300'"):
        made_up.train()
    assert not Path("run").exists()


def test_without_data_it_says_which_files_where_and_how_to_get_them(cli):
    message = cli("train", "--config", "titanic.yaml", status=1).stderr
    assert all(part in message for part in ("train.csv", "test.csv", "data/titanic", "nnkaggle download titanic"))
    assert not list(Path().iterdir())


def test_a_fit_that_diverges_leaves_the_earlier_run(cli, classics):
    cli("train", "--config", "titanic.yaml")
    before = made_up.contents("runs/titanic")
    assert (
        "diverged" in cli("train", "--config", "titanic.yaml", "--set", "optimizer.learning_rate=1e30", status=1).stderr
    )
    assert made_up.contents("runs/titanic") == before


def test_commands_find_the_last_run_or_that_of_a_config(cli, classics):
    cli("train", "--config", "titanic.yaml", "--out", "elsewhere")
    cli("train", "--config", "ghouls.yaml")
    assert "runs/ghouls/weights.npz" in cli("evaluate").stderr
    assert "elsewhere/weights.npz" in cli("evaluate", "--config", "titanic.yaml").stderr
    shutil.rmtree("runs")
    assert "is gone" in cli("evaluate", status=1).stderr
    assert "not both" in cli("evaluate", "--config", "titanic.yaml", "--weights", "elsewhere", status=2).stderr


@pytest.mark.parametrize("listed", [True, False])
def test_a_run_replaced_from_another_config_is_not_taken_for_the_first(cli, classics, listed):
    shutil.copy(nnkaggle.train("ghouls.yaml", settings={"optimizer.max_evaluations": 5}).config, "titanic.yml")
    cli("train", "--config", "titanic.yaml")
    index = {path: path.read_bytes() for path in Path(".nnkaggle/runs").iterdir()}
    cli("train", "--config", "titanic.yml", "--set", "optimizer.max_evaluations=5")
    for path, entry in {} if listed else index.items():  # as if it was killed before it could list its run
        path.write_bytes(entry)
    assert "No run has been trained from" in cli("evaluate", "--config", "titanic.yaml", status=1).stderr
    assert "371 rows" in cli("evaluate", "--config", "titanic.yml").stdout
