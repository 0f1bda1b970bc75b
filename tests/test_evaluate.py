"""`evaluate`: its figures, its gate, and that no leaked or stale score passes as held out."""

import json
import shutil
from pathlib import Path

import made_up
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

import nnkaggle
from nnkaggle.errors import DataError, RunError


def test_the_figures_are_those_of_the_held_out_predictions(cli):
    train, _ = made_up.competition("classes")
    run = made_up.train()
    given = run.held_out_predictions().iloc[:, 1:-1].idxmax(axis=1)
    result = json.loads(cli("evaluate", "--json").stdout)
    assert (result["metric"], result["held_out"], result["score"]) == ("accuracy", True, (given == train.y).mean())
    (target,) = result["targets"]
    assert target["confusion"] == confusion_matrix(train.y, given).tolist()
    figures = [[row[key] for row in target["classes"]] for key in ("precision", "recall", "f1", "rows")]
    assert np.allclose(figures, precision_recall_fscore_support(train.y, given, average=None))
    assert set(result["seconds"]) == {"load", "score"}


def test_the_text_for_a_labelled_file(cli):
    _, test = made_up.competition()
    made_up.train()
    test[:4].assign(x=[-9, -9, 9, 9], y=[0, 1, 1, 1]).to_csv("four.csv", index=False)
    lines = cli("evaluate", "--input", "four.csv").stdout.splitlines()
    assert lines[0] == "Held-out accuracy: 0.7500 (constant-guess baseline 0.7500)"
    assert lines[2:] == [
        "",
        "Confusion matrix (true by row, predicted by column):",
        "     0  1",
        "  0  1  0",
        "  1  1  2",
        "",
        "  class  rows  precision  recall     f1",
        "  0         1      0.500   1.000  0.667",
        "  1         3      1.000   0.667  0.800",
    ]


def test_the_interval_of_an_accuracy_is_the_binomial_one():
    made_up.competition()
    made_up.train()
    result = nnkaggle.evaluate(made_up.table(5000, seed=1))
    margin = 1.96 * (result.score * (1 - result.score) / 5000) ** 0.5
    assert (result.interval[1] - result.interval[0]) / 2 == pytest.approx(margin, rel=0.2)


@pytest.mark.parametrize(("kind", "metric", "better"), [("binary", "auc", 1), ("number", "rmse", -1)])
def test_require_is_a_gate_in_the_metrics_direction(cli, kind, metric, better):
    made_up.competition(kind)
    score = made_up.train(metric).score
    cli("evaluate", "--require", score)
    cli("evaluate", "--require", score - better * 0.01)
    failed = cli("evaluate", "--require", score + better * 1e-6, "--json", status=3)
    assert json.loads(failed.stdout)["score"] == score and "worse than the required" in failed.stderr
    cli("evaluate", "--require", "nan", status=2)


DISGUISES = {
    "as it is": lambda rows: rows,
    "shuffled": lambda rows: rows.sample(frac=1, random_state=0)[rows.columns[::-1]],
    "renumbered": lambda rows: rows.assign(id=rows.id + 10_000),
    "without ids": lambda rows: rows.drop(columns="id"),
    "relabelled": lambda rows: rows.assign(y=1 - rows.y),
    "respelled": lambda rows: rows.assign(colour=rows.colour.str.upper(), x=rows.x.map("{:.8f}".format)),
    "with another column": lambda rows: rows.assign(note="n"),
}


@pytest.mark.parametrize("disguise", DISGUISES.values(), ids=DISGUISES)
def test_two_training_rows_in_a_file_are_found(cli, disguise):
    train, test = made_up.competition()
    made_up.train()
    disguise(pd.concat([test, train[7:9]])).to_csv("mixed.csv", index=False, sep=";")
    shown = cli("evaluate", "--input", "mixed.csv")
    assert shown.stdout.startswith("NOT held out") and "2 of the 102 rows of mixed.csv were trained on" in shown.stderr
    gated = cli("evaluate", "--input", "mixed.csv", "--json", "--require", 0, status=1)
    assert json.loads(gated.stdout)["held_out"] is False


def test_new_rows_are_held_out_though_they_reuse_ids():
    _, test = made_up.competition()
    made_up.train()
    assert nnkaggle.evaluate(test.assign(id=np.arange(100))).held_out


def test_new_rows_are_held_out_though_their_few_inputs_repeat_trainings():
    train, test = made_up.competition(change=lambda rows: rows.drop(columns=["x", "z"]))
    made_up.train(features={"colour": "category"})
    assert nnkaggle.evaluate(test).held_out
    assert nnkaggle.evaluate(pd.concat([test, train[:3]])).training_rows == 3


@pytest.mark.parametrize(
    ("metric", "refit", "held_out"), [("accuracy", False, True), ("accuracy", True, False), ("f1", False, False)]
)
def test_holdout_rows_stay_held_out_until_a_refit_or_a_threshold_uses_them(metric, refit, held_out):
    train, _ = made_up.competition()
    run = made_up.train(metric, validation={"holdout": 0.25, "shuffle": False, "refit": refit})
    result = nnkaggle.evaluate(train[225:])
    assert result.held_out == held_out and (result.score == run.score or not held_out)


@pytest.mark.parametrize("changed", ["data/train.csv", "extra.csv"])
def test_the_score_is_stale_once_the_data_changes(cli, changed):
    made_up.competition()
    made_up.table(50, seed=3).to_csv("extra.csv", index=False)
    made_up.train(settings={"dataset.extra": ["extra.csv"]})
    pd.read_csv(changed)[1:].to_csv(changed, index=False)
    refused = cli("evaluate", "--require", 0, status=1)
    assert refused.stdout == "" and f"{changed} has changed" in refused.stderr


def test_a_change_is_seen_from_another_folder_and_missing_data_is_said(cli, monkeypatch):
    train, _ = made_up.competition()
    score = made_up.train().score
    train[1:].to_csv("data/train.csv", index=False)
    Path("other").mkdir()
    monkeypatch.chdir("other")
    with pytest.raises(RunError, match="stale"):
        nnkaggle.evaluate(weights="../run")
    shutil.rmtree("../data")
    shown = cli("evaluate", "--weights", "../run/weights.npz")
    assert f"{score:.4f}" in shown.stdout and "as it was at training time" in shown.stderr


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: rows.drop(columns="y"), "no column 'y'"),
        (lambda rows: rows.assign(y=rows.y.where(rows.id != 301)), "row 2: the target 'y' is blank"),
        (lambda rows: rows.assign(y=rows.y * 2), "'2' is none of the labels"),
        (lambda rows: rows.assign(y=1), "auc is undefined"),
    ],
)
def test_a_file_that_cannot_be_scored_is_refused(spoil, message):
    _, test = made_up.competition()
    made_up.train("auc")
    with pytest.raises(DataError, match=message):
        nnkaggle.evaluate(spoil(test))
