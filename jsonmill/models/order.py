"""A cheap view of the order within a bag, which leaves equal items shared."""

from collections.abc import Collection
from typing import override

import numpy as np
import torch
from torch import Tensor, nn

from jsonmill.models.bags import Bags
from jsonmill.models.members import Projection
from jsonmill.models.sparse import SparseRows, embed
from jsonmill.tree.jit import kernel

_LAST, _RECENT, _DECAY = 3, 16, 0.75
_VIEWS = _LAST + 3


class OrderPooling(nn.Module):
    """A linear map of six sums of a bag's items, each weighted by the items' positions.

    They are the last three items, the first one, a mean that favours the latest, and the trend
    from the first to the last. An instance of weight 0 is passed over.

    Attributes
    ----------
    seen_by : buffer of shape (members,)
        1 for the members that see the order, and 0 for the others.
    """

    seen_by: Tensor

    def __init__(self, width: int, members: int, seen_by: Collection[int]) -> None:
        super().__init__()
        self.projection = Projection(_VIEWS * width, width, members)
        self.register_buffer("seen_by", torch.zeros(members))
        self.seen_by[list(seen_by)] = 1

    @override
    def forward(self, x: Tensor, bags: Bags, sums: Tensor) -> Tensor:
        """`sums`, of shape (bags, dim), plus what the order of the items in `x` adds."""
        bags, members = bags.counted(), len(self.seen_by)
        room = 2 * len(bags.picks) + (_LAST + 1) * len(bags)
        starts = np.zeros(_VIEWS * len(bags) + 1, np.int64)
        rows = SparseRows(starts, np.empty(room, np.int32), np.empty(room, np.float32))
        _weigh(bags.offsets, bags.picks, *rows)
        views = embed(rows, x).view(len(bags), _VIEWS, members, x.shape[1] // members)
        views = views.permute(2, 0, 1, 3).flatten(2) * self.seen_by[:, None, None]
        return self.projection(views, sums)


@kernel(error_model="numpy")
def _weigh(
    offsets: np.ndarray,
    picks: np.ndarray,
    starts: np.ndarray,
    features: np.ndarray,
    values: np.ndarray,
) -> None:
    """For each bag and each of its views, a sparse row of how much each item counts."""
    written = 0
    for bag in range(len(offsets) - 1):
        first, count = offsets[bag], offsets[bag + 1] - offsets[bag]
        for view in range(_VIEWS):
            if view <= _LAST:
                place = count - 1 - view if view < _LAST else 0
                if 0 <= place < count:
                    features[written], values[written] = picks[first + place], 1
                    written += 1
            elif view == _LAST + 1:
                recent = min(count, _RECENT)
                share = (1 - _DECAY) / (1 - _DECAY**recent)
                for back in range(recent):
                    features[written], values[written] = picks[first + count - 1 - back], share
                    written, share = written + 1, share * _DECAY
            elif count > 1:
                for place in range(count):
                    slope = 4 * (place / (count - 1) - 0.5) / count
                    features[written], values[written] = picks[first + place], 2 * slope
                    written += 1
            starts[_VIEWS * bag + view + 1] = written
