"""Nodes as TensorDicts."""

from itertools import pairwise
from typing import Any

import torch

try:
    import tensordict as td
except ImportError as error:
    error.msg += "; to_tensordict needs it: pip install 'jsonmill[tensordict]'"
    raise

from jsonmill.nodes.buffers import Tokens
from jsonmill.nodes.tensors import indexable, is_tensor, to_tensor


def to_tensordict(node: Any) -> Any:
    """A ``TensorDict`` with the batch size ``[len(node)]``.

    A product has an entry for each child. A leaf has ``data``, which is jagged for strings, and
    ``present``. A bag has ``lengths``, and ``bags``: a lazy stack in which each observation has
    its instances as ``data``, and its ``weights`` if there are any.

    At every level, ``metadata`` is a ``NonTensorStack``, and ``shared`` holds tensors as
    ``UnbatchedTensor`` and other values as ``MetaData``. Where a child has one of these two names,
    it keeps it, and the other entry gains an underscore.
    """
    return _convert(node.to(node.device or "cpu"))


def _convert(node: Any) -> Any:
    if node.role == "leaf":
        entries = {"data": _rows(node.buffer), "present": node.present}
    elif node.role == "bag":
        entries = {"lengths": node.lengths, "bags": _bags(node)}
    else:
        entries = {key: _convert(child) for key, child in node.children.items()}
    if node.metadata is not None:
        stack = td.NonTensorStack(*(td.NonTensorData(value) for value in node.metadata))
        entries[_unused("metadata", entries)] = stack
    if node.shared:
        shared = {
            key: td.UnbatchedTensor(value) if is_tensor(value) else td.MetaData(value)
            for key, value in node.shared.items()
        }
        entries[_unused("shared", entries)] = td.TensorDict(shared, batch_size=[len(node)])
    return td.TensorDict(entries, batch_size=[len(node)])


def _rows(buffer: Any) -> Any:
    if isinstance(buffer, Tokens):
        return torch.nested.nested_tensor_from_jagged(buffer.codes, buffer.offsets)
    return buffer.values


def _bags(bag: Any) -> Any:
    if not len(bag) or bag.instances is None:
        return td.TensorDict(batch_size=[len(bag)])
    # Slicing a node on a device would copy all of it each time.
    instances, bounds, bags = bag.instances.map_arrays(indexable, None), bag.offsets.tolist(), []
    for start, stop in pairwise(bounds):
        entries = {"data": _convert(instances.take(slice(start, stop)).to(bag.device))}
        if bag.weights is not None:
            entries["weights"] = to_tensor(bag.weights[start:stop])
        bags.append(td.TensorDict(entries, batch_size=[]))
    return td.lazy_stack(bags)


def _unused(name: str, entries: dict[str, Any]) -> str:
    while name in entries:
        name += "_"
    return name
