"""Arrow data gives the same documents, schemas and nodes as JSON."""

import datetime as dt
import pickle
import uuid
from collections import Counter
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jsonmill as jm
from jsonmill.columns.objects import ObjectColumn
from jsonmill.sources.documents import as_source

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")
pc = pytest.importorskip("pyarrow.compute")


def views(column):
    """Everything that schemas and extractors can see of a column, to any depth."""
    kinds = dict(column.kinds())
    seen = {"length": len(column), "kinds": kinds, "values": column.to_list()}
    seen["rows"] = {kind: column.positions(kind).tolist() for kind in kinds}
    seen["numbers"] = [each.tolist() for each in column.numbers()]
    strings, present = column.strings()
    seen["strings"] = strings, present.tolist()
    categories = ["a", True, 0, 2**63 + 1]
    for kind in sorted(kinds.keys() & {"boolean", "number", "string"}):
        column.count_values(kind, counts := Counter())
        seen[kind] = list(counts.items())
        categories += list(counts)[:2]
    seen["codes"] = [each.tolist() for each in column.codes(categories)]
    seen["only"] = [column.only(kind).to_list() for kind in ("string", "object")]
    items, offsets = column.items()
    seen["items"] = views(items) if "array" in kinds else items.to_list(), offsets.tolist()
    keys = sorted(column.key_counts())
    seen["keys"] = dict(column.key_counts())
    seen["absent"] = column.field("absent").to_list()
    seen["fields"] = [views(field) for field in column.fields(keys)]
    for exclude in ([], keys[:1]):
        names, values, offsets = column.entries(exclude)
        seen[f"entries {exclude}"] = names.to_list(), values.to_list(), offsets.tolist()
        seen[f"sorted {exclude}"] = [e.to_list() for e in column.entries(exclude, by_key=True)[:2]]
    return seen


def assert_same(array, documents):
    (column,) = as_source(array).columns()
    assert views(column) == views(ObjectColumn(documents))


SCALARS = [
    (pa.bool_(), st.booleans()),
    (pa.int8(), st.integers(-128, 127)),
    (pa.int64(), st.integers(-(2**63), 2**63 - 1)),
    (pa.uint64(), st.integers(2**63, 2**63 + 3)),
    (pa.float16(), st.floats(width=16)),
    (pa.float32(), st.floats(width=32)),
    (pa.float64(), st.floats()),
    (pa.string(), st.text(max_size=3)),
    (pa.large_string(), st.sampled_from(["a", "", "12.5", "ключ"])),
    (pa.string_view(), st.text(max_size=20)),
    (pa.dictionary(pa.int32(), pa.string()), st.sampled_from("abc")),
    (pa.null(), st.none()),
]
KEYS = st.sampled_from(["a", "b", "c.d", "", "ключ"])


def as_json(value):
    return None if isinstance(value, float) and not np.isfinite(value) else value


def lists(children):
    makers = st.sampled_from([pa.list_, pa.large_list, pa.list_view, pa.large_list_view])
    return st.builds(
        lambda make, child: (make(child[0]), st.lists(st.none() | child[1], max_size=3)),
        makers,
        children,
    )


def structs(children):
    def struct(fields):
        values = {key: each[1].filter(lambda v: v is not None) for key, each in fields.items()}
        values = {key: values[key] for key in fields if fields[key][0] != pa.null()}
        objects = st.fixed_dictionaries({}, optional=values)
        in_order = objects.map(lambda each: {key: each[key] for key in fields if key in each})
        return pa.struct({key: each[0] for key, each in fields.items()}), in_order

    return st.dictionaries(KEYS, children, min_size=1, max_size=3).map(struct)


def maps(children):
    return children.map(
        lambda child: (
            pa.map_(pa.string(), child[0]),
            st.dictionaries(KEYS, st.none() | child[1], max_size=3),
        )
    )


def cleaned(value):
    if isinstance(value, dict):
        return {key: cleaned(each) for key, each in value.items()}
    return list(map(cleaned, value)) if isinstance(value, list) else as_json(value)


TYPED = st.recursive(
    st.sampled_from(SCALARS), lambda c: lists(c) | structs(c) | maps(c), max_leaves=4
)


@st.composite
def arrays(draw):
    """A sliced, chunked array of any type, and its documents."""
    type_, values = draw(TYPED)
    documents = draw(st.lists(values | st.none(), min_size=3, max_size=9))
    whole, cut = pa.array(documents, type_), draw(st.integers(1, len(documents) - 1))
    return pa.chunked_array([whole[1:cut], whole[cut:]]), cleaned(documents[1:])


@given(arrays())
def test_every_view_is_as_of_python_objects(case):
    assert_same(*case)


@given(arrays())
def test_same_extractor_and_nodes(case):
    array, documents = case
    documents = [{"id": 1, **({} if each is None else {"x": each})} for each in documents]
    table = pa.table({"id": [1] * len(array), "x": array})
    extractor = jm.suggest_extractor(jm.infer_schema(documents))
    assert extractor.batch(table, strict=True) == extractor.batch(documents)
    assert jm.suggest_extractor(jm.infer_schema(table)) == extractor


MOMENTS = [dt.datetime(2024, 1, 2, 3, 4, 5), None, dt.datetime(1969, 7, 1, 0, 0, 0, 120000)]
DECIMALS = [Decimal("0.1"), None, Decimal("9007199254740993.0"), Decimal("-1234567.7")]


@pytest.mark.parametrize(
    "array",
    [
        pa.array(MOMENTS[:2], pa.timestamp("s")),
        *(pa.array(MOMENTS, pa.timestamp(unit)) for unit in ("ms", "us", "ns")),
        *(pa.array(MOMENTS, pa.timestamp("ms", zone)) for zone in ("UTC", "Europe/Prague")),
        pa.array(MOMENTS, pa.timestamp("ns", "-03:30")),
        *(pa.array([dt.date(2024, 1, 2), None], type_) for type_ in (pa.date32(), pa.date64())),
        pa.array([dt.time(1, 2, 3), dt.time(0, 0, 0, 5000), None], pa.time32("ms")),
        pa.array([dt.timedelta(seconds=1.5), None], pa.duration("us")),
        pa.array(DECIMALS, pa.decimal128(20, 1)),
        pa.array(DECIMALS, pa.decimal256(50, 9)),
        pa.array([[1, 2], None, [3, None], [5, 6]], pa.list_(pa.int8(), 2))[1:],
        pa.array([[(7, "x")], None, [(8, "y"), (-1, None)]], pa.map_(pa.int8(), pa.string())),
        pa.DictionaryArray.from_arrays([0, 1, None, 2], pa.array(["b", None, "a"])),
        pc.run_end_encode(pa.array(["a", "a", None, "b"]))[1:],
        pa.array([uuid.UUID(int=5).bytes, None], pa.uuid()),
        pa.array([1, 0, None], pa.bool8()),
        pa.UnionArray.from_sparse(
            pa.array([0, 1], "int8"), [pa.array([1, 2]), pa.array(["a", "b"])]
        ),
        pa.FixedShapeTensorArray.from_numpy_ndarray(np.eye(2)),
    ],
    ids=lambda array: str(array.type)[:40],
)
def test_other_types_read_as_their_python_values_do(array):
    values = array.to_pylist()
    if pa.types.is_map(array.type):
        values = [each and {str(key): value for key, value in each} for each in values]
    values = ObjectColumn(values).to_list()
    assert_same(array, values)
    nested = pa.StructArray.from_arrays([array], ["a"], mask=pa.array(np.arange(len(array)) == 0))
    assert_same(nested, [None, *({} if each is None else {"a": each} for each in values[1:])])


def test_json_text_columns_are_parsed():
    assert_same(pa.array(['{"a": [1]}', None, '"x"'], pa.json_()), [{"a": [1]}, None, "x"])
    with pytest.raises(jm.ReadError, match="Arrow column of JSON text"):
        list(as_source(pa.array(["{"], pa.json_())))


def test_what_lies_under_a_null_is_not_read():
    hidden, offsets = pa.array([False, True, False]), pa.array([0, 1, 2, 3], pa.int32())
    values, keys = pa.array([1, 2, 3]), pa.array(["a", "b", "c"])
    assert_same(pa.ListArray.from_arrays(offsets, values, mask=hidden), [[1], None, [3]])
    assert_same(
        pa.StructArray.from_arrays([values], ["a"], mask=hidden), [{"a": 1}, None, {"a": 3}]
    )
    assert_same(
        pa.MapArray.from_arrays(offsets, keys, values, mask=hidden), [{"a": 1}, None, {"c": 3}]
    )


def test_the_last_of_a_repeated_key_counts():
    array = pa.array([[("a", 1), ("a", 2)], [("a", 3)]], pa.map_(pa.string(), pa.int8()))
    assert_same(array, [{"a": 2}, {"a": 3}])


def test_entries_of_unlike_fields_keep_their_values():
    documents = [{"a": 2**53 + 1, "b": 0.5}, {"a": 1, "c": "x"}, {"d": {"e": 1}, "f": {"g": "y"}}]
    assert_same(pa.array(documents), documents)


def test_tables_batches_and_readers():
    documents = [{"a": number, "b": [{"c": "x"}]} for number in range(10)]
    table = pa.Table.from_pylist(documents)
    assert list(as_source(table)) == list(as_source(table.to_batches()[0])) == documents
    assert list(as_source(table[:0])) == []
    source = as_source(table.to_reader(3))
    assert not source.reiterable
    assert list(source) == documents
    with pytest.raises(jm.ReadError, match="used up"):
        list(source)
    with pytest.raises(jm.ReadError, match="several columns named 'a'"):
        list(as_source(table.rename_columns(["a", "a"])))


def test_a_part_of_a_large_table_travels_alone():
    table = pa.table({"a": np.arange(3 << 20)})
    parts = list(as_source(table).parts())
    assert len(parts) == 3
    assert len(pickle.dumps(parts[1])) < table.nbytes / 2
    numbers = [
        c.field("a").numbers()[0] for p in parts for c in pickle.loads(pickle.dumps(p)).columns()
    ]
    assert np.array_equal(np.concatenate(numbers), np.arange(3 << 20))
    assert len({part.fingerprint() for part in parts}) == 3
    assert parts[0].fingerprint() == next(as_source(table).parts()).fingerprint()


def test_parquet(tmp_path):
    documents = [{"id": n, "rows": [{"a": n}] * (n % 3)} for n in range(50)]
    path = tmp_path / "a.parquet"
    pq.write_table(pa.Table.from_pylist(documents), path, row_group_size=7)
    assert list(jm.read(path)) == list(jm.read(tmp_path)) == documents
    with path.open("rb") as file:
        assert list(jm.read(file)) == documents
    assert list(jm.read(path, at="rows")) == [row for each in documents for row in each["rows"]]
    with pytest.raises(jm.PathError, match=r"did you mean \$\.rows"):
        list(jm.read(path, at="row"))
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(jm.ReadError, match=r"a\.parquet cannot be read as Parquet"):
        list(jm.read(path))


def test_row_groups_are_parts(tmp_path):
    pq.write_table(pa.table({"a": np.arange(300_000)}), tmp_path / "a.pq", row_group_size=100_000)
    source = jm.read(tmp_path / "a.pq")
    assert len({part.fingerprint() for part in source.parts()}) == 3
    numbers = [column.field("a").numbers()[0] for column in source.columns()]
    assert np.array_equal(np.concatenate(numbers), np.arange(300_000))


def without_nulls(value):
    if isinstance(value, dict):
        return {key: without_nulls(each) for key, each in value.items() if each is not None}
    return list(map(without_nulls, value)) if isinstance(value, list) else value


@pytest.mark.parametrize(
    "name", ["mutagenesis", "recipes", "musk1", "earthquakes", "fhir_encounters"]
)
def test_real_data_from_parquet(name, data_folder, tmp_path):
    documents = without_nulls(list(jm.read(data_folder / f"{name}.jsonl.gz")))
    table = pa.Table.from_struct_array(pa.array(documents))
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=70)
    parquet = jm.read(tmp_path / "a.parquet")
    extractor = jm.suggest_extractor(jm.infer_schema(documents))
    assert extractor.batch(parquet, strict=True) == extractor.batch(documents)
    assert jm.suggest_extractor(jm.infer_schema(parquet)) == extractor


def test_the_node_of_a_map_does_not_depend_on_the_order_of_its_keys():
    docs = [{"é": 1, "b": 2}, {"a": 3, "b": 4, "é": 5}]
    extractor = jm.ExtractMap(jm.ExtractString(), jm.ExtractScalar())
    expected = extractor.batch(docs)
    assert expected.data["value"].data.ravel().tolist() == [2, 1, 3, 4, 5]
    assert extractor.batch(pa.array(docs)) == expected
    assert extractor.batch(pa.array(docs, pa.map_(pa.string(), pa.int8()))) == expected
