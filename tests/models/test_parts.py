"""The parts of a model compute, freeze and tie, and a user's module may stand for any of them."""

import copy
import pickle

import attrs
import numpy as np
import pytest
import torch
from torch import nn

import jsonmill as jm
from jsonmill import models
from tests.models.cases import EXTRACTOR, assert_alike, built, orders, with_gradients

X = EXTRACTOR.batch(orders(30))
TEAM = jm.ExtractDict(
    {"club": jm.ExtractCategorical(["a", "b", "c"]), "ages": jm.ExtractArray(jm.ExtractScalar())}
)
MATCH = jm.ExtractDict({"home": TEAM, "away": TEAM, "rain": jm.ExtractScalar()})
MATCHES = MATCH.batch(
    [
        {"home": {"club": "abc"[i % 3], "ages": [i, 2][: i % 3]}, "away": {"club": "ab"[i % 2]}}
        for i in range(12)
    ]
)


def train(model, x, optimizer):
    for _ in range(3):
        optimizer.zero_grad()
        model(x).square().sum().backward()
        optimizer.step()


def reloaded(model, folder):
    jm.save(model, folder / "model.jm")
    return jm.load(folder / "model.jm")


@pytest.mark.parametrize("members", [1, 2])
def test_the_parts_add_up_to_the_whole(members):
    model = built(members=members)
    items = X["items"].data
    for whole, node, prefix in ((model, X, ""), (model["items[*]"], items, "items[*].")):
        seen = []
        hook = whole["$"].layer.register_forward_pre_hook(lambda _, x, seen=seen: seen.append(x[0]))
        whole(node)
        hook.remove()
        parts = sum(model[prefix + key](child) for key, child in node.children.items())
        bias = seen[0].view(len(node), -1) - parts
        assert_alike(bias, bias[:1].expand_as(bias))
    assert_alike(model["$"](X), model.embed(X))
    assert not model["name"](EXTRACTOR({})["name"]).any()
    with pytest.raises(jm.StructureError, match=r"\$\.items"):
        model["items"](X["counts"])


@pytest.mark.parametrize("how", ["method", "loop"])
@pytest.mark.parametrize("path", ["items", "name", "owner"])
def test_a_frozen_part_stands_still_under_momentum_and_weight_decay(path, how, tmp_path):
    model = built(outputs=2).train()
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.1, weight_decay=0.5)
    train(model, X, optimizer)
    if how == "method":
        model[path].requires_grad_(False)
    for parameter in model[path].parameters() if how == "loop" else ():
        parameter.requires_grad = False
    before, other = model[path](X[path]), model["place"](X["place"])
    train(model, X, optimizer)
    for each in (model, copy.deepcopy(model), reloaded(model, tmp_path)):
        assert torch.equal(each[path](X[path]), before)
        assert not torch.equal(each["place"](X["place"]), other)
    model.requires_grad_(True)
    assert torch.equal(model[path](X[path]), before)
    train(model, X, optimizer)
    assert not torch.equal(model[path](X[path]), before)


@pytest.mark.parametrize("how", ["unfrozen", "optimised"])
def test_one_part_can_train_alone(how):
    model = built(outputs=2).train()
    if how == "unfrozen":
        model.requires_grad_(False)["name"].requires_grad_(True)
    chosen = model if how == "unfrozen" else model["name"]
    before = {key: model[key](child) for key, child in X.children.items()}
    train(model, X, torch.optim.AdamW(chosen.parameters(), lr=0.1))
    assert [k for k, v in before.items() if not torch.equal(model[k](X[k]), v)] == ["name"]


def test_weights_load_into_a_frozen_part():
    model, other = built(), built()
    model["name"].requires_grad_(False)
    model.load_state_dict(other.state_dict())
    assert torch.equal(model.double().float()(X), other(X))


def test_one_part_takes_the_weights_of_another_and_stays_apart():
    model, home = built(MATCH), MATCHES["home"]
    model["away"].requires_grad_(False).load_state_dict(model["home"].state_dict())
    assert torch.equal(model["away"](home), before := model["home"](home))
    train(model, MATCHES, torch.optim.AdamW(model.parameters(), lr=0.1))
    assert torch.equal(model["away"](home), before) and not torch.equal(model["home"](home), before)
    with pytest.raises(RuntimeError, match="shape"):
        model["rain"].load_state_dict(model["home.club"].state_dict())


@pytest.mark.parametrize("members", [1, 2])
def test_tied_paths_have_one_set_of_weights_and_keep_their_roles(members, tmp_path):
    options = {"outputs": 1, "members": members, "linear": True, "tie": [("home", "away")]}
    first = built(MATCH, 8, **options)
    assert len(first.embedding) < len(built(MATCH).embedding) and "tied to $.home" in repr(first)
    for model in (reloaded(first, tmp_path), pickle.loads(pickle.dumps(first)), first):
        assert torch.equal(model(MATCHES), first(MATCHES))
        train(model, MATCHES, torch.optim.Adam(model.parameters(), lr=0.1))
        assert torch.equal(model["home"](MATCHES["home"]), model["away"](MATCHES["home"]))
    swapped = {**MATCHES.children, "home": MATCHES["away"], "away": MATCHES["home"]}
    assert not torch.allclose(first.embed(jm.ProductNode(swapped)), first.embed(MATCHES))


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"tie": ["home", "away"]}, TypeError),
        ({"tie": [("home", "rain")]}, jm.StructureError),
        ({"tie": [("home", "$")]}, jm.StructureError),
        ({"tie": [("home.club", "other")]}, jm.StructureError),
        ({"tie": [("home", "awai")]}, jm.PathError),
        (
            {"tie": [("home", "away")], "layers": {"home": nn.RMSNorm, "away": nn.LayerNorm}},
            ValueError,
        ),
        ({"modules": {"home": nn.Identity, "home.club": nn.Identity}}, jm.PathError),
        (
            {"modules": {"home": nn.Identity}, "poolings": {"home.ages": models.SumPooling}},
            jm.PathError,
        ),
    ],
)
def test_slips_in_ties_and_modules_are_errors(options, error):
    other = jm.ExtractCategorical(["c", "b", "a"])
    with pytest.raises(error):
        jm.build_model(jm.ExtractDict({**MATCH.fields, "other": other}), **options)


def test_other_ways_of_tying_raise_or_last(tmp_path):
    model = built(MATCH)
    with pytest.raises(AttributeError, match="tie="):
        model["home"] = model["away"]
    with pytest.raises(AttributeError, match="tie="):
        model["home.ages"].item = model["away.ages"].item
    model["home.ages"].projection.weight = model["away.ages"].projection.weight
    model["home.ages[*]"].layer[0] = model["away.ages[*]"].layer[0]
    again = reloaded(model, tmp_path)
    assert again["home.ages"].projection.weight is again["away.ages"].projection.weight
    assert again["home.ages[*]"].layer[0].bias is again["away.ages[*]"].layer[0].bias
    assert torch.equal(again(MATCHES), model(MATCHES))


@pytest.mark.parametrize("dropped", ["counts", "name", "items[*].sizes"])
def test_weights_go_by_path_to_a_tree_with_a_field_more_or_less(dropped):
    fewer, options = EXTRACTOR.drop(dropped), {"outputs": 2, "linear": True}
    full, small, large = built(**options), built(fewer, **options), built(**options)
    with pytest.raises(RuntimeError, match="Unexpected"):
        small.load_state_dict(full.state_dict())
    assert not small.load_state_dict(full.state_dict(), strict=False).missing_keys
    missing = large.load_state_dict(small.state_dict(), strict=False).missing_keys
    assert missing and all(dropped.rpartition(".")[2] in key for key in missing)
    for key in fewer.fields.keys() - {dropped.partition("[")[0]}:
        assert torch.equal(small[key](X[key]), full[key](X[key]))
        assert torch.equal(large[key](X[key]), full[key](X[key]))


def test_weights_and_nodes_for_other_codes_are_refused():
    other = MATCH.replace("home.club", jm.ExtractCategorical(["c", "b", "a"]))
    with pytest.raises(RuntimeError, match="home/club come from an extractor with other codes"):
        built(other).load_state_dict(built(MATCH).state_dict())
    for options in ({}, {"modules": {"home": LeafSums}}):
        with pytest.raises(jm.StructureError, match=r"\$\.home\.club"):
            built(other, **options)(MATCHES)
    with pytest.raises(jm.StructureError, match="different model"):
        built(other)(built(MATCH).pack(MATCHES))
    assert built(other).extractor is other


def test_an_average_of_state_dicts_loads():
    first, second = built(), built()
    ours, theirs = first.state_dict(), second.state_dict()
    expected = (first.embedding + second.embedding) / 2
    first.load_state_dict({key: (ours[key] + theirs[key]) / 2 for key in ours})
    assert torch.equal(first.embedding, expected)


@jm.register
class LeafSums(nn.Module):
    """Reads any node: for each observation, the sum of all that its leaves hold."""

    def __init__(self, width):
        super().__init__()
        self.linear = nn.Linear(1, width)

    def forward(self, node):
        sums = self.linear.weight.new_zeros(len(node))
        for leaf in jm.leaves(node):
            values = torch.as_tensor(leaf.node.to_dense()).to(sums).sum(1)
            sums = sums.index_add(0, torch.as_tensor(leaf.owners), values)
        return self.linear(sums[:, None].asinh())


@pytest.mark.parametrize("members", [1, 3])
@pytest.mark.parametrize("path", ["$", "place", "items", "items[*]", "items[*].sizes", "counts"])
def test_a_module_is_a_step_in_the_one_computation(path, members, tmp_path):
    options = {"outputs": 2, "linear": True, "members": members, "modules": {path: LeafSums}}
    model, rows = built(dim=18, **options).double(), [4, 7, 4, 20]
    assert "CustomModel(LeafSums)" in repr(model)
    for chosen in (rows, rows[1:]):
        expected = with_gradients(model, X[chosen])
        assert_alike(with_gradients(model, model.pack(X)[chosen]), expected, 1e-6)
        assert_alike(torch.cat([model(X[row]) for row in chosen]), expected["outputs"], 1e-6)
    assert all(each.grad.any() for each in model[path].module.parameters())
    with jm.set_emptyismissing(True):
        for x in (X[:0], EXTRACTOR({})):
            assert all(each.isfinite().all() for each in with_gradients(model, x).values())
    assert torch.equal(reloaded(model, tmp_path)(X), model(X))


def test_a_module_gets_its_node_on_tensors_and_passes_gradients_back():
    class Reader(nn.Linear):
        def forward(self, leaf):
            return super().forward(leaf.data)

    numbers = torch.randn(5, 3, requires_grad=True)
    bags = jm.BagNode(jm.ArrayNode(numbers), [0, 2, 5])
    model = jm.build_model(bags, 4, modules={"[*]": lambda width: Reader(3, width)}).double()
    assert_alike(model(bags.numpy()), model(bags))
    model(bags).square().sum().backward()
    assert numbers.grad.all(1).any()
    with pytest.raises(jm.StructureError, match=r"\$\[\*\] must give shape \(5, 4\)"):
        jm.build_model(bags, 4, modules={"[*]": lambda width: Reader(3, 1)})(bags)


@pytest.mark.parametrize("members", [1, 2])
def test_a_pooling_may_have_any_width(members, tmp_path):
    class Extremes(models.Pooling):
        def pool(self, x, bags):
            return torch.cat([bags.max(x), bags.max(-x), bags.total(x)], 1)

    model = built(pooling=Extremes, members=members, standardised=True)
    assert len(model["items"].pooling.empty) == 12 // members + 1
    assert torch.equal(reloaded(model, tmp_path)(X), model(X))


def test_a_buffer_of_ones_own_gets_a_sparsifier():
    @attrs.define(eq=False)
    class Signs(jm.nodes.buffers.Dense):
        def take(self, rows):
            return Signs(self.values[rows])

    class SignSparsifier(models.Sparsifier):
        def __init__(self, buffer):
            self.size = 2

        def entries(self, buffer):
            ones = np.ones(len(buffer), int)
            return models.Entries(ones, (buffer.values[:, 0] > 0) * 1, ones.astype(np.float32))

    models.sparsifier_for.register(Signs, SignSparsifier)
    x = jm.BagNode(jm.ArrayNode(Signs(np.array([[1.0], [7], [-2]]))), [0, 1, 2, 3])
    model = built(x)
    for form in (x, model.pack(x)):
        one, seven, negative = model(form)
        assert torch.equal(one, seven) and not torch.equal(one, negative)


@pytest.mark.filterwarnings("ignore::jsonmill.LeakWarning")
def test_an_estimator_takes_modules_and_bag_layers(tmp_path):
    docs = [{"steps": [i % 3, 1, i % 2], "size": [i % 5]} for i in range(40)]
    fields = {"steps": jm.ExtractCategorical([0, 1, 2]), "size": jm.ExtractScalar()}
    fitted = jm.JsonClassifier(
        extractor=jm.ExtractDict({key: jm.ExtractArray(item) for key, item in fields.items()}),
        learners=["network"],
        dim=16,
        epochs=60,
        random_state=0,
        modules={"size": LeafSums},
        layers={"steps": models.Positions},
    ).fit(docs, y := [doc["steps"][0] == 0 for doc in docs])
    assert reloaded(fitted, tmp_path).score(docs, y) == 1


def test_frozen_rows_show_what_the_model_computes_with():
    model = built(MATCH).train()
    [rows] = model["home.club"].requires_grad_(False).parameters()
    nn.init.zeros_(rows)
    train(model, MATCHES, torch.optim.AdamW(model.parameters(), lr=0.1, weight_decay=0.5))
    assert not rows.any() and not model["home.club"](MATCHES["home"]["club"]).any()
    nn.init.ones_(rows)
    train(model, MATCHES, torch.optim.AdamW(model.parameters(), lr=0.1, weight_decay=0.5))
    assert (rows == 1).all() and (model.embedding == 1).all(1).sum() == len(rows)
    nn.init.zeros_(model.requires_grad_(False).embedding)
    assert not model["rain"](MATCH({"rain": 3})["rain"]).any() and not rows.any()


def test_a_part_frozen_in_inference_mode_can_be_set_and_the_rest_trained():
    model = built(MATCH).train()
    with torch.inference_mode():
        model["rain"].requires_grad_(False)
    model["rain"].load_state_dict(built(MATCH)["rain"].state_dict())
    train(model, MATCHES, torch.optim.SGD(model.parameters(), lr=0.1))


def test_the_rows_of_a_part_take_no_other_memory():
    model = pickle.loads(pickle.dumps(built(MATCH)["home"].requires_grad_(True)))
    [rows] = model["club"].parameters()
    with pytest.raises(AttributeError, match="tie="):
        rows.data = torch.zeros_like(rows)
    rows.data *= 0
    assert not model["club"](MATCHES["home"]["club"]).any()


def test_zero_grad_of_the_model_reaches_the_rows_of_its_parts():
    model = built(MATCH)
    [rows] = model["home.club"].parameters()
    model(MATCHES).square().sum().backward()
    first = rows.grad.clone()
    model.zero_grad()
    model(MATCHES).square().sum().backward()
    assert first.any() and torch.equal(rows.grad, first)


def test_functional_call_computes_with_the_weights_that_it_is_given():
    model, other, home = built(MATCH), built(MATCH), MATCHES["home"]
    train(other, MATCHES, torch.optim.Adam(other.parameters(), lr=0.1))
    model["home.club"].requires_grad_(False)
    before, expected = model(MATCHES), other(MATCHES)
    call = torch.func.functional_call
    assert_alike(call(model, dict(other.named_parameters()), MATCHES), expected)
    assert torch.equal(model(MATCHES), before) and torch.equal(other(MATCHES), expected)
    weights = dict(other["home"].named_parameters())
    assert_alike(call(model["home"], weights, home), other["home"](home))
    found = torch.func.grad(lambda given: call(model["home"], given, home).sum())(weights)
    other.zero_grad()
    other["home"](home).sum().backward()
    for name, weight in weights.items():
        assert_alike(found[name], weight.grad)


class Clubs(nn.Embedding):
    def __init__(self, width):
        super().__init__(5, width)

    def forward(self, team):
        return super().forward(team["club"].to_ids())


@pytest.mark.parametrize("options", [{}, {"modules": {"home": Clubs}}])
def test_neither_a_part_nor_a_module_takes_weights_for_other_codes(options):
    other = MATCH.replace("home.club", jm.ExtractCategorical(["c", "b", "a"]))
    model, twin, stranger = (built(each, **options) for each in (MATCH, MATCH, other))
    for part in (lambda whole: whole, lambda whole: whole["home"]):
        part(model).load_state_dict(part(twin).state_dict())
        with pytest.raises(RuntimeError, match=r"club come from an extractor with other codes"):
            part(model).load_state_dict(part(stranger).state_dict())


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_state_dict_that_was_cast_to_16_bits_loads(dtype):
    texts = jm.ExtractDict(dict.fromkeys("abc", jm.ExtractString()))
    model, other = built(texts), built(texts.drop("a"))
    weights = {key: value.to(dtype) for key, value in model.state_dict().items()}
    other.load_state_dict(weights, strict=False)
    [ours], [theirs] = model["c"].parameters(), other["c"].parameters()
    assert torch.equal(ours.to(dtype).float(), theirs)
