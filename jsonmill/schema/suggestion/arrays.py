"""The rules for arrays: vectors, bags, and bags whose positions mean something."""

from collections import Counter

from jsonmill.columns.values import ARRAY, NUMBER, OBJECT
from jsonmill.extractors import (
    ExtractArray,
    ExtractMultiple,
    Extractor,
    ExtractPositions,
    ExtractVector,
)
from jsonmill.schema.statistics.profile import Profile
from jsonmill.schema.statistics.stats import MAX_POSITIONS
from jsonmill.schema.suggestion.suggester import Suggester

#: Fewer arrays may be alike by chance. Up to `_SHORT` items, a position costs little.
_LEAST_ARRAYS, _SHORT = 10, 4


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


def positions(schema: Profile, suggest: Suggester) -> Extractor | None:
    """Rows, pairs and points: a bag, with its positions as one more view."""
    if schema.items is None or not _are_arrays(schema) or suggest.is_overridden(schema.items):
        return None
    lengths = schema.stats.tallies[ARRAY].known().copy()
    del lengths[0]
    if lengths.total() < _LEAST_ARRAYS or schema.items.holds(OBJECT) or not schema.items.filled:
        return None
    view = _points(schema, schema.items, lengths, suggest) or _rows(
        schema, schema.items, lengths, suggest
    )
    if view is None:
        return None
    views = {"bag": ExtractArray(suggest(schema.items)), "positions": view.because("")}
    return ExtractMultiple(views).because(f"{view.reason}, read as a bag and by position")


def _rows(
    schema: Profile, items: Profile, lengths: Counter[int], suggest: Suggester
) -> Extractor | None:
    length, count = lengths.most_common(1)[0]
    lone = schema.filled - schema.types[ARRAY]
    if length < 2 or count < 0.9 * (lengths.total() + lone):
        return None
    reason = f"arrays of {length} items"
    if length > _SHORT and items.holds(NUMBER) and items.numbers:
        return ExtractVector(length, *items.numbers.standardisation()).because(reason)
    own = schema.positions
    if own and all(each.distinct < 2 for each in own):
        return None
    if length > MAX_POSITIONS or (length > _SHORT and len(items.types) < 2 and not _differ(own)):
        return None
    if items.stats.depth() > 1:
        return None  # Each level of such arrays would multiply the tree.
    children = [*map(suggest.by_rules, own)] or [suggest(items)] * length
    return ExtractPositions(dict(enumerate(children))).because(reason)


def _differ(positions: list[Profile]) -> bool:
    """Whether most values that repeat keep to one position, as tags and words do not."""
    places = Counter(value for each in positions for value, count in each.top(None) if count > 1)
    return 2 * list(places.values()).count(1) > len(places)


def _points(
    schema: Profile, items: Profile, lengths: Counter[int], suggest: Suggester
) -> Extractor | None:
    """Pairs or triples of numbers, also where other arrays hold such pairs, as in GeoJSON."""
    if not items.holds(NUMBER, ARRAY) or NUMBER not in items.types:
        return None
    # Lone values were moved among the items, and are in no array.
    count = items.types[NUMBER] - schema.types.get(NUMBER, 0)
    if ARRAY not in items.types and lengths.keys() - {2, 3}:
        return None
    if not 0 < count <= 2 * lengths[2] + 3 * lengths[3]:
        return None
    while items.stats.has_lone and items.items is not None:
        items = items.items
    if NUMBER not in items.stats.tallies:
        return None
    length = 3 if lengths[3] and (count % 2 or count > 2 * lengths[2]) else 2
    coordinate = suggest.by_rules(items.only(NUMBER))
    return ExtractPositions(dict.fromkeys(range(length), coordinate)).because(
        f"points of {length} numbers"
    )


def bag(schema: Profile, suggest: Suggester) -> Extractor | None:
    """Other arrays, and lone values among arrays."""
    if schema.items is None or not _are_arrays(schema):
        return None
    lone = "; a lone value is an array of one" * schema.stats.has_lone
    return ExtractArray(suggest(schema.items)).because(f"arrays, pooled in any order{lone}")


def _are_arrays(schema: Profile) -> bool:
    return schema.stats.has_lone or schema.holds(ARRAY)
