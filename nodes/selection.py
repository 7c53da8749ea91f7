"""The ways to say which observations to take."""

from typing import Any

import numpy as np

from jsonmill.nodes.offsets import Rows
from jsonmill.nodes.tensors import detach_to_numpy
from jsonmill.tree.errors import brief


def as_rows(index: Any, count: int) -> Rows:
    """Check an integer, a slice, positions or a mask against `count` observations."""
    if isinstance(index, slice):
        start, stop, step = index.indices(count)
        return slice(start, max(start, stop)) if step == 1 else np.arange(start, stop, step)
    rows = np.asarray(detach_to_numpy(index))
    if rows.dtype == bool and rows.ndim == 1:
        if len(rows) != count:
            raise IndexError(f"a mask of {len(rows)} for {count} observations")
        return rows.nonzero()[0]
    if rows.shape == (0,):
        return slice(0, 0)
    if rows.ndim > 1 or rows.dtype.kind not in "iu" or isinstance(index, tuple):
        raise TypeError(f"index with an integer, a slice, integers or a mask, not {brief(index)}")
    lowest, highest = int(rows.min()), int(rows.max())
    if lowest < -count or highest >= count:
        culprit = lowest if lowest < -count else highest
        raise IndexError(f"index {culprit} is out of range for {count} observations")
    if rows.ndim == 0:
        return slice(lowest % count, lowest % count + 1)
    rows = rows.astype(np.int64, copy=False)
    return rows % count if lowest < 0 else rows
