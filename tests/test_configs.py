"""A config means what it says, or is refused with the key and what is allowed."""

from pathlib import Path

import numpy as np
import pytest
from tables import parts, save, shoppers

import nnkaggle
from nnkaggle.config.load import load_config
from nnkaggle.errors import ConfigError
from nnkaggle.listener import Listener

PLAIN = "# Für Anfänger\nmodel:\n  hidden: [12]\noptimizer:\n  learning_rate: 0.001\nvalidation:\n  shuffle: false\n"


def loaded(content, *settings):
    return load_config(save(".", {"c.yaml": content}) / "c.yaml", settings)


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.replace("0.001", "1e-3"),
        PLAIN.replace("0.001", "'1.0E-3'  # small"),
        PLAIN.replace("[12]", "12"),
        PLAIN.replace("false", "No"),
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "  \r"),
        "\ufeff---\n" + PLAIN,
        '{"model": {"type": "MLP", "hidden": [12]}, "optimizer": {"learning_rate": 1e-3},'
        ' "validation": {"shuffle": false}}',
    ],
)
def test_another_spelling_is_the_same_config(content):
    config = loaded(content)
    assert (config.optimizer.learning_rate, config.model.hidden, config.validation.shuffle) == (0.001, [12], False)
    assert config == loaded(PLAIN)


def test_names_that_yaml_would_take_for_something_else():
    config = loaded("dataset: {id: 007, target: off}\nfeatures: {no: number, on: number, 010: number, 'a: b': number}")
    assert (config.dataset.id, config.dataset.target) == ("007", ["off"])
    assert list(config.features) == ["no", "on", "010", "a: b"]


@pytest.mark.parametrize(
    ("content", "wanted"),
    [
        ("optimiser: {}", "Did you mean 'optimizer'"),
        ("optimizer: {learning_rat: 1}", "Did you mean 'learning_rate'"),
        ("optimizer: {type: tcn}", "Did you mean 'tnc'"),
        ("features: {Age: numbr}", "Did you mean 'number'"),
        ("seed: 1\nseed: 2", "line 2: the key 'seed' is given twice. Each key is allowed once"),
        ("optimizer: {type: tnc, learning_rate: 1}", "type tnc takes no such key. Allowed: type, max_evaluations"),
        ("model: {type: perceptron, hidden: 3}", "model.hidden: type perceptron takes no such key. Allowed: "),
        ("metric: gini", "Allowed: accuracy, balanced_accuracy"),
        ("optimizer: {learning_rate: .inf}", "optimizer.learning_rate must be a number (above 0), not '.inf'"),
        ("optimizer: {learning_rate: '0,01'}", "must be a number"),
        ("model: {hidden: 1.5}", "model.hidden must be a whole number"),
        ("seed:", "not empty"),
        ("features: [Age]", "features must hold `key: value` lines"),
        ("dataset: {encoding: ansi-ish}", "encoding 'ansi-ish' is unknown"),
        ("model:\n\ttype: mlp", r"line 2: not valid YAML at '\ttype: mlp'"),
        ('dataset: {path: "C:\\data"}', "backslash"),
        ("seed: !!python/object/apply:os.getpid []", "seed must be a whole number"),
        ("", "holds no `key: value` lines"),
        (PLAIN.encode("cp1252"), "not UTF-8"),
        (PLAIN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_mistake_is_named(content, wanted, cli):
    save(".", {"c.yaml": content})
    message = cli("train", "--config", "c.yaml", status=1).stderr
    assert "c.yaml" in message
    assert wanted in message


def test_a_key_that_the_task_would_ignore_is_refused():
    data = save("data", parts(shoppers(), "Fare"))
    for settings in (
        ["dataset.positive=1"],
        ["model.output=sigmoid"],
        ["model=perceptron", "optimizer.dropout=0.1"],
        ["model.input_scale=false", "optimizer.shrink=0.1"],
        ["features.Age=number", "features.Age.evidence=1"],
    ):
        with pytest.raises(ConfigError, match="would be ignored"):
            nnkaggle.init(data, metric="rmse", settings=settings)


@pytest.mark.parametrize("setting", ["model.type=perceptron", "model.input_scale=false", "optimizer.type=lbfgs"])
def test_a_runs_own_config_takes_another_type(setting):
    nnkaggle.init(save("data", parts(shoppers(), "Fare")), metric="rmse")
    run = nnkaggle.train(nnkaggle.train("data.yaml").folder / "config.yaml", settings=[setting])
    assert "dropped from the config" in run.notices[0]
    assert "shrink" not in (run.folder / "config.yaml").read_text()


@pytest.mark.parametrize("optimizer", ["gd", "adam"])
def test_a_step_too_large_is_an_error_and_gives_no_submission(optimizer, cli):
    cli("init", save("data", parts(shoppers(), "Fare")), "--metric", "rmse")
    settings = [f"optimizer.type={optimizer}", "optimizer.learning_rate=1e30", "optimizer.epochs=20"]
    message = cli("train", "--config", "data.yaml", *(f"--set={setting}" for setting in settings), status=1).stderr
    assert "finite" in message
    assert "learning_rate" in message
    assert not list(Path().rglob("submission.csv"))


def test_setting_a_type_drops_only_the_files_keys_with_a_notice():
    listener = Listener()
    loaded(PLAIN)
    load_config("c.yaml", ["model.type=perceptron"], listener)
    assert listener.notices == ["model.type=perceptron does not take hidden: dropped from the config."]
    with pytest.raises(ConfigError, match="takes no such key"):
        load_config("c.yaml", ["model.hidden=3", "model.type=perceptron"])


def test_set_reaches_a_feature_whose_name_holds_a_dot_and_can_remove_one():
    config = loaded("features: {a.1: number, b: number}", "features.a.1.scale=false", "features.b=")
    assert {name: spec.scale for name, spec in config.features.items()} == {"a.1": False}


def test_python_values_from_a_notebook():
    given = {"dataset": {"path": Path("data")}, "model": {"hidden": (np.int64(3), 4)}}
    config = load_config(given, {"optimizer.learning_rate": np.float32(0.5)})
    assert (config.dataset.path, config.model.hidden, config.optimizer.learning_rate) == ("data", [3, 4], 0.5)


def test_a_config_is_found_here_then_in_configs_then_among_the_presets():
    assert load_config("titanic.yaml").dataset.adapter == "titanic"
    for seed, folder in enumerate(["configs", "."], start=1):
        save(folder, {"titanic.yaml": f"seed: {seed}"})
        assert load_config("titanic.yaml").seed == seed
    with pytest.raises(ConfigError, match="Did you mean 'ghouls.yaml'"):
        load_config("ghouls.yml")
