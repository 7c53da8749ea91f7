"""Hypothesis strategies for JSON and for extractor trees, shared by the tests of the laws.

Values and trees draw most keys from one small pool, so that a tree reads much of a document.
"""

from hypothesis import strategies as st

import jsonmill as jm

_PLAIN_KEYS = ["a", "b", "c"]
ODD_KEYS = [
    "type",
    "a.b",
    "",
    "training",
    "*",
    "**",
    "[*]",
    "ключ",
    "1",
    "null",
    "$",
    "'\\\n\ud83d",
]

keys = st.sampled_from(_PLAIN_KEYS) | st.sampled_from(_PLAIN_KEYS + ODD_KEYS)

_FLOAT_MAX = 1.7976931348623157e308
numbers = st.one_of(
    st.integers(-3, 3),
    st.floats(-100, 100),
    st.floats(),
    st.integers(),
    st.sampled_from([2**63, 2**63 + 1, 10**400, -(10**400), 1e39, _FLOAT_MAX, -_FLOAT_MAX, 5e-324]),
)
strings = st.one_of(
    st.sampled_from(["x", "y", "true", "to be or not to be, that is it", "a\ud83d", "\0", "né 😀"]),
    st.sampled_from(["12.5", "1e3", "7", "007", "1_2", "1.2.3", "1e999", "", "N/A", "nan"]),
    st.sampled_from(["2024-01-02", "2024-01-02T03:04:05Z", "0001-01-01 00:00+14:00", "2024-13-45"]),
    st.text(st.characters(exclude_categories=()), max_size=8),
    st.uuids().map(str),
)
scalars = st.one_of(st.none(), st.booleans(), numbers, strings)


def _containers(values):
    return st.one_of(
        st.lists(values, max_size=4),
        st.lists(numbers | st.none(), min_size=2, max_size=2),
        st.dictionaries(keys, values, max_size=4),
    )


#: Any JSON value, as Python's `json` module reads it: NaN and lone surrogates included.
json_values = st.recursive(scalars, _containers, max_leaves=12)

_map_keys = st.integers(0, 99).map("u{}".format)


@st.composite
def _shapes(draw, depth=3):
    """A strategy for values that are alike, as those at one path of real data are."""
    kind = draw(
        st.sampled_from(["leaf", "array", "record", "map", "lone", "mixed"][: 1 + 5 * depth])
    )
    if kind == "leaf":
        pair = st.lists(numbers, min_size=2, max_size=2)
        return draw(st.sampled_from([numbers, strings, st.booleans(), pair, scalars]))
    inner = draw(_shapes(depth - 1))
    if kind == "array":
        return st.lists(inner | st.none(), max_size=3)
    if kind == "lone":
        return inner | st.lists(inner, max_size=3)
    if kind == "mixed":
        return inner | draw(_shapes(depth - 1))
    if kind == "map":
        return st.dictionaries(_map_keys | _map_keys | keys, inner, min_size=1, max_size=4)
    others = draw(st.dictionaries(keys, _shapes(depth - 1), max_size=2))
    return st.fixed_dictionaries(
        {draw(keys): inner}, optional={f"{k}_": v for k, v in others.items()}
    )


#: A list of at least one document: unrelated values, objects, or values of one shape.
documents = st.one_of(
    st.lists(json_values, min_size=1, max_size=6),
    st.lists(st.dictionaries(keys, json_values, max_size=4), min_size=1, max_size=6),
    _shapes().flatmap(lambda shape: st.lists(shape, min_size=1, max_size=12)),
)

_settings = st.sampled_from([0.0, 1.0, -2.5, 1e30])
_placeholders = st.sampled_from([(), ("", "N/A"), (-1,)])
_categories = st.lists(st.sampled_from(["x", "y", "7", 0, 1, 2.5, True, 2**63]), max_size=4)
_leaves = st.one_of(
    st.builds(jm.ExtractScalar, _settings, _settings, _placeholders),
    st.builds(jm.ExtractCategorical, _categories),
    st.builds(jm.ExtractString, st.integers(1, 4), st.just(256), st.sampled_from([7, 2053])),
    st.builds(jm.ExtractVector, st.just(2), _settings, _settings),
    st.builds(jm.ExtractDatetime, st.sampled_from(["s", "ms"]), _settings, _settings),
    st.just(jm.ExtractSentence(jm.ExtractString(modulo=31))),
    st.just(jm.ExtractBins([-1, 0, 10])),
    st.just(jm.ExtractMasked(keep=["a"])),
    st.just(jm.ExtractCategorical(["a", 1], na_values=["", 0])),
    st.just(jm.ExtractNothing()),
)


def _parents(children):
    key_readers = st.sampled_from([jm.ExtractString(modulo=31), jm.ExtractCategorical(["a", "*"])])
    maps = st.builds(jm.ExtractMap, key_readers, children, st.lists(keys, max_size=2))
    kinds = st.sampled_from(["boolean", "number", "string", "array", "object"])
    return st.one_of(
        st.builds(jm.ExtractDict, st.dictionaries(keys, children, max_size=3), st.none() | maps),
        st.builds(jm.ExtractArray, children),
        maps,
        st.builds(jm.ExtractUnion, st.dictionaries(kinds, children, min_size=1, max_size=3)),
        st.builds(jm.ExtractMultiple, st.dictionaries(keys, children, min_size=1, max_size=2)),
    )


#: Any tree of the built-in extractors that need no vocabulary.
extractors = st.recursive(_leaves, _parents, max_leaves=6)
