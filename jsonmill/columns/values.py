"""What Python values mean as JSON."""

import contextlib
import datetime
import enum
import json
import math
import numbers
import re
import struct
import sys
import uuid
from collections.abc import Collection, Iterable, Mapping
from decimal import Decimal
from itertools import chain
from typing import Any, override

import numpy as np

from jsonmill.nodes.sentinels import extractempty, missing
from jsonmill.tree.limits import MAX_DEPTH, too_deep

BOOLEAN, NUMBER, STRING, ARRAY, OBJECT = KINDS = ("boolean", "number", "string", "array", "object")
NULL = "null"
#: The kind of a Python object that has no JSON counterpart.
FOREIGN = "foreign"

KIND_OF_TYPE: dict[type, str] = {
    bool: BOOLEAN,
    int: NUMBER,
    float: NUMBER,
    str: STRING,
    list: ARRAY,
    dict: OBJECT,
    type(None): NULL,
}

# Leading zeros are left out: "007" is a code, and must not become 7.
_DECIMAL = re.compile(r"[+-]?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
ISO_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ][0-9]{2}:[0-9]{2}|$)")
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


def as_json(value: Any) -> Any:
    """The JSON counterpart of a value, one level deep. Whatever is missing becomes None."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if type(value) in KIND_OF_TYPE:
        return value
    if value is missing or type(value).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return None
    if isinstance(value, enum.Enum) and value is not extractempty:
        return as_json(value.value)
    if isinstance(value, np.datetime64):
        return as_json(value.astype("datetime64[us]").item())
    if isinstance(value, np.timedelta64):
        return as_json(value.astype("timedelta64[us]").item())
    if isinstance(value, np.ndarray) and value.dtype.kind in "mM":
        return list(value) if value.ndim else as_json(value[()])
    if isinstance(value, np.floating):
        return as_json(float(value))
    if isinstance(value, np.ndarray | np.generic):
        return as_json(value.tolist())
    if isinstance(value, Decimal) and not value.is_finite():
        return None
    if isinstance(value, Decimal | numbers.Real):
        rounded = as_json(to_float(value))
        whole = rounded is not None and abs(rounded) < 1e300 and value == math.floor(value)
        return math.floor(value) if whole else rounded
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, str | uuid.UUID) or type(value).__name__ == "Period":
        return str(value)
    if type(value).__name__ == "Interval" and hasattr(value, "left"):
        return {"left": value.left, "right": value.right}
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    return list(value) if isinstance(value, tuple | list | range) else value


def check_depth(values: Iterable[Any]) -> None:
    """Refuse values that are nested past the limit. Shared objects are visited once per level."""
    for _ in range(MAX_DEPTH + 1):
        held = {id(each): each for each in values if isinstance(each, list | tuple | Mapping)}
        if not held:
            return
        values = chain.from_iterable(
            each.values() if isinstance(each, Mapping) else each for each in held.values()
        )
    raise too_deep()


def key_text(key: Any) -> str:
    """A key of a Python dict, as JSON would spell it."""
    key = as_json(key)
    if isinstance(key, str):
        return key
    return json.dumps(key) if type(key) in KIND_OF_TYPE else str(key)


def to_float(number: Any) -> float:
    """A number as a float. An integer beyond the range of floats becomes the largest one."""
    try:
        return float(number)
    except OverflowError:
        return sys.float_info.max if number > 0 else -sys.float_info.max


def plain_number(value: Any) -> Any:
    """``1`` and ``1.0`` are one value; which of them came first must not show."""
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 1e19
    return int(value) if is_whole else value


def to_floats(numbers: Collection[Any]) -> np.ndarray:
    """`to_float` for many numbers, as a new array."""
    if len(numbers) > 64:  # Each of these beats numpy's conversion several times over.
        with contextlib.suppress(TypeError, ValueError):
            return np.frombuffer(bytearray(numbers), np.uint8).astype(np.float64)
        with contextlib.suppress(struct.error):
            return np.frombuffer(struct.Struct(f"{len(numbers)}d").pack(*numbers)).copy()
    try:
        return np.fromiter(numbers, np.float64, len(numbers))
    except OverflowError:
        return np.array(list(map(to_float, numbers)))


def parse_decimal(text: str) -> float | None:
    """The number that a decimal literal such as ``"1e3"`` spells, or None."""
    return float(text) if _DECIMAL.fullmatch(text) else None


def parse_date(text: str) -> float | None:
    """The seconds from 1970 to an ISO 8601 date, or None. A date without a zone is in UTC."""
    if not ISO_DATE.match(text):
        return None
    try:
        moment = datetime.datetime.fromisoformat(text)
    except ValueError:
        return None
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=datetime.UTC)
    return (moment - _EPOCH).total_seconds()


def category_index(categories: Iterable[Any]) -> dict[str, dict[Any, int]]:
    """For each kind, the code of each category. Kinds are kept apart, since ``True == 1``."""
    index: dict[str, dict[Any, int]] = {BOOLEAN: {}, NUMBER: {}, STRING: {}}
    for code, category in enumerate(categories):
        index[KIND_OF_TYPE[type(category)]][category] = code
    if rounded := {n: c for n, c in index[NUMBER].items() if type(n) is float and abs(n) > 2**63}:
        index[NUMBER] = _WithRounded(index[NUMBER], rounded)
    return index


class _WithRounded(dict[Any, int]):
    """Codes in which a float past 64 bits stands for the integers that were rounded to it."""

    def __init__(self, codes: dict[Any, int], rounded: dict[float, int]) -> None:
        super().__init__(codes)
        self._rounded = rounded

    @override
    def get(self, number: Any, default: Any = None) -> Any:
        return self[number] if number in self else self._rounded.get(to_float(number), default)
