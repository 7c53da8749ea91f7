"""Nodes as arrays, padded tensors, frames and text."""

import numpy as np
import pandas as pd
import pytest
import torch

import jsonmill as jm

ITEM = jm.ExtractDict(
    {"c": jm.ExtractCategorical(["u"]), "at": jm.ExtractDict({"xy": jm.ExtractVector(2)})}
)
ITEMS = [{"c": "u", "at": {"xy": [0.1, 2]}}, {"c": "new"}, {}]
ROWS = np.float32([[1, 0, 0.1, 2], [0, 1, 0, 0], [0, 0, 0, 0]])


def test_a_product_is_its_leaves_side_by_side():
    x = ITEM.batch(ITEMS)
    assert np.array_equal(x.to_dense(), ROWS) and np.array_equal(np.asarray(x["c"]), ROWS[:, :2])
    codes = [f"c={name}" for name in x["c"].column_names()]
    assert x.column_names() == [*codes, "at.xy[0]", "at.xy[1]"]
    assert jm.ProductNode({}, 2).to_dense().shape == (2, 0)


def test_a_bag_has_no_dense_form(x):
    for node, path in ((x, r"\$\.atoms "), (x["atoms"], r"\$ ")):
        with pytest.raises(jm.StructureError, match=f"bag at {path}.*to_padded.*owners"):
            node.to_dense()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_a_cast_reaches_every_float_and_no_integer(x, dtype):
    for cast in (x.to(dtype), x.to("cpu", dtype), x.to("cpu").to(dtype=dtype)):
        cast = jm.catobs([cast[3:], cast[[0]]])
        assert cast["atoms"].offsets.dtype == cast["kind"].to_ids().dtype == torch.int64
        assert cast["atoms"]["q"].to_padded()[0].dtype == cast["name"].to_dense().dtype == dtype
        assert cast == x[[3, 4, 0]]
    with pytest.raises(TypeError, match="floats"):
        x.to(torch.int32)


def test_dense_tensors_are_made_on_the_nodes_device(x):
    flat = jm.ProductNode({"name": x["name"], "kind": x["kind"]})
    assert np.array_equal(flat.to("cpu").to_dense().numpy(), flat.to_dense())
    assert flat.to("meta").to_dense().is_meta and flat.to("meta")["kind"].to_ids().is_meta


def test_ids_keep_missing_apart(x):
    assert x["kind"].to_ids().tolist() == x.to("cpu")["kind"].to_ids().tolist() == [0, 3, 3, 2, 1]
    with pytest.raises(jm.StructureError, match="EmbeddingBag"):
        x["name"].to_ids()


def test_bags_of_bags_of_products_are_padded_and_nested():
    bags = jm.ExtractArray(jm.ExtractArray(ITEM)).batch([[ITEMS[:1], ITEMS], [], [[]]])
    values, outer, inner = bags.to_padded(-1)
    assert values.shape == (3, 2, 3, len(bags.column_names()))
    assert (outer.tolist(), inner.tolist()) == ([2, 0, 1], [[1, 3], [0, 0], [0, 0]])
    assert np.array_equal(values[0, 1], ROWS) and (values[0, 0, 1:] == -1).all()
    assert (values[1:] == -1).all()
    assert np.array_equal(bags.to_nested().unbind()[0][1], ROWS)


@pytest.mark.parametrize(
    "read",
    [
        lambda bag: bag.to_padded()[0],
        lambda bag: bag.to_nested().values(),
        lambda bag: jm.BagNode(bag, [0, 2]).to_padded()[0],
        lambda bag: jm.catobs([bag[1], bag.numpy(), bag[[0]]]).data.to_dense(),
    ],
)
def test_gradients_reach_the_present_rows(read):
    values = torch.ones(3, 2, requires_grad=True)
    items = ITEM.batch(ITEMS).with_child("v", jm.ArrayNode(values, [True, False, True]))
    read(jm.BagNode(items, [0, 1, 3])).sum().backward()
    assert values.grad.tolist() == [[1, 1], [0, 0], [1, 1]]


def test_padding_works_under_torch_func():
    def total(values):
        return jm.BagNode(jm.ArrayNode(values), [0, 1, 3])[[1]].to_padded()[0].sum()

    assert torch.func.grad(total)(torch.ones(3)).tolist() == [0, 1, 1]


def test_a_frame_has_a_row_for_each_observation_or_instance(x):
    frame = x.to_pandas()
    assert frame["name"][[0, 1, 4]].tolist() == ["né", "", "last"]
    assert frame["kind"].cat.codes.tolist() == [0, -1, -1, 2, 1]
    assert frame["atoms"][3] == [{"q": 4, "tags": ["c"]}]
    atoms = x.to("cpu")["atoms"].to_pandas()
    assert atoms.index.tolist() == [(0, 0), (0, 1), (3, 0), (4, 0), (4, 1), (4, 2)]
    assert atoms["q"][4, 1] == 6 and pd.isna(atoms["q"][0, 1])
    assert x["atoms"]["tags"].to_pandas()["value"][4, 2, 0] == "d"


def test_a_notebook_shows_the_first_values_as_text(x):
    shown = x.to_text(values=True)
    assert "1 missing: 'né', '', None, None" not in repr(x)
    assert "missing: 'né', '', None, None, 'last'\n" in shown
    assert "lengths 2, 0, 0, 1, 3\n" in shown and "1.0, None, 4.0, 5.0, 6.0, …" in shown
    assert "&lt;b&gt;" in jm.ExtractString()("<b>")._repr_html_()
