"""Whether the numbers, or the categories, at a path are distributed as they were."""

import math
from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np

from jsonmill.columns.values import BOOLEAN, NUMBER, STRING, key_text
from jsonmill.extractors.units import ratio
from jsonmill.schema.drift.alignment import Pool
from jsonmill.schema.drift.rates import Rate
from jsonmill.schema.statistics.profile import Profile
from jsonmill.schema.statistics.sketches import Quantiles
from jsonmill.schema.statistics.stats import Stats
from jsonmill.schema.statistics.string_tally import StringTally
from jsonmill.schema.suggestion.amounts import amounts_at

#: The least share of the values that has to move.
_LEAST_DISTANCE = 0.1
_COMPARED, _LEAST_SHARE = 20, 0.01
#: Past the cap, amounts come from a sample of the strings, which is worth about so many.
_SAMPLED_AMOUNTS = 256


def changed_numbers(old: Pool, new: Pool, significance: float) -> dict[str, Any] | None:
    """The quartiles on both sides, if Kolmogorov and Smirnov's test tells them apart."""
    amounts = _amounts(old, new)
    ours, theirs = amounts or (_numbers(old), _numbers(new))
    if not len(ours.points) or not len(theirs.points):
        return None
    points = np.concatenate([ours.points, theirs.points])
    (our_low, our_high), (their_low, their_high) = (
        _up_to(ours, old, points),
        _up_to(theirs, new, points),
    )
    distance = float(np.max([our_low - their_high, their_low - our_high], initial=0))
    sizes = [min(q.weights.sum(), side.documents) for q, side in ((ours, old), (theirs, new))]
    if amounts and not all(side.tally(STRING).is_exact for side in (old, new)):
        sizes = [min(size, _SAMPLED_AMOUNTS) for size in sizes]
    chance = 2 * math.exp(-2 * distance**2 / (1 / sizes[0] + 1 / sizes[1]))
    if distance < _LEAST_DISTANCE or chance >= significance:
        return None
    before, after = (each.at([0.25, 0.5, 0.75]).tolist() for each in (ours, theirs))
    return {"distance": distance, "old": before, "new": after}


def amounts_in(strings: StringTally, count: int) -> tuple[Quantiles, str] | None:
    """The amounts that some strings spell, such as ``"7 ms"``, and their unit."""
    if strings.amounts and not (strings.counts or strings.sample.entries):
        return strings.amounts
    found = amounts_at(Profile(Stats(count, {STRING: count}, {STRING: strings})))
    return found and (found.spelled.values, found.reader.base or "")


def _amounts(old: Pool, new: Pool) -> tuple[Quantiles, Quantiles] | None:
    """The amounts on both sides in the old unit, if the new one converts."""
    ours, theirs = (
        side.tally(STRING) and amounts_in(side.tally(STRING), side.kinds[STRING])
        for side in (old, new)
    )
    if not ours or not theirs or (factor := ratio(theirs[1], ours[1])) is None:
        return None
    converted = Quantiles().adding(theirs[0].points * factor, theirs[0].weights)
    return ours[0] + _unquoted(old), converted + _unquoted(new)


def _unquoted(values: Pool) -> Quantiles:
    numbers = values.tally(NUMBER)
    return Quantiles() if numbers is None else numbers.quantiles()


def _numbers(values: Pool) -> Quantiles:
    """Those that are spelled as strings too."""
    found, strings = _unquoted(values), values.tally(STRING)
    spelled = None if strings is None else strings.as_decimals()
    return found + spelled.values if spelled and spelled.is_credible() else found


def _up_to(numbers: Quantiles, values: Pool, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least and the most that the share of the numbers up to each point may be."""
    ends = np.append(0, numbers.weights.cumsum()) / numbers.weights.sum()
    places = numbers.points.searchsorted(points, "right")
    if all(each.is_exact for each in map(values.tally, (NUMBER, STRING)) if each):
        return ends[places], ends[places]
    # A point of a summary stands for the numbers just below it, wherever those are.
    return ends[places], ends.take(places + 1, mode="clip")


def changed_categories(
    old: Pool, new: Pool, significance: float, has_unseen: bool
) -> dict[str, Any] | None:
    """The shares of the common strings and booleans that moved by more than noise.

    Where unseen values are reported by themselves, these are shares of the others.
    """
    kinds = [kind for kind in (STRING, BOOLEAN) if old.tally(kind) and new.tally(kind)]
    if not kinds or _are_measured(old):
        return None
    (ours, our_total), (theirs, their_total) = (_counts(side, kinds) for side in (old, new))
    if has_unseen:
        their_total = sum(theirs[value] for value in ours)
    commonest = [value for side in (ours, theirs) for value, _ in side.most_common(_COMPARED)]
    rates = {
        value: (
            Rate(ours[value], our_total, old.documents),
            Rate(theirs[value], their_total, new.documents),
        )
        for value in commonest
        if ours[value] or not has_unseen
    }
    moved = {
        value: (before.share, after.share)
        for value, (before, after) in rates.items()
        if abs(before.share - after.share) >= _LEAST_SHARE
        and before.chance_of(after) < significance / len(rates)
    }
    steps = np.array([after - before for before, after in moved.values()])
    distance = float(max(steps[steps > 0].sum(), -steps[steps < 0].sum()))
    if distance < _LEAST_DISTANCE:
        return None
    order = sorted(
        moved, key=lambda value: (-round(abs(moved[value][1] - moved[value][0]), 9), str(value))
    )
    before, after = ({key_text(value): moved[value][side] for value in order} for side in (0, 1))
    return {"distance": distance, "old": before, "new": after}


def _are_measured(values: Pool) -> bool:
    """Whether the strings are numbers, which are compared as such, or times, which always move."""
    strings = values.tally(STRING)
    spellings = () if strings is None else (strings.as_decimals(), strings.as_dates())
    return any(each and each.is_credible() for each in spellings)


def _counts(values: Pool, kinds: Collection[str]) -> tuple[Counter[Any], int]:
    counts = sum((values.tally(kind).known() for kind in kinds), Counter[Any]())
    return counts, sum(values.kinds[kind] for kind in kinds)
