"""The model tree, which has the shape of the nodes that it reads."""

from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch import nn

from jsonmill.models.encoders import Encoder
from jsonmill.tree.errors import StructureError
from jsonmill.tree.paths import ITEMS, Step
from jsonmill.tree.walk import Tree


class Part(nn.Module, Tree):
    """The model of one node. It gives a vector for each observation.

    Attributes
    ----------
    layer : Module or None
        Applied to that vector. The root and the items of every bag have one.
    """

    layer: nn.Module | None

    def __init__(self, parts: Mapping[str, tuple[Step | None, "Part"]]) -> None:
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

    def branches(self) -> Mapping[str, "Part"]:
        return self._parts

    def step(self, name: str) -> Step | None:
        return self._steps[name]

    def describe(self) -> str:
        """What this part does before its layer."""
        return ""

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

    def add_to(self, sums: torch.Tensor, pooled: torch.Tensor) -> torch.Tensor:
        """Add the bags' vectors to those of the observations that hold them."""
        weights, members = self.projection, self.projection.shape[:-2]
        pooled = pooled.view(*members, len(sums), -1) if members else pooled
        if K.get("bn"):
            pooled = (
                nn.functional.batch_norm(
                    pooled.transpose(0, 1).flatten(1),
                    self.shift.view(-1),
                    self.scale.view(-1),
                    training=self.training and len(sums) > 1,
                    eps=K.get("veps", 1e-3),
                )
                .view(len(sums), members[0], -1)
                .transpose(0, 1)
            )
        elif (scale := self._buffers["scale"]) is not None:
            pooled = torch.addcmul(self.shift, pooled, scale)
        if not members:
            return torch.addmm(sums, pooled, weights)
        return sums + torch.bmm(pooled, weights).transpose(0, 1).flatten(1)

    def standardise(self, pooled: torch.Tensor, filled: float) -> None:
        """Bring each column of these pooled vectors to a mean of 0 and a spread of about 1."""
        assert self.scale is not None
        if K.get("bn"):
            return
        pooled = pooled.view(*self.projection.shape[:-2], -1, pooled.shape[1])
        variance, mean = torch.var_mean(pooled, dim=-2, correction=0, keepdim=True)
        # A column that barely varies, or a bag that is seldom filled, must not be blown up.
        self.scale.copy_((variance + K.get("veps", 1e-3) + (1 - filled) / 4).rsqrt())
        self.scale[..., -1] *= K.get("cw", 1)
        self.shift.copy_(-mean * self.scale)

    @property
    def item(self) -> Part:
        """The model of the items."""
        return self._parts["item"]

    def follow(self, step: Step) -> Iterator[tuple[str, bool]]:
        yield "item", step is ITEMS and self._steps["item"] is ITEMS

    def describe(self) -> str:
        return f"({type(self.pooling).__name__})" if hasattr(self, "pooling") else ""


class ProductModel(Part):
    """An object: the sum of its children's vectors, which is one linear map of them all."""


class Head(nn.Module):
    """The linear map from a document's vector to the outputs, for each member apart."""

    def __init__(self, dim: int, outputs: int, members: int) -> None:
        super().__init__()
        self.weight = projection(dim // members, outputs, members)
        self.bias = nn.Parameter(torch.zeros(*self.weight.shape[:-2], 1, outputs))

    def forward(self, vectors: torch.Tensor) -> torch.Tensor:
        """From (rows, dim) to (rows, outputs), or with several members (members, rows, outputs)."""
        if self.weight.ndim == 2:
            return torch.addmm(self.bias, vectors, self.weight)
        apart = vectors.view(len(vectors), *self.weight.shape[:2]).transpose(0, 1)
        return torch.baddbmm(self.bias, apart, self.weight)


def projection(inputs: int, outputs: int, members: int = 1) -> nn.Parameter:
    """The weights of a linear map, to multiply by from the right; one for each member."""
    bound, shape = inputs**-0.5, (members,) * (members > 1) + (inputs, outputs)
    return nn.Parameter(torch.empty(shape).uniform_(-bound, bound))


K = {}
