"""Inputs that need gradients, as when another network computed them. Packing cuts those off."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from jsonmill.models.encoders import tame
from jsonmill.models.flattening import Flattening
from jsonmill.models.levels import Level
from jsonmill.models.packed import Packed
from jsonmill.nodes import ArrayNode, BagNode, Node
from jsonmill.nodes.offsets import owners


def find_live(
    levels: Sequence[Level],
    number: int,
    node: Node,
    weights: dict[int, Any],
    leaves: dict[int, Any],
) -> None:
    """Collect by level the weights and the leaves that need gradients, from `number` down."""
    level = levels[number]
    own, below = level.inputs(node)
    for model, leaf in zip(level.leaves, own):
        if getattr(leaf.data, "requires_grad", False):
            leaves.setdefault(number, []).append((model, leaf))
    for child, part in zip(level.below, below):
        if levels[child].bag is None:
            find_live(levels, child, part, weights, leaves)
        elif isinstance(part, BagNode) and part.instances:
            if getattr(part.weights, "requires_grad", False):
                weights[child] = part.weights
            find_live(levels, child, part.instances, weights, leaves)


def remainder(leaf: ArrayNode, like: Tensor) -> Tensor:
    """What packing lost of a leaf's tamed numbers: their gradient, and digits beyond float32."""
    numbers = leaf.data.to(like.device, torch.promote_types(like.dtype, torch.float32))
    present = torch.as_tensor(leaf.present).to(like.device)[:, None]
    tamed = tame(numbers.where(present & numbers.isfinite(), 0), torch)
    return (tamed - tamed.detach().float()).to(like.dtype)


def live_linear(packed: Packed, flattener: Flattening, table: Tensor) -> Tensor:
    """``flattener(packed) @ table`` in torch's own operations, for a pack that shares no rows."""

    def tensor(array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(table.device)

    like = table.new_empty(0, dtype=torch.promote_types(table.dtype, torch.float32))
    features, size = packed.rows.features, len(flattener.counters)
    values = tensor(packed.rows.values).to(like)
    for model, leaf in (pair for pairs in packed.live_leaves.values() for pair in pairs):
        first = model.encoder.first
        places = np.flatnonzero((features >= first) & (features < first + leaf.width))
        lost = remainder(leaf, like)[tensor(np.flatnonzero(leaf.numpy().present))]
        values = values.index_add(0, tensor(places), lost.flatten())

    documents, times = _occurrences(packed, like)
    rows = owners(packed.rows.starts)
    cells, cell_of = np.unique(documents[rows] * size + features, return_inverse=True)
    terms = times[tensor(rows)] * values.where(tensor(flattener.counters[features] >= 0), 1)
    sums = like.new_zeros(len(cells)).index_add(0, tensor(cell_of), terms)

    document, feature = np.divmod(cells, size)
    is_number = tensor(flattener.counters[feature] >= 0)
    counter = tensor(cells.searchsorted(document * size + flattener.counters[feature]))
    totals = like.new_zeros(len(packed)).index_add(0, tensor(document), sums.where(~is_number, 0))
    divisors = sums[counter].where(is_number, totals[tensor(document)])
    shares = sums / divisors.where(divisors > 0, 1)
    roots = shares.where(shares > 0, 1).sqrt() * (shares > 0)
    scales = tensor(flattener.scales[feature])
    flat = (scales * shares).where(is_number, roots)
    flat = (scales * sums.where(~is_number, 0).log1p()).where(
        tensor(feature < len(packed.parents)), flat
    )
    products = flat[:, None] * table[tensor(feature)]
    result = products.new_zeros(len(packed), table.shape[1])
    return result.index_add(0, tensor(document), products).to(table.dtype)


def _occurrences(packed: Packed, like: Tensor) -> tuple[np.ndarray, Tensor]:
    """The document of each row, and the product of the weights on the way down to the row."""
    documents, times = [np.arange(len(packed))], [like.new_ones(len(packed))]
    for level, parent in enumerate(packed.parents[1:].tolist(), 1):
        offsets, _, weights = packed.links(level)
        above = owners(offsets)
        own = torch.as_tensor(packed.live_weights.get(level, weights)).to(like)
        documents.append(documents[parent][above])
        times.append(times[parent][torch.from_numpy(above).to(like.device)] * own)
    return np.concatenate(documents), torch.cat(times)
