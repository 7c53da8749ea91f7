import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import jsonmill as jm
from jsonmill.cli import main

DOCS = [{"proto": "tcp", "size": i + 0.5, "ключ": [i]} for i in range(20)]
SCHEMA = jm.infer_schema(DOCS)


def write(name, docs):
    Path(name).write_text("".join(f"{json.dumps(doc)}\n" for doc in docs))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("in.jsonl", DOCS)


def run(*arguments, **options):
    return CliRunner().invoke(main, ["schema", *arguments], catch_exceptions=False, **options)


def printed(*arguments, **options):
    result = run(*arguments, **options)
    assert (result.exit_code, result.stderr) == (0, "")
    return result.stdout.removesuffix("\n")


def test_the_tree_from_files_wrappers_and_standard_input():
    write("page.json", [{"rows": DOCS}])
    assert printed("in.jsonl") == printed("page.json", "--at", "rows") == repr(SCHEMA)
    assert printed("-", input=Path("in.jsonl").read_text()) == repr(SCHEMA)
    assert printed("in.jsonl", "in.jsonl", "--jobs", "2") == repr(SCHEMA + SCHEMA)


@pytest.mark.parametrize("flags", [[], ["--extractor"]])
def test_the_whole_tree(flags):
    write("wide.jsonl", [{f"k{i}": 0.5 for i in range(100)}] * 2)
    assert len(printed("wide.jsonl", *flags).splitlines()) <= 60
    assert len(printed("wide.jsonl", "--full", *flags).splitlines()) == 101


def test_the_extractor_the_json_schema_and_the_report():
    assert printed("in.jsonl", "--extractor") == repr(
        jm.suggest_extractor(SCHEMA, rules=jm.RICH_RULES)
    )
    Path("out.html").write_text("an earlier report")
    assert (
        json.loads(printed("in.jsonl", "--json", "--html", "out.html")) == SCHEMA.to_json_schema()
    )
    assert Path("out.html").read_text(encoding="utf-8") == SCHEMA.to_html()


def test_the_diff_runs_from_files_to_the_other():
    write("later.jsonl", [doc | {"fresh": 1} for doc in DOCS])
    assert printed("in.jsonl", "--diff", "in.jsonl") == "No drift"
    assert printed("in.jsonl", "--diff", "later.jsonl") == "New paths\n  $.fresh: 20 values"
    found = json.loads(printed("in.jsonl", "--diff", "later.jsonl", "--json"))
    assert found["new_paths"] == {"$.fresh": 20}


def test_a_broken_line_can_be_skipped():
    Path("bad.jsonl").write_text('{"a": 1}\n{"a":\n{"a": 2}\n')
    result = run("bad.jsonl", "--on-error", "skip")
    assert result.stdout.startswith("2 documents") and result.stderr.startswith("Warning:")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("nowhere.jsonl", "nowhere.jsonl"),
        ("bad.jsonl", "line 2"),
        ("in.jsonl --diff nowhere.jsonl", "nowhere.jsonl"),
        ("in.jsonl --at a[", "cannot read the path"),
        ("in.jsonl --jobs 0", "--jobs"),
        ("in.jsonl --extractor --json", "cannot be combined"),
        ("in.jsonl --html nowhere/out.html", "folder is missing"),
        ("in.jsonl --html .", "it is a folder"),
        ("x.csv --on-error skip --html out.html", "no documents; skipped 2 lines"),
        ("in.jsonl --diff x.csv --on-error skip", "x.csv"),
        ("none.json", "no documents"),
        ("none.json --json", "no documents"),
        ("in.jsonl --html in.jsonl", "is an input"),
        ("in.jsonl --html link.html", "is an input"),
        ("i*.jsonl --html link.html", "is an input"),
        ("none.json --diff in.jsonl --html link.html", "is an input"),
        ("--html bad.jsonl in.jsonl", "is left as it is"),
    ],
)
def test_a_failure_is_one_line_and_changes_no_file(arguments, cause):
    Path("bad.jsonl").write_text('{"a": 1}\n{"a" 1}\n')
    Path("none.json").write_text("[]")
    Path("x.csv").write_text("a,b\nc,d\n")
    os.link("in.jsonl", "link.html")
    before = {file: file.read_bytes() for file in Path().iterdir()}
    result = run(*arguments.split())
    assert result.exit_code and not result.stdout
    assert result.stderr.count("\n") == 1 and cause in result.stderr
    assert {file: file.read_bytes() for file in Path().iterdir()} == before


def test_a_pipe_gets_utf8_whatever_its_own_encoding():
    command = [sys.executable, "-m", "jsonmill", "schema", "in.jsonl"]
    output = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert output.decode().splitlines() == repr(SCHEMA).splitlines()
