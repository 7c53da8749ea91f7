"""The commands that train a model and use it."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import jsonmill as jm
from jsonmill.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::jsonmill.LeakWarning")
QUICK = ("--epochs", "40", "--dim", "16")
DOCS = [
    {"name": f"n{i}", "parts": ["x", ["fur", "fin"][i < 20]], "kind": ["cat", "рыба"][i < 20]}
    for i in range(60)
]


def lines(docs):
    return "".join(f"{json.dumps(doc)}\n" for doc in docs)


def run(*arguments, **options):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **options)


def printed(*arguments, **options):
    result = run(*arguments, **options)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def answers(*arguments, **options):
    return [json.loads(line) for line in printed(*arguments, **options).splitlines()]


def train(docs, *arguments):
    return run(
        "train", "-", "--label", "y", "--epochs", 1, "--dim", 4, *arguments, input=lines(docs)
    )


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.jsonl").write_text(lines(DOCS))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    path = tmp_path_factory.mktemp("trained") / "model.jm"
    arguments = "train", "-", "--label", "kind", "--drop", "name", "-o", path, *QUICK
    return path, printed(*arguments, input=lines(DOCS))


@pytest.fixture
def model(trained):
    return trained[0]


def test_demo_shows_each_step_and_learns():
    text = printed("demo")
    assert re.search(r"(?s)payments: array.*ExtractArray.*flagged: left out.*BagNode", text)
    accuracy, majority = re.search(r"accuracy: (\S+) \(majority rate: (\S+)\)", text).groups()
    assert float(accuracy) > 0.95 and float(majority) < 0.6


def test_train_scores_a_stratified_part_and_saves_a_model_of_everything(trained):
    path, text = trained
    assert "Taking $.kind as classes" in text and "48 documents, with 12 held out" in text
    assert "Held-out accuracy: 1.000 (majority rate: 0.667)" in text and "all 60" in text
    same = jm.JsonClassifier(drop=["name"], epochs=40, dim=16, random_state=0).fit(DOCS, "kind")
    assert (jm.load(path).predict_proba(DOCS) == same.predict_proba(DOCS)).all()
    assert list(jm.load(path).extractor_.fields) == ["parts"]


def test_neither_the_label_nor_a_held_out_document_is_learned():
    y = np.random.default_rng(0).integers(2, size=200).tolist()
    Path("in.jsonl").write_text(
        lines({"word": [f"w{i}x"] * 3, "a": {"y": y[i]}} for i in range(200))
    )
    text = printed("train", "in.jsonl", "--label", "a.y", *QUICK)
    assert float(re.search(r"accuracy: (\S+)", text)[1]) < 0.75
    assert [path.name for path in Path().iterdir()] == ["in.jsonl"]


@pytest.mark.parametrize(
    ("labels", "flags", "said"),
    [
        ([True, False], (), "classes: it has 2 different values, and False is not a number"),
        ([1.0, 2, 3], (), "classes: it has only 3 different values"),
        ([1, 2.5], (), "numbers: some values have a fraction"),
        (["1.5", "2"], (), "numbers: some values have a fraction"),
        (range(21), (), "numbers: it has 21 different values"),
        ([1, 2], ("--task", "regress"), "numbers: --task says so"),
        ([1, 2.5], ("--task", "classify"), "classes: --task says so"),
    ],
)
def test_train_says_how_it_takes_the_label(labels, flags, said):
    result = train([{"x": i % 5, "y": labels[i % len(labels)]} for i in range(42)], *flags)
    assert said in result.stdout
    assert ("always the mean" if said.startswith("numbers") else "majority rate") in result.stdout


def test_unlabelled_documents_are_counted_once():
    result = train([{"x": i, "y": [0, 1, None][i % 3]} for i in range(30)], "-o", "m.jm")
    assert result.stderr.count("10 of 30 documents have no label") == 1
    assert "all 20 labelled" in result.stdout


def test_a_dropped_path_may_occur_in_held_out_documents_alone():
    docs = [{"x": i, "y": i % 2} for i in range(20)]
    docs[-1]["rare"] = 1
    assert "accuracy" in train(docs, "--drop", "rare", "--time", "x").stdout


def test_too_few_documents_give_a_model_and_no_score():
    assert "No score" in train([{"x": 0, "y": 0}, {"x": 1, "y": 1}], "-o", "m.jm").stdout
    assert jm.load("m.jm").classes_.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("labels", "said"), [([0, 1], "too few"), ([i * 0.37 for i in range(40)], "--task regress")]
)
def test_train_fails_if_it_can_achieve_nothing(labels, said):
    result = train([{"x": y, "y": y} for y in labels], "--task", "classify")
    assert result.exit_code == 1 and said in result.stderr and result.stderr.count("\n") == 1


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (("-o", "in.jsonl"), "is an input"),
        (("-o", "notes.txt"), "not a saved model"),
        (("-o", "nowhere/m.jm"), "cannot write"),
        (("-o", "."), "it is a folder"),
        (("-o", ""), "is empty"),
        (("--label", "knd"), "the nearest path is $.kind"),
        (("--label", "parts[*]"), "a key of each item"),
        (("--label", "name", "--label", "kind"), "regression needs numbers"),
        (("--group", "nme"), "the nearest path is $.name"),
        (("--time", "name"), "needs a time"),
        (("--cv", "2", "--holdout", "0.1"), "only one of"),
        (("--cv", "61"), "too few documents"),
        (("--test", "none.jsonl"), "none.jsonl"),
        (("--learners", "linear,tres"), "'tres' is not one of"),
        (("--threshold", "precision=90"), "not in the range"),
        (("--threshold", "auc=0.5"), "give a probability"),
        (("--positive", "dog"), "one of two classes"),
        (("--html", "in.jsonl"), "is an input"),
        (("--keep", "prts"), "the nearest path is $.parts"),
        (("--ordered", "name"), "an array"),
        (("--label", "name"), "60 different values"),
        (("--task", "regress"), "regression needs numbers"),
        (("--drop", "nme"), "the nearest path is $.name"),
        (("--at", "rows"), "matches nothing"),
        (("--epochs", "nan"), "not a finite number"),
        (("--holdout", "0"), "give -o"),
    ],
)
def test_train_fails_in_one_line_before_any_score(flags, said):
    Path("notes.txt").write_text("mine")
    label = () if "--label" in flags else ("--label", "kind")
    result = run("train", "in.jsonl", *label, "--dim", 4, *flags)
    assert result.exit_code and said in result.stderr and result.stderr.count("\n") == 1
    assert "Held-out" not in result.stdout
    assert Path("in.jsonl").read_text() == lines(DOCS) and Path("notes.txt").read_text() == "mine"


@pytest.mark.filterwarnings("always::jsonmill.MismatchWarning")
def test_predict_keeps_the_order_over_many_chunks_and_warns_once(model):
    docs = [DOCS[i * 7 % 60] | {"i": i, "pad": "x" * 200} for i in range(4000)]
    docs[5]["parts"] = docs[3900]["parts"] = [{}]
    result = run("predict", model, "-", "--id", "i", input=lines(docs))
    found = [json.loads(line) for line in result.stdout.splitlines()]
    assert [each["id"] for each in found] == list(range(4000))
    assert result.stderr.count("\n") == 1 and "2 values, first in document 5" in result.stderr
    with pytest.warns(jm.MismatchWarning):
        expected = jm.load(model).predict_proba(docs)
    shown = [[each["probabilities"][name] for name in ("cat", "рыба")] for each in found]
    np.testing.assert_allclose(shown, expected, atol=1e-4)
    assert [each["prediction"] == "рыба" for each in found] == expected.argmax(1).tolist()


@pytest.mark.parametrize("command", ["predict", "explain"])
def test_lines_say_whose_they_are_when_some_are_skipped(model, command):
    Path("in.jsonl").write_text(lines(DOCS[:1]) + '{"cut\n' + lines(DOCS[-1:]))
    assert "line 2" in run(command, model, "in.jsonl").stderr
    found = answers(command, model, "in.jsonl", "--on-error", "skip")
    assert [(each["input"], each["prediction"]) for each in found] == [
        (doc, doc["kind"]) for doc in (DOCS[0], DOCS[-1])
    ]
    named = answers(command, model, "in.jsonl", "--on-error", "skip", "--id", "name")
    assert [each["id"] for each in named] == ["n0", "n59"] and "input" not in named[0]


def test_an_id_that_is_absent_is_reported(model):
    assert "60 of 60 documents" in run("predict", model, "in.jsonl", "--id", "nme").stderr


def test_explain_prints_what_the_estimator_gives(model):
    found = answers("explain", model, "-", "--at", "rows", input=json.dumps({"rows": DOCS[19:21]}))
    assert found == [jm.load(model).explain(doc).to_json() for doc in DOCS[19:21]]
    assert "fin" in found[0]["document"]["parts"] and "fur" in found[1]["document"]["parts"]


@pytest.mark.filterwarnings("always::jsonmill.MismatchWarning")
def test_explain_gives_a_document_of_the_wrong_kind_its_line(model):
    text = lines([DOCS[0], [DOCS[0]], "text", 7, None, DOCS[-1]])
    result = run("explain", model, "-", input=text)
    found = [json.loads(line)["prediction"] for line in result.stdout.splitlines()]
    assert found == [each["prediction"] for each in answers("predict", model, "-", input=text)]
    assert (result.exit_code, len(found), result.stderr.count("\n")) == (0, 6, 1)


def test_a_regressor_gives_no_probabilities():
    docs = [{"x": i % 2} for i in range(8)]
    regressor = jm.JsonRegressor(epochs=2, dim=4).fit(docs, [0.5, 9] * 4)
    jm.save(regressor, "numbers.jm")
    expected = [{"prediction": value} for value in regressor.predict(docs)]
    assert answers("predict", "numbers.jm", "-", input=lines(docs)) == expected


@pytest.mark.parametrize("command", ["predict", "explain", "evaluate", "drift"])
@pytest.mark.parametrize(
    ("name", "said"),
    [("none.jm", "No such file"), ("in.jsonl", "did not write it"), ("e.jm", "not a fitted")],
)
def test_a_bad_model_fails_in_one_line(command, name, said):
    jm.save(jm.ExtractScalar(), "e.jm")
    result = run(command, name, "in.jsonl")
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert said in result.stderr
