"""Nodes as torch pytrees, whose leaves are the arrays that a model reads."""

from collections.abc import Iterable
from typing import Any

import torch
from torch.utils import _pytree

from jsonmill.tree.walk import walk


def register(kind: type) -> None:
    """Tell torch of a class of nodes."""
    package = "jsonmill" if kind.__module__.startswith("jsonmill.") else kind.__module__
    _pytree.register_pytree_node(
        kind,
        _flatten,
        _unflatten,
        serialized_type_name=f"{package}.{kind.__qualname__}",
        flatten_with_keys_fn=_flatten_with_keys,
    )


class _Frame:
    """A node with blanks in place of its arrays. Frames are equal when their trees are alike."""

    def __init__(self, hollow: Any, structure: tuple[Any, ...]) -> None:
        self.hollow, self.structure = hollow, structure

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Frame) and self.structure == other.structure

    def __hash__(self) -> int:
        return hash(self.structure)


def _flatten(node: Any) -> tuple[list[Any], _Frame]:
    arrays: list[Any] = []

    def set_aside(array: Any) -> Any:
        arrays.append(array)
        return ...  # Not None, which would say that a bag has no weights.

    hollow = node.map_arrays(set_aside, None)
    structure = tuple((tuple(each.branches()), each.form()) for _, each in walk(node))
    return arrays, _Frame(hollow, structure)


def _unflatten(arrays: Iterable[Any], frame: _Frame) -> Any:
    arrays = list(arrays)
    device = next((array.device for array in arrays if torch.is_tensor(array)), None)
    remaining = iter(arrays)
    return frame.hollow.map_arrays(lambda _: next(remaining), device)


def _flatten_with_keys(node: Any) -> tuple[list[tuple[Any, Any]], _Frame]:
    arrays, frame = _flatten(node)
    return [(_pytree.SequenceKey(i), array) for i, array in enumerate(arrays)], frame
