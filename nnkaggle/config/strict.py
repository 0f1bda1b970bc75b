"""Plain YAML values to the typed schema, with errors that give the key, the value and what is allowed."""

import functools
import math
import os
import types
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import msgspec

from nnkaggle.errors import ConfigError, nearest, quoted

SWITCHES = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def typed(value: Any, kind: Any, key: str = "") -> Any:
    """`value` as the annotation `kind` wants it. A lone value may stand for a list of one."""
    origin, options = get_origin(kind), get_args(kind)
    if origin in (Union, types.UnionType):
        if value is None and type(None) in options:
            return None
        options = tuple(option for option in options if option is not type(None))
        if len(options) == 1:
            return typed(value, options[0], key)
        return _section(value, options, key)
    if isinstance(kind, type) and issubclass(kind, msgspec.Struct):
        return _section(value, (kind,), key)
    if origin is list:
        items = value if isinstance(value, list | tuple) else [] if value is None else [value]
        return [typed(item, options[0], key) for item in items]
    if origin is dict:
        return {name: typed(item, options[1], f"{key}.{name}") for name, item in _mapping(value, key).items()}
    if origin is Literal:
        return _choice(value, options, key)
    return _scalar(value, kind, key)


@functools.cache
def keys_of(section: type[msgspec.Struct]) -> dict[str, Any]:
    return {field.name: field.type for field in msgspec.structs.fields(section)}


def by_type(sections: tuple[Any, ...]) -> dict[str, Any]:
    return {section.__struct_config__.tag: section for section in sections}


def _section(value: Any, sections: tuple[Any, ...], key: str) -> Any:
    section, owner = sections[0], key or "a config"
    if len(sections) > 1:
        # The first alternative is the default, and a lone word is short for {type: word}.
        given = {"type": value} if isinstance(value, str) else dict(_mapping(value, key))
        alternatives = by_type(sections)
        chosen = _choice(given.pop("type", next(iter(alternatives))), tuple(alternatives), f"{key}.type")
        section, owner = alternatives[chosen], f"type {chosen}"
    else:
        given = _mapping(value, key)
    allowed, prefix = keys_of(section), f"{key}." if key else ""
    for name in given:
        if name not in allowed:
            names = ["type"] * (len(sections) > 1) + list(allowed)
            raise ConfigError(
                f"{prefix}{name}: {owner} takes no such key.{nearest(name, names)} Allowed: {', '.join(names)}."
            )
    fields = {name: typed(item, allowed[name], prefix + name) for name, item in given.items()}
    try:
        return section(**fields)
    except (TypeError, ValueError) as fault:
        raise ConfigError(f"{key}: {fault}" if key else str(fault)) from None


def _mapping(value: Any, key: str) -> dict[str, Any]:
    if value is not None and not isinstance(value, dict):
        raise ConfigError(f"{key or 'a config'} must hold `key: value` lines, not {quoted(value)}.")
    return {str(name): item for name, item in (value or {}).items()}


def _choice(value: Any, allowed: tuple[str, ...], key: str) -> str:
    word = "" if value is None else str(value).strip().lower()
    if word not in allowed:
        raise ConfigError(f"{key}: {quoted(word)} is unknown.{nearest(word, allowed)} Allowed: {', '.join(allowed)}.")
    return word


def _scalar(value: Any, kind: Any, key: str) -> Any:
    base = get_args(kind)[0] if get_origin(kind) is Annotated else kind
    given = value
    if getattr(value, "ndim", None) == 0:  # a NumPy number, from the API
        value = value.item()
    try:
        if base is bool:
            value = SWITCHES.get(str(value).lower(), value)
        elif base is str and isinstance(value, int | float | os.PathLike):
            value = str(value)
        elif base in (int, float) and isinstance(value, str):
            value = int(value) if value.isdecimal() else float(value)
        if isinstance(value, float) and not math.isfinite(value):
            raise ValueError
        return msgspec.convert(value, kind, strict=False)
    except ValueError, msgspec.ValidationError:
        wanted = {bool: "true or false", int: "a whole number", float: "a number", str: "one name or text"}[base]
        meta = get_args(kind)[1] if base is not kind else None
        words = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}
        bounds = [
            f"{word} {getattr(meta, name):,}" for name, word in words.items() if getattr(meta, name, None) is not None
        ]
        wanted += f" ({' and '.join(bounds)})" if bounds else ""
        raise ConfigError(f"{key} must be {wanted}, not {'empty' if given is None else quoted(given)}.") from None
