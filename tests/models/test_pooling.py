"""One table of cases through every pooling."""

import json

import numpy as np
import pytest
import torch
from torch.func import functional_call

import jsonmill as jm
from jsonmill import models
from jsonmill.models import Bags
from tests.models.cases import POOLINGS, assert_alike, trained

OFFSETS = [0, 3, 3, 4, 6]
WEIGHTS = [0.5, 2, 1, 3, 1, 0.25]


@pytest.fixture(params=POOLINGS)
def pooling(request):
    return trained(request.param(2)).double()


@pytest.fixture(params=[np.array, torch.tensor], ids=["array", "tensor"])
def as_weights(request):
    """Weights in a tensor take the route that other devices take."""
    return lambda weights: request.param(list(map(float, weights)))


@pytest.fixture
def x():
    return torch.randn(6, 2, dtype=torch.float64, requires_grad=True)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("SegmentedMean", models.MeanPooling),
        ("SegmentedMax", models.MaxPooling),
        ("SegmentedSum", models.SumPooling),
        ("SegmentedLSE", models.LogSumExpPooling),
        ("SegmentedPNorm", models.PNormPooling),
        ("BagCount_of_MeanMax", models.MeanMaxCountPooling),
    ],
)
def test_outputs_equal_those_of_mill(data_folder, name, kind, as_weights):
    mill = json.loads((data_folder / "mill_values.json").read_text())["aggregations"]
    pooling, given = kind(2).double(), mill["parameters"]
    for own, parameter in pooling.named_parameters():
        values = given[{"empty": "psi", "rho": "rho", "center": "c"}[own]]
        parameter.data = torch.from_numpy(np.resize(values, len(parameter)))
    bags = Bags(np.cumsum([0, *mill["bag_lengths"]]), as_weights([1] * 6))
    pooled = pooling(torch.tensor(mill["instances"], dtype=torch.float64), bags)
    np.testing.assert_allclose(pooled.detach(), mill["outputs"][name], rtol=1e-12)


def test_attention_is_a_softmax_within_each_bag(x):
    pooling = trained(models.AttentionPooling(2)).double()
    expected = [(pooling.score(part).softmax(0) * part).sum(0) for part in x.split([4, 2])]
    assert_alike(pooling(x, Bags([0, 4, 6])), torch.stack(expected), 1e-12)


@pytest.mark.parametrize("check", [torch.autograd.gradcheck, torch.autograd.gradgradcheck])
@pytest.mark.parametrize("weights_need_gradients", [False, True])
def test_gradients_of_inputs_parameters_and_weights(pooling, x, weights_need_gradients, check):
    named = dict(pooling.named_parameters())
    weights = torch.tensor(WEIGHTS, dtype=torch.float64, requires_grad=weights_need_gradients)

    def pooled(x, weights, *parameters):
        bags = Bags(OFFSETS, weights if weights_need_gradients else WEIGHTS)
        return functional_call(pooling, dict(zip(named, parameters)), (x, bags))

    assert check(pooled, (x, weights, *named.values()), fast_mode=True)


@pytest.mark.parametrize(
    ("weights", "rows", "offsets"),
    [
        ([2, 1, 1, 3, 1, 1], [0, 0, 1, 2, 3, 3, 3, 4, 5], [0, 4, 4, 7, 9]),
        ([0, 1, 1, 1, 1, 0], [1, 2, 3, 4], [0, 2, 2, 3, 4]),
        ([0, 0, 0, 1, 0, 0], [3], [0, 0, 0, 1, 1]),
    ],
    ids=["2 is a duplicate", "0 is absent", "all 0 is empty"],
)
def test_a_weight_is_a_count(pooling, x, as_weights, weights, rows, offsets):
    def with_gradients(pooled):
        inputs = [x, *pooling.parameters()]
        return pooled, torch.autograd.grad(pooled.square().sum(), inputs)

    actual = with_gradients(pooling(x, Bags(OFFSETS, as_weights(weights))))
    assert_alike(actual, with_gradients(pooling(x[rows], Bags(offsets))), 1e-9)


@pytest.mark.parametrize("count", [0, 2])
def test_an_empty_bag_gives_the_learned_vector(pooling, as_weights, count):
    pooled = pooling(torch.zeros(0, 2).double(), Bags([0] * (count + 1), as_weights([])))
    learned = getattr(pooling, "empty", torch.zeros(0))
    assert_alike(pooled[:, : len(learned)], learned.expand(count, -1), 0)
    assert not pooled[:, len(learned) :].any()


@pytest.mark.parametrize("size", [0, 1e-30, 1e4, 1e30])
@pytest.mark.parametrize("weights", [WEIGHTS, [0, 1e-6, 1e6, 1e-6, 0, 1]])
def test_extreme_inputs_give_finite_outputs_and_gradients(pooling, as_weights, size, weights):
    x = (torch.randn(6, 2) * size).requires_grad_()
    pooled = pooling.float()(x, Bags(OFFSETS, as_weights(weights)))
    gradients = torch.autograd.grad(pooled.sum(), [x, *pooling.parameters()])
    assert all(each.isfinite().all() for each in (pooled, *gradients))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32])
def test_a_long_bag_loses_little_to_rounding(pooling, dtype):
    count = 5000 if isinstance(pooling, models.SumPooling) else 100_000
    x, bags = torch.rand(count, 2), Bags([0, count])
    expected = pooling(x.double(), bags)
    assert_alike(pooling.to(dtype)(x.to(dtype), bags), expected, 0.05)


@pytest.mark.parametrize("shape", [(5, 2), (7, 2), (6,), (6, 2, 1), (6, 3)])
def test_an_input_of_the_wrong_shape_is_refused(shape):
    with pytest.raises(jm.StructureError):
        models.MeanMaxCountPooling(2)(torch.zeros(shape), Bags(OFFSETS))


@pytest.mark.parametrize(
    "arguments",
    [([],), ([1, 2],), ([0, 3, 2],), ([0, -1],), ([0, 1.5],), ([0, 2], [1]), ([0, 1], [-1.0])],
)
def test_bags_check_their_invariants(arguments):
    with pytest.raises(jm.StructureError):
        Bags(*arguments)
