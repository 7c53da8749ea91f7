"""JSON inside strings, as log shippers and message queues write it."""

import json
import re
from collections.abc import Collection, Iterable
from typing import Any, override

import attrs
import orjson

from jsonmill.columns.column import Column
from jsonmill.columns.values import ARRAY, OBJECT, STRING
from jsonmill.extractors.base import Extractor, checked
from jsonmill.extractors.decoding import is_blank
from jsonmill.extractors.respelling import Container
from jsonmill.nodes import Node, ProductNode

#: How a string starts that may hold an object or an array.
OPENING = re.compile(r"""\s*(?:\{\s*["}]|\[\s*(?:[-0-9"{\[\]]|true|false|null))""")
_OBJECTS = re.compile(r'[\s\[]*\{\s*"')
# A string that is nested deeper stays text, so that none can take its document past the limit.
_MOST_LEVELS = 32


def decode_json(texts: Iterable[str]) -> dict[str, Any]:
    """The object or the array in each of the strings that hold one."""
    found = {}
    for text in filter(OPENING.match, texts):
        try:
            # Python writes these two, which orjson refuses.
            value = (json if "NaN" in text or "Infinity" in text else orjson).loads(text)
        except ValueError, RecursionError:
            continue
        if text.count("[") + text.count("{") <= _MOST_LEVELS or _is_shallow(value):
            found[text] = value
    return found


def plain_line(text: str) -> str:
    """A string that holds no JSON. Broken objects are all alike, or a dropped key would show."""
    return "{…" if _OBJECTS.match(text) else text


def _is_shallow(value: Any) -> bool:
    level = [value]
    for _ in range(_MOST_LEVELS):
        below = (each.values() if type(each) is dict else each for each in level)
        level = [item for items in below for item in items if type(item) in (dict, list)]
    return not level


@attrs.frozen
class ExtractJson(Container):
    """A string that holds a JSON object or array, read by `json` as if it stood there itself.

    With `text`, that reads the other strings, as a second child. Without it they are mismatches.
    Objects that are cut off or broken reach it as ``"{…"``.

    >>> from jsonmill import ExtractDict, ExtractScalar
    >>> log = ExtractJson(ExtractDict({"ms": ExtractScalar()}))
    >>> log('{"ms": 7}') == log({"ms": 7})
    True
    """

    json: Extractor = attrs.field(converter=checked)
    text: Extractor | None = attrs.field(default=None, converter=attrs.converters.optional(checked))

    @property
    @override
    def expects(self) -> Collection[str]:  # type: ignore[override]
        return (STRING, ARRAY, OBJECT)

    @override
    def extract(self, column: Column) -> Node:
        column.expect(self.expects, "JSON in a string")
        texts = column.only(STRING).to_list()
        held = decode_json({text for text in texts if text})
        values = list(map(held.get, texts))
        for kind in column.kinds().keys() & {ARRAY, OBJECT}:
            for row, value in zip(column.positions(kind).tolist(), column.values(kind)):
                values[row] = value
        node = self.json.apply(column.derive(values))
        plain = column.derive([None if t is None or t in held else plain_line(t) for t in texts])
        if self.text is None:
            column.reject(plain.positions(STRING), "JSON in a string")
            return node
        return ProductNode.trusted({"json": node, "text": self.text.apply(plain)}, len(column))

    @override
    def restore(self, node: Any) -> list[Any]:
        values = self.json.restore(node if self.text is None else node.children["json"])
        texts = self.text.restore(node.children["text"]) if self.text else [None] * len(node)
        return [t if is_blank(v) else json.dumps(v) for v, t in zip(values, texts)]

    @override
    def summary(self) -> str:
        return "ExtractJson"
