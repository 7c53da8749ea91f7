"""``predict MODEL -`` in a pipeline."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from jsonmill.cli import main

MODEL = str(Path(__file__).parents[1] / "storage/fixtures/classifier.jm")
DOCS = [{"host": f"né{n}", "flows": [{"port": 53, "size": n}]} for n in range(3)]
LINES = "".join(f"{json.dumps(doc)}\n" for doc in DOCS)


def test_each_line_is_answered_before_the_next_is_written():
    command = [sys.executable, "-m", "jsonmill", "predict", MODEL, "-", "--id", "host"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for doc in DOCS:
            process.stdin.write(f"{json.dumps(doc)}\n".encode())
            process.stdin.flush()
            assert json.loads(process.stdout.readline())["id"] == doc["host"]
    assert process.returncode == 0


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        (LINES.encode("utf-8-sig"), []),
        (LINES.encode("utf-16"), []),
        (LINES.strip(), []),
        (json.dumps(DOCS) + "\n", []),
        (json.dumps(DOCS, indent=2), []),
        ("\n".join(json.dumps(doc, indent=2) for doc in DOCS), []),
        (json.dumps({"rows": DOCS}) + "\n", ["--at", "rows"]),
        ('ut": 1}\n' + LINES, ["--on-error", "skip"]),
    ],
    ids=range(8),
)
def test_standard_input_has_the_layouts_of_a_file(content, flags):
    arguments = ["predict", MODEL, "-", "--id", "host", *flags]
    result = CliRunner().invoke(main, arguments, input=content, catch_exceptions=False)
    found = [json.loads(line)["id"] for line in result.stdout.splitlines()]
    assert found == [doc["host"] for doc in DOCS]
    assert ("line 1" in result.stderr) == ("skip" in flags)


def test_a_broken_line_is_named():
    result = CliRunner().invoke(main, ["predict", MODEL, "-"], input=LINES + "{]\n")
    assert result.exit_code == 1 and "<stdin>, line 4" in result.stderr
