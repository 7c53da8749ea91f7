"""The text of a parent, up to where its children go."""

import json
import os
import re
from itertools import repeat
from operator import or_
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from jsonmill.columns.column import Column
from jsonmill.columns.values import OBJECT
from jsonmill.sources.grouping.texts import json_texts
from jsonmill.tree.errors import ReadError, brief
from jsonmill.tree.paths import Path, format_path


def parent_heads(into: str, column: Column) -> pa.Array:
    """The head of each parent, whose last field is the new one."""
    if column.kinds().get(OBJECT) != len(column):
        other = next(each for each in column.to_list() if not isinstance(each, dict))
        raise ReadError(f"a parent must be an object, to take a new field; not {brief(other)}")
    if column.holds_any({into}):
        raise ReadError(f"the parents have a field {brief(into)} already; choose another for into")
    texts = json_texts(list(map(or_, column.values(OBJECT), repeat({into: []}))))
    return pc.binary_slice(texts, 0, -len(b"]}"))


def head_around(keys: list[Path], into: str) -> list[bytes | int]:
    """The head of a group: its fixed texts, and between them the numbers of its keys."""
    skeleton: dict[Any, Any] = {}
    mark = os.urandom(8).hex()
    for number, path in enumerate(keys):
        if any(other[: len(path)] == path for other in [*keys[:number], *keys[number + 1 :]]):
            raise ValueError(f"by names {format_path(path)} more than once")
        above = skeleton
        for step in path[:-1]:
            above = above.setdefault(step, {})
        above[path[-1]] = f"{mark}{number}"
    if into in skeleton:
        raise ValueError(f"{brief(into)} holds the key; choose another name for into")
    pieces = re.split(rf'"{mark}(\d+)"', json.dumps(skeleton | {into: []}).removesuffix("]}"))
    return [int(each) if place % 2 else each.encode() for place, each in enumerate(pieces)]
