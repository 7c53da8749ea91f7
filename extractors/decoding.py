"""What the `restore` methods of the built-in extractors share."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from jsonmill.columns.values import plain_number
from jsonmill.extractors.scaling import scaled

#: Stands for a value that was there, and is none of the categories.
UNSEEN = "<unseen>"
#: Stands for a string that was there, and of which only the hashes are left.
HASHED = "<hashed>"


def is_blank(value: Any) -> bool:
    """Whether a restored value holds nothing."""
    return value is None or (isinstance(value, list | dict) and not value)


def where_present(values: list[Any], node: Any) -> list[Any]:
    """The values for the rows of a leaf, with None in the missing ones."""
    return [value if present else None for value, present in zip(values, node.present.tolist())]


def in_bags(bag: Any, restore: Callable[[Any], list[Any]]) -> list[list[Any]]:
    """The restored instances of each bag."""
    items = [] if bag.instances is None else restore(bag.instances)
    return [items[start:end] for start, end in pairwise(bag.offsets.tolist())]


def unscaled(values: np.ndarray, center: Any, scale: Any) -> list[Any]:
    """The shortest numbers that `scaled` turns into these values, as a flat list."""
    with np.errstate(all="ignore"):
        guesses = np.where(scale, values.astype(np.float64) / scale, 0) + center
    return shortest(guesses, lambda numbers: scaled(numbers, center, scale) == values)


def shortest(guesses: np.ndarray, fits: Callable[[np.ndarray], np.ndarray]) -> list[Any]:
    """Each guess in the fewest digits with which it still fits, as a flat list."""
    best = guesses = np.nan_to_num(guesses)
    with np.errstate(all="ignore"):
        magnitudes = np.floor(np.log10(np.abs(guesses)))
        for digits in range(14, -3, -1):
            # Powers of ten are exact where their inverses are not.
            up, down = (10.0 ** np.maximum(sign * (digits - magnitudes), 0) for sign in (1, -1))
            rounded = np.nan_to_num(np.round(guesses * up / down) * down / up)
            best = np.where(fits(rounded), rounded, best)
        best = np.where(fits(np.zeros_like(best)), 0, best)
    return list(map(plain_number, best.ravel().tolist()))
