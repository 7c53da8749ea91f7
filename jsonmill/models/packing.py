"""From a node to its packed form."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from jsonmill.models import sharing
from jsonmill.models.levels import Level
from jsonmill.models.live import find_live
from jsonmill.models.packed import Packed
from jsonmill.models.sparse import SparseRows
from jsonmill.nodes import ArrayNode, Node
from jsonmill.nodes import offsets as segments
from jsonmill.tree.errors import StructureError
from jsonmill.tree.jit import kernel


class _Links(NamedTuple):
    """A bag of one level's rows for each row of its parent."""

    offsets: np.ndarray
    members: np.ndarray
    weights: np.ndarray | None


_NO_ROWS = np.empty(0, np.int64)
_NO_LINKS = _Links(np.zeros(1, np.int64), _NO_ROWS, None)


def pack(levels: Sequence[Level], layout: str, node: Node, share: bool, ahead: bool) -> Packed:
    """Pack a node. `ahead` says that it will be used many times, so all sharing is worth it."""
    live_weights: dict[int, Any] = {}
    live_leaves: dict[int, list[tuple[Any, Any]]] = {}
    if node.device is not None:
        find_live(levels, 0, node, live_weights, live_leaves)
    share = share and not live_weights and not live_leaves
    packer = _Packer(levels, (2 if ahead else sharing.MIN_ROWS) if share else None)
    packer.add(0, node.numpy())
    links = packer.links[1:]
    sizes = (
        packer.counts,
        [0, *(len(k.offsets) for k in links)],
        [0, *(len(k.members) for k in links)],
    )
    bounds = np.array([list(accumulate(each, initial=0)) for each in sizes])
    weights = np.ones(bounds[2, -1], np.float32)
    for level, link in enumerate(links, 1):
        if link.weights is not None:
            weights[bounds[2, level] : bounds[2, level + 1]] = link.weights
    return Packed(
        layout,
        np.array([level.parent for level in levels]),
        bounds,
        packer.rows(bounds[0].tolist()),
        np.concatenate([_NO_ROWS, *(link.offsets for link in links)]),
        np.concatenate([_NO_ROWS, *(link.members for link in links)]),
        weights,
        share and ahead and all(level.is_rowwise() for level in levels),
        live_weights,
        live_leaves,
    )


class _Packer:
    def __init__(self, levels: Sequence[Level], min_shared: int | None) -> None:
        self.levels, self.min_shared = levels, min_shared
        self.counts, self.links = [0] * len(levels), [_NO_LINKS] * len(levels)
        self.entries: list[tuple[int, Any, np.ndarray, Any]] = []

    def add(self, number: int, node: Node) -> np.ndarray:
        """Pack a level and all below it. Gives the packed row of each observation."""
        level, count = self.levels[number], len(node)
        leaves, below = level.inputs(node)
        links = [self._link(child, part) for child, part in zip(level.below, below)]
        shared = self._shared_rows(level, count, leaves, links)
        firsts, members = shared or (None, np.arange(count))
        self.counts[number] = count if firsts is None else len(firsts)
        for child, link in zip(level.below, links):
            self.links[child] = link if firsts is None else _take(link, firsts)
        for model, leaf in zip(level.leaves, leaves):
            rows = (leaf.present if firsts is None else leaf.present[firsts]).nonzero()[0]
            if len(rows):
                chosen = rows if firsts is None else firsts[rows]
                buffer = leaf.buffer if len(rows) == count else leaf.buffer.take(chosen)
                self.entries.append((number, model.encoder, rows, model.encoder.encode(buffer)))
        return members

    def _link(self, number: int, node: Any) -> _Links:
        if self.levels[number].bag is None:
            return _Links(np.arange(len(node) + 1), self.add(number, node), None)
        members = self.add(number, node.instances) if node.instances else _NO_ROWS
        if node.weights is not None and node.weights.shape != members.shape:
            raise StructureError(
                f"a bag of {len(members)} instances has {len(node.weights)} weights"
            )
        return _Links(segments.checked(node.offsets, len(members)), members, node.weights)

    def _shared_rows(
        self, level: Level, count: int, leaves: list[ArrayNode], links: list[_Links]
    ) -> tuple[np.ndarray, np.ndarray] | None:
        if self.min_shared is None or count < self.min_shared or level.parent < 0:
            return None
        touching = [level, *(self.levels[child] for child in level.below)]
        if not (level.can_share() and all(each.pools_by_bag() for each in touching)):
            return None
        return sharing.distinct_rows(count, _traits(leaves, links))

    def rows(self, first_rows: list[int]) -> SparseRows:
        """All entries, sorted by row. Each row starts with its level's bias, feature `level`."""
        lengths = np.ones(first_rows[-1], np.int64)
        for number, _, rows, entries in self.entries:
            lengths[first_rows[number] :][rows] += entries.counts
        starts = segments.from_lengths(lengths)
        features, values = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)
        features[starts[:-1]] = np.arange(len(self.counts)).repeat(self.counts)
        values[starts[:-1]] = 1
        ends = starts[:-1] + 1
        for number, encoder, rows, (counts, codes, weights) in self.entries:
            codes = codes if codes.flags.writeable else codes.copy()
            span = encoder.first, encoder.size
            ours = ends[first_rows[number] :]
            if not _place(rows, counts, codes, weights, *span, ours, features, values):
                raise StructureError(
                    f"a leaf of {encoder.form} holds a code or an offset out of range"
                )
        return SparseRows(starts, features, values)


def _traits(leaves: list[ArrayNode], links: list[_Links]) -> Iterator[sharing.Trait]:
    for leaf in leaves:
        yield from sharing.traits_of(leaf)
    for link in links:
        yield link.members, link.offsets
        if link.weights is not None:
            yield link.weights, link.offsets


def _take(link: _Links, rows: np.ndarray) -> _Links:
    offsets, instances = segments.take(link.offsets, rows)
    weights = None if link.weights is None else link.weights[instances]
    return _Links(offsets, link.members[instances], weights)


@kernel
def _place(
    rows: np.ndarray,
    counts: np.ndarray,
    codes: np.ndarray,
    weights: np.ndarray,
    first: int,
    size: int,
    ends: np.ndarray,
    features: np.ndarray,
    values: np.ndarray,
) -> bool:
    """Append one leaf's entries to their rows. Gives whether its codes and counts were in range."""
    read, in_range = np.uint64(0), True
    for i in range(len(rows)):
        count, written = np.uint64(counts[i]), np.uint64(ends[rows[i]])
        room = min(len(codes) - np.int64(read), len(features) - ends[rows[i]])
        if not 0 <= counts[i] <= room:
            return False
        for j in range(count):
            in_range &= 0 <= codes[read + j] < size
            features[written + j], values[written + j] = codes[read + j] + first, weights[read + j]
        ends[rows[i]] += counts[i]
        read += count
    return in_range
