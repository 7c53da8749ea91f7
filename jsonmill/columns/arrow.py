"""The form of column that holds an Arrow array.

Only distinct values ever become Python objects, unless `values` is asked for them all.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from itertools import pairwise, repeat
from typing import Any, override

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jsonmill.columns.arrow_types import children_of, flattened, key_texts, kind_of, plain, take
from jsonmill.columns.column import Column, Entries
from jsonmill.columns.objects import ObjectColumn, column_of
from jsonmill.columns.values import ARRAY, NULL, NUMBER, OBJECT, as_json
from jsonmill.nodes import offsets as segments
from jsonmill.nodes.strings import Strings


def arrow_column(array: pa.Array) -> Column:
    """The column for an Arrow array of any type."""
    simple = plain(array)
    if isinstance(simple, list):
        return ObjectColumn(simple)
    if simple.null_count < len(simple):
        if pa.types.is_struct(simple.type):
            return _StructColumn(simple)
        if pa.types.is_map(simple.type):
            return _MapColumn(simple)
        if pa.types.is_floating(simple.type) and pc.is_finite(simple).false_count:
            simple = pc.if_else(pc.is_finite(simple), simple, None)
    return ArrowColumn(simple)


class ArrowColumn(Column):
    """A column of Arrow scalars or lists, in a type that `plain` gives. Null is missing."""

    def __init__(self, array: pa.Array) -> None:
        self._array, self._length, self._kind = array, len(array), kind_of(array.type) or NULL
        count = len(array) - array.null_count
        self._counts = {self._kind: count} if count else {}

    @cached_property
    def _present(self) -> pa.Array:
        return take(self._array, self._rows) if self._array.null_count else self._array

    @cached_property
    def _rows(self) -> np.ndarray | slice:
        return np.flatnonzero(_valid(self._array)) if self._array.null_count else slice(None)

    @override
    def kinds(self) -> Mapping[str, int]:
        return self._counts

    @override
    def rows(self, kind: str) -> np.ndarray | slice:
        return self._rows

    @override
    def values(self, kind: str) -> list[Any]:
        if kind != ARRAY:
            return _scalars(self._present)
        items, offsets = self._items()
        values = items.to_list()
        return [values[start:end] for start, end in self._bounds(offsets)]

    def _bounds(self, offsets: np.ndarray) -> Iterable[tuple[int, int]]:
        """Where the elements of each present row start and end."""
        return zip(offsets[:-1][self._rows].tolist(), offsets[1:][self._rows].tolist())

    @override
    def key_counts(self) -> Mapping[str, int]:
        return {}

    @override
    def count_values(self, kind: str, counts: Counter[Any]) -> None:
        distinct, times = pc.value_counts(self._present).flatten()
        for value, count in zip(_scalars(distinct), times.to_pylist()):
            counts[value] = counts.get(value, 0) + count

    @override
    def _codes(self, kind: str, index: Mapping[Any, int], unseen: int) -> np.ndarray:
        encoded = self._present.dictionary_encode()
        codes = [index.get(value, unseen) for value in _scalars(encoded.dictionary)]
        return np.array(codes, np.int32).take(encoded.indices.to_numpy())

    @override
    def _floats(self) -> np.ndarray:
        numbers = self._present
        if pa.types.is_decimal(numbers.type):  # Arrow's direct cast may miss the nearest float.
            numbers = numbers.cast(pa.string()).cast(pa.float64())
        return numbers.to_numpy().astype(np.float64)

    @override
    def _strings(self) -> Strings:
        strings = self._present
        _, bounds, data = strings.buffers()
        width = np.int32 if pa.types.is_string(strings.type) else np.int64
        offsets = np.frombuffer(bounds, width, strings.offset + len(strings) + 1)[strings.offset :]
        # A copy, or the node would keep alive a buffer that may be far larger.
        text = np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]].copy()
        return Strings(text, offsets.astype(np.int64) - offsets[0])

    @override
    def _only(self, kind: str) -> Column:
        return type(self)(self._array) if kind == self._kind else _missing(len(self))

    @override
    def _fields(self, keys: Collection[str]) -> Iterable[Column]:
        return [_missing(len(self)) for _ in keys]

    @override
    def _items(self) -> tuple[Column, np.ndarray]:
        if self._kind == ARRAY and self._counts:
            items, offsets = flattened(self._array)
        else:
            items, offsets = self._present, segments.from_lengths(_valid(self._array))
        return arrow_column(items), offsets

    @override
    def _entries(self, exclude: Collection[str], by_key: bool = False) -> Entries:
        return _missing(0), _missing(0), np.zeros(len(self) + 1, np.int64)

    @override
    def _like(self, values: list[Any] | Strings) -> Column:
        return column_of(values)


class _ObjectsColumn(ArrowColumn):
    @override
    def values(self, kind: str) -> list[Any]:
        keys, values, offsets = self._entries(())
        pairs = list(zip(keys.to_list(), values.to_list()))
        return [dict(pairs[start:end]) for start, end in self._bounds(offsets)]


class _StructColumn(_ObjectsColumn):
    """Objects with fixed keys. A struct has no other way to leave a key out than a null."""

    @cached_property
    def _children(self) -> dict[str, pa.Array]:
        return dict(zip((field.name for field in self._array.type), children_of(self._array)))

    @override
    def key_counts(self) -> Mapping[str, int]:
        return self._key_counts

    @override
    def holds_empty_object(self) -> bool:
        is_empty = _valid(self._array)
        for child in self._children.values():
            is_empty = is_empty & ~_valid(child)
        return bool(is_empty.any())

    @cached_property
    def _key_counts(self) -> dict[str, int]:
        found = []
        for key, child in self._children.items():
            if child.null_count < len(child):
                valid = _valid(child)
                found.append((valid.argmax(), key, int(np.count_nonzero(valid))))
        return {key: count for _, key, count in sorted(found, key=lambda each: each[0]) if count}

    @override
    def _fields(self, keys: Collection[str]) -> Iterable[Column]:
        children = self._children
        return [arrow_column(children[k]) if k in children else _missing(len(self)) for k in keys]

    @override
    def values(self, kind: str) -> list[Any]:
        children = {key: c for key, c in self._children.items() if c.null_count < len(c)}
        if sum(c.null_count for c in children.values()) * 4 < len(self) * len(children):
            # With few gaps, it is faster to build whole rows and to take the gaps out.
            cells = zip(*(arrow_column(child).to_list() for child in children.values()))
            objects = list(map(dict, map(zip, repeat(list(children)), cells, strict=False)))
            for key, child in children.items():
                for row in np.flatnonzero(~_valid(child)).tolist() if child.null_count else ():
                    del objects[row][key]
        else:
            objects = [{} for _ in range(len(self))]
            for key, child in children.items():
                values = arrow_column(child).to_list()
                for row in np.flatnonzero(_valid(child)).tolist():
                    objects[row][key] = values[row]
        return list(map(objects.__getitem__, self.positions(OBJECT).tolist()))

    @override
    def _entries(self, exclude: Collection[str], by_key: bool = False) -> Entries:
        left_out, held = frozenset(exclude), self._key_counts
        keys = [key for key in self._children if key in held and key not in left_out]
        if not keys:
            return super()._entries(exclude)
        keys = sorted(keys) if by_key else keys
        children = [self._children[key] for key in keys]
        rows = [np.flatnonzero(_valid(child)) for child in children]
        owners = np.concatenate(rows)
        order = owners.argsort(kind="stable")
        which = np.arange(len(keys)).repeat(list(map(len, rows)))[order]
        offsets = segments.from_lengths(np.bincount(owners, minlength=len(self)))
        return ArrowColumn(pa.array(keys).take(which)), _gathered(children, rows, order), offsets


class _MapColumn(_ObjectsColumn):
    """Objects whose keys are stored with their values."""

    @cached_property
    def _pairs(self) -> tuple[pa.DictionaryArray, pa.Array, np.ndarray]:
        """The keys, the values and the row of each entry. Of a repeated key, the last counts."""
        bounds = self._array.offsets.to_numpy().astype(np.int64)
        offsets, chosen = segments.take(bounds, self.positions(OBJECT))
        keys, values = take(self._array.values, chosen).flatten()
        keys = key_texts(keys).dictionary_encode()
        owners = self.positions(OBJECT).repeat(segments.lengths_of(offsets))
        pairs = owners * len(keys.dictionary) + keys.indices.to_numpy()
        last = np.sort(len(pairs) - 1 - np.unique(pairs[::-1], return_index=True)[1])
        if len(last) < len(pairs):
            return keys.take(last), take(values, last), owners[last]
        return keys, values, owners

    @override
    def key_counts(self) -> Mapping[str, int]:
        keys = self._pairs[0]
        return dict(zip(keys.dictionary.to_pylist(), np.bincount(keys.indices.to_numpy()).tolist()))

    @override
    def holds_empty_object(self) -> bool:
        return bool(np.count_nonzero(np.bincount(self._pairs[2])) < self._counts[OBJECT])

    @override
    def _fields(self, keys: Collection[str]) -> Iterable[Column]:
        stored, values, owners = self._pairs
        codes = stored.indices.to_numpy()
        order = codes.argsort(kind="stable")
        bounds = pairwise(segments.from_lengths(np.bincount(codes)).tolist())
        runs = dict(zip(stored.dictionary.to_pylist(), bounds))
        for key in keys:
            entries = order[slice(*runs.get(key, (0, 0)))]
            chosen = np.full(len(self), -1)
            chosen[owners[entries]] = entries
            yield arrow_column(take(values, pa.array(chosen, mask=chosen < 0)))

    @override
    def _entries(self, exclude: Collection[str], by_key: bool = False) -> Entries:
        keys, values, owners = self._pairs
        if exclude:
            left_out = frozenset(exclude)
            allowed = np.array([key not in left_out for key in keys.dictionary.to_pylist()], bool)
            kept = np.flatnonzero(allowed[keys.indices.to_numpy()])
            keys, values, owners = keys.take(kept), take(values, kept), owners[kept]
        if by_key:
            order = np.lexsort((pc.rank(keys.dictionary).take(keys.indices).to_numpy(), owners))
            keys, values = keys.take(order), take(values, order)
        offsets = segments.from_lengths(np.bincount(owners, minlength=len(self)))
        return arrow_column(keys), arrow_column(values), offsets


def _missing(length: int) -> Column:
    return ObjectColumn([], np.empty(0, np.int64), length)


def _valid(array: pa.Array) -> np.ndarray:
    return array.is_valid().to_numpy(zero_copy_only=False)


def _scalars(array: pa.Array) -> list[Any]:
    values = array.to_pylist()
    return list(map(as_json, values)) if pa.types.is_decimal(array.type) else values


def _gathered(arrays: list[pa.Array], rows: list[np.ndarray], order: np.ndarray) -> Column:
    """Some rows of each array, laid end to end and then put in an order."""
    arrays = [take(array, chosen) for array, chosen in zip(arrays, rows)]
    try:
        schemas = [pa.schema([("", type_)]) for type_ in dict.fromkeys(a.type for a in arrays)]
        common = pa.unify_schemas(schemas, promote_options="permissive").types[0]
        if all(_widens(schema.types[0], common) for schema in schemas):
            return arrow_column(pa.concat_arrays([a.cast(common) for a in arrays]).take(order))
    except pa.ArrowException:
        pass
    # Values of different kinds share no Arrow type.
    values = [value for array in arrays for value in arrow_column(array).to_list()]
    return ObjectColumn([values[index] for index in order.tolist()])


def _widens(type_: pa.DataType, common: pa.DataType) -> bool:
    """Whether a checked cast keeps every value the same, as JSON."""
    kind = kind_of(type_)
    if type_ == common or kind == NULL:
        return True
    if kind is None or kind != kind_of(common) or pa.types.is_map(type_):
        return False
    if kind == OBJECT:
        return all(_widens(field.type, common.field(field.name).type) for field in type_)
    if kind == ARRAY:
        return _widens(type_.value_type, common.value_type)
    return kind != NUMBER or not (pa.types.is_decimal(type_) or pa.types.is_decimal(common))
