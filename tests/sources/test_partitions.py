"""Folders named key=value give fields."""

import json

import fsspec
import pytest
from click.testing import CliRunner

import jsonmill as jm
from jsonmill.cli import main

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")

COUNTRIES = ["CZ", "a/b=c d+é%20", "", None]
ROWS = [{"id": n, "country": COUNTRIES[n % 4], "year": 2020 + n % 3} for n in range(48)]


@pytest.fixture
def hive(tmp_path):
    folder = tmp_path / "run=1" / "hive"
    pq.write_to_dataset(pa.Table.from_pylist(ROWS), folder, partition_cols=["country", "year"])
    return folder


@pytest.fixture(params=["parquet", "json"])
def write(request, tmp_path):
    def write(folder, rows=({"id": 1},)):
        (tmp_path / folder).mkdir(parents=True)
        path = tmp_path / folder / f"part=0.{request.param}"
        if request.param == "parquet":
            pq.write_table(pa.Table.from_pylist(list(rows)), path)
        else:
            path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return path

    return write


def test_rows_are_those_that_pyarrow_reads(hive):
    rows = list(jm.read(hive))
    assert rows == list(jm.read(f"{hive}/")) == list(jm.read(hive / "**" / "*.parquet"))
    assert sorted(pq.read_table(hive).to_pylist(), key=lambda row: row["id"]) == ROWS
    assert sorted(({"country": None} | row for row in rows), key=lambda row: row["id"]) == ROWS


@pytest.mark.parametrize(
    "source, keys",
    [
        ("", "abc"),
        ("a=1", "bc"),
        ("a=1/b=2/plain/c=3", ""),
        ("a=*", "abc"),
        ("a=1/*/plain/c=3/*", "bc"),
        ("a=1/b=2/**/part*", "c"),
        ("a=1/../a=1/b=?", "bc"),
        ("a=1/b=2/plain/c=3/*", ""),
    ],
)
def test_only_folders_below_what_was_named_count(source, keys, write, tmp_path, monkeypatch):
    file = write("top=0/a=1/b=2/plain/c=3")
    monkeypatch.chdir(tmp_path / "top=0")
    fields = {key: "abc".index(key) + 1 for key in keys}
    assert list(jm.read(f"./{source}")) == [{"id": 1} | fields]
    assert list(jm.read(file)) == [{"id": 1}]


@pytest.mark.parametrize(
    "texts, values",
    [
        (["-3", "0", "9007199254740993"], [-3, 0, 9007199254740993]),
        (["1", "__HIVE_DEFAULT_PARTITION__"], [1, None]),
        (["007", "8"], ["007", "8"]),
        (["1", "2.5"], ["1", "2.5"]),
        (["-0", "0"], ["-0", "0"]),
        (["1", "9" * 19], ["1", "9" * 19]),
        (["%C3%A9+%2F", "%ff", "100%"], ["é+/", "\\xff", "100%"]),
    ],
)
def test_values(texts, values, write, tmp_path):
    for text in texts:
        write(f"my%20key={text}")
    assert [row.get("my key") for row in jm.read(tmp_path)] == values


def test_a_key_has_one_kind_in_all_the_sources_of_a_call(write, tmp_path):
    write("a/k=1"), write("b/k=x")
    assert list(jm.read([tmp_path / "a", tmp_path / "b"], at="k")) == ["1", "x"]


def test_what_the_file_holds_wins(write, tmp_path):
    write("k=1", [{"k": "own"}, {"k": None}])
    assert [row.get("k") for row in jm.read(tmp_path)] == ["own", None]


def test_a_path_is_followed_after_the_fields_are_added(write, tmp_path):
    write("k=x", [{"rows": [{"a": 1}]}])
    assert list(jm.read(tmp_path, at="k")) == ["x"]
    assert list(jm.read(tmp_path, at="rows")) == [{"a": 1}]


def test_a_url_and_documents_that_are_not_objects():
    fsspec.filesystem("memory").pipe("/test-partitions/k=1/a.jsonl", b"{}\n[{}]\n2")
    for url in ("memory://test-partitions", "memory://test-partitions/*/*"):
        assert list(jm.read(url)) == [{"k": 1}, [{}], 2]


def test_workers_see_the_fields(hive):
    docs = jm.read(hive)
    extractor = jm.suggest_extractor(jm.infer_schema(docs, n_jobs=2))
    assert {"$.country", "$.year"} <= set(extractor.paths())
    assert extractor.batch(docs, n_jobs=2, strict=True) == extractor.batch(list(docs))


@pytest.mark.filterwarnings("ignore::jsonmill.LeakWarning")
def test_a_folder_can_hold_the_label(write, tmp_path):
    for country in ("CZ", "NZ"):
        write(f"hive/country={country}", [{"size": n + 0.5} for n in range(20)])
    folder, model = str(tmp_path / "hive"), str(tmp_path / "model.jm")
    arguments = ["train", folder, "--label", "country", "--epochs", "1", "-o", model]
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    assert list(jm.load(model).classes_) == ["CZ", "NZ"]


def test_a_data_set_is_written_anew_when_the_same_file_gets_other_fields(write, tmp_path):
    extractor = jm.ExtractDict({"id": jm.ExtractScalar(), "k": jm.ExtractCategorical([1, "1"])})
    file = write("in/k=1")

    def check(source):
        docs = jm.read(source)
        data = jm.write_dataset(extractor, docs, tmp_path / "out.ds")
        assert data[:] == extractor.batch(list(docs))

    check(file)
    check(tmp_path / "in")
    write("in/k=x")
    check(tmp_path / "in")
