"""From JSON text to values."""

import codecs
import gc
import json
import math
import os
import re
from typing import Any

import orjson

from jsonmill.columns.long_integers import holds_long_integer
from jsonmill.tree.limits import MAX_DEPTH, MAX_VALUE_BYTES

WHITESPACE = b" \t\r\n"

# orjson refuses more than 1,024 levels, so inside these brackets it enforces our limit. That costs
# 924 lists for a chunk, where `_is_too_deep` visits every value again: see benchmarks/parsing.py.
_PADDING = 1024 - MAX_DEPTH
_OPEN, _CLOSE = b"[" * _PADDING, b"0" + b"]" * _PADDING
# A number that no file holds. One follows each text that is parsed along with others, so a text
# that is cut short, or holds two values, shows as a marker out of place.
# It has 15 digits, too few to be looked at as a long integer.
_MARKER = int.from_bytes(os.urandom(6)) + (1 << 48)
SEPARATOR = b",%d," % _MARKER
# What is left of a line where a string is cut off, perhaps in the middle of an escape.
_CUT_STRING = re.compile(r"(?:\\|\\?u[0-9a-fA-F]{0,3})?\r?\n")


class Broken(Exception):
    """Text that cannot be read. `line` counts from 0, within that text."""

    def __init__(self, cause: str, line: int = 0, limit: bool = False) -> None:
        super().__init__(cause, line, limit)
        self.cause, self.line, self.limit = cause, line, limit


class Fatal(Broken):
    """A fault that is not confined to one document, and so is never skipped."""


def check_size(size: int) -> None:
    """Refuse a value of this many bytes, if it is past the limit."""
    if size > MAX_VALUE_BYTES:
        cause = "one JSON value is longer than the limit of 1 GiB of text; write it as JSON Lines"
        raise Fatal(cause, limit=True)


def parse(text: bytes) -> Any:
    """The one value in a text."""
    try:
        value = _parse_leniently(text) if holds_long_integer(text) else orjson.loads(text)
    except orjson.JSONDecodeError as error:
        if "depth limit" in error.msg or "recursion" in error.msg:
            raise _too_deep() from None
        if "end of data" in error.msg:
            line = text.rstrip(WHITESPACE).count(b"\n")
            raise Broken("the JSON is cut short, or lacks a comma or a bracket", line) from None
        value = _parse_leniently(text)
    if len(text) > 2 * MAX_DEPTH and _is_too_deep(value):
        raise _too_deep()
    return value


def parse_separated(text: bytes, count: int) -> list[Any] | None:
    """The values of `count` texts that each end in `SEPARATOR`; None if any needs `parse`."""
    values = _parse_padded(text)
    if values is None or len(values) != 2 * count + 1 or values[1::2].count(_MARKER) != count:
        return None
    return values[:-1:2]


def parse_items(text: bytes) -> list[Any] | None:
    """The values in a text that has commas between them; None if any needs `parse`."""
    values = _parse_padded(text + SEPARATOR)
    return values[:-2] if values and values[-2:] == [_MARKER, 0] else None


def is_value(text: bytes) -> bool:
    """Whether a text holds one value that can be read."""
    try:
        parse(text)
    except Broken:
        return False
    return True


def _parse_padded(text: bytes) -> list[Any] | None:
    if holds_long_integer(text):
        return None
    try:
        values = orjson.loads(b"".join((_OPEN, text, _CLOSE)))
    except orjson.JSONDecodeError:
        return None
    for _ in range(_PADDING - 1):
        values = values[0]
    return values


def _integer(digits: str) -> int | float:
    return int(digits) if math.isfinite(rounded := float(digits)) else rounded


_LENIENT = json.JSONDecoder(parse_int=_integer, parse_constant=lambda _: None)


def _parse_leniently(text: bytes) -> Any:
    # Files that were joined end to end keep their byte-order marks.
    text = text.removeprefix(codecs.BOM_UTF8)
    try:
        return _LENIENT.decode(text.decode("utf-8", "surrogatepass"))
    except UnicodeDecodeError as error:
        cause = f"the byte 0x{text[error.start]:02x} is not UTF-8; save the file as UTF-8"
        raise Broken(cause, text.count(b"\n", 0, error.start)) from None
    except json.JSONDecodeError as error:
        found = error.doc[error.pos : error.pos + 30].partition("\n")[0]
        cause = f"invalid JSON: {error.msg.lower().removesuffix(' at')} at {found!r}"
        if error.msg == "Extra data":
            cause = f"expected a newline (LF or CRLF) after a value, but found {found!r}"
        elif error.msg.startswith("Invalid") and _CUT_STRING.match(error.doc, error.pos):
            cause = "the line ends inside a string; it is cut short, or a newline is not escaped"
        raise Broken(cause, error.lineno - 1) from None
    except RecursionError:
        raise _too_deep() from None


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        # The items of all lists and the values of all dicts, in one call.
        if not (level := gc.get_referents(*level)):
            return False
    return any(isinstance(each, list | dict) for each in level)


def _too_deep() -> Broken:
    return Broken(f"the JSON is nested deeper than the limit of {MAX_DEPTH} levels", limit=True)
