"""The model tree, which has the shape of the nodes that it reads."""

from collections.abc import Iterator, Mapping
from typing import Any, override

import torch
from torch import nn

from jsonmill.models import pooling
from jsonmill.models.bags import Bags
from jsonmill.models.encoders import Encoder, encoder_for
from jsonmill.nodes import ArrayNode, BagNode, Node, extractempty
from jsonmill.tree.errors import StructureError
from jsonmill.tree.limits import make_room
from jsonmill.tree.paths import ITEMS, Step
from jsonmill.tree.walk import Tree

#: Modules whose result for a row depends on that row alone, and is not random.
ROWWISE = {
    *(nn.Sequential, nn.Identity, nn.Linear, nn.LayerNorm, nn.RMSNorm, nn.ReLU, nn.LeakyReLU),
    *(nn.GELU, nn.SiLU, nn.ELU, nn.Mish, nn.Tanh, nn.Sigmoid, nn.Softplus),
}


class Part(nn.Module, Tree):
    """The model of one node. It gives a vector for each observation.

    Attributes
    ----------
    layer : Module or None
        Applied to that vector. The root and the items of every bag have one.
    """

    layer: nn.Module | None

    def __init__(self, parts: Mapping[str, tuple[Step | None, Part]]) -> None:
        super().__init__()
        self.register_module("layer", None)
        # Modules are numbered, since a key such as "a.b" or "training" cannot name one.
        self._steps = {name: step for name, (step, _) in sorted(parts.items())}
        self._parts = {name: parts[name][1] for name in self._steps}
        for number, part in enumerate(self._parts.values()):
            self.add_module(str(number), part)

    def __setattr__(self, name: str, value: Any) -> None:
        # The levels, the packs and the saved recipe all follow from these.
        if name in ("layer", "pooling"):
            raise AttributeError(
                f"a model's {name} is fixed once it is built; "
                f"use build_model(..., {name}s={{path: function}})"
            )
        super().__setattr__(name, value)

    @override
    def branches(self) -> Mapping[str, Part]:
        return self._parts

    @override
    def step(self, name: str) -> Step | None:
        return self._steps[name]

    def describe(self) -> str:
        """What this part does before its layer."""
        return ""

    @override
    def caption(self) -> str:
        steps = list(self.layer) if isinstance(self.layer, nn.Sequential) else [self.layer]
        names = (type(step).__name__ for step in steps if step is not None)
        return " → ".join([type(self).__name__ + self.describe(), *names])

    def __repr__(self) -> str:
        return self.to_text()


class ArrayModel(Part):
    """A leaf: a weighted sum of rows of the model's embedding table.

    Attributes
    ----------
    encoder : Encoder
        Says which rows, and with which weights.
    vectors, projection : Parameter
        Only for a leaf that brings word vectors: those, and the map from them to the model's width.
    """

    def __init__(self, encoder: Encoder, dim: int, vectors: Any = None, frozen: bool = False):
        super().__init__({})
        self.encoder, self.has_vectors = encoder, vectors is not None
        if vectors is not None:
            table = torch.tensor(vectors, dtype=torch.get_default_dtype())
            if table.ndim != 2 or len(table) != encoder.size:
                raise StructureError(
                    f"a leaf of {encoder.form} needs a vector for each code, "
                    f"not an array of shape {tuple(table.shape)}"
                )
            if frozen:
                self.register_buffer("vectors", table)
            else:
                self.vectors = nn.Parameter(table)
            self.projection = projection(table.shape[1], dim)

    @override
    def describe(self) -> str:
        return f"({self.encoder.form})"


class BagModel(Part):
    """A bag: the model of its items, then `pooling`, then the linear map `projection`.

    In a model that is standardised, the pooled vector is first multiplied by `scale`, and `shift`
    is added.
    """

    pooling: nn.Module
    projection: nn.Parameter
    scale: torch.Tensor | None
    shift: torch.Tensor

    def pool(self, vectors: torch.Tensor, bags: Bags) -> torch.Tensor:
        """A row for each bag; with several members, (members, bags, width)."""
        if self.projection.ndim == 2:
            return self.pooling(vectors, bags)
        members, _, width = self.projection.shape
        vectors, each = vectors.view(-1, width), bags.repeated(members)
        if not self.pools_shared_rows():
            vectors, each = each.instances(vectors), Bags(each.offsets, each.weights)
        pooled = self.pooling(vectors, each)
        return pooled.view(members, len(bags), pooled.shape[1])

    def pools_shared_rows(self) -> bool:
        """Whether the pooling is one of ours, which know of shared rows and keep bags apart."""
        if "pooling" not in self._modules:
            return True
        return type(self.pooling) is pooling.MeanMaxCountPooling or all(
            type(module) in ROWWISE or type(module).__module__ == pooling.__name__
            for module in self.pooling.modules()
        )

    def add_to(self, sums: torch.Tensor, pooled: torch.Tensor) -> torch.Tensor:
        """Add the pooled bags to the vectors of the observations that hold them."""
        if (scale := self._buffers["scale"]) is not None:
            # A bag far larger than any seen in training must not drown out what is in it.
            pooled = nn.functional.hardtanh(torch.addcmul(self.shift, pooled, scale), -12, 12)
        if pooled.ndim == 2:
            return torch.addmm(sums, pooled, self.projection)
        return sums + torch.bmm(pooled, self.projection).transpose(0, 1).flatten(1)

    def standardise(self, pooled: torch.Tensor, bags: Bags) -> None:
        """Bring each column of these pooled bags to a mean of 0 and a spread of about 1."""
        assert self.scale is not None
        variance, mean = torch.var_mean(pooled, dim=-2, correction=0, keepdim=True)
        # A column that barely varies, or a bag that is seldom filled, must not be blown up.
        empty = (bags.total(pooled) == 0).to(pooled.dtype).mean()
        self.scale.copy_((variance + 1e-3 + empty / 4).rsqrt())
        if isinstance(self.pooling, pooling.MeanMaxCountPooling):
            # The count would be lost among so many other columns.
            self.scale[..., -1] *= 4
        self.shift.copy_(-mean * self.scale)

    @property
    def item(self) -> Part:
        """The model of the items."""
        return self._parts["item"]

    @override
    def follow(self, step: Step) -> Iterator[tuple[str, bool]]:
        yield "item", step is ITEMS and self._steps["item"] is ITEMS

    @override
    def describe(self) -> str:
        return f"({type(self.pooling).__name__})" if hasattr(self, "pooling") else ""


class ProductModel(Part):
    """An object: the sum of its children's vectors, which is one linear map of them all."""


def projection(inputs: int, outputs: int, members: int = 1) -> nn.Parameter:
    """The weights of a linear map, to multiply by from the right; one for each member."""
    bound, shape = inputs**-0.5, (members,) * (members > 1) + (inputs, outputs)
    return nn.Parameter(torch.empty(shape).uniform_(-bound, bound))


def parts_for(reader: Any, dim: int) -> Part:
    """The tree of parts for an extractor or a node, as yet without layers and poolings."""
    return _part(reader if isinstance(reader, Node) else reader(extractempty), reader, dim, 0)


def _part(node: Any, reader: Any, dim: int, depth: int) -> Part:
    """The part for a node. `reader`, the tree that gave the node, lends its paths."""
    make_room(depth)
    if isinstance(node, ArrayNode):
        vectors, frozen = (getattr(node.buffer, name, None) for name in ("vectors", "frozen"))
        return ArrayModel(encoder_for(node.buffer), dim, vectors, bool(frozen))
    readers = {} if reader is None else reader.branches()

    def below(child: Node, name: str) -> tuple[Step | None, Part]:
        step = reader.step(name) if name in readers else None
        return step, _part(child, readers.get(name), dim, depth + 1)

    if not isinstance(node, BagNode):
        return ProductModel(
            {name: below(node.children[name], name) for name in sorted(node.children)}
        )
    if node.instances is None:
        raise StructureError("a bag for extractempty must hold its child's result, not missing")
    if len(readers) == 1:
        return BagModel({"item": below(node.instances, *readers)})
    return BagModel({"item": (None, _part(node.instances, reader, dim, depth + 1))})
