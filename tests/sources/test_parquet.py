"""Parquet files give the rows that were written, or an error."""

import datetime

import pytest

import jsonmill as jm
from jsonmill.sources.documents import as_source

pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.parquet"


def test_a_page_that_fails_its_checksum(path):
    pq.write_table(pa.table({"a": ["north"]}), path, compression="none", write_page_checksum=True)
    path.write_bytes(path.read_bytes().replace(b"north", b"south"))
    with pytest.raises(jm.ReadError, match="checksum"):
        list(jm.read(path, on_error="skip"))


def test_old_timestamps_of_any_year(path):
    times = [datetime.datetime(1, 1, 1), datetime.datetime(9999, 12, 31, 1, 2, 3, 456789)]
    pq.write_table(pa.table({"a": [times]}), path, use_deprecated_int96_timestamps=True)
    assert list(jm.read(path)) == [{"a": [each.isoformat() for each in times]}]


def test_a_file_of_hive_has_no_suffix(tmp_path):
    pq.write_table(pa.table({"a": [1]}), tmp_path / "000000_0")
    assert list(jm.read(tmp_path)) == [{"a": 1}]


def test_a_pandas_frame_and_its_file_agree(path, in_new_process):
    pd = pytest.importorskip("pandas")
    columns = {"when": pd.PeriodIndex(["2024Q1", None], freq="Q"), "span": pd.interval_range(0, 2)}
    frame = pd.DataFrame(columns, pd.MultiIndex.from_tuples(["ab", "cd"], names=["key", None]))
    frame.to_parquet(path)
    rows = [{"when": "2024Q1", "span": {"left": 0, "right": 1}}, {"span": {"left": 1, "right": 2}}]
    for documents in (frame, frame.astype(object), pa.table(frame), jm.read(path)):
        assert list(as_source(documents)) == rows
    in_new_process(f"import jsonmill as jm; assert list(jm.read('a.parquet')) == {rows}")


def test_integers_of_128_bits_from_polars(path):
    pl = pytest.importorskip("polars")
    rows = [{"a": 2**100 + 1, "b": [-(2**100)]}, {"a": -1, "b": []}]
    frame = pl.DataFrame(rows, {"a": pl.Int128, "b": pl.List(pl.Int128)})
    frame.write_parquet(path)
    with pytest.raises(jm.ReadError, match=r"Int128; pass polars\.read_parquet"):
        list(jm.read(path))
    assert list(as_source(pl.read_parquet(path))) == rows
