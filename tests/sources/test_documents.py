"""What may be passed as documents."""

import gc
import io
import pathlib
import subprocess
import sys

import numpy as np
import pytest

import jsonmill as jm
from jsonmill.sources.documents import as_source
from jsonmill.sources.source import each_column

DOCUMENTS = [{"n": n, "tags": [{"t": f"x{n % 3}"}] * (n % 4), "s": {"a": n / 2}} for n in range(30)]


def assert_same(data, documents):
    extractor = jm.suggest_extractor(jm.infer_schema(documents))
    assert jm.suggest_extractor(jm.infer_schema(data)) == extractor
    assert extractor.batch(data, strict=True) == extractor.batch(documents)


@pytest.mark.parametrize(
    "slip, remedy",
    [
        ({"a": 1}, r"\[doc\]"),
        ("a.json", r"jm\.read\(path\)"),
        (b"{}", r"jm\.read\(path\)"),
        (pathlib.Path("a.json"), r"jm\.read\(path\)"),
        (io.StringIO("{}"), r"jm\.read\(file\)"),
        (None, "iterable of documents"),
        (np.float64(1), "iterable of documents"),
    ],
)
def test_slips_name_their_remedy(slip, remedy):
    with pytest.raises(TypeError, match=remedy):
        as_source(slip)


def test_an_iterator_is_read_once():
    source = as_source(iter(DOCUMENTS))
    assert not source.reiterable
    assert list(source) == DOCUMENTS
    with pytest.raises(jm.ReadError, match="used up"):
        list(source)


@pytest.mark.parametrize(
    "kind", [list, tuple, np.array, lambda each: dict(enumerate(each)).values()]
)
@pytest.mark.parametrize("documents", [[], DOCUMENTS[:1], DOCUMENTS * 2000], ids=len)
def test_collections(kind, documents):
    source = as_source(kind(documents))
    assert source.reiterable
    assert list(source) == documents
    assert [
        each for part in source.parts() for c in part.columns() for each in c.to_list()
    ] == documents


def test_large_documents_make_short_chunks():
    small, large = (next(as_source([{"a": "x" * size}] * 5000).columns()) for size in (10, 100_000))
    assert len(large) < 20 < 1000 < len(small)


def test_fingerprints_follow_content():
    def fingerprint(documents):
        return next(as_source(documents).parts()).fingerprint()

    shared = {"a": 1}
    assert fingerprint([shared, shared]) == fingerprint([{"a": 1}, {"a": 1}])
    assert len({fingerprint([{"a": each}]) for each in (1, True, "1", 2**70, "\ud83d", print)}) == 6
    assert fingerprint([lambda: 1]) != fingerprint([lambda: 1])


@pytest.mark.parametrize("enabled", [True, False])
def test_the_collector_is_paused_only_during_work(enabled):
    source = as_source(DOCUMENTS * 300)
    try:
        gc.enable() if enabled else gc.disable()
        states = [
            (during, gc.isenabled()) for during in each_column(source, lambda _: gc.isenabled())
        ]
        assert len(states) > 1
        assert set(states) == {(False, enabled)}
        with pytest.raises(ZeroDivisionError):
            list(each_column(source, lambda _: 1 / 0))
        assert gc.isenabled() == enabled
    finally:
        gc.enable()


def test_no_heavy_library_is_imported(tmp_path):
    (tmp_path / "a.json").write_text("1")
    code = (
        "import sys, jsonmill as jm; jm.infer_schema(jm.read(sys.argv[1])); jm.infer_schema((1,));"
        "print(*sys.modules.keys() & {'pandas', 'polars', 'pyarrow', 'datasets', 'joblib'})"
    )
    assert not subprocess.check_output([sys.executable, "-c", code, tmp_path / "a.json"]).strip()


def test_pandas():
    pd = pytest.importorskip("pandas")
    pa = pytest.importorskip("pyarrow")
    table = pa.Table.from_pylist(DOCUMENTS)
    for frame in (
        pd.DataFrame(DOCUMENTS),
        table.to_pandas(),
        table.to_pandas(types_mapper=pd.ArrowDtype),
    ):
        assert_same(frame, DOCUMENTS)
        assert_same(frame.iloc[::-2], DOCUMENTS[::-2])
        assert_same(frame["tags"], [each["tags"] for each in DOCUMENTS])
    with pytest.raises(jm.ReadError, match="several columns named '1'"):
        as_source(pd.DataFrame([[1, 2]], columns=[1, "1"]))
    assert_same(
        pa.table(pd.DataFrame(DOCUMENTS).iloc[[7, 2, 3]]), [DOCUMENTS[n] for n in (7, 2, 3)]
    )
    assert list(as_source(pd.DataFrame(index=[5, 6]))) == [{}, {}]


def test_pandas_cells_are_not_altered():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame(
        {
            7: [1.5, np.nan],
            "when": pd.to_datetime(["2024-01-02 03:04:05", None]),
            "kind": pd.Categorical(["a", "b"]),
            "count": pd.array([None, 2**62 + 1], "Int64"),
        }
    )
    rows = [
        {"7": 1.5, "when": "2024-01-02T03:04:05", "kind": "a"},
        {"kind": "b", "count": 2**62 + 1},
    ]
    assert list(as_source(frame)) == rows
    for cells in ([1, "x"], [True, 1], [{"a": None}, {"b": 1}], [2**53 + 1, 0.5], [["x"], "yz"]):
        read = list(as_source(frame.assign(x=pd.Series(cells, dtype=object))))
        assert repr(read) == repr([{**row, "x": cell} for row, cell in zip(rows, cells)])


def test_polars():
    pl = pytest.importorskip("polars")
    frame = pl.DataFrame(DOCUMENTS)
    assert_same(frame, DOCUMENTS)
    assert_same(frame[3:9]["tags"], [each["tags"] for each in DOCUMENTS[3:9]])
    mixed = pl.DataFrame(
        [pl.Series("a", [1, "x"], pl.Object), pl.Series("b", ["y", None], pl.Categorical)]
    )
    assert list(as_source(mixed)) == [{"a": 1, "b": "y"}, {"a": "x"}]
    with pytest.raises(TypeError, match="collect"):
        as_source(frame.lazy())


def test_hugging_face_datasets():
    datasets = pytest.importorskip("datasets")
    data = datasets.Dataset.from_list(DOCUMENTS)
    for view in (
        data,
        data.select([5, 3, 3, 20]),
        data.shuffle(seed=0),
        data.filter(lambda row: row["n"] % 2),
        data.with_format(None, columns=["n", "s"]),
        data.with_transform(lambda rows: {"m": [-n for n in rows["n"]]}),
        data.to_iterable_dataset(3).filter(lambda row: row["n"] % 2).skip(2),
        data.to_iterable_dataset().map(lambda row: {"m": row["n"] or "none"}),
        data.shuffle(seed=1)["tags"],
    ):
        assert list(as_source(view)) == list(view)
        assert_same(view, list(view))
    with pytest.raises(TypeError, match=r"choose a split, as in data\['train'\]"):
        as_source(datasets.DatasetDict(train=data))
