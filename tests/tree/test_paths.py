import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

import jsonmill as jm
from jsonmill.tree.paths import ITEMS, VALUES, format_path, parse_path
from tests.strategies import documents, extractors, keys


@pytest.mark.parametrize(
    ("text", "steps"),
    [
        ("$", ()),
        ("$.atoms[*].charge", ("atoms", ITEMS, "charge")),
        ("atoms[*].charge", ("atoms", ITEMS, "charge")),
        ("$.bib_entries.*.title", ("bib_entries", VALUES, "title")),
        ("$['id.orig_h']", ("id.orig_h",)),
        ('["a b"][*][*]', ("a b", ITEMS, ITEMS)),
        ("*", (VALUES,)),
        ("['*']", ("*",)),
        ("$['']", ("",)),
        ("$ref", ("$ref",)),
        ("first name", ("first name",)),
    ],
)
def test_paths_are_read(text, steps):
    assert parse_path(text) == steps


@pytest.mark.parametrize("text", ["", "$.", "a...b", "a..", "a..*", "a[-1]", "a[", "a['b]", "a]"])
def test_a_malformed_path_says_what_a_step_is(text):
    with pytest.raises(jm.PathError, match=r"a step is \.key"):
        parse_path(text)


@given(
    st.lists(
        keys | st.text(st.characters(exclude_categories=())) | st.just(ITEMS) | st.just(VALUES)
    )
)
def test_any_path_is_printable_and_reads_back(steps):
    text = format_path(tuple(steps))
    assert text.isprintable()
    assert parse_path(text) == tuple(steps)


@given(st.text("$.*[]'\"\\uU0dfa \n", max_size=14))
def test_any_text_is_a_path_or_a_path_error(text):
    with contextlib.suppress(jm.PathError):
        steps = parse_path(text)
        assert parse_path(format_path(steps)) == steps


@given(documents, extractors)
def test_every_listed_path_can_be_looked_up(docs, extractor):
    schema = jm.infer_schema(docs)
    assert [schema[path].path for path in schema.paths()] == schema.paths()
    for tree in (extractor, jm.suggest_extractor(schema)):
        assert all(isinstance(tree[path], jm.Extractor) for path in tree.paths())


def test_a_path_gives_the_outermost_subtree():
    views = jm.ExtractMultiple({"n": jm.ExtractScalar(), "s": jm.ExtractString()})
    tree = jm.ExtractDict({"a": jm.ExtractArray(jm.ExtractDict({"b": views}))})
    assert tree.paths() == ["$", "$.a", "$.a[*]", "$.a[*].b"]
    assert tree["$"] is tree
    assert tree["a[*].b"] is tree["a.b"] is views
    assert tree["a.b"].children["n"] == jm.ExtractScalar()


def test_a_path_that_matches_nothing_offers_the_nearest():
    schema = jm.infer_schema([{"atoms": [{"charge": 0.5}], "label": 1}])
    for tree in (schema, jm.suggest_extractor(schema)):
        with pytest.raises(jm.PathError, match=r"nearest path is \$\.atoms\[\*\]\.charge$"):
            tree["atoms[*].chrage"]
        with pytest.raises(TypeError, match="a path is a string"):
            tree[0]
