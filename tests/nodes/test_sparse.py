"""Rare keys take memory for their values alone, and behave like any others."""

import pickle
import tracemalloc

import numpy as np
import pytest

import jsonmill as jm

TREE = jm.ExtractDict(
    {
        "number": jm.ExtractScalar(),
        "code": jm.ExtractCategorical(["a"]),
        "text": jm.ExtractString(),
        "tokens": jm.ExtractTokens(min_count=1).fit(["ab"]),
        "list": jm.ExtractArray(jm.ExtractScalar()),
        "never": jm.ExtractArray(jm.ExtractScalar()),
        "object": jm.ExtractDict({"words": jm.ExtractWords(["a"])}),
    }
)


def full(n):
    leaves = {"number": n, "code": "ab"[n % 2], "text": f"t{n}", "tokens": "ab"}
    return leaves | {"list": [n, None], "object": {"words": "a b"}}


DOCS = [full(n) if n % 97 == 3 or n == 599 else {} for n in range(600)]


def plain(docs, **options):
    """Batches this small are never sparse."""
    return jm.catobs([TREE.batch(docs[i : i + 100], **options) for i in range(0, 601, 100)])


def are_sparse(x):
    return all(x[key].is_sparse for key in x.children if key != "object")


@pytest.mark.parametrize("switch", [False, True])
@pytest.mark.parametrize(
    "operation",
    [
        lambda x: x,
        lambda x: x[3],
        lambda x: x[4:101],
        lambda x: x[[599, 0, 3, 3, -1]],
        lambda x: x[::-1],
        lambda x: x[:0],
        lambda x: jm.catobs([x[3], x, x[5:9]]),
        lambda x: jm.catobs([TREE.batch([full(1)] * 99, keep_input=True), x]),
        lambda x: x.to("cpu")[100:],
        lambda x: x.replace("list", x["list"].sample(1, seed=0)),
        lambda x: x.replace("list[*]", x["list"].data[::-1]),
        lambda x: pickle.loads(pickle.dumps(x)),
    ],
)
def test_sparse_nodes_act_like_plain_ones(operation, switch):
    with jm.set_emptyismissing(switch):
        sparse, dense = TREE.batch(DOCS, keep_input=True), plain(DOCS, keep_input=True)
    assert are_sparse(sparse) and not dense["number"].is_sparse
    ours, theirs = operation(sparse), operation(dense)
    assert ours == theirs and ours.to_text(values=True) == theirs.to_text(values=True)
    for leaf, other in zip(jm.leaves(ours), jm.leaves(theirs), strict=True):
        assert (leaf.name, leaf.owners.tolist()) == (other.name, other.owners.tolist())
        assert np.array_equal(leaf.node, other.node)
        assert leaf.node.present.tolist() == other.node.present.tolist()
    assert ours["list"].offsets.tolist() == theirs["list"].offsets.tolist()


def test_a_write_to_a_sparse_leaf_stays():
    x = TREE.batch(DOCS)
    x["number"].data[3] = 7
    assert x[[3]]["number"].to_list() == [7]


def test_they_stay_sparse_in_files_data_sets_and_loaders(tmp_path):
    jm.save(TREE.batch(DOCS), tmp_path / "x.jm")
    [batch] = jm.loader(TREE.batch(DOCS), batch_size=len(DOCS))
    for x in (jm.load(tmp_path / "x.jm"), jm.write_dataset(TREE, DOCS, tmp_path / "d")[:], batch):
        assert x == plain(DOCS) and are_sparse(x)


def test_a_data_set_of_sparse_and_dense_shards(tmp_path):
    docs = DOCS * 40 + [full(n) for n in range(300)]
    data = jm.write_dataset(TREE, docs, tmp_path / "data", shard_bytes=1)
    x = TREE.batch(docs)
    rows = np.random.default_rng(0).choice(x["number"].filled()[0], 200) - np.arange(200) % 2
    assert "1 shard" not in repr(data)
    for index in (rows, slice(590, 24_100), 3, 4):
        assert data[index] == x[index]
    # Five bytes for each document and key would be a megabyte.
    assert sum(file.stat().st_size for file in (tmp_path / "data").iterdir()) < 900_000


def test_a_model_reads_them_alike():
    model = jm.build_model(TREE, 4).eval()
    assert model(TREE.batch(DOCS)).allclose(model(plain(DOCS)), atol=1e-6)


@pytest.mark.parametrize("child", [jm.ExtractScalar(), jm.ExtractArray(jm.ExtractScalar())])
def test_memory_follows_the_values(child):
    keys, count = 200, 20_000
    extractor = jm.ExtractDict({f"k{k}": child for k in range(keys)})
    docs = [{f"k{n % keys}": n} for n in range(count)]
    tracemalloc.start()
    try:
        x = extractor.batch(docs)
        x = jm.catobs([x[::-1], x[1:]])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    # A plain node takes at least five bytes for each document and key.
    assert peak < len(x) * keys * 2
