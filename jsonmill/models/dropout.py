"""Dropout on the features of leaves. What it drops from sparse rows then costs nothing."""

import numpy as np
import torch

from jsonmill.models.sparse import SparseRows
from jsonmill.tree.jit import kernel


def drop_entries(rows: SparseRows, share: float) -> SparseRows:
    """The rows without a random `share` of their entries, and with the others scaled up."""
    kept = SparseRows(*map(np.empty_like, rows))
    _compact(rows.starts, rows.features, drop_cells(rows.values, share), *kept)
    return SparseRows(kept.starts, kept.features[: kept.starts[-1]], kept.values[: kept.starts[-1]])


def drop_cells(values: np.ndarray, share: float) -> np.ndarray:
    """An array with a random `share` of its cells at zero, and the others scaled up."""
    # One draw from torch seeds them all, so `torch.manual_seed` decides the result.
    seed, result = int(torch.randint(1 << 32, (), device="cpu")), np.empty(values.shape, np.float32)
    _mask(values.ravel(), np.uint32(seed), share, result.ravel())
    return result


@kernel
def _mask(values: np.ndarray, seed: np.uint32, share: float, result: np.ndarray) -> None:
    threshold, scale = np.uint32(share * 2.0**32), np.float32(1 / (1 - share))
    for i in range(len(values)):
        # A hash of the position needs no state, so the loop runs on vectors.
        bits = np.uint32(np.uint32(i) * np.uint32(0x9E3779B9) + seed)
        bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(16))) * np.uint32(0x85EBCA6B))
        bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(13))) * np.uint32(0xC2B2AE35))
        result[i] = values[i] * scale if bits >= threshold else np.float32(0)


@kernel
def _compact(
    starts: np.ndarray,
    features: np.ndarray,
    values: np.ndarray,
    new_starts: np.ndarray,
    new_features: np.ndarray,
    new_values: np.ndarray,
) -> None:
    written = new_starts[0] = np.uint64(0)
    for row in range(len(starts) - 1):
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            new_features[written], new_values[written] = features[entry], values[entry]
            written += np.uint64(values[entry] != 0)
        new_starts[row + 1] = written
