"""From an extractor to a model of the same shape."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from torch import nn

from jsonmill.extractors import Extractor
from jsonmill.models.model import Model
from jsonmill.models.pooling import MeanMaxCountPooling
from jsonmill.nodes import Node
from jsonmill.tree.errors import brief
from jsonmill.tree.registry import register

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
    layers: Mapping[str, Factory | Sequence[Factory]] | None = None,
    poolings: Mapping[str, Factory | Sequence[Factory]] | None = None,
    modules: Mapping[str, Factory] | None = None,
    tie: Iterable[Sequence[str]] | None = None,
    ordered: Iterable[str] | Mapping[str, Iterable[int]] | None = None,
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
        The choice at single paths. A layer at a path that had none is added there. A list of
        layers runs in turn. A `BagLayer` runs on the items of the bag, before they are pooled.
    modules : mapping of path to a function of `dim`
        Makes a module from that path's node, on tensors, to (len(node), dim). It takes the place of
        all parts there and below. Each member gets its own.
    tie : list of pairs of paths
        Paths of one structure that have one set of weights.
    ordered : list of paths, or mapping of path to the numbers of some members
        The arrays whose order counts, for all members or for those.

    >>> from jsonmill import ExtractArray, ExtractScalar
    >>> extractor = ExtractArray(ExtractScalar())
    >>> build_model(extractor, dim=8)(extractor.batch([[1, 2], [], [3]])).shape
    torch.Size([3, 8])
    """
    if dim < 1 or not 0 <= dropout < 1 or (linear and outputs is None):
        raise ValueError("dim is positive, dropout is below 1, and linear needs outputs")
    if members < 1 or dim % members:
        raise ValueError(f"dim={dim} cannot be split among {members} members")
    return Model(
        {
            "extractor": extractor.numpy()[:0] if isinstance(extractor, Node) else extractor,
            "dim": dim,
            "outputs": outputs,
            "linear": linear,
            "members": members,
            "standardised": standardised,
            "dropout": dropout,
            "layer": layer,
            "pooling": pooling,
            "layers": dict(layers or {}),
            "poolings": dict(poolings or {}),
            "modules": dict(modules or {}),
            "tie": list(tie or ()),
            "ordered": _members_by_path(ordered or (), members),
        }
    )


def _members_by_path(
    ordered: Iterable[str] | Mapping[str, Iterable[int]], members: int
) -> dict[str, list[int]]:
    if not isinstance(ordered, Mapping):
        ordered = dict.fromkeys([ordered] if isinstance(ordered, str) else ordered, range(members))
    chosen = {path: sorted(set(map(int, numbers))) for path, numbers in ordered.items()}
    if not all(0 <= number < members for numbers in chosen.values() for number in numbers):
        raise ValueError(f"the members are numbered from 0 to {members - 1}, not {brief(chosen)}")
    return chosen
