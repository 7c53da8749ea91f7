import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

import jsonmill as jm
from tests.strategies import documents, json_values


def validator(docs):
    written = json.dumps(jm.infer_schema(docs).to_json_schema(), allow_nan=False)
    return Draft202012Validator(json.loads(written))


def assert_accepted(docs):
    checker = validator(docs)
    for doc in docs:
        checker.validate(doc)
    return checker


def test_a_plain_record():
    assert jm.infer_schema([{"n": 1, "tags": ["a"]}, {"n": 2.5}]).to_json_schema() == {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "properties": {
            "n": {"type": "number"},
            "tags": {"type": "array", "items": {"type": "string"}},
        },
        "required": ["n"],
        "additionalProperties": False,
    }


@given(documents.filter(len))
def test_any_documents_are_accepted(docs):
    Draft202012Validator.check_schema(assert_accepted(docs).schema)


@given(st.lists(json_values, min_size=1, max_size=8))
def test_any_values_of_a_map_are_accepted(values):
    docs = [{"id": 1, f"u{i}": values[i % len(values)]} for i in range(80)]
    assert list(assert_accepted(docs).schema["properties"]) == ["id"]


@pytest.mark.parametrize(
    ("docs", "others"),
    [
        ([{"a": 1}], [{}, {"a": "1"}, {"a": None}, {"a": 1.5}, {"a": True}, {"a": 1, "b": 1}, []]),
        (["x", None, math.nan, math.inf, -math.inf], [0, 1e308, False, []]),
        ([1, math.nan], [1.5, "x"]),
        ([None], [0, "", {}]),
        (["x", ["y", None]], [None, 1, [1], [["x"]]]),
        ([{"b": 1}, [{"b": 2}]], [{"b": "x"}, [{"b": "x"}], {}]),
        (["x", ["y", ["z"]]], [[[["x"]]], [[1]]]),
        ([{"id": "x", f"u{i}": i} for i in range(200)], [{"u1": 1}, {"id": "x", "u999": "x"}]),
    ],
)
def test_other_documents_are_rejected(docs, others):
    checker = assert_accepted(docs)
    assert [other for other in others if checker.is_valid(other)] == []


def test_nested_lone_values_do_not_double_the_size():
    docs, wrap = [], lambda value, depth: wrap({"a": value}, depth - 1) if depth else value
    for depth in range(30):
        docs.append(wrap([wrap(1, 30 - depth)], depth))
    assert len(json.dumps(assert_accepted([*docs, wrap(1, 30)]).schema)) < 10_000


def test_a_subtree_describes_its_own_values():
    assert jm.infer_schema([{"a": "x"}, {}])["a"].to_json_schema()["type"] == "string"


def test_an_empty_schema_is_refused():
    with pytest.raises(jm.SchemaError, match="no documents"):
        jm.infer_schema([]).to_json_schema()


def test_real_documents_are_accepted(data_folder):
    files = sorted(data_folder.glob("*.jsonl.gz"))
    assert files
    for file in files:
        docs = list(jm.read(file))
        checker = validator(docs)
        # jsonschema is slow, so a large file is checked at even steps.
        for doc in docs[:: 1 + len(docs) // 300]:
            checker.validate(doc)
        assert not checker.is_valid({"something": "else"})
