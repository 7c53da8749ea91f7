"""From a recipe to the modules of a model."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import nn

from jsonmill.models.bags import Bags
from jsonmill.models.base import Submodel
from jsonmill.models.choices import Choices
from jsonmill.models.computation import Common
from jsonmill.models.context import BagLayer
from jsonmill.models.levels import Layout
from jsonmill.models.members import PerMember, Projection
from jsonmill.models.order import OrderPooling
from jsonmill.models.pooling import JoinedPooling, MeanMaxCountPooling
from jsonmill.models.slots import Slot, escaped, slots_for
from jsonmill.models.spans import Span
from jsonmill.models.standardiser import Standardiser
from jsonmill.models.submodels import (
    ArrayModel,
    BagModel,
    CustomModel,
    ProductModel,
    VectorLookup,
)
from jsonmill.models.table import Table
from jsonmill.tree.errors import PathError, StructureError, brief
from jsonmill.tree.walk import walk

_EMBEDDING_SCALE = 0.1


class Assembly:
    """Builds the tree of a model.

    Attributes
    ----------
    root : Submodel
    layout : Layout
    features : int
        How many features its leaves and biases have.
    """

    def __init__(self, recipe: Mapping[str, Any]) -> None:
        self.recipe, self.members = recipe, recipe["members"]
        self.width = recipe["dim"] // self.members
        self.choices = self._chosen(top := slots_for(recipe["extractor"]))
        self.layout = Layout(top)
        self.features = self.layout.number_features()
        common = Common(*self._table(top), self.members, recipe["dropout"])
        own: dict[Slot, dict[str, Any]] = {}
        parts: dict[Slot, Submodel] = {}
        for slot in reversed(self.layout.slots):
            if (original := self.choices.original(slot)) not in own:
                own[original] = self._modules(slot)
            below = {name: parts[child] for name, child in slot.children.items()}
            parts[slot] = _kind(slot)(slot, common, below, **own[original])
        self.root = parts[top]

    def _chosen(self, top: Slot) -> Choices:
        recipe, choices = self.recipe, Choices(top)
        for slot in choices.tie(recipe["tie"]):
            choices.set([slot], "tie", True)
        for path, make in recipe["modules"].items():
            choices.set(choices.at(path), "module", make)
        for _, slot in list(walk(top)):
            if choices.get(slot, "module") is not None:
                slot.make_custom()
        for path in recipe["modules"]:
            choices.at(path)  # A path within another module's node would be ignored.
        for path, given in recipe["layers"].items():
            makers = list(given) if isinstance(given, list | tuple) and given else [given]
            in_bags = [make for make in makers if isinstance(_made(make, self.width), BagLayer)]
            if in_bags:
                choices.set(choices.bags_around(path), "bag layers", in_bags)
            if plain := [make for make in makers if make not in in_bags]:
                choices.set(choices.at(path), "layer", plain)
        for path, makers in recipe["poolings"].items():
            if not (bags := choices.bags_at(path)):
                raise PathError(f"there is no bag to pool at {path}")
            choices.set(bags, "pooling", makers)
        for path, members in recipe["ordered"].items():
            if not (bags := [bag for bag in choices.bags_at(path) if bag.node.kind != "map"]):
                raise PathError(f"there is no array at {path}, so it has no order")
            choices.set(bags, "order", members)
        for _, slot in walk(top):
            slot.has_layer |= any(choices.get(slot, option) for option in ("layer", "tie"))
        return choices

    def _table(self, top: Slot) -> tuple[Table, np.ndarray | None]:
        """The table, in which tied slots have the same rows, and the row of each feature."""
        spans: dict[str, Span] = {}
        starts: dict[tuple[Slot, bool], int] = {}
        rows, row_of = 0, np.full(self.features, -1, np.int32)
        for name, (slot, span) in features_by_name(self.layout).items():
            is_bias, size = name == slot.bias_name, span.stop - span.start
            if is_bias or slot.vectors is None:
                start = starts.setdefault((self.choices.original(slot), is_bias), rows)
                rows, spans[name] = max(rows, start + size), Span(start, start + size, span.meaning)
                row_of[span.start : span.stop] = range(start, start + size)
        for slot in top.within():
            if slot.name not in spans and (meaning := slot.code_meaning):
                spans[slot.name] = Span(0, 0, meaning)
        table = Table(torch.randn(rows, self.recipe["dim"]) * _EMBEDDING_SCALE, spans)
        return table, row_of if self.recipe["tie"] else None

    def _modules(self, slot: Slot) -> dict[str, nn.Module | None]:
        own: dict[str, nn.Module | None] = {"layer": self._layer(slot) if slot.has_layer else None}
        if slot.is_custom:
            modules = self._for_each_member(self.choices.get(slot, "module"))
            return own | {"module": modules if self.members > 1 else modules[0]}
        if slot.is_leaf:
            has_vectors = slot.vectors is not None
            return own | {
                "vectors": VectorLookup(slot, self.recipe["dim"]) if has_vectors else None
            }
        if slot.is_bag:
            return own | self._bag_modules(slot)
        tie_maps = {
            f"[{escaped(name)}]": Projection(self.width, self.width, self.members)
            for name, child in slot.children.items()
            if self.choices.get(child, "tie")
        }
        return own | {"tie_maps": nn.ModuleDict(tie_maps) if tie_maps else None}

    def _layer(self, slot: Slot) -> nn.Module:
        makers = self.choices.get(slot, "layer", [self.recipe["layer"]])
        layers = [_made(make, self.width) for make in makers]
        if isinstance(layers[0], BagLayer):
            raise TypeError("a bag layer is for the bags that layers={path: function} names")
        layer = layers[0] if len(layers) == 1 else nn.Sequential(*layers)
        self._check_keeps_shape(layer)
        return layer

    def _check_keeps_shape(self, layer: nn.Module, *rest: Any) -> None:
        if (shape := _tried(layer, torch.zeros(2, self.width), *rest)) != (2, self.width):
            raise StructureError(f"a layer must keep the shape (2, {self.width}), but gave {shape}")

    def _for_each_member(self, make: Any) -> PerMember:
        return PerMember(_made(make, self.width) for _ in range(self.members))

    def _bag_modules(self, slot: Slot) -> dict[str, nn.Module | None]:
        context = list(map(self._for_each_member, self.choices.get(slot, "bag layers", ())))
        for layers in context:
            self._check_keeps_shape(layers[0], Bags([0, 2]))
        makers = self.choices.get(slot, "pooling", self.recipe["pooling"])
        if isinstance(makers, list | tuple) and makers:
            pooling: nn.Module = JoinedPooling([_made(make, self.width) for make in makers])
        else:
            pooling = _made(makers, self.width)
        shape = _tried(pooling, torch.zeros(3, self.width), Bags([0, 1, 3]))
        if len(shape) != 2 or shape[0] != 2:
            raise StructureError(f"a pooling must give a row for each of 2 bags, but gave {shape}")
        standardiser = Standardiser(
            shape[1], self.members, isinstance(pooling, MeanMaxCountPooling)
        )
        seen_by = self.choices.get(slot, "order")
        return {
            "context": nn.ModuleList(context) if context else None,
            "pooling": pooling,
            "standardiser": standardiser if self.recipe["standardised"] else None,
            "projection": Projection(shape[1], self.width, self.members),
            "order": OrderPooling(self.width, self.members, seen_by) if seen_by else None,
        }


def features_by_name(layout: Layout) -> dict[str, tuple[Slot, Span]]:
    """The features of each bias and each leaf, in their order."""
    tops = [level.top for level in layout.levels]
    named = {slot.bias_name: (slot, Span(slot.bias, slot.bias + 1)) for slot in tops}
    for slot in sorted(layout.leaves, key=lambda leaf: leaf.first):
        named[slot.name] = (
            slot,
            Span(slot.first, slot.first + slot.sparsifier.size, slot.code_meaning),
        )
    return named


def _kind(slot: Slot) -> Callable[..., Submodel]:
    if slot.is_custom:
        return CustomModel
    return ArrayModel if slot.is_leaf else BagModel if slot.is_bag else ProductModel


def _made(make: Any, dim: int) -> nn.Module:
    module = make(dim) if callable(make) and not isinstance(make, nn.Module) else None
    if not isinstance(module, nn.Module):
        raise TypeError(f"expected a function from the width to a new module, not {brief(make)}")
    return module


def _tried(module: nn.Module, *inputs: Any) -> tuple[int, ...]:
    """The shape of a module's result. In eval mode the trial leaves no trace in the module."""
    with torch.no_grad():
        shape = module.eval()(*inputs).shape
    module.train()
    return tuple(shape)
