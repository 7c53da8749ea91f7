"""The rules for booleans and numbers."""

import numpy as np

from jsonmill.columns.values import BOOLEAN, STRING
from jsonmill.extractors import (
    ExtractBins,
    ExtractCategorical,
    ExtractMultiple,
    Extractor,
    ExtractScalar,
)
from jsonmill.schema.statistics.numbers import (
    EXACT,
    frequent_integers,
    is_spelled_both_ways,
    spelled_numbers,
    split_sentinel,
)
from jsonmill.schema.statistics.profile import Profile
from jsonmill.schema.statistics.sketches import Quantiles
from jsonmill.schema.statistics.string_tally import Spelling
from jsonmill.schema.suggestion.suggester import Suggester
from jsonmill.tree.errors import brief


def boolean(schema: Profile, suggest: Suggester) -> Extractor | None:
    """True and false."""
    return ExtractCategorical([False, True]).because("booleans") if schema.holds(BOOLEAN) else None


def small_integer(schema: Profile, suggest: Suggester) -> Extractor | None:
    """Few distinct integers, such as ports, which may be names or amounts."""
    numbers = spelled_numbers(schema)
    if numbers is None:
        return None
    points = numbers.values.points
    # Floats cannot tell some large integers apart, so only a category can.
    distinct = schema.distinct - len(numbers.others)
    collide = abs(points).max() >= EXACT and len(set(points.tolist())) < distinct
    most = 1000 if collide and schema.filled >= 2 * distinct else 50
    if distinct > most or (is_spelled_both_ways(schema) and not collide):
        return None
    is_running = schema.distinct == schema.filled > 3 and points[-1] < points[0] + schema.filled
    is_rare = schema.distinct > 20 and schema.filled < 2 * schema.distinct
    if (points % 1).any() or ((is_running or is_rare) and not collide):
        return None
    views = {"category": categories(schema, numbers.placeholders), "number": _scalar(numbers)}
    reason = "few distinct integers, read as categories and as numbers"
    return ExtractMultiple(views).because(reason)


def coded_number(schema: Profile, suggest: Suggester) -> Extractor | None:
    """Numbers of which some may be names: frequent integers, a sentinel, or a few words."""
    if (numbers := spelled_numbers(schema)) is None:
        return None
    ordinary, sentinel = split_sentinel(numbers.values)
    codes = [*(frequent_integers(schema, numbers) or sentinel), *numbers.strays]
    if not codes:
        return None
    views = {
        "category": ExtractCategorical(codes, numbers.placeholders),
        "number": ExtractScalar(*ordinary.standardisation(), numbers.others + sentinel),
    }
    which = brief(codes[0]) if len(codes) == 1 else f"{len(codes):,} values that repeat"
    return ExtractMultiple(views).because(f"numbers, with a category for {which}")


def number(schema: Profile, suggest: Suggester) -> Extractor | None:
    """Numbers, and strings that spell them."""
    if (numbers := spelled_numbers(schema)) is None:
        return None
    reason = "strings that spell numbers" if STRING in schema.types else "numbers"
    if schema.distinct >= 0.9 * schema.filled > 20 and not (numbers.values.points % 1).any():
        reason = "running ids or times: numbers, never categories"
    return _scalar(numbers).because(f"{reason}, scaled by their median and quartiles")


def binned_number(schema: Profile, suggest: Suggester) -> Extractor | None:
    """Numbers, with their place among the quantiles as one more view."""
    plain = small_integer(schema, suggest) or coded_number(schema, suggest)
    plain = plain or number(schema, suggest)
    if plain is None or (numbers := spelled_numbers(schema)) is None:
        return None
    # Bins would help a model to memorise running ids.
    never_repeats = schema.distinct >= 0.9 * schema.filled and not (numbers.values.points % 1).any()
    if never_repeats or (edges := bin_edges(numbers.values, suggest.documents)) is None:
        return plain
    views = plain.views if isinstance(plain, ExtractMultiple) else {"number": plain.because("")}
    bins = ExtractBins(edges, numbers.others)
    return ExtractMultiple({**views, "bins": bins}).because(f"{plain.reason}, and in quantile bins")


def _scalar(numbers: Spelling) -> Extractor:
    return ExtractScalar(*numbers.values.standardisation(), numbers.others)


def categories(schema: Profile, missing: tuple[str, ...] = ()) -> Extractor:
    values = [value for value, _ in schema.top(None) if value not in missing]
    return ExtractCategorical(sorted(values, key=lambda each: (type(each) is str, each)), missing)


def bin_edges(values: Quantiles, documents: int) -> np.ndarray | None:
    """The edges of bins of equal weight and of finer ones at both ends, if that makes two bins."""
    # The cube root, as for a histogram: few values would overfit narrow bins.
    count = values.weights.sum()
    bins = int(np.clip(count ** (1 / 3), 4, 8))
    # Rare labels, such as faults and fraud, often lie in a tail. It takes documents to learn that.
    tails = 1 / bins / np.array([3, 9, 27])
    tails = tails[tails * min(count, documents) >= 12]
    edges = np.unique(values.at([*np.linspace(0, 1, bins + 1), *tails, *(1 - tails)]))
    return edges if len(edges) >= 3 else None
