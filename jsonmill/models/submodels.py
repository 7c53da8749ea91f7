"""The model tree, which has the shape of the nodes that it reads."""

from typing import Any, override

import torch
from torch import Tensor, nn

from jsonmill.models import context, pooling
from jsonmill.models.bags import Bags
from jsonmill.models.base import ROWWISE, Submodel, is_made_of
from jsonmill.models.members import PerMember, Projection, by_member, member_weights
from jsonmill.models.order import OrderPooling
from jsonmill.models.slots import Slot
from jsonmill.models.sparse import SparseRows, embed
from jsonmill.models.standardiser import Standardiser
from jsonmill.nodes import BagNode, Node
from jsonmill.tree.errors import StructureError
from jsonmill.tree.paths import format_path
from jsonmill.tree.walk import map_tree

#: Modules whose result for a bag depends on that bag alone. A subclass may do anything.
_BAGWISE = ROWWISE | {
    *(pooling.MeanMaxCountPooling, pooling.MeanPooling, pooling.SumPooling, pooling.MaxPooling),
    *(pooling.LogSumExpPooling, pooling.PNormPooling, pooling.AttentionPooling),
    *(pooling.CountPooling, pooling.JoinedPooling, nn.ModuleList, PerMember),
    *(context.BagConvolution, context.Positions, context.SelfAttention),
}


class VectorLookup(nn.Module):
    """The word vectors that a leaf brings, and a map from them to the model's width."""

    def __init__(self, slot: Slot, dim: int) -> None:
        super().__init__()
        weight = torch.tensor(slot.vectors, dtype=torch.get_default_dtype())
        if weight.ndim != 2 or len(weight) != slot.sparsifier.size:
            raise StructureError(
                f"a leaf of {slot.form} needs a vector for each code, "
                f"not an array of shape {tuple(weight.shape)}"
            )
        self.weight = nn.Buffer(weight) if slot.node.filled()[1].frozen else nn.Parameter(weight)
        self.projection = member_weights(weight.shape[1], dim)

    @override
    def forward(self, rows: SparseRows, first: int, sums: Tensor) -> Tensor:
        """`sums` plus the mapped vectors of the features from `first` on."""
        return sums.addmm(embed(rows, self.weight, first), self.projection)


class ArrayModel(Submodel):
    """A leaf: a weighted sum of rows of the model's table, or else of its own word `vectors`."""

    vectors: VectorLookup | None

    @override
    def describe(self) -> str:
        return f"({self.slot.form})"


class CustomModel(Submodel):
    """A node that the user's `module` reads. With several members, that is a list of one each."""

    module: nn.Module

    def read(self, node: Node, like: Tensor) -> Tensor:
        """The module's result for a node, which it gets on tensors like the model's own."""
        # A module need not know that a bag without instances has a second form.
        node = map_tree(node, lambda each: each.expand() if isinstance(each, BagNode) else each)
        node = node.to(like.device, dtype=like.dtype)
        result = self.module(node)
        if getattr(result, "shape", None) != (len(node), like.shape[1]):
            shape = len(node), like.shape[1] // self.common.members
            found = tuple(result.shape) if isinstance(result, Tensor) else type(result).__name__
            raise StructureError(
                f"the module at {format_path(self.slot.path)} must give shape {shape}, not {found}"
            )
        return result

    @override
    def describe(self) -> str:
        one = self.module[0] if isinstance(self.module, PerMember) else self.module
        return f"({type(one).__name__})"


class BagModel(Submodel):
    """A bag: the model of its `item`, then `context`, `pooling`, `standardiser` and `projection`.

    `context` holds its bag layers, and `order` adds what the order of the items says. Those two and
    `standardiser` may be None.
    """

    item: Submodel
    context: nn.ModuleList | None
    pooling: nn.Module
    standardiser: Standardiser | None
    projection: Projection
    order: OrderPooling | None

    @override
    def module_name(self, key: str) -> str:
        return key

    def takes_shared_rows(self) -> bool:
        """Whether its steps are all ours, which know of shared rows and keep bags apart."""
        own = self._modules
        return is_made_of(own["pooling"], _BAGWISE) and is_made_of(own["context"], _BAGWISE)

    def add(self, slot: Slot, x: Tensor, bags: Bags, sums: Tensor, standardise: bool) -> Tensor:
        """`sums`, the vectors of the observations, plus their bags of the items in `x`."""
        own: Any = self._modules
        if own["context"] is not None:
            bags = bags.counted()
            x, bags = bags.instances(x), bags.unshared()
            for layer in own["context"]:
                x = layer(x, bags)
        if own["order"] is not None:
            sums = own["order"](x, bags, sums)
        pooled = self._pooled(x, bags)
        if own["standardiser"] is not None:
            if standardise:
                own["standardiser"].fit(pooled, bags)
            pooled = own["standardiser"](pooled)
        return own["projection"](pooled, sums)

    def _pooled(self, x: Tensor, bags: Bags) -> Tensor:
        """A row for each bag; with several members, (members, bags, width)."""
        pool: Any = self._modules["pooling"]
        if (members := self.common.members) == 1:
            return pool(x, bags)
        x, each = x.reshape(-1, x.shape[1] // members), bags.repeated(members)
        if not is_made_of(pool, _BAGWISE):
            x, each = each.instances(x), each.unshared()
        pooled = pool(x, each)
        return pooled.view(members, len(bags), pooled.shape[1])

    @override
    def describe(self) -> str:
        steps = [layer[0] for layer in self.context or ()]  # type: ignore[index]
        names = " → ".join(type(step).__name__ for step in [*steps, self.pooling])
        return f"({names}{', ordered' * (self.order is not None)})"


class ProductModel(Submodel):
    """An object: the sum of its children's vectors, which is one linear map of them all.

    A tied child first goes through its own map in `tie_maps`, which tells home from away.
    """

    tie_maps: nn.ModuleDict | None

    def takes_shared_rows(self) -> bool:
        """Always: it only adds."""
        return True

    def add(self, slot: Slot, x: Tensor, bags: Bags, sums: Tensor, standardise: bool) -> Tensor:
        """`sums`, the vectors of the observations, plus those of a child that has a layer."""
        x, name = bags.instances(x), f"[{slot.name.rpartition('/')[2]}]"
        if self.tie_maps is None or name not in self.tie_maps:
            return sums + x
        return self.tie_maps[name](by_member(x, self.common.members), sums)
