"""The rule for times."""

from collections.abc import Sequence
from typing import NamedTuple

import attrs
import numpy as np

from jsonmill.columns.times import PER_SECOND, are_recent, epoch_seconds, find_order
from jsonmill.columns.values import STRING
from jsonmill.extractors import ExtractCategorical, ExtractDatetime, ExtractMultiple, Extractor
from jsonmill.extractors.datetime import CYCLES
from jsonmill.extractors.quantiles import Quantiles
from jsonmill.schema.statistics.numbers import frequent_integers, spelled_numbers, split_sentinel
from jsonmill.schema.statistics.profile import Profile
from jsonmill.schema.statistics.spellings import Spelled, may_spell, proven, spelled, strings_of
from jsonmill.schema.statistics.string_tally import decimals_in
from jsonmill.schema.suggestion.suggester import Suggester

_DAY = 86_400


class Times(NamedTuple):
    """The times at a path in seconds, how to read them, and the values that need a category."""

    spelled: Spelled
    reason: str
    unit: str = "auto"
    day_first: bool | None = None
    codes: Sequence[float | str] = ()
    sentinel: tuple[float, ...] = ()


def date(schema: Profile, suggest: Suggester) -> Extractor | None:
    """Times in any spelling, and numbers that can be epoch times."""
    if (times := schema.once(times_at)) is None:
        return None
    found, per_second = times.spelled, PER_SECOND.get(times.unit, 1)
    # Databases write 9999-12-31 for "never", which must not squeeze the real times together.
    ordinary, _ = split_sentinel(found.values)
    center, scale = ordinary.standardisation()
    (least, most), (low, high) = found.values.at([0, 1]).tolist(), ordinary.at([0.01, 0.99])
    extractor: Extractor = ExtractDatetime(
        times.unit,
        center * per_second,
        scale / per_second,
        found.others + times.sentinel,
        day_first=times.day_first,
        # A cycle that was seen only once is a second trend, and one that nothing holds back.
        cycles=int(np.count_nonzero(high - low >= 1.5 * CYCLES)),
        limits=(least * per_second, most * per_second),
    )
    if times.codes or found.may_stray:
        others = ExtractCategorical([*times.codes, *found.strays], found.placeholders)
        extractor = ExtractMultiple({"category": others, "date": extractor})
    return extractor.because(times.reason)


def times_at(schema: Profile) -> Times | None:
    """The times at a path, if it holds little else."""
    if (numbers := spelled_numbers(schema)) is not None:
        return _epoch_times(schema, numbers)
    if STRING not in schema.types or not may_spell(schema, _in_either_order):
        return None
    beside = schema.numbers and _in_seconds(schema.numbers, "auto")
    if beside and _share(beside, are_recent(beside.points)) < 0.98:
        return None
    if found := proven(schema, "dates", beside):
        return Times(found, "times, read as a trend and a calendar")
    texts = list(strings_of(schema))
    seconds, day_first, is_sure = find_order(texts)
    if not (found := spelled(schema, _with_quoted(texts, seconds), beside)):
        return None
    order = {None: "", True: " with the day first", False: " with the month first"}[day_first]
    doubt = "" if is_sure else " (a guess: no value shows the order)"
    return Times(found, f"times{order}{doubt}, read as a trend and a calendar", "auto", day_first)


def _in_either_order(texts: Sequence[str]) -> np.ndarray:
    return _with_quoted(texts, find_order(texts)[0])


def _with_quoted(texts: Sequence[str], seconds: np.ndarray) -> np.ndarray:
    """Parsed times, with those that are quoted epoch numbers."""
    epochs = epoch_seconds(decimals_in(texts))
    return np.where(are_recent(epochs), epochs, seconds)


def _epoch_times(schema: Profile, numbers: Spelled) -> Times | None:
    """Ids and amounts may be taken for times. They lose nothing, as the trend is the number."""
    ordinary, sentinel = split_sentinel(numbers.values)
    if len(np.unique(ordinary.points)) < 10 or (unit := _unit(ordinary)) is None:
        return None
    seconds = _in_seconds(ordinary, unit)
    # Integers that repeat may be names, unless they fall on whole minutes.
    codes = frequent_integers(schema, numbers) if (seconds.points % 60).any() else []
    reason = "numbers that can be times, read as they are and by the calendar"
    found = attrs.evolve(numbers, values=seconds)
    if len(np.unique(seconds.points)) < len(np.unique(ordinary.points)) / 2 and codes:
        return None
    return Times(found, reason, unit, None, codes or sentinel, sentinel)


def _unit(numbers: Quantiles) -> str | None:
    seconds = epoch_seconds(numbers.points)
    is_digits = (numbers.points < 1e8) & (seconds != numbers.points)
    if _share(numbers, are_recent(seconds) | is_digits) >= 0.98:
        return "auto"
    # Dates such as birthdays reach back to 1970 and before, and show by falling on midnight.
    for unit in reversed(PER_SECOND):
        days = numbers.points / PER_SECOND[unit] / _DAY
        if not (days % 1).any() and 3650 < abs(days).max() < 130 * 365 and (days % 5).any():
            return unit
    return None


def _in_seconds(numbers: Quantiles, unit: str) -> Quantiles:
    points = numbers.points
    seconds = epoch_seconds(points) if unit == "auto" else points / PER_SECOND[unit]
    return Quantiles().adding(seconds, numbers.weights)


def _share(values: Quantiles, chosen: np.ndarray) -> float:
    return float(values.weights[chosen].sum() / values.weights.sum())
