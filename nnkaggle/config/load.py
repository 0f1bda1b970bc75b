"""Finding a config, reading it, and applying `--set`."""

import copy
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

import msgspec

from nnkaggle import limits
from nnkaggle.config import strict, yaml_text
from nnkaggle.config.schema import Config, Feature, Model, Optimizer
from nnkaggle.errors import ConfigError, nearest, quoted
from nnkaggle.files import StrPath
from nnkaggle.listener import Listener

type Settings = Mapping[str, Any] | Sequence[str]  # {"model.hidden": 12} or ["model.hidden=12"]
type ConfigSource = StrPath | Mapping[str, Any]

_PACKAGE = Path(__file__).parents[1]
# The wheel carries configs/ inside the package; a checkout has it one level up.
PRESETS = _PACKAGE / "presets" if (_PACKAGE / "presets").is_dir() else _PACKAGE.parent / "configs"
_IDLE_IN_OPTIMIZER = {"model.type=perceptron": ("dropout", "shrink"), "model.input_scale=false": ("shrink",)}


def preset_names() -> list[str]:
    return sorted(path.name for path in PRESETS.glob("*.yaml"))


def find_config(name: StrPath) -> Path:
    """The path as given, else that name under configs/, else the preset of that name."""
    for path in (Path(name), "configs" / Path(name), PRESETS / name):
        if os.path.isfile(path):
            return path
    raise ConfigError(
        f"No config {name}: looked here, in configs/ and among the presets ({', '.join(preset_names())})."
        f"{nearest(str(name), preset_names())} `nnkaggle init DIR` writes one for any competition."
    )


def load_config(source: ConfigSource, settings: Settings = (), listener: Listener | None = None) -> Config:
    if isinstance(source, Mapping):
        origin, plain = "config", copy.deepcopy(dict(source))
    else:
        path = find_config(source)
        origin, plain = str(path), _read(path)
    for key, value in _pairs(settings):
        _apply(plain, key, value, listener or Listener())
    try:
        config: Config = strict.typed(plain, Config)
    except ConfigError as fault:
        raise ConfigError(f"{origin}{' with --set' if settings else ''}: {fault}") from None
    return config


def as_plain(config: Config, defaults: bool = True) -> dict[str, Any]:
    """The config as dicts and lists, without its unset keys and, if asked, without its defaults."""

    def plain(value: Any, terse: bool) -> Any:
        if isinstance(value, dict):
            return {name: plain(item, True) for name, item in value.items()}
        if not isinstance(value, msgspec.Struct):
            return value
        tag = value.__struct_config__.tag
        section = {"type": tag} if tag else {}
        fallbacks = value.__struct_defaults__
        for name, fallback in zip(value.__struct_fields__, fallbacks, strict=True):
            item = getattr(value, name)
            if item is not None and item != [] and not (terse and item == fallback):
                section[name] = plain(item, terse)
        return section

    sections: dict[str, Any] = plain(config, not defaults)
    for name, feature in sections.get("features", {}).items():
        if len(feature) == 1:
            sections["features"][name] = feature["type"]
    return {name: section for name, section in sections.items() if section != {}}


def _read(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > limits.CONFIG_BYTES:
            raise ConfigError(
                f"{path} is past the limit of {limits.CONFIG_BYTES >> 20} MiB for a config. Is it a table?"
            )
        plain = yaml_text.parse(path.read_text(encoding="utf-8-sig"), str(path))
    except UnicodeError:
        raise ConfigError(f"{path} is not UTF-8 text. Save it with the encoding UTF-8.") from None
    except OSError as fault:
        raise ConfigError(f"Cannot read {path}: {fault.strerror}.") from None
    if not isinstance(plain, dict):
        raise ConfigError(f"{path} holds no `key: value` lines. `nnkaggle init DIR` writes a config.")
    return plain


def _pairs(settings: Settings) -> list[tuple[str, Any]]:
    """The settings, types first: a new type drops the file's keys, never the user's other settings."""
    if isinstance(settings, Mapping):
        pairs = list(settings.items())
    else:
        pairs = []
        for setting in [settings] if isinstance(settings, str) else settings:
            key, equals, text = setting.partition("=")
            if not equals or not key:
                raise ConfigError(f"--set {quoted(setting)} must be KEY=VALUE, such as model.hidden=32.")
            pairs.append((key.strip(), yaml_text.parse(text, f"--set {key}")))
    return sorted(pairs, key=lambda pair: not pair[0].endswith(".type"))


def _apply(plain: dict[str, Any], key: str, value: Any, listener: Listener) -> None:
    path = key.split(".")
    if path[0] in ("features", "tune") and len(path) > 2:
        # These sections' own keys may hold dots.
        rest = ".".join(path[1:])
        whole = path[0] == "tune" or rest in (plain.get("features") or ())
        path = [path[0], rest] if whole else [path[0], *rest.rsplit(".", 1)]
    section = plain
    for name in path[:-1]:
        inner = section.get(name)
        if not isinstance(inner, dict):
            section[name] = {} if inner is None else {"type": inner}
        section = section[name]
    last = path[-1]
    if path[0] == "features" and len(path) == 2 and value is None:
        section.pop(last, None)
        return
    ignored = _excluded(path, value)
    if key == "optimizer.type" and str(value).lower() != str(section.get("type", "adam")).lower():
        ignored.add("learning_rate")  # gd's multiplies the gradient; adam's is the step's own length
    section[last] = value
    optimizer, idle = plain.get("optimizer"), _IDLE_IN_OPTIMIZER.get(f"{key}={value}".lower(), ())
    dropped = [(section, name) for name in section if name in ignored and value is not None]
    dropped += [(optimizer, name) for name in idle if isinstance(optimizer, dict) and name in optimizer]
    if dropped:
        listener.notice(f"{key}={value} does not take {', '.join(n for _, n in dropped)}: dropped from the config.")
    for holder, name in dropped:
        del holder[name]


def _excluded(path: list[str], value: Any) -> set[str]:
    """The sibling keys that setting this one makes meaningless."""
    alternatives = {"model": Model, "optimizer": Optimizer, "features": Feature}.get(path[0])
    if path[-1] == "type" and alternatives and len(path) == 2 + (path[0] == "features"):
        types = strict.by_type(get_args(alternatives))
        if chosen := types.get(str(value).lower()):
            return {name for other in types.values() for name in strict.keys_of(other)} - set(strict.keys_of(chosen))
    if path[-1] == "target_mean" and str(value).lower() == "false":
        return {"evidence"}
    rivals = {"validation": {"folds", "holdout"}, "features": {"edges", "quantiles"}}.get(path[0], set())
    return rivals - {path[-1]} if path[-1] in rivals else set()
