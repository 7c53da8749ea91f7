"""From a node to its packed form."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from jsonmill.models import sharing
from jsonmill.models.levels import Layout, Level
from jsonmill.models.packed import Block, Packed
from jsonmill.models.reading import Filled, Reading
from jsonmill.models.sparse import Placement, joined
from jsonmill.models.sparsifiers import DenseSparsifier, Trait
from jsonmill.nodes import Node
from jsonmill.nodes import offsets as segments
from jsonmill.nodes.tensors import detach_to_numpy
from jsonmill.tree.errors import StructureError

#: From this many numbers on, a leaf is quicker as a matrix than as sparse entries.
_BLOCK_WIDTH = 32


class _Links(NamedTuple):
    """A bag of one level's rows for each row of its parent."""

    offsets: np.ndarray
    picks: np.ndarray
    weights: np.ndarray | None


_NO_ROWS = np.empty(0, np.int64)
_NO_LINKS = _Links(np.zeros(1, np.int64), _NO_ROWS, None)


def pack(layout: Layout, node: Node, shareable: Sequence[bool], ahead: bool = False) -> Packed:
    """Pack a node.

    `shareable` says for each level whether its equal rows may be computed once. `ahead` says that
    the pack will be used many times, so that all sharing is worth it.
    """
    live = (reading := Reading(layout, node)).live
    if live is not None:
        shareable = [False] * len(shareable)
    packer = _Packer(reading)
    for number in range(len(layout.levels) - 1, -1, -1):
        packer.add(number, number > 0 and shareable[number], 2 if ahead else sharing.MIN_ROWS)
    links = packer.links[1:]
    sizes = (
        packer.counts,
        [0, *(len(link.offsets) for link in links)],
        [0, *(len(link.picks) for link in links)],
    )
    bounds = np.array([list(accumulate(each, initial=0)) for each in sizes])
    weights = np.ones(bounds[2, -1], np.float32)
    for number, link in enumerate(links, 1):
        if link.weights is not None:
            weights[bounds[2, number] : bounds[2, number + 1]] = link.weights
    firsts = bounds[0].tolist()
    placements = [each._replace(start=firsts[number]) for number, each in packer.placements]
    return Packed(
        layout.fingerprint,
        tuple(shareable),
        layout.parents,
        bounds,
        joined(layout.biases.repeat(packer.counts), placements),
        np.concatenate([_NO_ROWS, *(link.offsets for link in links)]),
        np.concatenate([_NO_ROWS, *(link.picks for link in links)]),
        weights,
        packer.blocks,
        packer.nodes,
        live,
    )


class _Packer:
    def __init__(self, reading: Reading) -> None:
        self.reading, self.levels = reading, reading.layout.levels
        self.inputs, self.live = reading.inputs, reading.live
        self.counts, self.links = [0] * len(self.levels), [_NO_LINKS] * len(self.levels)
        #: For each level, the packed row of each of its observations.
        self.picks = [_NO_ROWS] * len(self.levels)
        self.placements: list[tuple[int, Placement]] = []
        self.blocks: dict[int, list[Block]] = {}
        self.nodes: dict[int, list[Node]] = {}

    def add(self, number: int, may_share: bool, min_shared: int) -> None:
        """Pack a level, after all below it."""
        level = self.levels[number]
        if (node := self.inputs.get(level.top)) is None:
            return
        count, leaves = len(node), self.reading.leaves[number]
        links = [self._link(child, count) for child in level.below]
        shared = None
        if may_share and count >= min_shared:
            shared = sharing.distinct_rows(count, _traits(count, leaves, links))
        firsts, self.picks[number] = shared or (None, np.arange(count))
        self.counts[number] = count if firsts is None else len(firsts)
        for child, link in zip(level.below, links):
            self.links[child] = link if firsts is None else _take(link, firsts)
        for leaf in leaves:
            self._add_leaf(number, leaf if shared is None else _distinct(leaf, *shared))
        if level.customs:
            self.nodes[number] = [self.inputs[slot] for slot in level.customs]

    def _add_leaf(self, number: int, leaf: Filled) -> None:
        (slot, rows, buffer), count = leaf, self.counts[number]
        sparsifier = slot.sparsifier
        is_wide = isinstance(sparsifier, DenseSparsifier) and sparsifier.size > _BLOCK_WIDTH
        if is_wide and 4 * len(rows) >= count and self.live is None:
            matrix = sparsifier.matrix(buffer)  # type: ignore[attr-defined]
            if len(rows) < count:
                matrix, present = np.zeros((count, sparsifier.size), np.float32), matrix
                matrix[rows] = present
            self.blocks.setdefault(number, []).append(Block(slot.first, matrix))
        else:
            placement = Placement(0, rows, *sparsifier.entries(buffer), slot.first, sparsifier.size)
            self.placements.append((number, placement))

    def _link(self, number: int, count: int) -> _Links:
        level: Level = self.levels[number]
        picks = self.picks[number]
        if level.holder is None or not level.holder.is_bag:
            return _Links(np.arange(count + 1), picks, None)
        bag: Any = self.inputs[level.holder]
        if bag.is_sparse:
            rows, offsets = bag.filled()
            offsets = segments.spread(offsets, rows, count)
        else:
            offsets = detach_to_numpy(bag.offsets)
        offsets = segments.checked(offsets, len(picks))
        if bag.weights is not None and bag.weights.shape != picks.shape:
            raise StructureError(f"a bag of {len(picks)} instances has {len(bag.weights)} weights")
        is_packed = self.live is None or number not in self.live.weights
        return _Links(offsets, picks, detach_to_numpy(bag.weights) if is_packed else None)


def _traits(
    count: int, leaves: list[Filled], links: list[_Links]
) -> Iterator[tuple[np.ndarray, Trait]]:
    for slot, rows, buffer in leaves:
        for trait in slot.sparsifier.traits(buffer):
            yield rows, trait
    every = np.arange(count)
    for link in links:
        yield every, (link.picks, link.offsets)
        if link.weights is not None:
            yield every, (link.weights, link.offsets)


def _distinct(leaf: Filled, firsts: np.ndarray, sets: np.ndarray) -> Filled:
    """A leaf at the first row of each set alone."""
    if len(leaf.rows) == len(sets):
        return Filled(leaf.slot, np.arange(len(firsts)), leaf.buffer.take(firsts))
    own = sets.take(leaf.rows)
    kept = (firsts.take(own) == leaf.rows).nonzero()[0]
    return Filled(leaf.slot, own.take(kept), leaf.buffer.take(kept))


def _take(link: _Links, rows: np.ndarray) -> _Links:
    offsets, instances = segments.take(link.offsets, rows)
    weights = None if link.weights is None else link.weights[instances]
    return _Links(offsets, link.picks[instances], weights)
