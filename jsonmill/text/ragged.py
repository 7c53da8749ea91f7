"""Nested lists of unequal lengths, as one array and offsets."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import Any

import attrs
import numpy as np

from jsonmill.nodes import offsets as segments
from jsonmill.tree.errors import brief


@attrs.frozen(eq=False, repr=False)
class Ragged:
    """What a tokenizer returns: nested lists, held flat. It has a length, and can be indexed.

    Attributes
    ----------
    values : array
        The innermost items, end to end.
    levels : tuple of int64 arrays
        The offsets of each level of inner lists, outermost first. A flat list has none.

    >>> ragged = Ragged(np.array([3, 4, 5]), (np.array([0, 1, 3]),))
    >>> ragged.to_list(), ragged[1], ragged.lengths
    ([[3], [4, 5]], Ragged([4, 5]), array([1, 2]))
    """

    values: np.ndarray
    levels: tuple[np.ndarray, ...] = ()

    @property
    def offsets(self) -> np.ndarray:
        """Where each innermost list lies in `values`."""
        return self.levels[-1] if self.levels else np.array([0, len(self.values)])

    @property
    def lengths(self) -> np.ndarray:
        """The length of each innermost list."""
        return segments.lengths_of(self.offsets)

    def to_list(self) -> list[Any]:
        """Nested lists of Python values."""
        items = self.values.tolist()
        for offsets in reversed(self.levels):
            items = [items[start:end] for start, end in pairwise(offsets.tolist())]
        return items

    # numpy's and torch's spelling, so that `flatten` treats all three alike.
    tolist = to_list

    def __len__(self) -> int:
        return len(self.levels[0]) - 1 if self.levels else len(self.values)

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return self._take(np.arange(*index.indices(len(self))))
        row = range(len(self))[index]
        if not self.levels:
            return self.values.item(row)
        chosen = self._take(slice(row, row + 1))
        return Ragged(chosen.values, chosen.levels[1:])

    def _take(self, rows: segments.Rows) -> Ragged:
        levels = []
        for offsets in self.levels:
            offsets, rows = segments.take(offsets, rows)
            levels.append(offsets)
        return Ragged(self.values[rows], tuple(levels))

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.to_list() if self.levels else self.values, dtype)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Ragged | list):
            return NotImplemented
        return self.to_list() == (other.to_list() if isinstance(other, Ragged) else other)

    def __repr__(self) -> str:
        return f"Ragged({brief(self[:7].to_list())})"


def flatten(nested: Any) -> tuple[list[Any], list[np.ndarray]]:
    """The innermost items of ``[nested]``, and the offsets of each level of lists above them."""
    items, levels = [nested], []
    while items and _is_list(items[0]):
        for item in items:
            if not _is_list(item):
                raise TypeError(f"lists must be nested evenly, but {brief(item)} is beside a list")
        lists = [_as_list(item) for item in items]
        levels.append(segments.from_sized(lists))
        items = lists[0] if len(lists) == 1 else list(chain.from_iterable(lists))
    return items, levels


def _is_list(item: Any) -> bool:
    unordered_or_text = isinstance(item, str | bytes | bytearray | dict | set | frozenset)
    return isinstance(item, Iterable) and not unordered_or_text and getattr(item, "ndim", 1) > 0


def _as_list(item: Any) -> list[Any]:
    return item if isinstance(item, list) else item.tolist() if hasattr(item, "tolist") else [*item]
