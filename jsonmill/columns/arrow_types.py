"""Arrow's many types, reduced to a few for each kind of JSON value."""

import uuid
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from jsonmill.columns.parsing import Broken, parse
from jsonmill.columns.values import ARRAY, BOOLEAN, NULL, NUMBER, OBJECT, STRING, key_text
from jsonmill.nodes import offsets as segments
from jsonmill.tree.errors import LimitError, ReadError

_KINDS = {
    NULL: (types.is_null,),
    BOOLEAN: (types.is_boolean,),
    NUMBER: (types.is_integer, types.is_float64, types.is_decimal),
    STRING: (types.is_string, types.is_large_string),
    OBJECT: (types.is_struct, types.is_map),
    ARRAY: (
        types.is_list,
        types.is_large_list,
        types.is_fixed_size_list,
        types.is_list_view,
        types.is_large_list_view,
    ),
}
_KIND_OF_ID: dict[int, str | None] = {}
_TICKS = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


def kind_of(type_: pa.DataType) -> str | None:
    """The kind of the values of a type that `plain` leaves as it is."""
    if type_.id not in _KIND_OF_ID:
        kinds = (kind for kind, tests in _KINDS.items() if any(test(type_) for test in tests))
        _KIND_OF_ID[type_.id] = next(kinds, None)
    return _KIND_OF_ID[type_.id]


def plain(array: pa.Array) -> pa.Array | list[Any]:
    """The same values in a type that has a kind, or else as Python objects."""
    type_ = array.type
    if kind_of(type_):
        return array
    if getattr(type_, "extension_name", None) == "pandas.period":
        return type_.to_pandas_dtype().__from_arrow__(array).tolist()
    if isinstance(type_, pa.BaseExtensionType):
        return _unwrapped(type_.extension_name, array.storage)
    if types.is_dictionary(type_):
        return plain(take(array.dictionary, array.indices))
    if types.is_run_end_encoded(type_):
        return plain(pc.run_end_decode(array))
    if types.is_floating(type_):
        return array.cast(pa.float64())
    if types.is_string_view(type_) or types.is_date(type_):
        return array.cast(pa.large_string())
    if types.is_timestamp(type_) or types.is_time(type_):
        return _iso_text(array)
    if types.is_duration(type_):
        ticks = array.cast(pa.int64()).cast(pa.float64(), safe=False)
        return pc.divide(ticks, float(_TICKS[type_.unit]))
    return array.to_pylist()


def _unwrapped(name: str, storage: pa.Array) -> pa.Array | list[Any]:
    if name == "arrow.bool8":
        return storage.cast(pa.bool_())
    if name == "arrow.uuid":
        return [each and str(uuid.UUID(bytes=each)) for each in storage.to_pylist()]
    if name != "arrow.json":
        return plain(storage)
    try:
        return [None if text is None else parse(text.encode()) for text in storage.to_pylist()]
    except Broken as broken:
        error = LimitError if broken.limit else ReadError
        raise error(f"in an Arrow column of JSON text: {broken.cause}") from None


def _iso_text(array: pa.Array) -> pa.Array:
    """What `isoformat` gives: no fraction of a second, or one of six digits, or of nine."""
    type_ = array.type
    zone = getattr(type_, "tz", None)
    if type_.unit == "ms" or types.is_time32(type_):
        array = array.cast(pa.time64("us") if types.is_time(type_) else pa.timestamp("us", zone))
    if zone:
        text = pc.strftime(array, "%Y-%m-%dT%H:%M:%S%Ez")
    else:
        text = pc.replace_substring(array.cast(pa.string()), " ", "T")
    return pc.replace_substring_regex(text, r"(?:\.0+|(\.\d{6})000)($|[+-])", r"\1\2")


def key_texts(keys: pa.Array) -> pa.Array:
    """The keys of a map, as JSON would spell them."""
    simple = plain(keys)
    if isinstance(simple, list):
        return pa.array(map(key_text, simple), pa.string())
    if kind_of(simple.type) == STRING:
        return simple
    if types.is_integer(simple.type):
        return simple.cast(pa.string())
    return pa.array(map(key_text, simple.to_pylist()), pa.string())


def flattened(lists: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The items of lists of any type, and each row's offsets into them."""
    lengths = pc.list_value_length(lists)
    lengths = lengths.fill_null(0) if lengths.null_count else lengths
    return lists.flatten(), segments.from_lengths(lengths.to_numpy())


def children_of(structs: pa.StructArray) -> list[pa.Array]:
    """The fields of structs, null wherever the struct is."""
    if all(_has_null_flags(field.type) for field in structs.type):
        return structs.flatten()
    # Here `flatten` would abort the process.
    rows = pc.if_else(structs.is_valid(), np.arange(len(structs)), None)
    return [take(structs.field(index), rows) for index in range(structs.type.num_fields)]


def _has_null_flags(type_: pa.DataType) -> bool:
    type_ = getattr(type_, "storage_type", type_)
    return not (types.is_union(type_) or types.is_run_end_encoded(type_))


def take(array: pa.Array, rows: Any) -> pa.Array:
    """Some rows of an array, even if it holds a type that Arrow cannot choose rows of."""
    try:
        return array.take(rows)
    except pa.ArrowNotImplementedError:
        return _takeable(array).take(rows)


def _takeable(array: pa.Array) -> pa.Array:
    type_ = array.type
    if types.is_struct(type_) and type_.num_fields:
        children, names = list(map(_takeable, children_of(array))), [field.name for field in type_]
        return pa.StructArray.from_arrays(children, names, mask=array.is_null())
    if types.is_map(type_):
        offsets, (keys, values) = array.offsets.to_numpy().copy(), array.values.flatten()
        return pa.MapArray.from_arrays(
            offsets, _takeable(keys), _takeable(values), mask=array.is_null()
        )
    if kind_of(type_) == ARRAY:
        items, offsets = flattened(array)
        return pa.LargeListArray.from_arrays(offsets, _takeable(items), mask=array.is_null())
    if isinstance(type_, pa.BaseExtensionType) and types.is_string_view(type_.storage_type):
        text = _takeable(array.storage)
        return (
            pa.json_(text.type).wrap_array(text) if type_.extension_name == "arrow.json" else text
        )
    if types.is_binary_view(type_):
        return array.cast(pa.large_binary())
    if types.is_string_view(type_):
        return array.cast(pa.large_string())
    return pc.run_end_decode(array) if types.is_run_end_encoded(type_) else array
