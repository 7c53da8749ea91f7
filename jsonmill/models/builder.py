"""From an extractor to a model of the same shape."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import nn

from jsonmill.extractors import Extractor
from jsonmill.models.bags import Bags
from jsonmill.models.model import Model
from jsonmill.models.parts import BagModel, Part, parts_for, projection
from jsonmill.models.pooling import JoinedPooling, MeanMaxCountPooling
from jsonmill.nodes import Node
from jsonmill.tree.errors import PathError, StructureError, brief
from jsonmill.tree.registry import register
from jsonmill.tree.walk import descend, locate, walk

#: Makes a module from the model's width.
type Factory = Callable[[int], nn.Module]


@register
def normed_relu(dim: int) -> nn.Module:
    """The default layer. The linear map before it is the embedding, or a bag's projection."""
    # Normalising a single column would leave a constant.
    return nn.Sequential(nn.LayerNorm(dim), nn.ReLU()) if dim > 1 else nn.Identity()


def build_model(
    extractor: Extractor | Node,
    dim: int = 64,
    *,
    outputs: int | None = None,
    linear: bool = False,
    members: int = 1,
    standardised: bool = False,
    dropout: float = 0.0,
    layer: Factory = normed_relu,
    pooling: Factory | Sequence[Factory] = MeanMaxCountPooling,
    layers: Mapping[str, Factory] | None = None,
    poolings: Mapping[str, Factory | Sequence[Factory]] | None = None,
) -> Model:
    """A model for the nodes of an extractor. It needs no data.

    The vector of a document, and of each item of a bag, is a layer applied to the sum of its
    leaves' embeddings and of its pooled bags.

    Parameters
    ----------
    extractor : Extractor, or a node to take the structure from
    dim : int
        The width of every vector.
    outputs : int, optional
        End in a linear map to so many columns.
    linear : bool
        Average the outputs with those of a linear model on all leaves.
    members : int
        Split `dim` among so many networks, which are computed together and averaged. Layers and
        poolings get a member's width, and are all that the members have in common.
    standardised : bool
        Give each bag a fixed scaling of its pooled vector, which `Model.standardise` sets.
    dropout : float
        The share of the leaves' features that training drops. Equal subtrees that are computed
        once lose the same ones.
    layer : function of `dim`
        Makes a module from (rows, dim) to (rows, dim).
    pooling : function of `dim`, or a list of them to put side by side
        Makes a module that is called as ``pooling(x, bags)``.
    layers, poolings : mapping of path to the same
        The choice at single paths. A layer at a path that had none is added there.

    >>> from jsonmill import ExtractArray, ExtractScalar
    >>> extractor = ExtractArray(ExtractScalar())
    >>> build_model(extractor, dim=8)(extractor.batch([[1, 2], [], [3]])).shape
    torch.Size([3, 8])
    """
    if not isinstance(extractor, Extractor | Node):
        raise TypeError(f"expected an extractor, not {brief(extractor)}")
    if dim < 1 or not 0 <= dropout < 1 or (linear and outputs is None):
        raise ValueError("dim is positive, dropout is below 1, and linear needs outputs")
    if members < 1 or dim % members:
        raise ValueError(f"dim={dim} cannot be split among {members} members")
    if isinstance(extractor, Node):
        extractor = extractor.numpy()[:0]
    root = parts_for(extractor, dim)
    layer_of = {root: layer} | {bag.item: layer for bag in _bags(root)}
    layer_of |= {part: make for path, make in (layers or {}).items() for part in _at(root, path)}
    pooling_of: dict[BagModel, Any] = dict.fromkeys(_bags(root), pooling)
    pooling_of |= {bag: make for p, make in (poolings or {}).items() for bag in _bags_at(root, p)}
    for part, make in layer_of.items():
        _set_layer(part, make, dim // members)
    for bag, makers in pooling_of.items():
        _set_pooling(bag, makers, dim // members, members, standardised)
    recipe: dict[str, Any] = {
        "extractor": extractor,
        "dim": dim,
        "outputs": outputs,
        "linear": linear,
    }
    recipe |= {"members": members, "standardised": standardised}
    recipe |= {"dropout": dropout, "layer": layer, "pooling": pooling}
    return Model(root, recipe | {"layers": dict(layers or {}), "poolings": dict(poolings or {})})


def _bags(root: Part) -> list[BagModel]:
    return [part for _, part in walk(root) if isinstance(part, BagModel)]


def _at(root: Part, path: str) -> Iterator[Part]:
    return (descend(root, route)[1] for route in locate(root, path))


def _bags_at(root: Part, path: str) -> list[BagModel]:
    parts = (each for part in _at(root, path) for steps, each in walk(part) if not steps)
    if bags := [part for part in parts if isinstance(part, BagModel)]:
        return bags
    raise PathError(f"there is no bag to pool at {path}")


def _made(make: Any, dim: int) -> nn.Module:
    module = make(dim) if callable(make) and not isinstance(make, nn.Module) else None
    if not isinstance(module, nn.Module):
        raise TypeError(f"expected a function from the width to a new module, not {brief(make)}")
    return module


def _set_layer(part: Part, make: Factory, dim: int) -> None:
    layer = _made(make, dim)
    if (shape := _tried(layer, torch.zeros(2, dim))) != (2, dim):
        raise StructureError(f"a layer must keep the shape (2, {dim}), but gave {shape}")
    part.register_module("layer", layer)


def _set_pooling(
    bag: BagModel, makers: Factory | Sequence[Factory], dim: int, members: int, standardised: bool
) -> None:
    if isinstance(makers, list | tuple) and makers:
        pooling: nn.Module = JoinedPooling([_made(make, dim) for make in makers])
    else:
        pooling = _made(makers, dim)
    shape = _tried(pooling, torch.zeros(3, dim), Bags([0, 1, 3]))
    if len(shape) != 2 or shape[0] != 2:
        raise StructureError(f"a pooling must give a row for each of 2 bags, but gave {shape}")
    bag.register_module("pooling", pooling)
    bag.projection = projection(shape[1], dim, members)
    columns = (*bag.projection.shape[:-2], 1, shape[1])
    bag.register_buffer("scale", torch.ones(columns) if standardised else None)
    bag.register_buffer("shift", torch.zeros(columns) if standardised else None)


def _tried(module: nn.Module, *inputs: Any) -> tuple[int, ...]:
    """The shape of a module's result. In eval mode the trial leaves no trace in the module."""
    with torch.no_grad():
        shape = module.eval()(*inputs).shape
    module.train()
    return tuple(shape)
