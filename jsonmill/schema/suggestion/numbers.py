"""The rules for booleans and numbers."""

from jsonmill.columns.values import BOOLEAN, STRING
from jsonmill.extractors import (
    ExtractBins,
    ExtractCategorical,
    ExtractMultiple,
    Extractor,
    ExtractScalar,
)
from jsonmill.schema.statistics.numbers import (
    frequent_integers,
    in_order,
    integer_counts,
    running_limits,
    spelled_numbers,
    split_sentinel,
    versions,
)
from jsonmill.schema.statistics.profile import Profile
from jsonmill.schema.statistics.spellings import Spelled
from jsonmill.schema.statistics.tally import EXACT
from jsonmill.schema.suggestion.suggester import Suggester
from jsonmill.tree.errors import brief


def boolean(schema: Profile, suggest: Suggester) -> Extractor | None:
    """True and false."""
    return ExtractCategorical([False, True]).because("booleans") if schema.holds(BOOLEAN) else None


def small_integer(schema: Profile, suggest: Suggester) -> Extractor | None:
    """Few distinct integers, such as ports, which may be names or amounts."""
    numbers = spelled_numbers(schema)
    if numbers is None or schema.distinct > 1100 or (numbers.values.points % 1).any():
        return None
    points, counts = numbers.values.points, integer_counts(schema, numbers)
    # Floats cannot tell some large integers apart, so only a category can.
    collide = abs(points).max() >= EXACT and len(set(points.tolist())) < len(counts)
    if len(counts) > (1000 if collide and schema.filled >= 2 * len(counts) else 50):
        return None
    is_running = schema.distinct == schema.filled > 3 and points[-1] < points[0] + schema.filled
    is_rare = schema.distinct > 20 and schema.filled < 2 * schema.distinct
    if (is_running or is_rare) and not collide:
        return None
    codes = ExtractCategorical(in_order([*counts, *numbers.strays]), numbers.placeholders)
    reason = "few distinct integers, read as categories and as numbers"
    return ExtractMultiple({"category": codes, "number": scalar(numbers)}).because(reason)


def coded_number(schema: Profile, suggest: Suggester) -> Extractor | None:
    """Numbers of which some may be names: frequent integers, versions, a sentinel, or strays."""
    if (numbers := spelled_numbers(schema)) is None:
        return None
    ordinary, sentinel = split_sentinel(numbers.values)
    codes = [*(frequent_integers(schema, numbers) or sentinel), *versions(schema), *numbers.strays]
    if not codes and not numbers.may_stray:
        return None
    number = ExtractScalar(
        *ordinary.standardisation(),
        numbers.others + sentinel,
        limits=running_limits(schema, ordinary),
    )
    views = {"category": ExtractCategorical(codes, numbers.placeholders), "number": number}
    which = brief(codes[0]) if len(codes) == 1 else f"{len(codes):,} values" if codes else "strays"
    return ExtractMultiple(views).because(f"numbers, with a category for {which}")


def number(schema: Profile, suggest: Suggester) -> Extractor | None:
    """Numbers, and strings that spell them."""
    if (numbers := spelled_numbers(schema)) is None or not numbers.is_complete:
        return None
    if limits := running_limits(schema, numbers.values):
        reason = "running ids: numbers that are held to their range, and never categories"
        return scalar(numbers).evolve(limits=limits).because(reason)
    reason = "strings that spell numbers" if STRING in schema.types else "numbers"
    return scalar(numbers).because(f"{reason}, scaled by their median and quartiles")


def binned_number(schema: Profile, suggest: Suggester) -> Extractor | None:
    """Numbers, with their place among the quantiles as one more view."""
    plain = small_integer(schema, suggest) or coded_number(schema, suggest)
    plain = plain or number(schema, suggest)
    if plain is None or (numbers := spelled_numbers(schema)) is None:
        return None
    # Bins would help a model to memorise running ids.
    never_repeats = schema.distinct >= 0.9 * schema.filled and not (numbers.values.points % 1).any()
    return plain if never_repeats else with_bins(plain, numbers, suggest)


def scalar(numbers: Spelled) -> Extractor:
    """The extractor that scales some numbers."""
    return ExtractScalar(*numbers.values.standardisation(), numbers.others)


def with_bins(plain: Extractor, numbers: Spelled, suggest: Suggester) -> Extractor:
    """An extractor of numbers with their bins as one more view, if they make two."""
    if (edges := numbers.values.edges(suggest.documents)) is None:
        return plain
    views = plain.views if isinstance(plain, ExtractMultiple) else {"number": plain.because("")}
    bins = ExtractBins(edges, numbers.others)
    return ExtractMultiple({**views, "bins": bins}).because(f"{plain.reason}, and in quantile bins")
