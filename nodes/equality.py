"""Equality for the Python values that travel with nodes and extractors."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from jsonmill.nodes.tensors import detach_to_numpy, is_tensor


def same(ours: Any, theirs: Any) -> bool:
    """``==`` that looks inside arrays and tensors, and under which NaN equals NaN."""
    if ours is theirs:
        return True
    if any(isinstance(each, np.ndarray) or is_tensor(each) for each in (ours, theirs)):
        ours, theirs = np.asarray(detach_to_numpy(ours)), np.asarray(detach_to_numpy(theirs))
        floats = ours.dtype.kind == theirs.dtype.kind == "f"
        return np.array_equal(ours, theirs, equal_nan=floats)
    if isinstance(ours, Mapping) and isinstance(theirs, Mapping):
        return ours.keys() == theirs.keys() and all(same(ours[key], theirs[key]) for key in ours)
    if isinstance(ours, list | tuple) and isinstance(theirs, list | tuple):
        return len(ours) == len(theirs) and all(map(same, ours, theirs, strict=False))
    return bool(ours == theirs or (ours != ours and theirs != theirs))
