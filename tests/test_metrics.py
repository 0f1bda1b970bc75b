"""The metrics against scikit-learn, and the decision rules against the best that the rows allow."""

from functools import partial
from typing import get_args

import made_up
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as reference

import nnkaggle
from nnkaggle.config.schema import MetricName
from nnkaggle.task import decisions
from nnkaggle.task.evaluation import Scored, evaluate
from nnkaggle.task.metrics import METRICS
from nnkaggle.task.task import Task


def map3(truth, ranking, sample_weight=None):
    credit = [
        1 / (list(row).index(true) + 1) if true in list(row) else 0 for true, row in zip(truth, ranking, strict=True)
    ]
    return np.average(credit, weights=sample_weight)


def auc(truth, chances, sample_weight=None):
    return reference.roc_auc_score(truth, chances, multi_class="ovr", sample_weight=sample_weight)


REFERENCES = {
    "accuracy": reference.accuracy_score,
    "balanced_accuracy": reference.balanced_accuracy_score,
    "f1": reference.f1_score,
    "macro_f1": partial(reference.f1_score, average="macro"),
    "mcc": reference.matthews_corrcoef,
    "qwk": partial(reference.cohen_kappa_score, weights="quadratic"),
    "auc": auc,
    "log_loss": reference.log_loss,
    "map3": map3,
    "rmse": reference.root_mean_squared_error,
    "rmsle": reference.root_mean_squared_log_error,
    "mae": reference.mean_absolute_error,
    "medae": reference.median_absolute_error,
    "r2": reference.r2_score,
}


def test_every_metric_has_a_reference():
    assert set(REFERENCES) == set(METRICS) == set(get_args(MetricName)) and len(METRICS) == 14


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", REFERENCES)
def test_metric_equals_its_reference(name, weighted):
    rng, metric = np.random.default_rng(0), METRICS[name]
    for rows, classes in [(31, 2), (200, 2)] + [(60, 3), (201, 6)] * (name != "f1"):
        truth = rng.permutation(np.arange(rows) ** 2 // rows * classes // rows)  # unbalanced, with every class
        chances = rng.integers(1, 5, (rows, classes)) + 2 * np.eye(classes)[truth]  # with ties
        chances /= chances.sum(1, keepdims=True)
        answers = {"label": chances.argmax(1), "probability": chances, "ranking": np.argsort(-chances)[:, :3]}
        given = answers.get(metric.answer, rng.gamma(2, size=rows))
        weight = rng.gamma(1, size=rows) if weighted else None
        theirs = given[:, 1] if metric.answer == "probability" and classes == 2 else given
        ours = metric.score(truth.astype(float), given, np.ones(rows) if weight is None else weight)
        assert ours == pytest.approx(REFERENCES[name](truth, theirs, sample_weight=weight), abs=1e-12)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", ["accuracy", "balanced_accuracy", "macro_f1", "mcc", "qwk"])
@pytest.mark.parametrize("given", [[0, 0, 0, 0, 0, 0], [0, 4, 1, 1, 5, 2], [5, 0, 1, 5, 5, 1]])
def test_classes_that_are_never_true_or_never_given(name, given):
    truth = np.array([0, 0, 1, 1, 5, 5])
    assert METRICS[name].score(truth, np.array(given), np.ones(6)) == pytest.approx(REFERENCES[name](truth, given))


def test_scores_that_the_rows_do_not_define_are_nan():
    assert np.isnan(METRICS["r2"].score(np.full(7, 0.1), np.arange(7.0), np.ones(7)))
    assert np.isnan(METRICS["auc"].score(np.ones(3), np.full((3, 2), 0.5), np.ones(3)))
    assert np.isnan(METRICS["rmse"].score(np.ones(3), np.ones(3), np.zeros(3)))


CASES = [
    *[("binary", name) for name, metric in METRICS.items() if metric.answer in ("label", "probability")],
    *[("classes", name) for name in ("accuracy", "balanced_accuracy", "macro_f1", "mcc", "auc", "log_loss", "map3")],
    *[("number", name) for name in ("rmse", "rmsle", "mae", "medae", "r2")],
    ("grades", "qwk"), ("binaries", "auc"), ("binaries", "f1"), ("numbers", "rmse"), ("numbers", "rmsle"),
]  # fmt: skip


@pytest.mark.parametrize(("kind", "name"), CASES)
def test_the_reported_score_is_what_the_submission_would_get(kind, name, tmp_path):
    _, test = made_up.competition(kind)
    per_class = kind == "classes" and name in ("auc", "log_loss")
    if per_class:
        test[["id"]].assign(ant=0, bee=0, cat=0, dog=0).to_csv("data/sample_submission.csv", index=False)
    run = made_up.train(name)
    submitted = pd.read_csv(run.submission)
    if per_class:
        expected = REFERENCES[name](test.y, submitted.iloc[:, 1:])
    elif name == "map3":
        expected = map3(test.y, submitted.y.str.split())
    else:
        expected = np.mean([REFERENCES[name](test[target], submitted[target]) for target in submitted.columns[1:]])
    result = nnkaggle.evaluate(test)
    assert result.held_out and result.score == pytest.approx(expected, abs=1e-6)
    for scores in (result, run.scores):
        assert scores.meets(scores.baseline) and scores.score != scores.baseline
        assert scores.interval[0] <= scores.score <= scores.interval[1]


@pytest.mark.parametrize(("kind", "name"), [case for case in CASES if case[0] in ("binary", "classes", "number")])
def test_no_constant_guess_beats_the_baseline(kind, name):
    rng, metric = np.random.default_rng(1), METRICS[name]
    classes = {"binary": 2, "classes": 4}.get(kind, 0)
    truth = rng.gamma(1, size=(101, 1)).clip(max=classes - 1 if classes else None)
    task = Task({2: "binary", 4: "multiclass", 0: "regression"}[classes], name, ["y"], [list("abcd")[:classes]])
    truth, weight = truth.round(0 if classes else 5), np.ones(101)
    if classes:
        guesses = rng.dirichlet(np.ones(classes) * [2, 2, 1, 1][:classes], 1000)[:, classes == 2 :]
    else:
        guesses = np.linspace(0, 2, 1000)[:, None]
    constants = [Scored.by_rule(task, decisions.Rule(), np.tile(guess, (101, 1)), truth, weight) for guess in guesses]
    best = (max if metric.higher_is_better else min)(scored.score(task) for scored in constants)
    result = evaluate(task, constants[:1], [], "")
    assert result.baseline == pytest.approx(best, abs=0.02)
    assert (result.baseline - best) * (1 if metric.higher_is_better else -1) > -1e-9


def two_bells(rows, distance, share, seed=0):
    """Labels, and their true chances given a noisy measure."""
    rng = np.random.default_rng(seed)
    truth = rng.random((rows, 1)) < share
    odds = distance * (rng.normal(size=(rows, 1)) + distance * (truth - 0.5)) + np.log(share / (1 - share))
    return 1 / (1 + np.exp(-odds)), truth * 1.0, np.ones(rows)


@pytest.mark.parametrize("name", ["f1", "mcc", "balanced_accuracy"])
def test_a_threshold_comes_close_to_the_best_one(name):
    task = Task("binary", name, ["y"], [["0", "1"]])
    rule = decisions.fit_rule(task, *two_bells(5_000, 1.5, 0.05))
    chance, truth, weight = two_bells(50_000, 1.5, 0.05, seed=1)
    others = [decisions.score(task, truth, chance >= level, weight) for level in (0.5, *np.linspace(0.02, 0.4, 20))]
    ours = decisions.score(task, truth, decisions.answers(task, rule, chance), weight)
    assert ours > max(others) - 0.02 and ours > others[0] + 0.03


@pytest.mark.parametrize("name", ["f1", "mcc", "balanced_accuracy"])
def test_a_rare_class_that_stands_apart_is_found_whole(name):
    task, (chance, truth, weight) = Task("binary", name, ["y"], [["0", "1"]]), two_bells(300, 10, 0.03)
    assert (decisions.answers(task, decisions.fit_rule(task, chance, truth, weight), chance) == truth).all()


def test_cut_points_beat_the_likeliest_grade():
    rng = np.random.default_rng(0)
    chances = np.exp(-((np.arange(5) - rng.normal(2, 0.6, (4000, 1))) ** 2) / 2)
    chances /= chances.sum(1, keepdims=True)
    truth = (rng.random((4000, 1)) > chances.cumsum(1)).sum(1, keepdims=True)
    task = Task("ordinal", "qwk", ["y"], [list("abcde")])
    rule = decisions.fit_rule(task, chances[:2000], truth[:2000], np.ones(2000))
    kappa = partial(REFERENCES["qwk"], truth[2000:, 0])
    assert kappa(decisions.answers(task, rule, chances[2000:])[:, 0]) > kappa(chances[2000:].argmax(1)) + 0.03


def test_overconfident_probabilities_are_calmed_for_log_loss():
    chance, truth, weight = two_bells(20_000, 1, 0.5)
    task, doubled = Task("binary", "log_loss", ["y"], [["0", "1"]]), chance**2 / (chance**2 + (1 - chance) ** 2)
    assert decisions.fit_rule(task, doubled, truth, weight).sharpness == pytest.approx(0.5, abs=0.03)
