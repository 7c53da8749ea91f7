"""The rules for arrays, objects and values of several kinds."""

from jsonmill.columns.values import ARRAY, OBJECT
from jsonmill.extractors import (
    ExtractArray,
    ExtractDict,
    ExtractMap,
    ExtractNothing,
    Extractor,
    ExtractString,
    ExtractUnion,
    ExtractVector,
)
from jsonmill.schema.statistics.profile import Profile
from jsonmill.schema.suggestion.strings import category
from jsonmill.schema.suggestion.suggester import Suggester


def empty(schema: Profile, suggest: Suggester) -> Extractor | None:
    """Nothing but null, ``[]`` and ``{}``."""
    if schema.children or schema.distinct:
        return None
    seen = ["null"] * bool(schema.nulls) + ["[]" if k == ARRAY else "{}" for k in schema.types]
    return ExtractNothing().because(f"always {' or '.join(seen)}")


def vector(schema: Profile, suggest: Suggester) -> Extractor | None:
    """Arrays that all hold the same number of numbers, or are empty."""
    sample = schema.stats.vectors
    if not schema.holds(ARRAY) or sample is None or sample.seen < 2:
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


def bag(schema: Profile, suggest: Suggester) -> Extractor | None:
    """Other arrays, and lone values among arrays."""
    if schema.items is None or not (schema.stats.has_lone or schema.holds(ARRAY)):
        return None
    lone = "; a lone value is an array of one" * schema.stats.has_lone
    return ExtractArray(suggest(schema.items)).because(f"arrays, pooled in any order{lone}")


def record(schema: Profile, suggest: Suggester) -> Extractor | None:
    """Objects: their fixed keys as fields, and the keys that are data as a map."""
    if not schema.holds(OBJECT):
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


def union(schema: Profile, suggest: Suggester) -> Extractor | None:
    """Values of several kinds."""
    if len(schema.types) < 2 or schema.stats.has_lone:
        return None
    kinds = {kind: suggest.by_rules(schema.only(kind)) for kind in schema.types}
    return ExtractUnion(kinds).because(f"mixed kinds: {', '.join(kinds)}")
