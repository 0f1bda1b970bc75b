"""YAML in and out. Scalars stay text until the schema types them, so `no` and `010` can name columns."""

import math
from typing import Any

import yaml

from nnkaggle import limits
from nnkaggle.errors import ConfigError, quoted

NULLS = ("", "~", "null", "Null", "NULL")
_Parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def parse(text: str, origin: str) -> Any:
    """Dicts, lists, strings and None. Tags are not acted on."""
    try:
        _check_depth(text, origin)
        node = yaml.compose(text, _Parser)
    except yaml.YAMLError as fault:
        mark = getattr(fault, "problem_mark", None)
        where = f"{origin}, line {mark.line + 1}" if mark else origin
        problem = getattr(fault, "problem", None) or getattr(fault, "reason", "it cannot be read")
        lines = text.split("\n")[mark.line : mark.line + 1] if mark else []
        shown = "".join(f" at {quoted(line)}" for line in lines if line)
        raise ConfigError(
            f"{where}: not valid YAML{shown}: {problem}. Use plain spaces, and put 'single quotes' around "
            "text that holds a colon, a bracket or a backslash."
        ) from None
    values = 0

    def plain(node: yaml.Node, depth: int) -> Any:
        nonlocal values
        values += 1
        if values > limits.CONFIG_VALUES or depth > limits.CONFIG_DEPTH:
            raise ConfigError(f"{origin}: its aliases expand past the limits on a config's size. Write the values out.")
        if isinstance(node, yaml.ScalarNode):
            return None if not node.style and node.value in NULLS else node.value
        if isinstance(node, yaml.SequenceNode):
            return [plain(item, depth + 1) for item in node.value]
        mapping: dict[str, Any] = {}
        for key, value in node.value:
            where = f"{origin}, line {key.start_mark.line + 1}"
            if not isinstance(key, yaml.ScalarNode):
                raise ConfigError(f"{where}: a key must be a single name. Put it in quotes.")
            if key.value in mapping:
                raise ConfigError(f"{where}: the key {quoted(key.value)} is given twice. Each key is allowed once.")
            mapping[key.value] = plain(value, depth + 1)
        return mapping

    return None if node is None else plain(node, 0)


def _check_depth(text: str, origin: str) -> None:
    """The composer recurses, so nesting is counted first, on the flat stream of events."""
    depth = 0
    for event in yaml.parse(text, _Parser):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > limits.CONFIG_DEPTH:
            raise ConfigError(f"{origin}: nested deeper than the limit of {limits.CONFIG_DEPTH} levels. Flatten it.")


def inline(value: Any) -> str:
    """One line of YAML that any parser reads back as `value`."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{inline(key)}: {inline(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(inline, value)) + "]"
    if isinstance(value, str):
        word = value.isascii() and value.replace("/", "_").replace(".", "_").replace("-", "_").isidentifier()
        if (
            word
            and value[0].isalpha()
            and value.lower() not in ("y", "n", "yes", "no", "on", "off", "true", "false", "null")
        ):
            return value
        if value.isprintable():
            return "'" + value.replace("'", "''") + "'"
        return yaml.safe_dump(value, default_style='"', width=math.inf).strip()
    if isinstance(value, float):
        return repr(value) if "." in repr(value) else repr(value).replace("e", ".0e")
    return "null" if value is None else str(value).lower()


def document(sections: dict[str, Any], comments: dict[tuple[str, ...], str] | None = None) -> str:
    """A config as text, with a line for each key of a section, and comments by the keys' paths."""

    def line(text: str, *path: str) -> str:
        remark = (comments or {}).get(path)
        return f"{text}  {comment(remark)}" if remark else text

    lines = []
    for name, section in sections.items():
        if isinstance(section, dict) and section:
            lines.append(line(f"{name}:", name))
            lines += [line(f"  {_key(key)}: {inline(value)}", name, key) for key, value in section.items()]
        else:
            lines.append(line(f"{name}: {inline(section)}", name))
    return "\n".join(lines) + "\n"


def _key(name: str) -> str:
    """YAML ends a plain key at 1,024 characters."""
    return text if len(text := inline(name)) < 250 else f"? {text}\n  "


def comment(text: str) -> str:
    """A comment that no column name can break out of."""
    return "# " + "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
