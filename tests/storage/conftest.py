import gzip
import json
import subprocess
import sys

import pytest

import jsonmill as jm


@pytest.fixture(scope="session")
def docs():
    """Documents of about 4 kB, so that they fill a dozen chunks."""
    return [
        {
            "n": n,
            "name": f"né {n}" if n % 5 else None,
            "flows": [{"port": 53 + i % 2, "tags": ["a", "bc"][: i % 3]} for i in range(n % 7)],
            "y": n % 3,
            "pad": "x" * 3500,
        }
        for n in range(3000)
    ]


@pytest.fixture(scope="session")
def extractor():
    flow = {"port": jm.ExtractCategorical([53]), "tags": jm.ExtractArray(jm.ExtractString())}
    fields = {"n": jm.ExtractScalar(), "name": jm.ExtractString()}
    return jm.ExtractDict({**fields, "flows": jm.ExtractArray(jm.ExtractDict(flow))})


@pytest.fixture(scope="session")
def inputs(docs, tmp_path_factory):
    """A folder with the documents in all.jsonl.gz, and again in parts/0.jsonl to parts/6.jsonl."""
    folder = tmp_path_factory.mktemp("inputs")
    lines = [json.dumps(doc) + "\n" for doc in docs]
    (folder / "all.jsonl.gz").write_bytes(gzip.compress("".join(lines).encode(), 1))
    (folder / "parts").mkdir()
    for number in range(7):
        (folder / f"parts/{number}.jsonl").write_text("".join(lines[number * 450 :][:450]))
    return folder


@pytest.fixture
def python(tmp_path):
    """Runs code in a new process, in the test's folder."""

    def run(code, *arguments):
        command = [
            sys.executable,
            "-c",
            f"import sys, jsonmill as jm\n{code}",
            *map(str, arguments),
        ]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)

    return run
