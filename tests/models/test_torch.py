"""A model is a plain torch module: torch's modes, transforms and compiler take it."""

import pytest
import torch
from torch import func, nn

import jsonmill as jm
from jsonmill import models
from tests.models.cases import EXTRACTOR, assert_alike, built, orders, with_gradients

X = EXTRACTOR.batch(orders(12))
OPTIONS = {
    "plain": {},
    "in place": {"layer": lambda dim: nn.ReLU(inplace=True)},
    "all": {
        "outputs": 2,
        "linear": True,
        "members": 2,
        "standardised": True,
        "ordered": ["items"],
        "layers": {"items": [models.Positions, models.BagConvolution]},
        "poolings": {"counts": models.AttentionPooling},
    },
}


@pytest.fixture(params=OPTIONS)
def model(request):
    return built(**OPTIONS[request.param]).double()


def test_inference_mode_leaves_the_model_fit_to_train(model):
    with torch.inference_mode():
        outputs, packed = model(X), model.pack(X)
        assert_alike(model["items"](X["items"]), model["items"](X.to("cpu")["items"]))
    assert_alike(with_gradients(model, packed)["outputs"], outputs)


@pytest.mark.parametrize("x", [X, X.to("cpu"), EXTRACTOR({})], ids=["arrays", "tensors", "empty"])
def test_func_grad_equals_backward(model, x):
    def loss(weights):
        return func.functional_call(model, weights, (x,)).square().sum()

    gradients = func.grad(loss)(dict(model.named_parameters()))
    model(x).square().sum().backward()
    assert_alike(gradients, {name: each.grad for name, each in model.named_parameters()}, 1e-5)


@pytest.mark.filterwarnings("ignore:`torch.jit.script`:FutureWarning")
def test_vmap_runs_several_sets_of_weights_and_jvp_agrees_with_jacrev(model):
    def outputs(table):
        return func.functional_call(model, {"table.weight": table}, (X[:3],))

    tables = torch.randn(2, *model.embedding.shape, dtype=torch.float64)
    assert_alike(func.vmap(outputs)(tables), torch.stack(list(map(outputs, tables))))
    slope = func.jvp(outputs, (tables[0],), (tables[1],))[1]
    assert_alike(slope, (func.jacrev(outputs)(tables[0]) * tables[1]).sum((2, 3)))


def test_functional_call_takes_a_state_dict(model):
    other = jm.build_model(**model.recipe).double().eval()
    assert torch.equal(func.functional_call(other, model.state_dict(), (X,)), model(X))


def test_transforms_reach_the_numbers_of_a_node():
    def bags(numbers):
        return jm.BagNode(jm.ArrayNode(numbers), [0, 2, 5])

    numbers = torch.randn(3, 5, 2)
    model = built(bags(numbers[0]), outputs=1, linear=True)
    found = func.vmap(func.grad(lambda each: model(bags(each)).sum()))(numbers)
    sum(model(bags(each)).sum() for each in numbers.requires_grad_()).backward()
    assert_alike(found, numbers.grad)


def test_a_compiled_network_gives_the_same():
    model = built(**OPTIONS["all"], dropout=0.1)
    whole = nn.Sequential(model, nn.Linear(2, 3), nn.Tanh())
    for module, x in ((whole, X), (whole, model.pack(X)[:5]), (model["items"], X["items"])):
        assert_alike(torch.compile(module, backend="eager")(x), module(x), 1e-6)
    torch.compile(whole.train(), backend="eager")(X).sum().backward()
    assert model.embedding.grad.any()
