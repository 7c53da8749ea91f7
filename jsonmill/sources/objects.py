"""The form of column that holds Python objects.

Loops over values run inside the interpreter's C code (`map`, `chain`, `compress`, `struct`), and
a column of one type, the usual case, is never looked at value by value.
"""

import math
import struct
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import reduce
from itertools import chain, compress, repeat
from operator import iadd, itemgetter
from typing import Any

import numpy as np

from jsonmill.nodes import offsets as segments
from jsonmill.nodes.strings import Strings
from jsonmill.sources.column import Column
from jsonmill.sources.values import (
    ARRAY,
    FOREIGN,
    KIND_OF_TYPE,
    KINDS,
    NULL,
    NUMBER,
    OBJECT,
    STRING,
    as_json,
    check_depth,
    key_text,
    to_float,
)

_ALL = slice(None)
_TAGS = {kind: tag for tag, kind in enumerate((*KINDS, NULL, FOREIGN))}
_TAG_OF_TYPE = {cls: _TAGS[kind] for cls, kind in KIND_OF_TYPE.items()}
_NUMBER_TYPES = {int, float}
_MANY_CONTAINERS, _MANY_VALUES = 64, 1 << 18
# How the JSON spelling of a key that is not a string in Python can start.
_CONVERTED_KEYS = (*"-0123456789", "true", "false", "null")


class ObjectColumn(Column):
    """A column of Python objects.

    With `rows` and `length`, the values stand at those ascending rows and the others are missing,
    so that a rare field costs by the values it has.
    """

    _key_counts: Mapping[str, int] | None = None
    _by_key: Mapping[str, list[Any]] | None = None

    def __init__(
        self, values: list[Any], rows: np.ndarray | slice = _ALL, length: int | None = None
    ) -> None:
        self._values, self._at = values, rows
        self._length = len(values) if length is None else length
        types = set(map(type, values))
        if float in types and not (types <= _NUMBER_TYPES and _all_finite(values)):
            values = [None if type(v) is float and not math.isfinite(v) else v for v in values]
            types = set(map(type, values))
        kind = KIND_OF_TYPE.get(type(values[0])) if values else NULL
        if kind == NULL and len(types) <= 1:
            self._groups, self._counts = {}, {}
        elif kind is not None and (len(types) == 1 or types == _NUMBER_TYPES):
            self._groups, self._counts = {kind: (values, rows)}, {kind: len(values)}
        else:
            self._groups = _group_by_kind(values, types, rows)
            self._counts = {kind: len(group) for kind, (group, _) in self._groups.items()}

    def __len__(self) -> int:
        return self._length

    def kinds(self) -> Mapping[str, int]:
        return self._counts

    def rows(self, kind: str) -> np.ndarray | slice:
        return self._groups[kind][1]

    def values(self, kind: str) -> list[Any]:
        return self._groups[kind][0]

    def inputs(self) -> list[Any]:
        if isinstance(self._at, slice):
            return list(self._values)
        inputs = [None] * self._length
        for row, value in zip(self._at.tolist(), self._values):
            inputs[row] = value
        return inputs

    def key_counts(self) -> Mapping[str, int]:
        if self._key_counts is None:
            self._key_counts = self._count_keys() if OBJECT in self._groups else {}
            if not _all_strings(self._key_counts):
                self._spell_keys()
                self._key_counts = self._count_keys()
        return self._key_counts

    def _count_keys(self) -> Mapping[str, int]:
        objects = self.values(OBJECT)
        keys, total = objects[0], sum(map(len, objects))
        if len(objects) > _MANY_CONTAINERS:
            _refuse_circular(objects, total)
        if total == len(keys) * len(objects) and type(keys) is dict:
            # If all have the same keys, this proves it, and fetches the fields on the way.
            try:
                self._by_key = {key: list(map(itemgetter(key), objects)) for key in keys}
                return dict.fromkeys(keys, len(objects))
            except KeyError:
                pass
        return Counter(chain.from_iterable(objects))

    def _spell_keys(self) -> None:
        objects, rows = self._groups[OBJECT]
        spelled = [dict(zip(map(key_text, each), each.values())) for each in objects]
        self._groups[OBJECT], self._by_key = (spelled, rows), None

    def _floats(self) -> np.ndarray:
        numbers = self.values(NUMBER)
        floats = np.empty(len(numbers))
        try:
            struct.Struct(f"{len(numbers)}d").pack_into(floats.data, 0, *numbers)
        except (OverflowError, struct.error):
            floats[:] = list(map(to_float, numbers))
        return floats

    def _only(self, kind: str) -> Column:
        values, rows = self._groups.get(kind, ([], _NO_ROWS))
        return ObjectColumn(values, rows, self._length)

    def _fields(self, keys: Collection[str]) -> Iterable[Column]:
        length = self._length
        if OBJECT not in self._groups:
            return [ObjectColumn([], _NO_ROWS, length) for _ in keys]
        may_be_converted = any(map(str.startswith, keys, repeat(_CONVERTED_KEYS)))
        if may_be_converted or not _all_strings(self.values(OBJECT)[0]):
            self.key_counts()
        objects, rows = self._groups[OBJECT]
        if self._by_key is not None:
            fetched = self._by_key
            return [
                ObjectColumn(fetched[key], rows, length)
                if key in fetched
                else ObjectColumn([], _NO_ROWS, length)
                for key in keys
            ]
        if len(keys) > 16 and 5 * sum(map(len, objects)) < len(keys) * len(objects):
            return self._sparse_fields(keys)
        return [ObjectColumn(list(map(dict.get, objects, repeat(k))), rows, length) for k in keys]

    def _sparse_fields(self, keys: Collection[str]) -> Iterable[Column]:
        values, rows = defaultdict(list), defaultdict(list)
        for row, each in zip(self.positions(OBJECT).tolist(), self.values(OBJECT)):
            for key, value in each.items():
                values[key].append(value)
                rows[key].append(row)
        return [ObjectColumn(values[k], np.array(rows[k], np.int64), self._length) for k in keys]

    def _items(self) -> tuple[Column, np.ndarray]:
        if len(self._groups) == 1 and ARRAY in self._groups:
            arrays, rows = self._groups[ARRAY]
        elif not self._groups:
            return ObjectColumn([]), np.zeros(self._length + 1, np.int64)
        else:
            rows = _ALL
            arrays = [v if type(v) is list else [] if v is None else [v] for v in self.to_list()]
        offsets = self._offsets_of(arrays, rows)
        return ObjectColumn(reduce(iadd, arrays, [])), offsets

    def _entries(self, exclude: Collection[str]) -> tuple[Column, Column, np.ndarray]:
        objects, rows = self._groups.get(OBJECT, ([], _NO_ROWS))
        offsets = self._offsets_of(objects, rows)
        keys = list(chain.from_iterable(objects))
        if not _all_strings(keys):
            keys = list(map(key_text, keys))
        values = list(chain.from_iterable(map(dict.values, objects)))
        if exclude:
            kept = ~np.frombuffer(bytes(map(frozenset(exclude).__contains__, keys)), bool)
            keys, values = (list(compress(each, kept.tobytes())) for each in (keys, values))
            offsets = segments.from_lengths(kept)[offsets]
        return ObjectColumn(keys), ObjectColumn(values), offsets

    def _offsets_of(self, containers: list[Any], rows: np.ndarray | slice) -> np.ndarray:
        offsets = segments.from_sized(containers)
        if len(containers) > _MANY_CONTAINERS:
            _refuse_circular(containers, offsets[-1])
        return offsets if isinstance(rows, slice) else segments.spread(offsets, rows, self._length)

    def _like(self, values: list[Any] | Strings) -> Column:
        return column_of(values)


class EncodedColumn(ObjectColumn):
    """A column of strings that are in a buffer already, and are decoded only if need be."""

    def __init__(self, strings: Strings) -> None:
        self._buffer, self._length = strings, len(strings)
        self._counts = {STRING: len(strings)} if len(strings) else {}

    def __getattr__(self, name: str) -> Any:
        if name not in ("_values", "_at", "_groups"):
            raise AttributeError(name)
        super().__init__(self._buffer.to_list())
        return getattr(self, name)

    def _strings(self) -> Strings:
        return self._buffer


def column_of(values: list[Any] | Strings) -> Column:
    """A column of Python values, or of encoded strings."""
    return EncodedColumn(values) if isinstance(values, Strings) else ObjectColumn(list(values))


_NO_ROWS = np.empty(0, np.int64)


def _refuse_circular(containers: list[Any], total: int) -> None:
    """Circular objects multiply at each level, and would fill memory long before the last one."""
    if total > _MANY_VALUES:
        check_depth(containers[:: len(containers) // 7])


def _all_finite(numbers: list[Any]) -> bool:
    try:
        return math.isfinite(sum(numbers, 0.0))
    except OverflowError:
        return False


def _all_strings(keys: Iterable[Any]) -> bool:
    return set(map(type, keys)) <= {str}


def _group_by_kind(
    values: list[Any], types: set[type], rows: np.ndarray | slice
) -> dict[str, tuple[list[Any], np.ndarray | slice]]:
    if not types <= KIND_OF_TYPE.keys():
        values = list(map(as_json, values))
        types = set(map(type, values))
    tags = np.frombuffer(
        bytes(map(_TAG_OF_TYPE.get, map(type, values), repeat(_TAGS[FOREIGN]))), np.uint8
    )
    groups: dict[str, tuple[list[Any], np.ndarray | slice]] = {}
    for kind in sorted({KIND_OF_TYPE.get(cls, FOREIGN) for cls in types} - {NULL}):
        chosen = tags == _TAGS[kind]
        group = list(compress(values, chosen.tobytes()))
        if len(group) == len(values):
            groups[kind] = group, rows
        else:
            groups[kind] = group, chosen.nonzero()[0] if isinstance(rows, slice) else rows[chosen]
    return groups
