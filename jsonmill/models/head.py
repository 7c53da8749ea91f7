"""From a document's vector to the outputs."""

from typing import override

import torch
from torch import Tensor, nn

from jsonmill.models.members import by_member, member_weights


class Head(nn.Module):
    """A linear map for each member, and the blend of the deep and the linear branch.

    Attributes
    ----------
    blend : buffer of shape (branches,)
        How much each branch counts. At first they are averaged.
    prior : buffer of shape (outputs,)
        The outputs that know nothing of the document. They take what the blend leaves of 1.
    """

    blend: Tensor
    prior: Tensor

    def __init__(self, dim: int, outputs: int, members: int, branches: int) -> None:
        super().__init__()
        self.members = members
        self.weight = member_weights(dim // members, outputs, members)
        self.bias = nn.Parameter(torch.zeros(*self.weight.shape[:-2], 1, outputs))
        self.register_buffer("blend", torch.full((branches,), 1 / branches))
        self.register_buffer("prior", torch.zeros(outputs))

    @override
    def forward(self, vectors: Tensor, linear: Tensor | None, separate: bool) -> Tensor:
        """The outputs, from (rows, dim) and from the linear branch's (rows, members × outputs)."""
        if self.members == 1:
            deep = torch.addmm(self.bias, vectors, self.weight)
            if linear is None and not separate:
                return deep
            each = deep[None]
        else:
            each = torch.baddbmm(self.bias, by_member(vectors, self.members), self.weight)
        each = (
            each[None] if linear is None else torch.stack([each, by_member(linear, self.members)])
        )
        return each if separate else self.blended(each.mean(1), self.blend)

    def blended(self, by_branch: Tensor, blend: Tensor) -> Tensor:
        """The outputs under a blend, from those of each branch: (branches, rows, outputs)."""
        return self.prior + (blend[:, None, None] * (by_branch - self.prior)).sum(0)
