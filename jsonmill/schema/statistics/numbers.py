"""What the values at a path amount to, taken as numbers."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

from jsonmill.columns.values import NUMBER
from jsonmill.schema.statistics.profile import Profile
from jsonmill.schema.statistics.sketches import Quantiles
from jsonmill.schema.statistics.spellings import Spelled, may_spell, proven, spelled, strings_of
from jsonmill.schema.statistics.string_tally import decimals_in
from jsonmill.schema.statistics.tally import EXACT

_LEAST_REPEATS, _MOST_CODES, _MOST_VERSIONS = 5, 4096, 200
# A sentinel is this share of the values, and lies this many spreads from the others.
_SENTINEL_SHARE, _SENTINEL_DISTANCE = 0.05, 20


def spelled_numbers(schema: Profile) -> Spelled | None:
    """All the numbers at a path, if it holds little else than numbers and decimal literals."""
    return schema.once(_spelled_numbers)


def _spelled_numbers(schema: Profile) -> Spelled | None:
    if schema.holds(NUMBER) and schema.numbers:
        return Spelled(schema.numbers)
    found = proven(schema, "decimals", schema.numbers)
    if found is None and may_spell(schema, decimals_in):
        found = spelled(schema, decimals_in(strings_of(schema)), schema.numbers)
    if (
        found is None
        or schema.filled < 2 * schema.distinct
        or abs(found.values.points).max() < EXACT
    ):
        return found
    # Long runs of digits that repeat are names, which only their spelling tells apart.
    return None if (abs(decimals_in(strings_of(schema))) >= EXACT).any() else found


def integer_counts(schema: Profile, numbers: Spelled) -> Counter[Any]:
    """How often each of some whole numbers came. Beside unquoted ones, ``"80"`` counts as 80."""
    values = numbers.values
    if NUMBER in schema.types and not values.shift and abs(values.points).max() < EXACT:
        counts = Counter[Any]()
        for point, weight in zip(values.points.tolist(), values.weights.tolist()):
            counts[int(point)] += weight
        return counts
    # Past the cap, only the commonest values are sure to be known however the input was split.
    least, others = 0 if schema.is_exact else schema.filled / 100, set(numbers.others)
    return Counter({v: n for v, n in schema.top(None) if n >= least and v not in others})


def frequent_integers(schema: Profile, numbers: Spelled) -> list[Any]:
    """The values that repeat, if all are whole and so may be codes, such as ports or zip codes."""
    if (numbers.values.points % 1).any() or schema.filled < schema.distinct + _LEAST_REPEATS - 1:
        return []
    top = integer_counts(schema, numbers).most_common(_MOST_CODES)
    frequent = {value: count for value, count in top if count >= _LEAST_REPEATS}
    return in_order(frequent) if 10 * sum(frequent.values()) >= schema.filled else []


def versions(schema: Profile) -> list[str]:
    """The quoted numbers that only their spelling tells apart, as with ``"3.1"`` and ``"3.10"``."""
    counts = strings_of(schema)
    if not counts or not schema.is_exact:
        return []
    numbers = {t: n for t, n in zip(counts, decimals_in(counts).tolist()) if math.isfinite(n)}
    spellings = Counter(numbers.values())
    same = [text for text, number in numbers.items() if spellings[number] > 1]
    # Amounts are padded with zeros to one length, or not at all.
    endings = {text.partition(".")[2] for text in numbers} - {""}
    is_padded = any(len(ending) > 1 and ending.endswith("0") for ending in endings)
    is_odd = same or (is_padded and min(map(len, endings)) == 1)
    return sorted(numbers if is_odd and len(numbers) <= _MOST_VERSIONS else same)


def running_limits(schema: Profile, numbers: Quantiles) -> tuple[float, float] | None:
    """The range of integers that seldom repeat and are spread evenly, as running ids are."""
    if not schema.distinct >= 0.9 * schema.filled > 20 or (numbers.points % 1).any():
        return None
    least, low, high, most = numbers.at([0, 0.25, 0.75, 1]).tolist()
    return (least, most) if most / 3 - least / 3 < high - low else None


def in_order(values: Iterable[Any]) -> list[Any]:
    """Numbers, and then strings."""
    return sorted(values, key=lambda each: (type(each) is str, each))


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
