"""Joining nodes along their observations."""

from collections.abc import Sequence
from typing import Any

from jsonmill.nodes import fields, tensors
from jsonmill.nodes.base import Node, Observations
from jsonmill.nodes.equality import same
from jsonmill.nodes.marks import conflict, other_meaning
from jsonmill.tree.errors import StructureError
from jsonmill.tree.paths import Path, format_path
from jsonmill.tree.walk import extend


def catobs(nodes: Any) -> Node:
    """Join nodes along their observations, in time linear in their size.

    >>> from jsonmill import ArrayNode
    >>> catobs([ArrayNode([[1.0]]), ArrayNode([[2.0], [3.0]])])
    ArrayNode(3 × 1 number)
    """
    if isinstance(nodes, Observations):
        return nodes.batch
    parts = [nodes] if isinstance(nodes, Node) else list(nodes)
    if not parts:
        raise StructureError("catobs needs at least one node, to know the structure of its result")
    for part in parts:
        if not isinstance(part, Node):
            raise TypeError(f"catobs joins nodes, not a {type(part).__name__}")
    device = next((part.device for part in parts if part.device is not None), None)
    if device is None:
        return join(parts, ())
    return join([part.map_arrays(tensors.indexable, None) for part in parts], ()).to(device)


def join(parts: Sequence[Any], path: Path, step: Any = None) -> Any:
    """`catobs` for the nodes at one path, on numpy arrays."""
    first = parts[0]
    if len(parts) == 1:
        return first.replace()
    path, shared, mark, joiner = extend(path, step), first._shared or {}, first.mark, first
    for part in parts:
        if not first._joins(part):
            raise StructureError(_difference(first, part, path))
        if part.is_sparse:
            joiner = part
        if part.mark is not mark:
            if part.role == "leaf" and conflict(mark, part.mark):
                raise other_meaning("cannot join these nodes", path)
            mark = mark or part.mark
        if (shared or part._shared) and not same(shared, part._shared or {}):
            raise StructureError(f"cannot join nodes whose shared differ at {format_path(path)}")
    node = joiner._join(parts, path)
    node.shared, node.mark = shared, mark
    if any(part._metadata is not None for part in parts):
        node._metadata = [value for p in parts for value in p._metadata or [None] * len(p)]
    if first.is_subclass:
        return fields.as_subclass(type(first), node, fields.joined(parts, path))
    return node


def _difference(first: Node, other: Node, path: Path) -> str:
    if first.role == other.role and first._class is not other._class:
        kinds = f"{first._class.__name__}, {other._class.__name__}"
        return f"cannot join nodes that differ at {format_path(path)}: {kinds}"
    if first.role == other.role and (odd := first.children.keys() ^ other.children.keys()):
        where = format_path((*path, min(odd)))
        return f"cannot join nodes that differ at {where}: only some of them have it"
    return f"cannot join nodes that differ at {format_path(path)}: {first.form()}, {other.form()}"
