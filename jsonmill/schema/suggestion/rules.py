"""The rules that choose an extractor for a path. The first that returns one decides.

A rule takes the path's schema and a `Suggester`, through which it gets extractors for children.
It leaves a path out by returning `ExtractNothing`.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

from jsonmill.columns.values import ARRAY, BOOLEAN, OBJECT, STRING
from jsonmill.extractors import (
    ExtractArray,
    ExtractCategorical,
    ExtractDatetime,
    ExtractDict,
    ExtractMap,
    ExtractMasked,
    ExtractMultiple,
    ExtractNothing,
    Extractor,
    ExtractScalar,
    ExtractSentence,
    ExtractString,
    ExtractUnion,
    ExtractVector,
)
from jsonmill.extractors.masked import masked
from jsonmill.schema.schema import Schema
from jsonmill.schema.statistics.numbers import (
    EXACT,
    frequent_integers,
    is_spelled_both_ways,
    spelled_numbers,
    split_sentinel,
)
from jsonmill.schema.statistics.string_tally import Spelling
from jsonmill.tree.errors import brief

if TYPE_CHECKING:
    from jsonmill.schema.suggestion.suggest import Suggester

type Rule = Callable[[Schema, Suggester], Extractor | None]


def empty(schema: Schema, suggest: Suggester) -> Extractor | None:
    """Nothing but null, ``[]`` and ``{}``."""
    if schema.children or schema.distinct:
        return None
    seen = ["null"] * bool(schema.nulls) + ["[]" if k == ARRAY else "{}" for k in schema.types]
    return ExtractNothing().because(f"always {' or '.join(seen)}")


def vector(schema: Schema, suggest: Suggester) -> Extractor | None:
    """Arrays that all hold the same number of numbers, or are empty."""
    sample = schema.stats.vectors
    if schema.types.keys() != {ARRAY} or sample is None or sample.seen < 2:
        return None
    if schema.items is None or not schema.items.filled or suggest.is_overridden(schema.items):
        return None
    length, some_empty = sample.rows.shape[1], sample.seen < schema.filled
    if some_empty and sample.seen < 20:
        return None
    reason = (
        f"every array holds {length} numbers{' or none' * some_empty}, so their position matters"
    )
    return ExtractVector(length, *sample.standardisation(), some_empty).because(reason)


def bag(schema: Schema, suggest: Suggester) -> Extractor | None:
    """Other arrays, and lone values among arrays."""
    if schema.items is None or not (schema.stats.has_lone or schema.types.keys() == {ARRAY}):
        return None
    lone = "; a lone value is an array of one" * schema.stats.has_lone
    return ExtractArray(suggest(schema.items)).because(f"arrays, pooled in any order{lone}")


def record(schema: Schema, suggest: Suggester) -> Extractor | None:
    """Objects: their fixed keys as fields, and the keys that are data as a map."""
    if schema.types.keys() != {OBJECT}:
        return None
    chosen = {key: suggest.field(child) for key, child in schema.fields.items()}
    omitted = {key: e.reason for key, e in chosen.items() if isinstance(e, ExtractNothing)}
    fields = {key: child for key, child in chosen.items() if key not in omitted}
    if schema.rest is None or schema.map_keys is None:
        return ExtractDict(fields, omitted=omitted).because("objects with fixed keys")
    keys = category(schema.map_keys, suggest) or ExtractString().because("keys of many spellings")
    reason = f"{schema.map_keys.distinct_text()} keys that come and go, so they are data"
    rest = ExtractMap(keys, suggest(schema.rest), exclude=omitted).because(reason)
    if not chosen:
        return rest
    return ExtractDict(fields, rest, omitted=omitted).because("fixed keys beside a map")


def small_integer(schema: Schema, suggest: Suggester) -> Extractor | None:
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
    views = {"category": _categories(schema, numbers.placeholders), "number": _scalar(numbers)}
    reason = "few distinct integers, read as categories and as numbers"
    return ExtractMultiple(views).because(reason)


def coded_number(schema: Schema, suggest: Suggester) -> Extractor | None:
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


def number(schema: Schema, suggest: Suggester) -> Extractor | None:
    """Numbers, and strings that spell them."""
    if (numbers := spelled_numbers(schema)) is None:
        return None
    reason = "strings that spell numbers" if STRING in schema.types else "numbers"
    if schema.distinct >= 0.9 * schema.filled > 20 and not (numbers.values.points % 1).any():
        reason = "running ids or times: numbers, never categories"
    return _scalar(numbers).because(f"{reason}, scaled by their median and quartiles")


def union(schema: Schema, suggest: Suggester) -> Extractor | None:
    """Values of several kinds."""
    if len(schema.types) < 2:
        return None
    kinds = {kind: suggest.by_rules(schema.only(kind)) for kind in schema.types}
    return ExtractUnion(kinds).because(f"mixed kinds: {', '.join(kinds)}")


def boolean(schema: Schema, suggest: Suggester) -> Extractor | None:
    """True and false."""
    return (
        ExtractCategorical([False, True]).because("booleans") if BOOLEAN in schema.types else None
    )


def date(schema: Schema, suggest: Suggester) -> Extractor | None:
    """ISO 8601 dates."""
    dates = schema.stats.tallies[STRING].as_dates()
    if dates is None or not dates.is_credible():
        return None
    center, scale = dates.values.standardisation()
    extractor: Extractor = ExtractDatetime("s", center, scale, dates.others)
    if dates.strays:
        words = ExtractCategorical(dates.strays, dates.placeholders)
        extractor = ExtractMultiple({"category": words, "date": extractor})
    return extractor.because("ISO 8601 dates, read as a trend and calendar cycles")


def identifier(schema: Schema, suggest: Suggester) -> Extractor | None:
    """UUIDs and hashes that seldom repeat. A model could only memorise them."""
    if schema.distinct <= schema.filled / 2:
        return None
    known = schema.top(None)
    sample = [text for text, _ in known[:200]]
    if sum(2 * len(masked(text)) < len(text) for text in sample) < 0.9 * len(sample):
        return None
    common = [text for text, count in known if count >= max(5, schema.filled / 100)]
    if common or len({masked(text) for text, _ in known}) > 1:
        return ExtractMasked(keep=common).because(
            "identifiers, masked; what is around them is read"
        )
    if schema.fill_rate == 1:
        return ExtractNothing().because("identifiers, which a model could only memorise")
    return ExtractCategorical([]).because("identifiers: only their presence is read")


def category(schema: Schema, suggest: Suggester) -> Extractor | None:
    """Strings from a small set, each of which comes again and again."""
    distinct, filled = schema.distinct, schema.filled
    repeats = 1 if distinct <= 10 else 4 if distinct <= 100 else 50
    if not schema.is_exact or distinct > 1000 or filled <= repeats * distinct:
        return None
    # Values seen once foretell unseen ones, whose spelling a category would throw away.
    if distinct > 10 and sum(count == 1 for _, count in schema.top(None)) > 0.05 * filled:
        return None
    return _categories(schema).because("few distinct strings, which repeat")


def prose(schema: Schema, suggest: Suggester) -> Extractor | None:
    """Strings of many words."""
    sample = [text[:1000] for text, _ in schema.top(200)]
    density = sum(len(text.split()) for text in sample) / max(1, sum(map(len, sample)))
    words = density * schema.stats.tallies[STRING].total_length() / schema.filled
    return ExtractSentence().because(f"prose of about {words:.0f} words") if words >= 6 else None


def string(schema: Schema, suggest: Suggester) -> Extractor | None:
    """Any other strings."""
    unique = " that do not repeat" if schema.distinct >= 0.9 * schema.filled > 1 else ""
    return ExtractString().because(f"short strings{unique}, read by their spelling")


#: The default rules, in order. From `boolean` on, a path holds a single kind.
RULES: tuple[Rule, ...] = (
    *(empty, vector, bag, record, small_integer, coded_number, number, union, boolean),
    *(date, identifier, category, prose, string),
)


def _scalar(numbers: Spelling) -> Extractor:
    return ExtractScalar(*numbers.values.standardisation(), numbers.others)


def _categories(schema: Schema, missing: tuple[str, ...] = ()) -> Extractor:
    values = [value for value, _ in schema.top(None) if value not in missing]
    return ExtractCategorical(sorted(values, key=lambda each: (type(each) is str, each)), missing)
