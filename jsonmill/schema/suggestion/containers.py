"""The rules for objects, for JSON in strings, and for values of several kinds."""

from collections.abc import Collection

import numpy as np

from jsonmill.columns.values import ARRAY, OBJECT, STRING
from jsonmill.extractors import (
    ExtractDict,
    ExtractJson,
    ExtractMap,
    ExtractNothing,
    Extractor,
    ExtractPresence,
    ExtractUnion,
)
from jsonmill.extractors.embedded import OPENING, decode_json, plain_line
from jsonmill.extractors.keyed import key_hash
from jsonmill.schema.statistics.profile import Profile
from jsonmill.schema.statistics.sketches import Distinct
from jsonmill.schema.statistics.spellings import strings_of
from jsonmill.schema.statistics.stats import Stats
from jsonmill.schema.statistics.string_tally import StringTally
from jsonmill.schema.suggestion.strings import category, hashed
from jsonmill.schema.suggestion.suggester import Suggester


def empty(schema: Profile, suggest: Suggester) -> Extractor | None:
    """Nothing but null, ``[]`` and ``{}``."""
    if schema.children or not schema.types.keys() <= {ARRAY, OBJECT}:
        return None
    seen = ["null"] * bool(schema.nulls) + ["[]" if k == ARRAY else "{}" for k in schema.types]
    if schema.types and schema.fill_rate < 1:
        return ExtractPresence().because("always empty, so only its presence is read")
    return ExtractNothing().because(f"always {' or '.join(seen)}")


def record(schema: Profile, suggest: Suggester) -> Extractor | None:
    """Objects: their fixed keys as fields, and the keys that are data as a map."""
    if not schema.holds(OBJECT):
        return None
    chosen = {key: suggest.field(child) for key, child in schema.fields.items()}
    omitted = {key: e.reason for key, e in chosen.items() if isinstance(e, ExtractNothing)}
    fields = {key: child for key, child in chosen.items() if key not in omitted}
    presence = schema.fill_rate < 1 and _may_look_absent(schema, fields)
    if schema.rest is None or schema.map_keys is None:
        return ExtractDict(fields, omitted=omitted, presence=presence).because(
            "objects with fixed keys"
        )
    keys, hashes = category(schema.map_keys, suggest), None
    if keys is None:
        keys = hashed(strings_of(schema.map_keys), suggest).because("keys of many spellings")
        hashes = np.array(sorted(set(map(key_hash, strings_of(schema.map_keys)))), np.uint16)
    reason = f"{schema.map_keys.distinct_text()} keys that come and go, so they are data"
    rest = ExtractMap(keys, suggest(schema.rest), exclude=omitted, key_hashes=hashes).because(
        reason
    )
    if not chosen and not presence:
        return rest
    both = ExtractDict(fields, rest, omitted=omitted, presence=presence)
    return both.because("fixed keys beside a map" if chosen else "a map that may be empty")


def _may_look_absent(schema: Profile, read: Collection[str]) -> bool:
    """Whether nothing is read of some objects, as far as the schema tells."""
    fields = [schema.fields[key] for key in read]
    if any(field.fill_rate == 1 and not field.children for field in fields):
        return False
    return not (fields or schema.rest) or any(each.stats.has_empty for each in (schema, *fields))


def embedded_json(schema: Profile, suggest: Suggester) -> Extractor | None:
    """Strings that hold JSON, also among plain lines."""
    if not schema.holds(STRING) or schema.decoded is None:
        return None
    inner = suggest.by_rules(schema.decoded)
    if schema.decoded.count == schema.filled:
        return ExtractJson(inner).because("strings that hold JSON")
    text = suggest.by_rules(_plain_lines(schema, schema.filled - schema.decoded.count))
    return ExtractJson(inner, text).because("strings that hold JSON, among plain lines")


def _plain_lines(schema: Profile, count: int) -> Profile:
    """The strings at a path that hold no JSON."""
    counts = strings_of(schema)
    # A sample's strings are cut short, and then no longer parse.
    held = decode_json(counts) if schema.is_exact else set(filter(OPENING.match, counts))
    tally = StringTally()
    for text, seen in counts.items():
        if text not in held:
            tally.counts[plain_line(text)] += seen
    if not schema.is_exact:
        tally.spilled, tally.decimals, tally.dates = Distinct(), None, None
    stats = Stats(count, {STRING: count}, {STRING: tally})
    return type(schema)(stats, schema.path, schema.count + schema.absent)


def union(schema: Profile, suggest: Suggester) -> Extractor | None:
    """Values of several kinds."""
    if len(schema.types) < 2 or schema.stats.has_lone:
        return None
    kinds = {kind: suggest.by_rules(schema.only(kind)) for kind in schema.types}
    return ExtractUnion(kinds).because(f"mixed kinds: {', '.join(kinds)}")
