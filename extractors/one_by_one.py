"""Extraction for extractors that take one value at a time."""

from contextvars import ContextVar
from typing import Any, Protocol

from jsonmill.columns.column import Column
from jsonmill.extractors.marking import mark_copy
from jsonmill.nodes import BagNode, Node, extractempty, missing
from jsonmill.nodes.joining import join
from jsonmill.tree.errors import StructureError, brief
from jsonmill.tree.paths import format_path
from jsonmill.tree.walk import map_tree, walk

#: While `extract_one` runs: what the extractors that it calls expected, and did not get.
nested_mismatches: ContextVar[list[str] | None] = ContextVar("nested_mismatches", default=None)


class _Extractor(Protocol):
    @property
    def _mark(self) -> Any: ...

    def extract_one(self, value: Any) -> Any: ...


def extract_each(extractor: _Extractor, column: Column) -> Node:
    """Call `extract_one` on every row of a column, and join the results."""
    if not len(column):
        return _empty(extractor, column)
    nodes, unread, nested = [], [], list[str]()
    token = nested_mismatches.set(nested)
    try:
        for row, value in enumerate(column.to_list()):
            value, before = missing if value is None else value, len(nested)
            node = extractor.extract_one(value)
            if node is NotImplemented or len(nested) > before:
                unread.append(row)
            if node is NotImplemented:
                value, node = missing, extractor.extract_one(missing)
            nodes.append(_checked(extractor, column, value, node))
    finally:
        nested_mismatches.reset(token)
    column.reject(unread, nested[0] if nested else f"what {type(extractor).__name__} reads")
    node = _joined(extractor, nodes, column)
    if any(isinstance(each, BagNode) and each.instances is None for _, each in walk(node)):
        # A bag that was given `missing` as its data learns the structure of its child from this.
        node = _joined(extractor, [_empty(extractor, column), node], column)
    return map_tree(node, _expand)


def _joined(extractor: _Extractor, nodes: list[Node], column: Column) -> Node:
    try:
        return join(nodes, column.path)
    except StructureError:
        # It may hand each value to another extractor, as one that converts units does.
        return join([mark_copy(node, extractor._mark) for node in nodes], column.path)


def _empty(extractor: _Extractor, column: Column) -> Node:
    return _checked(extractor, column, extractempty, extractor.extract_one(extractempty))


def _expand(node: Any) -> Node:
    """The switch is applied to the finished tree alone, whichever form `extract_one` gave."""
    if isinstance(node, BagNode) and node.collapsed:
        node = node.replace()
        node.collapsed = False
    return node


def _checked(extractor: _Extractor, column: Column, value: Any, node: Any) -> Node:
    count = 0 if value is extractempty else 1
    if not isinstance(node, Node) or len(node) != count:
        raise StructureError(
            f"{type(extractor).__name__}.extract_one({brief(value)}) at {format_path(column.path)} "
            f"must give a node of {count} observations, but gave {brief(node)}"
        )
    return node
