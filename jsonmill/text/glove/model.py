"""GloVe's parameters, and the order in which an epoch visits the tiles."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from jsonmill.text.glove.budget import Shelf
from jsonmill.text.glove.descent import LANES, PAIR, descend

_CACHE_LINE = 64
# AdaGrad never moves a weight whose sum of squared steps is this large.
_FROZEN = 1e30


class GloveModel:
    """A row for each word, ``[vector, bias, 1]``, and for each context, ``[vector, 1, bias]``.

    The dot product of two rows is then the whole prediction. The rows of a stripe lie together, so
    that those which a tile needs stay in the processor's cache.
    """

    def __init__(self, words: int, dim: int, stripes: int, rng: np.random.Generator) -> None:
        self.dim, self.stripes, self.rng = dim, stripes, rng
        self.height = math.ceil(words / stripes)
        self.shape = (2 * stripes * self.height, math.ceil((dim + 2) / LANES), 2, LANES)
        turns, stripe_of = np.divmod(np.arange(words, dtype=np.int32), stripes)
        self.word_rows = stripe_of * self.height + turns
        self.context_rows = self.word_rows + stripes * self.height

    def pairs(self, counts: np.ndarray, x_max: float, alpha: float) -> np.ndarray:
        """A tile's counts as shuffled `PAIR` records."""
        counts = counts.take(self.rng.permutation(len(counts)))
        pairs = np.empty(len(counts), PAIR)
        pairs["word"] = self.word_rows.take(counts["word"])
        pairs["context"] = self.context_rows.take(counts["context"])
        sums = counts["count"].copy()
        pairs["target"], pairs["weight"] = np.log(sums), np.minimum(sums / x_max, 1) ** alpha
        return pairs

    def start(self, learning_rate: float) -> None:
        """Make the table, with small random weights."""
        size, dim = math.prod(self.shape), self.dim
        buffer = np.empty(size + _CACHE_LINE // 4, np.float32)
        self.table = buffer[-buffer.ctypes.data % _CACHE_LINE // 4 :][:size].reshape(self.shape)
        self.learning_rate = np.float32(learning_rate)
        for number, rows in enumerate(np.split(self.table, 2 * self.stripes)):
            bias, one = (dim, dim + 1) if number < self.stripes else (dim + 1, dim)
            weights = np.zeros((self.height, self.shape[1] * LANES), np.float32)
            weights[:, :dim] = (self.rng.random((self.height, dim), np.float32) - 0.5) / dim
            weights[:, one] = 1
            sums = np.ones(weights.shape[1], np.float32)
            # This start gives the biases a learning rate of 1, as in Stanford's program.
            sums[bias], sums[one] = learning_rate**2, _FROZEN
            rows[:, :, 0] = weights.reshape(self.height, -1, LANES)
            rows[:, :, 1] = sums.reshape(-1, LANES)

    def epoch(self, tiles: Shelf, map_: Callable[..., Iterator[Any]]) -> None:
        """Visit every tile, in rounds whose tiles share no row: threads then change nothing."""

        def visit(tile: int) -> None:
            descend(self.table, tiles[tile], self.learning_rate)

        words, contexts, shifts = (self.rng.permutation(self.stripes) for _ in range(3))
        for shift in shifts:
            list(map_(visit, words * self.stripes + np.roll(contexts, shift)))

    def write_vectors(self, out: np.ndarray) -> None:
        """Give each word the sum of its two vectors."""
        for stripe in range(self.stripes):
            words = slice(stripe, None, self.stripes)
            sums = self.table[self.word_rows[words], :, 0]
            sums += self.table[self.context_rows[words], :, 0]
            out[words] = sums.reshape(-1, self.shape[1] * LANES)[:, : self.dim]
