"""What the extractors of numbers share."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from jsonmill.columns.values import as_json
from jsonmill.tree.errors import brief

_LARGEST = float(np.finfo(np.float32).max)


def finite(number: Any) -> float:
    """A setting as a float, after making sure that it is finite."""
    if not math.isfinite(number):
        raise ValueError(f"expected a finite number, not {brief(number)}")
    return float(number)


def finite_or_none(number: Any) -> float | None:
    """`finite`, for a setting that `fit` learns if it is None."""
    return None if number is None else finite(number)


def placeholders(values: Iterable[Any] | str | float) -> tuple[Any, ...]:
    """The values that stand for "no value", as a tuple."""
    return tuple(map(as_json, [values] if isinstance(values, str | int | float) else values))


def scaled(numbers: np.ndarray, center: Any, scale: Any) -> np.ndarray:
    """``(numbers - center) * scale`` in float64, clipped to float32."""
    try:
        return _scaled(numbers, center, scale)
    except FloatingPointError:
        with np.errstate(all="ignore"):
            result = _scaled.__wrapped__(numbers, center, scale)  # type: ignore[attr-defined]
        return np.nan_to_num(result, posinf=_LARGEST, neginf=-_LARGEST)


@np.errstate(over="raise", invalid="raise", under="ignore")
def _scaled(numbers: np.ndarray, center: Any, scale: Any) -> np.ndarray:
    return ((numbers - center) * scale).astype(np.float32)
