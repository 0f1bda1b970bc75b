"""The net's gradient, its optimum and its optimizers, against independent references."""

import made_up
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge

from nnkaggle.config.schema import Mlp, Perceptron
from nnkaggle.features.inputs import Inputs, Piece
from nnkaggle.network.adam import BETAS, Moments
from nnkaggle.network.losses import LOSSES
from nnkaggle.network.net import Net
from nnkaggle.network.objective import Objective

MODELS = [Perceptron()] + [
    Mlp(hidden=hidden, activation=activation, input_scale=scaled)
    for activation in ("relu", "sigmoid", "tanh")
    for hidden, scaled in (([5], False), ([5], True), ([4, 3], True))
]


def central_differences(function, point):
    return np.array([function(point + step) - function(point - step) for step in 1e-6 * np.eye(len(point))]) / 2e-6


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_the_gradient_equals_central_differences(model, loss):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(20, 4)), np.eye(3)[rng.integers(3, size=20)]
    net = Net(model, 4, 3, LOSSES[loss])
    flat, weight = rng.normal(size=net.size), rng.random(20)
    full = Objective(net, Inputs((Piece("plain", column) for column in x.T), 20), y, weight, 0.7, np.zeros(3)).full
    assert full(flat)[1] == pytest.approx(central_differences(lambda point: full(point)[0], flat), abs=1e-7)

    keep, gradient = 2.0 * rng.integers(2, size=(20, net.shapes[-1][0])), net.layers(np.zeros(net.size))

    def with_dropout(point):
        return net.loss_and_gradient(net.layers(point), x, y, weight / 20, gradient, keep)

    expected = central_differences(with_dropout, flat)
    with_dropout(flat)
    assert gradient.flat == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("kind", [np.float32, np.float64])
@pytest.mark.parametrize("loss", LOSSES.values(), ids=LOSSES)
def test_extreme_logits_stay_finite(loss, kind):
    z, y = np.array([[1e15, -1e15], [-800, 800], [0, 0]], kind), np.array([[0, 1], [1, 0], [1, 0]], kind)
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        assert all(np.isfinite(part).all() for part in (loss.predict(z), loss.value(z, y), loss.gradient(z, y)))


@pytest.mark.parametrize("optimizer", ["gd", "tnc", "lbfgs"])
@pytest.mark.parametrize("kind, metric", [("binary", "auc"), ("classes", "accuracy"), ("number", "rmse")])
def test_a_perceptron_finds_scikit_learns_optimum(kind, metric, optimizer):
    rows, _ = made_up.competition(kind, change=lambda frame: frame.assign(w=1 + frame.id % 3 / 2))
    run = made_up.train(
        metric,
        dataset={"path": "data", "weight": "w"},
        features={"x": made_up.PLAIN, "z": made_up.PLAIN},
        model={"type": "perceptron", "l2": 2},
        optimizer={"type": optimizer},
        validation={"folds": 2, "refit": True},
    )
    reference = Ridge(2) if kind == "number" else LogisticRegression(alpha=2, tol=1e-10, max_iter=1000)
    reference.fit(rows[["x", "z"]], rows.y, sample_weight=rows.w / rows.w.mean())
    unit = rows.y.std(ddof=0) if kind == "number" else 1  # the net learns a standardised target
    assert run.named_weights.loc[["x", "z"]].to_numpy().T * unit == pytest.approx(
        np.atleast_2d(reference.coef_), abs=3e-3
    )


def test_adams_step_follows_the_papers_formulas():
    moments, mean, square = Moments(5), 0, 0
    for t, gradient in enumerate(np.random.default_rng(0).normal(size=(30, 5)).astype(np.float32), 1):
        mean, square = BETAS[0] * mean + (1 - BETAS[0]) * gradient, BETAS[1] * square + (1 - BETAS[1]) * gradient**2
        expected = 0.01 * mean / (1 - BETAS[0] ** t) / np.sqrt(square / (1 - BETAS[1] ** t))
        assert moments.move(gradient, 0.01) == pytest.approx(expected, abs=1e-7)


def test_a_hidden_layer_learns_what_a_perceptron_cannot():
    made_up.competition(rows=600, change=lambda frame: frame.assign(y=(frame.x * frame.z > 0) * 1))
    scores = pd.Series({kind: made_up.train(model=kind, optimizer="adam").score for kind in ("perceptron", "mlp")})
    assert scores.perceptron < 0.65 < 0.9 < scores.mlp


def test_a_large_objective_in_float32_agrees_with_float64():
    rng = np.random.default_rng(0)
    net, x = Net(Mlp(), 20, 1, LOSSES["logistic"]), rng.normal(size=(20, 8000))
    inputs, y = Inputs((Piece("plain", column) for column in x), 8000), (x[:1].T > 0) * 1.0
    objective, flat = Objective(net, inputs, y, np.ones(8000), 1, np.zeros(1)), net.initial(rng, np.zeros(1))
    (value, gradient), (exact_value, exact_gradient) = objective.full(flat), objective.full(flat, exact=True)
    assert value != exact_value == pytest.approx(value, rel=1e-6)
    assert gradient == pytest.approx(exact_gradient, abs=1e-5)
