"""Building, indexing, joining and comparing nodes."""

import copy
import pickle

import numpy as np
import pytest

import jsonmill as jm
from jsonmill import ArrayNode, BagNode, Codes, ProductNode


@pytest.mark.parametrize(
    ("index", "rows"),
    [
        (0, [0]),
        (-1, [4]),
        (np.int64(3), [3]),
        (slice(1, 4), [1, 2, 3]),
        (slice(-2, 99), [3, 4]),
        (slice(4, 1), []),
        (slice(None, None, -2), [4, 2, 0]),
        ([3, 0, 3, -1], [3, 0, 3, 4]),
        (np.array([4, 1], np.uint8), [4, 1]),
        (range(1, 3), [1, 2]),
        ([], []),
        ([True, False, False, True, False], [0, 3]),
        (np.zeros(5, bool), []),
    ],
)
def test_indexing_chooses_observations_and_their_metadata(extractor, docs, index, rows):
    chosen = extractor.batch(docs, keep_input=True)[index]
    assert chosen == extractor.batch([docs[row] for row in rows], keep_input=True)
    assert len(chosen) == chosen.nobs == len(rows)
    assert chosen.metadata == [docs[row] for row in rows]


@pytest.mark.parametrize("index", [5, -6, [0, 5], [True, False]])
def test_an_index_out_of_range_is_refused(x, index):
    with pytest.raises(IndexError, match="for 5 observations"):
        x[index]


@pytest.mark.parametrize("index", [1.0, True, None, (0, 1), [[0]], [0.5], ["name"]])
def test_an_index_of_another_type_is_refused(x, index):
    with pytest.raises(TypeError, match="index with an integer"):
        x[index]


def test_a_key_gives_a_child_and_reaches_through_bags(x):
    assert x["atoms"].lengths.tolist() == [2, 0, 0, 1, 3]
    assert x["atoms"]["q"] == BagNode(x["atoms"].data["q"], x["atoms"].offsets)
    assert "name" in x
    with pytest.raises(jm.PathError, match="nearest is 'atoms'"):
        x["atom"]
    with pytest.raises(jm.PathError, match="no key 'a'"):
        x["name"]["a"]


def test_catobs_undoes_iteration_and_leaves_its_parts_alone(x):
    before = copy.deepcopy(x)
    assert jm.catobs(iter(x)) == jm.catobs([x[:0], x[:2], x[2:], x[:0]]) == jm.catobs([x]) == x
    assert x == before


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (jm.ExtractVector(2), r"\$\.atoms\[\*\]\.q: 1 number, 2 numbers"),
        (jm.ExtractString(), r"\$\.atoms\[\*\]\.q: 1 number, 3-grams"),
        (jm.ExtractArray(jm.ExtractScalar()), r"\$\.atoms\[\*\]\.q: 1 number, bag"),
        (None, r"\$\.atoms\[\*\]\.q: only some"),
    ],
)
def test_catobs_names_the_path_where_structures_differ(extractor, x, other, message):
    changed = extractor.replace("atoms[*].q", other) if other else extractor.drop("atoms[*].q")
    with pytest.raises(jm.StructureError, match=message):
        jm.catobs([x, x, changed({})])
    assert changed({}) != x[2]


def test_catobs_refuses_what_is_not_nodes(x):
    with pytest.raises(jm.StructureError, match="at least one node"):
        jm.catobs([])
    with pytest.raises(TypeError, match="not a dict"):
        jm.catobs([x, {}])


def test_equality_sees_every_difference():
    leaf = ArrayNode([1, 2])
    nodes = [
        leaf,
        ArrayNode([1, 3]),
        ArrayNode([1, 2], [True, False]),
        ArrayNode([[1, 2]]),
        ArrayNode(Codes([1, 2], 3)),
        ArrayNode(Codes([1, 2], 4)),
        leaf.replace(metadata=["a", "b"]),
        leaf.replace(shared={"a": np.ones(2)}),
        BagNode(leaf, [0, 1, 2]),
        BagNode(leaf, [0, 0, 2]),
        BagNode(leaf, [0, 1, 2], [1, 2]),
        ProductNode({"a": leaf}),
        ProductNode({"b": leaf}),
        ProductNode({}, 2),
        ProductNode({}, 3),
        *map(jm.ExtractString().batch, (["ab", ""], ["a", "b"], ["ab", None])),
    ]
    for i, ours in enumerate(nodes):
        assert [j for j, theirs in enumerate(copy.deepcopy(nodes)) if ours == theirs] == [i]


def test_equality_ignores_masked_data_and_the_order_of_keys():
    a, b = ArrayNode([1, 2], [True, False]), ArrayNode([1, 7], [True, False])
    assert ProductNode({"a": a, "b": b}) == ProductNode({"b": a, "a": b})


def test_to_dense_gives_a_new_array_with_zeros_where_missing(x):
    assert x["kind"].to_dense().tolist() == [[1, 0, 0], [0, 0, 0], [0, 0, 0], [0, 0, 1], [0, 1, 0]]
    assert x["name"].to_dense().sum(axis=1).tolist() == [5, 2, 0, 0, 6]
    leaf = ArrayNode([1, 2], [False, True])
    leaf.to_dense()[:] = 9
    assert leaf.to_dense().tolist() == [[0], [2]]


def test_weights_follow_their_instances():
    bag = BagNode(ArrayNode([1, 2, 3]), [0, 1, 3], [0.5, 2, 4])
    joined = jm.catobs([bag[[1, 0]], BagNode(ArrayNode([9]), [0, 1])])
    assert joined.weights.tolist() == [2, 4, 0.5, 1]


@pytest.mark.parametrize(
    "build",
    [
        lambda: ArrayNode([[1], [2, 3]]),
        lambda: ArrayNode(["text"]),
        lambda: ArrayNode(np.zeros((2, 2, 2))),
        lambda: ArrayNode([1, 2], [True]),
        lambda: ArrayNode([1, 2], [0, 1]),
        lambda: ArrayNode(Codes([3], 3)),
        lambda: ArrayNode(Codes([-1], 3)),
        lambda: ArrayNode(Codes([0.5], 3)),
        lambda: ArrayNode(jm.Tokens([0, 1], [0, 1], 3)),
        lambda: ArrayNode([1, 2], metadata=["one"]),
        lambda: ArrayNode([1, 2], metadata="ab"),
        lambda: BagNode(ArrayNode([1, 2]), []),
        lambda: BagNode(ArrayNode([1, 2]), [1, 2]),
        lambda: BagNode(ArrayNode([1, 2]), [0, 1]),
        lambda: BagNode(ArrayNode([1, 2]), [0, 3, 2]),
        lambda: BagNode(ArrayNode([1, 2]), [0.0, 2.0]),
        lambda: BagNode(ArrayNode([1, 2]), [0, 2], [1]),
        lambda: BagNode(ArrayNode([1, 2]), [0, 2], [1, -1]),
        lambda: BagNode(jm.missing, [0, 1]),
        lambda: ProductNode({"a": ArrayNode([1]), "b": ArrayNode([1, 2])}),
        lambda: ProductNode({"a": ArrayNode([1])}, 2),
        lambda: ProductNode({}),
    ],
)
def test_constructors_check_their_invariants(build):
    with pytest.raises(jm.StructureError):
        build()


def test_keep_input_keeps_the_source_at_every_level(extractor, docs, x):
    kept = extractor.batch(docs, keep_input=True)
    assert all(ours is theirs for ours, theirs in zip(kept.metadata, docs, strict=True))
    assert kept[[4, 0]]["atoms"].data["q"].metadata == [5, 6, None, 1, None]
    assert x.metadata is None
    assert jm.catobs([x[0], kept[1]]).metadata == [None, docs[1]]


def test_shared_values_pass_through_indexing_and_must_agree_to_join(x):
    x = x.replace(shared={"split": "train"})
    assert jm.catobs([x[[1]], x[2:]]).shared == {"split": "train"}
    with pytest.raises(jm.StructureError, match="shared differ"):
        jm.catobs([x, x.replace(shared={"split": "test"})])


@pytest.mark.parametrize("sentinel", [jm.missing, jm.extractempty])
def test_sentinels_keep_their_identity(sentinel):
    assert pickle.loads(pickle.dumps(sentinel)) is copy.copy(sentinel) is sentinel
    assert copy.deepcopy([sentinel])[0] is sentinel


def test_the_switch_is_off_by_default_and_restored_after_a_block():
    assert jm.emptyismissing() is False
    with pytest.raises(ZeroDivisionError), jm.set_emptyismissing(True):
        assert jm.emptyismissing() is True
        _ = 1 / 0
    assert jm.emptyismissing() is False


def test_only_extraction_reads_the_switch(extractor, x):
    with jm.set_emptyismissing(True):
        assert len(x[1]["atoms"].data) == 0
        collapsed = extractor({})
        assert extractor(jm.extractempty)["atoms"].data is not jm.missing
    assert pickle.loads(pickle.dumps(collapsed))["atoms"].data is jm.missing
    assert jm.catobs([collapsed, collapsed])["atoms"].data is jm.missing
    assert jm.catobs([collapsed, x[3:]]) == x[2:]


def test_a_bag_built_on_missing_joins_any_bag(x):
    assert jm.catobs([BagNode(jm.missing, [0, 0]), x["atoms"][3:]]) == x["atoms"][2:]
