import random

import numpy as np
import pytest

import jsonmill as jm
from jsonmill.features import FeatureTable

NUMBER = jm.ExtractScalar(center=7.3, scale=0.11)
EVENT = jm.ExtractDict(
    {
        "kind": jm.ExtractCategorical(["buy", "view"]),
        "amount": NUMBER,
        "at": jm.ExtractDatetime(center=1.7e9, scale=1e-5),
        "parts": jm.ExtractArray(NUMBER),
    }
)
EXTRACTOR = jm.ExtractDict(
    {
        "age": NUMBER,
        "income": NUMBER,
        "events": jm.ExtractArray(EVENT),
        "scores": jm.ExtractMap(jm.ExtractCategorical(["a", "b"]), NUMBER),
        "note": jm.ExtractString(),
    }
)
DOC = {
    "age": 30,
    "income": 90,
    "events": [
        {"kind": "view", "amount": 1, "at": 1_700_000_000, "parts": [1, 2]},
        {"kind": "buy", "amount": 10, "at": 1_700_000_060, "parts": [10]},
        {"kind": "buy", "amount": 4, "at": 1_700_000_100},
        {"kind": "view", "parts": [5, 6]},
    ],
    "scores": {"a": 2, "b": 8},
}


def random_documents(count, seed=0):
    rng = random.Random(seed)

    def event():
        full = {
            "kind": rng.choice(["buy", "view", "other"]),
            "amount": rng.lognormvariate(0, 3),
            "at": 1.7e9 + rng.random() * 1e6,
            "parts": [rng.gauss(0, 1) for _ in range(rng.randrange(4))],
        }
        return {key: value for key, value in full.items() if rng.random() < 0.8}

    return [
        {
            "age": (age := rng.uniform(18, 80)),
            "income": age * rng.uniform(2, 3),
            "events": [event() for _ in range(rng.randrange(7))],
            "scores": {key: rng.random() for key in rng.sample("abc", rng.randrange(3))},
            "note": rng.choice(["hello", "good bye", None]),
        }
        for _ in range(count)
    ]


DOCS = random_documents(300)
X = EXTRACTOR.batch(DOCS)
PLAIN = FeatureTable.fit(X, EXTRACTOR)
DERIVED = FeatureTable.fit(X, EXTRACTOR, derived=True)
ORDERED = FeatureTable.fit(X, EXTRACTOR, ["events"], derived=True)


def features(table, doc, extractor=EXTRACTOR):
    row = table.transform(extractor(doc))
    return {table.names[column]: value for column, value in zip(row.indices, row.data)}


@pytest.mark.parametrize(
    ("table", "name", "expected"),
    [
        (PLAIN, "$.age", 30),
        (PLAIN, "$.events length", 4),
        (PLAIN, "$.events[*].amount: count", 3),
        (PLAIN, "$.events[*].amount: sum", 15),
        (PLAIN, "$.events[*].amount: mean", 5),
        (PLAIN, "$.events[*].amount: spread", np.std([1, 10, 4])),
        (PLAIN, "$.events[*].amount: least", 1),
        (PLAIN, "$.events[*].amount: greatest", 10),
        (PLAIN, "$.events[*].parts[*]: sum", 24),
        (PLAIN, "$.events[*].parts length: greatest", 2),
        (PLAIN, "$.events[*].kind=buy: count", 2),
        (PLAIN, "$.events[*].kind: distinct", 2),
        (PLAIN, "$.scores.* where $.scores (key)=b: mean", 8),
        (DERIVED, "$.events[*].kind=buy: share", 0.5),
        (DERIVED, "$.events[*].amount where $.events[*].kind=buy: sum", 14),
        (DERIVED, "$.events[*].at age: greatest", 100),
        (DERIVED, "$.events[*].at age where $.events[*].kind=buy: greatest", 40),
        (DERIVED, "$.events[*].parts[*] total: greatest", 11),
        (DERIVED, "$.age over $.income", 1 / 3),
        (DERIVED, "$.age minus $.income", -60),
        (ORDERED, "$.events[0].amount", 1),
        (ORDERED, "$.events[-1].amount", None),
        (ORDERED, "$.events[*].amount: latest", 4),
        (ORDERED, "$.events[-2].amount", 4),
        (ORDERED, "$.events[-3].kind=buy", 1),
        (ORDERED, "$.events[-1].kind=buy", None),
        (ORDERED, "$.events[-1].parts[*]: mean", 5.5),
        (ORDERED, "$.events[*].amount change: least", -6),
        (ORDERED, "$.events[-2].at change", 40),
        (ORDERED, "$.events[*].kind=buy after view: count", 1),
        (ORDERED, "$.events[-1].kind=view after buy", 1),
    ],
)
def test_a_feature_is_what_its_name_says(table, name, expected):
    assert name in table.names
    assert features(table, DOC).get(name) == (expected and pytest.approx(expected, rel=1e-6))


def test_a_zero_is_stored_and_a_missing_value_is_not():
    assert features(PLAIN, {"age": 0}) == {"$.age": 0, "$.age: present": 1}
    assert features(ORDERED, {"age": None, "events": []}) == {}


@pytest.mark.parametrize("table", [PLAIN, DERIVED])
def test_the_order_of_items_changes_no_bit(table):
    def backwards(value):
        if isinstance(value, dict):
            return {key: backwards(value[key]) for key in reversed(value)}
        return [backwards(item) for item in value[::-1]] if isinstance(value, list) else value

    turned = table.transform(EXTRACTOR.batch([backwards(doc) for doc in DOCS]))
    assert np.array_equal(turned.toarray(), table.transform(X).toarray())


def test_only_the_order_of_the_named_array_counts():
    table = FeatureTable.fit(X, EXTRACTOR, ["events[*].parts"], derived=True)
    assert features(table, DOC)["$.events[*].parts[-1]: mean"] == 6
    assert features(table, DOC) == features(table, DOC | {"events": DOC["events"][::-1]})


def test_nested_ordered_arrays_have_one_last_item():
    table = FeatureTable.fit(X, EXTRACTOR, ["events", "events[*].parts[*]"])
    found = features(table, DOC)
    assert (found["$.events[0].parts[0]"], found["$.events[-1].parts[-1]"]) == (1, 6)


def test_a_row_does_not_depend_on_its_batch():
    whole = ORDERED.transform(X).toarray()
    for row in (0, 17, 255, 256, 299):
        assert np.array_equal(ORDERED.transform(X[row : row + 1]).toarray()[0], whole[row])
    assert ORDERED.transform(X[:0]).shape == (0, len(ORDERED))


def test_chosen_columns_come_out_the_same():
    whole, rng = ORDERED.transform(X).toarray(), np.random.default_rng(0)
    ages = [i for i, name in enumerate(ORDERED.names) if " age" in name]
    for columns in [[], ages, *(np.sort(rng.permutation(len(ORDERED))[:5]) for _ in range(20))]:
        chosen = ORDERED.select(columns)
        assert chosen.names == [ORDERED.names[column] for column in columns]
        assert np.array_equal(chosen.transform(X).toarray(), whole[:, columns])


def test_chosen_columns_read_no_other_path():
    chosen = PLAIN.select([PLAIN.names.index("$.age")])
    assert features(chosen, DOC, jm.ExtractDict({"age": NUMBER})) == {"$.age": 30}


def test_values_come_before_spelling_when_columns_are_short():
    narrow = FeatureTable.fit(X, EXTRACTOR, max_features=30)
    assert len(narrow) == 30
    assert "$.age: present" not in narrow.names
    assert {"$.age", "$.events[*].amount: mean"} <= set(narrow.names)
    assert "token" in PLAIN.kinds
    assert "token" not in narrow.kinds


def test_columns_know_their_paths():
    assert all(name.startswith(path) for name, path in zip(PLAIN.names, PLAIN.paths))
    assert len(set(ORDERED.names)) == len(ORDERED)


def test_huge_numbers_stay_finite():
    doc = {"age": 1e308, "income": 1e-308, "events": [{"amount": 1e308}, {"amount": -1e308}]}
    assert np.isfinite(ORDERED.transform(EXTRACTOR(doc)).data).all()


def test_collapsed_bags_read_the_same():
    with jm.set_emptyismissing(True):
        assert features(ORDERED, {"age": 3}) == {"$.age": 3, "$.age: present": 1}


def test_nodes_of_another_extractor_are_refused():
    other = EXTRACTOR.replace("age", jm.ExtractScalar())
    with pytest.raises(jm.StructureError, match=r"\$\.age"):
        PLAIN.transform(other(DOC))
    with pytest.raises(jm.StructureError, match=r"\$\.income"):
        PLAIN.transform(EXTRACTOR.drop("income")(DOC))


@pytest.mark.parametrize("path", ["event", "scores", "age"])
def test_ordered_must_name_an_array(path):
    with pytest.raises(jm.PathError, match=r"\$\.events"):
        FeatureTable.fit(X, EXTRACTOR, [path])


def test_times_past_those_of_training_keep_their_gaps():
    when = jm.ExtractDatetime(center=1.7e9, scale=1e-3, limits=(1.7e9, 1.7e9 + 1000))
    extractor = jm.ExtractArray(when)
    table = FeatureTable.fit(extractor([1.7e9, 1.7e9 + 5]), extractor, derived=True)
    later = features(table, [1.7e9 + 5000, 1.7e9 + 5060], extractor)
    assert later["$[*] age: greatest"] == pytest.approx(60, abs=0.1)
