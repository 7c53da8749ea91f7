"""``$..key``, ``[0]`` and ``keep``, wherever paths are listed."""

import pytest
import torch

import jsonmill as jm
from jsonmill.tree.paths import format_path, parse_pattern


def document(n, uid=0, first=0):
    lines = [{"uid": uid, "price": n + first, "size": n % 3}] + [{"price": n % 7}] * (n % 3)
    tags = {f"tag{n}": n, "uid": uid}
    return {
        "uid": uid,
        "by": {"uid": uid, "age": n},
        "lines": lines,
        "xy": [n, first],
        "tags": tags,
    }


DOCS = [document(n, n % 5, n % 4) for n in range(120)]
SCHEMA = jm.infer_schema(DOCS)
NUMBERS = jm.ExtractMap(jm.ExtractString(), jm.ExtractScalar())
OVERRIDES = {"tags": NUMBERS, "xy": jm.ExtractVector(2, center=[1, 2])}
WHOLE = jm.suggest_extractor(SCHEMA, overrides=OVERRIDES)


def read(extractor):
    return {leaf.path for leaf in jm.leaves(extractor(jm.extractempty))}


def both(**choice):
    """The same choice, made in the suggestion and on the finished tree."""
    ((verb, paths),) = choice.items()
    suggested = jm.suggest_extractor(SCHEMA, overrides=OVERRIDES, **choice)
    return suggested, getattr(WHOLE, verb)(paths, map_key=True)


@pytest.mark.parametrize("text", ["$..uid", "$.a[*]..['x.y'].b[12]", "$[0][1]..a..b"])
def test_the_syntax_reads_back(text):
    assert format_path(parse_pattern(text)) == text


def test_a_key_is_dropped_at_any_depth_and_in_maps():
    for extractor in both(drop=["$..uid"]):
        assert extractor(document(1, uid=1)) == extractor(document(1, uid=2))
        assert read(extractor) == {path for path in read(WHOLE) if not path.endswith("uid")}
    assert read(WHOLE) - read(WHOLE.drop("by..uid")) == {"$.by.uid"}


def test_a_position_is_dropped():
    for extractor in both(drop=["lines[0].price", "xy[1]"]):
        assert extractor(document(2, first=1)) == extractor(document(2, first=2))
        back = extractor.decode(extractor(document(2)))[0]
        assert back["xy"] == [2]
        assert back["lines"] == [{"uid": 0, "size": 2}, {"price": 2}, {"price": 2}]
        jm.testing.check_extractor(extractor["lines"], [doc["lines"] for doc in DOCS[:3]])


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (["by"], {"$.by.uid", "$.by.age"}),
        (["by.age", "lines[*].price"], {"$.by.age", "$.lines[*].price"}),
        (["$..uid"], {"$.uid", "$.by.uid", "$.lines[*].uid", "$.tags.uid"}),
        (["lines[1].price", "xy[0]"], {"$.lines[1].price", "$.xy[0]"}),
        (["lines[0]..size"], {"$.lines[0].size"}),
        (["tags.tag3"], {"$.tags.tag3"}),
        (["tags.*"], {"$.tags", "$.tags.*"}),
    ],
)
def test_keep_reads_nothing_else(paths, expected):
    for extractor in both(keep=paths):
        assert read(extractor) == expected
        assert len(extractor.batch(DOCS, strict=True)) == len(DOCS)


def test_drop_cuts_into_what_is_kept():
    extractor = jm.suggest_extractor(SCHEMA, keep="by", drop="$..uid")
    assert read(extractor) == {"$.by.age"}
    assert extractor.reasons()["$.lines"] == "left out: not kept"


def test_overrides_and_layers_take_both(tmp_path):
    chosen = jm.ExtractScalar(scale=3)
    overrides = {"lines..price": chosen, "xy[1]": chosen}
    extractor = jm.suggest_extractor(SCHEMA, overrides=overrides, keep=["lines", "xy", "by"])
    assert extractor["$..price"] == extractor["xy[1]"] == WHOLE.replace("..age", chosen)["by.age"]
    jm.save(x := extractor.batch(DOCS[:4]), tmp_path / "x.jm")
    assert jm.load(tmp_path / "x.jm").at("xy[1]").to_list() == [0, 3, 6, 9]
    model = jm.build_model(extractor, 4, layers={"$..uid": lambda dim: torch.nn.Softsign()})
    assert sum(isinstance(each, torch.nn.Softsign) for each in model.modules()) == 2
    assert model(x).shape == (4, 4)


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (lambda: jm.suggest_extractor(SCHEMA, drop="$..uuid"), "nearest path is"),
        (lambda: jm.suggest_extractor(SCHEMA, keep="by.agee"), r"nearest path is \$.by.age"),
        (lambda: jm.suggest_extractor(SCHEMA, drop="xy[2]"), "no array there is so long"),
        (lambda: jm.suggest_extractor(SCHEMA, keep=[]), "nothing to read"),
        (lambda: WHOLE.drop("$..uuid"), "map_key=True"),
        (lambda: WHOLE.drop("by[0]"), "nothing is at"),
        (lambda: WHOLE["$..uid"], "3 paths match"),
        (lambda: SCHEMA["lines[0]"], "a position has a part of its own only"),
        (lambda: WHOLE.add("$..new", jm.ExtractScalar()), "the whole path is needed"),
    ],
)
def test_slips_are_refused(slip, message):
    with pytest.raises(jm.PathError, match=message):
        slip()


def test_a_label_at_a_position_is_read_and_hidden(tmp_path):
    with pytest.raises(jm.LabelError, match="reads the label"):
        jm.write_dataset(WHOLE, DOCS, tmp_path / "leaky", label="xy[1]")
    data = jm.write_dataset(WHOLE.drop("xy[1]"), DOCS, tmp_path / "data", label="xy[1]")
    assert data.labels == [doc["xy"][1] for doc in DOCS]


@pytest.mark.filterwarnings("ignore::jsonmill.LeakWarning")
def test_an_estimator_learns_and_explains_positions():
    docs = [{"row": ["ab"[n % 2], n % 2 + n % 3 / 9, f"c{n % 5}"], "uid": n} for n in range(60)]
    options = {"learners": ["linear"], "verbose": False, "random_state": 0}
    classifier = jm.JsonClassifier(keep=["row"], drop=["row[2]"], **options).fit(docs, "row[0]")
    new = [{"row": [None, 0.1, "c1"]}, {"row": ["a", 1.1]}]
    assert list(classifier.predict(new)) == ["a", "b"]
    assert 1.1 in classifier.explain(new[1]).document["row"]
    assert any(path.startswith("$.row") for path in classifier.path_importances(docs))
