"""A document as numbered parts, any of which can be left out."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from jsonmill.columns.values import ARRAY, OBJECT, as_json, key_text
from jsonmill.extractors import (
    ExtractArray,
    ExtractMultiple,
    Extractor,
    ExtractPositions,
    ExtractUnion,
)
from jsonmill.extractors.extraction import Extraction
from jsonmill.nodes import Node
from jsonmill.tree.paths import ITEMS, Step, format_step
from jsonmill.tree.walk import descend, routes

#: The keys and positions that lead to one value of one document.
type Location = tuple[str | int, ...]
# So many characters take about as long to extract as one small value.
_CHARACTERS_PER_VALUE = 16
_MOST_KEYS_TRIED = 200
# The base class expects every kind of value, and says nothing of how it reads them.
_ANYTHING = Extractor()


def plain(value: Any) -> Any:
    """A copy of a value, in dicts, lists and JSON's scalars."""
    value = as_json(value)
    if isinstance(value, dict):
        return {key_text(key): plain(each) for key, each in value.items()}
    return [plain(each) for each in value] if isinstance(value, list) else value


def format_location(location: Location) -> str:
    """Write a location as a path with positions.

    >>> format_location(("flows", 3, "port"))
    '$.flows[3].port'
    """
    return "$" + "".join(f"[{s}]" if isinstance(s, int) else format_step(s) for s in location)


class Fragments:
    """The parts of a document that an extractor may read, each parent before its children.

    Part 0 is the document. A choice of parts is a boolean mask that holds the parent of each.

    Parameters
    ----------
    doc : plain JSON value
    extractor : Extractor
    split_custom : bool
        Whether to look inside values that an extractor reads by code of its own.
    """

    def __init__(self, doc: Any, extractor: Extractor, split_custom: bool) -> None:
        self._split_custom = split_custom
        self._readers: dict[tuple[int, Step], list[Extractor]] = {}
        self._rows: list[list[int]] = []
        # For an array that is read by position, how many positions must stay where they are.
        self._fixed: dict[int, int] = {}
        self.values: list[Any] = []
        self.locations: list[Location] = []
        #: Whether any value was split that an extractor reads by code of its own.
        self.has_split_custom = False
        self._add(doc, [extractor], (), 0)
        #: For each part: its parent, the end of its descendants, its depth, its cost to extract.
        self.parents, self.ends, self.depths, self.costs = np.array(self._rows).T
        self.everything = np.ones(len(self._rows), bool)

    def _add(self, value: Any, readers: list[Extractor], location: Location, parent: int) -> Any:
        number, row = len(self._rows), [parent, 0, len(location), 1]
        self._rows.append(row)
        self.locations.append(location)
        self.values.append(value)
        kind = OBJECT if isinstance(value, dict) else ARRAY if isinstance(value, list) else None
        own = [e for reader in readers for e in _readers_of(reader, kind)] if kind else []
        custom = [each for each in own if each.makes_leaves]
        if places := [p for e in own if isinstance(e, ExtractPositions) for p in e.positions]:
            self._fixed[number] = max(places) + 1
        if kind is None or not all(self._split_custom and e.hides_keys() for e in custom):
            if kind == OBJECT:
                value = _without_unread_keys(value, readers)
            row[3] += len(str(value)) // _CHARACTERS_PER_VALUE
        elif kind == OBJECT:
            value = {
                key: self._add(each, below, (*location, key), number)
                for key, each in value.items()
                if (below := self._below(readers, key, custom))
            }
        elif below := self._below(readers, ITEMS, custom):
            value = [self._add(each, below, (*location, i), number) for i, each in enumerate(value)]
        self.values[number], row[1] = value, len(self._rows)
        return value

    def _below(self, readers: list[Extractor], step: Step, custom: list[Any]) -> list[Extractor]:
        """The readers one step down. Code of a user's own may read anything there."""
        if custom:
            self.has_split_custom = True
            return [*self._below(readers, step, []), _ANYTHING]
        for reader in readers:
            if (id(reader), step) not in self._readers:
                found = [descend(reader, route)[1] for route in routes(reader, (step,))]
                self._readers[id(reader), step] = found
        return [each for reader in readers for each in self._readers[id(reader), step]]

    def children(self, part: int) -> np.ndarray:
        """The parts one level inside a part."""
        return part + 1 + np.flatnonzero(self.parents[part + 1 : self.ends[part]] == part)

    def without(self, kept: np.ndarray, parts: Sequence[int] | np.ndarray) -> np.ndarray:
        """A choice, less some parts and all that is inside them."""
        size = len(kept) + 1
        edges = np.bincount(parts, minlength=size) - np.bincount(self.ends[parts], minlength=size)
        return kept & (edges.cumsum()[:-1] == 0)

    def with_parents(self, parts: Sequence[int]) -> np.ndarray:
        """The least choice that holds some parts."""
        chosen = np.concatenate([[0], np.bincount(parts, minlength=len(self.ends)).cumsum()])
        return chosen[self.ends] > chosen[:-1]

    def build(self, kept: np.ndarray, swaps: Sequence[tuple[int, int]] = ()) -> Any:
        """The JSON for a choice. It shares whatever is kept whole with other results.

        The first part of each of the `swaps` is given the value of the second. In an array that
        is read by position, a null holds the place of an item that is left out.
        """
        donors, changed = dict(swaps), ~kept
        changed[list(donors)] = True
        changes = np.concatenate([[0], changed.cumsum()])
        whole = changes[self.ends] == changes[:-1]
        if whole[0]:
            return self.values[0]
        chosen = np.flatnonzero(kept & ~whole[self.parents])
        rows = zip(chosen.tolist(), self.parents[chosen].tolist(), whole[chosen].tolist())
        made: dict[int, Any] = {}
        for part, parent, is_whole in rows:
            value = self.values[donors.get(part, part)]
            if not is_whole and part not in donors:
                value = made[part] = type(value)()
            if part and type(made[parent]) is list:
                place = min(int(self.locations[part][-1]), self._fixed.get(parent, 0))
                made[parent] += [*[None] * (place - len(made[parent])), value]
            elif part:
                made[parent][self.locations[part][-1]] = value
        return made[0]


def _readers_of(reader: Extractor, kind: str) -> Iterator[Extractor]:
    """The extractors that an array or an object is passed on to as it is."""
    if isinstance(reader, ExtractArray) and kind != ARRAY:  # A lone value is an item.
        yield from _readers_of(reader.item, kind)
    elif isinstance(reader, ExtractUnion):
        if kind in reader.kinds:
            yield from _readers_of(reader.kinds[kind], kind)
    elif isinstance(reader, ExtractMultiple):
        for view in reader.views.values():
            yield from _readers_of(view, kind)
    elif kind in reader.expects:
        yield reader


def _without_unread_keys(value: dict[str, Any], readers: list[Extractor]) -> dict[str, Any]:
    """An object, less each key whose absence changes nothing that is extracted."""

    def nodes(doc: Any) -> list[Node]:
        return [Extraction(each).of([doc]) for each in readers]

    expected = nodes(value)
    for key in list(value)[:_MOST_KEYS_TRIED]:
        smaller = {other: each for other, each in value.items() if other != key}
        # A user's code may fail in any way for want of a key, which shows that it reads that key.
        with contextlib.suppress(Exception):
            value = smaller if nodes(smaller) == expected else value
    return value
