"""The form of column that holds Python objects.

Loops over values run inside the interpreter's C code (`map`, `chain`, `compress`), and
a column of one type, the usual case, is never looked at value by value.
"""

import functools
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain, compress, groupby, repeat
from operator import contains, countOf, getitem, iadd, itemgetter
from typing import Any, override

import numpy as np

from jsonmill.columns.column import Column, Entries, all_rows, look_up
from jsonmill.columns.values import (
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
    plain_number,
    to_floats,
)
from jsonmill.nodes import offsets as segments
from jsonmill.nodes.strings import Strings

_ALL = slice(None)
_TAGS = {kind: tag for tag, kind in enumerate(sorted((*KINDS, NULL, FOREIGN)))}
_TAG_OF_TYPE = {cls: _TAGS[kind] for cls, kind in KIND_OF_TYPE.items()}
_NUMBERS = frozenset([int, float])
_SIMPLE_TYPES = KIND_OF_TYPE.keys() - {type(None)}
#: For each kind, its values and their rows.
_Groups = dict[str, tuple[list[Any], np.ndarray | slice]]
_MANY_CONTAINERS, _MANY_VALUES = 64, 1 << 18
# How the JSON spelling of a key that is not a string in Python can start.
_CONVERTED_KEYS = (*"-0123456789", "true", "false", "null")


class ObjectColumn(Column):
    """A column of Python objects.

    With `rows` and `length`, the values stand at those ascending rows and the others are missing,
    so that a rare field costs by the values it has.
    """

    _groups: _Groups | None = None
    _counts: Mapping[str, int] | None = None
    _key_counts: Mapping[str, int] | None = None
    _by_key: Mapping[str, list[Any]] | None = None

    def __init__(
        self, values: list[Any], rows: np.ndarray | slice = _ALL, length: int | None = None
    ) -> None:
        self._values, self._at = values, rows
        self._length = len(values) if length is None else length

    def _grouped(self) -> _Groups:
        if self._groups is None:
            values = self._values
            cls = type(values[0]) if values else None
            if cls in _SIMPLE_TYPES and (
                (cls is not float or _all_finite(values))
                if _of_one_type(values)
                else cls in _NUMBERS and _are_finite_numbers(values)
            ):
                kind = KIND_OF_TYPE[cls]
                self._groups, self._counts = {kind: (values, self._at)}, {kind: len(values)}
            else:
                self._groups = _group_by_kind(values, self._at) if values else {}
                self._counts = {kind: len(group) for kind, (group, _) in self._groups.items()}
        return self._groups

    @override
    def kinds(self) -> Mapping[str, int]:
        if self._counts is None:
            self._grouped()
        return self._counts or {}

    @override
    def rows(self, kind: str) -> np.ndarray | slice:
        return self._grouped()[kind][1]

    @override
    def values(self, kind: str) -> list[Any]:
        return self._grouped()[kind][0]

    # These two views fail by themselves on a value of another kind, which saves a pass to check.

    @override
    def strings(self) -> tuple[Strings, np.ndarray]:
        if self._counts is None and self._at is _ALL:
            try:
                return Strings.of(self._values), all_rows(self._length)
            except TypeError:
                pass
        return super().strings()

    @override
    def codes(
        self, categories: Sequence[Any], index: Mapping[str, Mapping[Any, int]] | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        if index is not None and self._at is _ALL and self._length:
            known = index.get(KIND_OF_TYPE.get(type(self._values[0]), NULL))
            # `True == 1`, so where 0 or 1 is a category, only its type tells what a value is.
            if known and 0 not in known and 1 not in known:
                try:
                    return look_up(self._values, known, len(categories)), all_rows(self._length)
                except KeyError, TypeError:
                    pass
        return super().codes(categories, index)

    @override
    def count_values(self, kind: str, counts: Counter[Any]) -> None:
        values = self.values(kind)
        # Numbers that repeat a lot are sorted in less time than they are hashed.
        if kind == NUMBER and len(values) > 1024 and len(set(values[:256])) < 128:
            distinct, times = np.unique(self._floats(), return_counts=True)
            if max(-distinct[0], distinct[-1]) < 2**53:
                counts.update(dict(zip(map(plain_number, distinct.tolist()), times.tolist())))
                return
        counts.update(values)

    @override
    def inputs(self) -> list[Any]:
        if isinstance(self._at, slice):
            return list(self._values)
        inputs = [None] * self._length
        for row, value in zip(self._at.tolist(), self._values):
            inputs[row] = value
        return inputs

    @override
    def key_counts(self) -> Mapping[str, int]:
        if self._key_counts is None:
            self._key_counts = self._count_keys() if OBJECT in self._grouped() else {}
            if not _all_strings(self._key_counts):
                self._spell_keys()
                self._key_counts = self._count_keys()
        return self._key_counts

    @override
    def holds_any(self, keys: Collection[str]) -> bool:
        # The first object nearly always settles it.
        objects, _ = self._grouped().get(OBJECT, ([()], None))
        return any(map(keys.__contains__, objects[0])) or super().holds_any(keys)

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
        objects, rows = self._grouped()[OBJECT]
        spelled = [dict(zip(map(key_text, each), each.values())) for each in objects]
        self._grouped()[OBJECT], self._by_key = (spelled, rows), None

    @override
    def _floats(self) -> np.ndarray:
        return to_floats(self.values(NUMBER))

    @override
    def _only(self, kind: str) -> Column:
        values, rows = self._grouped().get(kind, ([], _NO_ROWS))
        return ObjectColumn(values, rows, self._length)

    @override
    def _fields(self, keys: Collection[str]) -> Iterable[Column]:
        length, groups = self._length, self._grouped()
        if OBJECT not in groups:
            return [ObjectColumn([], _NO_ROWS, length) for _ in keys]
        if _may_be_converted(tuple(keys)) or not _all_strings(groups[OBJECT][0][0]):
            self.key_counts()
        objects, rows = groups[OBJECT]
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
        if len(objects) == 1:
            return [ObjectColumn([objects[0].get(key)], rows, length) for key in keys]
        # Parsed objects share their keys, and the very same string is found without comparing.
        own = {key: key for key in objects[0]}
        return [self._field(own.get(key, key), objects, rows) for key in keys]

    def _field(self, key: str, objects: list[Any], rows: np.ndarray | slice) -> Column:
        counts = self._key_counts
        if counts is None or len(objects) < 256 or 2 * counts.get(key, 0) > len(objects):
            return ObjectColumn(list(map(dict.get, objects, repeat(key))), rows, self._length)
        # Leaving out the absent values now is cheaper than telling them from the others later.
        holds = bytes(map(contains, objects, repeat(key)))
        values = list(map(itemgetter(key), compress(objects, holds)))
        at = np.frombuffer(holds, bool).nonzero()[0]
        return ObjectColumn(values, at if isinstance(rows, slice) else rows[at], self._length)

    def _sparse_fields(self, keys: Collection[str]) -> Iterable[Column]:
        values, rows = defaultdict(list), defaultdict(list)
        for row, each in zip(self.positions(OBJECT).tolist(), self.values(OBJECT)):
            for key, value in each.items():
                values[key].append(value)
                rows[key].append(row)
        at = {key: np.array(rows[key], np.int64) for key in keys if key in rows}
        return [ObjectColumn(values[k], at.get(k, _NO_ROWS), self._length) for k in keys]

    @override
    def _items(self) -> tuple[Column, np.ndarray]:
        groups = self._grouped()
        if len(groups) == 1 and ARRAY in groups:
            arrays, rows = groups[ARRAY]
        elif not groups:
            return ObjectColumn([]), np.zeros(self._length + 1, np.int64)
        else:
            rows = _ALL
            arrays = [v if type(v) is list else [] if v is None else [v] for v in self.to_list()]
        offsets = self._offsets_of(arrays, rows)
        return ObjectColumn(_flat(arrays)), offsets

    @override
    def _entries(self, exclude: Collection[str], by_key: bool = False) -> Entries:
        objects, rows = self._grouped().get(OBJECT, ([], _NO_ROWS))
        offsets, keys = self._offsets_of(objects, rows), _flat(objects)
        if not _all_strings(keys):
            self._spell_keys()
            return self._entries(exclude, by_key)
        if by_key:
            keys = _flat(map(sorted, objects))
            owners = _flat(map(repeat, objects, map(len, objects), strict=False))
            values = list(map(getitem, owners, keys, strict=False))
        else:
            values = _flat(map(dict.values, objects))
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

    @override
    def _like(self, values: list[Any] | Strings) -> Column:
        return column_of(values)


class EncodedColumn(ObjectColumn):
    """A column of strings that are in a buffer already, and are decoded only if need be."""

    def __init__(self, strings: Strings) -> None:
        self._buffer, self._length, self._at = strings, len(strings), _ALL
        self._counts = {STRING: len(strings)} if len(strings) else {}

    @functools.cached_property
    @override
    def _values(self) -> list[Any]:  # type: ignore[override]
        return self._buffer.to_list()

    @override
    def _strings(self) -> Strings:
        return self._buffer


def column_of(values: list[Any] | Strings) -> Column:
    """A column of Python values, or of encoded strings."""
    return EncodedColumn(values) if isinstance(values, Strings) else ObjectColumn(list(values))


_NO_ROWS = np.empty(0, np.int64)


@functools.lru_cache(maxsize=1024)
def _may_be_converted(keys: tuple[str, ...]) -> bool:
    return any(key.startswith(_CONVERTED_KEYS) for key in keys)


def _flat(runs: Iterable[Iterable[Any]]) -> list[Any]:
    return functools.reduce(iadd, runs, [])


def _refuse_circular(containers: list[Any], total: int) -> None:
    """Circular objects multiply at each level, and would fill memory long before the last one."""
    if total > _MANY_VALUES:
        check_depth(containers[:: len(containers) // 7])


def _all_finite(numbers: list[Any]) -> bool:
    try:
        return math.isfinite(sum(numbers, 0.0))
    except OverflowError:
        return False


def _are_finite_numbers(values: list[Any]) -> bool:
    """Whether all are integers or floats, in half the time that sorting them by kind takes."""
    parts = (values[:16], values)
    return all(_NUMBERS.issuperset(map(type, part)) for part in parts) and _all_finite(values)


def _of_one_type(values: list[Any]) -> bool:
    if len(values) == 1:
        return True
    # A third faster than counting the types.
    runs = groupby(values, type)
    next(runs)
    return next(runs, None) is None


def _all_strings(keys: Collection[Any]) -> bool:
    return countOf(map(type, keys), str) == len(keys)


def _group_by_kind(values: list[Any], rows: np.ndarray | slice, plain: bool = False) -> _Groups:
    """`plain` says that the values went through `as_json` already."""
    tags = bytearray(map(_TAG_OF_TYPE.get, map(type, values), repeat(_TAGS[FOREIGN])))
    groups: _Groups = {}
    for kind, tag in _TAGS.items():
        if kind == NULL or tag not in tags:
            continue
        if tags.count(tag) == len(values):
            groups[kind] = values, rows
        else:
            chosen = np.frombuffer(tags, np.uint8) == tag
            where = chosen.nonzero()[0] if isinstance(rows, slice) else rows[chosen]
            groups[kind] = list(compress(values, chosen.tobytes())), where
    if not plain and (
        FOREIGN in groups or (NUMBER in groups and not _all_finite(groups[NUMBER][0]))
    ):
        return _group_by_kind(list(map(as_json, values)), rows, plain=True)
    return groups
