"""A fault of numba's cache costs a compilation, and nothing else."""

import runpy
import shutil

import pytest
from numba.core import config

SOURCE = "from jsonmill.tree.jit import kernel\n@kernel\ndef double(x): return x + x"


@pytest.fixture
def compiled(tmp_path, monkeypatch):
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "source.py").write_text(SOURCE)
    return lambda: runpy.run_path(str(tmp_path / "source.py"), run_name=__name__)["double"]


def flipped(content):
    return content[:300] + bytes(byte ^ 1 for byte in content[300:340]) + content[340:]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("harm", [lambda content: b"", lambda content: content[:50], flipped])
def test_damage_is_mended(compiled, tmp_path, suffix, harm):
    compiled()(1)
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(harm(file.read_bytes()))
    assert compiled()(2) == 4
    assert (again := compiled())(3) == 6 and again.stats.cache_hits


def test_an_entry_under_another_name_is_not_run(compiled, tmp_path):
    assert [compiled()(x) for x in (1, 0.25)] == [2, 0.5]
    shutil.copy(*sorted(tmp_path.rglob("*.nbc")))
    assert compiled()(0.25) == 0.5


def test_a_cache_that_cannot_be_written(compiled, tmp_path):
    double = compiled()
    shutil.rmtree(tmp_path / "cache")
    (tmp_path / "cache").touch()
    assert double(2) == 4
