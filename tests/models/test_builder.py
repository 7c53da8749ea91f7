"""Building models, and keeping them."""

import copy
import pickle

import pytest
import torch
from torch import nn

import jsonmill as jm
from jsonmill import models
from jsonmill.tree.paths import format_path
from tests.models.cases import EXTRACTOR, POOLINGS, assert_alike, built, orders, with_gradients
from tests.models.reference import reference
from tests.strategies import ODD_KEYS

X = EXTRACTOR.batch(orders(30))


@jm.register
class FirstPooling(nn.Module):
    """Takes its input for one row per instance, and minds their order."""

    def __init__(self, dim):
        super().__init__()

    def forward(self, x, bags):
        assert len(x) == bags.offsets[-1]
        return torch.cat([x, x.new_zeros(1, x.shape[1])])[bags.offsets[:-1]] * (bags.total(x) > 0)


class SquarePooling(models.Pooling):
    def pool(self, x, bags):
        return bags.mean(x.square())


@jm.register
def gated(dim):
    return nn.Sequential(nn.Linear(dim, 2 * dim), nn.GLU())


def test_a_choice_at_one_path_overrides_the_one_for_all():
    model = built(
        layer=gated,
        pooling=models.SumPooling,
        layers={"items[*]": nn.LayerNorm, "owner": nn.RMSNorm},
        poolings={"items[*].sizes": models.MaxPooling, "counts": [SquarePooling, FirstPooling]},
    )
    layers = [type(model[path].layer) for path in ("$", "items[*]", "owner", "name")]
    assert layers == [nn.Sequential, nn.LayerNorm, nn.RMSNorm, type(None)]
    assert type(model["items"].pooling) is models.SumPooling
    assert type(model["items[*].sizes"].pooling) is models.MaxPooling
    assert_alike(model(X), reference(model, X))
    assert "MaxPooling" in repr(model) and model.paths() == sorted(EXTRACTOR.paths())


@pytest.mark.parametrize(
    "options",
    [
        {"layer": nn.BatchNorm1d},
        {"layers": {"items[*].sizes[*]": nn.BatchNorm1d}},
        {"layers": {"items[*].kind": nn.BatchNorm1d}},
        {"layer": lambda dim: nn.ReLU(inplace=True)},
        {"pooling": FirstPooling},
        {"poolings": {"items[*].sizes": [models.MaxPooling, FirstPooling]}},
        {"pooling": SquarePooling},
    ],
)
def test_modules_of_ones_own_see_every_instance_in_training(options):
    model, rows = built(**options).double().train(), [4, 7, 4, 4, 20, 9]
    expected = with_gradients(model, X[rows], reference)
    assert_alike(with_gradients(model, model.pack(X)[rows]), expected, 1e-5)
    assert_alike(with_gradients(model, model.pack(X[rows])), expected, 1e-5)


def test_dropout_draws_a_mask_for_each_of_several_equal_instances():
    extractor = jm.ExtractArray(jm.ExtractScalar())
    model = jm.build_model(extractor, 64, layers={"[*]": lambda dim: nn.Dropout()})
    x = extractor.batch([[1]] * 600)
    for form in (x, model.pack(x), model.pack(x)[[0] * 600]):
        assert len(model(form).unique(dim=0)) == 600


def test_dropout_acts_in_training_only():
    model = built(outputs=2, dropout=0.5)
    assert torch.equal(model(X), model(X))
    assert not torch.equal(model.train()(X), model(X))


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"layers": {"itemz": gated}}, jm.PathError),
        ({"poolings": {"name": models.MaxPooling}}, jm.PathError),
        ({"layer": nn.ReLU()}, TypeError),
        ({"pooling": "mean"}, TypeError),
        ({"pooling": []}, TypeError),
        ({"layers": {"owner": lambda dim: nn.Linear(dim, 1)}}, jm.StructureError),
        ({"dim": 0}, ValueError),
        ({"linear": True}, ValueError),
        ({"outputs": 2, "dropout": 1}, ValueError),
    ],
)
def test_slips_in_building_are_errors(options, error):
    with pytest.raises(error):
        jm.build_model(EXTRACTOR, **options)


@pytest.mark.parametrize("name", ["layer", "pooling"])
def test_layers_and_poolings_are_fixed_once_built(name):
    with pytest.raises(AttributeError, match=f"build_model.*{name}s="):
        setattr(built()["items"], name, nn.Identity())


def test_a_model_that_was_edited_within_runs_but_is_not_saved(tmp_path):
    model = built()
    model["items[*]"].layer[1] = nn.BatchNorm1d(model.dim)
    assert_alike(model.train()(model.pack(X)), reference(model, X))
    model = built()
    model["items[*]"].layer[1] = nn.GELU()
    with pytest.raises(jm.StorageError, match="changed after it was built"):
        jm.save(model, tmp_path / "model.jm")
    assert not list(tmp_path.iterdir())


COPIES = {
    "pickle": lambda model, folder: pickle.loads(pickle.dumps(model)),
    "deepcopy": lambda model, folder: copy.deepcopy(model),
    "save": lambda model, folder: jm.save(model, folder / "m.jm") or jm.load(folder / "m.jm"),
}


@pytest.fixture(params=COPIES)
def copied(request, tmp_path):
    return lambda model: COPIES[request.param](model, tmp_path)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
def test_a_copy_is_the_same_model_with_its_own_parameters(copied, dtype):
    choices = {"layers": {"owner": gated}, "poolings": {"items": [*POOLINGS, SquarePooling]}}
    model = built(outputs=2, linear=True, dropout=0.5, **choices).to(dtype)
    model.share_subtrees = False
    other, expected = copied(model), with_gradients(model, X)
    for parameter in model.parameters():
        parameter.data.zero_()
    assert_alike(with_gradients(other, X), expected, 0)
    assert not other.share_subtrees


def test_a_model_from_a_node_is_copied_too(copied):
    model = built(X)
    assert torch.equal(copied(model)(X), model(X))


def test_a_lambda_can_be_pickled_away_but_not_saved(tmp_path):
    model = built(layer=lambda dim: nn.Tanh())
    other = pickle.loads(pickle.dumps(model))
    assert torch.equal(other(X), model(X))
    for each in (model, other):
        with pytest.raises(jm.StorageError, match=r"layer.*register"):
            jm.save(each, tmp_path / "model.jm")


def test_a_state_dict_fits_an_extractor_with_its_keys_in_another_order():
    other = jm.ExtractDict(dict(reversed(EXTRACTOR.fields.items())))
    model, second = built(), built(other)
    second.load_state_dict(model.state_dict())
    assert torch.equal(second(other.batch(orders(30))), model(X))


def test_odd_keys(copied):
    extractor = jm.ExtractDict(dict.fromkeys(ODD_KEYS, jm.ExtractArray(jm.ExtractScalar())))
    paths = [format_path((key,)) for key in ODD_KEYS]
    model = built(extractor, 16, layers=dict.fromkeys(paths[::2], gated))
    x = extractor.batch([{key: [1]} for key in ODD_KEYS])
    assert [model[path].layer is None for path in paths] == [False, True] * (len(paths) // 2)
    assert len(model(x).unique(dim=0)) == len(ODD_KEYS)
    assert torch.equal(copied(model)(x), model(x))


@pytest.mark.parametrize("wrap", [lambda doc: [doc], lambda doc: {"a": doc}], ids=["bags", "keys"])
def test_a_hundred_levels(copied, wrap):
    doc = 1.5
    for _ in range(100):
        doc = wrap(doc)
    extractor = jm.suggest_extractor(jm.infer_schema([doc]))
    model, x = built(extractor, 4, outputs=2, linear=True), extractor.batch([doc, None])
    results = with_gradients(model, x)
    assert all(each.isfinite().all() for each in results.values())
    assert_alike(with_gradients(copied(model), model.pack(x)[[0, 1]]), results)
    assert len(repr(model)) < 20_000


@pytest.mark.parametrize(
    "spoil",
    [
        lambda state: state["weights"].pop("table.weight"),
        lambda state: state["weights"].update(extra=torch.zeros(1)),
        lambda state: state["weights"].update({"table.weight": torch.zeros(2, 6)}),
        lambda state: state["weights"].update({k: v.long() for k, v in state["weights"].items()}),
        lambda state: state["recipe"].update(dim=7),
        lambda state: state["recipe"].update(extractor=EXTRACTOR.drop("name")),
        lambda state: state.pop("recipe"),
    ],
)
def test_weights_that_do_not_fit_their_recipe_are_a_storage_error(tmp_path, spoil):
    model = built()
    spoil(state := model.saved_state())
    model.saved_state = lambda: state
    jm.save(model, tmp_path / "model.jm")
    with pytest.raises(jm.StorageError, match=r"model\.jm"):
        jm.load(tmp_path / "model.jm")


def test_a_damaged_file_is_a_storage_error(tmp_path):
    jm.save(built(), path := tmp_path / "model.jm")
    content = path.read_bytes()
    for damaged in (content[:-9], content[:-9] + bytes([content[-9] ^ 1]) + content[-8:]):
        path.write_bytes(damaged)
        with pytest.raises(jm.StorageError):
            jm.load(path)


def test_loading_leaves_the_random_state_alone(tmp_path):
    jm.save(built(), tmp_path / "model.jm")
    state = torch.get_rng_state()
    jm.load(tmp_path / "model.jm")
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize("pooling", [models.MeanMaxCountPooling, POOLINGS, FirstPooling])
def test_members_are_independent_and_keep_the_laws(copied, pooling):
    model = built(outputs=2, members=3, pooling=pooling).double()
    assert_alike(model(model.pack(X)[[4, 9, 4]]), torch.cat([model(X[i]) for i in (4, 9, 4)]))
    for x in (X[:0], EXTRACTOR(None)):
        assert all(each.isfinite().all() for each in with_gradients(model, x).values())
    before = model(X, separate=True)
    assert torch.equal(copied(model)(X, separate=True), before)
    model.embedding.data[:, 0] += 1
    assert (model(X, separate=True) != before)[0].flatten(1).any(1).tolist() == [True, False, False]
