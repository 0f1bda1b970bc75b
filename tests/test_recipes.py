"""The presets on the real files, against values from an independent implementation of the two classic recipes."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import nnkaggle
from nnkaggle.config.load import load_config
from nnkaggle.features.encoding import Encoding
from nnkaggle.features.values import Plan
from nnkaggle.folds.fit import loss_for, net_targets
from nnkaggle.listener import Listener
from nnkaggle.network.net import Net
from nnkaggle.network.objective import Objective
from nnkaggle.workflow.prepare import prepare

FROM_ZEROS = [
    -0.169275, 1.038262, 0.62363, 0.116611, -0.909515, 0.198269, -0.0047, 0.063083, 0.028769, -0.454696, 0.201297,
    0.225723, -0.596296, 0.0972, 0.047893, -0.314368, 0.043967, -0.372784, -0.13652, -0.006724, 0.302785, -1.370282,
    0.502719, 0.436372, 0.350634, -0.040567, 0.0381, -0.086251,
]  # fmt: skip


@pytest.fixture
def titanic(competitions):
    return competitions / "titanic"


@pytest.fixture
def ghouls(competitions):
    return competitions / "ghouls-goblins-and-ghosts-boo"


def encoded(preset, data, *settings):
    prepared = prepare(load_config(preset, [f"dataset.path={data}", *settings]), None, Listener())
    problem, rng = prepared.problem, np.random.default_rng(0)
    targets = net_targets(problem.task, problem.truth)
    _, inputs = Encoding.fit(
        Plan(prepared.config.features), problem.values, np.arange(len(targets)), targets, False, rng
    )
    return prepared, inputs, targets


def test_titanic_inputs_sum_to_the_known_counts(titanic):
    age, fare, title = [100.7, 271.1, 180.4, 161.4, 177.4], [241, 123, 171, 180, 176], [517, 125, 182, 40, 7, 1, 19]
    expected = [314, 216, 184, 491, *age, 608, 209, 74, 678, 118, 95, *fare, *title]
    assert encoded("titanic.yaml", titanic)[1].dense().sum(0) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("edit", ["features.Age.edges=[19, 25, 32, 41]", "features.Age.quantiles=5"])
def test_the_quintile_variant_is_one_edit_away(titanic, edit):
    sums = encoded("titanic.yaml", titanic, edit, "features.Age.blank=[]")[1].dense().sum(0)
    assert sums[4:9] == pytest.approx([199.4, 172.4, 180.4, 161.4, 177.4], abs=0.01)


def test_titanic_from_zero_weights(titanic):
    run = nnkaggle.train("titanic.yaml", titanic, settings=["model.initial_weights=[0, 0]"])
    assert run.named_weights.iloc[:, 0].tolist() == pytest.approx(FROM_ZEROS, abs=2e-6)
    assert run.score == pytest.approx(1 - 45 / 223)


@pytest.mark.parametrize("seed", range(5))
def test_titanic_from_random_weights(titanic, seed):
    run = nnkaggle.train("titanic.yaml", titanic, settings={"seed": seed})
    assert (run.scores.parameters, run.scores.rows) == (28, 223)
    assert 41 <= round(223 * (1 - run.score)) <= 48
    submission = pd.read_csv(run.submission)
    assert (list(submission), len(submission), set(submission.Survived)) == (["PassengerId", "Survived"], 418, {0, 1})


def test_ghouls_cost_at_the_start(ghouls):
    prepared, inputs, targets = encoded("ghouls.yaml", ghouls)
    net = Net(prepared.config.model, inputs.width, 3, loss_for(prepared.config, prepared.problem.task))
    cost = Objective(net, inputs, targets, np.ones(371), 1, np.zeros(3)).full
    assert cost(np.zeros(135))[0] == pytest.approx(2.0794415)
    starts = [cost(net.initial(np.random.default_rng(seed), np.zeros(3)))[0] for seed in range(9)]
    assert 2.0 < np.median(starts) < 2.4


@pytest.mark.parametrize("optimizer", ["tnc", "lbfgs"])
def test_ghouls_cost_and_accuracy_at_the_end(ghouls, optimizer):
    run = nnkaggle.train("ghouls.yaml", ghouls, settings={"optimizer.type": optimizer})
    assert run.scores.parameters == 135
    assert 282 <= round(371 * run.scores.train_score) <= 284
    assert pd.read_csv(run.submission).shape == (529, 2)
    with np.load(run.weights) as arrays:
        place = json.loads(arrays["index"].tobytes())["model"]["refitted"]["parameters"]
        flat = arrays[place["array"]][place["start"] :][:135].astype(float)
    rows = pd.read_csv(ghouls / "train.csv")
    bone, flesh, hair, soul = rows.iloc[:, 1:5].to_numpy().T
    x, y = (
        np.c_[bone, flesh, hair, soul, hair * soul, hair * bone, hair * soul * bone],
        pd.get_dummies(rows.type).values,
    )
    hidden = expit(x @ flat[:84].reshape(7, 12) + flat[120:132])
    chance = expit(hidden @ flat[84:120].reshape(12, 3) + flat[132:])
    cost = (-np.log(np.where(y, chance, 1 - chance)).sum() + flat[:120] @ flat[:120] / 2) / 371
    assert 1.33005 <= cost <= 1.33035


@pytest.mark.parametrize("optimizer", ["gd", "tnc", "lbfgs", "adam"])
@pytest.mark.parametrize("model", ["perceptron", "mlp"])
def test_each_preset_learns_with_each_model_and_optimizer(titanic, ghouls, model, optimizer):
    settings = {"model.type": model, "optimizer.type": optimizer}
    assert nnkaggle.train("titanic.yaml", titanic, settings=settings).score > 0.77
    assert nnkaggle.train("ghouls.yaml", ghouls, settings=settings | {"validation.folds": 3}).score > 0.69


def test_the_best_presets_beat_the_classic_ones_on_the_same_folds(titanic, ghouls):
    folds = {"validation.folds": 10, "validation.repeats": 2, "validation.shuffle": True}
    for name, data in (("titanic", titanic), ("ghouls", ghouls)):
        classic, best = (nnkaggle.train(f"{name}{kind}.yaml", data, settings=folds).score for kind in ("", "-best"))
        assert best > classic
