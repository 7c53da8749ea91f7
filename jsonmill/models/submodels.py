"""The model tree, which has the shape of the nodes that it reads."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, NoReturn, Self, override

import torch
from torch import Tensor, nn

from jsonmill.models import context, pooling
from jsonmill.models.bags import Bags
from jsonmill.models.computation import Common, Computation
from jsonmill.models.members import PerMember, Projection, by_member, member_weights
from jsonmill.models.order import OrderPooling
from jsonmill.models.packed import Packed
from jsonmill.models.slots import Slot, escaped
from jsonmill.models.sparse import SparseRows, embed
from jsonmill.models.standardiser import Standardiser
from jsonmill.nodes import BagNode, Node
from jsonmill.tree.errors import StructureError
from jsonmill.tree.paths import Step, format_path
from jsonmill.tree.walk import Tree, map_tree, subtree, walk

#: Modules whose result for a row depends on that row alone, and is not random.
_ROWWISE = {
    *(nn.Sequential, nn.Identity, nn.Linear, nn.LayerNorm, nn.RMSNorm, nn.ReLU, nn.LeakyReLU),
    *(nn.GELU, nn.SiLU, nn.ELU, nn.Mish, nn.Tanh, nn.Sigmoid, nn.Softplus),
}
#: The same for a bag. A subclass may do anything, so only these very classes count.
_BAGWISE = _ROWWISE | {
    *(pooling.MeanMaxCountPooling, pooling.MeanPooling, pooling.SumPooling, pooling.MaxPooling),
    *(pooling.LogSumExpPooling, pooling.PNormPooling, pooling.AttentionPooling),
    *(pooling.CountPooling, pooling.JoinedPooling, nn.ModuleList, PerMember),
    *(context.BagConvolution, context.Positions, context.SelfAttention),
}


def _is_made_of(module: nn.Module | None, kinds: set[Any]) -> bool:
    if module is None:
        return True
    return type(module) in kinds and all(_is_made_of(m, kinds) for m in module._modules.values())


def refuse_assignment(name: str) -> NoReturn:
    """The error for a change to a built model, whose levels, packs and recipe would not follow."""
    option = {"layer": "layers", "pooling": "poolings"}.get(name, "modules")
    raise AttributeError(
        f"a model's {name} is fixed once it is built; use build_model(..., "
        f"{option}={{path: function}}), or tie=[(path, other)] for one set of weights"
    )


class Submodel(nn.Module, Tree):
    """The model of one node. Called on such a node, it gives a vector for each observation.

    Attributes
    ----------
    layer : Module or None
        The last step. The root and the items of every bag have one.
    """

    layer: nn.Module | None

    def __init__(
        self, slot: Slot, common: Common, below: Mapping[str, Submodel], **own: nn.Module | None
    ) -> None:
        super().__init__()
        self.slot, self.common, self._below = slot, common, dict(below)
        self._modules.update(own)
        self._modules.update({self.module_name(key): part for key, part in below.items()})

    def module_name(self, key: str) -> str:
        """What a child is called in a `state_dict`. A key such as "a.b" or "layer" would not do."""
        return f"[{escaped(key)}]"

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(value, nn.Module) or name in ("layer", "pooling"):
            refuse_assignment(name)
        super().__setattr__(name, value)

    @override
    def add_module(self, name: str, module: nn.Module | None) -> None:
        refuse_assignment(name)

    @cached_property
    def computation(self) -> Computation:
        """What computes this part."""
        return Computation(self)

    @override
    def __getstate__(self) -> dict[str, Any]:
        return {name: v for name, v in super().__getstate__().items() if name != "computation"}

    @override
    def forward(self, x: Node | Packed) -> Tensor:
        """From this part's node to (len(x), dim)."""
        if torch.compiler.is_compiling():
            # Packing and the kernels work on numpy arrays of every size, and gain nothing.
            return torch.compiler.disable(self.forward)(x)
        return self.computation(self.computation.packed(x))

    def has_rowwise_layer(self) -> bool:
        """Whether the layer is known to treat each row by itself, and the same each time."""
        return _is_made_of(self._modules["layer"], _ROWWISE)

    def apply_layer(self, sums: Tensor) -> Tensor:
        """The layer, on the columns of each member."""
        layer, members = self._modules["layer"], self.common.members
        if layer is None or members == 1:
            return sums if layer is None else layer(sums)
        return layer(sums.reshape(-1, sums.shape[1] // members)).reshape(sums.shape)

    def own_modules(self) -> list[nn.Module]:
        """The modules between the children and the layer."""
        others = (module for name, module in self._modules.items() if name != "layer")
        return [module for module in others if not isinstance(module, Submodel | None)]  # type: ignore[misc]

    @override
    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, nn.Parameter]]:
        """The parameters of this part, and its rows of the model's table as parameters too."""
        yield from super().named_parameters(prefix, recurse, remove_duplicate)
        if not recurse:
            return  # DDP asks each module in this way, and must see the table only once.
        table, seen = self.common.table, set()
        table.settle()
        for _, slot in walk(self.slot):
            for name in (slot.name, slot.bias_name):
                if (span := table.spans.get(name)) is not None and span.start not in seen:
                    seen.add(span.start)
                    yield f"{prefix}.rows of {name}".removeprefix("."), table.lend(span)

    @override
    def requires_grad_(self, requires_grad: bool = True) -> Self:
        super().requires_grad_(requires_grad)
        self.common.table.settle()
        return self

    @override
    def branches(self) -> Mapping[str, Submodel]:
        return self._below

    @override
    def step(self, name: str) -> Step | None:
        return self.slot.step(name)

    @override
    def follow(self, step: Step) -> Iterator[tuple[str, bool]]:
        return self.slot.follow(step)

    def __getitem__(self, path: str) -> Submodel:
        """The part at a path, counted from this one."""
        return subtree(self, path)

    def __setitem__(self, path: str, part: Any) -> None:
        refuse_assignment(f"part at {path}")

    __iter__ = None

    def describe(self) -> str:
        """What this part does before its layer."""
        return ""

    @override
    def caption(self) -> str:
        steps = list(self.layer) if isinstance(self.layer, nn.Sequential) else [self.layer]
        names = (type(step).__name__ for step in steps if step is not None)
        tie = "" if self.slot.tied_to is None else f", tied to {self.slot.tied_to}"
        return " → ".join([type(self).__name__ + self.describe(), *names]) + tie

    def __repr__(self) -> str:
        return self.to_text()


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
        return _is_made_of(own["pooling"], _BAGWISE) and _is_made_of(own["context"], _BAGWISE)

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
        if not _is_made_of(pool, _BAGWISE):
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

    A tied child first goes through its own map in `roles`, which tells home from away.
    """

    roles: nn.ModuleDict | None

    def takes_shared_rows(self) -> bool:
        """Always: it only adds."""
        return True

    def add(self, slot: Slot, x: Tensor, bags: Bags, sums: Tensor, standardise: bool) -> Tensor:
        """`sums`, the vectors of the observations, plus those of a child that has a layer."""
        x, name = bags.instances(x), f"[{slot.name.rpartition('/')[2]}]"
        if self.roles is None or name not in self.roles:
            return sums + x
        return self.roles[name](by_member(x, self.common.members), sums)
