"""A fixed scaling of pooled bags."""

from typing import override

import torch
from torch import Tensor, nn

from jsonmill.models.bags import Bags

# A bag far larger than any seen in training must not drown out what is in it.
_LIMIT = 12
# The count would be lost among so many other columns.
_COUNT_SPREAD = 4


class Standardiser(nn.Module):
    """``pooled * scale + shift``, clipped. `fit` sets the two, and training leaves them alone."""

    scale: Tensor
    shift: Tensor

    def __init__(self, width: int, members: int, ends_in_count: bool) -> None:
        super().__init__()
        self.ends_in_count = ends_in_count
        shape = (members,) * (members > 1) + (1, width)
        self.register_buffer("scale", torch.ones(shape))
        self.register_buffer("shift", torch.zeros(shape))

    @override
    def forward(self, pooled: Tensor) -> Tensor:
        """The same shape: (bags, width), or (members, bags, width)."""
        scaled = torch.addcmul(self.shift, pooled, self.scale)
        return nn.functional.hardtanh(scaled, -_LIMIT, _LIMIT)

    def fit(self, pooled: Tensor, bags: Bags) -> None:
        """Bring each column of these pooled bags to a mean of 0 and a spread of about 1."""
        variance, mean = torch.var_mean(pooled, dim=-2, correction=0, keepdim=True)
        # A column that barely varies, or a bag that is seldom filled, must not be blown up.
        empty = (bags.total(pooled) == 0).to(pooled.dtype).mean()
        self.scale.copy_((variance + 1e-3 + empty / 4).rsqrt())
        if self.ends_in_count:
            self.scale[..., -1] *= _COUNT_SPREAD
        self.shift.copy_(-mean * self.scale)
