"""Scores, drift and each kind of label, from the command line."""

import json
import random
from pathlib import Path

import pytest

import jsonmill as jm
from jsonmill.learning.linear import Linear
from tests.cli.test_models import answers, lines, printed, run

pytestmark = pytest.mark.filterwarnings("ignore::jsonmill.LeakWarning")
QUICK = ("--learners", "linear", "--epochs", 25)


def visits(count, seed):
    rng = random.Random(seed)
    return [
        {
            "who": i // 3,
            "at": i,
            "ward": rng.choice("ab"),
            "pulse": (pulse := rng.uniform(50, 110)),
            "y": pulse + rng.gauss(0, 6) > 95,
        }
        for i in range(count)
    ]


OLD, NEW = visits(240, 0), visits(90, 1)


def write(name, docs):
    Path(name).write_text(lines(docs))
    return name


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("old.jsonl", OLD)
    write("new.jsonl", NEW)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("jobs") / "model.jm"
    flags = "--keep", "pulse", "--keep", "ward", "--threshold", "recall=1", "--holdout", 0
    printed("train", "-", "--label", "y", "-o", path, *flags, *QUICK, input=lines(OLD))
    return path


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (("--group", "who"), "48 documents in 16 groups, held out by group"),
        (("--time", "at", "--holdout", 0.25), "60 documents, held out by time"),
        (("--cv", 2, "-j", 2), "240 documents, held out at random in 2 folds"),
        (("--test", "new.jsonl"), "Scores on 90 documents"),
    ],
)
def test_train_holds_out_as_it_is_told(flags, said):
    text = printed("train", "old.jsonl", "--label", "y", "--html", "page.html", *flags, *QUICK)
    assert said in text and "average_precision" in text and said in Path("page.html").read_text()


def test_evaluate_and_predict_follow_the_saved_threshold(model):
    clf = jm.load(model)
    expected = clf.evaluate(NEW)
    assert printed("evaluate", model, "new.jsonl", "--html", "page.html") == f"{expected}\n"
    assert "ROC curve" in Path("page.html").read_text() and "recall" in expected.metrics
    write("other.jsonl", [{"pulse": d["pulse"], "ward": d["ward"], "truth": d["y"]} for d in NEW])
    found = printed("evaluate", model, "other.jsonl", "--label", "truth", "--json")
    assert json.loads(found) == expected.to_json()
    predicted = [each["prediction"] for each in answers("predict", model, "new.jsonl")]
    assert predicted == clf.predict(NEW).tolist() != (clf.predict_proba(NEW)[:, 1] > 0.5).tolist()


@pytest.mark.filterwarnings("always::jsonmill.DriftWarning")
@pytest.mark.parametrize("command", ["predict", "explain", "evaluate"])
def test_a_lost_path_stops_a_command_before_its_first_answer(model, command):
    write("new.jsonl", [{"bpm": doc["pulse"], "ward": "a", "y": doc["y"]} for doc in NEW[:25]])
    result = run(command, model, "new.jsonl")
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert "$.pulse" in result.stderr and "$.bpm" in result.stderr
    result = run(command, model, "new.jsonl", "--on-drift", "warn")
    assert result.exit_code == 0 and result.stdout and result.stderr.startswith("Warning: $.pulse")


@pytest.mark.parametrize(
    ("change", "fails", "said"),
    [
        (lambda i, doc: doc, False, "No drift"),
        (lambda i, doc: doc | ({} if i else {"ward": "c"}), False, "Unseen categories"),
        (lambda i, doc: doc | {"ward": "a", "extra": 1}, False, "Changed categories"),
        (
            lambda i, doc: doc | {"pulse": doc["pulse"] / 60},
            True,
            "Relied on, and changed: $.pulse",
        ),
        (lambda i, doc: doc | {"pulse": None}, True, "Lost: $.pulse"),
    ],
)
def test_drift_fails_only_on_what_matters(model, change, fails, said):
    write("new.jsonl", [change(i, doc) for i, doc in enumerate(NEW)])
    assert said in printed("drift", model, "new.jsonl")
    result = run("drift", model, "-", "--json", "--fail", input=Path("new.jsonl").read_text())
    found = json.loads(result.stdout)
    assert result.exit_code == fails == bool(found["lost"] or found["shifted"])


def trained(docs, *flags):
    text = printed("train", write("in.jsonl", docs), "-o", "m.jm", *flags, *QUICK[:3], 150)
    write("one.jsonl", docs[3:4])
    return text, *(answers(command, "m.jm", "one.jsonl")[0] for command in ("predict", "explain"))


def test_lists_of_labels():
    docs = [
        {"a": i % 2, "b": i // 2 % 2, "y": ["p"] * (i % 2) + ["q"] * (i // 2 % 2)}
        for i in range(60)
    ]
    text, answer, why = trained(docs, "--label", "y")
    assert "2 different values in lists" in text and "whole lists" in text
    assert answer["prediction"] == why["prediction"] == ["p", "q"] == list(answer["probabilities"])
    strongest = {each["label"]: next(iter(each["scores"])) for each in why["explanations"]}
    assert strongest == {"p": "$.a", "q": "$.b"}
    assert answers("explain", "m.jm", "one.jsonl", "--label", "q")[0] == why["explanations"][1]


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        (("--label", "y.lat", "--label", "y.lon"), ["$.y.lat", "$.y.lon"]),
        (("--label", "y.both"), [0, 1]),
    ],
)
def test_several_numbers(flags, names):
    places = [(i % 5, i % 5 + 0.5, 10.0 * (i % 3)) for i in range(60)]
    docs = [
        {"a": a, "b": lon / 10, "y": {"lat": lat, "lon": lon, "both": [lat, lon]}}
        for a, lat, lon in places
    ]
    text, answer, why = trained(docs, *flags, "--drop", "y")
    assert "mean over 2 numbers" in text and answer["prediction"] == pytest.approx([3.5, 0], abs=1)
    assert [each["label"] for each in why["explanations"]] == names
    assert "rmse" in printed("evaluate", "m.jm", "in.jsonl", *flags)


def test_a_label_for_each_item():
    docs = [
        {"flows": [{"port": p, "bad": p == 23} for p in [80, 23, 443][: 1 + i % 3]][::-1]}
        for i in range(1, 61)
    ]
    docs[3]["flows"] = [{"port": 23, "bad": True}, {"port": 80}]
    text, answer, why = trained(docs, "--label", "flows[*].bad", "--ordered", "flows")
    assert "items of 12 documents" in text and len(answer["probabilities"]) == 2
    assert answer["prediction"] == why["prediction"] == [True, False]
    assert [(e["item"], e["prediction"]) for e in why["explanations"]] == [(0, True), (1, False)]
    assert answers("explain", "m.jm", "-", input="{}") == [{"prediction": [], "explanations": []}]


@pytest.mark.parametrize("flags", [(), ("--holdout", 0), ("--test", "new.jsonl")])
def test_an_interrupted_training_does_not_claim_to_have_finished(monkeypatch, flags):
    def interrupted(self, task):
        raise KeyboardInterrupt  # As Ctrl-C does, here once the network is done.

    monkeypatch.setattr(Linear, "fit", interrupted)
    quick = "--learners", "network,linear", "--epochs", 1, "--dim", 4
    result = run("train", "old.jsonl", "--label", "y", "-o", "m.jm", *quick, *flags)
    assert result.exit_code and "Trained" not in result.stdout and "Scores" not in result.stdout
    assert Path("m.jm").exists() == bool(flags) == ("best model so far" in result.stderr)


def test_a_vectorizer_can_drift_but_cannot_predict():
    jm.save(jm.JsonVectorizer(keep=["pulse"]).fit(OLD), "v.jm")
    assert "a classifier or a regressor" in run("predict", "v.jm", "new.jsonl").stderr
    assert printed("drift", "v.jm", "new.jsonl", "--fail") == "No drift\n"
