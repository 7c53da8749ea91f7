"""Bags as the tensors that sequence models take."""

from typing import TYPE_CHECKING, Any

import numpy as np

from jsonmill.nodes.array import ArrayNode
from jsonmill.nodes.buffers import Codes
from jsonmill.nodes.tensors import to_tensor
from jsonmill.tree.errors import StructureError

if TYPE_CHECKING:
    from jsonmill.nodes.bag import BagNode


def to_padded(bag: BagNode, pad: float | None) -> tuple[Any, Any]:
    """See `BagNode.to_padded`."""
    lengths = bag.numpy().lengths
    values, pad = _values(bag, pad)
    longest = int(lengths.max(initial=0))
    padded = np.full((len(bag), longest, *values.shape[1:]), pad, values.dtype)
    padded[np.arange(longest) < lengths[:, None]] = values
    # `pack_padded_sequence` wants the lengths on the CPU.
    return to_tensor(padded).to(bag.device), to_tensor(lengths)


def to_nested(bag: BagNode) -> Any:
    """See `BagNode.to_nested`."""
    import torch

    values, _ = _values(bag, None)
    offsets = to_tensor(bag.offsets).to(bag.device)
    longest = int(bag.numpy().lengths.max(initial=0))
    return torch.nested.nested_tensor_from_jagged(
        to_tensor(values).to(bag.device), offsets, max_seqlen=longest
    )


def _values(bag: BagNode, pad: float | None) -> tuple[np.ndarray, float]:
    """A row for each instance, and the value to pad with."""
    if not isinstance(bag.instances, ArrayNode):
        raise StructureError(
            "only a bag of leaves can be one tensor; choose a field first, as in bag['key']"
        )
    leaf = bag.instances.numpy()
    if not isinstance(codes := leaf.buffer, Codes):
        return leaf.to_dense(), pad or 0
    if pad is None:
        pad = codes.width if codes.pad is None else codes.pad
    return np.where(leaf.present, codes.values, pad).astype(np.int64), pad
