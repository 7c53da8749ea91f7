"""Inputs that need gradients, as when another network computed them. Packing cuts those off."""

import numpy as np
import torch
from torch import Tensor

from jsonmill.models.flattening import Flattening
from jsonmill.models.packed import Packed
from jsonmill.models.sparsifiers import tame
from jsonmill.nodes import ArrayNode
from jsonmill.nodes.offsets import owners
from jsonmill.nodes.tensors import detach_to_numpy


def tamed(leaf: ArrayNode, like: Tensor) -> Tensor:
    """The features of a leaf's numbers, in place of the zeros that its pack holds."""
    numbers = leaf.data.to(like.device, torch.promote_types(like.dtype, torch.float32))
    present = torch.as_tensor(leaf.present).to(like.device)[:, None]
    return tame(numbers.where(present & numbers.isfinite(), 0), torch).to(like.dtype)


def live_linear(packed: Packed, flatten: Flattening, table: Tensor) -> Tensor:
    """``flatten(packed) @ table`` in torch's own operations, for a pack that shares no rows."""

    def tensor(array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(table.device)

    like = table.new_empty(0, dtype=torch.promote_types(table.dtype, torch.float32))
    features, size = packed.rows.features, len(flatten.counters)
    values = tensor(flatten.amounts(packed.rows).values).to(like)
    assert packed.live is not None
    for slot, leaf in (pair for pairs in packed.live.leaves.values() for pair in pairs):
        places = np.flatnonzero((features >= slot.first) & (features < slot.first + leaf.width))
        numbers = tamed(leaf, like)[tensor(np.flatnonzero(detach_to_numpy(leaf.present)))]
        values = values.index_add(0, tensor(places), numbers.flatten())

    documents, times = _occurrences(packed, packed.live.weights, like)
    rows = owners(packed.rows.starts)
    cells, cell_of = np.unique(documents[rows] * size + features, return_inverse=True)
    terms = times[tensor(rows)] * values
    sums = like.new_zeros(len(cells)).index_add(0, tensor(cell_of), terms)

    document, feature = np.divmod(cells, size)
    is_number = tensor(flatten.counters[feature] >= 0)
    counter = tensor(cells.searchsorted(document * size + flatten.counters[feature]))
    totals = like.new_zeros(len(packed)).index_add(0, tensor(document), sums.where(~is_number, 0))
    divisors = sums[counter].where(is_number, totals[tensor(document)])
    shares = sums / divisors.where(divisors > 0, 1)
    roots = shares.where(shares > 0, 1).sqrt() * (shares > 0)
    scales = tensor(flatten.scales[feature])
    flat = (scales * shares).where(is_number, roots)
    flat = (scales * sums.where(~is_number, 0).log1p()).where(
        tensor(feature < len(packed.parents)), flat
    )
    products = flat[:, None] * table[tensor(feature)]
    result = products.new_zeros(len(packed), table.shape[1])
    return result.index_add(0, tensor(document), products).to(table.dtype)


def _occurrences(
    packed: Packed, live: dict[int, Tensor], like: Tensor
) -> tuple[np.ndarray, Tensor]:
    """The document of each row, and the product of the weights on the way down to the row."""
    documents, times = [np.arange(len(packed))], [like.new_ones(len(packed))]
    for level, parent in enumerate(packed.parents[1:].tolist(), 1):
        offsets, _, weights = packed.links(level)
        above = owners(offsets)
        own = torch.as_tensor(live.get(level, weights)).to(like)
        documents.append(documents[parent][above])
        times.append(times[parent][torch.from_numpy(above).to(like.device)] * own)
    return np.concatenate(documents), torch.cat(times)
