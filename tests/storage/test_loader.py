"""`loader`, in one process, with workers, and across ranks."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader

import jsonmill as jm

KINDS = ["node", "data set", "list", "files", "one file"]


def numbers(node):
    return node["n"].data.ravel().astype(int).tolist()


def order(batches):
    return [n for node, _ in batches for n in numbers(node)]


@pytest.fixture(scope="module")
def make(docs, extractor, inputs, tmp_path_factory):
    node, folder = extractor.batch(docs), tmp_path_factory.mktemp("data")
    jm.write_dataset(extractor, jm.read(inputs / "parts"), folder, "y", shard_bytes=1)
    raw = {"y": "y", "extractor": extractor}
    ways = {
        "node": {"data": node, "y": np.arange(3000) % 3},
        "data set": {"data": folder},
        "list": {"data": docs, **raw},
        "files": {"data": jm.read(inputs / "parts"), **raw},
        "one file": {"data": inputs / "all.jsonl.gz", **raw},
    }
    return lambda kind, **options: jm.loader(**(ways[kind] | options))


@pytest.mark.parametrize("kind", KINDS)
def test_batches_in_order(kind, make, extractor, docs):
    loader = make(kind, batch_size=700)
    nodes, labels = zip(*loader)
    assert type(loader) is DataLoader
    assert list(map(len, nodes)) == [700, 700, 700, 700, 200]
    assert jm.catobs(nodes) == extractor.batch(docs)
    assert isinstance(nodes[0]["name"].data, jm.Tokens)
    assert torch.equal(torch.cat(labels), torch.arange(3000) % 3)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("start", [None, "fork", "forkserver"])
def test_each_document_once_in_a_new_order(kind, start, make):
    workers = {"num_workers": 2, "multiprocessing_context": start} if start else {}
    loader = make(kind, shuffle=True, seed=1, **workers)
    first, second = list(loader), order(loader)
    assert sorted(order(first)) == sorted(second) == list(range(3000))
    assert order(first) != second != sorted(second)
    assert all(y.tolist() == [n % 3 for n in numbers(node)] for node, y in first)
    assert order(make(kind, shuffle=True, seed=1, **workers)) == order(first)


def test_torch_draws_the_seed(make):
    def drawn(seed):
        torch.manual_seed(seed)
        return order(make("node", shuffle=True))

    assert drawn(0) == drawn(0) != drawn(1)


@pytest.mark.parametrize("kind", KINDS)
def test_ranks_share_the_documents(kind, make):
    options = {"shuffle": True, "world_size": 5, "y": list(range(3000))}
    ranks = [list(make(kind, rank=rank, **options)) for rank in range(5)]
    assert sorted(n for batches in ranks for n in order(batches)) == list(range(3000))
    assert all(y.tolist() == numbers(node) for batches in ranks for node, y in batches)
    if "file" not in kind:
        assert list(map(len, ranks)) == [len(make(kind, rank=4, **options))] * 5 == [3] * 5


@pytest.mark.parametrize("kind", KINDS)
def test_a_cap_on_instances(kind, make, docs):
    sizes = [sum(1 + len(flow["tags"]) for flow in doc["flows"]) for doc in docs]
    batches = [numbers(node) for node, _ in make(kind, max_instances=100, batch_size=18)]
    assert [n for batch in batches for n in batch] == list(range(3000))
    for batch in batches[:-1]:
        total = sum(sizes[n] for n in batch)
        assert total <= 100 and len(batch) <= 18
        assert len(batch) == 18 or total + sizes[batch[-1] + 1] > 100


def test_a_document_above_the_cap_comes_alone():
    node = jm.ExtractArray(jm.ExtractScalar()).batch([[1], [1] * 50, [], [1], [1]])
    loader = jm.loader(node, max_instances=2)
    assert [batch.lengths.tolist() for batch in loader] == [[1], [50], [0, 1, 1]]
    assert len(loader) == 3


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        ([0.5, 1], torch.tensor([0.5, 1])),
        ([True, False], torch.tensor([True, False])),
        (np.eye(2), torch.eye(2, dtype=torch.float64)),
        (np.array(["a", "b"]), ["a", "b"]),
        ([1, None], [1, None]),
        ([True, 2], [True, 2]),
    ],
)
def test_the_form_of_labels(y, expected):
    ((_, found),) = jm.loader(jm.ArrayNode([1, 2]), y)
    assert repr(found) == repr(expected)


@pytest.mark.parametrize("kind", ["node", "files"])
def test_options_that_would_make_the_batches_are_refused_by_name(kind, make):
    given = {"drop_last": True, "batch_sampler": [[0]], "collate_fn": jm.catobs}
    for name, value in given.items():
        with pytest.raises(TypeError, match=f"takes no {name};"):
            make(kind, **{name: value})
    defaults = dict.fromkeys(given) | {"drop_last": False}
    assert order(make(kind, **defaults)) == list(range(3000))


def first_flow(node):
    return node["flows"].sample(1, seed=0)


@pytest.mark.parametrize("kind", KINDS)
def test_a_transform_and_a_sampler(kind, make):
    bags, labels = zip(*make(kind, transform=first_flow))
    assert jm.catobs(bags).lengths.tolist() == [min(n % 7, 1) for n in range(3000)]
    assert torch.equal(torch.cat(labels), torch.arange(3000) % 3)
    weights = [n in (5, 2998) for n in range(3000)]
    sampler = torch.utils.data.WeightedRandomSampler(weights, 70)
    loader = make(kind, sampler=sampler, batch_size=32, transform=numbers)
    first, second = ([(n, int(y)) for x, ys in loader for n, y in zip(x, ys)] for _ in range(2))
    assert len(loader) == 3 and len(first) == 70 and first != second
    assert set(first) == set(second) == {(5, 2), (2998, 1)}


def test_slips_with_a_transform_or_a_sampler(make):
    for options, error, message in [
        ({"transform": lambda x: x[:1]}, jm.LabelError, "1 documents for 256 labels"),
        ({"sampler": iter([0])}, TypeError, "every epoch"),
        ({"sampler": [[0, 1]]}, TypeError, "one position at a time"),
        ({"sampler": [3000]}, IndexError, "3000|3,000"),
        ({"sampler": [0], "shuffle": True}, ValueError, "no shuffle"),
    ]:
        with pytest.raises(error, match=message):
            list(make("node", **options))


def test_slips(make, docs, extractor):
    for kind in ("node", "files"):
        with pytest.raises(jm.LabelError, match="2 labels for 3,000"):
            make(kind, y=[0, 1])
    for kind in ("list", "files"):
        with pytest.raises(jm.LabelError, match="leak"):
            make(kind, y="n")
        with pytest.raises(jm.LabelError, match="none of the documents"):
            list(make(kind, y="yy"))
    for options in ({"batch_size": 0}, {"max_instances": 0}, {"rank": 1}, {"world_size": 2}):
        with pytest.raises(ValueError, match=r"positive|rank"):
            make("node", **options)
    with pytest.raises(TypeError, match="need extractor="):
        jm.loader(docs)
    with pytest.raises(TypeError, match="one label for each"):
        make("data set", y="n")
    assert list(jm.loader(extractor.batch([]))) == []


def test_two_ranks_under_torchrun(tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    command += ["--master-addr=127.0.0.1", f"--master-port={port}"]
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    result = subprocess.run(
        [*command, Path(__file__).with_name("two_ranks.py")],
        cwd=tmp_path,
        env={**os.environ, "GLOO_SOCKET_IFNAME": loopback, "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode == 0, result.stderr
    first, second = (json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(2))
    assert first["before"] != first["after"] == second["after"]
    assert np.isfinite(first["after"]).all()
    assert second["epochs"][0] == [[4, 5, 6, 7], []]  # Only empty bags, and then no documents.
    assert len(first["epochs"]) == 6
    for ours, theirs in zip(first["epochs"], second["epochs"]):
        assert len(ours) == len(theirs)
        assert sorted(n for batch in ours + theirs for n in batch) == list(range(11))


def test_the_batch_size_may_be_given_by_position():
    assert [len(x) for x in jm.loader(jm.ArrayNode([1, 2, 3]), None, 2, True, 0)] == [2, 1]


def test_a_node_on_tensors_keeps_its_gradient_and_its_type():
    values = torch.ones(3, 2, dtype=torch.bfloat16, requires_grad=True)
    bags = jm.BagNode(jm.ArrayNode(values), [0, 2, 3])
    for batch in jm.loader(bags, batch_size=1, shuffle=True, max_instances=5):
        assert batch.data.data.dtype == torch.bfloat16
        batch.data.data.sum().backward()
    assert (values.grad == 1).all()
