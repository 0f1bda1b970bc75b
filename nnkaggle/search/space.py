"""The settings that a search may change, and the config that a choice of them gives."""

from collections.abc import Mapping
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from nnkaggle.config import yaml_text
from nnkaggle.config.load import as_plain, load_config
from nnkaggle.config.schema import Adam, Config, Gd, Mlp, Range
from nnkaggle.errors import ConfigError

type Choice = dict[str, Any]  # by dotted key: a number, or YAML text as `--set` takes it
# Any other key would change the rows, the folds or how a column is read, and trials could not be compared.
FEATURE_KEYS = ("ramps", "scale", "top", "other", "quantiles", "count", "target_mean")


def default_ranges(start: Config) -> dict[str, Range]:
    """Around the values that `start` has, with its defaults filled in."""
    model, optimizer, ranges = start.model, start.optimizer, {}

    def around(key: str, value: float | None, down: float, up: float) -> None:
        if value:
            low = max(1, round(value / down)) if isinstance(value, int) else value / down
            ranges[key] = Range(low, value * up, log=True)

    if isinstance(model, Mlp):
        shapes = [[max(1, round(size * factor)) for size in model.hidden] for factor in (0.25, 0.5, 1, 2)]
        shapes += [[*shape, shape[-1]] for shape in shapes[1:3]]
        ranges["model.hidden"] = Range(choices=list(dict.fromkeys(map(yaml_text.inline, shapes))))
    if isinstance(optimizer, Adam | Gd):
        around("optimizer.learning_rate", optimizer.learning_rate, 4, 4)
        around("optimizer.epochs", optimizer.epochs, 2, 3 if isinstance(optimizer, Adam) else 10)
    else:
        around("optimizer.max_evaluations", optimizer.max_evaluations, 10, 2)
    if isinstance(optimizer, Adam):
        around("optimizer.batch_size", optimizer.batch_size, 2, 2)
        around("optimizer.weight_decay", optimizer.weight_decay or 0.01, 10, 10)
        around("optimizer.shrink", optimizer.shrink, 8, 3)
        if optimizer.mixup:
            ranges["optimizer.mixup"] = Range(0, max(0.8, optimizer.mixup))
        if isinstance(model, Mlp):
            ranges["optimizer.dropout"] = Range(0, max(0.5, optimizer.dropout or 0))
    if model.l2 or not isinstance(optimizer, Adam):
        around("model.l2", model.l2 or 1.0, 30, 30)
    return ranges


def changed(config: Config, choice: Mapping[str, Any]) -> Config:
    """Types are set last, so that a new type drops the searched keys that it does not take."""
    for types in (False, True):
        settings = [f"{key}={value}" for key, value in choice.items() if key.endswith(".type") == types]
        config = load_config(as_plain(config), settings) if settings else config
    return config


def distributions(config: Config, ranges: dict[str, Range]) -> dict[str, BaseDistribution]:
    """Every choice and both ends of every range are tried on the config now, so a slip costs no training."""
    space: dict[str, BaseDistribution] = {}
    for key, span in ranges.items():
        section, _, name = key.partition(".")
        feature, _, setting = name.rpartition(".")
        of_feature = section == "features" and feature in config.features and setting in FEATURE_KEYS
        if not of_feature and (section not in ("model", "optimizer") or not name or feature):
            raise ConfigError(
                f"tune: {key} cannot be searched. Allowed: model.KEY, optimizer.KEY, and features.NAME.KEY for one of "
                f"the config's features and one of {', '.join(FEATURE_KEYS)}."
            )
        for value in span.choices or (span.low, span.high):
            if fault := _fault(config, key, value):
                raise ConfigError(f"tune: {fault}")
        if span.low is None or span.high is None:
            space[key] = CategoricalDistribution(span.choices)
        elif _fault(config, key, span.low + min(1, span.high - span.low) / 2):  # the key takes no fractions
            space[key] = IntDistribution(int(span.low), int(span.high), log=span.log)
        else:
            space[key] = FloatDistribution(span.low, span.high, log=span.log)
    return space


def choice_of(config: Config, space: dict[str, BaseDistribution]) -> Choice:
    """Where the config itself lies in the space; nothing if it lies outside."""
    plain, choice = as_plain(config), {}
    for key, span in space.items():
        section, _, name = key.partition(".")
        value = plain[section].get(name)
        if isinstance(span, CategoricalDistribution):
            for text in span.choices:
                if changed(config, {key: text}) == config:
                    choice[key] = text
        elif isinstance(span, IntDistribution | FloatDistribution) and isinstance(value, int | float):
            choice |= {key: value} if span.low <= value <= span.high else {}
    return choice if len(choice) == len(space) else {}


def _fault(config: Config, key: str, value: object) -> str | None:
    try:
        changed(config, {key: value})
    except ConfigError as fault:
        return str(fault).removeprefix("config with --set: ")
    return None
