"""Bags as the tensors that sequence and set models take."""

from typing import Any

import numpy as np

from jsonmill.nodes.buffers import Codes
from jsonmill.nodes.offsets import lengths_of
from jsonmill.nodes.tensors import detach_to_numpy, placed, to_tensor
from jsonmill.tree.errors import StructureError


def to_padded(bag: Any, pad: float | None) -> tuple[Any, ...]:
    """See `BagNode.to_padded`."""
    return tuple(_padded(bag, pad)[0])


def to_nested(bag: Any) -> Any:
    """See `BagNode.to_nested`."""
    import torch

    (values, *_), _ = _instances(bag, None)
    longest = int(lengths_of(detach_to_numpy(bag.offsets)).max(initial=0))
    offsets = placed(bag.offsets, values.device)
    return torch.nested.nested_tensor_from_jagged(values, offsets, max_seqlen=longest)


def _padded(bag: Any, pad: float | None) -> tuple[list[Any], float]:
    """The values and the lengths of each level, with a row for each bag; and the padding."""
    (values, *inner), pad = _instances(bag, pad)
    lengths = lengths_of(detach_to_numpy(bag.offsets))
    mask = np.arange(lengths.max(initial=0)) < lengths[:, None]

    def spread(rows: Any, fill: float) -> Any:
        padded = rows.new_full((*mask.shape, *rows.shape[1:]), fill)
        padded[placed(mask, rows.device)] = rows
        return padded

    # `pack_padded_sequence` wants the lengths on the CPU.
    return [spread(values, pad), to_tensor(lengths), *(spread(each, 0) for each in inner)], pad


def _instances(bag: Any, pad: float | None) -> tuple[list[Any], float]:
    """As `_padded`, with a row for each instance."""
    node = bag.instances
    if node is None:
        raise StructureError("a bag that was given missing as its data has no width to pad to")
    if node.role == "bag":
        return _padded(node, pad)
    if node.role != "leaf" or not isinstance(codes := node.buffer, Codes):
        return [to_tensor(node.to_dense())], pad or 0
    if pad is None:
        pad = codes.width if codes.pad is None else codes.pad
    return [to_tensor(node.to_ids()).where(to_tensor(node.present), int(pad))], pad
