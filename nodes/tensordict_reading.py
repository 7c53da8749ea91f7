"""Nodes from TensorDicts."""

from typing import Any

import attrs
import numpy as np

from jsonmill.nodes.array import ArrayNode
from jsonmill.nodes.bag import BagNode
from jsonmill.nodes.base import Node
from jsonmill.nodes.buffers import Codes, Dense
from jsonmill.nodes.joining import catobs
from jsonmill.nodes.offsets import from_lengths
from jsonmill.nodes.product import ProductNode
from jsonmill.nodes.sentinels import missing
from jsonmill.nodes.tensors import concatenate, detach_to_numpy, is_tensor
from jsonmill.tree.errors import StructureError, brief
from jsonmill.tree.paths import Path, format_path


def from_tensordict(tensordict: Any, like: Node | None = None) -> Node:
    """A node from a ``TensorDict`` with one batch dimension: any, or what `to_tensordict` gave.

    A tensor becomes a leaf of numbers, a jagged tensor a bag, and a nested TensorDict a product.
    Values that are not tensors become `metadata` (a dict of them, if they have names of their
    own) where each observation has one, and `shared` where the batch has.

    Parameters
    ----------
    like : Node, optional
        A node of the structure that is wanted, such as ``extractor(jm.extractempty)``. Leaves of
        codes need it, since a TensorDict does not say how many codes there are or what they mean.
    """
    if len(getattr(tensordict, "batch_size", ())) != 1:
        raise TypeError(f"expected a TensorDict with one batch dimension, not {brief(tensordict)}")
    return _node(tensordict, like, ())


def _node(source: Any, like: Any, path: Path) -> Node:
    if is_tensor(source):
        node = _from_tensor(source)
    else:
        entries, metadata, shared = _sorted(source)
        if entries.keys() == {"data", "present"} and is_tensor(entries["present"]):
            node = _leaf(entries["data"], entries["present"], like, path)
        elif entries.keys() == {"lengths", "bags"} and not is_tensor(entries["bags"]):
            node = _bag(entries["lengths"], entries["bags"], like, path)
        else:
            known = {} if like is None else like.children
            children = {k: _node(v, known.get(k), (*path, k)) for k, v in entries.items()}
            node = ProductNode(children, source.batch_size[0])
        node.metadata, node.shared = metadata, shared
    if like is not None:
        if node.form() != like.form() or node.children.keys() != like.children.keys():
            raise StructureError(
                f"at {format_path(path)}, the TensorDict holds {node.form()} "
                f"{brief([*node.children])}, and `like` {like.form()} {brief([*like.children])}"
            )
        node.mark = like.mark
    return node


def _sorted(source: Any) -> tuple[dict[str, Any], list[Any] | None, dict[str, Any]]:
    """The entries that are data, those for each observation, and those for the whole batch."""
    import tensordict as td

    entries, aligned, shared = {}, {}, {}
    for key in source.keys():  # noqa: SIM118
        value = source.get(key)
        if isinstance(value, td.NonTensorStack):
            aligned[key] = value.tolist()
        elif isinstance(value, td.UnbatchedTensor) or td.is_non_tensor(value):
            shared[key] = value.data
        elif key.rstrip("_") == "shared" and not is_tensor(value):
            data, each, own = _sorted(value)
            if data or each or not own:
                entries[key] = value
            else:
                shared |= own
        else:
            entries[key] = value
    if [key.rstrip("_") for key in aligned] == ["metadata"]:
        return entries, aligned.popitem()[1], shared
    return entries, [dict(zip(aligned, row)) for row in zip(*aligned.values())] or None, shared


def _from_tensor(tensor: Any) -> Node:
    if not tensor.is_nested:
        return ArrayNode(tensor.flatten(1) if tensor.ndim > 2 else tensor)
    values, offsets = _flat(tensor)
    return BagNode(_from_tensor(values), offsets)


def _flat(jagged: Any) -> tuple[Any, Any]:
    # Only a contiguous one has no gaps between its rows.
    jagged = jagged.contiguous()
    return jagged.values(), jagged.offsets()


def _leaf(data: Any, present: Any, like: Any, path: Path) -> Node:
    model = like.filled()[1] if isinstance(like, ArrayNode) else None
    if data.is_floating_point():
        return ArrayNode(data, present)
    if model is None or isinstance(model, Dense):
        raise StructureError(
            f"the leaf at {format_path(path)} holds codes, and a TensorDict does not say how many "
            "there are; pass like=extractor(jm.extractempty)"
        )
    if isinstance(model, Codes):
        return ArrayNode(attrs.evolve(model, values=data), present)
    codes, offsets = _flat(data)
    return ArrayNode(attrs.evolve(model.tokens(), codes=codes, offsets=offsets), present)  # type: ignore


def _bag(lengths: Any, stack: Any, like: Any, path: Path) -> Node:
    model, bags = getattr(like, "instances", None), [each for each in stack if "data" in each]
    offsets = from_lengths(np.asarray(detach_to_numpy(lengths)))
    if not bags:
        return BagNode(missing if model is None else model[:0].to(lengths.device), offsets)
    instances = catobs([_node(each["data"], model, path) for each in bags])
    weights = concatenate([each["weights"] for each in bags]) if "weights" in bags[0] else None
    return BagNode(instances, offsets, weights)
