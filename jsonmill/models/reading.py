"""What a layout reads of a node."""

from typing import NamedTuple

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
    live : Live or None
    """

    def __init__(self, layout: Layout, node: Node) -> None:
        self.layout, self.inputs = layout, layout.match(node)
        self._live = Live({}, {})
        self.leaves: list[list[Filled]] = []
        for number, level in enumerate(layout.levels):
            slots = level.leaves if level.top in self.inputs else ()
            filled = (self._filled(number, slot) for slot in slots)
            self.leaves.append([leaf for leaf in filled if len(leaf.rows)])
            holder = level.holder
            bag = self.inputs.get(holder) if holder and holder.is_bag else None
            if bag is not None and is_live(bag.weights):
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
