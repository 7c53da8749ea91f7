"""Metadata and shared values, through everything that moves observations."""

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader

import jsonmill as jm

DOCS = [
    {"id": "a", "reads": [{"gc": 0.5, "tags": ["x", "yy"]}, {"gc": 1.0, "tags": []}]},
    {"id": "b", "reads": []},
    {"id": "c", "reads": [{"gc": 0.25, "tags": ["z"]}]},
]
READ = jm.ExtractDict({"gc": jm.ExtractScalar(), "tags": jm.ExtractArray(jm.ExtractString())})
EXTRACTOR = jm.ExtractDict({"id": jm.ExtractString(), "reads": jm.ExtractArray(READ)})
MASK = np.array([True, False, True])
INDICES = [1, -1, [], [2, 0, 2], MASK, torch.tensor(MASK), torch.tensor([2, 1]), *np.s_[1:, ::-1]]


@pytest.fixture
def node():
    shared = {"genome": "hg38", "gravity": torch.tensor([0.0, 0.0, -9.8, 0.0])}
    return EXTRACTOR.batch(DOCS, keep_input=True).replace(shared=shared)


def assert_aligned(node, rows):
    docs = [DOCS[row] for row in rows]
    reads = [read for doc in docs for read in doc["reads"]]
    assert (node.metadata or []) == docs
    assert (node["reads"].data.metadata or []) == reads
    assert node["reads"].data["gc"].data.ravel().tolist() == [read["gc"] for read in reads]


@pytest.mark.parametrize("index", INDICES, ids=str)
@pytest.mark.parametrize("on_tensors", [False, True])
def test_indexing(index, on_tensors, node):
    chosen = (node.to("cpu") if on_tensors else node)[index]
    rows = np.arange(3)[index.numpy() if torch.is_tensor(index) else index]
    assert_aligned(chosen, np.atleast_1d(rows))
    assert chosen.shared["gravity"] is node.shared["gravity"] and chosen.shared["genome"] == "hg38"


def test_joining(node):
    joined = jm.catobs([node[2], node[:0], node[:2]])
    assert_aligned(joined, [2, 0, 1])
    assert joined.shared["gravity"] is node.shared["gravity"]
    assert jm.catobs([node[0].replace(metadata=None), node[1]]).metadata == [None, DOCS[1]]


@pytest.mark.parametrize("change", [{"genome": "mm10"}, {"gravity": torch.zeros(4)}, {"new": 1}])
def test_shared_values_that_differ_are_never_chosen_from(change, node):
    for other in (node.replace(shared=node.shared | change), node.replace(shared=None)):
        with pytest.raises(jm.StructureError, match=r"shared differ at \$\.a"):
            jm.catobs([jm.ProductNode({"a": other}), jm.ProductNode({"a": node})])


def test_shared_tensors_follow_the_node(node):
    moved = jm.BagNode(node, [0, 3]).to("meta").data
    assert moved.shared["gravity"].is_meta and not node.shared["gravity"].is_meta
    assert moved.shared["genome"] == "hg38" and moved.metadata == DOCS


@pytest.mark.parametrize("num_workers", [0, 1])
def test_loaders(num_workers, node):
    options = {"batch_size": 2, "num_workers": num_workers}
    for batch, rows in jm.loader(node, range(3), shuffle=True, seed=0, **options):
        assert_aligned(batch, rows)
        assert torch.equal(batch.shared["gravity"], node.shared["gravity"])
    assert jm.catobs(list(DataLoader(node, collate_fn=jm.catobs, **options))) == node


def test_storage(node, tmp_path):
    jm.save(node, tmp_path / "node.jm")
    assert_aligned((loaded := jm.load(tmp_path / "node.jm"))[[2, 0]], [2, 0])
    assert torch.equal(loaded.shared["gravity"], node.shared["gravity"])
    data = jm.write_dataset(EXTRACTOR, DOCS, tmp_path / "data", keep_input=True)
    assert_aligned(data[[2, 0, 2]], [2, 0, 2])


def test_a_tensordict(node):
    tensordict = pytest.importorskip("tensordict")
    whole = node.to_tensordict()
    assert type(whole) is tensordict.TensorDict and whole.batch_size == (3,)
    assert type(whole.get("metadata")) is tensordict.NonTensorStack
    assert type(whole.get(("shared", "genome"))) is tensordict.MetaData
    assert type(whole.get(("shared", "gravity"))) is tensordict.UnbatchedTensor
    for chosen in (whole[torch.tensor(MASK)], whole[[0, 2]], torch.cat([whole[:1], whole[2:]])):
        assert chosen.get("metadata").tolist() == [DOCS[0], DOCS[2]]
        assert chosen["shared", "genome"] == "hg38"
        assert chosen["shared", "gravity"].data_ptr() == node.shared["gravity"].data_ptr()
        assert chosen["reads", "lengths"].tolist() == [2, 1]
        reads = chosen[1]["reads", "bags", "data"]
        assert reads["gc", "data"].tolist() == [[0.25]]
        tags = reads[0]["tags", "bags", "data"]
        assert tags.get("metadata").tolist() == ["z"]
        assert tags["data"][0].tolist() == jm.ExtractString()("z").data.tokens().codes.tolist()


def test_a_tensordict_of_odd_nodes():
    pytest.importorskip("tensordict")
    bag = jm.BagNode(jm.ArrayNode([1, 2], [True, False]), [0, 2], [0.5, 2])
    found = jm.ProductNode({"metadata": bag}, metadata=[[1, 2]]).to_tensordict()
    assert found.get("metadata_").tolist() == [[1, 2]]
    assert found[0]["metadata", "bags", "weights"].tolist() == [0.5, 2]
    assert found[0]["metadata", "bags", "data", "present"].tolist() == [True, False]
    assert jm.BagNode(jm.missing, [0, 0]).to_tensordict()["lengths"].tolist() == [0]
    assert EXTRACTOR.batch([], keep_input=True).to_tensordict().batch_size == (0,)


@pytest.mark.parametrize("flag", [False, True])
def test_a_jagged_tensor(flag, node):
    nested = node["reads"]["gc"].to_nested()
    assert nested.layout == torch.jagged
    assert [bag.tolist() for bag in nested.unbind()] == [[[0.5], [1.0]], [], [[0.25]]]
    with jm.set_emptyismissing(flag):
        empty = jm.ExtractArray(jm.ExtractVector(3)).batch([[], []]).to_nested()
    assert [bag.shape for bag in empty.unbind()] == [(0, 3), (0, 3)]
    with pytest.raises(jm.StructureError, match="choose a field"):
        node["reads"].to_nested()


def test_a_node_comes_back_from_its_tensordict(node, x, extractor):
    pytest.importorskip("tensordict")
    assert jm.from_tensordict(node.to_tensordict(), like=node) == node
    back = jm.from_tensordict(x.to_tensordict()[[4, 1]], like=extractor(jm.extractempty))
    assert back == x[[4, 1]] and back["kind"].column_names() == x["kind"].column_names()
    with pytest.raises(jm.StructureError, match=r"holds codes.*like="):
        jm.from_tensordict(x.to_tensordict())
    with pytest.raises(jm.StructureError, match="the TensorDict holds"):
        jm.from_tensordict(x["atoms"]["q"].to_tensordict(), like=x)


def test_any_tensordict_becomes_a_node():
    tensordict = pytest.importorskip("tensordict")
    ragged = torch.nested.nested_tensor([torch.ones(2), torch.ones(1)], layout=torch.jagged)
    entries = {"n": [1, 2], "in": {"r": ragged}, "seq": ["AC", "G"], "genome": "hg38"}
    node = jm.from_tensordict(tensordict.TensorDict(entries, batch_size=[2]))
    assert node.to_list() == [{"n": 1, "in": {"r": [1, 1]}}, {"n": 2, "in": {"r": [1]}}]
    assert (node[1].metadata, node.shared) == ([{"seq": "G"}], {"genome": "hg38"})
