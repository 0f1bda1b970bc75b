"""The model that `init` writes: its score is honest, it is strong, and workers change nothing."""

import os
import signal
import sys
import threading

import made_up
import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.ensemble import HistGradientBoostingRegressor

import nnkaggle
from nnkaggle.errors import TrainingError
from nnkaggle.folds.forks import run_forked
from nnkaggle.folds.stopping import Curve, best_point

linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


def train(rows, metric, test=None, **settings):
    frames = nnkaggle.Frames(rows, (rows if test is None else test).drop(columns="y"))
    return nnkaggle.train({"dataset": {"target": "y"}, "metric": metric}, frames, settings=settings)


def noise(seed, classes):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.normal(size=(600, 3)).round(2)).add_prefix("x")
    many = {f"c{values}": [f"v{k}" for k in rng.integers(values, size=600)] for values in (50, 200)}
    return rows.assign(**many, code=rng.integers(150, size=600), y=rng.integers(classes, size=600))


@pytest.mark.parametrize(
    "metric, classes, ceiling, settings",
    [("auc", 2, 0.515, {}), ("auc", 2, 0.525, {"validation.holdout": 0.3}), ("f1", 2, 0.677, {}), ("qwk", 4, 0.03, {})],
)
def test_pure_noise_scores_no_better_than_chance(metric, classes, ceiling, settings):
    assert np.mean([train(noise(seed, classes), metric, **settings).score for seed in range(12)]) < ceiling


def test_ten_classes_get_twice_the_epochs_of_nine():
    def epochs(classes):
        run = train(noise(0, classes).astype({"y": str}), "log_loss")
        return yaml.safe_load(run.submission.with_name("config.yaml").read_text())["optimizer"]["epochs"]

    assert (epochs(9), epochs(10)) == (36, 72)


def test_a_fold_stops_where_the_others_say():
    own, other = (Curve([0.25, 0.5, 0.75, 1], [], losses) for losses in ([1, 2, 3, 4], [4, 3, 2, 3]))
    assert best_point(own, [other]) == 2
    assert best_point(Curve([0.25, 0.5], [], [1, 2]), [other]) == 1  # it gave up early


def test_it_beats_boosted_trees_on_a_mixed_synthetic_table_and_reports_so():
    rng = np.random.default_rng(0)
    x, group = rng.normal(size=(6000, 12)), rng.integers(150, size=6000)
    y = x[:, 0] + np.sin(2 * x[:, 1]) + x[:, 2] * x[:, 3] + rng.normal(size=150)[group] + rng.normal(size=6000)
    rows = pd.DataFrame(x).add_prefix("x").assign(group=pd.Categorical([f"g{k}" for k in group]), y=y)
    known, unseen = rows[:3000], rows[3000:]
    run = train(known, "rmse", unseen)
    trees = HistGradientBoostingRegressor(random_state=0).fit(known.drop(columns="y"), known.y)
    guesses = pd.read_csv(run.submission).y.to_numpy(), trees.predict(unseen.drop(columns="y"))
    ours, theirs = (np.sqrt(np.mean((guess - unseen.y) ** 2)) for guess in guesses)
    assert ours < 0.95 * theirs
    assert 0.97 < run.score / ours < 1.08


def test_any_number_and_kind_of_workers_gives_the_same_bytes():
    made_up.competition(rows=900)
    nnkaggle.init("data", metric="auc", output="net.yaml")
    for jobs in ("1", "2", "5"):  # a process of its own forks, on Linux
        assert made_up.process("train", "--config", "net.yaml", "--out", jobs, "--jobs", jobs).wait() == 0
    as_in_a_notebook = threading.Thread(target=lambda: nnkaggle.train("net.yaml", out="threads", jobs=3))
    as_in_a_notebook.start()
    as_in_a_notebook.join()
    for name in ("weights.npz", "submission.csv"):
        assert len({made_up.contents(folder)[name] for folder in ("1", "2", "5", "threads")}) == 1


@linux
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")  # other tests leave idle threads behind
def test_a_forked_workers_fault_or_death_reaches_the_caller():
    def work(item, tick):
        if item == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        return 1 / item

    assert run_forked(work, [1, 2, 4], 2, print) == [1, 0.5, 0.25]
    with pytest.raises(ZeroDivisionError):
        run_forked(work, [1, 0, 4], 2, print)
    with pytest.raises(TrainingError, match="worker was killed"):
        run_forked(work, [1, "die", 4], 2, print)
