"""Which rows are held out, and that nothing of them reaches the model that scores them."""

import made_up
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import mean_absolute_error, roc_auc_score

import nnkaggle
from nnkaggle.config.load import load_config
from nnkaggle.errors import DataError
from nnkaggle.folds.fit import Problem
from nnkaggle.folds.held_out import HeldOut
from nnkaggle.task.task import Task
from nnkaggle.workflow.prepare import prepare


def splits(validation, **sections):
    config = load_config(made_up.config(validation=validation, **sections))
    return prepare(config, None, nnkaggle.Listener()).splits()


def test_folds_are_stratified_and_hold_each_row_out_once_a_repeat():
    train, _ = made_up.competition("classes")
    found = splits({"folds": 4, "repeats": 2})
    for repeat in (found[:4], found[4:]):
        assert sorted(np.concatenate([split.held for split in repeat])) == list(range(300))
        counts = pd.DataFrame([train.y.iloc[split.held].value_counts() for split in repeat])
        assert (counts.max() - counts.min() <= 1).all()
    assert all(sorted([*split.train, *split.held]) == list(range(300)) for split in found)
    assert set(found[0].held) != set(found[4].held)


def test_a_holdout_is_stratified_or_else_the_end_of_the_file():
    train, _ = made_up.competition("classes")
    (shuffled,) = splits({"holdout": 0.2})
    assert len(shuffled.held) == 60
    assert (abs(train.y.iloc[shuffled.held].value_counts() - train.y.value_counts() / 5) <= 1).all()
    assert list(splits({"holdout": 0.2, "shuffle": False})[0].held) == list(range(240, 300))


@pytest.mark.parametrize("scheme", [{"folds": 4}, {"folds": 3, "repeats": 2}, {"holdout": 0.3}])
def test_no_group_is_on_both_sides(scheme):
    train, _ = made_up.competition(change=lambda rows: rows.assign(family=[f"f{i**2 % 53}" for i in rows.id]))
    for split in splits({**scheme, "group": "family"}):
        assert not set(train.family.iloc[split.train]) & set(train.family.iloc[split.held])
        assert len(split.train) + len(split.held) == 300 and 50 < len(split.held) < 130


@pytest.mark.parametrize("scheme", [{"folds": 3}, {"holdout": 0.3}])
@pytest.mark.parametrize("spelling", ["%Y-%m-%d %H:%M", "%d.%m.%Y %H:%M", None])
@pytest.mark.parametrize("feature", [{}, {"when": {"type": "number", "date": "hour"}}])
def test_time_folds_train_only_on_the_past(scheme, spelling, feature):
    hours = np.random.default_rng(0).integers(150, size=400) * 37
    times = pd.Timestamp("2020-11-01") + pd.to_timedelta(hours, "h")
    made_up.competition(change=lambda rows: rows.assign(when=times.strftime(spelling) if spelling else hours))
    features = {**made_up.FEATURES, **(feature if spelling else {})}
    for split in splits({**scheme, "time": "when"}, features=features):
        assert hours[split.train].max() < hours[split.held].min()
        assert len(split.train) == (hours[:300] < hours[split.held].min()).sum()


def test_too_few_groups_or_a_blank_time_is_refused():
    made_up.competition(change=lambda rows: rows.assign(when=rows.id.where(rows.id != 5)))
    with pytest.raises(DataError, match=r"Too few groups \(3\)"):
        splits({"folds": 4, "group": "colour"})
    with pytest.raises(DataError, match="line 7: 'when' is blank"):
        splits({"time": "when"})


def test_held_out_predictions_are_those_of_a_model_that_never_saw_the_fold():
    train, _ = made_up.competition()
    run = made_up.train(
        "auc", {"model.l2": 0, "optimizer.max_evaluations": 300}, features=dict.fromkeys("xz", made_up.PLAIN)
    )
    held = run.held_out_predictions()
    for fold in range(3):
        own, inputs = held.fold == fold, train[["x", "z"]]
        model = LogisticRegression(alpha=1e-9, tol=1e-8).fit(inputs[~own], train.y[~own])
        assert held["1"][own].to_numpy() == pytest.approx(model.predict_proba(inputs[own])[:, 1], abs=3e-3)
    assert run.score == pytest.approx(roc_auc_score(train.y, held["1"]))


def test_a_fold_is_decided_by_the_other_folds_threshold():
    """The best thresholds of the two folds are far apart, so a rule that peeked would score well."""
    chance = np.repeat([0.1, 0.2, 0.7, 0.8], 25)[:, None]
    truth = np.repeat([0.0, 1, 0, 1], 25)[:, None]
    problem = Problem(Task("binary", "mcc", ["y"], [["0", "1"]]), None, truth, np.ones(100))
    held = HeldOut(problem, np.arange(100), [np.repeat([0, 1], 50)], [chance])
    assert held.evaluation("").score == 0


def test_noise_scores_no_better_than_chance_with_target_means():
    rng = np.random.default_rng(0)
    noise = {"colour": [f"c{i}" for i in rng.integers(400, size=1100)], "y": rng.integers(2, size=1100)}
    made_up.competition(rows=1000, change=lambda rows: rows.assign(**noise))
    run = made_up.train("auc", features={"colour": {"type": "category", "target_mean": True, "count": True}})
    assert abs(run.score - 0.5) < 0.06


def test_rows_of_weight_zero_are_neither_learned_from_nor_scored():
    def spoil(rows):
        weight = np.where(rows.id % 3 == 0, 0, 1 + rows.id % 2)
        return rows.assign(w=weight, y=np.where(weight, rows.y, 40 - rows.y))

    train, _ = made_up.competition("number", change=spoil)
    weighted, plain = made_up.train("mae", {"dataset.weight": "w"}), made_up.train("mae", out="plain")
    errors = [
        mean_absolute_error(train.y, run.held_out_predictions().y, sample_weight=train.w) for run in (weighted, plain)
    ]
    assert weighted.score == pytest.approx(errors[0]) and errors[0] < errors[1]


def test_a_fold_whose_rows_all_weigh_nothing_is_left_out_of_the_spread():
    made_up.competition(change=lambda rows: rows.assign(w=(rows.id >= 100) * 1))
    run = made_up.train("log_loss", {"dataset.weight": "w", "validation.shuffle": False})
    assert len(run.scores.fold_scores) == 2 and run.score < run.scores.baseline


def test_extra_rows_are_trained_on_but_never_scored_and_copies_are_left_out():
    train, _ = made_up.competition()
    extra = made_up.table(200, seed=5).drop(columns="id")
    pd.concat([extra, train.drop(columns="id")[:30]]).to_csv("original.csv", index=False)
    for split in splits({"folds": 3}, dataset={"path": "data", "extra": ["original.csv"]}):
        assert split.held.max() < 300 and list(split.train[split.train >= 300]) == list(range(300, 500))
    run = made_up.train(settings={"dataset.extra": ["original.csv"]})
    assert run.scores.rows == 300 and "left out 30 rows" in run.notices[0]
    assert nnkaggle.evaluate(extra).training_rows == 200


def test_an_extra_file_that_is_all_copies_changes_nothing():
    made_up.competition()
    assert made_up.train(settings={"dataset.extra": ["data/train.csv"]}).score == made_up.train().score


@pytest.mark.parametrize(
    ("kind", "metric", "columns"),
    [
        ("binary", "f1", ["0", "1"]),
        ("classes", "map3", ["ant", "bee", "cat", "dog"]),
        ("grades", "qwk", ["3", "4", "5", "6"]),
        ("binaries", "auc", ["y1", "y2"]),
        ("numbers", "rmsle", ["y1", "y2"]),
    ],
)
def test_held_out_and_test_predictions_share_one_layout(kind, metric, columns):
    train, test = made_up.competition(kind)
    run = made_up.train(metric, {"validation.repeats": 2})
    held, tested = run.held_out_predictions(), run.test_predictions()
    assert list(held) == ["id", *columns, "fold"] and list(tested) == ["id", *columns]
    assert list(held.id) == list(train.id) and list(tested.id) == list(test.id)
    assert len(run.scores.fold_scores) == 6
    if kind == "numbers":
        assert held.y2.mean() == pytest.approx(train.y2.mean(), rel=0.02)
    elif kind != "binaries":
        assert np.allclose(held[columns].sum(axis=1), 1) and np.allclose(tested[columns].sum(axis=1), 1)
        pd.testing.assert_frame_equal(tested, nnkaggle.predict(probabilities=True))
