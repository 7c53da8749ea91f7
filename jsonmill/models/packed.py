"""Observations as a model computes on them: a few flat arrays, however wide the schema is."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from jsonmill.models.sparse import SparseRows
from jsonmill.nodes import offsets as segments
from jsonmill.nodes.base import Observations
from jsonmill.nodes.selection import as_rows
from jsonmill.tree.jit import kernel


@attrs.define(eq=False, repr=False)
class Packed:
    """The result of `Model.pack`. It is indexed like a node, and only such a model reads it.

    It holds the distinct rows of all levels, one level after the other.

    Attributes
    ----------
    parents : int array of shape (levels,)
        The level that each level feeds.
    bounds : int array of shape (3, levels + 1)
        Where each level starts in the rows, in `offsets` and in `members`.
    rows : SparseRows
        The features of each row.
    offsets, members, weights : arrays
        For each level but the root, one bag of its rows for each row of its parent.
    """

    layout: str
    parents: np.ndarray
    bounds: np.ndarray
    rows: SparseRows
    offsets: np.ndarray
    members: np.ndarray
    weights: np.ndarray
    #: Whether a document that is chosen twice may have its rows once.
    shares_rows: bool = False
    #: Inputs that need gradients: for a level, its weights, and its leaves with their models.
    live_weights: dict[int, Any] = attrs.Factory(dict)
    live_leaves: dict[int, list[tuple[Any, Any]]] = attrs.Factory(dict)

    def __len__(self) -> int:
        return int(self.bounds[0, 1])

    def __getitem__(self, index: Any) -> Packed:
        if self.live_weights or self.live_leaves:
            raise TypeError("a pack whose inputs need gradients cannot be indexed")
        documents = as_rows(index, len(self))
        if isinstance(documents, slice):
            documents = np.arange(documents.start, documents.stop)
        if not self.shares_rows and len(set(documents.tolist())) < len(documents):
            return self._unshared(documents)
        source = self.parents, self.bounds, self.rows.starts, self.offsets, self.members
        # Only the pages of these that are written to cost anything.
        chosen = np.empty(len(documents) + self.bounds[0, -1], np.int64)
        places = np.empty(self.bounds[0, -1], np.int64)
        chosen[: len(documents)] = documents
        bounds = np.zeros_like(self.bounds)
        entries = _reach(*source, len(documents), chosen, places, bounds)
        count, bags, instances = bounds[:, -1].tolist()
        rows = SparseRows(
            np.empty(count + 1, np.int64),
            np.empty(entries, np.int32),
            np.empty(entries, np.float32),
        )
        links = np.empty(bags, np.int64), np.empty(instances, np.int64), np.empty(instances, "f4")
        _copy_rows(*self.rows, chosen, *rows)
        _copy_bags(*source[:2], *source[3:], self.weights, chosen, places, bounds, *links)
        return Packed(self.layout, self.parents, bounds, rows, *links, self.shares_rows)

    @property
    def instance_counts(self) -> np.ndarray:
        """The instances in each observation's bags, at all depths, as `loader` asks."""
        counts = [np.zeros(size, np.int64) for size in np.diff(self.bounds[0])]
        for level in range(len(counts) - 1, 0, -1):
            offsets, members, _ = self.links(level)
            counts[self.parents[level]] += np.diff(
                segments.from_lengths(counts[level][members] + 1)[offsets]
            )
        return counts[0]

    def links(self, level: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The offsets, the members and the weights of one level's bags."""
        bags, instances = (slice(*self.bounds[kind, level : level + 2]) for kind in (1, 2))
        return self.offsets[bags], self.members[instances], self.weights[instances]

    def _unshared(self, documents: np.ndarray) -> Packed:
        """Some documents with a row for every instance, as dropout and batch statistics need."""
        chosen, links = [documents], [(documents[:0], documents[:0], self.weights[:0])]
        for level, parent in enumerate(self.parents[1:].tolist(), 1):
            offsets, members, weights = self.links(level)
            offsets, instances = segments.take(offsets, chosen[parent])
            chosen.append(members[instances])
            links.append((offsets, np.arange(offsets[-1]), weights[instances]))
        by_kind = list(zip(*links))
        bounds = np.array([segments.from_sized(each) for each in (chosen, *by_kind[:2])])
        places = np.concatenate([rows + first for rows, first in zip(chosen, self.bounds[0])])
        starts, entries = segments.take(self.rows.starts, places)
        rows = SparseRows(starts, self.rows.features[entries], self.rows.values[entries])
        offsets, members, weights = map(np.concatenate, by_kind)
        return Packed(self.layout, self.parents, bounds, rows, offsets, members, weights)

    def __getitems__(self, positions: Sequence[int]) -> Observations:
        return Observations(self[positions])  # type: ignore[arg-type]

    def __repr__(self) -> str:
        return f"Packed({len(self):,} observations, {self.bounds[0, -1]:,} distinct rows)"


@kernel
def _reach(
    parents: np.ndarray,
    bounds: np.ndarray,
    starts: np.ndarray,
    offsets: np.ndarray,
    members: np.ndarray,
    documents: int,
    chosen: np.ndarray,
    places: np.ndarray,
    new_bounds: np.ndarray,
) -> int:
    """List the rows that the documents reach, each once, and count their entries."""
    count = new_bounds[0, 1] = documents
    for level in range(1, len(parents)):
        parent, first, instances = parents[level], count, 0
        for above in range(new_bounds[0, parent], new_bounds[0, parent + 1]):
            bag = bounds[1, level] + chosen[above] - bounds[0, parent]
            instances += offsets[bag + 1] - offsets[bag]
            for instance in range(offsets[bag], offsets[bag + 1]):
                row = bounds[0, level] + members[bounds[2, level] + instance]
                # `places` starts as rubbish, so a place counts only if `chosen` agrees with it.
                if not (first <= places[row] < count and chosen[places[row]] == row):
                    places[row], chosen[count] = count, row
                    count += 1
        bags = new_bounds[0, parent + 1] - new_bounds[0, parent]
        new_bounds[0, level + 1] = count
        new_bounds[1, level + 1] = new_bounds[1, level] + bags + 1
        new_bounds[2, level + 1] = new_bounds[2, level] + instances
    entries = 0
    for place in range(count):
        entries += starts[chosen[place] + 1] - starts[chosen[place]]
    return entries


@kernel
def _copy_rows(
    starts: np.ndarray,
    features: np.ndarray,
    values: np.ndarray,
    chosen: np.ndarray,
    new_starts: np.ndarray,
    new_features: np.ndarray,
    new_values: np.ndarray,
) -> None:
    written = new_starts[0] = np.uint64(0)
    for place in range(len(new_starts) - 1):
        row = chosen[place]
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            new_features[written], new_values[written] = features[entry], values[entry]
            written += np.uint64(1)
        new_starts[place + 1] = written


@kernel
def _copy_bags(
    parents: np.ndarray,
    bounds: np.ndarray,
    offsets: np.ndarray,
    members: np.ndarray,
    weights: np.ndarray,
    chosen: np.ndarray,
    places: np.ndarray,
    new_bounds: np.ndarray,
    new_offsets: np.ndarray,
    new_members: np.ndarray,
    new_weights: np.ndarray,
) -> None:
    for level in range(1, len(parents)):
        parent, written, slot = parents[level], new_bounds[2, level], new_bounds[1, level]
        new_offsets[slot] = 0
        for above in range(new_bounds[0, parent], new_bounds[0, parent + 1]):
            bag = bounds[1, level] + chosen[above] - bounds[0, parent]
            for instance in range(offsets[bag], offsets[bag + 1]):
                at = bounds[2, level] + instance
                new_members[written] = places[bounds[0, level] + members[at]] - new_bounds[0, level]
                new_weights[written] = weights[at]
                written += 1
            slot += 1
            new_offsets[slot] = written - new_bounds[2, level]
