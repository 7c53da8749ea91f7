"""Recursion that takes no room on Python's stack.

100 levels of JSON can be 300 levels of a tree, and Python allows 1,000 frames. So a plain
recursive walk may spend two frames on a level, and one that needs more is written with `unwind`.
"""

from collections.abc import Generator
from typing import Any

#: A recursive call. It writes ``result = yield call`` for each call of its own.
type Call[Result] = Generator[Any, Any, Result]


def unwind[Result](call: Call[Result], limit: int = 20_000) -> Result:
    """Run a call, and the calls that it yields. Errors rise through them as they would have.

    >>> def total(n):
    ...     return n + (yield total(n - 1)) if n else 0
    >>> unwind(total(5000))
    12502500
    """
    stack: list[Call[Any]] = [call]
    result: Any = None
    error: Exception | None = None
    while stack:
        try:
            inner = stack[-1].send(result) if error is None else stack[-1].throw(error)
        except StopIteration as done:
            stack.pop()
            result, error = done.value, None
        except Exception as raised:
            stack.pop()
            error = raised
        else:
            if len(stack) == limit:
                raise RecursionError(f"more than {limit:,} calls deep")
            stack.append(inner)
            result, error = None, None
    if error is not None:
        raise error
    return result
