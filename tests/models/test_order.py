"""Bag layers, and the cheap view of order."""

import numpy as np
import pytest
import torch

import jsonmill as jm
from jsonmill import models
from tests.models.cases import EXTRACTOR, assert_alike, built, orders, trained, with_gradients

X = EXTRACTOR.batch(orders(30))
NUMBERS = jm.ExtractArray(jm.ExtractScalar())
BAG_LAYERS = [models.BagConvolution, models.Positions, models.SelfAttention]


def options(kind, *paths):
    return {"ordered": paths} if kind == "ordered" else {"layers": dict.fromkeys(paths, kind)}


every_kind = pytest.mark.parametrize("kind", [*BAG_LAYERS, "ordered"])


@every_kind
@pytest.mark.parametrize("members", [1, 2])
def test_the_laws_hold_at_every_depth(kind, members, tmp_path):
    chosen = options(kind, "items", "items[*].sizes")
    model, rows = built(dim=8, outputs=2, members=members, **chosen).double(), [4, 9, 4, 17]
    expected = with_gradients(model, X[rows])
    assert_alike(with_gradients(model, model.pack(X)[rows]), expected, 1e-6)
    assert_alike(torch.cat([model(X[row]) for row in rows]), expected["outputs"], 1e-6)
    for x in (X[:0], EXTRACTOR({}), EXTRACTOR({"items": [{}]})):
        assert all(each.isfinite().all() for each in with_gradients(model, x).values())
    jm.save(model, tmp_path / "model.jm")
    assert torch.equal(jm.load(tmp_path / "model.jm")(X), model(X))
    assert getattr(kind, "__name__", kind) in repr(model)
    assert model.bfloat16()(X).isfinite().all() and model.to("meta")(X).is_meta


@every_kind
def test_order_counts_where_it_is_asked_for_and_a_weight_of_zero_is_no_item(kind):
    model = built(NUMBERS, 8, **options(kind, "$"))
    forwards, backwards = model(NUMBERS.batch([[1, 5, 2], [2, 5, 1]]))
    assert torch.allclose(forwards, backwards, atol=1e-5) == (kind is models.SelfAttention)
    gappy = jm.BagNode(jm.ArrayNode([9, 1, 5, 9, 2, 9]), [0, 6], [0, 1, 1, 0, 1, 0])
    assert_alike(model(gappy)[0], forwards)


def test_a_convolution_is_torchs_on_each_bag():
    layer, x = trained(models.BagConvolution(3, reach=2)), torch.randn(9, 3)
    weight = layer.linear.weight.view(3, 5, 3).transpose(1, 2)
    each = [
        torch.conv1d(bag.T, weight, layer.linear.bias, padding=2).T for bag in x.split([1, 6, 2])
    ]
    assert_alike(layer(x, models.Bags([0, 1, 1, 7, 9])), x + torch.cat(each).relu())


def test_positions_count_from_both_ends():
    layer = trained(models.Positions(16))
    rows = layer(torch.zeros(301, 16), models.Bags([0, 100, 200, 301]))
    assert_alike(rows[:100], rows[100:200])
    assert len(rows[100:].unique(dim=0)) == 201


def test_attention_stays_within_a_bag_and_counts_a_weight_of_two_twice():
    layer, lengths = trained(models.SelfAttention(4, heads=1)), [1, 5, 4, 19, 7]
    x = torch.randn(sum(lengths), 4)

    def alone(bag):
        query, key, value = layer.inputs(bag).chunk(3, 1)
        mixed = bag + layer.outputs((query @ key.T / 2).softmax(1) @ value)
        return mixed + layer.mixer(mixed)

    bags = models.Bags(np.cumsum([0, *lengths]))
    assert_alike(layer(x, bags), torch.cat(list(map(alone, x.split(lengths)))))
    assert_alike(layer(x[:2], models.Bags([0, 2], [1, 2])), alone(x[[0, 1, 1]])[:2])


def test_attention_keeps_nothing_of_the_square_of_a_long_bag():
    model, sizes = built(NUMBERS, 4, **options(models.SelfAttention, "[*]")), []
    x = NUMBERS.batch([list(range(2000)), *[[1]] * 500])

    def note(tensor):
        sizes.append(tensor.untyped_storage().nbytes() // 4)
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        model(x).sum().backward()
    assert max(sizes) < 20 * 2500


def test_only_the_chosen_members_see_the_order_and_items_stay_shared():
    model, rows = built(NUMBERS, 12, outputs=1, members=3, ordered={"$": [1]}), []
    model["[*]"].layer.register_forward_hook(lambda _, x, y: rows.append(len(y)))
    packed = model.pack(NUMBERS.batch([[1, 5, 5, 2, 1], [1, 2, 5, 5, 1]]))
    first, second = model(packed, separate=True)[0, :, :, 0].T
    assert torch.isclose(first, second, atol=1e-5).tolist() == [True, False, True]
    assert rows == [3 * 3]


@pytest.mark.parametrize("kind", [models.Positions, "ordered"])
def test_the_item_before_the_last_is_learned(kind):
    extractor = jm.ExtractArray(jm.ExtractCategorical([0, 1, 2]))
    rng = np.random.default_rng(torch.manual_seed(0).initial_seed())
    docs = [rng.integers(3, size=rng.integers(2, 9)).tolist() for _ in range(300)]
    x, y = extractor.batch(docs), torch.tensor([doc[-2] for doc in docs])
    model = jm.build_model(extractor, 16, outputs=3, **options(kind, "$"))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.03)
    for _ in range(80):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(x[:200]), y[:200]).backward()
        optimizer.step()
    assert (model(x[200:]).argmax(1) == y[200:]).float().mean() > 0.9


@pytest.mark.parametrize(
    ("chosen", "error"),
    [
        ({"ordered": ["counts"]}, jm.PathError),
        ({"ordered": ["name"]}, jm.PathError),
        ({"ordered": {"items": [1]}}, ValueError),
        ({"layers": {"owner": models.Positions}}, jm.PathError),
        ({"layer": models.Positions}, TypeError),
    ],
)
def test_slips_are_errors(chosen, error):
    with pytest.raises(error):
        jm.build_model(EXTRACTOR, **chosen)
