"""Values that cannot be read, and slips in the call."""

import pytest

import jsonmill as jm

SCALAR = jm.ExtractScalar()
TREE = jm.ExtractDict({"a": jm.ExtractArray(SCALAR), "b": jm.ExtractString()})


def test_one_warning_gives_each_path_its_count_and_first_document():
    docs = [{"a": [1, 2], "b": "x"}] * 9000
    docs[5000], docs[8000] = {"a": [1, "x", {}]}, {"a": [True], "b": 7}
    with pytest.warns(jm.MismatchWarning) as caught:
        TREE.batch(docs)
    (warning,) = caught
    assert "$.a[*]: 3 values, first in document 5000: expected a number" in str(warning.message)
    assert "$.b: 1 value, first in document 8000: expected a string, got 7" in str(warning.message)
    assert warning.filename == __file__


def test_strict_raises_instead():
    with pytest.raises(jm.MismatchError, match=r"\$\.b: 1 value, first in document 1"):
        TREE.batch([{}, {"b": 10**5000}], strict=True)


def test_the_report_stays_short():
    extractor = jm.ExtractDict({f"k{i}": SCALAR for i in range(100)})
    with pytest.warns(jm.MismatchWarning, match="and at 90 more paths") as caught:
        extractor({f"k{i}": "x" * 10_000 for i in range(100)})
    assert len(str(caught[0].message)) < 2000


@pytest.mark.parametrize("parent", [jm.ExtractUnion, jm.ExtractMultiple])
def test_a_value_is_reported_only_when_no_child_reads_it(parent):
    extractor = parent({"number": SCALAR, "string": jm.ExtractString()})
    with pytest.warns(jm.MismatchWarning, match=r"\$: 1 value, first in document 2"):
        extractor.batch([1, "x", True, None])


def test_a_value_inside_one_view_is_reported_when_the_other_views_refuse_the_whole():
    extractor = jm.ExtractMultiple({"tree": TREE, "text": jm.ExtractString()})
    with pytest.raises(jm.MismatchError, match=r"\$\.b: 1 value, first in document 2"):
        extractor.batch(["x", {"b": "x"}, {"b": 1}], strict=True)


def test_objects_that_hold_none_of_the_roots_keys_are_a_mismatch():
    with pytest.warns(jm.MismatchWarning, match=r"2 values, first in document 1.*\['a', 'b'\]"):
        TREE.batch([{}, {"data": {"a": 1}}, {"data": {"a": 2}}])
    assert len(TREE.batch([{"other": 1}] * 9000 + [{"a": None}], strict=True)) == 9001
    assert TREE({}, strict=True) == TREE(None)


@pytest.mark.parametrize("slip", [{"a": 1}, "train.jsonl", b"{}", 5, None])
@pytest.mark.parametrize("call", [TREE.batch, TREE.fit, jm.infer_schema])
def test_one_value_in_place_of_documents_is_a_type_error(call, slip):
    with pytest.raises(TypeError, match="expected"):
        call(slip)


@pytest.mark.parametrize("call", [TREE.batch, jm.infer_schema])
def test_a_used_up_iterator_is_an_error(call):
    docs = iter([{"a": 1}])
    call(docs)
    with pytest.raises(jm.ReadError, match="used up"):
        call(docs)


def test_extractempty_is_not_a_document():
    with pytest.raises(jm.MismatchError, match="got extractempty"):
        jm.ExtractString().batch([jm.extractempty], strict=True)


def test_an_empty_list_is_a_batch_of_none():
    assert TREE.batch([]) == TREE(jm.extractempty)
