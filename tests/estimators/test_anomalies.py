"""Finding odd documents with no labels, and saying what is odd."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.base import clone, is_outlier_detector
from sklearn.metrics import roc_auc_score

import jsonmill as jm
from jsonmill.cli import main

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def requests(count, seed, start=0):
    rng = np.random.default_rng(seed)

    def request(number):
        method, route = [("GET", "/list"), ("POST", "/order"), ("GET", "/item")][rng.integers(3)]
        calls = [
            {"service": ["db", "cache"][rng.integers(2)], "ms": round(rng.normal(20, 3), 2)}
            for _ in range(rng.integers(1, 4))
        ]
        return {
            "id": start + number,
            "at": 1_700_000_000 + 600 * (start + number),
            "method": method,
            "route": route,
            "bytes": round(rng.normal(5000, 300), 1),
            "user": {"name": f"user {rng.integers(10**6)}", "verified": True},
            "calls": calls,
        }

    return list(map(request, range(count)))


DOCS, LATER = requests(1500, 0), requests(300, 1, start=9000)
USUAL = LATER[0] | {"method": "GET", "route": "/list", "bytes": 5000.0}
CALL = {"service": "db", "ms": 20.0}
USUAL["calls"] = [CALL, CALL]
ODD = {
    "unseen value": ({"method": "TRACE"}, "$.method", "unseen value"),
    "unseen in an item": (
        {"calls": [CALL, CALL | {"service": "x"}]},
        "$.calls[1].service",
        "unseen",
    ),
    "far out": ({"bytes": 9e5}, "$.bytes", "far out"),
    "far out in an item": ({"calls": [CALL | {"ms": -400}, CALL]}, "$.calls[0].ms", "far out"),
    "long": ({"calls": [CALL] * 60}, "$.calls", "far out: length 60"),
    "new key": ({"debug": {"on": 1}}, "$.debug", "new key"),
    "new key in an item": ({"calls": [CALL, CALL | {"sql": "x"}]}, "$.calls[1].sql", "new key"),
    "gap": ({"user": {"name": "user 5"}}, "$.user.verified", "missing"),
    "another kind": ({"bytes": {"n": 5000}}, "$.bytes", "missing|kind"),
    "combination": ({"method": "POST"}, "$.method|$.route", "rare combination"),
}


@pytest.fixture(scope="module")
def detector():
    return jm.JsonAnomalyDetector(random_state=0).fit(DOCS)


@pytest.mark.parametrize("kind", ODD)
def test_each_kind_of_oddness_is_found_and_named(detector, kind):
    change, places, words = ODD[kind]
    doc = USUAL | change
    assert detector.score_samples([doc])[0] < np.quantile(detector.score_samples(LATER), 0.02)
    why = detector.explain(doc)
    where, reason = next(iter(why.reasons.items()))
    assert where.startswith(tuple(places.split("|"))), why
    assert any(word in reason for word in words.split("|")), why
    assert why.score == pytest.approx(-detector.score_samples([doc])[0])
    assert len(json.dumps(why.document)) < len(json.dumps(doc)) and "at" not in why.document
    assert why.is_anomaly == (detector.predict([doc])[0] == -1)


def test_the_odd_value_is_blamed_and_no_other(detector):
    why = detector.explain(USUAL | {"calls": [CALL, CALL | {"ms": 30_000}, CALL]})
    assert list(why.reasons) == ["$.calls[1].ms"]
    assert list(detector.explain(USUAL | {"calls": [CALL] * 60}).reasons) == ["$.calls"]


def test_the_parts_share_the_score(detector):
    why = detector.explain(USUAL | {"method": "TRACE", "debug": 1, "calls": None})
    assert len(why.scores) > 1 and sum(why.scores.values()) <= why.score * (1 + 1e-9)
    assert "nan" not in repr(why)


def test_a_number_of_a_vector_is_named():
    docs = [{"at": row, "n": 1} for row in np.random.default_rng(0).normal(size=(200, 3)).tolist()]
    fitted = jm.JsonAnomalyDetector(random_state=0).fit(docs)
    why = fitted.explain({"at": [0.0, 0.0, 40.0], "n": 1})
    assert list(why.document) == ["at"] and "40, where" in next(iter(why.reasons.values()))
    assert fitted.explain(docs[0] | {"n": 9}).reasons["$.n"] == "far out: 9, where 1 is usual"


def test_later_times_higher_ids_and_new_names_are_no_anomalies(detector):
    assert np.mean(detector.predict(LATER) == -1) < 0.03 and detector.predict([USUAL]) == 1


def test_anomalies_among_the_training_documents_are_found_too():
    docs = [*DOCS, *(USUAL | change for change, *_ in ODD.values())]
    fitted = jm.JsonAnomalyDetector(contamination=0.02, random_state=0)
    found = fitted.fit_predict(iter(docs))
    assert (found[len(DOCS) :] == -1).all() and np.mean(found == -1) == pytest.approx(
        0.02, abs=0.002
    )
    assert np.array_equal(fitted.decision_function(docs) < 0, found == -1)


def test_a_score_depends_on_neither_the_batch_nor_any_order_and_saves(detector, tmp_path):
    jm.save(detector, tmp_path / "detector.jm")
    turned = [dict(reversed(doc.items())) | {"calls": doc["calls"][::-1]} for doc in LATER[:9]]
    scores = [jm.load(tmp_path / "detector.jm").score_samples([doc])[0] for doc in turned[:3]]
    np.testing.assert_allclose(scores, detector.score_samples(LATER)[:3], rtol=1e-3)
    assert is_outlier_detector(detector) and detector.score_samples([]).shape == (0,)
    assert np.array_equal(
        clone(detector).fit(DOCS).score_samples(LATER), detector.score_samples(LATER)
    )


def test_a_dropped_key_is_no_new_key():
    fitted = jm.JsonAnomalyDetector(drop=["$..name"], keep=["user", "bytes"]).fit(DOCS[:200])
    assert fitted.score_samples([USUAL]) == fitted.score_samples([USUAL | {"method": 1, "x": 2}])


@pytest.mark.parametrize(
    ("docs", "odd"),
    [
        ([1.5, 2, 2.5] * 30, 1e300),
        (["a", "b"] * 50, "c"),
        ([[1, 2, 3], [2]] * 50, None),
        ([{"a": 7}] * 99, {"a": 8}),
    ],
)
def test_plain_and_constant_documents(docs, odd):
    fitted = jm.JsonAnomalyDetector().fit(docs)
    scores = fitted.score_samples([*docs, odd])
    assert (
        np.isfinite(scores).all() and scores.argmin() == len(docs) and fitted.explain(odd).reasons
    )


def test_an_explanation_shows_text_as_text(detector):
    why = detector.explain(USUAL | {"<script>\x1b[2J": "<b>"})
    assert (
        "<script>" not in why.to_html() and "\x1b" not in repr(why) and "new key" in why.to_html()
    )


def test_slips():
    with pytest.raises(ValueError, match="contamination"):
        jm.JsonAnomalyDetector(contamination=5).fit(DOCS)
    with pytest.raises(jm.SchemaError, match="cannot show what is usual"):
        jm.JsonAnomalyDetector().fit(DOCS[:1])


def test_rare_cuisines_stand_out(data_folder):
    recipes = list(jm.read(data_folder / "recipes.jsonl.gz"))
    docs = [doc for doc in recipes if doc["cuisine"] == "italian"]
    odd = [doc for doc in recipes if doc["cuisine"] in ("thai", "indian")][:20]
    fitted = jm.JsonAnomalyDetector(drop=["cuisine"], random_state=0).fit(docs + odd)
    assert roc_auc_score([0] * len(docs) + [1] * 20, -fitted.score_samples(docs + odd)) > 0.8


@pytest.mark.parametrize("piped", [False, True])
def test_the_command_prints_the_oddest_first(tmp_path, piped):
    docs = [*DOCS[:300], USUAL | {"method": "TRACE"}, *DOCS[300:600], USUAL | {"bytes": 1e9}]
    (tmp_path / "a.jsonl").write_text(text := "".join(json.dumps(doc) + "\n" for doc in docs))
    arguments = ["anomalies", "-" if piped else str(tmp_path / "a.jsonl"), "--top", "2"]
    result = CliRunner().invoke(main, arguments, input=text)
    lines = list(map(json.loads, result.stdout.splitlines()))
    assert [(line["position"], line["input"]) for line in lines] == [
        (601, docs[601]),
        (300, docs[300]),
    ]
    assert lines[0]["document"] == {"bytes": 1e9} and lines[0]["is_anomaly"]


def test_a_long_tail_is_not_all_anomalies():
    docs = np.random.default_rng(0).lognormal(0, 1.5, 3000).tolist()
    fitted = jm.JsonAnomalyDetector(random_state=0).fit(docs[:1500])
    assert np.mean(fitted.predict(docs[1500:]) == -1) < 0.035 and fitted.predict([1e5]) == -1
