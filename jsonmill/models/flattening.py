"""Each document as one sparse row, with its nesting flattened."""

from itertools import accumulate

import numpy as np

from jsonmill.models.levels import Layout
from jsonmill.models.packed import Packed
from jsonmill.models.sparse import SparseRows
from jsonmill.models.sparsifiers import DenseSparsifier, TokenSparsifier
from jsonmill.tree.jit import kernel

_COUNTED = -1
# The weights of numbers and of the sizes of bags, beside token counts of length 1.
_NUMBERS, _SIZES = 0.15, 0.3
_WIDE = 10
_FIRST_ROOM = 4096


class Flattening:
    """Gives the roots of a document's counts at length 1, its mean numbers and its log sizes."""

    def __init__(self, layout: Layout, features: int) -> None:
        # For a number, the feature that counts its occurrences.
        self.counters = np.full(features, _COUNTED, np.int32)
        self.scales = np.ones(features, np.float32)
        # For a token, the first feature of its leaf.
        self.token_leaves = np.full(features, -1, np.int32)
        for leaf in layout.leaves:
            if isinstance(leaf.sparsifier, TokenSparsifier):
                self.token_leaves[leaf.first : leaf.first + leaf.sparsifier.size] = leaf.first
            if isinstance(leaf.sparsifier, DenseSparsifier):
                size = leaf.sparsifier.size
                numbers = slice(leaf.first, leaf.first + size - 1)
                self.counters[numbers] = numbers.stop
                # A long vector must not outweigh all else.
                self.scales[numbers] = _NUMBERS * min(1, _WIDE / size) ** 0.5
        self.scales[: len(layout.levels)] = _SIZES
        self.scales[0] = 1

    def amounts(self, rows: SparseRows) -> SparseRows:
        """Packed rows with the count of each token in place of its scaled count."""
        amounts = rows._replace(values=rows.values.copy())
        _unscale(*amounts, self.token_leaves)
        return amounts

    def __call__(self, packed: Packed) -> SparseRows:
        """A row for each document."""
        links = packed.parents, packed.bounds, packed.offsets, packed.picks, packed.weights
        inputs = *links, *self.amounts(packed.rows), *_blocks(packed), self.counters, self.scales
        starts = np.zeros(len(packed) + 1, np.int64)
        capacity = 2 * len(packed.rows.features) + min(len(self.counters), _FIRST_ROOM)
        # A kernel that returned arrays would turn Ctrl-C into a SystemError, so it gets room.
        features, values, done = np.empty(capacity, np.int32), np.empty(capacity, np.float32), 0
        while (done := _flatten(*inputs, done, starts, features, values)) < len(packed):
            features, values = np.tile(features, 2), np.tile(values, 2)
        return SparseRows(starts, features[: starts[-1]], values[: starts[-1]])


def _blocks(packed: Packed) -> tuple[np.ndarray, np.ndarray]:
    """For each block its level, first feature, width and first cell; and the cells of all."""
    blocks = [(level, *block) for level, each in packed.blocks.items() for block in each]
    cells = [matrix.ravel() for *_, matrix in blocks] or [np.empty(0, np.float32)]
    starts = accumulate(map(len, cells), initial=0)
    described = [(level, first, m.shape[1], at) for (level, first, m), at in zip(blocks, starts)]
    joined = cells[0] if len(cells) == 1 else np.concatenate(cells)
    return np.array(described, np.int64).reshape(-1, 4), joined


@kernel
def _unscale(
    starts: np.ndarray, features: np.ndarray, values: np.ndarray, token_leaves: np.ndarray
) -> None:
    """Counts were divided by the root of their sum, so the sum of the results is that root."""
    for row in range(len(starts) - 1):
        first = starts[row]
        while first < starts[row + 1]:
            leaf, end, root = token_leaves[features[first]], first, 0.0
            while end < starts[row + 1] and token_leaves[features[end]] == leaf:
                root += values[end]
                end += 1
            for entry in range(first, end if leaf >= 0 else first):
                values[entry] = np.rint(values[entry] * root)
            first = end


@kernel(error_model="numpy")
def _flatten(
    parents: np.ndarray,
    bounds: np.ndarray,
    offsets: np.ndarray,
    picks: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    features: np.ndarray,
    values: np.ndarray,
    blocks: np.ndarray,
    cells: np.ndarray,
    counters: np.ndarray,
    scales: np.ndarray,
    done: int,
    new_starts: np.ndarray,
    new_features: np.ndarray,
    new_values: np.ndarray,
) -> int:
    """Go on after `done` documents until the room runs out. Gives how many are done then."""
    documents, rows = bounds[0, 1], bounds[0, -1]
    times, reached = np.zeros(rows), np.empty(rows, np.int64)
    firsts = np.zeros(len(parents) + 1, np.int64)
    sums, is_used = np.zeros(len(counters)), np.zeros(len(counters), np.bool_)
    for document in range(done, documents):
        # How many times the document holds each row, level by level.
        reached[0], times[document], count = document, 1, 1
        for level in range(1, len(parents)):
            firsts[level], parent = count, parents[level]
            for above in reached[firsts[parent] : firsts[parent + 1]]:
                bag = bounds[1, level] + above - bounds[0, parent]
                for at in range(
                    bounds[2, level] + offsets[bag], bounds[2, level] + offsets[bag + 1]
                ):
                    row, weight = bounds[0, level] + picks[at], times[above] * weights[at]
                    if weight > 0:
                        if times[row] == 0:
                            reached[count] = row
                            count += 1
                        times[row] += weight
        firsts[len(parents)] = count
        first = end = new_starts[document]
        if first + min(len(counters), len(features) + blocks[:, 2].sum()) > len(new_features):
            return document
        for block in range(len(blocks)):
            level, own, width, start = blocks[block]
            for row in reached[firsts[level] : firsts[level + 1]]:
                at = start + (row - bounds[0, level]) * width
                for column in range(width):
                    sums[own + column] += times[row] * cells[at + column]
            # The last column counts the rows that are present.
            for column in range(width * (sums[own + width - 1] > 0)):
                new_features[end] = own + column
                end += 1
        for row in reached[:count]:
            for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
                feature = np.uint32(features[entry])
                if not is_used[feature]:
                    is_used[feature], new_features[end] = True, feature
                    end += 1
                sums[feature] += times[row] * values[entry]
            times[row] = 0
        total = 0.0
        for feature in new_features[first:end]:
            total += sums[feature] * (counters[feature] == _COUNTED)
        for entry in range(first, end):
            feature = new_features[entry]
            if feature < len(parents):
                new_values[entry] = scales[feature] * np.log(1 + sums[feature])
            elif counters[feature] == _COUNTED:
                new_values[entry] = np.sqrt(sums[feature] / total)
            else:
                new_values[entry] = scales[feature] * sums[feature] / sums[counters[feature]]
        for feature in new_features[first:end]:
            sums[feature], is_used[feature] = 0, False
        new_starts[document + 1] = end
    return documents
