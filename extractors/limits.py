"""Holding a clock or a running id near the range that training saw."""

from collections.abc import Iterable

import numpy as np

from jsonmill.extractors.scaling import finite
from jsonmill.tree.errors import brief

type Limits = tuple[float, float] | None

# Too flat for a model to extrapolate along, and yet values stay apart and can be restored.
SLOPE = 1 / 64


def as_limits(limits: Iterable[float] | None) -> Limits:
    """A setting as a least and a greatest value, or None."""
    if limits is None:
        return None
    least, most = map(finite, limits)
    if least > most:
        raise ValueError(f"limits are a least and a greatest value, not {brief(limits)}")
    return least, most


def held(numbers: np.ndarray, limits: Limits, slope: float = SLOPE) -> np.ndarray:
    """Numbers that go on past the limits at a small share of their pace."""
    if limits is None:
        return numbers
    inside = np.minimum(np.maximum(numbers, limits[0]), limits[1])
    return inside + (numbers - inside) * slope


def released(values: np.ndarray, limits: Limits, center: float, scale: float) -> np.ndarray:
    """Values that were `held` and then scaled, as they would be without limits, in float64."""
    if limits is None:
        return values
    least, most = sorted((limit - center) * scale for limit in limits)
    return held(values.astype(np.float64), (least, most), 1 / SLOPE)
