"""Which files a folder or a glob stands for."""

import gzip
import os
import warnings
from pathlib import Path

import fsspec
import pytest
from fsspec.implementations.dirfs import DirFileSystem

import jsonmill as jm


@pytest.fixture(autouse=True)
def _in_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, content='{"n": 0}'):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)


def numbers(source):
    return [each["n"] for each in jm.read(source)]


class Bucket(DirFileSystem):
    """The current folder, with cached listings and no way into folders named private."""

    protocol, cachable = "bucket", False
    listings = {}  # noqa: RUF012

    def __init__(self):
        super().__init__(os.getcwd(), fsspec.filesystem("file"))

    def ls(self, path, detail=True, **options):
        if path.endswith("private"):
            raise PermissionError(13, "Forbidden", path)
        return self.listings.setdefault((self.path, path), super().ls(path, detail))

    def invalidate_cache(self, path=None):
        self.listings.clear()


fsspec.register_implementation("bucket", Bucket, clobber=True)


@pytest.mark.parametrize("pattern", ["in", "in/**/*.json", "in/*/*/*.json", "i*"])
def test_a_folder_that_cannot_be_listed_is_an_error(pattern):
    write("in/a/b/1.json"), write("in/a/private/2.json")
    with pytest.raises(PermissionError, match="private"):
        jm.read(f"bucket://{pattern}", on_error="skip")


def test_a_folder_that_is_not_needed_is_not_listed():
    write("in/a/1.json"), write("in/a/private/2.json"), write("in/b/.private/3.json")
    assert numbers("bucket://in/*/*.json") == [0]


@pytest.mark.parametrize("pattern", ["in", "in/*.json"])
def test_each_call_lists_anew(pattern):
    for count in (1, 2):
        write(f"in/{count}.json")
        assert numbers(f"bucket://{pattern}") == [0] * count


@pytest.mark.parametrize("pattern", ["in", "in/**/*.json", "in/*/*", "in/*", "in/**"])
def test_wildcards_pass_over_what_is_hidden(pattern):
    write("in/day/a.json", '{"n": 1}')
    for name in (".git/a.json", "_temporary/a.json", "day/.a.json", "day/_committed_1"):
        write(f"in/{name}")
    assert numbers(pattern) == [1]
    assert numbers("in/_*/*.json") == numbers("in/.git/*") == numbers("*/.git/a.json") == [0]


def test_files_with_no_suffix_or_a_rotated_one_are_read():
    names = ["a.json", "a.json-20240102", "a.json.1", "a.jsonl.2.gz", "b.json.gz.3", "c", "d.gz"]
    for number, name in enumerate(names):
        text = b'{"n": %d}' % number
        write(f"in/{name}", gzip.compress(text) if ".gz" in name else text)
    write("in/_SUCCESS", ""), write("in/README.md", "# Data"), write("in/LICENSE", "MIT")
    jm.save(jm.ExtractScalar(), "in/saved.jm")
    with warnings.catch_warnings(action="error"):
        assert numbers("in") == list(range(len(names)))


def test_other_files_that_seem_to_be_data_are_named():
    write("in/a.json"), write("in/app.log"), write("in/part-1", "7\n8\n"), write("out/b.json")
    Path("in/linked").symlink_to(Path("out").absolute())
    with pytest.warns(jm.SkippedWarning, match=r"app\.log, .*linked, .*part-1"):
        assert numbers("in") == [0]


@pytest.mark.parametrize(
    "mark, name",
    [
        ("_delta_log/0.json", "Delta Lake"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("metadata/v1.metadata.json", "Iceberg"),
    ],
)
def test_a_table_with_a_log_is_refused_however_it_is_reached(mark, name):
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    write(f"lake/t/{mark}")
    os.makedirs("lake/t/data/k=1")
    files = [f"lake/t/data/k=1/{n}.parquet" for n in range(2)]
    for file in files:
        pq.write_table(pa.table({"n": [1]}), file)
    for source in ("lake", "lake/t", "lake/t/data/k=1", "lake/**/*.parquet", files):
        with pytest.raises(jm.ReadError, match=name):
            jm.read(source)
    assert numbers(files[0]) == [1]


def test_a_delta_table_is_read_as_the_refusal_says():
    pa, delta = pytest.importorskip("pyarrow"), pytest.importorskip("deltalake")
    for values in ([1, 2], [3]):
        delta.write_deltalake("t", pa.table({"n": values}), mode="overwrite")
    with pytest.raises(jm.ReadError, match=r"DeltaTable\(path\)\.to_pyarrow_dataset\(\)"):
        jm.read("t")
    assert jm.infer_schema(delta.DeltaTable("t").to_pyarrow_dataset()).count == 1


def test_names_of_files_are_not_documents():
    write("a.jsonl")
    for names in (["a.jsonl"], ["a.jsonl"] * 20, Path().glob("*"), ("s3://b/a.json.gz",)):
        with pytest.raises(TypeError, match=r"jm\.read\(names\)"):
            jm.ExtractString().batch(names)
    assert jm.infer_schema(["a.jsonl", "no such.json"]).count == 2
