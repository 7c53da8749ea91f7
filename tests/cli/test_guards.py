"""What holds for every command: it overwrites no input, drops no option, and fails if idle."""

import json
import os
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import click
import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import jsonmill as jm
from jsonmill.cli import main

DOCS = [{"text": "one fish two fish", "n": n, "y": n % 2} for n in range(12)]
TEXT = "".join(f"{json.dumps(doc)}\n" for doc in DOCS)
WRITERS = ["schema --html", "train --label y -o", "glove --path text --dim 2 --epochs 1 -o"]
MODEL = Path(__file__).parents[1] / "storage/fixtures/classifier.jm"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in/deep").mkdir(parents=True)
    Path("in/deep/a.jsonl").write_text(TEXT)


def run(line):
    return CliRunner().invoke(main, line.split(), catch_exceptions=False)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_refused(line, cause):
    before, result = contents(), run(line)
    assert result.exit_code and cause in result.stderr, result.output
    assert contents() == before


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize(
    ("given", "output"),
    [
        ("in", "in/deep/a.jsonl"),
        ("in/**/*.jsonl", "in/../in/deep/a.jsonl"),
        ("in/*", "soft.html"),
        ("soft.html", "hard.html"),
        ("file://in/deep/a.jsonl", "hard.html"),
        ("in", "simplecache::file://in/deep/a.jsonl"),
        ("simplecache::file://in/deep/*.jsonl", "in/deep/a.jsonl"),
        ("zip://*.jsonl::all.zip", "all.zip"),
        ("tar://a.jsonl::all.tar", "./all.tar"),
        ("memory://guarded", "memory:///guarded/a.jsonl"),
    ],
)
def test_no_output_replaces_an_input(writer, given, output):
    os.symlink("in/deep/a.jsonl", "soft.html")
    os.link("in/deep/a.jsonl", "hard.html")
    with zipfile.ZipFile("all.zip", "w") as zipped, tarfile.open("all.tar", "w") as tarred:
        zipped.writestr("a.jsonl", TEXT)
        tarred.add("in/deep/a.jsonl", "a.jsonl")
    fsspec.filesystem("memory").pipe_file("/guarded/a.jsonl", TEXT.encode())
    assert_refused(f"{writer} {output} {given}", "is an input")


def test_no_output_replaces_the_file_behind_standard_input():
    page = Path("in.html")
    page.write_text(TEXT)
    with page.open() as source:
        command = [sys.executable, "-m", "jsonmill", "schema", "-", "--html", page]
        result = subprocess.run(command, stdin=source, capture_output=True, text=True)
    assert "is an input" in result.stderr and page.read_text() == TEXT


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("name", ["first.jsonl", "first.jsonl.gz"])
def test_a_file_of_another_kind_is_left(writer, name):
    Path(name).write_text(TEXT)
    assert_refused(f"{writer} {name} in", "is left as it is")


@pytest.mark.parametrize(
    ("writer", "name"),
    [(WRITERS[0], "a[1].html"), (WRITERS[2], "v.txt"), (WRITERS[2], "memory://v[1]/v.txt.gz")],
)
def test_an_earlier_output_is_replaced(writer, name):
    assert [run(f"{writer} {name} in").exit_code for _ in range(2)] == [0, 0]


def test_one_output_does_not_replace_another():
    assert_refused("train in --label y -o a.html --html ./a.html", "two outputs")


def test_a_data_set_that_is_read_is_not_replaced():
    run("extract in -o set")
    os.symlink("set", "link")
    assert_refused("extract in --extractor link -o set", "is an input")
    assert_refused("extract set/manifest.json -o set", "is an input")


@pytest.mark.parametrize("content", ["[]", "{'a': 1}\n{'a': 2}\n"])
@pytest.mark.parametrize(
    "command",
    [
        "schema",
        "train --label y",
        f"predict {MODEL}",
        f"explain {MODEL}",
        "extract -o set",
        "extract -o set --extractor e.jm",
        "extract -o new --extractor e.jm",
        "glove --path text -o v.txt",
    ],
)
def test_a_command_that_handled_no_document_fails(command, content):
    jm.save(extractor := jm.ExtractDict({"n": jm.ExtractScalar()}), "e.jm")
    jm.write_dataset(extractor, DOCS, "set")
    Path("none.json").write_text(content)
    assert_refused(f"{command} none.json --on-error skip", "Error")


def options_of_one_value():
    for name in main.list_commands(None):
        for option in main.get_command(None, name).params:
            if isinstance(option, click.Option) and not (option.multiple or option.is_flag):
                yield name, option.opts[0], option.opts[-1]


def test_a_repeated_option_is_refused():
    for name, first, second in options_of_one_value():
        result = run(f"{name} {first} 1 in {second}=2")
        assert result.exit_code == 2 and f"{second} may be given only once" in result.stderr


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train in --label y --test ./in/deep/a.jsonl", "in both FILES and --test"),
        ("train in --label y --test b.jsonl c.jsonl", "--test takes one file"),
        ("schema in --diff b.jsonl c.jsonl", "--diff takes one file"),
    ],
)
def test_files_to_compare_with_do_not_join_the_others(line, cause):
    for name in ("b.jsonl", "c.jsonl"):
        Path(name).write_text(TEXT)
    assert_refused(line, cause)
    assert run("schema --diff b.jsonl in c.jsonl").exit_code == 0


def test_anomalies_in_a_wrapper_get_the_option_to_use():
    Path("page.json").write_text(json.dumps({"rows": DOCS}))
    assert_refused("anomalies page.json", "--at")


def test_a_binary_column_that_is_not_read_stops_no_command():
    pq.write_table(pa.Table.from_pylist([doc | {"shape": b"\xff"} for doc in DOCS]), "a.parquet")
    for line in (
        "extract a.parquet --keep n -o set",
        "anomalies a.parquet --drop shape",
        "train a.parquet --label y --drop shape --learners linear --holdout 0 -o model.jm",
        "drift model.jm a.parquet",
    ):
        assert run(line).exit_code == 0, line
    assert not jm.load("model.jm").drift(jm.read("a.parquet"))


def test_what_only_looks_like_a_repeat_is_taken():
    assert run("extract in -o set --drop n --drop y --keep-input --keep-input").exit_code == 0
    assert "only once" not in run("schema in --at --at").stderr
