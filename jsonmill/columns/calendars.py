"""Times as logs, databases and spreadsheets spell them, parsed by Arrow a column at a time.

A time is split into its clock, its zone and its date. Dates repeat, so only the distinct ones are
tried against each layout.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jsonmill.columns.months import MONTHS

#: Hours ahead of UTC. A name that several zones share stands for the one in RFC 5322, or India's.
_ZONES = {"": 0, "z": 0, "ut": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1}
_ZONES |= {"cest": 2, "eet": 2, "eest": 3, "msk": 3, "sgt": 8, "hkt": 8, "jst": 9, "kst": 9}
_ZONES |= {"aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13, "hst": -10, "pst": -8, "pdt": -7}
_ZONES |= {"mst": -7, "mdt": -6, "cst": -6, "cdt": -5, "est": -5, "edt": -4, "brt": -3}
_HOURS_AHEAD = {**_ZONES, "ist": 5.5}

_CLOCK = (
    r"^(?:(?P<before>.*?)(?:[ t:_-]| at | @ ))??(?P<hour>\d\d?):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d)(?:[.,:](?P<fraction>\d+))?)? ?(?:(?P<half>[ap])\.?m\.?)? ?"
    r"(?P<zone>[a-z]*) ?(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?"
    r"(?: [a-z]+| ?\([^)]*\)|\[[^\]]*\]?)?)?(?P<after> \d{4})?$"
)
#: Spellings whose date or clock must be given the usual separators first.
_RESPELLINGS = (
    (r"^(\d{4})(\d\d)(\d\d)[t_ -](\d\d):?(\d\d):?(\d\d)", r"\1-\2-\3 \4:\5:\6"),
    (r"^(\d{4}):(\d\d):(\d\d)", r"\1-\2-\3"),
    (r"^(\d{4}-\d\d-\d\d)[t_ -](\d\d)[.-](\d\d)[.-](\d\d)", r"\1 \2:\3:\4"),
    (r"^(\d\d-[a-z]{3}-\d+) (\d\d)\.(\d\d)\.(\d\d)", r"\1 \2:\3:\4"),
)
_UNUSUAL = r"^\d{4}(?:\d{4}|:|-\d\d-\d\d[t_ -]\d\d[.-])|^\d\d-[a-z]{3}-\d+ \d\d\."
_WEEKDAY = r"^(?:mon|tue|wed|thu|fri|sat|sun)(?:day|s|sday|nesday|r|rs|rsday|urday)?\b[., ]*"
_DAY, _MONTH = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<month>\d\d?)"
_YEAR, _FULL_YEAR = r"(?P<year>\d\d(?:\d\d)?)", r"(?P<year>\d{4})"
_NAME = rf"(?P<month>{'|'.join(MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_GAP = "[-/., ]"
_LAYOUTS = (
    rf"{_FULL_YEAR}[-/.年년] ?{_MONTH}[-/.月월] ?{_DAY}[日일]?",
    rf"{_DAY}{_GAP}*(?:of )?{_NAME}{_GAP}*{_YEAR}",
    rf"{_NAME}{_GAP}*{_DAY}{_GAP}+{_YEAR}",
    rf"{_FULL_YEAR}{_GAP}{_NAME}{_GAP}{_DAY}",
    # With points the day comes first everywhere. A short year needs more, to differ from a version.
    rf"{_DAY}\. ?{_MONTH}\. ?{_FULL_YEAR}",
    r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",
    rf"{_FULL_YEAR}[-/](?P<month>\d\d)",
    rf"{_NAME}{_GAP}+{_FULL_YEAR}",
    rf"{_NAME} +{_DAY}",
)
_DAY_FIRST, _MONTH_FIRST = rf"{_DAY}[-/]{_MONTH}[-/]{_YEAR}", rf"{_MONTH}[-/]{_DAY}[-/]{_YEAR}"
#: For dates without one, as syslog writes them. It is a leap year.
_SOME_YEAR = 2000


def parse_spelled(texts: Sequence[str], day_first: bool | None) -> np.ndarray:
    """See `parse_times`."""
    strings = pc.utf8_trim(pc.ascii_lower(pa.array(texts, pa.string())), " []")
    if pc.match_substring_regex(strings, _UNUSUAL).true_count:
        for pattern, replacement in _RESPELLINGS:
            strings = pc.replace_substring_regex(strings, pattern, replacement)
    clocks = pc.extract_regex(strings, _CLOCK)
    parts = dict(zip(clocks.type.names, clocks.flatten()))
    around = pc.binary_join_element_wise(parts["before"], parts["after"], "")
    dates = pc.coalesce(around, strings).dictionary_encode()
    days = _dates(dates.dictionary, day_first)[dates.indices.to_numpy()]
    if clocks.null_count == len(clocks):
        return days
    return days + np.where(clocks.is_valid(), _clocks(parts), 0)


def _clocks(parts: dict[str, pa.Array]) -> np.ndarray:
    """The seconds from midnight in UTC. A leap second runs into the next minute, as in POSIX."""
    hour, minute, second, hours, minutes = (
        _numbers(parts[name]) for name in ("hour", "minute", "second", "hours", "minutes")
    )
    fraction = _numbers(pc.binary_join_element_wise(".", parts["fraction"], "0", ""))
    half = _look_up(parts["half"], {"a": 0, "p": 12})
    is_valid = (hour < np.where(half >= 0, 13, 24)) & (minute < 60) & (second <= 60) & (hours < 24)
    hour = np.where(half >= 0, hour % 12 + half, hour)
    offset = _look_up(parts["sign"], {"+": 1, "-": -1}) * (hours * 3600 + minutes * 60)
    offset = np.where(np.isnan(offset), _look_up(parts["zone"], _HOURS_AHEAD) * 3600, offset)
    return np.where(is_valid, hour * 3600 + minute * 60 + second - offset + fraction, np.nan)


def _dates(dates: pa.Array, day_first: bool | None) -> np.ndarray:
    """The seconds to the start of each date. A clock without a date is on the first day of 1970."""
    seconds = np.where(pc.equal(dates, ""), 0.0, np.nan)
    dates = pc.utf8_trim(pc.replace_substring_regex(dates, _WEEKDAY, ""), " ,")
    if day_first is None:
        one, other = _in_layout(dates, _DAY_FIRST), _in_layout(dates, _MONTH_FIRST)
        seconds = np.fmin(seconds, np.where(abs(one - other) > 0, np.nan, np.fmin(one, other)))
    else:
        seconds = np.fmin(seconds, _in_layout(dates, _DAY_FIRST if day_first else _MONTH_FIRST))
    for layout in _LAYOUTS:
        if not np.isnan(seconds).any():
            break
        seconds = np.where(np.isnan(seconds), _in_layout(dates, layout), seconds)
    return seconds


def _in_layout(dates: pa.Array, layout: str) -> np.ndarray:
    found = pc.extract_regex(dates, f"^{layout}$")
    if found.null_count == len(found):
        return np.full(len(dates), np.nan)
    parts = dict(zip(found.type.names, found.flatten()))
    year, month, day = parts.get("year", str(_SOME_YEAR)), parts["month"], parts.get("day", "1")
    if _NAME in layout:  # `%b` would depend on the locale.
        month = pc.add(pc.index_in(month, pa.array(MONTHS)), 1).cast(pa.string())
    spelled = pc.binary_join_element_wise(month, day, year, " ")
    short, full = (pc.strptime(spelled, f"%m %d %{y}", "s", error_is_null=True) for y in "yY")
    times = pc.coalesce(short, full)
    # The 30th of February would run into March.
    is_real = pc.equal(pc.month(times), month.cast(pa.int64()))
    return pc.if_else(is_real, times, None).cast(pa.int64()).to_numpy(zero_copy_only=False) * 1.0


def _numbers(digits: pa.Array) -> np.ndarray:
    """Zero where there are no digits."""
    return pc.ascii_lpad(digits, 1, "0").cast(pa.float64()).to_numpy(zero_copy_only=False)


def _look_up(names: pa.Array, table: dict[str, float]) -> np.ndarray:
    places = pc.index_in(names, pa.array(list(table))).fill_null(-1).to_numpy()
    return np.array([*table.values(), np.nan])[places]
