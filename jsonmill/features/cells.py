"""A node as a few flat arrays, so that any number of fields is read in a fixed number of calls."""

import enum
import functools
from typing import Any, NamedTuple

import numpy as np

from jsonmill.extractors.limits import SLOPE, held
from jsonmill.features.layout import Layout, Reading, Source
from jsonmill.nodes import BagNode, Codes, Node
from jsonmill.nodes import offsets as segments
from jsonmill.nodes.buffers import Dense
from jsonmill.nodes.marks import other_meaning
from jsonmill.tree.errors import StructureError
from jsonmill.tree.paths import parse_pattern


class Place(enum.IntEnum):
    """Where in its ordered array an item stands. Each but the first and the last is one bit."""

    ANYWHERE = 0
    FIRST = 1
    LAST = 2
    SECOND_LAST = 4
    THIRD_LAST = 8
    #: The last that has a value.
    LATEST = 16


_FROM_END = np.array([Place.LAST, Place.SECOND_LAST, Place.THIRD_LAST, 0], np.uint8)
_EVERY_PLACE = 15


class Cells:
    """The values that a node holds, each in a cell. They are numbered source after source.

    The rows of all levels are numbered in one run too, the documents first.

    Attributes
    ----------
    rows : integer array
        For each cell, its row.
    parents, owners : integer arrays
        For each row, the row that encloses it and its document.
    """

    def __init__(self, layout: Layout, node: Node) -> None:
        self.arrays, self.documents = layout.arrays, len(node)
        parts = {route: _filled(node, source) for route, source in layout.parts.items()}
        bags = [parts[level.route] for level in layout.levels[1:]]
        self._sizes = np.array([len(node), *[part.offsets[-1] for part in bags]])
        starts = segments.from_lengths(self._sizes)

        self._lengths = _joined([part.lengths for part in bags])
        bag_rows, _ = _numbered([part.rows for part in bags], starts[self.arrays.parents[1:]])
        parents = np.concatenate([np.arange(len(node)), bag_rows.repeat(self._lengths)])
        self.parents = self.owners = parents
        for _ in range(1, self.arrays.deepest):
            self.owners = parents[self.owners]

        read = [_read(source, parts[source.route]) for source in layout.sources]
        self.rows, self._offsets = _numbered(
            [r for r, _ in read], starts[self.arrays.source_levels]
        )
        self._values = _joined([values for _, values in read])
        self._counts = segments.lengths_of(self._offsets)
        # A source's values lie row by row, and its fields take turns.
        strides = self.arrays.source_strides
        bases = segments.from_lengths(self._counts * strides)[:-1] - self._offsets[:-1] * strides
        self._bases = bases[self.arrays.sources] + self.arrays.positions

    @functools.cached_property
    def places(self) -> np.ndarray:
        """For each row, the bits of the `Place` of the item that it is, or lies in."""
        lengths = np.concatenate([np.ones(self.documents, np.int64), self._lengths])
        behind = segments.from_lengths(lengths)[1:].repeat(lengths) - np.arange(
            1, len(self.owners) + 1
        )
        own = _FROM_END[np.minimum(behind, 3)] | (behind + 1 == lengths.repeat(lengths))
        is_ordered = self.arrays.ordered.repeat(self._sizes)
        places = np.full(len(own), _EVERY_PLACE, np.uint8)
        for _ in range(self.arrays.deepest):
            outer = places[self.parents]
            # Inside an ordered array, only its first item has a first, and only its last a last.
            allowed = (outer & 1) | (outer & 2) * 7
            places = np.where(is_ordered, own & allowed, outer)
        return places

    def counts(self, fields: np.ndarray) -> np.ndarray:
        """The number of cells of each field."""
        return self._counts[self.arrays.sources[fields]]

    def of(self, fields: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The cells of some fields: for each, the position of its field, and its number."""
        offsets, cells = segments.take(self._offsets, self.arrays.sources[fields])
        return segments.owners(offsets), np.asarray(cells)

    @functools.cached_property
    def _addresses(self) -> np.ndarray:
        addresses = segments.owners(self._offsets) * len(self.owners) + self.rows
        return np.append(addresses, np.iinfo(np.int64).max)

    def beside(
        self, fields: np.ndarray, cells: np.ndarray, others: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The cells of other fields in the same rows or around them, and which of those exist."""
        rows, steps = self.rows[cells], self.arrays.depths[fields] - self.arrays.depths[others]
        for step in range(steps.max(initial=0)):
            rows = np.where(steps > step, self.parents[rows], rows)
        wanted = self.arrays.sources[others] * len(self.owners) + rows
        found = self._addresses.searchsorted(wanted)
        return found, self._addresses[found] == wanted

    def stored(self, fields: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """The value of each field in its cell, as the node holds it."""
        return self._values[self._bases[fields] + cells * self.arrays.strides[fields]]

    def codes(self, fields: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """The code of each field in its cell."""
        return self.stored(fields, cells).astype(np.int64)

    def numbers(self, fields: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """The number of each field in its cell, in the user's units."""
        values = self.stored(fields, cells)
        if self.arrays.limits is not None:
            least, most = self.arrays.limits[:, fields]
            values = held(values, (least, most), 1 / SLOPE)
        shifts = values * self.arrays.units[fields]
        centers = self.arrays.centers[fields]
        return rounded(shifts + centers, np.maximum(abs(shifts), abs(centers) * 2.0**-18))


def rounded(values: np.ndarray, size: np.ndarray | None = None) -> np.ndarray:
    """Values without the digits that a float32 of this size lacks.

    That makes integers whole again, and makes sums exact, and so the same in any order.
    """
    exponents = np.frexp(values if size is None else size)[1] - 23
    return np.ldexp(np.rint(np.ldexp(values, -exponents)), exponents)


_NOTHING = np.empty(0, np.int64)


def _joined(arrays: list[np.ndarray]) -> np.ndarray:
    return np.concatenate([_NOTHING, *arrays], axis=None)


def _numbered(rows: list[np.ndarray], starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows of several levels by their numbers among all rows, and the offsets of each array."""
    offsets = segments.from_sized(rows)
    return _joined(rows) + starts.repeat(segments.lengths_of(offsets)), offsets


class _Part(NamedTuple):
    """The rows of a leaf or a bag that hold something, and what they hold."""

    rows: np.ndarray
    values: Any = None
    offsets: Any = None
    lengths: Any = None


_NO_PART = _Part(_NOTHING, _NOTHING, np.zeros(1, np.int64), _NOTHING)


def _filled(node: Any, source: Source) -> _Part:
    try:
        for name in source.route:
            node = node.branches()[name]
    except KeyError:
        raise StructureError(f"the features read {source.path}, which these nodes lack") from None
    if not isinstance(node, BagNode):
        meaning = node.mark and node.mark.meaning
        if node.width != source.width or meaning not in (None, source.meaning or meaning):
            raise other_meaning("the features cannot read these nodes", parse_pattern(source.path))
    # Most optional parts of a single document are empty.
    if not len(node):
        return _NO_PART
    rows, content = node.filled()
    if isinstance(node, BagNode):
        return _Part(rows, None, content, segments.lengths_of(content))
    if type(content) in (Dense, Codes):
        return _Part(rows, content.values)
    if source.reading in (Reading.NUMBERS, Reading.BINS):
        return _Part(rows, content.to_dense())
    tokens = content.tokens()
    return _Part(rows, tokens.codes, tokens.offsets, segments.lengths_of(tokens.offsets))


def _read(source: Source, part: _Part) -> tuple[np.ndarray, np.ndarray]:
    """The rows in which a source has values, and those."""
    if not len(part.rows):
        return _NOTHING, _NOTHING
    if source.reading == Reading.BINS:
        return part.rows, part.values.sum(axis=1)
    if part.offsets is None:
        return part.rows, part.values
    if source.reading == Reading.LENGTHS:
        return part.rows, part.lengths
    if source.reading == Reading.TOKENS:
        return np.arange(len(part.values)), part.values
    # Code 0 is the unknown token, which here stands for a string that the vocabulary lacks.
    assert source.whole is not None
    found, codes = source.whole[part.values].nonzero()[0], np.zeros(len(part.rows), np.int64)
    codes[part.offsets.searchsorted(found, "right") - 1] = part.values[found]
    return part.rows, codes
