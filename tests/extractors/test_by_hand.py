import numpy as np
import pytest
from hypothesis import given

import jsonmill as jm
from jsonmill.text import WordPieceTokenizer
from jsonmill.tree.walk import walk
from tests.strategies import documents, extractors

PIECES = jm.ExtractWordPiece(WordPieceTokenizer(["sun", "##set", "red"]))
UNFITTED = [
    jm.ExtractCategorical(),
    jm.ExtractBins(),
    jm.ExtractScalar(None, 2),
    jm.ExtractDatetime(scale=None),
]


def test_categories_are_learned_in_one_order_without_the_placeholders():
    values = ["b", 2.0, None, True, "-", 1, "a", 2]
    fitted = jm.ExtractCategorical(na_values="-").fit(values)
    assert fitted == jm.ExtractCategorical([True, 1, 2, "a", "b"], "-")
    assert fitted == jm.ExtractCategorical(na_values="-").fit(values[::-1]) == fitted.fit(["z"])


def test_only_the_settings_that_are_none_are_learned():
    values = [*range(101), 1e12, None]
    assert jm.ExtractScalar().fit(values) == jm.ExtractScalar()
    assert jm.ExtractScalar(None, 3).fit(values) == jm.ExtractScalar(50, 3)
    assert jm.ExtractScalar(7, None).fit(values).scale == pytest.approx(1.349 / 51, rel=0.01)
    days = jm.ExtractDatetime("ms", None, None).fit(["1970-01-01", "1970-01-02", "1970-01-03"])
    assert days.center == 86_400_000


def test_a_long_sorted_stream_is_scaled_and_binned_on_all_of_it():
    views = jm.ExtractMultiple({"n": jm.ExtractScalar(None), "bins": jm.ExtractBins()})
    fitted = views.fit(range(300_000)).views
    assert fitted["n"].center == pytest.approx(150_000, rel=0.01)
    assert (fitted["bins"].edges[0], fitted["bins"].edges[-1]) == (0, 299_999)


@pytest.mark.parametrize("values", [[None], [0], [5, 5], [1, 2], [-1.7e308, 1.7e308]])
@pytest.mark.parametrize("extractor", UNFITTED, ids=repr)
def test_anything_can_be_learned_from(extractor, values):
    assert np.isfinite(extractor.fit(values).batch(values).to_dense()).all()


@pytest.mark.parametrize("extractor", UNFITTED, ids=repr)
def test_an_unfitted_extractor_saves_and_says_what_it_needs(extractor, tmp_path):
    jm.save(jm.ExtractDict({"k": extractor}), tmp_path / "e.jm")
    with pytest.raises(jm.NotFittedError, match=r"\$\.k .*fit"):
        jm.load(tmp_path / "e.jm")({"k": 1})


@pytest.mark.parametrize("cls", [jm.ExtractCategorical, jm.ExtractWords])
def test_one_object_at_two_paths_has_one_vocabulary(cls):
    docs, team = [{"from": "x", "to": "y"}, {"from": "z", "to": "x"}], cls()
    paths = {"from": team, "to": team}
    for tree in (
        jm.ExtractDict(paths),
        jm.suggest_extractor(jm.infer_schema(docs), overrides=paths),
    ):
        fitted = tree.fit(docs)
        assert fitted["from"] == fitted["to"]
        assert fitted.decode(fitted.batch(docs)) == docs
    apart = jm.ExtractDict({"from": cls(), "to": cls()}).fit(docs)
    assert apart["from"] != apart["to"]


def test_a_field_is_added_at_any_depth():
    tree = jm.ExtractDict({"rows": jm.ExtractArray(jm.ExtractDict({"a": jm.ExtractScalar()}))})
    grown = tree.add("rows[*].b", jm.ExtractScalar()).add("n", jm.ExtractScalar())
    docs = [{"rows": [{"a": 1, "b": 2}], "n": 3}]
    assert grown.decode(grown.batch(docs)) == docs


@pytest.mark.parametrize(
    ("path", "problem"),
    [("row.b", "nearest"), ("rows.a", "read already"), ("rows.a.b", "no object"), ("$", "key")],
)
def test_a_field_is_not_added_by_a_slip(path, problem):
    tree = jm.ExtractDict({"rows": jm.ExtractArray(jm.ExtractDict({"a": jm.ExtractScalar()}))})
    with pytest.raises(jm.PathError, match=problem):
        tree.add(path, jm.ExtractString())


@pytest.mark.parametrize(
    ("extractor", "values"),
    [
        (jm.ExtractScalar(12.3, 0.0371), [0, 0.1, -7, 1234.5, 1e20, None]),
        (jm.ExtractBins([0, 1, 50]), [0, 0.3, 17, 50, None]),
        (jm.ExtractVector(2, [1, 2], [0.3, 7]), [[0.1, 5], None]),
        (jm.ExtractDatetime(), ["2024-02-29T23:59:59Z", "1961-01-01T00:00:00.250Z", None]),
        (jm.ExtractCategorical([True, 1, "a"]), [1, True, "a", "<unseen>", None]),
        (jm.ExtractString(), ["né", "", None]),
        (jm.ExtractSentence(), ["a b", None]),
        (jm.ExtractMasked(), ["a.exe", None]),
        (jm.ExtractTokens(min_count=1), ["A b ", "", "long text " * 20 + "x", None]),
        (jm.ExtractWords(), ["a b", None]),
        (PIECES, ["red sunset", None]),
        (jm.ExtractMap(jm.ExtractString(), jm.ExtractScalar()), [{"a": 1, "b": None}, {}]),
        (jm.ExtractUnion({"number": jm.ExtractScalar(), "string": jm.ExtractString()}), [0, "x"]),
        (jm.ExtractMultiple({"c": jm.ExtractCategorical([1]), "n": jm.ExtractScalar()}), [1, 2]),
    ],
    ids=lambda each: type(each).__name__,
)
def test_values_are_decoded_and_columns_named(extractor, values):
    extractor = extractor.fit(values)
    x = extractor.batch(values)
    assert extractor.decode(x) == values
    for _, leaf in walk(x):
        assert not isinstance(leaf, jm.ArrayNode) or len(set(leaf.column_names())) == leaf.width


@pytest.mark.filterwarnings("ignore::jsonmill.MismatchWarning", "error::RuntimeWarning")
@given(extractors, documents)
def test_every_tree_decodes_a_batch_as_its_documents(extractor, docs):
    with jm.set_emptyismissing(True):
        alone = [extractor.decode(extractor(doc))[0] for doc in docs]
    assert extractor.decode(extractor.batch(docs)) == alone


def test_entries_with_unknown_keys_are_all_decoded():
    entries = jm.ExtractMap(jm.ExtractCategorical(["a"]), jm.ExtractScalar())
    decoded = entries.decode(entries({"a": 1, "b": 2, "c": 3}))
    assert decoded == [{"a": 1, "<unseen>": 2, "<unseen> 2": 3}]


def test_the_node_of_another_extractor_is_not_decoded():
    with pytest.raises(jm.StructureError, match="did not make"):
        jm.ExtractCategorical(["a", "b"]).decode(jm.ExtractCategorical(["b", "a"])("a"))


@pytest.mark.parametrize(
    ("extractor", "value", "kept"),
    [
        (jm.ExtractWords(["a"]), "a  né", ["a", "né"]),
        (jm.ExtractWords(["a"], lambda text: text.split(",")), "a,b c", ["a", "b c"]),
        (PIECES, "sunset x", ["sun", "##set", "[UNK]"]),
        (jm.ExtractMap(jm.ExtractString(), jm.ExtractScalar()), {"b": 1}, [{"b": 1}]),
    ],
)
def test_inputs_are_kept_for_the_parts_of_a_value(extractor, value, kept):
    assert extractor.batch([None, value], keep_input=True).data.metadata == kept


def test_a_string_that_was_hashed_does_not_pass_for_missing():
    extractor, docs = jm.ExtractDict({"name": jm.ExtractString()}), [{"name": "Ayr"}, {}]
    assert extractor.decode(extractor.batch(docs).to("cpu")) == [{"name": "<hashed>"}, {}]
    assert extractor.decode(extractor.batch(docs, keep_input=True).to("cpu")) == docs


def test_decoding_keeps_an_empty_object_that_was_seen_and_the_branch_of_a_union():
    either = jm.ExtractUnion({"number": jm.ExtractScalar(), "string": jm.ExtractScalar()})
    extractor = jm.ExtractDict({"box": jm.ExtractDict({"size": either}, presence=True)})
    docs = [{"box": {}}, {}, {"box": {"size": 1}}, {"box": {"size": "1.5"}}]
    assert extractor.decode(extractor.batch(docs)) == docs
