"""The shortcuts give what the plain computation gives."""

import gc
import pickle
import weakref

import numpy as np
import pytest
import torch

import jsonmill as jm
from jsonmill.models import Flattener, reuse
from tests.models.cases import EXTRACTOR, assert_alike, built, orders, with_gradients
from tests.models.reference import reference

LINEAR = {"outputs": 2, "linear": True}


@pytest.fixture
def packs(monkeypatch):
    """The number of documents in each node that is packed from scratch."""
    sizes, pack = [], reuse.pack

    def counted(layout, node, *options, **named):
        sizes.append(len(node))
        return pack(layout, node, *options, **named)

    monkeypatch.setattr(reuse, "pack", counted)
    return sizes


@pytest.mark.parametrize("rows", [slice(None), [3, 0, 3], [1]])
def test_wide_vectors_and_long_texts_equal_the_reference(rows):
    rng = np.random.default_rng(0)
    item = jm.ExtractDict({"v": jm.ExtractVector(40), "text": jm.ExtractString(modulo=31)})
    extractor = jm.ExtractDict({"top": jm.ExtractVector(33), "items": jm.ExtractArray(item)})
    items = [{"v": rng.normal(size=40).tolist(), "text": "to be " * n} for n in (0, 2, 99, 400)]
    docs = [{"top": [i] * 33, "items": [*items[i:], {"text": "a"}, items[i]]} for i in range(4)]
    model, x = built(extractor, **LINEAR).double(), extractor.batch([*docs, {}])
    expected = with_gradients(model, x[rows], reference)
    for form in (x[rows], model.pack(x)[rows]):
        assert_alike(with_gradients(model, form), expected, 1e-5)
    assert len(model.pack(x).rows.features) < 150


@pytest.mark.parametrize("width", [20, 200])
def test_dropout_drops_its_share_and_keeps_the_mean(width):
    x = jm.ArrayNode(np.full((2000, width), 0.01))
    model = jm.build_model(x, 1, dropout=0.3)
    model.embedding.data[:] = 0
    model.embedding.data[1:-1] = 100 / width
    torch.manual_seed(0)
    outputs = model(x).detach()
    assert outputs.mean() == pytest.approx(1, abs=0.01)
    assert outputs.var() == pytest.approx(0.3 / 0.7 / width, rel=0.15)
    torch.manual_seed(0)
    assert torch.equal(model(x), outputs) and not torch.equal(model(x), outputs)


def test_rare_leaves_are_shared_exactly():
    item = jm.ExtractDict({key: jm.ExtractScalar() for key in "abc"})
    extractor = jm.ExtractArray(item)
    items = [{"a": 1}, {"b": 1}, {"a": 1, "b": 1}, {"c": 0}, *[{}] * 60]
    model, x = built(extractor, **LINEAR), extractor.batch([items[i:] * 9 for i in range(4)])
    assert "9 distinct rows" in repr(model.pack(x))
    assert_alike(model(model.pack(x)), reference(model, x))


def test_a_loop_over_slices_packs_the_whole_once(packs):
    model, x = built(**LINEAR).train(), EXTRACTOR.batch(orders(40), keep_input=True)
    draws = np.random.default_rng(0).integers(40, size=(10, 5))
    found = [model(x[rows]) for rows in draws]
    assert packs == [5, 5, 5, 40]
    assert_alike(found, [reference(model, x[rows]) for rows in draws])
    packs.clear()
    for _ in range(3):
        assert sum(len(model(batch)) for batch in jm.loader(x, batch_size=5)) == 40
    assert packs == [5, 5, 5, 40] * 3
    packs.clear()
    for _ in range(5):
        model(x)
    assert packs == [40, 40]
    assert pickle.loads(pickle.dumps(x[:3])) == x[:3]


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("edited", ["whole", "slice"])
def test_a_node_that_is_edited_in_place_is_read_again(edited, training):
    model, x = built().train(training), EXTRACTOR.batch(orders(40))
    for _ in range(6):
        model(x[np.arange(9)])
    model(batch := x[np.arange(9)])
    (x if edited == "whole" else batch)["place"].data[:] += 1
    batch = x[np.arange(9)] if edited == "whole" else batch
    assert_alike(model(batch), reference(model, batch))


def test_a_network_and_a_flattener_pack_a_node_once_and_then_let_it_go(packs):
    model, flattener, x = built(), Flattener(EXTRACTOR), EXTRACTOR.batch(orders(1))
    model(x), flattener(x)
    assert packs == [1]
    for _ in range(6):
        model.train()(x[:1])
    node, table = weakref.ref(x), weakref.ref(model.embedding)
    gc.disable()
    try:
        del x, model
        assert node() is None and table() is None
    finally:
        gc.enable()
