"""The model tree, which has the shape of the nodes that it reads."""

from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch import nn

from jsonmill.models.encoders import Encoder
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

    def branches(self) -> Mapping[str, "Part"]:
        return self._parts

    def step(self, name: str) -> Step | None:
        return self._steps[name]

    def describe(self) -> str:
        """What this part does before its layer."""
        return ""

    def caption(self) -> str:
        steps = self.layer if isinstance(self.layer, nn.Sequential) else filter(None, [self.layer])
        return " → ".join([type(self).__name__ + self.describe(), *(type(s).__name__ for s in steps)])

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
            if frozen:
                self.register_buffer("vectors", table)
            else:
                self.vectors = nn.Parameter(table)
            self.projection = projection(table.shape[1], dim)

    def describe(self) -> str:
        return f"({self.encoder.form})"


class BagModel(Part):
    """A bag: the model of its items, then `pooling`, then the linear map `projection`."""

    pooling: nn.Module
    projection: nn.Parameter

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


def projection(inputs: int, outputs: int) -> nn.Parameter:
    """The weights of a linear map, to multiply by from the right."""
    bound = inputs**-0.5
    return nn.Parameter(torch.empty(inputs, outputs).uniform_(-bound, bound))
