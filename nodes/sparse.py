"""Leaves and bags that store only the rows that hold something.

Documents with thousands of rare keys would otherwise cost documents times keys. A sparse node
passes for a plain one, and turns into one when its `buffer`, `present` or `offsets` are asked for,
since the caller may index them many times, or write to them.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, override

import numpy as np

from jsonmill.nodes import offsets as segments
from jsonmill.nodes.array import ArrayNode
from jsonmill.nodes.bag import BagNode
from jsonmill.nodes.base import Node
from jsonmill.nodes.buffers import Buffer
from jsonmill.tree.errors import StructureError
from jsonmill.tree.paths import Path

#: Fewer rows than this take less room than the objects around them.
MIN_ROWS = 256
# A node is stored sparsely if at most one of this many rows is filled.
_RARE = 16


def thinned(node: Any) -> Node:
    """A node in the form that takes less memory. Only its own level changes."""
    kind = type(node)
    if node.device is not None or kind not in (ArrayNode, BagNode):
        return node
    count = np.count_nonzero(node.present) if kind is ArrayNode else node.offsets[-1]
    if count * _RARE > len(node):
        return node
    rows, compact = node.compact()
    return node._pass_on(spread(compact, rows, len(node)))


def spread(compact: Any, rows: np.ndarray, count: int) -> Any:
    """A node of `count` observations: those of `compact` at ascending `rows`, the rest missing."""
    node: Any = object.__new__(_SparseLeaf if compact.role == "leaf" else _SparseBag)
    node._hold(compact)
    node._rows, node._count = rows, count
    return node if len(rows) * _RARE <= count else node._plain()


def checked_rows(rows: Any, held: int, count: int) -> np.ndarray:
    """The `rows` for `spread`, after making sure that `held` of them rise within `count`."""
    fits = type(count) is int and rows.dtype == np.int64 and rows.shape == (held,)
    if not fits or (np.diff(rows, prepend=-1, append=count) <= 0).any():
        raise StructureError(f"a sparse node needs {held} rising rows below {count}")
    return rows


class _Sparse(Node):
    is_sparse = True
    _rows: np.ndarray
    _count: int
    compact: Any

    def _hold(self, compact: Any) -> None:
        raise NotImplementedError

    def _plain(self) -> Any:
        """A new plain node with the same arrays."""
        raise NotImplementedError

    def _fill(self) -> Any:
        plain = self._plain()
        vars(self).update(vars(plain))
        self.__class__ = type(plain)
        return self

    def __len__(self) -> int:
        return self._count

    @override
    def _take(self, rows: segments.Rows) -> Any:
        held, compact = self.compact()
        if isinstance(rows, slice):
            first, last = held.searchsorted([rows.start, rows.stop]).tolist()
            kept = slice(first, last)
            return spread(compact._take(kept), held[kept] - rows.start, rows.stop - rows.start)
        places = held.searchsorted(rows)
        found = (held.take(places, mode="clip") == rows).nonzero()[0] if len(held) else held
        return spread(compact._take(places[found]), found, len(rows))

    @override
    def _join(self, parts: Sequence[Any], path: Path) -> Any:
        rows, compacts = zip(*(part.compact() for part in parts))
        starts = segments.from_sized(parts)
        held = np.concatenate([each + start for each, start in zip(rows, starts)])
        return spread(compacts[0]._join(compacts, path), held, int(starts[-1]))

    @override
    def _map_arrays(self, change: Callable[[Any], Any], children: Mapping[str, Node]) -> Any:
        return self._plain()._map_arrays(change, children)


class _SparseLeaf(_Sparse, ArrayNode):
    buffer = property(lambda self: self._fill().buffer)
    present = property(lambda self: self._fill().present)

    @override
    def _hold(self, compact: ArrayNode) -> None:
        self._stored = compact.buffer

    @override
    def _plain(self) -> ArrayNode:
        present = np.zeros(self._count, bool)
        present[self._rows] = True
        return ArrayNode.trusted(self._stored.spread(self._rows, self._count), present)

    @override
    def filled(self) -> tuple[np.ndarray, Buffer]:
        return self._rows, self._stored

    @property
    @override
    def width(self) -> int:
        return self._stored.width

    @override
    def form(self) -> str:
        return self._stored.form()

    @override
    def _missing(self) -> int:
        return self._count - len(self._rows)

    @override
    def hashed(self) -> ArrayNode:
        return self._pass_on(spread(self.compact()[1].hashed(), self._rows, self._count))

    @override
    def to_dense(self) -> Any:
        return self._plain().to_dense()


class _SparseBag(_Sparse, BagNode):
    offsets = property(lambda self: self._fill().offsets)

    @override
    def _hold(self, compact: BagNode) -> None:
        self.instances, self.weights = compact.instances, compact.weights
        self._stored, self.collapsed = compact.offsets, compact.collapsed

    @override
    def _plain(self) -> BagNode:
        offsets = segments.spread(self._stored, self._rows, self._count)
        return self._like(self.instances, offsets, self.weights)

    @override
    def filled(self) -> tuple[np.ndarray, np.ndarray]:
        return self._rows, self._stored

    @property
    @override
    def owners(self) -> np.ndarray:
        return self._rows.repeat(segments.lengths_of(self._stored))

    @override
    def _join(self, parts: Sequence[Any], path: Path) -> Any:
        node = super()._join(parts, path)
        node.collapsed = all(part.collapsed for part in parts if part)
        return node

    @override
    def _holding(self, instances: Node | None) -> BagNode:
        return spread(self._like(instances, self._stored, self.weights), self._rows, self._count)
