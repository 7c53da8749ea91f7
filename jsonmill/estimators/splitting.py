"""The groups and the times of documents, as the numbers that decide how they are split."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from jsonmill.columns.values import as_json, parse_date, parse_decimal, to_float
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
    found = []
    for time in map(as_json, times):
        value = (parse_date(time) or parse_decimal(time)) if isinstance(time, str) else time
        if not isinstance(value, int | float):
            raise LabelError(
                f"each document needs a time or a number as its time, not {brief(time)}"
            )
        found.append(to_float(value))
    return np.array(found)
