"""The stated limits on input."""

from jsonmill.tree.errors import LimitError

MAX_DEPTH = 100
MAX_PATHS = 100_000
MAX_VALUE_BYTES = 1 << 30


def too_deep() -> LimitError:
    """The refusal at the limit on nesting."""
    return LimitError(
        f"a document is nested more than {MAX_DEPTH} levels, which is the limit, or holds itself"
    )
