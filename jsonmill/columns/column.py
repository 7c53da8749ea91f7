"""A column: all the values at one path in a chunk of documents."""

import abc
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import repeat
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from jsonmill.columns.values import NUMBER, OBJECT, STRING, category_index, parse_decimal
from jsonmill.nodes import offsets as segments
from jsonmill.nodes.strings import Strings
from jsonmill.tree.paths import ITEMS, VALUES, Path, Step

type Entries = tuple[Column, Column, np.ndarray]


class Mismatch(NamedTuple):
    """Rows of a column that an extractor could not read."""

    column: Column
    rows: np.ndarray
    expected: str


class Column(abc.ABC):
    """All the values at one path in a chunk of documents.

    The typed views (`field`, `items`, `entries`, `numbers`, `strings` and `codes`) each cover every
    row. A view takes a value of another kind as missing, and reports it, so an extractor that is
    built on them handles bad input with no code of its own.

    A form of column, such as Python objects or Arrow, supplies the abstract methods. Those that
    take a kind speak only of the values of that kind, in the order of their rows.
    """

    #: Where `reject` reports to. The extractor that is called sets it on the root column.
    mismatches: list[Mismatch] | None = None
    #: Whether nodes should keep their source values as metadata.
    keep_input = False
    #: On a root column, the number of its first document.
    first_document = 0

    _parent: Column | None = None
    _step: Step | None = None
    _offsets: np.ndarray | None = None

    # What each form supplies.

    _length: int

    @abc.abstractmethod
    def kinds(self) -> Mapping[str, int]:
        """The number of values of each kind that occurs. Missing values are not counted."""

    @abc.abstractmethod
    def rows(self, kind: str) -> np.ndarray | slice:
        """The rows that hold a kind that occurs: their positions, or ``slice(None)`` for all."""

    @abc.abstractmethod
    def values(self, kind: str) -> list[Any]:
        """The values of a kind that occurs, as Python objects."""

    @abc.abstractmethod
    def key_counts(self) -> Mapping[str, int]:
        """How many of the objects hold each key, null or not, in order of first appearance."""

    @abc.abstractmethod
    def _floats(self) -> np.ndarray:
        """The numbers, as a new float64 array."""

    @abc.abstractmethod
    def _only(self, kind: str) -> Column:
        """A new column in which the values of other kinds are missing."""

    @abc.abstractmethod
    def _fields(self, keys: Collection[str]) -> Iterable[Column]:
        """A new column for each key, missing wherever there is no object with that key."""

    @abc.abstractmethod
    def _items(self) -> tuple[Column, np.ndarray]:
        """The result of `items`, not yet linked to this column."""

    @abc.abstractmethod
    def _entries(self, exclude: Collection[str], by_key: bool = False) -> Entries:
        """The result of `entries`, not yet linked to this column."""

    @abc.abstractmethod
    def _like(self, values: list[Any] | Strings) -> Column:
        """A new column of values that an extractor computed."""

    def __len__(self) -> int:
        return self._length

    @cached_property
    def _shared_floats(self) -> np.ndarray:
        """`_floats`, converted once for all the views of a value."""
        return self._floats()

    def _strings(self) -> Strings:
        return Strings.of(self.values(STRING))

    def _codes(self, kind: str, index: Mapping[Any, int], unseen: int) -> np.ndarray:
        values = self.values(kind)
        try:
            return look_up(values, index, unseen)
        except KeyError:
            return np.fromiter(map(index.get, values, repeat(unseen)), np.int32, len(values))

    def holds_any(self, keys: Collection[str]) -> bool:
        """Whether some object has one of these keys."""
        return not self.key_counts().keys().isdisjoint(keys)

    def holds_empty_object(self) -> bool:
        """Whether some of the objects, of which there are some, has no keys."""
        return not all(self.values(OBJECT))

    def count_values(self, kind: str, counts: Counter[Any]) -> None:
        """Add the values of a scalar kind that occurs to a counter."""
        counts.update(self.values(kind))

    # Typed views.

    def field(self, key: str) -> Column:
        """The values of one key of the objects."""
        return self.fields((key,))[0]

    def fields(self, keys: Collection[str]) -> list[Column]:
        """`field` for several keys, which is faster than one key at a time."""
        self.expect((OBJECT,), "an object")
        return [self._link(child, key) for key, child in zip(keys, self._fields(keys))]

    def items(self) -> tuple[Column, np.ndarray]:
        """The items of the arrays, and each row's offsets into them. A lone value is one item."""
        items, offsets = self._items()
        return self._link(items, ITEMS, offsets), offsets

    def entries(self, exclude: Collection[str] = (), *, by_key: bool = False) -> Entries:
        """The keys and the values of the objects, and each row's offsets into them.

        Each object's entries come as they are stored, or with `by_key` in the order of their keys.
        """
        self.expect((OBJECT,), "an object")
        keys, values, offsets = self._entries(exclude, by_key)
        return self._link(keys, None, offsets), self._link(values, VALUES, offsets), offsets

    def numbers(
        self,
        na_values: Collection[Any] = (),
        parse: Callable[[str], float | None] = parse_decimal,
        expected: str = "a number",
    ) -> tuple[np.ndarray, np.ndarray]:
        """Numbers, and strings that spell one, as float64; and whether each row has one.

        `parse` gives the number in a string, or None. Anything in `na_values` is missing.
        """
        kinds = self.kinds()
        length, count = self._length, kinds.get(NUMBER, 0)
        if not na_values and count == length > 0:
            return self._shared_floats.copy(), all_rows(length)
        self.expect((NUMBER, STRING), expected)
        numbers, present = np.zeros(length), np.zeros(length, bool)
        if count:
            rows = self.rows(NUMBER)
            numbers[rows], present[rows] = self._shared_floats, True
        if STRING in kinds:
            texts = self.values(STRING)
            parsed = {text: np.nan if text in na_values else parse(text) for text in set(texts)}
            rows, spelled = self.rows(STRING), np.array([parsed[t] for t in texts], np.float64)
            numbers[rows], present[rows] = spelled, np.isfinite(spelled)
            if None in parsed.values():
                unread = [parsed[text] is None for text in texts]
                self.reject(self.positions(STRING)[unread], expected)
        for placeholder in na_values:
            if not isinstance(placeholder, str):
                present &= numbers != placeholder
        if na_values or STRING in kinds:
            numbers[~present] = 0
        return numbers, present

    def strings(self) -> tuple[Strings, np.ndarray]:
        """The strings as UTF-8 bytes with offsets, empty where missing; and which are present."""
        count = self.kinds().get(STRING, 0)
        if count == self._length > 0:
            return self._strings(), all_rows(count)
        self.expect((STRING,), "a string")
        present = np.zeros(len(self), bool)
        if not count:
            return Strings(np.empty(0, np.uint8), np.zeros(len(self) + 1, np.int64)), present
        strings, rows = self._strings(), self.positions(STRING)
        present[rows] = True
        return Strings(strings.data, segments.spread(strings.offsets, rows, len(self))), present

    def codes(
        self, categories: Sequence[Any], index: Mapping[str, Mapping[Any, int]] | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each value's position in `categories`, or their number if unseen; and which are present.

        `index` is ``category_index(categories)``, for callers that keep it between calls.
        """
        index = index or category_index(categories)
        length, kinds = self._length, self.kinds()
        for kind in kinds:
            if kinds[kind] == length and kind in index:
                return self._codes(kind, index[kind], len(categories)), all_rows(length)
        codes, present = np.zeros(length, np.int32), np.zeros(length, bool)
        for kind in kinds:
            if kind in index:
                rows = self.rows(kind)
                codes[rows], present[rows] = self._codes(kind, index[kind], len(categories)), True
            else:
                self.reject(self.positions(kind), "a string, a number or a boolean")
        return codes, present

    def to_list(self) -> list[Any]:
        """The values as Python objects, with None where they are missing."""
        values: list[Any] = [None] * len(self)
        for kind, count in self.kinds().items():
            if count == len(values):
                return list(self.values(kind))
            for row, value in zip(self.positions(kind).tolist(), self.values(kind)):
                values[row] = value
        return values

    def value(self, row: int) -> Any:
        """The value of one row, as a Python object."""
        return self.to_list()[row]

    def inputs(self) -> list[Any]:
        """The values just as they were given."""
        return self.to_list()

    def positions(self, kind: str) -> np.ndarray:
        """The positions of the rows that hold a kind."""
        rows = self.rows(kind) if kind in self.kinds() else np.empty(0, np.int64)
        return np.arange(len(self)) if isinstance(rows, slice) else rows

    # Columns for the children of an extractor.

    def only(self, kind: str) -> Column:
        """This column, with the values of all other kinds made missing."""
        # This column's inputs may differ from the new one's: NaN, say, in place of None.
        if self.kinds().keys() <= {kind} and not self.keep_input:
            return self
        return self._link(self._only(kind), None)

    def derive(self, values: list[Any] | Strings, offsets: np.ndarray | None = None) -> Column:
        """A column of values computed from this one's: one for each row, or a segment each."""
        if len(values) != (len(self) if offsets is None else offsets[-1]):
            raise ValueError(f"{len(values)} derived values do not line up with the column's rows")
        return self._link(self._like(values), None, offsets)

    def _link[Child: Column](
        self, child: Child, step: Step | None, offsets: np.ndarray | None = None
    ) -> Child:
        child._parent, child._step, child._offsets = self, step, offsets
        child.mismatches, child.keep_input = self.mismatches, self.keep_input
        return child

    # Where values came from, and reports about them.

    @property
    def path(self) -> Path:
        """The steps from the document to these values."""
        above = () if self._parent is None else self._parent.path
        return above if self._step is None else (*above, self._step)

    @property
    def documents(self) -> np.ndarray:
        """The number of the document that each value came from, counted from 0."""
        if self._parent is None:
            return np.arange(len(self)) + self.first_document
        return self._parent.documents[self.owners(self._parent)]

    def owners(self, ancestor: Column) -> np.ndarray:
        """The row of an enclosing column that each value came from."""
        if self is ancestor or self._parent is None:
            return np.arange(len(self))
        above = self._parent.owners(ancestor)
        return above if self._offsets is None else above.repeat(segments.lengths_of(self._offsets))

    def expect(self, kinds: Collection[str], expected: str) -> None:
        """Report every value that is of none of these kinds."""
        for kind in self.kinds():
            if kind not in kinds:
                self.reject(self.positions(kind), expected)

    def reject(self, rows: Sequence[int] | np.ndarray, expected: str) -> None:
        """Report rows that cannot be read. `expected` completes the phrase "expected ..."."""
        if self.mismatches is not None and len(rows):
            self.mismatches.append(Mismatch(self, np.asarray(rows, np.int64), expected))


def look_up(values: list[Any], index: Mapping[Any, int], count: int) -> np.ndarray:
    """The code of each value, all of which are below `count`. An unseen value is a `KeyError`."""
    if count > 256 or len(values) < 32:
        return np.fromiter(map(index.__getitem__, values), np.int32, len(values))
    return np.frombuffer(bytearray(itemgetter(*values)(index)), np.uint8).astype(np.int32)


def all_rows(count: int) -> np.ndarray:
    """A mask that is all true."""
    # Three times as fast as `np.ones`, which matters for a single document.
    present = np.empty(count, bool)
    present.fill(True)
    return present
