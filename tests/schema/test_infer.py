"""The statistics of a schema."""

import pickle
import random

import pytest

import jsonmill as jm


def test_each_path_counts_its_kinds_nulls_and_absences():
    docs = [{"a": 1}, {"a": 1.0}, {"a": "x"}, {"a": True}, {"a": None}, {"a": float("nan")}, {}, 5]
    schema = jm.infer_schema(iter(docs))
    a = schema["a"]
    assert (schema.count, schema.types) == (8, {"number": 1, "object": 7})
    assert (a.types, a.nulls, a.absent) == ({"boolean": 1, "number": 2, "string": 1}, 2, 1)
    assert (a.top(), a.distinct, a.is_exact) == ([(1, 2), (True, 1), ("x", 1)], 3, True)
    assert a.fill_rate == 4 / 7


def test_quantiles_and_array_lengths():
    schema = jm.infer_schema([{"a": list(range(n))} for n in (0, 1, 2, 3, 4)])
    assert schema["a"].lengths.at([0, 0.5, 1]).tolist() == [0, 2, 4]
    assert schema["a[*]"].quantiles([0, 0.5, 1]) == [0, 1, 3]
    with pytest.raises(jm.SchemaError, match=r"no numbers at \$\.a"):
        schema["a"].quantiles()


def many(count):
    for i in range(count):
        yield {"n": i if i % 4 else -1, "s": f"text {i}" if i % 4 else "common", "m": {f"u{i}": i}}


def test_past_the_caps_statistics_are_close_and_the_schema_stops_growing():
    small, large = jm.infer_schema(many(10_000)), jm.infer_schema(many(60_000))
    assert len(pickle.dumps(large)) < 1_000_000
    assert large.paths() == small.paths() == ["$", "$.n", "$.s", "$.m", "$.m.*"]
    for path, common in (("n", -1), ("s", "common")):
        assert not large[path].is_exact
        assert large[path].top(1) == [(common, 15_000)]
        assert large[path].distinct == pytest.approx(45_000, rel=0.1)
    assert large["n"].quantiles([0, 0.5, 1]) == [-1, pytest.approx(20_000, rel=0.05), 59_999]


def test_merging_leaves_both_parts_alone_and_folds_maps_across_them():
    docs = [{"id": i, f"u{i}": [i]} for i in range(30)]
    parts = [jm.infer_schema(docs[i : i + 3]) for i in range(0, 30, 3)]
    assert sum(parts[1:], parts[0]) == jm.infer_schema(docs)
    assert parts[0] == jm.infer_schema(docs[:3])
    assert jm.infer_schema(docs).paths() == ["$", "$.id", "$.*", "$.*[*]"]
    with pytest.raises(jm.SchemaError, match="only whole schemas"):
        parts[0]["id"] + parts[1]["id"]


def test_a_field_beside_a_map_stays_one_when_some_parts_lack_it():
    rng = random.Random(0)
    docs = [{f"u{rng.randrange(3000)}": 1} for _ in range(1000)]
    labelled = [doc | {"label": "x"} for doc in docs]
    for merged in (docs + labelled * 40, labelled * 40 + docs):
        tree = jm.suggest_extractor(jm.infer_schema(merged), drop=["label"])
        assert tree.batch(labelled) == tree.batch(docs)
    for first, second in ((docs, labelled), (labelled, docs)):
        assert (jm.infer_schema(first) + jm.infer_schema(second)).paths() == ["$", "$.label", "$.*"]


def test_everything_is_read_unless_a_sample_is_asked_for():
    docs = [{"a": 1}] * 100_000 + [{"late": 1}]
    assert jm.infer_schema(docs)["late"].count == 1
    sample = jm.infer_schema(docs, max_documents=10)
    assert (sample.count, sample.paths()) == (10, ["$", "$.a"])


def test_an_object_without_a_json_counterpart_is_named():
    with pytest.raises(jm.ReadError, match=r"\$\.a\[\*\] holds b'x', and a bytes has no JSON"):
        jm.infer_schema([{"a": [1, b"x"]}])
