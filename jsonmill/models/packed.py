"""Observations as a model computes on them: a few flat arrays, however wide the schema is."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from jsonmill.models.sparse import SparseRows
from jsonmill.nodes import Node
from jsonmill.nodes import offsets as segments
from jsonmill.nodes.base import Observations
from jsonmill.nodes.selection import as_rows
from jsonmill.tree.jit import kernel


class Block(NamedTuple):
    """A wide leaf's features, from `first` on, as a matrix with the rows of its level."""

    first: int
    matrix: np.ndarray


class Live(NamedTuple):
    """Inputs that must stay tensors: for a level, its weights, and its leaves with their slots."""

    weights: dict[int, Any]
    leaves: dict[int, list[tuple[Any, Any]]]


@attrs.define(eq=False, repr=False)
class Packed:
    """The result of `Model.pack`. It is indexed like a node, and only such a model reads it.

    It holds the distinct rows of all levels, one level after the other.

    Attributes
    ----------
    layout : str
        The fingerprint of the model's layout.
    shared : tuple of bool
        For each level, whether its equal rows may be there once only.
    parents : int array of shape (levels,)
        The level that each level feeds.
    bounds : int array of shape (3, levels + 1)
        Where each level starts in the rows, in `offsets` and in `picks`.
    rows : SparseRows
        The features of each row.
    offsets, picks, weights : arrays
        For each level but the root, one bag of its rows for each row of its parent.
    blocks, nodes : dict
        For a level, its wide leaves, and the nodes that the user's modules read.
    """

    layout: str
    shared: tuple[bool, ...]
    parents: np.ndarray
    bounds: np.ndarray
    rows: SparseRows
    offsets: np.ndarray
    picks: np.ndarray
    weights: np.ndarray
    blocks: dict[int, list[Block]]
    nodes: dict[int, list[Node]]
    live: Live | None = None

    def __len__(self) -> int:
        return int(self.bounds[0, 1])

    def __getitem__(self, index: Any) -> Packed:
        if self.live is not None:
            raise TypeError("a pack whose inputs need gradients cannot be indexed")
        documents = as_rows(index, len(self))
        if isinstance(documents, slice):
            documents = np.arange(documents.start, documents.stop)
        if not all(self.shared) and len(set(documents.tolist())) < len(documents):
            return self._unshared(documents)
        source = self.parents, self.bounds, self.rows.starts, self.offsets, self.picks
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
        return self._holding(chosen, bounds, rows, links)

    def _holding(self, chosen: np.ndarray, bounds: np.ndarray, rows: Any, links: Any) -> Packed:
        """The pack of the `chosen` rows, with their part of the blocks and the nodes."""

        def own(level: int) -> np.ndarray:
            return chosen[bounds[0, level] : bounds[0, level + 1]] - self.bounds[0, level]

        blocks = {
            level: [Block(first, matrix.take(own(level), 0)) for first, matrix in each]
            for level, each in self.blocks.items()
        }
        nodes = {level: [node[own(level)] for node in each] for level, each in self.nodes.items()}
        offsets, picks, weights = links
        arrays = self.parents, bounds, rows, offsets, picks, weights
        return Packed(self.layout, self.shared, *arrays, blocks, nodes)

    @property
    def instance_counts(self) -> np.ndarray:
        """The instances in each observation's bags, at all depths, as `loader` asks."""
        counts = [np.zeros(size, np.int64) for size in np.diff(self.bounds[0])]
        for level in range(len(counts) - 1, 0, -1):
            offsets, picks, _ = self.links(level)
            counts[self.parents[level]] += np.diff(
                segments.from_lengths(counts[level][picks] + 1)[offsets]
            )
        return counts[0]

    def links(self, level: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The offsets, the picks and the weights of one level's bags."""
        bags, instances = (slice(*self.bounds[kind, level : level + 2]) for kind in (1, 2))
        return self.offsets[bags], self.picks[instances], self.weights[instances]

    def _unshared(self, documents: np.ndarray) -> Packed:
        """Some documents with a row for every instance, as dropout and batch statistics need."""
        chosen, links = [documents], [(documents[:0], documents[:0], self.weights[:0])]
        for level, parent in enumerate(self.parents[1:].tolist(), 1):
            offsets, picks, weights = self.links(level)
            offsets, instances = segments.take(offsets, chosen[parent])
            chosen.append(picks[instances])
            links.append((offsets, np.arange(offsets[-1]), weights[instances]))
        by_kind = list(zip(*links))
        bounds = np.array([segments.from_sized(each) for each in (chosen, *by_kind[:2])])
        places = np.concatenate([rows + first for rows, first in zip(chosen, self.bounds[0])])
        starts, entries = segments.take(self.rows.starts, places)
        rows = SparseRows(starts, self.rows.features[entries], self.rows.values[entries])
        return self._holding(places, bounds, rows, map(np.concatenate, by_kind))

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
    picks: np.ndarray,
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
                row = bounds[0, level] + picks[bounds[2, level] + instance]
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
    picks: np.ndarray,
    weights: np.ndarray,
    chosen: np.ndarray,
    places: np.ndarray,
    new_bounds: np.ndarray,
    new_offsets: np.ndarray,
    new_picks: np.ndarray,
    new_weights: np.ndarray,
) -> None:
    for level in range(1, len(parents)):
        parent, written, slot = parents[level], new_bounds[2, level], new_bounds[1, level]
        new_offsets[slot] = 0
        for above in range(new_bounds[0, parent], new_bounds[0, parent + 1]):
            bag = bounds[1, level] + chosen[above] - bounds[0, parent]
            for instance in range(offsets[bag], offsets[bag + 1]):
                at = bounds[2, level] + instance
                new_picks[written] = places[bounds[0, level] + picks[at]] - new_bounds[0, level]
                new_weights[written] = weights[at]
                written += 1
            slot += 1
            new_offsets[slot] = written - new_bounds[2, level]
