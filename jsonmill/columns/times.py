"""Times in any spelling, as seconds from 1970."""

import contextlib
import re
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from itertools import repeat
from operator import sub
from typing import Any

import numpy as np

from jsonmill.columns.months import in_english
from jsonmill.columns.objects import ObjectColumn
from jsonmill.columns.values import ISO_DATE, STRING, parse_date, parse_decimal

#: How many of each unit make a second.
PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
# Only what may be a time is shown to Arrow, which takes a while to import.
_MAY_BE_TIME = re.compile(
    r"""(?=.{4,80}$).*?(?: (?<![\d:])\d\d?:\d\d | \d{4}:\d\d:\d\d | \d{8}[t_\ -]\d{4} | \d[年년]
    | (?<![\d.])\d{1,4}([-/.])\ ?\d\d?\1\ ?\d\d?(?:\d\d)?(?![\d.]) | ^\d{4}[-/]\d\d$
    | (?<![a-z])(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-/.,\ ]*\d )""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
# How .NET and MongoDB's shell wrap an epoch number.
_WRAPPED = re.compile(r"/?Date\((-?[0-9]{1,15})(?:[+-][0-9]{4})?\)/?")


def parse_iso(texts: Collection[str]) -> np.ndarray:
    """`parse_date` for many strings, with NaN for None. Quick if all or none have a zone."""
    with contextlib.suppress(ValueError, TypeError):
        if texts and all(map(ISO_DATE.match, texts)):
            moments = list(map(datetime.fromisoformat, texts))
            epoch = datetime(1970, 1, 1, tzinfo=moments[0].tzinfo and UTC)
            spans = map(sub, moments, repeat(epoch), strict=False)
            return np.fromiter(map(timedelta.total_seconds, spans), np.float64, len(moments))
    return np.array(list(map(parse_date, texts)), np.float64)


def parse_times(texts: Sequence[str], day_first: bool | None = None) -> np.ndarray:
    """The seconds from 1970 to the time that each string spells, or NaN. No zone means UTC.

    `day_first` says how ``01/02/2024`` is read. With None, only if one order alone makes a date.

    >>> parse_times(["1970-01-02", "Fri, 2 Jan 1970 01:00 +0100", "1/2/70", "soon"], False)
    array([86400., 86400., 86400.,    nan])
    """
    seconds = parse_iso(texts)
    spelled = {}
    for row in np.flatnonzero(np.isnan(seconds)).tolist():
        # Browsers write narrow spaces, and `ctime` pads with spaces and ends with a newline.
        text = in_english(" ".join(texts[row][:200].split()))
        if _MAY_BE_TIME.match(text) and text.isprintable():
            spelled[row] = text
        elif wrapped := _WRAPPED.fullmatch(text):
            seconds[row] = int(wrapped[1]) / 1e3
    if spelled:
        from jsonmill.columns.calendars import parse_spelled

        seconds[list(spelled)] = parse_spelled(list(spelled.values()), day_first)
    return seconds


def epoch_seconds(numbers: np.ndarray) -> np.ndarray:
    """Numbers as seconds from 1970, each in the unit that its size suggests.

    Digits that spell a date, with or without its time, are read as that.

    >>> epoch_seconds(np.array([1704153600, 1704153600e3, 20240102, 20240102000000])).tolist()
    [1704153600.0, 1704153600.0, 1704153600.0, 1704153600.0]
    """
    seconds = numbers / 1000.0 ** np.searchsorted([1e11, 1e14, 1e17], np.abs(numbers))
    for clock in (1, 10**6):
        spelled = (numbers >= 1900_00_00 * clock) & (numbers < 2100_00_00 * clock)
        if len(rows := np.flatnonzero(spelled)):
            dates = _from_digits(numbers[rows] * (10**6 // clock))
            is_date = ~np.isnan(dates) & (numbers[rows] % 1 == 0)
            seconds[rows[is_date]] = dates[is_date]
    return seconds


def _from_digits(numbers: np.ndarray) -> np.ndarray:
    digits = numbers.astype(np.int64)
    month, day, hour, minute, second = (digits // 100**place % 100 for place in (4, 3, 2, 1, 0))
    months = ((digits // 10**10 - 1970) * 12 + month - 1).astype("M8[M]")
    days = months.astype("M8[D]") + (day - 1).astype("m8[D]")
    is_date = (month >= 1) & (month <= 12) & (days.astype("M8[M]") == months)
    seconds = days.astype(np.int64) * 86_400 + hour * 3600 + minute * 60 + second
    return np.where(is_date & (hour < 24) & (minute < 60) & (second <= 60), seconds, np.nan)


def find_order(texts: Sequence[str]) -> tuple[np.ndarray, bool | None, bool]:
    """The times that strings spell, whether their day comes first, and whether that is sure.

    The order is None if it makes no difference. Where both orders read as many strings, it is the
    one that leaves the smaller gaps, since the wrong one tears a run of days into months.
    """
    times = parse_times(texts, False)
    # An ISO date has one order.
    swapped = times if all(map(ISO_DATE.match, texts)) else parse_times(texts, True)
    if np.array_equal(times, swapped, equal_nan=True):
        return times, None, True
    unread, unread_swapped = np.isnan(times).sum(), np.isnan(swapped).sum()
    if is_sure := bool(unread != unread_swapped):
        day_first = bool(unread_swapped < unread)
    else:
        day_first = _widest_gap(swapped) < _widest_gap(times)
    return swapped if day_first else times, day_first, is_sure


def _widest_gap(times: np.ndarray) -> float:
    return float(np.diff(np.sort(times[~np.isnan(times)])).max(initial=0))


def as_times(values: Iterable[Any]) -> np.ndarray:
    """Times in any spelling, or plain numbers, as float64 that sort as they do; NaN if neither.

    Times are in seconds. Numbers are taken for times if they stand beside some that are spelled
    out, or if all of them lie in these decades.

    >>> as_times(["1970-01-02", 2e12, None]).tolist(), as_times([3, "1e12"]).tolist()
    ([86400.0, 2000000000.0, nan], [3.0, 1000000000000.0])
    """
    column = ObjectColumn(list(values))
    numbers, present = column.numbers()
    numbers[~present] = np.nan
    texts = set(column.values(STRING)) if STRING in column.kinds() else set()
    spelled = [text for text in texts if parse_decimal(text) is None]
    times = dict(zip(spelled, find_order(spelled)[0].tolist()))
    seconds = epoch_seconds(numbers)
    if np.isnan(list(times.values())).all():
        return seconds if are_recent(seconds[present]).all() else numbers
    rows = column.positions(STRING)
    dates = np.array([times.get(text, np.nan) for text in column.values(STRING)])
    seconds[rows] = np.where(present[rows], seconds[rows], dates)
    return seconds


def are_recent(seconds: np.ndarray) -> np.ndarray:
    """Whether each time lies from 1985 to 2060, as few amounts do when they are read as times."""
    return (seconds >= 15 * 365.25 * 86_400) & (seconds < 90 * 365.25 * 86_400)
