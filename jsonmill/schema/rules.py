"""The rules that choose an extractor for a path. The first that returns one decides.

A rule takes the path's schema and a `Suggester`, through which it gets extractors for children.
It leaves a path out by returning `ExtractNothing`.
"""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from jsonmill.extractors import (
    ExtractArray,
    ExtractCategorical,
    ExtractDatetime,
    ExtractDict,
    ExtractMap,
    ExtractMultiple,
    ExtractNothing,
    Extractor,
    ExtractScalar,
    ExtractSentence,
    ExtractString,
    ExtractUnion,
    ExtractVector,
)
from jsonmill.schema.schema import Schema
from jsonmill.schema.sketches import Quantiles
from jsonmill.schema.string_tally import Spelling
from jsonmill.sources.values import ARRAY, BOOLEAN, NUMBER, OBJECT, STRING

if TYPE_CHECKING:
    from jsonmill.schema.suggest import Suggester

Rule = Callable[[Schema, "Suggester"], Extractor | None]

_HEX = "[0-9a-fA-F]"
_TOKEN = re.compile(rf"{_HEX}{{8}}(?:-{_HEX}{{4}}){{3}}-{_HEX}{{12}}|{_HEX}{{16,}}")


def empty(schema: Schema, suggest: "Suggester") -> Extractor | None:
    """Nothing but null, ``[]`` and ``{}``."""
    if schema.children or schema.distinct:
        return None
    seen = ["null"] * bool(schema.nulls) + ["[]" if k == ARRAY else "{}" for k in schema.types]
    return ExtractNothing().because(f"always {' or '.join(seen)}")


def vector(schema: Schema, suggest: "Suggester") -> Extractor | None:
    """Arrays that all hold the same number of numbers."""
    sample = schema.stats.vectors
    if schema.types.keys() != {ARRAY} or sample is None or sample.seen < 2:
        return None
    if schema.items is None or not schema.items.filled or suggest.is_overridden(schema.items):
        return None
    length = sample.rows.shape[1]
    reason = f"every array holds {length} numbers, so their position matters"
    return ExtractVector(length, *sample.standardisation()).because(reason)


def bag(schema: Schema, suggest: "Suggester") -> Extractor | None:
    """Other arrays, and lone values among arrays."""
    if schema.items is None or not (schema.stats.has_lone or schema.types.keys() == {ARRAY}):
        return None
    lone = "; a lone value is an array of one" * schema.stats.has_lone
    return ExtractArray(suggest(schema.items)).because(f"arrays, pooled in any order{lone}")


def record(schema: Schema, suggest: "Suggester") -> Extractor | None:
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


def small_integer(schema: Schema, suggest: "Suggester") -> Extractor | None:
    """Few distinct integers, such as ports, which may be names or amounts."""
    numbers = spelled_numbers(schema)
    if numbers is None or numbers.placeholders or len(schema.types) > 1:
        return None
    points = numbers.values.points
    # Floats cannot tell some large integers apart, so only a category can.
    collide = abs(points).max() >= 2**53 and len(set(points.tolist())) < schema.distinct
    most = 1000 if collide and schema.filled >= 2 * schema.distinct else 50
    if schema.distinct > most:
        return None
    is_running = schema.distinct == schema.filled > 3 and points[-1] < points[0] + schema.filled
    is_rare = schema.distinct > 20 and schema.filled < 2 * schema.distinct
    if (points % 1).any() or ((is_running or is_rare) and not collide):
        return None
    views = {"category": _categories(schema), "number": _scalar(numbers)}
    reason = "few distinct integers, read as categories and as numbers"
    return ExtractMultiple(views).because(reason)


def number(schema: Schema, suggest: "Suggester") -> Extractor | None:
    """Numbers, and strings that spell them."""
    if (numbers := spelled_numbers(schema)) is None:
        return None
    reason = "strings that spell numbers" if STRING in schema.types else "numbers"
    if schema.distinct >= 0.9 * schema.filled > 20 and not (numbers.values.points % 1).any():
        reason = "running ids or times: numbers, never categories"
    return _scalar(numbers).because(f"{reason}, scaled by their median and quartiles")


def union(schema: Schema, suggest: "Suggester") -> Extractor | None:
    """Values of several kinds."""
    if len(schema.types) < 2:
        return None
    kinds = {kind: suggest.by_rules(schema.only(kind)) for kind in schema.types}
    return ExtractUnion(kinds).because(f"mixed kinds: {', '.join(kinds)}")


def boolean(schema: Schema, suggest: "Suggester") -> Extractor | None:
    """True and false."""
    return (
        ExtractCategorical([False, True]).because("booleans") if BOOLEAN in schema.types else None
    )


def date(schema: Schema, suggest: "Suggester") -> Extractor | None:
    """ISO 8601 dates."""
    dates = schema.stats.tallies[STRING].as_dates()
    if dates is None or not len(dates.values.points):
        return None
    center, scale = dates.values.standardisation()
    extractor = ExtractDatetime("s", center, scale, dates.placeholders)
    return extractor.because("ISO 8601 dates, read as a trend and calendar cycles")


def identifier(schema: Schema, suggest: "Suggester") -> Extractor | None:
    """UUIDs and hashes that seldom repeat. A model could only memorise them."""
    if schema.distinct <= schema.filled / 2:
        return None
    texts = [text for text, _ in schema.top(200)]
    tokens = sum(2 * len(_TOKEN.sub("", text)) < len(text) for text in texts)
    if tokens < 0.9 * len(texts):
        return None
    if schema.fill_rate == 1:
        return ExtractNothing().because("identifiers, which a model could only memorise")
    return ExtractCategorical([]).because("identifiers: only their presence is read")


def category(schema: Schema, suggest: "Suggester") -> Extractor | None:
    """Strings from a small set, each of which comes again and again."""
    distinct, filled = schema.distinct, schema.filled
    repeats = 1 if distinct <= 10 else 4 if distinct <= 100 else 50
    if not schema.is_exact or distinct > 1000 or filled <= repeats * distinct:
        return None
    # Values seen once foretell unseen ones, whose spelling a category would throw away.
    if distinct > 10 and sum(count == 1 for _, count in schema.top(None)) > 0.05 * filled:
        return None
    return _categories(schema).because("few distinct strings, which repeat")


def prose(schema: Schema, suggest: "Suggester") -> Extractor | None:
    """Strings of many words."""
    sample = [text[:1000] for text, _ in schema.top(200)]
    density = sum(len(text.split()) for text in sample) / max(1, sum(map(len, sample)))
    words = density * schema.stats.tallies[STRING].total_length() / schema.filled
    return ExtractSentence().because(f"prose of about {words:.0f} words") if words >= 6 else None


def string(schema: Schema, suggest: "Suggester") -> Extractor | None:
    """Any other strings."""
    unique = " that do not repeat" if schema.distinct >= 0.9 * schema.filled > 1 else ""
    return ExtractString().because(f"short strings{unique}, read by their spelling")


#: The default rules, in order. From `boolean` on, a path holds a single kind.
RULES: tuple[Rule, ...] = (
    *(empty, vector, bag, record, small_integer, number, union, boolean),
    *(date, identifier, category, prose, string),
)


def spelled_numbers(schema: Schema) -> Spelling | None:
    """All the numbers at a path, if it holds only numbers, decimal literals and placeholders."""
    if not schema.types or not schema.types.keys() <= {NUMBER, STRING}:
        return None
    strings = schema.stats.tallies[STRING].as_decimals() if STRING in schema.types else Spelling()
    if strings is None:
        return None
    values = strings.values + (schema.numbers or Quantiles())
    return Spelling(values, strings.placeholders) if len(values.points) else None


def _scalar(numbers: Spelling) -> Extractor:
    return ExtractScalar(*numbers.values.standardisation(), numbers.placeholders)


def _categories(schema: Schema) -> Extractor:
    return ExtractCategorical(sorted(value for value, _ in schema.top(None)))
