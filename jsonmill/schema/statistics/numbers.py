"""What the values at a path amount to, taken as numbers."""

from typing import Any

import attrs

from jsonmill.columns.values import NUMBER, STRING
from jsonmill.schema.statistics.profile import Profile
from jsonmill.schema.statistics.sketches import Quantiles
from jsonmill.schema.statistics.string_tally import Spelling

#: Beyond this, floats cannot tell all integers apart.
EXACT = 2**53
_LEAST_REPEATS, _MOST_CODES = 5, 4096
# A sentinel is this share of the values, and lies this many spreads from the others.
_SENTINEL_SHARE, _SENTINEL_DISTANCE = 0.05, 20


def spelled_numbers(schema: Profile) -> Spelling | None:
    """All the numbers at a path, if it holds little else than numbers and decimal literals."""
    return schema.once(_spelled_numbers)


def _spelled_numbers(schema: Profile) -> Spelling | None:
    if not schema.holds(NUMBER, STRING):
        return None
    strings = schema.stats.tallies[STRING].as_decimals() if STRING in schema.types else Spelling()
    if strings is None:
        return None
    if NUMBER in schema.types and strings.strays:
        return None
    points = strings.values.points
    # Long runs of digits that repeat are names, which only their spelling tells apart.
    if len(points) and abs(points).max() >= EXACT and schema.filled >= 2 * schema.distinct:
        return None
    numbers = attrs.evolve(strings, values=strings.values + (schema.numbers or Quantiles()))
    return numbers if numbers.is_credible() else None


def is_spelled_both_ways(schema: Profile) -> bool:
    """Whether some numbers are quoted and some are not, so that ``"80"`` has to equal ``80``."""
    numbers = spelled_numbers(schema)
    return bool(numbers and 0 < schema.types.get(NUMBER, 0) < numbers.values.weights.sum())


def frequent_integers(schema: Profile, numbers: Spelling) -> list[Any]:
    """The values that repeat, if all are whole and so may be codes, such as ports or zip codes."""
    if (numbers.values.points % 1).any() or is_spelled_both_ways(schema):
        return []
    top = [pair for pair in schema.top(_MOST_CODES) if pair[0] not in numbers.others]
    frequent = {value: count for value, count in top if count >= _LEAST_REPEATS}
    return sorted(frequent) if 10 * sum(frequent.values()) >= schema.filled else []


def split_sentinel(values: Quantiles) -> tuple[Quantiles, tuple[float, ...]]:
    """The ordinary values, and a common one far outside them, such as 0 among times, if any."""
    for end in values.points[[0, -1]].tolist():
        others = values.points != end
        rest = Quantiles(values.points[others], values.weights[others])
        is_common = rest.weights.sum() <= (1 - _SENTINEL_SHARE) * values.weights.sum()
        if is_common and len(set(rest.points.tolist())) >= 10:
            center, scale = rest.standardisation()
            if abs(end - center) * scale > _SENTINEL_DISTANCE:
                return rest, (end,)
    return values, ()
