"""The stated limits on input."""

import sys

from jsonmill.tree.errors import LimitError

MAX_DEPTH = 100
MAX_PATHS = 100_000
MAX_VALUE_BYTES = 1 << 30

# A level of JSON can be three levels of a tree, and `copy.deepcopy` spends a dozen frames on each.
_FRAMES_PER_LEVEL = 40


def too_deep() -> LimitError:
    """The refusal at the limit on nesting."""
    return LimitError(
        f"a document is nested more than {MAX_DEPTH} levels, which is the limit, or holds itself"
    )


def make_room(depth: int) -> None:
    """Raise Python's recursion limit, if trees for JSON of this depth would not fit in it."""
    needed = 400 + _FRAMES_PER_LEVEL * min(depth, MAX_DEPTH)
    if sys.getrecursionlimit() < needed:
        sys.setrecursionlimit(needed)
