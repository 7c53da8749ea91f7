"""Messy values, through the suggested extractor under default settings."""

import collections
import datetime
import enum
import hashlib
import itertools
import random
import time
import types
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import jsonmill as jm
from jsonmill.tree.paths import format_path
from jsonmill.tree.walk import walk
from tests.strategies import ODD_KEYS

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def suggested(docs):
    extractor = jm.suggest_extractor(jm.infer_schema(docs))
    assert len(extractor.batch(docs, strict=True)) == len(docs)
    return extractor


def field(values):
    return suggested([{"a": value} for value in values])["a"]


def all_differ(extractor, values):
    return all(a != b for a, b in itertools.combinations(map(extractor, values), 2))


def numbers(extractor, values):
    """The first number that each value gives."""
    leaves = (each for _, each in walk(extractor.batch(values)) if isinstance(each, jm.ArrayNode))
    return next(leaf.data[:, 0] for leaf in leaves if isinstance(leaf.data, np.ndarray))


@pytest.mark.parametrize("repeats", [1, 50])
@pytest.mark.parametrize(
    "values",
    [
        [1, "x", {"b": 2}],
        [True, 1, "true"],
        [False, 0, "", "false"],
        [1.5, "x", True, {"b": 2}, {"b": "y"}, [[1]]],
        ["007", "7"],
        ["007", "7", 7],
        ["007", "7", "1_2", "12", "19.00", "19.0", "1.2.3"],
        [2**63, 2**63 + 1],
        [-(2**63), -(2**63) - 1, 0],
        [[1, 2], [2, 1]],
        [[[1.5, 2], [3, 4]], [[2, 1.5], [3, 4]]],
        ["a\ud83d", "a\ud83e", "a"],
    ],
    ids=ascii,
)
def test_values_that_differ_stay_apart_and_none_is_dropped(values, repeats):
    assert all_differ(field(values * repeats), [*values, None])


@pytest.mark.parametrize(
    ("lone", "array"),
    [
        ("x", ["x", "y"]),
        (1.5, [1.5, 2]),
        (True, [False]),
        ({"b": 1}, [{"b": 2}, {"c": 3}]),
        ("x", []),
    ],
)
def test_a_lone_value_among_arrays_is_an_array_of_one(lone, array):
    extractor = field([lone, array, array])
    assert isinstance(extractor, jm.ExtractArray)
    assert extractor(lone) == extractor([lone]) != extractor([lone, lone])


@pytest.mark.parametrize(
    "value", [[True, {}, None], [[2, 5, "PER"]], [[1], [], [[2], None]], [None], [None, 1, None]]
)
def test_there_are_as_many_instances_as_items_and_null_keeps_its_place(value):
    extractor = field([value])
    instances = extractor(value).data
    assert len(instances) == len(value)
    assert list(instances) == [extractor.item(item) for item in value]


@pytest.mark.parametrize(
    ("values", "reason"),
    [([None], "null"), ([[]], "[]"), ([{}], "{}"), ([[], {}], "[] or {}")],
)
def test_a_key_that_is_always_empty_is_listed_and_left_out(values, reason):
    docs = [{"a": value, "b": 0.5} for value in values]
    assert "$.a" in jm.infer_schema(docs).paths()
    assert suggested(docs).paths() == ["$", "$.b"]
    assert f"a: left out  # always {reason}" in repr(suggested(docs))


@pytest.mark.parametrize("value", [1.5, 3, "x", True, [1, 2], ["x"], {"c": 1}, "2024-01-02"])
def test_a_key_that_was_always_there_may_be_absent_later(value):
    extractor = suggested([{"a": value, "b": 0.5}] * 3)
    assert extractor({"b": 0.5})["a"] == extractor["a"](jm.missing) != extractor["a"](value)
    assert jm.build_model(extractor, dim=4).eval()(extractor({"b": 0.5})).isfinite().all()


@pytest.mark.parametrize(("seen", "unseen"), [(["x", "y"], "z"), ([80, 443], 22), ([True], False)])
def test_an_unseen_category_differs_from_a_missing_one(seen, unseen):
    assert all_differ(field(seen * 9), [*seen, unseen, None])


def test_many_huge_integers_that_repeat_are_told_apart():
    values = [2**63 + i for i in range(60)]
    assert all_differ(field(values * 3), values)


def test_long_runs_of_digits_that_repeat_are_categories():
    values = [str(2**63), str(2**63 + 1)]
    assert all_differ(field(values * 2), values)


@pytest.mark.parametrize("values", [[1, 2], [1.0, 2.0], [1, 1.0, "x"], [1, 2.5], [1, True]])
def test_one_and_one_point_zero_are_the_same(values):
    extractor = field(values * 3)
    assert extractor(1) == extractor(1.0)


@pytest.mark.parametrize("placeholder", ["", "N/A", "n/a", "NaN", "null", "-", " ", "?"])
@pytest.mark.parametrize("values", [["12.5", "1e3", 12.5, 0], ["1", "2", "0"], [0, 1, 2]])
def test_numeric_strings_are_numbers_and_placeholders_are_not_zero(values, placeholder):
    extractor = field([*values, placeholder])
    assert extractor("12.5") == extractor(12.5) != extractor("1e3") == extractor(1000)
    assert extractor(placeholder) == extractor(None) != extractor(0)


@pytest.mark.parametrize("repeats", [1, 100])
@pytest.mark.parametrize("spell", [float, str])
def test_few_distinct_floats_are_still_numbers(repeats, spell):
    extractor = field([spell(i / 2) for i in range(20)] * repeats)
    low, near, high = numbers(extractor, [spell(1.5), spell(1.5001), spell(2.0)])
    assert isinstance(extractor, jm.ExtractScalar)
    assert 0 < near - low < (high - low) / 100


@pytest.mark.parametrize("values", [[22, 80, 443, 8080], ["200", "404", "500"], [0, 1]])
def test_few_distinct_integers_are_categories_and_numbers(values):
    extractor = field(values * 10)
    node = extractor.batch(values)
    assert np.asarray(node["category"].data).tolist() == list(range(len(values)))
    assert (np.diff(node["number"].data[:, 0]) > 0).all()


@pytest.mark.parametrize(
    "spell",
    [
        lambda i: 1_700_000_000 + i,
        lambda i: 1_700_000_000_000 + i,
        lambda i: 1.7e9 + i / 1000,
        lambda i: str(1_700_000_000_000 + i),
        lambda i: 1_700_000_000_000_000_000 + i * 1000,
        lambda i: str(1_700_000_000_000_000_000 + i * 1000),
        lambda i: f"2024-01-02T03:{i // 60:02}:{i % 60:02}Z",
    ],
)
def test_consecutive_times_stay_distinct(spell):
    values = [spell(i) for i in range(1000)]
    assert len(set(numbers(field(values), values))) == 1000


@pytest.mark.parametrize("outlier", [1e12, -1e12, 1e308, 10**400])
@pytest.mark.parametrize("zeros", [0, 1000])
def test_an_outlier_leaves_ordinary_values_apart_and_nothing_is_infinite(outlier, zeros):
    extractor = field([*range(101), outlier] + [0] * zeros)
    assert np.diff(numbers(extractor, list(range(101)))).min() > 0.005
    assert np.isfinite(numbers(extractor, [outlier, 1e39, -1e308])).all()


@pytest.mark.parametrize("spell", [int, str, lambda i: [i, -i]])
def test_sorted_numbers_are_scaled_on_all_of_them(spell):
    extractor = field([spell(i) for i in range(1, 50_001)])
    scaled = numbers(extractor, [spell(1), spell(25_000), spell(50_000)])
    assert scaled == pytest.approx([-1.35, 0, 1.35], abs=0.1)


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the time zone cannot be set here")
def test_dates_do_not_depend_on_their_spelling_or_on_the_machines_zone(monkeypatch):
    dates = ["2024-01-02", "2024-01-02T03:04:05Z", "2024-01-02 04:04:05+01:00", "N/A"]
    extractor, nodes = field(dates), []
    for zone in ("UTC0", "JST-9"):
        with monkeypatch.context() as patch:
            patch.setenv("TZ", zone)
            time.tzset()
            nodes.append(field(dates).batch(dates))
        time.tzset()
    assert isinstance(extractor, jm.ExtractDatetime)
    assert nodes[0] == nodes[1]
    assert nodes[0][0] != nodes[0][1] == nodes[0][2] == extractor("2024-01-02T03:04:05.000")


def test_a_longer_array_where_vectors_were_seen_is_reported():
    with pytest.warns(jm.MismatchWarning, match=r"array of 2 numbers, got \[1, 2, 3\]"):
        field([[1, 2], [2, 1]])([1, 2, 3])


def word(i):
    return "".join(random.Random(i).choices("ghijklmnopqrstuvwxyz", k=7))


@pytest.mark.parametrize("count", [200, 9999])
@pytest.mark.parametrize(
    "key", ["u{}".format, int, word, lambda i: str(uuid.UUID(int=i)), "10.0.{}.1".format]
)
def test_keys_that_are_data_are_a_map_and_fixed_keys_stay_fields(key, count):
    docs = [{"total": i % 2, key(i): i + 0.5} for i in range(count)]
    extractor = suggested(docs)
    assert extractor.paths() == ["$", "$.total", "$.*"]
    assert all_differ(extractor, [{key(count): 3}, {key(count): 4}, {key(count + 1): 3}, {}])


@pytest.mark.parametrize("count", [1, 2, 200])
@pytest.mark.parametrize("key", ["f{}".format, word])
def test_the_same_300_keys_in_every_document_stay_a_record(key, count):
    extractor = suggested([{key(i): 0.5 for i in range(300)}] * count)
    assert (len(extractor.fields), extractor.rest) == (300, None)


def test_odd_keys_build_train_save_and_load(tmp_path):
    docs = [{key: {key: i + 0.5} for key in ODD_KEYS} for i in range(3)]
    extractor = suggested(docs)
    x, model = extractor.batch(docs), jm.build_model(extractor, dim=4)
    model(x).sum().backward()
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())
    for tree in (jm.infer_schema(docs), extractor, x):
        jm.save(tree, tmp_path / "tree.jm")
        assert jm.load(tmp_path / "tree.jm") == tree
    jm.save(model, tmp_path / "model.jm")
    assert jm.load(tmp_path / "model.jm").eval()(x).equal(model.eval()(x))


def test_odd_keys_are_read_and_addressed_by_path():
    docs = [{key: i + 0.5 for i, key in enumerate(ODD_KEYS)}]
    schema, extractor = jm.infer_schema(docs), suggested(docs)
    for i, key in enumerate(ODD_KEYS):
        path = format_path((key,))
        assert schema[path].top() == [(i + 0.5, 1)]
        assert extractor[path].center == i + 0.5
        assert extractor(docs[0])[key].present.all()
        assert jm.suggest_extractor(schema, drop=[path]).fields.keys() == set(ODD_KEYS) - {key}


@pytest.mark.parametrize(
    "spell",
    [
        lambda i: str(uuid.UUID(int=i)),
        lambda i: f"Patient/{uuid.UUID(int=i)}",
        lambda i: hashlib.sha256(bytes(i)).hexdigest(),
        lambda i: 1000 + i,
        lambda i: str(1000 + i),
        "order-{:05}".format,
    ],
)
@pytest.mark.parametrize("count", [8, 40, 500])
def test_identifiers_are_not_memorised(spell, count):
    extractor = suggested([{"id": spell(i), "a": 0.5} for i in range(count)])
    assert not any(isinstance(each, jm.ExtractCategorical) for _, each in walk(extractor))
    assert extractor.reasons()["$.id"]


def digest(i):
    return hashlib.md5(str(i).encode()).hexdigest()


@pytest.mark.parametrize(
    ("values", "apart"),
    [
        (
            [*map(digest, range(600)), *["guest", "admin", "", digest("root")] * 50],
            ["guest", "admin", "", digest("root"), digest(0), None],
        ),
        (
            [f"{'ab'[i % 2]}/{digest(i)}.{'exe' if i % 3 else 'txt'}" for i in range(600)],
            [f"a/{digest(0)}.exe", f"b/{digest(0)}.exe", f"a/{digest(0)}.txt"],
        ),
    ],
)
def test_what_is_beside_identifiers_is_read_and_they_are_not(values, apart):
    extractor = field(values)
    assert all_differ(extractor, apart)
    assert extractor(values[0]) == extractor(values[6])


@pytest.mark.parametrize("spell", ["{:032b}".format, lambda i: f"{(i + 1) / 701:.17f} kg"])
def test_long_runs_of_digits_are_not_taken_for_hashes(spell):
    values = [spell(i) for i in range(300)]
    assert all_differ(field(values), values[:5])


@pytest.mark.parametrize("sentinel", [0, -1, 2**62])
@pytest.mark.parametrize("count", [100, 1001])
@pytest.mark.parametrize("step", [1, 0.5])
def test_a_sentinel_leaves_times_apart_and_is_not_missing(sentinel, count, step):
    times = [1_700_000_000_000 + i * step for i in range(1000)]
    extractor = field(times + [sentinel] * count)
    assert np.diff(numbers(extractor, times)).min() > 1e-3
    assert all_differ(extractor, [sentinel, times[500], None])


@pytest.mark.parametrize("spell", [lambda i: str(i / 7), lambda i: f"{1900 + i}-01-02"])
def test_stray_words_leave_numbers_and_dates_what_they_are(spell):
    values, strays = [spell(i) for i in range(100)], ["unknown", "TBD", "0000-00-00"]
    extractor = field([*values, *strays, "N/A"])
    assert (np.diff(numbers(extractor, values)) > 0).all()
    assert all_differ(extractor, [*strays, values[0], None])
    assert extractor("N/A") == extractor(None)


@pytest.mark.parametrize("codes", [[22, 80, 443], [2**63, 2**63 + 1], range(10_000, 99_999, 450)])
def test_integers_that_repeat_are_categories_however_many_and_beside_placeholders(codes):
    extractor = field([*codes] * 5 + ["-"])
    assert len(set(np.asarray(extractor.batch(list(codes))["category"].data))) == len(codes)
    assert extractor("-") == extractor(None)


def test_an_empty_array_among_vectors_is_missing():
    extractor = field([[1.5, 2.5], [2.5, 1.5]] * 10 + [[]])
    assert all_differ(extractor, [[1.5, 2.5], [2.5, 1.5], []])
    with pytest.warns(jm.MismatchWarning):
        extractor([1.5])


def test_numbered_keys_that_never_repeat_are_a_map_in_a_few_documents_too():
    docs = [{f"u{500 * n + i}": 0.5 for i in range(500)} for n in range(3)]
    assert suggested(docs).paths() == ["$", "$.*"]


@pytest.mark.parametrize(
    "docs", [[[1], [2, 3], []], [1.5, 2.5], ["x", "y"], [True, 1, "x", [{"a": 1}]]]
)
def test_documents_may_be_arrays_or_bare_values(docs):
    assert all_differ(suggested(docs), docs)


class Colour(enum.Enum):
    RED = "red"


@pytest.mark.parametrize(
    ("python", "plain"),
    [
        ((1, "x"), [1, "x"]),
        ({"b", "a"}, ["a", "b"]),
        (np.int8(3), 3),
        (np.uint64(2**63 + 1), 2**63 + 1),
        (np.float32(1.5), 1.5),
        (np.float64(1.5), 1.5),
        (np.bool_(True), True),
        (np.str_("x"), "x"),
        (np.array(2.5), 2.5),
        (np.array([[1, 2], [3, np.nan]]), [[1, 2], [3, None]]),
        (np.array(["2024-01-02T03:04:05"], "datetime64[ns]"), ["2024-01-02T03:04:05"]),
        (datetime.date(2024, 1, 2), "2024-01-02"),
        (datetime.datetime(2024, 1, 2, 3, tzinfo=datetime.UTC), "2024-01-02T03:00:00+00:00"),
        (pd.Timestamp("2024-01-02 03:04:05"), "2024-01-02T03:04:05"),
        (datetime.timedelta(minutes=1), 60),
        (Decimal("12.5"), 12.5),
        (Decimal(2**63 + 1), 2**63 + 1),
        (Colour.RED, "red"),
        (collections.defaultdict(list, b=1), {"b": 1}),
        (types.MappingProxyType({"b": 1}), {"b": 1}),
        (
            {1: "x", np.int64(-2): "y", None: "z", 2.5: 0},
            {"1": "x", "-2": "y", "null": "z", "2.5": 0},
        ),
        ({True: "x"}, {"true": "x"}),
        ({Colour.RED: 1}, {"red": 1}),
        *[
            ([1.5, absent], [1.5, None])
            for absent in (
                pd.NA,
                pd.NaT,
                np.datetime64("NaT", "s"),
                np.float32("nan"),
                Decimal("NaN"),
            )
        ],
    ],
    ids=lambda value: type(value).__name__,
)
def test_python_values_are_read_as_their_json_counterparts(python, plain):
    ours, theirs = ([{"a": value}, {"a": value}, {"a": None}] for value in (python, plain))
    assert jm.infer_schema(ours) == jm.infer_schema(theirs)
    extractor = suggested(theirs)
    assert extractor.batch(ours, strict=True) == extractor.batch(theirs)
    assert extractor(ours[0]) != extractor(ours[2])
