"""The groups and the times of documents, as the numbers that decide how they are split."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from jsonmill.columns.times import as_times
from jsonmill.columns.values import as_json
from jsonmill.learning.targets.spelling import meaning
from jsonmill.tree.errors import LabelError, brief


def group_codes(groups: Sequence[Any]) -> np.ndarray:
    """A code for each group, however it is spelled. A document without one is a group by itself."""
    codes: dict[Any, int] = {}
    keys = (row if as_json(each) is None else meaning(each) for row, each in enumerate(groups))
    try:
        return np.array([codes.setdefault(key, len(codes)) for key in keys])
    except TypeError:
        raise LabelError("a group is one value, not an array or an object") from None


def moments(times: Sequence[Any]) -> np.ndarray:
    """A number for each time, which sorts as the times do."""
    if np.isnan(found := as_times(list(map(as_json, times)))).any():
        odd = brief(times[int(np.isnan(found).argmax())])
        raise LabelError(f"each document needs a time or a number as its time, not {odd}")
    return found
