"""Packs that are used again without being asked for.

The arrays of a node can be edited in place. So a pack is used again only for a node that is
compared, byte for byte, with a copy of what was packed. That costs far less than packing.
"""

import weakref
from typing import Any, NamedTuple

import attrs
import numpy as np

from jsonmill.models.levels import Layout
from jsonmill.models.packed import Packed
from jsonmill.models.packing import pack
from jsonmill.models.reading import Reading
from jsonmill.nodes import Node
from jsonmill.tree.walk import map_tree

_MOST_LATEST_BYTES, _MOST_WHOLE_BYTES = 16 << 20, 64 << 20
# Packing any batch costs about as much as packing so many documents among others.
_CALL_COST = 256
_FEWEST_CALLS = 4


class _Latest(NamedTuple):
    key: tuple[Any, ...]
    packed: Packed
    node: weakref.ref[Node]


_latest: dict[None, _Latest] = {}


def _watch(node: Node, memory: dict[None, Any]) -> weakref.ref[Node]:
    """A reference that empties `memory` when the node is gone."""
    return weakref.ref(node, lambda _: memory.clear())


def pack_once(reading: Reading, shareable: tuple[bool, ...]) -> Packed:
    """Pack a node, unless the latest call packed the same, as for a network and a `Flattener`."""
    if (contents := reading.contents(_MOST_LATEST_BYTES)) is None:
        return pack(reading, shareable)
    key = reading.layout.fingerprint, shareable, contents
    if (latest := _latest.get(None)) is None or latest.key != key:
        watch = _watch(reading.node, _latest)
        latest = _latest[None] = _Latest(key, pack(reading, shareable), watch)
    return latest.packed


@attrs.define(eq=False)
class _Whole:
    """A node that is being sliced. Once the slices have cost what its pack will, it gets one."""

    node: weakref.ref[Node]
    calls: int = 0
    cost: int = 0
    #: A copy of the node, and its pack.
    kept: tuple[Node, Packed] | None = None
    is_hopeless: bool = False


class Slices:
    """Packs the batches of a training loop, from the pack of the node that they were cut from."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._whole: dict[None, _Whole] = {}
        self._packed_alone: weakref.ref[Node] | None = None

    def packed(self, reading: Reading, shareable: tuple[bool, ...]) -> Packed:
        """The pack of a batch."""
        node, origin = reading.node, reading.node.origin
        if self._packed_alone is not None and self._packed_alone() is node:
            # The same batch again is packed alike, as a checkpoint that recomputes it requires.
            return pack_once(reading, shareable)
        if origin is not None:
            whole = self._visit(origin.whole(), len(node), shareable)
            if whole is not None and whole.kept is not None:
                snapshot, packed = whole.kept
                expected = Reading(self._layout, snapshot[origin.rows]).contents(_MOST_WHOLE_BYTES)
                is_equal = expected is not None and expected == reading.contents(_MOST_WHOLE_BYTES)
                if is_equal and packed.shared == shareable:
                    return packed[origin.rows]
                whole.kept, whole.is_hopeless = None, True
        self._packed_alone = weakref.ref(node)
        return pack(reading, shareable)

    def _visit(self, node: Node | None, count: int, shareable: tuple[bool, ...]) -> _Whole | None:
        if node is None:
            return None
        if (whole := self._whole.get(None)) is None or whole.node() is not node:
            whole = self._whole[None] = _Whole(_watch(node, self._whole))
        whole.calls, whole.cost = whole.calls + 1, whole.cost + max(count, _CALL_COST)
        is_due = whole.calls >= _FEWEST_CALLS and whole.cost > len(node)
        if is_due and whole.kept is None and not whole.is_hopeless:
            if Reading(self._layout, node).contents(_MOST_WHOLE_BYTES) is None:
                whole.is_hopeless = True
            else:
                snapshot = _own_copy(node)
                whole.kept = snapshot, pack(Reading(self._layout, snapshot), shareable, ahead=True)
        return whole


def _own_copy(node: Node) -> Node:
    """A node on arrays of its own. Metadata would only slow its slicing."""
    bare = map_tree(node, lambda each: each.replace(metadata=None) if each.metadata else each)
    return bare[np.arange(len(node))]
