"""What a prediction is about: the whole document, or one item of an array in it."""

from typing import Any

import attrs
import numpy as np

from jsonmill.explanations.fragments import Fragments, Location
from jsonmill.tree.paths import ITEMS, Path


@attrs.frozen
class Subject:
    """The one of a document's predictions that is explained.

    Attributes
    ----------
    pinned : mask
        The parts that no variant may lose: the subject, and those that hold it.
    earlier : int array
        The parts that have a prediction before the subject's.
    """

    pinned: np.ndarray
    earlier: np.ndarray

    @classmethod
    def of(cls, fragments: Fragments, items: Path, position: int) -> Subject:
        """One of the values at a path, which for the document itself is the empty one."""
        places = enumerate(zip(fragments.locations, fragments.values))
        parts = [part for part, (location, value) in places if _lies_at(items, location, value)]
        return cls(fragments.with_parents([parts[position]]), np.array(parts[:position], np.int64))

    def position(self, kept: np.ndarray) -> int:
        """Which of its predictions is the subject's, for a choice of parts."""
        return int(kept[self.earlier].sum())


def _lies_at(path: Path, location: Location, value: Any) -> bool:
    is_lone = False
    for step in path:
        # A value where an array is expected is its one item.
        is_lone = step is ITEMS and not (location and isinstance(location[0], int))
        if step is not ITEMS and location[:1] != (step,):
            return False
        location = location if is_lone else location[1:]
    return not location and not (is_lone and (value is None or isinstance(value, list)))
