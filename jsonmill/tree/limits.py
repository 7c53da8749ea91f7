"""The stated limits on input."""

import sys

MAX_DEPTH = 100
MAX_PATHS = 100_000
MAX_VALUE_BYTES = 1 << 30

# A level of JSON can be two levels of a tree, and `copy.deepcopy` spends a dozen frames on each.
_FRAMES_PER_LEVEL = 40


def make_room(depth: int) -> None:
    """Raise Python's recursion limit, if trees for JSON of this depth would not fit in it."""
    needed = 400 + _FRAMES_PER_LEVEL * min(depth, MAX_DEPTH)
    if sys.getrecursionlimit() < needed:
        sys.setrecursionlimit(needed)
