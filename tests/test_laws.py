"""The laws of extractors and schemas, on generated JSON and generated trees."""

import copy
import pickle
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jsonmill as jm
from jsonmill.tree.walk import walk
from tests.strategies import documents, extractors, json_values, scalars

pytestmark = pytest.mark.filterwarnings("ignore::jsonmill.MismatchWarning", "error::RuntimeWarning")
switches = st.booleans()


def structure(node):
    return [(path, each.form()) for path, each in walk(node)]


def is_missing(node):
    if isinstance(node, jm.ProductNode):
        return all(map(is_missing, node.children.values()))
    if isinstance(node, jm.BagNode):
        return not node.lengths.any()
    return not node.present.any() and not node.to_dense().any()


def reports(call):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", jm.MismatchWarning)
        call()
    return [str(each.message) for each in caught if each.category is jm.MismatchWarning]


@given(extractors, json_values, switches)
def test_law_1_a_value_is_one_observation_and_extractempty_none(extractor, value, switch):
    with jm.set_emptyismissing(switch):
        one, none = extractor(value), extractor(jm.extractempty)
    assert (len(one), len(none)) == (1, 0)
    assert structure(one) == structure(none)
    for _, each in walk(one):
        assert not isinstance(each, jm.ArrayNode) or np.isfinite(each.to_dense()).all()


@given(extractors, switches)
def test_law_2_every_way_to_be_missing_is_the_same(extractor, switch):
    with jm.set_emptyismissing(switch):
        nodes = [extractor(v, strict=True) for v in (jm.missing, None, np.nan, np.inf, -np.inf)]
        nodes.append(jm.ExtractDict({"k": extractor})({}, strict=True)["k"])
    assert all(is_missing(node) and node == nodes[0] for node in nodes)


@given(extractors, documents, switches)
def test_law_3_mismatches_give_one_warning_or_one_error(extractor, docs, switch):
    with jm.set_emptyismissing(switch):
        warned = reports(lambda: extractor.batch(docs))
        assert len(warned) <= 1
        if warned:
            with pytest.raises(jm.MismatchError):
                extractor.batch(docs, strict=True)
        else:
            assert extractor.batch(docs, strict=True) == extractor.batch(docs)


@given(extractors, documents)
def test_law_3_a_batch_reports_when_one_of_its_documents_does(extractor, docs):
    # In an array, since unknown keys at the root are judged for the call as a whole.
    extractor = jm.ExtractArray(extractor)
    alone = [bool(reports(lambda doc=doc: extractor([doc]))) for doc in docs]
    together = reports(lambda: extractor.batch([[doc] for doc in docs]))
    assert bool(together) == any(alone)
    if together and "more paths" not in together[0]:
        assert f"first in document {alone.index(True)}:" in together[0]


@given(extractors, scalars)
def test_law_3_a_value_that_cannot_be_read_is_missing(extractor, value):
    if any("\n  $: " in report for report in reports(lambda: extractor(value))):
        bags = [each for _, each in walk(extractor(value)) if isinstance(each, jm.BagNode)]
        # A lone value is a bag of one, whether or not that one can be read.
        assert is_missing(extractor(value)) or any(bag.lengths.any() for bag in bags)


@given(extractors, documents, switches, st.booleans(), st.data())
def test_law_4_a_batch_is_its_documents_joined(extractor, docs, switch, keep_input, data):
    rows = data.draw(st.lists(st.integers(-len(docs), len(docs) - 1), max_size=8))
    part = data.draw(st.slices(len(docs)))
    with jm.set_emptyismissing(switch):
        batch = extractor.batch(docs, keep_input=keep_input)
        assert batch == jm.catobs([extractor(doc, keep_input=keep_input) for doc in docs])
        assert batch[rows] == extractor.batch([docs[row] for row in rows], keep_input=keep_input)
        assert batch[part] == extractor.batch(docs[part], keep_input=keep_input)


@given(extractors, documents)
def test_law_5_the_switch_changes_the_form_of_empty_bags_alone(extractor, docs):
    off = extractor.batch(docs)
    with jm.set_emptyismissing(True):
        on = extractor.batch(docs)
    for switch, node in ((False, off), (True, on)):
        for bag in (each for _, each in walk(node) if isinstance(each, jm.BagNode)):
            assert (bag.data is jm.missing) == (switch and len(bag) > 0 and not bag.lengths.any())
    assert on == off
    assert jm.catobs([on, off]) == jm.catobs([off, on]) == extractor.batch(docs + docs)


@given(documents, st.data())
def test_law_8_merged_schemas_suggest_what_the_whole_does(docs, data):
    cut = data.draw(st.integers(0, len(docs)))
    merged, whole = jm.infer_schema(docs[:cut]) + jm.infer_schema(docs[cut:]), jm.infer_schema(docs)
    assert merged == whole
    assert jm.suggest_extractor(merged) == jm.suggest_extractor(whole)


@given(documents, switches, st.integers(1, 3))
def test_law_9_a_suggested_extractor_reads_its_documents(docs, switch, min_count):
    extractor = jm.suggest_extractor(jm.infer_schema(docs), min_count=min_count)
    with jm.set_emptyismissing(switch):
        batch = extractor.batch(docs, strict=True)
        assert batch == jm.catobs([extractor(doc, strict=True) for doc in docs])


@given(documents)
def test_law_9_holds_for_the_rules_of_the_estimators(docs):
    extractor = jm.suggest_extractor(jm.infer_schema(docs), rules=jm.RICH_RULES).fit(docs)
    batch = extractor.batch(docs, strict=True)
    assert batch == jm.catobs([extractor(doc, strict=True) for doc in docs])
    assert len(extractor.decode(batch)) == len(docs)


@given(st.lists(st.tuples(documents, st.sampled_from([1, 8, 70])), min_size=1, max_size=3))
def test_law_9_holds_for_merged_parts_whose_maps_folded_differently(parts):
    runs = [
        [{f"k{number}_{i}": docs[i % len(docs)], "k0_0": docs[-1]} for i in range(keys)]
        for number, (docs, keys) in enumerate(parts)
    ]
    schema = sum(map(jm.infer_schema, runs), jm.infer_schema([]))
    docs = [doc for run in runs for doc in run]
    assert len(jm.suggest_extractor(schema).batch(docs, strict=True)) == schema.count


@given(documents, st.data())
def test_law_9_holds_with_any_path_dropped(docs, data):
    schema = jm.infer_schema(docs := [{"all": doc} for doc in docs])
    path = data.draw(st.sampled_from(schema.paths()[1:]))
    extractor = jm.suggest_extractor(schema, drop=[path])
    assert path not in extractor.paths() or isinstance(extractor[path], jm.ExtractNothing)
    assert len(extractor.batch(docs, strict=True)) == len(docs)


@given(extractors, documents, switches)
def test_trees_survive_pickle_and_copy_and_print_safely(extractor, docs, switch):
    with jm.set_emptyismissing(switch):
        node = extractor.batch(docs)
    for tree in (extractor, node, jm.infer_schema(docs)):
        assert pickle.loads(pickle.dumps(tree)) == tree == copy.deepcopy(tree)
        assert all(line.isprintable() for line in repr(tree).split("\n"))


@given(extractors, st.lists(json_values, max_size=2))
def test_every_built_in_tree_passes_the_public_check(extractor, samples):
    jm.testing.check_extractor(extractor, samples)
