"""``jsonmill extract``."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

import jsonmill as jm
from jsonmill.cli import main

DOCS = [{"size": n + 0.5, "proto": "tu"[n % 2], "bad": n % 3 == 0} for n in range(20)]
TEXT = "".join(f"{json.dumps(doc)}\n" for doc in DOCS)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.jsonl").write_text(TEXT)


def run(line, **options):
    return CliRunner().invoke(main, ["extract", *line.split()], catch_exceptions=False, **options)


def test_the_label_and_dropped_paths_are_no_features():
    result = run("- -o out --label bad --drop proto --drop $.bad --jobs 2", input=TEXT)
    assert result.output == "Wrote 20 documents to out.\n"
    data = jm.open_dataset("out")
    assert data.extractor.paths() == ["$", "$.size"]
    assert data[:] == data.extractor.batch(DOCS)
    assert data.labels == [doc["bad"] for doc in DOCS]


@pytest.mark.filterwarnings("ignore::jsonmill.LeakWarning")
def test_with_a_label_the_data_set_trains_the_model_that_the_documents_do():
    docs = [doc | {"note": f"item {n % 7} of many"} for n, doc in enumerate(DOCS)]
    run("- -o out --label bad", input="\n".join(map(json.dumps, docs)))
    stored, direct = (jm.JsonClassifier(dim=4, epochs=2, random_state=0) for _ in range(2))
    stored.fit(jm.open_dataset("out"))
    assert stored.extractor_ == direct.fit(docs, "bad").extractor_
    assert stored.predict_proba(docs) == pytest.approx(direct.predict_proba(docs), abs=1e-3)


@pytest.mark.parametrize(
    ("flags", "rules"),
    [
        ("--drop bad", jm.RULES),
        ("--drop bad --rules rich", jm.RICH_RULES),
        ("--label bad --rules plain", jm.RULES),
    ],
)
def test_the_rules_can_be_chosen(flags, rules):
    run(f"in.jsonl -o out {flags}")
    expected = jm.suggest_extractor(jm.infer_schema(DOCS), drop=["bad"], rules=rules)
    assert jm.open_dataset("out").extractor == expected.fit(DOCS)


def test_the_empty_vocabularies_of_a_given_extractor_are_filled():
    jm.save(extractor := jm.ExtractDict({"proto": jm.ExtractTokens()}), "e.jm")
    run("in.jsonl -o out --extractor e.jm")
    assert jm.open_dataset("out").extractor == extractor.fit(DOCS)


def test_a_given_extractor():
    extractor = jm.ExtractDict({"size": jm.ExtractScalar(3), "proto": jm.ExtractString()})
    jm.save(extractor, "e.jm")
    run("in.jsonl -o train --extractor e.jm --drop proto")
    run("in.jsonl -o test --extractor train --keep-input")
    assert jm.open_dataset("test")[:] == extractor.drop("proto").batch(DOCS, keep_input=True)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("in.jsonl -o out --label bda", "$.bad"),
        ("in.jsonl -o out --label size --extractor e.jm", "leak"),
        ("in.jsonl -o out --extractor schema.jm", "holds a Schema"),
        ("in.jsonl -o out --extractor in.jsonl", "did not write it"),
        ("in.jsonl -o out --extractor e.jm --rules rich", "cannot be combined"),
        ("in.jsonl -o in.jsonl", "is a file"),
        ("in.jsonl -o .", "not a data set"),
        ("in.jsonl -o out -j 0", "--jobs"),
        ("absent.jsonl -o out", "absent.jsonl"),
    ],
)
def test_a_failure_is_one_line_and_writes_nothing(line, message):
    jm.save(schema := jm.infer_schema(DOCS), "schema.jm")
    jm.save(jm.suggest_extractor(schema), "e.jm")
    result = run(line)
    assert result.exit_code and message in result.stderr and result.stderr.count("\n") == 1
    assert not Path("out").exists() and Path("in.jsonl").read_text() == TEXT
