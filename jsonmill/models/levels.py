"""A tree of slots as a flat list of levels, each computed by a few large operations."""

import hashlib
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from jsonmill.models.slots import Slot
from jsonmill.nodes import Node
from jsonmill.nodes.marks import conflict, other_meaning
from jsonmill.tree.errors import StructureError
from jsonmill.tree.paths import format_path
from jsonmill.tree.walk import walk

_REMEDY = "use the extractor that the model was built from"

#: The node at each slot. Slots within a bag that has no instances have none.
type Inputs = dict[Slot, Any]


@attrs.define(eq=False)
class Level:
    """A slot that has a layer, with all that is summed into it.

    Attributes
    ----------
    top : Slot
    parent : int
        The number of the level that this one feeds. It comes earlier in the list; -1 for the first.
    holder : Slot or None
        The bag that pools this level into its parent, or the product that adds it row by row.
    leaves, customs : list of Slot
    below : list of int
        The levels that feed this one.
    """

    top: Slot
    parent: int
    holder: Slot | None
    leaves: list[Slot] = attrs.Factory(list)
    customs: list[Slot] = attrs.Factory(list)
    below: list[int] = attrs.Factory(list)


class Layout:
    """The levels of a tree, each before those that feed it: all that packing depends on."""

    def __init__(self, top: Slot) -> None:
        self.levels = [Level(top, -1, None)]
        for number, level in enumerate(self.levels):
            pending: list[tuple[Slot, Slot | None]] = [(level.top, None)]
            while pending:
                slot, holder = pending.pop()
                if holder is not None and slot.has_layer:
                    level.below.append(len(self.levels))
                    self.levels.append(Level(slot, number, holder))
                elif slot.is_leaf or slot.is_custom:
                    (level.leaves if slot.is_leaf else level.customs).append(slot)
                else:
                    pending.extend((child, slot) for child in reversed(slot.children.values()))
        self.slots: list[Slot] = [slot for _, slot in walk(top)]
        self.has_customs = any(level.customs for level in self.levels)
        self.parents = np.array([level.parent for level in self.levels])

    @property
    def leaves(self) -> list[Slot]:
        """The leaves of all levels."""
        return [leaf for level in self.levels for leaf in level.leaves]

    def number_features(self) -> int:
        """Give out the features of a whole tree, and say how many there are.

        Each level's bias comes first, and word vectors last. Saved weights rely on this order.
        """
        for number, level in enumerate(self.levels):
            level.top.bias = number
        features = len(self.levels)
        for leaf in sorted(self.leaves, key=lambda leaf: leaf.vectors is not None):
            leaf.first, features = features, features + leaf.sparsifier.size
        return features

    @cached_property
    def biases(self) -> np.ndarray:
        """The feature of each level's bias; -1 for a part that is computed alone and has none."""
        return np.array([level.top.bias for level in self.levels], np.int32)

    @cached_property
    def fingerprint(self) -> str:
        """The same for layouts that pack a node alike."""
        described = [
            (slot.name, slot.form, slot.meaning, slot.is_custom, slot.bias, slot.first)
            for slot in self.slots
        ]
        return hashlib.sha256(ascii(described).encode()).hexdigest()[:16]

    def match(self, node: Node) -> Inputs:
        """The node at each slot, after making sure that it fits."""
        inputs: Inputs = {self.slots[0]: node}
        for slot in self.slots:
            if (found := inputs.get(slot)) is None:
                continue
            _check(slot, found)
            if slot.is_custom:
                _check_within(slot, found)
            elif slot.is_bag:
                if found.instances:
                    inputs[slot.children["item"]] = found.instances
            elif not slot.is_leaf:
                count, children = len(found), found.children
                for name, child in slot.children.items():
                    inputs[child] = children[name]
                    # Pytree maps make nodes without checks, and kernels have none either.
                    if len(children[name]) != count:
                        raise uneven(child, count, len(children[name]))
        return inputs


def uneven(slot: Slot, expected: int, found: int) -> StructureError:
    """The error for a node whose parts disagree on their number of observations."""
    where = format_path(slot.path)
    return StructureError(f"the node at {where} should have {expected} observations, not {found}")


def _check(slot: Slot, node: Any) -> None:
    ours = slot.node
    if node.role != ours.role or (node.role == "leaf" and node.form() != slot.form):
        raise StructureError(
            f"at {format_path(slot.path)} the model reads {slot.form}, but the node is "
            f"{node.caption()}; {_REMEDY}"
        )
    if node.role == "leaf" and conflict(ours.mark, node.mark):
        raise other_meaning("the model cannot read this node", slot.path)
    if node.role == "product" and ours.branches().keys() != node.branches().keys():
        where = format_path((*slot.path, min(ours.branches().keys() ^ node.branches().keys())))
        raise StructureError(f"only one of the model and the node has {where}; {_REMEDY}")


def _check_within(slot: Slot, node: Node) -> None:
    """A module of the user's is as little able to read another extractor's node as ours are."""
    pending = [(slot.inner, node)]
    while pending:
        children, holder = pending.pop()
        for child, found in zip(children.values(), _sorted_children(holder)):
            _check(child, found)
            pending.append((child.inner or child.children, found))


def _sorted_children(node: Node) -> list[Node]:
    return [child for _, child in sorted(node.branches().items())]
