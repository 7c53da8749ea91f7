"""Packs that are used again without being asked for.

The arrays of a node can be edited in place. So a pack is used again only for a node that is
compared, byte for byte, with a copy of what was packed. That costs less than packing.
"""

import weakref
from typing import Any, NamedTuple

import attrs
import numpy as np

from jsonmill.models.levels import Layout
from jsonmill.models.packed import Packed
from jsonmill.models.packing import pack
from jsonmill.nodes import NGrams, Node
from jsonmill.tree.walk import map_tree

_MOST_LATEST_BYTES, _MOST_WHOLE_BYTES = 16 << 20, 64 << 20
# Packing any batch costs about as much as packing so many documents among others.
_CALL_COST = 256
_FEWEST_CALLS = 4


def _contents(top: Node, room: int) -> list[Any] | None:
    """A copy of all that a pack depends on; None if that takes more bytes than there is room."""
    contents: list[Any] = []
    nodes: list[Any] = [top]
    for node in nodes:
        if node.device is not None:
            return None
        if node.role == "product":
            children = node.branches()
            contents += (len(node), *children)
            nodes += children.values()
            continue
        if node.role == "bag":
            arrays = node.filled() if node.is_sparse else (node.offsets,)
            arrays += () if node.weights is None else (node.weights,)
            nodes += () if node.instances is None else (node.instances,)
            contents.append(len(node))
        else:
            rows, buffer = node.filled() if node.is_sparse else (node.present, node.buffer)
            if isinstance(buffer, NGrams):
                arrays = rows, buffer.strings.data, buffer.strings.offsets
            else:
                arrays = rows, *buffer.arrays()
            contents += (len(node), node.mark, type(buffer), buffer.form())
        for array in arrays:
            if (room := room - array.nbytes) < 0:
                return None
            contents += (array.dtype, array.tobytes())
    return contents


def _watch(node: Node, memory: dict[None, Any]) -> weakref.ref[Node]:
    """A reference that empties `memory` when the node is gone."""
    return weakref.ref(node, lambda _: memory.clear())


class _Latest(NamedTuple):
    key: tuple[Any, ...]
    packed: Packed
    node: weakref.ref[Node]


_latest: dict[None, _Latest] = {}


def pack_once(layout: Layout, node: Node, shareable: tuple[bool, ...]) -> Packed:
    """Pack a node, unless the latest call packed the same, as for a network and a `Flattener`."""
    if layout.has_customs or (contents := _contents(node, _MOST_LATEST_BYTES)) is None:
        return pack(layout, node, shareable)
    key = layout.fingerprint, shareable, contents
    if (latest := _latest.get(None)) is None or latest.key != key:
        latest = _latest[None] = _Latest(key, pack(layout, node, shareable), _watch(node, _latest))
    return latest.packed


@attrs.define(eq=False)
class _Whole:
    """A node that is being sliced. Once the slices have cost what its pack will, it gets one."""

    node: weakref.ref[Node]
    calls: int = 0
    cost: int = 0
    #: A copy of the node, and its pack.
    kept: tuple[Node, Packed] | None = None
    was_tried: bool = False


class Slices:
    """Packs the batches of a training loop, from the pack of the node that they were cut from."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._whole: dict[None, _Whole] = {}
        self._packed_alone: weakref.ref[Node] | None = None

    def packed(self, node: Node, shareable: tuple[bool, ...]) -> Packed:
        """The pack of a batch."""
        if self._packed_alone is not None and self._packed_alone() is node:
            # The same batch again is packed alike, as a checkpoint that recomputes it requires.
            return pack_once(self._layout, node, shareable)
        origin = node.origin
        if origin is not None and (source := origin.whole()) and not self._layout.has_customs:
            whole = self._visit(source, len(node), shareable)
            if whole.kept is not None:
                snapshot, packed = whole.kept
                expected = _contents(snapshot[origin.rows], _MOST_WHOLE_BYTES)
                is_equal = expected is not None and expected == _contents(node, _MOST_WHOLE_BYTES)
                if is_equal and packed.shared == shareable:
                    return packed[origin.rows]
                whole.kept = None
        self._packed_alone = weakref.ref(node)
        return pack(self._layout, node, shareable)

    def _visit(self, node: Node, count: int, shareable: tuple[bool, ...]) -> _Whole:
        if (whole := self._whole.get(None)) is None or whole.node() is not node:
            whole = self._whole[None] = _Whole(_watch(node, self._whole))
        whole.calls, whole.cost = whole.calls + 1, whole.cost + max(count, _CALL_COST)
        if not whole.was_tried and whole.calls >= _FEWEST_CALLS and whole.cost > len(node):
            whole.was_tried = True
            if _contents(node, _MOST_WHOLE_BYTES) is not None:
                snapshot = _own_copy(node)
                whole.kept = snapshot, pack(self._layout, snapshot, shareable, ahead=True)
        return whole


def _own_copy(node: Node) -> Node:
    """A node on arrays of its own. Metadata would only slow its slicing."""
    bare = map_tree(node, lambda each: each.replace(metadata=None) if each.metadata else each)
    return bare[np.arange(len(node))]
