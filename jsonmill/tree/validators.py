"""Checks of attrs fields. Those of attrs raise errors that print as a tuple of its internals."""

from collections.abc import Callable
from typing import Any

from jsonmill.tree.errors import brief

type Validator = Callable[[Any, Any, Any], None]


def instance_of(kind: type) -> Validator:
    """Refuse a value of another type."""

    def check(owner: Any, field: Any, value: Any) -> None:
        if not isinstance(value, kind):
            raise TypeError(_message(owner, field, f"of type {kind.__name__}", value))

    return check


def one_of(*options: Any) -> Validator:
    """Refuse a value that is not among the options."""

    def check(owner: Any, field: Any, value: Any) -> None:
        if value not in options:
            raise ValueError(_message(owner, field, f"one of {options}", value))

    return check


def _message(owner: Any, field: Any, expected: str, value: Any) -> str:
    return f"{field.name!r} of {type(owner).__name__} must be {expected}, not {brief(value)}"
