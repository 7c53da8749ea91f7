"""The leaves of a node side by side: as one array with named columns, or as a frame."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from jsonmill.nodes.buffers import Codes, Dense
from jsonmill.nodes.tensors import concatenate, placed
from jsonmill.tree.errors import StructureError
from jsonmill.tree.paths import format_path
from jsonmill.tree.walk import Route


def _fields(node: Any) -> Iterator[tuple[Route, Any]]:
    """The leaves and the bags that only products lead to, in order."""
    pending: list[tuple[Route, Any]] = [((), node)]
    while pending:
        route, node = pending.pop()
        if node.role == "product":
            pending += [((*route, key), child) for key, child in reversed(node.children.items())]
        else:
            yield route, node


def _leaves(node: Any) -> Iterator[tuple[Route, Any]]:
    for route, each in _fields(node):
        if each.role == "bag":
            raise StructureError(
                f"the bag at {format_path(route)} has no single row for each observation; "
                "choose a field, pad the bag with to_padded() or to_nested(), or pool its "
                "data.to_dense() by its owners"
            )
        yield route, each


def _title(route: Route) -> str:
    return format_path(route).removeprefix("$").removeprefix(".")


def to_dense(node: Any) -> Any:
    """See `Node.to_dense`."""
    parts = [leaf.to_dense() for _, leaf in _leaves(node)]
    return concatenate(parts or [placed(np.zeros((len(node), 0), np.float32), node.device)], 1)


def column_names(node: Any) -> list[str]:
    """See `Node.column_names`."""
    return [name for route, leaf in _leaves(node) for name in _names(_title(route), leaf)]


def _names(title: str, leaf: Any) -> list[str]:
    if not isinstance(leaf.filled()[1], Dense):
        return [f"{title}={name}" for name in leaf.column_names()]
    if leaf.width == 1:
        return [title]
    return [title + (name if name[:1] == "[" else f"[{name}]") for name in leaf.column_names()]


def to_pandas(node: Any) -> Any:
    """See `Node.to_pandas`."""
    import pandas as pd

    node, levels = node.numpy(), [np.arange(len(node))]
    while node.role == "bag":
        owners = node.owners
        levels = [*(each[owners] for each in levels), np.arange(len(owners)) - node.offsets[owners]]
        node = node.instances
        if node is None:
            break
    columns: dict[str, Any] = {}
    for route, each in _fields(node) if node is not None else ():
        columns |= _columns(_title(route) or "value", each, pd)
    names = ["observation", *(f"item{n if n > 1 else ''}" for n in range(1, len(levels)))]
    index = pd.MultiIndex.from_arrays(levels, names=names) if levels[1:] else range(len(levels[0]))
    return pd.DataFrame(columns, index=index)


def _columns(title: str, node: Any, pd: Any) -> dict[str, Any]:
    rows, buffer = node.filled() if node.role == "leaf" else (None, None)
    if isinstance(buffer, Dense):
        values = np.full((len(node), node.width), np.nan, buffer.values.dtype)
        values[rows] = buffer.values
        return dict(zip(_names(title, node), values.T))
    if isinstance(buffer, Codes):
        names = dict.fromkeys(node.column_names()) if node.is_named else range(node.width)
        return {title: pd.Categorical(node.to_list(), list(names))}
    return {title: np.fromiter(node.to_list(), object, len(node))}
