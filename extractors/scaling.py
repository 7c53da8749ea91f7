"""What the extractors of numbers share."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from jsonmill.sources.values import as_json
from jsonmill.tree.errors import brief

_LARGEST = float(np.finfo(np.float32).max)


def finite(number: Any) -> float:
    """A setting as a float, after making sure that it is finite."""
    if not math.isfinite(number):
        raise ValueError(f"expected a finite number, not {brief(number)}")
    return float(number)


def placeholders(values: Iterable[Any] | str | float) -> tuple[Any, ...]:
    """The values that stand for "no value", as a tuple."""
    return tuple(map(as_json, [values] if isinstance(values, str | int | float) else values))


def scaled(numbers: np.ndarray, center: Any, scale: Any) -> np.ndarray:
    """``(numbers - center) * scale`` in float64, clipped to float32. It overwrites `numbers`."""
    with np.errstate(over="ignore", invalid="ignore"):
        numbers -= center
        numbers *= scale
        result = numbers.astype(np.float32)
        if not math.isfinite(np.add.reduce(result, axis=None)):
            np.nan_to_num(result, copy=False, posinf=_LARGEST, neginf=-_LARGEST)
    return result
