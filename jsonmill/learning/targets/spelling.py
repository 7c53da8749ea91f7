"""When two labels are the same."""

from typing import Any

import numpy as np

from jsonmill.columns.values import as_json, parse_decimal
from jsonmill.tree.errors import LabelError, brief

type Key = tuple[bool, Any]


def key_of(label: Any) -> Key:
    """``True == 1`` in Python, but they are different labels."""
    # `item` would turn a time in nanoseconds into an integer.
    if isinstance(label, np.generic) and label.dtype.kind not in "mM":
        label = label.item()
    try:
        hash(label)
    except TypeError:
        raise LabelError(f"a label must be one value, not {brief(label)}") from None
    return type(label) is bool, label


def meaning(label: Any) -> Key:
    """What a label has in common with its other spellings: a string stands for what it spells."""
    value = label if isinstance(label, tuple | frozenset) else as_json(label)
    if isinstance(value, str):
        text = value.strip()
        if text.lower() in ("true", "false"):
            return True, text.lower() == "true"
        if (number := parse_decimal(text)) is not None:
            return False, int(text) if text.lstrip("+-").isdigit() and len(text) < 400 else number
    return type(value) is bool, value
