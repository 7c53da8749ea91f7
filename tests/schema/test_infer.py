"""The statistics of a schema."""

import pickle
import random
import re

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


@pytest.mark.parametrize("distinct_keys", [2000, 10**9])
def test_a_fixed_key_that_comes_after_the_map_has_formed_is_a_field(distinct_keys, tmp_path):
    docs = [{f"u{i % distinct_keys}": i} for i in range(30_000)]
    for doc in docs[20_500:]:
        doc["late"] = 0.5
    for schema in (
        jm.infer_schema(docs),
        jm.infer_schema(docs[:9000]) + jm.infer_schema(docs[9000:]),
    ):
        assert schema.paths() == ["$", "$.late", "$.*"]
        assert (schema["late"].count, schema.rest.count) == (9500, 30_000)
    jm.save(jm.infer_schema(docs[:9000]), tmp_path / "early.jm")
    assert (jm.load(tmp_path / "early.jm") + jm.infer_schema(docs[9000:])).paths() == schema.paths()


def test_a_late_key_stays_in_the_map_that_has_taken_a_value_of_it():
    docs = [{f"u{i}": i} | ({"late": i} if i > 20_500 else {}) for i in range(30_000)]
    docs[5000]["late"] = {"other": "kind"}
    schema = jm.infer_schema(docs)
    assert not schema.fields
    assert len(jm.suggest_extractor(schema).batch(docs, strict=True)) == len(docs)


def test_keys_that_come_in_bursts_stay_in_the_map():
    docs = [
        {f"u{i}": 1, "abcdefghij"[i // 1000 % 10] * (1 + i // 10_000): 2} for i in range(30_000)
    ]
    assert jm.infer_schema(docs).paths() == ["$", "$.*"]


def test_many_paths_of_unique_strings_share_one_cap_and_small_ones_stay_exact():
    docs = ({f"c{j}": f"{i:0900}" for j in range(90)} | {"few": i % 50} for i in range(1000))
    schema = jm.infer_schema(docs)
    assert len(pickle.dumps(schema)) < 60e6
    assert schema["few"].is_exact
    assert not all(field.is_exact for field in schema.fields.values())
    assert all(schema[f"c{j}"].distinct == pytest.approx(1000, rel=0.1) for j in range(90))


@pytest.mark.parametrize("values", [[1, 2, 200], [0.5, -3, 1e9], [2**53, 2**53 + 1], [10**400, 1]])
def test_numbers_that_repeat_a_lot_are_counted_exactly(values):
    assert dict(jm.infer_schema([values * 1000]).items.top()) == dict.fromkeys(values, 1000)


@pytest.mark.parametrize(
    ("values", "caption"),
    [
        (["a"] * 999 + [[[1]]], "string 99% | array 1%, 1 item, 1 distinct: 'a'"),
        (["m", {"b": 1}], "string 50% | object 50%, 1 distinct: 'm'"),
        (["m", None], "string, 50% filled, always 'm'"),
    ],
)
def test_a_caption_claims_no_more_than_is_so(values, caption):
    assert jm.infer_schema({"a": value} for value in values)["a"].caption() == caption


def test_an_estimate_is_shown_to_two_figures():
    assert re.search(r"about \d\d,000 distinct", jm.infer_schema(range(51_454)).caption())


def test_what_is_left_out_inside_a_bag_says_so():
    reasons = jm.suggest_extractor(jm.infer_schema([{"a": [None]}])).reasons()
    assert reasons["$.a[*]"] == "left out: always null"


def test_lone_surrogates_are_counted_past_the_cap():
    schema = jm.infer_schema(f"\ud83d{i}" for i in range(9000))
    assert schema.distinct == pytest.approx(9000, rel=0.1)


@pytest.mark.parametrize("unread", ["a", "a[*].raw", "$..raw", "a.raw"])
def test_a_value_that_is_not_json_is_null_where_it_will_not_be_read(unread):
    docs = [{"a": [{"raw": b"x", "n": 1}]}]
    assert jm.infer_schema(docs, unread=unread)["a[*].raw"].nulls == 1
    with pytest.raises(jm.ReadError, match=r"\$\.b holds"):
        jm.infer_schema([docs[0] | {"b": b"y"}], unread=unread)


@pytest.mark.parametrize("cut", [90, 700, 1999])
def test_where_documents_are_split_changes_no_map_and_no_scale(cut):
    r = random.Random(0)
    docs = [
        {
            "map": {"".join(r.choices("abcdefgh", k=6)): 1.5}
            | ({"usual": 2.5} if r.random() < (0.06 if i < 700 else 0.2) else {}),
            "vector": [r.random() for _ in range(40)],
            "numbers": [r.gauss(0, 1) for _ in range(i % 9)],
        }
        for i in range(2000)
    ]
    merged = jm.infer_schema(docs[:cut]) + jm.infer_schema(docs[cut:])
    ours, whole = (
        jm.suggest_extractor(s, rules=jm.RICH_RULES) for s in (merged, jm.infer_schema(docs))
    )
    assert "$.map.usual" in whole.paths()
    assert ours == whole


@pytest.mark.parametrize("count", [300, 9000])
def test_a_mistyped_drop_is_caught_under_a_map(count):
    schema = jm.infer_schema({"users": {f"u{i}": {"name": "a", "age": i}}} for i in range(count))
    extractor = jm.suggest_extractor(schema)
    for drop in (extractor.drop, lambda path: jm.suggest_extractor(schema, drop=path)):
        with pytest.raises(jm.PathError, match=r"nearest path is \$\.users\.\*\.name"):
            drop("users.name")
    dropped = jm.suggest_extractor(schema, drop="users.u250")
    assert dropped == extractor.drop("users.u250", map_key=count > 4096) != extractor
