"""From a document's vector to the outputs."""

from typing import override

import torch
from torch import Tensor, nn

from jsonmill.models.parts import projection


class Head(nn.Module):
    """A linear map for each member, and the blend of the deep and the linear path.

    Attributes
    ----------
    blend : buffer of shape (paths,)
        How much each path counts. At first they are averaged.
    prior : buffer of shape (outputs,)
        The outputs that know nothing of the document. They take what the blend leaves of 1.
    """

    blend: Tensor
    prior: Tensor

    def __init__(self, dim: int, outputs: int, members: int, paths: int) -> None:
        super().__init__()
        self.members, self.paths = members, paths
        self.weight = projection(dim // members, outputs, members)
        self.bias = nn.Parameter(torch.zeros(*self.weight.shape[:-2], 1, outputs))
        self.register_buffer("blend", torch.full((paths,), 1 / paths))
        self.register_buffer("prior", torch.zeros(outputs))

    @override
    def forward(self, vectors: Tensor, linear: Tensor | None, separate: bool) -> Tensor:
        """The outputs, from (rows, dim) and from the linear path's (rows, members × outputs)."""
        if self.members == 1:
            deep = torch.addmm(self.bias, vectors, self.weight)
            if linear is None and not separate:
                return deep
            each = deep[None]
        else:
            each = torch.baddbmm(self.bias, self._by_member(vectors), self.weight)
        each = each[None] if linear is None else torch.stack([each, self._by_member(linear)])
        return each if separate else self.blended(each.mean(1), self.blend)

    def _by_member(self, columns: Tensor) -> Tensor:
        return columns.unflatten(1, (self.members, -1)).transpose(0, 1)

    def blended(self, by_path: Tensor, blend: Tensor) -> Tensor:
        """The outputs under a blend, from those of each path: (paths, rows, outputs)."""
        return self.prior + (blend[:, None, None] * (by_path - self.prior)).sum(0)
