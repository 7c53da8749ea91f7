"""Dropping, replacing and overriding. Above all, what is dropped is never read."""

import copy

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import jsonmill as jm
from jsonmill.tree.paths import format_path
from tests.strategies import documents, extractors

SCALAR, STRING = jm.ExtractScalar(), jm.ExtractString()
MAP = jm.ExtractMap(STRING, SCALAR)

DOCS = [
    {
        "label": i % 2,
        "never": None,
        "xy": [i + 0.5, 2.5],
        "mixed": [{"label": i, "z": 0.5}, "text", 7][i % 3],
        "lone": [{"label": i, "z": 0.5}] if i % 2 else {"label": i, "z": 1.5},
        "users": {f"u{i}": {"label": i, "z": 0.5}},
        "scores": {"y": i, f"s{i}": 0.5},
        f"k{i}": 0.5,
    }
    for i in range(60)
]
SCHEMA = jm.infer_schema(DOCS)
TREE = jm.suggest_extractor(SCHEMA)


class Opaque(jm.Extractor):
    def extract(self, column):
        return SCALAR.apply(column.field("label"))


def places(value, path=()):
    """Each key in a value: its path without the steps into arrays, and the object that holds it."""
    if isinstance(value, list):
        for item in value:
            yield from places(item, path)
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield (*path, key), value
            yield from places(inner, (*path, key))


def without(docs, matches):
    docs = copy.deepcopy(docs)
    for path, holder in list(places(docs)):
        if matches(path):
            del holder[path[-1]]
    return docs


@pytest.mark.parametrize(
    ("path", "matches"),
    [
        ("label", lambda p: p == ("label",)),
        ("xy", lambda p: p == ("xy",)),
        ("mixed", lambda p: p == ("mixed",)),
        ("mixed.label", lambda p: p == ("mixed", "label")),
        ("lone.label", lambda p: p == ("lone", "label")),
        ("lone[*].label", lambda p: p == ("lone", "label")),
        ("lone[*]", lambda p: p == ("lone",)),
        ("users.*.label", lambda p: p[::2] == ("users", "label")),
        ("users.*", lambda p: p[0] == "users"),
        ("users.u7", lambda p: p == ("users", "u7")),
        ("scores.y", lambda p: p == ("scores", "y")),
        ("scores.*", lambda p: p[0] == "scores" and p[-1][1:].isdigit()),
        ("k7", lambda p: p == ("k7",)),
        ("*", lambda p: p[0][0] == "k"),
    ],
)
def test_a_dropped_path_is_not_read_and_the_rest_is(path, matches):
    bare = without(DOCS, matches)
    assert TREE.batch(DOCS) != TREE.batch(bare)
    for tree in (jm.suggest_extractor(SCHEMA, drop=[path]), TREE.drop(path, map_key=True)):
        assert tree.batch(DOCS, strict=True) == tree.batch(bare)
        assert {"$.lone[*].z", "$.users.*.z", "$.scores.*"} - set(tree.paths()) <= {
            each for each in TREE.paths() if each.startswith(f"$.{path.rstrip('.[*]')}")
        }


@pytest.mark.filterwarnings("ignore::jsonmill.MismatchWarning")
@given(documents, st.none() | extractors, st.data())
def test_whatever_can_be_dropped_has_no_effect_afterwards(docs, tree, data):
    paths = sorted({path for path, _ in places(docs)})
    assume(paths)
    path = data.draw(st.sampled_from(paths))
    try:
        tree = (tree or jm.suggest_extractor(jm.infer_schema(docs))).drop(
            format_path(path), map_key=True
        )
    except jm.PathError:
        assume(False)
    assert tree.batch(docs) == tree.batch(without(docs, lambda each: each == path))


def test_dropping_the_items_of_a_vector_drops_it():
    assert "$.xy" not in jm.suggest_extractor(SCHEMA, drop="xy[*]").paths()


def test_a_dropped_map_is_listed_and_its_keys_are_no_mismatch():
    assert TREE.drop("*").reasons()["$.*"] == "left out: dropped"
    assert TREE.drop("*")({"k7": 1}, strict=True) == TREE.drop("*")({})


@pytest.mark.parametrize("key", ["label", "*", "7"])
def test_no_later_edit_reads_a_dropped_key_back_in(key):
    path = format_path((key,))
    tree = jm.ExtractDict({key: SCALAR, "a": SCALAR}).drop(path).evolve(rest=MAP)
    assert tree({key: 1}) == tree({})
    tree = tree.replace("*", jm.ExtractScalar(1)).replace("a", jm.ExtractScalar(2)).drop(path)
    assert tree({key: 1, "b": 2}) == tree({"b": 2}) != tree({})


def test_a_key_is_dropped_from_every_view_and_from_an_override():
    views = jm.ExtractMultiple({"fields": jm.ExtractDict({"y": SCALAR}), "map": MAP})
    tree = jm.suggest_extractor(SCHEMA, overrides={"scores": views}, drop=["scores.y"])
    assert tree["scores"]({"y": 1}) == tree["scores"]({})


def test_nothing_is_dropped_in_silence_inside_an_extractor_that_cannot_be_edited():
    with pytest.raises(jm.PathError, match="inside Opaque"):
        jm.suggest_extractor(SCHEMA, overrides={"lone[*]": Opaque()}, drop=["lone.label"])
    with pytest.raises(jm.PathError, match="inside Opaque"):
        jm.ExtractMultiple({"a": Opaque(), "b": jm.ExtractDict({"label": SCALAR})}).drop("label")


def test_paths_may_lie_below_one_another():
    assert TREE.drop("lone", "lone.label") == TREE.drop("lone.label", "lone") == TREE.drop("lone")


@pytest.mark.parametrize(
    ("typo", "nearest"),
    [
        ("lable", "$.label"),
        ("Label", "$.label"),
        ("labels", "$.label"),
        ("scores.Y", "$.scores."),
        ("mixed.lable", "$.mixed.label"),
        ("lone[*].lable", "$.lone[*].label"),
        ("users.*.lable", "$.users.*.label"),
        ("user.*.label", "$.users.*.label"),
        ("label.x", "$.label"),
        ("label[*]", "$.label"),
    ],
)
def test_a_mistyped_path_is_an_error_with_the_nearest(typo, nearest):
    for edit in (
        lambda: jm.suggest_extractor(SCHEMA, drop=["xy", typo]),
        lambda: jm.suggest_extractor(SCHEMA, overrides={typo: SCALAR}),
        lambda: TREE.drop(typo),
        lambda: TREE.replace(typo, SCALAR),
    ):
        with pytest.raises(jm.PathError) as caught:
            edit()
        assert f"the nearest path is {nearest}" in str(caught.value)


def test_a_key_that_only_a_map_may_read_must_be_called_so_beside_fields():
    with pytest.raises(jm.PathError, match="map_key=True"):
        TREE.drop("k7")
    assert TREE.drop("users.u7")["users"].exclude == ("u7",)


@pytest.mark.parametrize("path", ["$", "[*]"])
def test_the_whole_document_cannot_be_dropped(path):
    with pytest.raises(jm.PathError, match="nothing to read"):
        jm.suggest_extractor(jm.infer_schema([[1]]), drop=[path])


@pytest.mark.parametrize(
    "path",
    [
        "$",
        "label",
        "never",
        "xy",
        "mixed",
        "mixed.z",
        "lone.z",
        "lone[*]",
        "users.*.z",
        "scores.*",
        "*",
    ],
)
def test_replacing_and_overriding_put_an_extractor_at_a_path(path):
    new, before = jm.ExtractScalar(123), copy.deepcopy(TREE)
    replaced = TREE.replace(path, new)
    assert replaced[path] == new
    assert replaced == jm.suggest_extractor(SCHEMA, overrides={path: new}) != TREE == before


def test_a_key_of_a_map_becomes_a_field_when_it_gets_its_own_extractor():
    tree = jm.suggest_extractor(SCHEMA, overrides={"users.u7": Opaque()}, min_count=100)
    assert tree["users"] == tree["users"].with_field("u7", Opaque())
    node = tree.batch(DOCS[7:9])["users"]
    assert (node["u7"].present.tolist(), node["*"].lengths.tolist()) == ([True, False], [0, 1])
    assert TREE.replace("users.u7", Opaque())["users.u7"] == Opaque()


def test_an_override_of_the_items_makes_a_vector_a_bag():
    tree = jm.suggest_extractor(SCHEMA, overrides={"xy[*]": SCALAR})
    assert tree["xy"] == jm.ExtractArray(SCALAR)


@pytest.mark.parametrize("paths", [("lone", "lone.z"), ("lone.z", "$.lone[*].z")])
def test_overrides_that_would_hide_one_another_are_refused(paths):
    with pytest.raises(jm.PathError, match="overlap"):
        jm.suggest_extractor(SCHEMA, overrides=dict.fromkeys(paths, SCALAR))


def test_drop_takes_a_list_as_suggest_extractor_does():
    tree = jm.ExtractDict(dict.fromkeys("abc", SCALAR))
    assert tree.drop(["a", "b"]).paths() == ["$", "$.c"]
