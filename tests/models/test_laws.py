"""Laws 6 and 7, on generated JSON and generated trees."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import jsonmill as jm
from tests.models.cases import POOLINGS, assert_alike, built, with_gradients
from tests.models.reference import reference
from tests.strategies import documents, extractors

pytestmark = pytest.mark.filterwarnings("ignore::jsonmill.MismatchWarning", "error::RuntimeWarning")
every_pooling = pytest.mark.parametrize("pooling", POOLINGS)
fewer = settings(max_examples=settings.default.max_examples // 4)


@st.composite
def cases(draw):
    """Documents, with any tree or with one that was suggested for them."""
    docs = draw(documents)
    rules = draw(st.sampled_from([jm.RICH_RULES, jm.RULES, None]))
    if rules is None:
        return draw(extractors), docs
    return jm.suggest_extractor(jm.infer_schema(docs), rules=rules).fit(docs), docs


def model_for(extractor, pooling):
    torch.manual_seed(0)
    return built(extractor, 4, outputs=2, linear=True, pooling=pooling)


def mirrored(node):
    """The node with the items of every bag, and all keys, in reverse."""
    if isinstance(node, jm.ProductNode):
        children = {key: mirrored(child) for key, child in reversed(node.children.items())}
        return jm.ProductNode(children, len(node))
    if isinstance(node, jm.ArrayNode) or node.data is jm.missing:
        return node
    spans = zip(node.offsets, node.offsets[1:])
    order = [i for start, end in spans for i in reversed(range(start, end))]
    return jm.BagNode(mirrored(node.data)[order], node.offsets)


def with_keys_reversed(value):
    if isinstance(value, dict):
        return {key: with_keys_reversed(each) for key, each in reversed(value.items())}
    return list(map(with_keys_reversed, value)) if isinstance(value, list) else value


@every_pooling
@fewer
@given(cases(), st.booleans())
def test_law_6_both_forms_give_the_same_and_every_parameter_a_gradient(pooling, case, switch):
    extractor, docs = case
    with jm.set_emptyismissing(switch):
        model = model_for(extractor, pooling).train()
    for chosen in (docs, [None], []):
        results = []
        for form in (False, True):
            with jm.set_emptyismissing(form):
                results.append(with_gradients(model, extractor.batch(chosen)))
        assert all(each is not None and each.isfinite().all() for each in results[0].values())
        assert_alike(*results, tolerance=0)


@every_pooling
@fewer
@given(cases(), st.booleans())
def test_law_7_an_output_depends_on_neither_the_batch_nor_any_order(pooling, case, switch):
    extractor, docs = case
    with jm.set_emptyismissing(switch), torch.no_grad():
        model, x = model_for(extractor, pooling).double(), extractor.batch(docs)
        outputs = model(x)
        assert_alike(torch.cat([model(extractor(doc)) for doc in docs]), outputs, 1e-5)
        assert_alike(model(mirrored(x)), outputs, 1e-5)
        assert_alike(model(extractor.batch(with_keys_reversed(docs))), outputs, 1e-5)


@given(cases(), st.booleans(), st.lists(st.integers(0, 23), min_size=1, max_size=8))
def test_any_choice_from_a_pack_equals_the_reference(case, share, choices):
    extractor, docs = case
    model, x = model_for(extractor, POOLINGS[-1]).double(), extractor.batch(docs * 2)
    model.share_subtrees = share
    rows = [choice % len(x) for choice in choices]
    assert_alike(model(model.pack(x)[rows]), reference(model, x[rows]), 1e-5)


@given(documents)
def test_law_9_holds_for_the_rules_of_the_estimators(docs):
    extractor = jm.suggest_extractor(jm.infer_schema(docs), rules=jm.RICH_RULES).fit(docs)
    assert len(extractor.batch(docs, strict=True)) == len(docs)


@pytest.mark.filterwarnings("ignore::jsonmill.LeakWarning")
@fewer
@given(documents, documents)
def test_an_estimator_fits_any_documents_and_predicts_on_any_others(docs, others):
    docs = [{"doc": doc, "flag": True} for doc in docs * 2]
    fitted = jm.JsonRegressor(dim=8, epochs=3, random_state=0).fit(docs, range(len(docs)))
    assert np.isfinite(fitted.predict(docs + [{"doc": doc} for doc in others])).all()
