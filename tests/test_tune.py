"""tune: the search, its budget, its confirmation and its resumption."""

import json
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import made_up
import numpy as np
import pytest
import yaml
from scipy import stats

import nnkaggle
from nnkaggle.config.load import load_config
from nnkaggle.config.schema import Validation
from nnkaggle.errors import ConfigError, TrainingError
from nnkaggle.search.confirm import Rematch, fresh_validation
from nnkaggle.task.evaluation import Evaluation

pytest.importorskip("optuna")
PENALTY = {"model.l2": {"low": 0.01, "high": 3000, "log": True}}
SMOTHERED = {"type": "perceptron", "l2": 2000}
QUICK_ADAM = {"type": "adam", "epochs": 2}


def write_config(metric="log_loss", kind="binary", **sections):
    made_up.competition(kind)
    Path("c.yaml").write_text(yaml.safe_dump(made_up.config(metric, **sections), sort_keys=False))


def tune(**options):
    return nnkaggle.tune("c.yaml", **{"jobs": 1, **options})


def outcome(tuned):
    return [(trial.settings, trial.state, trial.merits) for trial in tuned.trials], tuned.rematch


@pytest.mark.parametrize(("metric", "kind"), [("log_loss", "binary"), ("r2", "numbers"), ("qwk", "grades")])
def test_a_poor_start_is_improved_and_the_scores_are_those_of_train(cli, metric, kind):
    write_config(metric, kind, model=SMOTHERED | ({"l2": 1e9} if metric == "qwk" else {}), tune=PENALTY)
    result = json.loads(cli("tune", "--config", "c.yaml", "--trials", 6, "--json").stdout)
    before, after = (nnkaggle.train(name, jobs=1).score for name in ("c.yaml", result["output"]))
    assert (result["start_score"], result["best_score"]) == (before, after)
    assert after < before if metric == "log_loss" else after > before
    assert result["improved"] and result["rematch"]["gain"] > result["rematch"]["noise"] > 0
    assert result["rematch"]["best_score"] != after  # other folds
    assert len(result["trials"]) == 6 and result["trials"][0]["settings"] == {}
    assert not list(Path().glob("*.search.json"))


def test_a_gain_that_is_noise_keeps_the_starting_config(cli):
    write_config("auc", tune=PENALTY)
    made_up.competition(change=lambda frame: frame.assign(y=np.random.default_rng(0).integers(2, size=len(frame))))
    result = cli("tune", "--config", "c.yaml", "--trials", 12)
    assert "Best trial" in result.stdout and "not confirmed" in result.stdout
    assert "Trial 9" in result.stderr and "\r" not in result.stderr and "study" not in result.stderr
    assert load_config("c-tuned.yaml") == load_config("c.yaml")


def test_the_noise_is_a_paired_t_tests():
    start, best = np.random.default_rng(0).normal(size=(2, 5))
    sides = [Evaluation("rmse", x.mean(), 1, [], 100, True, "5 folds", list(x), []) for x in (start, best)]
    rematch = Rematch.of(*sides, sign=-1, repeats=1)
    low = stats.ttest_rel(start, best, alternative="greater").confidence_interval(0.95).low
    assert rematch.gain - rematch.noise == pytest.approx(low)


def test_a_pooled_gain_that_no_fold_shares_is_none():
    sides = [Evaluation("auc", pooled, 0.5, [], 100, True, "3 folds", [0.7, 0.8, 0.9], []) for pooled in (0.7, 0.8)]
    assert Rematch.of(*sides, sign=1, repeats=1).gain == 0


@pytest.mark.parametrize(
    ("given", "folds", "repeats"),
    [({"holdout": 0.2}, 5, 3), ({"group": "g"}, 5, 3), ({"time": "t", "folds": 5}, 6, 1), ({"shuffle": False}, 5, 1)],
)
def test_fresh_folds_keep_to_groups_time_and_order(given, folds, repeats):
    kept = {key: value for key, value in given.items() if key not in ("holdout", "folds")}
    assert fresh_validation(Validation(**given), 1000) == Validation(**kept, folds=folds, repeats=repeats)


def test_three_groups_are_enough_for_the_confirmation():
    write_config(model=SMOTHERED, tune=PENALTY, validation={"folds": 3, "group": "colour"})
    assert tune(trials=3).rematch.method == "3 folds by colour"


def test_weak_trials_are_pruned_and_the_number_of_jobs_changes_nothing():
    write_config(tune=PENALTY)
    tuned = tune(trials=25)
    pruned = [trial for trial in tuned.trials if trial.state == "pruned"]
    assert pruned and all(len(trial.merits) < 3 and trial.score is None for trial in pruned)
    assert outcome(tune(trials=25, jobs=2)) == outcome(tuned)


@pytest.mark.parametrize("model", ["perceptron", "mlp"])
@pytest.mark.parametrize("optimizer", [QUICK_ADAM, {"type": "gd", "epochs": 4}, {"type": "tnc", "max_evaluations": 9}])
def test_every_model_and_optimizer_has_a_default_space(model, optimizer):
    write_config(model={"type": model}, optimizer=optimizer)
    trials = tune(trials=4).trials[1:]
    assert [trial.state for trial in trials] == ["complete"] * 3
    assert len({trial.score for trial in trials}) == 3
    assert ("model.hidden" in trials[0].settings) == (model == "mlp")


def test_the_docs_list_the_default_space():
    from nnkaggle.folds.defaults import with_defaults
    from nnkaggle.search.space import default_ranges

    starts = [with_defaults(load_config({"optimizer": {"type": name}}), 500, 0) for name in ("adam", "gd", "tnc")]
    text = (Path(__file__).parents[1] / "docs/tune.md").read_text(encoding="utf-8")
    documented = re.findall(r"^\| `((?:model|optimizer)\.\w+)`", text, re.M)
    assert set(documented) == {key for start in starts for key in default_ranges(start)}


@pytest.mark.parametrize("validation", [{"folds": 3, "repeats": 2}, {"holdout": 0.3, "refit": True}])
def test_with_early_stopping_the_scores_are_still_those_of_train(validation):
    adam = {"type": "adam", "epochs": 12, "learning_rate": 1e-4}
    space = {"optimizer.learning_rate": {"low": 0.05, "high": 0.5}}
    write_config(model={"type": "mlp", "hidden": 8}, optimizer=adam, validation=validation, tune=space)
    tuned = tune(trials=3, jobs=2)
    assert nnkaggle.train(tuned.output, jobs=1).score == tuned.best_score
    fresh = ["seed=1", "validation={folds: 5, repeats: 3}"]
    assert nnkaggle.train(tuned.output, settings=fresh, jobs=1).score == tuned.rematch.best_score


@pytest.mark.skipif(sys.platform != "linux", reason="forks only on Linux")
def test_trials_run_in_processes_of_their_own():
    write_config(tune=PENALTY)
    spy = """
import os, nnkaggle
from nnkaggle.folds import pool
fit, pool.fit = pool.fit, lambda *job: os.write(1, b"%d " % os.getpid()) and fit(*job)
nnkaggle.tune("c.yaml", trials=3, jobs=2)
"""
    assert len(set(subprocess.check_output([sys.executable, "-c", spy]).split())) == 3


def test_a_worker_killed_in_the_confirmation_does_not_cost_the_search():
    class Killing(nnkaggle.Listener):
        def progress(self, label, fraction):
            if label == "Confirming":
                raise TrainingError("A worker was killed.")

    write_config(model=SMOTHERED, tune=PENALTY)
    with pytest.raises(TrainingError, match="killed"):
        tune(trials=3, listener=Killing())
    resumed = tune(trials=3)
    assert resumed.improved and "Resuming" in resumed.notices[0]


def test_a_space_may_hold_whole_numbers_lists_types_and_features():
    space = {
        "model.type": {"choices": ["mlp", "perceptron"]},
        "model.hidden": {"choices": [4, "[3, 3]"]},
        "optimizer.max_evaluations": {"low": 20, "high": 30},
        "features.x.ramps": {"low": 2, "high": 4},
    }
    write_config(model={"type": "mlp", "hidden": 2}, optimizer={"type": "lbfgs", "max_evaluations": 1}, tune=space)
    tuned = tune(trials=9)
    assert all(trial.state == "complete" for trial in tuned.trials)
    assert {trial.settings["model.type"] for trial in tuned.trials[1:]} == {"mlp", "perceptron"}
    assert load_config(tuned.output).features["x"].ramps == tuned.best_settings["features.x.ramps"] in (2, 3, 4)
    assert nnkaggle.train(tuned.output, jobs=1).score == tuned.best_score


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ({"model.l3": {"low": 1, "high": 2}}, "model.l3: type perceptron takes no such key"),
        ({"model.l2": {"low": -1, "high": 2}}, "model.l2 must be a number"),
        ({"optimizer.max_evaluations": {"low": 1.5, "high": 9}}, "must be a whole number"),
        ({"validation.folds": {"low": 2, "high": 9}}, "validation.folds cannot be searched"),
        ({"seed": {"low": 2, "high": 9}}, "seed cannot be searched"),
        ({"features.x.column": {"choices": ["z"]}}, "features.x.column cannot be searched"),
        ({"features.w.ramps": {"low": 2, "high": 9}}, "features.w.ramps cannot be searched"),
    ],
)
def test_a_bad_space_is_refused(cli, space, message):
    write_config(tune=space)
    assert message in cli("tune", "--config", "c.yaml", status=1).stderr
    assert sorted(path.name for path in Path().iterdir()) == ["c.yaml", "data"]


def test_a_trial_that_diverges_does_not_end_the_search():
    rates = {"optimizer.learning_rate": {"choices": [0.3, 1e6]}}
    write_config("rmse", "number", optimizer={"type": "gd", "epochs": 20, "learning_rate": 0.001}, tune=rates)
    tuned = tune(trials=12)
    assert "failed" in [trial.state for trial in tuned.trials] and "diverged" in tuned.notices[-1]
    assert load_config(tuned.output).optimizer.learning_rate == 0.3


class Interrupting(nnkaggle.Listener):
    def progress(self, label, fraction):
        if label == "Trial 13":
            raise KeyboardInterrupt


def test_a_resumed_search_repeats_no_trial_and_ends_as_an_unbroken_one():
    write_config(model=SMOTHERED, tune=PENALTY)
    with pytest.raises(KeyboardInterrupt):
        tune(trials=20, listener=Interrupting())
    saved = [t["seconds"] for t in json.loads(Path("c-tuned.yaml.search.json").read_text())["trials"][:12]]
    resumed = tune(trials=20)
    assert all(saved) and [trial.seconds for trial in resumed.trials[:12]] == saved
    assert outcome(resumed) == outcome(tune(trials=20))


@pytest.mark.parametrize("change", ["data", "config"])
def test_a_search_is_not_resumed_on_other_data_or_settings(change):
    write_config(tune=PENALTY)
    with pytest.raises(KeyboardInterrupt):
        tune(trials=20, listener=Interrupting())
    if change == "data":
        made_up.competition(change=lambda frame: frame.assign(z=-frame.z))
    tuned = tune(trials=2, settings=["seed=5"] * (change == "config"))
    assert len(tuned.trials) == 2 and "starts afresh" in tuned.notices[0]


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_says_how_to_go_on(cli):
    write_config(tune=PENALTY)
    process = made_up.process("tune", "--config", "c.yaml", "--trials", "100000", "--jobs", "2")
    try:
        assert "Trial 9" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        error = process.communicate(timeout=60)[1]
    finally:
        process.kill()
    assert process.returncode == 130 and "same command goes on" in error and "Traceback" not in error
    assert "Resuming" in cli("tune", "--config", "c.yaml", "--trials", 10).stderr


def test_seconds_cover_the_confirmation_too(monkeypatch):
    """On a clock that moves a second with each fit."""
    from nnkaggle.folds import pool

    write_config(model=SMOTHERED, tune=PENALTY)
    fits, fit = [], pool.fit
    monkeypatch.setattr(pool, "fit", lambda *job: fits.append(1) or fit(*job))
    monkeypatch.setattr(time, "monotonic", lambda: len(fits))
    assert tune(seconds=70).improved and 60 < len(fits) <= 70
    hurried = tune(seconds=10)
    assert len(hurried.trials) == 1 and not hurried.improved and "Raise --seconds" in hurried.notices[-1]


def test_no_input_or_foreign_file_is_overwritten(cli):
    write_config()
    Path("c-tuned.yaml").write_text("mine")
    Path("x.yaml.search.json").write_text("mine")
    before = made_up.contents("."), made_up.contents("data")
    for output in (
        [],
        ["--output", "c.yaml"],
        ["--output", "data/train.csv"],
        ["--output", "data"],
        ["--output=x.yaml"],
    ):
        cli("tune", "--config", "c.yaml", "--trials", 1, *output, status=1)
    assert (made_up.contents("."), made_up.contents("data")) == before


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    write_config()
    assert tune(trials=1, output="~/t.yaml").output == tmp_path / "home/t.yaml"


def test_dataframes_and_a_dict_can_be_tuned_and_bad_budgets_cannot():
    train, test = made_up.competition()
    frames, config = nnkaggle.Frames(train, test.drop(columns="y")), made_up.config("auc", dataset={})
    tuned = nnkaggle.tune(config, frames, trials=2, jobs=1)
    assert tuned.start_score == nnkaggle.train(config, frames, jobs=1).score and tuned.output.exists()
    for budget in ({"trials": 0}, {"seconds": float("nan")}, {"jobs": -1}):
        with pytest.raises(ConfigError, match=next(iter(budget))):
            nnkaggle.tune(config, frames, **budget)


def test_a_missing_extra_gives_the_install_command(cli, monkeypatch):
    for name in [name for name in sys.modules if name.startswith(("optuna", "nnkaggle.search"))]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "optuna", None)
    monkeypatch.setattr(nnkaggle, "search", nnkaggle.search)
    assert "nnkaggle[tune]" in cli("tune", "--config", "titanic.yaml", status=1).stderr
