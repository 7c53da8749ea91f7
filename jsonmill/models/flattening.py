"""The input of the linear path: each document as one sparse row, with its nesting flattened."""

from collections.abc import Sequence

import numpy as np

from jsonmill.models.encoders import DenseEncoder
from jsonmill.models.levels import Level
from jsonmill.models.packed import Packed
from jsonmill.models.sparse import SparseRows
from jsonmill.tree.jit import kernel

_COUNTED = -1
# The weights of numbers and of the sizes of bags, beside token counts of length 1.
_NUMBERS, _SIZES = 0.15, 0.3
_WIDE = 10


class Flattening:
    """Gives the roots of a document's counts at length 1, its mean numbers and its log sizes."""

    def __init__(self, levels: Sequence[Level], features: int) -> None:
        # For a number, the feature that counts its occurrences.
        self.counters = np.full(features, _COUNTED, np.int32)
        self.scales = np.ones(features, np.float32)
        for leaf in (leaf for level in levels for leaf in level.leaves):
            if isinstance(encoder := leaf.encoder, DenseEncoder):
                last = encoder.first + encoder.size - 1
                self.counters[encoder.first : last] = last
                # A long vector must not outweigh all else.
                self.scales[encoder.first : last] = _NUMBERS * min(1, _WIDE / encoder.size) ** 0.5
        self.scales[: len(levels)] = _SIZES
        self.scales[0] = 1

    def __call__(self, packed: Packed) -> SparseRows:
        links = packed.parents, packed.bounds, packed.offsets, packed.members, packed.weights
        inputs = *links, *packed.rows, self.counters, self.scales
        starts, capacity = np.zeros(len(packed) + 1, np.int64), 2 * len(packed.rows.features)
        # A kernel that returned arrays would turn Ctrl-C into a SystemError, so it gets room.
        features, values, done = np.empty(capacity, np.int32), np.empty(capacity, np.float32), 0
        while (done := _flatten(*inputs, done, starts, features, values)) < len(packed):
            features, values = np.tile(features, 2), np.tile(values, 2)
        return SparseRows(starts, features[: starts[-1]], values[: starts[-1]])


@kernel(error_model="numpy")
def _flatten(
    parents: np.ndarray,
    bounds: np.ndarray,
    offsets: np.ndarray,
    members: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    features: np.ndarray,
    values: np.ndarray,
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
                    row, weight = bounds[0, level] + members[at], times[above] * weights[at]
                    if weight > 0:
                        if times[row] == 0:
                            reached[count] = row
                            count += 1
                        times[row] += weight
        first = end = new_starts[document]
        if first + min(len(counters), len(features)) > len(new_features):
            return document
        for row in reached[:count]:
            for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
                feature = np.uint32(features[entry])
                if not is_used[feature]:
                    is_used[feature], new_features[end] = True, feature
                    end += 1
                sums[feature] += times[row] * (
                    1 if counters[feature] == _COUNTED else values[entry]
                )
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
