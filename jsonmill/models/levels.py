"""A model tree as a flat list of levels, each computed by a few large operations."""

import hashlib
from collections.abc import Iterator
from typing import Any

import attrs

from jsonmill.models.parts import ROWWISE, ArrayModel, BagModel, Part, ProductModel
from jsonmill.nodes import ArrayNode, BagNode, Node, ProductNode
from jsonmill.tree.errors import StructureError
from jsonmill.tree.paths import Path, format_path
from jsonmill.tree.walk import extend


@attrs.define(eq=False)
class Level:
    """A part that has a layer, with all that is summed into it.

    Attributes
    ----------
    part : Part
    parent : int
        The number of the level that this one feeds. It comes earlier in the list; -1 for the root.
    bag : BagModel or None
        Pools this level into its parent. None if it has one row for each of the parent's.
    leaves : list of ArrayModel
    below : list of int
        The levels that feed this one.
    """

    part: Part
    path: Path
    parent: int
    bag: BagModel | None
    leaves: list[ArrayModel] = attrs.Factory(list)
    below: list[int] = attrs.Factory(list)
    #: The leaves that bring word vectors of their own.
    with_vectors: list[ArrayModel] = attrs.Factory(list)

    def can_share(self) -> bool:
        """Whether computing equal rows once gives just what computing them all would."""
        return self.part.layer is None or _is_rowwise(self.part.layer)

    def pools_by_bag(self) -> bool:
        """Whether its pooling, if it has one, can take shared rows."""
        return self.bag is None or self.bag.pools_shared_rows()

    def is_rowwise(self) -> bool:
        """Whether both its layer and its pooling allow rows to be shared."""
        return self.can_share() and self.pools_by_bag()

    def inputs(self, node: Node) -> tuple[list[ArrayNode], list[Node]]:
        """Within this level's node, the node of each leaf, and that of each level below."""
        leaves: list[ArrayNode] = []
        below: list[Node] = []
        _match(self.part, node, self.path, leaves, below)
        # `with_children` and pytree maps make nodes without checks, and kernels have none either.
        counts = {len(leaf.buffer) for leaf in leaves}.union(map(len, leaves), map(len, below))
        if counts - {len(node)}:
            raise StructureError(
                f"the node at {format_path(self.path)} has {len(node)} observations, "
                f"but a part of it has {min(counts - {len(node)})}"
            )
        return leaves, below


def _is_rowwise(module: Any) -> bool:
    return type(module) in ROWWISE and all(map(_is_rowwise, module._modules.values()))


def levels_of(root: Part) -> list[Level]:
    """The levels of a tree, each before those that feed it."""
    levels = [Level(root, (), -1, None)]
    for number, level in enumerate(levels):
        for path, part, bag in _summed_into(level.part, level.path):
            if bag is None and isinstance(part, ArrayModel) and _is_within(part, level.part):
                level.leaves.append(part)
            else:
                level.below.append(len(levels))
                levels.append(Level(part, path, number, bag))
        level.with_vectors = [leaf for leaf in level.leaves if leaf.has_vectors]
    return levels


def layout_of(levels: list[Level]) -> str:
    """A fingerprint of all that packing depends on. Models that have the same can share packs."""
    described = [
        (
            *(format_path(level.path), level.parent, level.bag is None, level.is_rowwise()),
            [
                (format_path(p), s.describe())
                for p, s, _ in _summed_into(level.part, level.path)
                if isinstance(s, ArrayModel)
            ],
            [leaf.encoder.first for leaf in level.leaves],
        )
        for level in levels
    ]
    return hashlib.sha256(ascii(described).encode()).hexdigest()[:16]


def _is_within(part: Part, top: Part) -> bool:
    return part is top or part.layer is None


def _summed_into(part: Part, path: Path) -> Iterator[tuple[Path, Part, BagModel | None]]:
    if isinstance(part, ArrayModel):
        yield path, part, None
    for name, child in part.branches().items():
        below = extend(path, part.step(name))
        if isinstance(part, BagModel):
            yield below, child, part
        elif child.layer is None:
            yield from _summed_into(child, below)
        else:
            yield below, child, None


def _match(part: Any, node: Any, path: Path, leaves: list[ArrayNode], below: list[Node]) -> None:
    """Walk a node in the order of `_summed_into`, making sure that it fits the model."""
    kind, parts = type(part), part._parts
    if kind is ArrayModel and isinstance(node, ArrayNode) and node.form() == part.encoder.form:
        leaves.append(node)
    elif kind is BagModel and isinstance(node, BagNode):
        below.append(node)
    elif kind is ProductModel and isinstance(node, ProductNode):
        children = node.children
        if children.keys() != parts.keys():
            odd = format_path((*path, min(children.keys() ^ parts.keys())))
            raise StructureError(f"only one of the model and the node has {odd}; {_REMEDY}")
        for name, child in parts.items():
            if child._modules["layer"] is None:
                _match(child, children[name], extend(path, part._steps[name]), leaves, below)
            else:
                below.append(children[name])
    else:
        raise StructureError(
            f"at {format_path(path)} the model is {part.caption()}, but the node is "
            f"{node.caption()}; {_REMEDY}"
        )


_REMEDY = "use the extractor that the model was built from"


def number_features(levels: list[Level]) -> tuple[int, int]:
    """Give each leaf its features: after a bias for each level, and word vectors last.

    Returns how many are in the embedding table, and how many there are in all.
    """
    leaves = sorted((leaf for k in levels for leaf in k.leaves), key=lambda k: k.has_vectors)
    learned = features = len(levels)
    for leaf in leaves:
        leaf.encoder.first, features = features, features + leaf.encoder.size
        learned = learned if leaf.has_vectors else features
    return learned, features
