"""Batches of sequences of similar length."""

from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np


@attrs.define(eq=False, repr=False)
class LengthBatches:
    """The result of `length_batches`. Each pass is an epoch; set `epoch` to resume at one."""

    lengths: np.ndarray
    batch_size: int
    shuffle: bool
    seed: int
    epoch: int = 0

    def __len__(self) -> int:
        return -(-len(self.lengths) // self.batch_size)

    def __iter__(self) -> Iterator[list[int]]:
        random = np.random.default_rng([self.seed, self.epoch])
        self.epoch += 1
        arrange: Any = random.permutation if self.shuffle else np.arange
        rows = arrange(len(self.lengths))
        rows = rows[np.argsort(-self.lengths[rows], kind="stable")]
        for start in arrange(len(self)) * self.batch_size:
            yield rows[start : start + self.batch_size].tolist()


def length_batches(
    lengths: Any, batch_size: int, shuffle: bool = False, seed: int = 0
) -> LengthBatches:
    """A `batch_sampler` that groups rows by length, the longest first in each batch.

    With `shuffle`, each epoch breaks ties anew and takes the batches in a new order.

    >>> list(length_batches([2, 9, 1, 7, 3], batch_size=2))
    [[1, 3], [4, 0], [2]]
    """
    lengths = np.asarray(lengths, np.int64)
    if lengths.ndim != 1:
        raise ValueError(f"expected one length for each row, got shape {lengths.shape}")
    if batch_size < 1:
        raise ValueError(f"batch_size must be at least 1, got {batch_size}")
    return LengthBatches(lengths, batch_size, shuffle, seed)
