"""The model's outputs and gradients, on every route that they can take."""

import copy

import numpy as np
import pytest
import torch
from torch import nn
from torch.func import functional_call
from torch.utils import _pytree
from torch.utils.data import DataLoader

import jsonmill as jm
from tests.models.cases import EXTRACTOR, POOLINGS, assert_alike, built, orders, with_gradients
from tests.models.reference import reference

LINEAR = {"outputs": 3, "linear": True}
X = EXTRACTOR.batch(orders(30))


def test_a_model_one_column_wide_tells_documents_apart():
    assert len(jm.build_model(EXTRACTOR, dim=1)(X).unique()) > 10


def weighted(x):
    items = x["items"]
    weights = np.random.default_rng(0).choice([0, 0.5, 1, 2], len(items.data))
    return jm.ProductNode({**x.children, "items": jm.BagNode(items.data, items.offsets, weights)})


def words(frozen, vectors=None):
    """A node with word vectors in a bag and beside it."""
    vectors = np.random.default_rng(0).normal(size=(5, 3)) if vectors is None else vectors
    word = jm.ArrayNode(jm.Codes([0, 4, 4, 2], 5, vectors=vectors, frozen=frozen))
    first = jm.ArrayNode(word.data, [True, False, True, True])
    text = jm.BagNode(word, [0, 3, 3, 3, 4])
    return jm.ProductNode({"first": first, "n": jm.ArrayNode([1, 2, 3, 4]), "text": text})


def computed(numbers, weights):
    """A node whose numbers and weights come from elsewhere, as tensors."""
    leaf = jm.ArrayNode(numbers[:5], [True, True, False, True, True])
    item = jm.ProductNode({"v": leaf, "k": jm.ArrayNode(jm.Codes([0, 1, 1, 0, 1], 2))})
    inner = jm.BagNode(item, [0, 2, 2, 5], weights[:5])
    outer = jm.BagNode(inner, [0, 3, 3], weights[5:])
    return jm.ProductNode({"bag": outer, "top": jm.ArrayNode(numbers[5:])})


@pytest.fixture
def live():
    numbers, weights = torch.randn(7, 2, dtype=torch.float64), torch.rand(8).double() + 0.5
    return numbers.requires_grad_(), weights.requires_grad_()


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-3), (torch.float64, 1e-5)])
@pytest.mark.parametrize("share", [False, True])
@pytest.mark.parametrize(
    "options",
    [{}, LINEAR, {"pooling": POOLINGS}, {"layers": {"owner": nn.LayerNorm, "name": nn.LayerNorm}}],
    ids=["default", "linear", "all poolings", "more layers"],
)
def test_outputs_and_gradients_equal_the_dense_reference(dtype, tolerance, share, options):
    model, x = built(**options).to(dtype), weighted(X)
    model.share_subtrees = share
    expected = with_gradients(model, x, reference)
    for form in (x, x.to("cpu"), model.pack(x)):
        assert_alike(with_gradients(model, form), expected, tolerance)
    with torch.no_grad():
        assert_alike(model(x), expected["outputs"], tolerance)
    assert model(x).dtype == dtype


def test_equal_items_of_a_large_batch_are_computed_once():
    model, x, rows = built(**LINEAR).double(), EXTRACTOR.batch(orders(300)), []
    model["items[*]"].layer.register_forward_hook(lambda _, x, y: rows.append(len(y)))
    shared = with_gradients(model, x)
    model.share_subtrees = False
    assert_alike(shared, with_gradients(model, x), 1e-9)
    assert 2 * rows[0] < rows[1] == len(x["items"].data)


def test_the_linear_branch_counts_shared_items_in_each_document():
    extractor = jm.ExtractArray(jm.ExtractString())
    model, x = built(extractor, **LINEAR), extractor.batch([["the quick brown fox"]] * 50)
    assert_alike(model(model.pack(x)), reference(model, x))
    assert_alike(model(x, separate=True).mean((0, 1)), model(x))


@pytest.mark.parametrize(
    "index", [3, -1, slice(4, 9), slice(None, None, -2), [5, 1, 5, -30], [], np.arange(30) % 3 == 0]
)
@pytest.mark.parametrize("share", [False, True])
def test_a_pack_is_indexed_like_its_node(index, share):
    model, x = built(**LINEAR).double(), weighted(X)
    model.share_subtrees = share
    expected = with_gradients(model, x[index])
    assert_alike(with_gradients(model, model.pack(x)[index]), expected, 1e-9)
    assert_alike(with_gradients(model, model.pack(x)[::-1][::-1][index]), expected, 1e-9)
    with pytest.raises(IndexError):
        model.pack(x)[[30]]


@pytest.mark.parametrize("frozen", [False, True])
def test_word_vectors_are_trained_unless_frozen(frozen):
    x = words(frozen)
    model = jm.build_model(x, 6, **LINEAR)
    assert_alike(model["first"].vectors.weight.detach(), torch.from_numpy(x["first"].data.vectors))
    results = with_gradients(model, x)
    assert_alike(results, with_gradients(model, x, reference))
    assert sum(name.endswith("vectors.weight") for name in results) == (0 if frozen else 2)
    assert all(each is not None for each in with_gradients(model, x[1]).values())


def test_word_vectors_must_match_the_codes():
    with pytest.raises(jm.StructureError, match="vector"):
        jm.build_model(words(False, np.zeros((6, 3))))


@pytest.mark.parametrize("x", [weighted(X), X[:0], words(False)], ids=["all", "none", "words"])
def test_bfloat16_takes_torchs_own_operations_to_the_same_result(x):
    model = built(x, **LINEAR, layer=lambda dim: nn.Tanh()).bfloat16()
    actual = with_gradients(model, x)
    assert actual["outputs"].dtype == torch.bfloat16
    for name, expected in with_gradients(copy.deepcopy(model).double(), x).items():
        assert (actual[name] - expected).norm() <= 0.15 * expected.norm()


@pytest.mark.parametrize("x", [weighted(X), X[:0], words(False)], ids=["all", "none", "words"])
def test_no_tensor_is_left_on_the_cpu(x):
    # Torch refuses to mix meta tensors with the CPU's, as it does those of a GPU.
    model = built(x, **LINEAR, pooling=POOLINGS, dropout=0.1).train().to("meta")
    assert all(each.is_meta for each in with_gradients(model, x).values())


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
@pytest.mark.parametrize("pooling", POOLINGS)
def test_a_gpu_agrees_with_the_cpu(pooling, live):
    for x in (weighted(X), X[:0], words(False), computed(*live)):
        model = built(x, **LINEAR, pooling=pooling).double()
        on_gpu, expected = copy.deepcopy(model).cuda(), with_gradients(model, x)
        for form in (x, x.to("cuda"), model.pack(x.numpy())):
            assert_alike(with_gradients(on_gpu, form), expected, 1e-5)


@pytest.mark.parametrize("pooling", POOLINGS)
@pytest.mark.parametrize("layer", [nn.LayerNorm, lambda dim: nn.Linear(dim, dim)])
def test_autocast(pooling, layer):
    model = built(**LINEAR, pooling=pooling, layer=layer)
    with torch.autocast("cpu", torch.bfloat16):
        outputs = model(X)
    outputs.sum().backward()
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())
    assert (outputs - model(X)).norm() < 0.05 * model(X).norm()


@pytest.mark.parametrize("options", [{}, LINEAR], ids=["deep", "linear"])
def test_inputs_that_need_gradients_get_them(live, options):
    x = computed(*live)
    model = built(x, **options, layer=lambda dim: nn.Tanh()).double()
    assert torch.autograd.gradcheck(lambda *inputs: model(computed(*inputs)), live)
    assert_alike(with_gradients(model, x), with_gradients(model, x.numpy()), 1e-5)
    with pytest.raises(TypeError, match="gradients"):
        model.pack(x)[0]


def test_missing_numbers_and_zero_weights_that_need_gradients_stay_finite(live):
    live[0].data[2], live[0].data[5, 0], live[1].data[[0, 7]] = torch.nan, torch.inf, 0
    x = computed(*live)
    model = built(x, **LINEAR)
    assert_alike(with_gradients(model, x), with_gradients(model, x.numpy()))
    assert all(each.grad.isfinite().all() for each in live)


def test_another_network_can_feed_the_model_under_autocast():
    before, model = nn.Linear(3, 2), built(computed(torch.ones(7, 2), torch.ones(8)), **LINEAR)
    with torch.autocast("cpu", torch.bfloat16):
        outputs = model(computed(before(torch.randn(7, 3)), torch.ones(8)))
    outputs.sum().backward()
    assert before.weight.grad.isfinite().all() and before.weight.grad.any()


@pytest.mark.parametrize("inputs_need_gradients", [False, True])
def test_second_derivatives(live, inputs_need_gradients):
    model = built(computed(*live), 3, **LINEAR, layer=lambda dim: nn.Tanh()).double()
    named = dict(model.named_parameters())
    inputs = [each.requires_grad_(inputs_need_gradients) for each in live]

    def outputs(numbers, weights, *parameters):
        return functional_call(model, dict(zip(named, parameters)), computed(numbers, weights))

    assert torch.autograd.gradgradcheck(outputs, (*inputs, *named.values()), fast_mode=True)


@pytest.mark.parametrize("start", ["fork", "forkserver", "spawn"])
def test_workers_of_a_dataloader_serve_nodes_and_packs(start):
    model = built(**LINEAR)
    for data in (X, model.pack(X)):
        options = {"num_workers": 1, "multiprocessing_context": start}
        batches = DataLoader(data, batch_size=8, collate_fn=jm.catobs, **options)
        assert_alike(torch.cat([model(batch) for batch in batches]), model(X))


@pytest.mark.parametrize(
    ("other", "where"),
    [
        (EXTRACTOR.drop("items[*].kind"), r"\$\.items\[\*\]\.kind"),
        (EXTRACTOR.replace("name", jm.ExtractString(modulo=99)), r"\$\.name"),
        (EXTRACTOR.replace("name", jm.ExtractSentence()), r"\$\.name"),
    ],
)
def test_a_node_or_a_pack_from_another_extractor_is_refused(other, where):
    x = other.batch(orders(30))
    with pytest.raises(jm.StructureError, match=where):
        built()(x)
    with pytest.raises(jm.StructureError, match="different model"):
        built()(built(other).pack(x))


def test_a_pack_for_other_keys_or_for_layers_that_share_rows_is_refused():
    a, b = (jm.ExtractDict({key: jm.ExtractScalar()}) for key in "ab")
    with pytest.raises(jm.StructureError, match="different model"):
        built(a)(built(b).pack(b({"b": 1})))
    with pytest.raises(jm.StructureError, match="different model"):
        built(layer=nn.BatchNorm1d)(built().pack(X))


@pytest.mark.parametrize("wrong", [orders(2), {"name": "Ann"}, torch.zeros(2, 3)])
def test_anything_but_a_node_is_refused(wrong):
    with pytest.raises(TypeError, match=r"extractor\.batch"):
        built()(wrong)


@pytest.mark.parametrize(
    "spoil",
    [lambda a: a[: len(a) // 2], lambda a: a[::-1].copy(), lambda a: a + a.dtype.type(10**6)],
    ids=["cut", "reversed", "shifted"],
)
def test_a_node_that_was_spoiled_after_its_checks_never_reaches_a_kernel(spoil):
    model, x = built(**LINEAR), weighted(X)
    arrays, structure = _pytree.tree_flatten(x)
    refused = 0
    for i, array in enumerate(arrays):
        spoiled = _pytree.tree_unflatten([*arrays[:i], spoil(array), *arrays[i + 1 :]], structure)
        try:
            packed = model.pack(spoiled)
        except ValueError, IndexError:  # Ours, or numpy's own check.
            refused += 1
            continue
        assert 0 <= packed.rows.features.min() <= packed.rows.features.max() < len(model.embedding)
        assert model(packed[::-1]).isfinite().all()
    assert refused >= 6


def test_a_bag_with_too_few_instances_is_refused():
    items = X["items"]
    x = X.with_children({**X.children, "items": jm.BagNode.trusted(items.data[:3], items.offsets)})
    with pytest.raises(jm.StructureError, match="offsets"):
        built()(x)


@pytest.mark.parametrize("options", [{"batch_size": 4}, {"max_instances": 9, "num_workers": 1}])
def test_the_loader_gives_the_same_batches_from_a_pack(options):
    extractor = jm.ExtractArray(jm.ExtractArray(jm.ExtractString()))
    x = extractor.batch([[["a", "bc"][: i % 3]] * (i % 4) for i in range(15)])
    model = jm.build_model(extractor, dim=4)
    loaders = (
        jm.loader(each, range(15), shuffle=True, seed=1, **options) for each in (x, model.pack(x))
    )
    for (node, rows), (pack, same_rows) in zip(*loaders, strict=True):
        assert torch.equal(rows, same_rows)
        assert_alike(model(pack), model(node))
