"""What a layout reads of a node."""

from typing import Any, NamedTuple

import numpy as np

from jsonmill.models.levels import Layout, uneven
from jsonmill.models.packed import Live
from jsonmill.models.slots import Slot
from jsonmill.models.sparse import is_live
from jsonmill.nodes import Node
from jsonmill.nodes.buffers import Buffer, Dense
from jsonmill.nodes.tensors import detach_to_numpy


class Filled(NamedTuple):
    """The rows of a level at which a leaf is present, and what it holds there."""

    slot: Slot
    rows: np.ndarray
    buffer: Buffer


class Reading:
    """A node that was found to fit a layout, taken apart.

    Attributes
    ----------
    inputs : dict
        The node at each slot.
    leaves : list
        For each level, the leaves that are present in any of its rows.
    bags : dict
        For each bag, the rows that have instances, and their offsets.
    live : Live or None
    """

    def __init__(self, layout: Layout, node: Node) -> None:
        self.layout, self.node, self.inputs = layout, node, layout.match(node)
        self._live = Live({}, {})
        self.leaves: list[list[Filled]] = []
        self.bags: dict[Slot, tuple[np.ndarray, np.ndarray]] = {}
        for number, level in enumerate(layout.levels):
            slots = level.leaves if level.top in self.inputs else ()
            filled = (self._filled(number, slot) for slot in slots)
            self.leaves.append([leaf for leaf in filled if len(leaf.rows)])
            if (holder := level.holder) in self.inputs and holder and holder.is_bag:
                bag = self.inputs[holder]
                self.bags[holder] = bag.filled()
                if bag.weights is not None and is_live(bag.weights):
                    self._live.weights[number] = bag.weights
        self.live = self._live if self._live.weights or self._live.leaves else None

    def _filled(self, number: int, slot: Slot) -> Filled:
        leaf = self.inputs[slot]
        if leaf.device is not None and is_live(leaf.data):
            # Torch's own operations will bring the numbers, so that they get their gradients.
            self._live.leaves.setdefault(number, []).append((slot, leaf))
            rows = detach_to_numpy(leaf.present).nonzero()[0]
            return Filled(slot, rows, Dense(np.zeros((len(rows), leaf.width), np.float32)))
        rows, buffer = leaf.filled()
        if len(buffer) != len(rows):
            raise uneven(slot, len(rows), len(buffer))
        return Filled(slot, rows, buffer)

    def contents(self, most_bytes: int) -> list[Any] | None:
        """A copy of all that the pack depends on; None if that is too large, or is not arrays."""
        if self.live is not None or self.layout.has_customs:
            return None
        labels: list[Any] = [len(self.node)]
        arrays: list[Any] = []
        for slot, rows, buffer in (leaf for level in self.leaves for leaf in level):
            labels.append((slot.name, type(buffer)))
            arrays.append(rows)
            for trait in slot.sparsifier.traits(buffer):
                arrays += trait
        for slot, filled in self.bags.items():
            arrays += (*filled, detach_to_numpy(self.inputs[slot].weights))
        if sum(array.nbytes for array in arrays if array is not None) > most_bytes:
            return None
        return labels + [None if a is None else (a.dtype, a.tobytes()) for a in arrays]
