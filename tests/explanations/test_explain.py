import copy
import json
import re
import warnings
from html.parser import HTMLParser

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.exceptions import NotFittedError

import jsonmill as jm
from jsonmill import Explanation
from jsonmill.cli.demo_data import accounts

pytestmark = pytest.mark.filterwarnings("ignore::jsonmill.LeakWarning")
QUICK = {"dim": 16, "epochs": 40, "learning_rate": 0.02, "random_state": 0}
ACCOUNTS = accounts(640)
FLAGGED = [doc for doc in ACCOUNTS[600:] if doc["flagged"]]
CAUSE = {"method": "voucher", "channel": "web"}
HARMLESS = {"method": "card", "channel": "app", "amount": 20}


@pytest.fixture(scope="module")
def classifier():
    return jm.JsonClassifier(random_state=0).fit(ACCOUNTS[:600], "flagged")


def is_part(part, whole):
    if isinstance(part, dict) and isinstance(whole, dict):
        return all(key in whole and is_part(each, whole[key]) for key, each in part.items())
    if isinstance(part, list) and isinstance(whole, list):
        rest = iter(whole)
        return all(any(is_part(each, other) for other in rest) for each in part)
    return part == whole


def checked(model, doc, **options):
    before = copy.deepcopy(doc)
    found = model.explain(doc, **options)
    assert doc == before and is_part(found.document, doc)
    with warnings.catch_warnings(action="ignore"):
        whole, part = model.predict_proba([doc, found.document])
    assert whole.argmax() == part.argmax()
    assert found.prediction == found.pruned_prediction == model.classes_[whole.argmax()]
    assert [found.confidence, found.pruned_confidence] == pytest.approx(
        [whole.max(), part.max()], abs=1e-4
    )
    assert abs(whole.max() - part.max()) <= options.get("tolerance", 0.05) + 1e-4
    return found


def holds_cause(found):
    return any(is_part(CAUSE, payment) for payment in found.document.get("payments", []))


def test_the_planted_cause_is_found_and_little_else(classifier):
    explanations = [checked(classifier, doc) for doc in FLAGGED]
    assert all(
        isinstance(each, Explanation) and "flagged" not in each.document for each in explanations
    )
    small = [holds_cause(each) and len(each.document["payments"]) <= 2 for each in explanations]
    assert np.mean(small) >= 0.8


def test_scores_name_positions_in_the_original(classifier):
    doc = {"payments": [HARMLESS, HARMLESS, HARMLESS, CAUSE | {"amount": 20}]}
    scores = checked(classifier, doc).scores
    assert min(scores["$.payments[3].method"], scores["$.payments[3].channel"]) > 0
    assert scores["$.payments[3]"] > 1
    assert list(scores.values()) == sorted(scores.values(), reverse=True)


def test_the_cause_is_found_among_thousands_of_parts(classifier):
    # Like every account that is not flagged, it also has each half of the cause by itself.
    halves = [HARMLESS | {key: value} for key, value in CAUSE.items()]
    payments = [HARMLESS] * 4 + halves + [CAUSE | {"amount": 20}]
    found = checked(classifier, {"payments": payments * 600}, tolerance=0.3)
    assert found.prediction and holds_cause(found) and len(found.scores) < 200
    assert len(repr(found)) < 2000 and len(found._repr_html_()) < 600_000


VALUES = st.recursive(
    st.none() | st.integers(0, 90) | st.sampled_from(["web", "voucher", "free"]),
    lambda below: (
        st.lists(below, max_size=3)
        | st.dictionaries(st.sampled_from(["payments", "owner", "age", *CAUSE, "x"]), below)
    ),
    max_leaves=12,
)


@settings(max_examples=40)
@given(st.none() | st.dictionaries(st.sampled_from(["payments", "owner", "x"]), VALUES))
def test_any_document_keeps_its_prediction_and_can_be_shown(classifier, doc):
    found = checked(classifier, doc, warn=False)
    assert repr(found) and found._repr_html_() and json.dumps(found.to_json())


def test_tolerance_bounds_the_change(classifier):
    loose, tight = (checked(classifier, FLAGGED[0], tolerance=t) for t in (0.4, 1e-5))
    assert len(loose.scores) < len(tight.scores)


def test_only_the_documents_own_mismatches_warn(classifier):
    with pytest.warns(jm.MismatchWarning, match=r"\$.owner.age") as caught:
        classifier.explain(FLAGGED[0] | {"owner": {"age": {"a": 1}}})
    assert len(caught) == 1


def test_python_values_give_plain_json_that_shares_nothing(classifier):
    payment = CAUSE | {"amount": np.float32(20)}
    found = classifier.explain({"payments": (payment,), 7: 1}, tolerance=0)
    assert json.dumps(found.document) == json.dumps({"payments": [CAUSE | {"amount": 20.0}]})
    assert found.document["payments"][0] is not payment


def test_evidence_is_shown_though_the_empty_document_gives_the_class():
    docs = [{"tags": [["good"], ["bad"], []][i % 3] + ["x"] * (i % 2)} for i in range(90)]
    model = jm.JsonClassifier(**QUICK).fit(docs, [i % 3 != 1 for i in range(90)])
    assert model.predict([{}])[0]
    found = checked(model, {"tags": ["x", "good"]}, tolerance=0.5)
    assert found.document == {"tags": ["good"]}


def test_regression_keeps_the_number_and_scores_in_its_units():
    rng = np.random.default_rng(0)
    docs = [
        {"size": size, "noise": [a, b, 1][: 1 + i % 3]}
        for i, (size, a, b) in enumerate(rng.normal(size=(200, 3)).tolist())
    ]
    y = np.array([5e6 + 1e3 * doc["size"] for doc in docs])
    model = jm.JsonRegressor(**QUICK).fit(docs, y)
    for size in (-1.5, 1.5):
        found = model.explain(doc := {"size": size, "noise": [0.1, 0.3]})
        whole, part = model.predict([doc, found.document])
        assert abs(whole - part) <= 0.1 * y.std()
        assert [found.prediction, found.pruned_prediction] == pytest.approx([whole, part], abs=0.1)
        assert next(iter(found.scores)) == "$.size" and found.scores["$.size"] / size > 300
        assert "confidence" not in found.to_json()


def fitted(extractor, make):
    docs = [make(i % 2, i % 7 / 7) for i in range(56)]
    return jm.JsonClassifier(extractor=extractor, **QUICK).fit(docs, [0, 1] * 28), docs[1]


def test_vectors_stay_whole_and_maps_lose_entries():
    entries = jm.ExtractMap(jm.ExtractString(), jm.ExtractVector(3), exclude=["y"])
    model, doc = fitted(entries, lambda y, n: {"a": [n, 4 * y - 2, 1], "b": [0, 0, 0], "y": y})
    found = checked(model, doc, tolerance=0.3)
    assert found.document == {"a": doc["a"]} and list(found.scores) == ["$.a"]


def test_documents_may_be_arrays_or_strings():
    model, doc = fitted(jm.ExtractString(), lambda y, n: ["no", "yes"][y])
    assert checked(model, doc).document == "yes"
    with pytest.raises(TypeError, match="one document"):
        model.explain([doc])
    items = jm.ExtractArray(jm.ExtractDict({"a": jm.ExtractScalar()}))
    model, doc = fitted(items, lambda y, n: [{"a": 4 * y - 2}])
    assert checked(model, doc).prediction == model.explain(doc[0]).prediction == 1
    with pytest.raises(TypeError, match="one document"):
        model.explain(json.dumps(doc))


class Lenient(jm.Extractor):
    def extract_one(self, value):
        number = value.get("a") if isinstance(value, dict) else None
        return jm.ExtractScalar()(value if value is jm.extractempty else number)


class Failing(jm.Extractor):
    def extract_one(self, value):
        return jm.ExtractScalar()(value["a"] + value["zero"] if isinstance(value, dict) else value)


class Refusing(Failing):
    def extract_one(self, value):
        if isinstance(value, dict) and not value.keys() >= {"a", "zero"}:
            return NotImplemented
        return super().extract_one(value)


@pytest.mark.parametrize(
    ("kind", "keys"), [(Lenient, ["a"]), (Failing, ["a", "zero"]), (Refusing, ["a", "zero"])]
)
def test_users_own_extractors_keep_just_what_they_read(kind, keys):
    model, doc = fitted(kind(), lambda y, n: {"a": 4 * y - 2, "zero": 0, "y": y, "unread": [n]})
    found = checked(model, doc)
    assert list(found.document) == keys
    model.extractor_(found.document, strict=True)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags |= {tag, *(name for name, _ in attrs)}

    def handle_data(self, data):
        self.text += data


def test_users_text_stays_text():
    odd = '"><img src=x onerror=f()>$a$\x1b[2J\ud83d'
    docs = [{odd: odd * (i % 2), "unread": "shown"} for i in range(40)]
    model = jm.JsonClassifier(drop=["unread"], **QUICK).fit(docs, ["no", "<img>"] * 20)
    found = checked(model, docs[1])
    page = Page(html := found._repr_html_())
    assert page.tags <= {"div", "b", "mark", "span", "sup", "style", "title"}
    assert "<img src=x" in page.text and '"unread": "shown"' in page.text
    assert re.search(r"<mark[^>]*>[^<]*&lt;img", html) and html.encode()
    assert repr(found).replace("\n", "").isprintable()


def test_slips_are_refused(classifier):
    with pytest.raises(NotFittedError):
        jm.JsonClassifier().explain({})
    with pytest.raises(ValueError, match="tolerance"):
        classifier.explain({}, tolerance=float("nan"))
    for slip in (iter(FLAGGED), FLAGGED[:1], [], json.dumps(FLAGGED[0]), 7):
        with pytest.raises(TypeError, match="one document"):
            classifier.explain(slip, warn=False)
    endless = {}
    endless["owner"] = endless
    with pytest.raises(jm.LimitError):
        classifier.explain(endless)


def test_an_array_that_is_read_by_position_keeps_its_positions():
    rng = np.random.default_rng(0)
    docs = [{"row": rng.choice(["a", "b"], 4).tolist()} for _ in range(200)]
    letter = jm.ExtractCategorical(["a", "b"])
    extractor = jm.ExtractDict({"row": jm.ExtractPositions(dict.fromkeys(range(4), letter))})
    model = jm.JsonClassifier(extractor=extractor, learners=["linear"], random_state=0)
    model.fit(docs, [doc["row"][2] for doc in docs])
    found = model.explain({"row": ["a", "a", "b", "a"]})
    assert found.document == {"row": [None, None, "b"]}
    assert set(found.scores) == {"$.row", "$.row[2]"}


def test_the_part_that_is_missed_most_is_kept_though_its_array_is_not_missed():
    items = ("tea", "cup", "book", "vase", "pen")
    docs = [
        {"km": i % 7, "lines": [{"item": items[k % 5]} for k in (i, i // 5)]} for i in range(100)
    ]
    y = [{"item": "vase"} in doc["lines"] for doc in docs]
    fitted = jm.JsonClassifier(learners=["linear"], random_state=0).fit(docs, y)
    assert all({"item": "vase"} in fitted.explain(docs[i]).document["lines"] for i in (3, 8, 15))
