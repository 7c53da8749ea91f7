"""Nodes as torch pytrees, whose leaves are the arrays that a model reads."""

from collections.abc import Iterable
from typing import Any

from torch.utils import _pytree

from jsonmill.nodes.array import ArrayNode
from jsonmill.nodes.bag import BagNode
from jsonmill.nodes.base import Node
from jsonmill.nodes.product import ProductNode
from jsonmill.nodes.tensors import is_tensor
from jsonmill.tree.walk import walk


class _Frame:
    """A node with blanks in place of its arrays. Frames are equal when their trees are alike."""

    def __init__(self, hollow: Node, structure: tuple[Any, ...]) -> None:
        self.hollow, self.structure = hollow, structure

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Frame) and self.structure == other.structure

    def __hash__(self) -> int:
        return hash(self.structure)


def _flatten(node: Node) -> tuple[list[Any], _Frame]:
    arrays: list[Any] = []

    def set_aside(array: Any) -> Any:
        arrays.append(array)
        return ...  # Not None, which would say that a bag has no weights.

    hollow = node.map_arrays(set_aside, None)
    return arrays, _Frame(hollow, tuple((path, each.form()) for path, each in walk(node)))


def _unflatten(arrays: Iterable[Any], frame: _Frame) -> Node:
    arrays = list(arrays)
    device = next((array.device for array in arrays if is_tensor(array)), None)
    remaining = iter(arrays)
    return frame.hollow.map_arrays(lambda _: next(remaining), device)


def _flatten_with_keys(node: Node) -> tuple[list[tuple[Any, Any]], _Frame]:
    arrays, frame = _flatten(node)
    return [(_pytree.SequenceKey(i), array) for i, array in enumerate(arrays)], frame


for _kind in (ArrayNode, BagNode, ProductNode):
    _pytree.register_pytree_node(
        _kind,
        _flatten,
        _unflatten,
        serialized_type_name=f"jsonmill.{_kind.__name__}",
        flatten_with_keys_fn=_flatten_with_keys,
    )
