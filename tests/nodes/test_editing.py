import numpy as np
import pytest
import torch

import jsonmill as jm


@pytest.mark.parametrize("device", [None, "cpu"])
def test_instances_are_removed_at_any_depth(extractor, docs, x, device):
    x = x.to(device) if device else x
    tags = x.at("atoms[*].tags")
    edited = x.replace("$.atoms[*].tags", tags.keep([False, True, True, False]))
    docs[0]["atoms"][0]["tags"], docs[4]["atoms"][2]["tags"] = ["b"], []
    assert edited == extractor.batch(docs) != x
    assert torch.is_tensor(edited.at("atoms.tags").offsets) == bool(device)


def test_keep_takes_weights_metadata_and_gradients_along():
    values = torch.arange(3.0, requires_grad=True)
    bag = jm.BagNode(jm.ArrayNode(values, metadata=[*"abc"]), [0, 2, 3], [4, 5, 6], metadata=[1, 2])
    kept = bag.keep(values > 0)
    assert (kept.weights.tolist(), kept.data.metadata, kept.metadata) == (
        [5, 6],
        ["b", "c"],
        [1, 2],
    )
    kept.data.data.sum().backward()
    assert values.grad.tolist() == [0, 1, 1]


@pytest.mark.parametrize("mask", [[True], [0, 1, 2], [[True] * 3]])
def test_keep_takes_only_a_mask_of_the_instances(mask):
    with pytest.raises(jm.StructureError, match="each of 3 instances"):
        jm.BagNode(jm.ArrayNode([1, 2, 3]), [0, 3]).keep(mask)


def test_a_sample_is_even_ordered_and_seeded():
    bags = jm.ExtractArray(jm.ExtractScalar()).batch([[0, 1, 2, 3], [], [9]] * 1000)
    sample = bags.sample(2, seed=1)
    assert sample == bags.sample(2, seed=1) != bags.sample(2, seed=2)
    assert sample.to_list()[1:3] == [[], [9]]
    pairs = np.array(sample.to_list()[::3], int)
    assert (pairs[:, 0] < pairs[:, 1]).all()
    assert np.bincount(pairs.ravel()) == pytest.approx([500] * 4, abs=60)
    with pytest.raises(ValueError, match="most instances"):
        bags.sample(-1)


def test_replace_undoes_at_for_keys_paths_and_views():
    views = jm.ExtractMultiple({"n": jm.ExtractScalar(), "c": jm.ExtractCategorical([1])})
    entries = jm.ExtractMap(jm.ExtractString(), jm.ExtractScalar())
    item = jm.ExtractDict({"a.b": views, "m": entries})
    bag = jm.ExtractArray(item).batch([[{"a.b": 1, "m": {"k": 5}}, {}]])
    for path in ("a.b", "[*]['a.b'].n", "[*].m.*", "[*].m[*].key", "$"):
        assert bag.replace(path, bag.at(path)) == bag
    assert bag.at("[*].m.*").to_list() == [5]
    with pytest.raises(jm.StructureError, match="bag of the same lengths"):
        bag.replace("a.b", bag.data["a.b"])


def test_a_path_that_names_no_one_node_is_an_error(x):
    with pytest.raises(jm.PathError, match=r"nearest path is \$\.atoms"):
        x.replace("atmos", x["atoms"])
    numbers = jm.ExtractArray(jm.ExtractScalar())
    with pytest.raises(jm.PathError, match="several views"):
        jm.ExtractMultiple({"a": numbers, "b": numbers})([1]).at("[*]")


def test_a_new_child_is_a_field_on_the_same_device(x):
    grown = x.replace("atoms", x["atoms"].with_child("score", jm.ArrayNode(torch.ones(6))))
    assert "$.atoms[*].score" in [leaf.name for leaf in jm.leaves(grown)]
    assert torch.is_tensor(grown["kind"].present) and "score" not in x["atoms"]


def test_no_edit_builds_a_corrupt_node(x):
    short = jm.ArrayNode([1])
    for edit in (
        lambda: x.replace("kind", short),
        lambda: x.replace("atoms[*]", short),
        lambda: x.replace("atoms[*].q", short),
        lambda: x.with_child("new", short),
        lambda: x.with_children({"kind": short}),
        lambda: x["atoms"].with_children({"data": short}),
        lambda: x["atoms"].with_children({}),
        lambda: x["atoms"]["q"].with_child("new", short),
    ):
        with pytest.raises(jm.StructureError):
            edit()


def test_in_agrees_with_indexing(x):
    for node in (x, x["atoms"], x["atoms"]["tags"], x["kind"], jm.BagNode(jm.missing, [0, 0])):
        for key in ("atoms", "q", "data", ""):
            try:
                assert node[key] is not None and key in node
            except jm.PathError:
                assert key not in node


def test_children_cannot_be_assigned(x):
    with pytest.raises(TypeError):
        x.children["atoms"] = x["atoms"][:1]
