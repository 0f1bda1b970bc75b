"""The errors that nnkaggle raises. Each message names the cause and the remedy."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class NnkaggleError(Exception):
    """Bad input, file or service: the command line prints the message and exits with 1."""


class ConfigError(NnkaggleError):
    """A config, or a setting, that cannot be used."""


class DataError(NnkaggleError):
    """A table that is missing or cannot be read safely."""


class TrainingError(NnkaggleError):
    """A fit that went wrong."""


class RunError(NnkaggleError):
    """A run or weights file that is missing, damaged or stale."""


class OutputError(NnkaggleError):
    """A file that cannot, or must not, be written."""


class ServiceError(NnkaggleError):
    """Kaggle or a cluster refused, failed or did not answer."""


def quoted(value: object) -> str:
    """A user's text for a message: in quotes, on one line, and short."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(values: Iterable[object], most: int = 6, quote: bool = True) -> str:
    """The first few values, and how many more there are."""
    items = list(values)
    shown = ", ".join(quoted(item) if quote else str(item) for item in items[:most])
    return shown + (f" and {len(items) - most:,} more" if len(items) > most else "")


def nearest(word: str, allowed: Iterable[str]) -> str:
    """' Did you mean ...?' when an allowed word is close, else nothing."""
    import difflib

    by_lower = {name.lower(): name for name in allowed}
    close = difflib.get_close_matches(word.lower(), by_lower, n=1)
    return f" Did you mean {quoted(by_lower[close[0]])}?" if close else ""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import into the command that installs the extra."""
    try:
        yield
    except ModuleNotFoundError as missing:
        raise NnkaggleError(
            f'This needs the {extra} extra ({missing.name} is not installed). Run: pip install "nnkaggle[{extra}]" '
            f'(or, in a clone: pip install ".[{extra}]")'
        ) from None
