"""Dates from text, and the parts of them that a net can use."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from nnkaggle.arrays import Array

_YEAR_FIRST = re.compile(r"(?!\d+\.\d+$)(\d{4})[./年-](\d{1,2})(?:[./月-](\d{1,2})日?)?((?:[ T]+\d.*)?)")
_YEAR_LAST = re.compile(r"(\d{1,2})[./-] ?(\d{1,2})[./-] ?(\d{4}|\d{2})(?:,? *([ T]\d.*))?")
_MONTH_NAME = re.compile(
    r"(?i)(?=.{6,40}$)(?=.*\d{4}|\d\d?-\w+-\d\d\b).*(?<![a-z])(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec).*"
)
_VERSION = re.compile(r"\d\.\d+\.\d\d|\d+\.\d\.\d\d")
_ZONE_NAME = re.compile(
    r"(?<=[\dM]) [A-Z]{2,3}T$"
)  # names such as CST are ambiguous, so the clock is taken as it reads
_TWELVE_HOURS = re.compile(r"(?i) (0?\d|1[0-2])(:[\d:.]+)\s?([ap])m$")
DAY = 86_400

PARTS: dict[str, Callable[[pd.DatetimeIndex], pd.Index[int] | pd.Index[float]]] = {
    "year": lambda when: when.year,
    "month": lambda when: when.month,
    "day": lambda when: when.day,
    "weekday": lambda when: when.day_of_week,
    "yearday": lambda when: when.day_of_year,
    "hour": lambda when: when.hour,
    "minute": lambda when: when.minute,
}


def looks_like_date(text: str) -> bool:
    return not _VERSION.fullmatch(text) and any(form.fullmatch(text) for form in (_YEAR_FIRST, _YEAR_LAST, _MONTH_NAME))


def orders_that_fit(texts: Array) -> set[str] | None:
    """Which of day_first and month_first can be true of these cells. None: the cells need neither."""
    pairs = {(int(found[1]), int(found[2])) for text in texts if (found := _YEAR_LAST.fullmatch(text))}
    if all(first == second for first, second in pairs):
        return None
    firsts, seconds = zip(*pairs, strict=True)
    return {order for order, months in (("day_first", seconds), ("month_first", firsts)) if max(months) <= 12}


def parse_dates(texts: Array, order: str | None) -> Array:
    """Seconds since 1970 in UTC, with NaN for what is no date."""
    ordered = pd.Series([_year_first(text, order) for text in texts], dtype=object)
    seconds = _seconds(pd.to_datetime(ordered, format="ISO8601", utc=True, errors="coerce"))
    # Month names take the slow, general parser.
    rest = np.isnan(seconds) & (ordered != "").to_numpy()
    rest[rest] = [bool(re.search("(?i)[a-z]{2}", text)) for text in ordered[rest]]
    if rest.any():
        seconds[rest] = _seconds(pd.to_datetime(ordered[rest], format="mixed", utc=True, errors="coerce"))
    return seconds


def date_part(seconds: Array, part: str) -> Array:
    """`time` is days since 1970."""
    if part == "time":
        return seconds / DAY
    known = ~np.isnan(seconds)
    when = pd.DatetimeIndex(np.where(known, seconds, 0).astype("int64").astype("datetime64[s]"))
    return np.where(known, np.asarray(PARTS[part](when), dtype=np.float64), np.nan)


def _year_first(text: str, order: str | None) -> str:
    if text.endswith("T"):
        text = _ZONE_NAME.sub("", text)
    if text.endswith(("M", "m")) and (found := _TWELVE_HOURS.search(text)):
        text = f"{text[: found.start()]} {int(found[1]) % 12 + 12 * (found[3] in 'pP'):02}{found[2]}"
    if len(text) >= 10 and text[4] == text[7] == "-" and text[:4].isdecimal():
        return text
    if found := _YEAR_FIRST.fullmatch(text):
        year, month, day, clock = found.groups()
    elif found := _YEAR_LAST.fullmatch(text):
        month, day, year, clock = found.groups()
        if order == "day_first":
            day, month = month, day
        if len(year) == 2:
            year = ("20" if year < "69" else "19") + year  # as POSIX reads two-digit years
    else:
        return text if _MONTH_NAME.fullmatch(text) or (len(text) == 8 and text.isdecimal()) else ""
    return f"{year}-{month:0>2}-{day or '1':0>2}{clock or ''}"


def _seconds(when: pd.Series[pd.Timestamp]) -> Array:
    stamps = when.dt.tz_localize(None).to_numpy().astype("datetime64[s]")
    return np.where(np.isnat(stamps), np.nan, stamps.astype("int64"))
