"""Each real competition, from its folder to a checked submission."""

import json

import pandas as pd
import pytest

METRICS = {
    "GiveMeSomeCredit": "auc",
    "amazon-employee-access-challenge": "auc",
    "bike-sharing-demand": "rmsle",
    "ghouls-goblins-and-ghosts-boo": "accuracy",
    "house-prices-advanced-regression-techniques": "rmsle",
    "leaf-classification": "log_loss",
    "nomad2018-predict-transparent-conductors": "rmsle",
    "playground-series-s3e13": "map3",
    "playground-series-s3e14": "mae",
    "playground-series-s3e26": "log_loss",
    "playground-series-s3e5": "qwk",
    "playground-series-s4e10": "auc",
    "playground-series-s4e3": "auc",
    "playground-series-s4e4": "rmsle",
    "spaceship-titanic": "accuracy",
    "titanic": "accuracy",
}
QUICK = ["--set", "optimizer.epochs=1", "--set", "validation.folds=2", "--set", "validation.repeats=1"]


@pytest.mark.parametrize(("slug", "metric"), METRICS.items())
def test_init_train_and_check(cli, competitions, slug, metric):
    (sample,) = [path for path in (competitions / slug).iterdir() if path.name.startswith(("sample", "gender"))]
    cli("init", competitions / slug, "--metric", metric, "--output", "my.yaml")
    run = json.loads(cli("train", "--config", "my.yaml", *QUICK, "--json").stdout)
    checked = cli("check", run["submission"], "--sample", sample)
    assert checked.stderr == "" and run["metric"] == metric
    ours, theirs = (pd.read_csv(path, dtype=str, keep_default_na=False) for path in (run["submission"], sample))
    assert list(ours) == list(theirs) and ours.iloc[:, 0].equals(theirs.iloc[:, 0])
    assert (ours != "").all(axis=None)
    cli("check", sample, "--sample", sample, "--metric", metric)
