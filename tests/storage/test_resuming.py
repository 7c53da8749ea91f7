"""A shard is kept only if all the code that made it is the same."""

import sys
import types

import pytest

import jsonmill as jm

PROGRAM = """
import functools, os, re, sys
import jsonmill as jm
{code}
class Scaled(jm.Extractor):
    def extract(self, column):
        numbers = column.numbers()[0]
        print(*numbers.astype(int), end=" ")
        return jm.ArrayNode(numbers * factor())
data = jm.write_dataset(Scaled(), jm.read(["a.jsonl", "b.jsonl"]), "set", shard_bytes=1)
"""
COMPARABLE = [
    "def factor(): return X",
    "K = {'k': [X]}\ndef factor(): return sum(k for k in K['k'])",
    "def factor(k=X): return k",
    "factor = (lambda k: lambda: k)(X)",
    "factor = functools.partial(int, X)",
    "@functools.cache\ndef factor(): return X",
    "class C:\n k = X\n @property\n def p(self): return self.k\ndef factor(): return C().p",
    "class C:\n def m(self): return X\nfactor = C().m",
    "class C:\n @classmethod\n def m(cls): return X\ndef factor(): return C.m()",
    "P = re.compile('X')\ndef factor(): return int(P.pattern)",
    "import helper\ndef factor(): return helper.k",
    "def factor():\n from helper import k\n return k",
]
OPAQUE = ["def factor(): return int(os.environ['FACTOR'])"]


@pytest.mark.parametrize("code", COMPARABLE + OPAQUE)
@pytest.mark.parametrize("factor", [1, 2])
def test_resuming_after_an_edit(code, factor, tmp_path, monkeypatch, capsys):
    def run(k, last):
        (tmp_path / "b.jsonl").write_text(last)
        helper, names = types.ModuleType("helper"), {"__name__": "job"}
        helper.k = k
        monkeypatch.setitem(sys.modules, "helper", helper)
        monkeypatch.setenv("FACTOR", str(k))
        exec(PROGRAM.format(code=code.replace("X", str(k))), names)
        return names["data"]

    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.jsonl").write_text("5\n6\n")
    with pytest.raises(jm.ReadError):
        run(1, "7\n{\n")
    capsys.readouterr()
    assert run(factor, "7\n8\n")[:].data.ravel().tolist() == [n * factor for n in (5, 6, 7, 8)]
    was_kept = "5" not in capsys.readouterr().out
    assert was_kept == (factor == 1 and code in COMPARABLE)
