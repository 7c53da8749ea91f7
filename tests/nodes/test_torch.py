"""Nodes as the input of torch."""

import pickle

import numpy as np
import pytest
import torch
from torch.utils import _pytree as pytree
from torch.utils.data import DataLoader

import jsonmill as jm


def test_to_cpu_shares_memory_and_hashes_strings(x):
    moved = x.to("cpu")
    assert moved["atoms"].offsets.data_ptr() == x["atoms"].offsets.ctypes.data
    assert moved["atoms"].data["q"].data.data_ptr() == x["atoms"].data["q"].data.ctypes.data
    assert moved["name"].data.codes.tolist() == x["name"].data.tokens().codes.tolist()
    assert isinstance(moved.numpy()["atoms"].offsets, np.ndarray)
    assert moved.numpy() == x == pickle.loads(pickle.dumps(moved))


def test_nodes_on_tensors_index_and_join_like_the_others(x):
    moved = x.to("cpu")
    assert moved[torch.tensor([4, 0])] == x[[4, 0]] == x[torch.tensor([4, 0])]
    joined = jm.catobs([x[:2], moved[2:]])
    assert joined == x
    assert isinstance(joined["kind"].present, torch.Tensor)
    assert np.array_equal(moved["name"].to_dense(), x["name"].to_dense())


def test_to_moves_every_array_and_shared_tensor_and_keeps_metadata(extractor, docs):
    x = extractor.batch(docs, keep_input=True).replace(shared={"t": torch.ones(2), "s": "text"})
    moved = x.to("meta")
    assert {leaf.device.type for leaf in pytree.tree_leaves(moved)} == {"meta"}
    assert (moved.shared["t"].device.type, x.shared["t"].device.type) == ("meta", "cpu")
    assert (moved.metadata, moved.shared["s"]) == (docs, "text")


def test_pin_memory_gives_the_same_observations_on_tensors(x):
    pinned = x.pin_memory()
    assert pinned == x
    assert pinned["atoms"].offsets.is_pinned() == torch.accelerator.is_available()


def test_nodes_are_pytrees(x):
    weighted = jm.BagNode(jm.ArrayNode([1, 2, 3]), [0, 1, 1, 1, 3, 3], [0.5, 2, 4])
    node = jm.ProductNode({"weighted": weighted, "x": x}, metadata=list("abcde")).to("cpu")
    leaves, spec = pytree.tree_flatten(node)
    assert all(isinstance(leaf, torch.Tensor) for leaf in leaves)
    assert pytree.tree_unflatten(leaves, spec) == node
    assert spec == pytree.tree_structure(node[[0]]) != pytree.tree_structure(x)
    doubled = pytree.tree_map(lambda t: t * 2 if t.is_floating_point() else t, node)
    assert doubled["weighted"].weights.tolist() == [1, 4, 8]


def test_a_data_loader_takes_a_node_or_a_list_of_them(x):
    for dataset in (x, list(x)):
        assert list(DataLoader(dataset, 2, collate_fn=jm.catobs)) == [x[:2], x[2:4], x[4:]]
    assert list(DataLoader(x, 3, sampler=[4, 0, 4], collate_fn=jm.catobs)) == [x[[4, 0, 4]]]


def test_a_data_loader_with_a_worker_gives_the_same(x):
    assert jm.catobs(DataLoader(x, 2, collate_fn=jm.catobs, num_workers=1)) == x


def test_numbers_are_padded_with_zeros(x):
    values, lengths = x["atoms"]["q"].to_padded()
    assert values[..., 0].tolist() == [[1, 0, 0], [0, 0, 0], [0, 0, 0], [4, 0, 0], [5, 6, 0]]
    assert lengths.tolist() == [2, 0, 0, 1, 3]
    assert x["atoms"]["q"].to_padded(-1)[0][3, :, 0].tolist() == [4, -1, -1]
    assert x["atoms"]["q"].to_nested()[3].tolist() == [[4]]


@pytest.mark.parametrize(("own", "given", "used"), [(None, None, 9), (1, None, 1), (1, 0, 0)])
def test_codes_are_padded_with_the_leafs_own_id(own, given, used):
    values, _ = jm.BagNode(jm.ArrayNode(jm.Codes([5, 6, 7], 9, own)), [0, 1, 3]).to_padded(given)
    assert values.dtype == torch.int64
    assert values.tolist() == [[5, used], [6, 7]]


def test_a_collapsed_bag_is_padded_like_an_empty_one():
    with jm.set_emptyismissing(True):
        values, lengths = jm.ExtractArray(jm.ExtractVector(3)).batch([[], None]).to_padded()
    assert (values.shape, lengths.tolist()) == ((2, 0, 3), [0, 0])


def test_a_bag_of_products_asks_for_a_field_before_padding(x):
    with pytest.raises(jm.StructureError, match="choose a field"):
        x["atoms"].to_padded()
