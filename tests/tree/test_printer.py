import pytest

import jsonmill as jm


def trees(docs):
    schema = jm.infer_schema(docs)
    extractor = jm.suggest_extractor(schema)
    return schema, extractor, extractor.batch(docs)


def test_a_small_tree_is_drawn_whole():
    tree = jm.ExtractDict({"a.b": jm.ExtractArray(jm.ExtractScalar()), "c": jm.ExtractString()})
    assert repr(tree.batch([{"a.b": [1, None]}, {"c": "x"}])).splitlines() == [
        "ProductNode(2 × product)",
        "├─ ['a.b']: BagNode(2 × bag)",
        "│  └─ [*]: ArrayNode(2 × 1 number), 1 missing",
        "└─ c: ArrayNode(2 × 3-grams in 2053 codes), 1 missing",
    ]


@pytest.mark.parametrize(
    "doc",
    [
        {f"k{i}": 0.5 for i in range(900)},
        {f"k{i}": {f"j{j}": [{"x": 0.5}] for j in range(20)} for i in range(20)},
        {f"k{i}": None for i in range(900)} | {"k" * 100_000: "v" * 100_000},
    ],
    ids=["wide", "bushy", "omitted"],
)
def test_a_large_tree_is_cut_to_a_screen(doc):
    for tree in trees([doc, doc]):
        lines = repr(tree).splitlines()
        assert len(lines) <= 60
        assert max(map(len, lines)) < 200
        # In a notebook a schema shows its report, which holds every path.
        assert isinstance(tree, jm.Schema) or len(tree._repr_html_()) < 150_000
        whole = tree.to_text(None).splitlines()
        assert len(whole) >= len(tree.paths())
        assert lines == whole or any(line.endswith(" more") for line in lines)


def test_keys_and_values_stay_text():
    hostile = "<blink>\x1b[2J\n\ud83d"
    for tree in trees([{hostile: hostile}] * 2):
        assert len(repr(tree).splitlines()) == 2
        assert repr(tree).replace("\n", "").isprintable()
        assert "<blink>" not in tree._repr_html_()
        assert "&lt;blink&gt;" in tree._repr_html_()
