"""Co-occurrence counts, as a square of sparse tiles.

Words are dealt in turn to *stripes*, and a tile holds the pairs of one stripe with another. A
stripe is counted in one scan of the corpus, or in several partitions if memory is short.
"""

import math
from collections.abc import Iterator

import attrs
import numpy as np

from jsonmill.text.glove.budget import MemoryBudget, Shelf
from jsonmill.text.glove.corpus import BREAK
from jsonmill.tree.jit import kernel

COUNT = np.dtype([("word", np.int32), ("context", np.int32), ("count", np.float32)])

_MIN_STRIPES = 16
_TILE_PAIRS = 1 << 18
# A partition holds two generations of contexts and sums, and then its records.
_BYTES_PER_PAIR = 2 * (4 + 8) + COUNT.itemsize
_MAX_WINDOW_BYTES = 1 << 22

# Sparse rows: where each starts, the contexts, and their sums.
_Rows = tuple[np.ndarray, np.ndarray, np.ndarray]


@attrs.define(eq=False)
class Cooccurrence:
    """The pairs of a stream of ids. Two words at a distance d add 1/d, in both directions.

    Neither the tiles nor the order within them depend on the memory that counting is given.
    """

    ids: Shelf
    frequencies: np.ndarray
    window: int
    #: For each word, the most contexts that it can have.
    bounds: np.ndarray = attrs.field(init=False)
    stripes: int = attrs.field(init=False)

    def __attrs_post_init__(self) -> None:
        self.bounds = np.minimum(2 * self.window * self.frequencies, len(self.frequencies))
        self.stripes = max(_MIN_STRIPES, math.ceil(math.sqrt(self.bounds.sum() / _TILE_PAIRS)))

    def tiles(self, budget: MemoryBudget, room: float) -> Iterator[np.ndarray]:
        """The `COUNT` records of each tile, row by row, counted within `room` bytes."""
        for_windows = min(room / 4, _MAX_WINDOW_BYTES)
        for stripe in range(self.stripes):
            partitions = list(self._partitions(stripe, room - for_windows))
            if len(partitions) == 1:
                yield from self._pieces(partitions[0], for_windows)
                continue
            with budget.shelf() as shelf:
                for words in partitions:
                    shelf.extend(self._pieces(words, for_windows))
                for tile in range(self.stripes):
                    pieces = [shelf[i] for i in range(tile, len(shelf), self.stripes)]
                    yield np.concatenate([np.empty(0, COUNT), *pieces])

    def _pieces(self, words: np.ndarray, room: float) -> list[np.ndarray]:
        """What some words of one stripe add to each of its tiles."""
        records, offsets = _by_tile(words, *self._count(words, room), self.stripes)
        return np.split(records, offsets[1:-1])

    def _partitions(self, stripe: int, room: float) -> Iterator[np.ndarray]:
        words = np.arange(stripe, len(self.bounds), self.stripes)
        while len(words):
            sizes = self.bounds[words].cumsum() * _BYTES_PER_PAIR
            taken = max(1, int(sizes.searchsorted(room)))
            yield words[:taken]
            words = words[taken:]

    def _count(self, words: np.ndarray, room: float) -> _Rows:
        """Gather the windows around some words, and add them to their rows whenever room ends."""
        row_of = np.full(len(self.bounds) + 1, -1, np.int32)
        row_of[words] = np.arange(len(words))
        width = 2 * self.window + 1
        capacity = min(self.frequencies[words].sum() + 1, int(room / (4 * width + 4)) + 1)
        windows, filled = np.empty((capacity, width), np.int32), 0
        # Sums of float32 weights are exact in float64, far beyond any likely count.
        distances = np.abs(np.arange(width) - self.window).clip(1)
        weights = (1 / distances).astype(np.float32).astype(np.float64)
        sizes = len(self.bounds), int(self.bounds[words].sum())
        rows = np.zeros(len(words) + 1, np.int64), np.empty(0, np.int32), np.empty(0)
        for chunk in self._overlapping():
            position = self.window
            while position < len(chunk) - self.window:
                position, filled = _gather(chunk, position, row_of, windows, filled)
                if filled == capacity:
                    rows, filled = _add(windows, weights, *rows, *sizes), 0
        return _add(windows[:filled], weights, *rows, *sizes)

    def _overlapping(self) -> Iterator[np.ndarray]:
        """The stream in chunks, each with a window's worth of its neighbours on both sides."""
        edge = chunk = np.full(2 * self.window, BREAK, np.int32)
        for ids in self.ids:
            chunk = np.concatenate((chunk[-len(edge) :], ids))
            yield chunk
        yield np.concatenate((chunk[-len(edge) :], edge))


@kernel
def _gather(
    ids: np.ndarray, start: int, row_of: np.ndarray, windows: np.ndarray, filled: int
) -> tuple[int, int]:
    """Copy windows until `windows` is full. The middle of each holds its word's row."""
    reach = windows.shape[1] // 2
    for position in range(start, len(ids) - reach):
        row = row_of[ids[position]]
        if row < 0:
            continue
        for k in range(2 * reach + 1):
            windows[filled, k] = ids[position - reach + k]
        windows[filled, reach] = row
        filled += 1
        if filled == len(windows):
            return position + 1, filled
    return len(ids), filled


@kernel
def _add(
    windows: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    contexts: np.ndarray,
    sums: np.ndarray,
    words: int,
    bound: int,
) -> _Rows:
    """Add windows to sparse rows, a row at a time in one dense accumulator."""
    reach, count = windows.shape[1] // 2, len(starts) - 1
    # A counting sort: afterwards, the windows of a row are `order[ends[row]:ends[row + 1]]`.
    ends, order = np.zeros(count + 2, np.int64), np.empty(len(windows), np.int32)
    for i in range(len(windows)):
        ends[windows[i, reach] + 2] += 1
    for row in range(count):
        ends[row + 2] += ends[row + 1]
    for i in range(len(windows)):
        row = windows[i, reach]
        order[ends[row + 1]] = i
        ends[row + 1] += 1

    new_starts = np.zeros(count + 1, np.int64)
    new_contexts, new_sums = np.empty(bound + 1, np.int32), np.empty(bound)
    dense, size = np.zeros(words), 0
    for row in range(count):
        for k in range(starts[row], starts[row + 1]):
            dense[contexts[k]], new_contexts[size] = sums[k], contexts[k]
            size += 1
        for i in order[ends[row] : ends[row + 1]]:
            for step in (-1, 1):
                for k in range(reach + step, reach + step * (reach + 1), step):
                    context = windows[i, k]
                    if context < 0:
                        break
                    # Written always and kept if new, since a branch here cannot be predicted.
                    new_contexts[size] = context
                    size += dense[context] == 0
                    dense[context] += weights[k]
        for k in range(new_starts[row], size):
            new_sums[k], dense[new_contexts[k]] = dense[new_contexts[k]], 0
        new_starts[row + 1] = size
    return new_starts, new_contexts[:size], new_sums[:size]


@kernel
def _by_tile(
    words: np.ndarray, starts: np.ndarray, contexts: np.ndarray, sums: np.ndarray, stripes: int
) -> tuple[np.ndarray, np.ndarray]:
    """Sparse rows as records, grouped by the context's stripe; and the offsets of the groups."""
    ends = np.zeros(stripes + 2, np.int64)
    for context in contexts:
        ends[context % stripes + 2] += 1
    for stripe in range(stripes):
        ends[stripe + 2] += ends[stripe + 1]
    records = np.empty(len(contexts), COUNT)
    for row in range(len(words)):
        for k in range(starts[row], starts[row + 1]):
            stripe = contexts[k] % stripes
            record = records[ends[stripe + 1]]
            record["word"], record["context"], record["count"] = words[row], contexts[k], sums[k]
            ends[stripe + 1] += 1
    return records, ends[:-1]
