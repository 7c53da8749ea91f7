"""The whole model: one table, the tree of parts, and optional outputs."""

from collections.abc import Iterator, Mapping
from typing import Any, Self, override

import torch
from torch import Tensor, nn

from jsonmill.models.assembly import Assembly
from jsonmill.models.base import Submodel, refuse_assignment
from jsonmill.models.head import Head
from jsonmill.models.linear import LinearBranch
from jsonmill.models.packed import Packed
from jsonmill.models.recipes import Recipe, check_unchanged, outline
from jsonmill.models.spans import is_bookkeeping
from jsonmill.models.weights import rename_numbered, share_again, shared_names
from jsonmill.nodes import Node
from jsonmill.tree.paths import Step
from jsonmill.tree.registry import register
from jsonmill.tree.walk import Tree


@register
class Model(nn.Module, Tree):
    """A torch module from nodes to vectors. `build_model` makes one.

    Attributes
    ----------
    root : Submodel
        The tree of parts. ``model[path]`` is the part at a path.
    table : Table
        The weights of all leaves and biases.
    head : Head or None
        From the document's vector to the outputs.
    linear : LinearBranch or None
        From all leaves straight to the outputs.

    Notes
    -----
    ``head.blend`` holds the weights of the deep and the linear branch, which come in that order.
    The linear branch sees a document as one sparse row: the roots of its feature counts, scaled to
    length 1, the mean of each number, and the log size of each bag. `Flattener` gives those rows.
    """

    def __init__(self, recipe: Mapping[str, Any]) -> None:
        super().__init__()
        self.recipe = recipe = Recipe(recipe)
        self.dim: int = recipe["dim"]
        self.members: int = recipe["members"]
        assembly, outputs = Assembly(recipe), recipe["outputs"]
        self.table, self.root = assembly.root.common.table, assembly.root
        branches = 2 if recipe["linear"] else 1
        self.head = None if outputs is None else Head(self.dim, outputs, self.members, branches)
        self.linear = None
        if recipe["linear"]:
            self.linear = LinearBranch(assembly.layout, assembly.features, self.members * outputs)
        self._built = outline(self)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("root", "table") and name in self._modules:
            refuse_assignment(name)
        super().__setattr__(name, value)

    @property
    def extractor(self) -> Any:
        """The extractor whose nodes the model reads, or the empty node that it was built from."""
        return self.recipe["extractor"]

    @property
    def embedding(self) -> nn.Parameter:
        """The one table for all leaves, of shape (features, dim)."""
        self.table.settle()
        return self.table.weight

    @property
    def dropout(self) -> float:
        """The share of the leaves' features that training drops."""
        return self.root.common.dropout

    @dropout.setter
    def dropout(self, share: float) -> None:
        if not 0 <= share < 1:
            raise ValueError(f"dropout is at least 0 and below 1, not {share}")
        self.root.common.dropout = share

    @property
    def share_subtrees(self) -> bool:
        """Whether equal instances are computed once, wherever that is known to be exact."""
        return self.root.common.share_subtrees

    @share_subtrees.setter
    def share_subtrees(self, flag: bool) -> None:
        self.root.common.share_subtrees = flag

    def pack(self, x: Node) -> Packed:
        """Do once what each call would do again: hash strings, and find equal subtrees.

        The result is indexed like a node, and the model takes it in place of one. A batch of it
        costs by the values present, however many leaves the schema has.
        """
        return self.root.computation.packed(x, ahead=True)

    @override
    def forward(self, x: Node | Packed, separate: bool = False) -> Tensor:
        """A vector for each observation: (len(x), dim), or (len(x), outputs) if it has outputs.

        The outputs are the mean over the members, and over the deep and the linear branch. With
        `separate` they are (branches, members, len(x), outputs), for a loss on each.
        """
        if torch.compiler.is_compiling():
            return torch.compiler.disable(self.forward)(x, separate)
        packed = self.root.computation.packed(x)
        vectors = self.root.computation(packed)
        if self.head is None:
            return vectors[None, None] if separate else vectors
        return self.head(vectors, None if self.linear is None else self.linear(packed), separate)

    def embed(self, x: Node | Packed) -> Tensor:
        """The vector of shape (len(x), dim) for each observation, before any outputs."""
        return self.root(x)

    @torch.no_grad()
    def standardise(self, x: Node | Packed) -> None:
        """Scale each bag's pooled vector to a mean of 0 and a spread of 1 on these observations.

        Call it once, before training. Means over many instances differ little from one bag to the
        next, and unscaled they are learned from only slowly.
        """
        if not self.recipe["standardised"]:
            raise ValueError("this needs a model from build_model(..., standardised=True)")
        training, computation = self.training, self.eval().root.computation
        computation(computation.packed(x), standardise=True)
        self.train(training)

    @override
    def requires_grad_(self, requires_grad: bool = True) -> Self:
        self.table.requires_grad_(requires_grad)
        return super().requires_grad_(requires_grad)

    @override
    def named_parameters(self, *args: Any, **options: Any) -> Iterator[tuple[str, nn.Parameter]]:
        self.table.settle()
        return super().named_parameters(*args, **options)

    @override
    def zero_grad(self, set_to_none: bool = True) -> None:
        self.table.zero_lent_grads()
        super().zero_grad(set_to_none)

    # The tree.

    @override
    def branches(self) -> Mapping[str, Submodel]:
        return self.root.branches()

    @override
    def step(self, name: str) -> Step | None:
        return self.root.step(name)

    @override
    def follow(self, step: Step) -> Iterator[tuple[str, bool]]:
        return self.root.follow(step)

    def __getitem__(self, path: str) -> Submodel:
        """The part at a path, which computes on that path's node."""
        return self.root[path]

    def __setitem__(self, path: str, part: Any) -> None:
        self.root[path] = part

    __iter__ = None

    @override
    def caption(self) -> str:
        width = self.dim if self.head is None else self.recipe["outputs"]
        count = sum(parameter.numel() for parameter in self.parameters())
        return f"{self.root.caption()} → {width} columns, {count:,} parameters"

    def __repr__(self) -> str:
        return self.to_text()

    # Saving.

    @override
    def _load_from_state_dict(self, state_dict: Any, prefix: str, *rest: Any) -> None:
        rename_numbered(self.root, state_dict, prefix)
        super()._load_from_state_dict(state_dict, prefix, *rest)

    def saved_state(self) -> dict[str, Any]:
        """What `save` writes: how the model was built, and its weights."""
        check_unchanged(self, self._built)
        return {
            "recipe": {**self.recipe, "dropout": self.dropout},
            # The recipe says where each part's rows are.
            "weights": {k: v for k, v in self.state_dict().items() if not is_bookkeeping(k)},
            "shared": shared_names(self),
            "training": self.training,
            "share_subtrees": self.share_subtrees,
        }

    @classmethod
    def from_saved_state(cls, state: Mapping[str, Any]) -> Model:
        """The model that `saved_state` describes."""
        with torch.random.fork_rng(devices=[]):
            model = cls(state["recipe"])
        model.load_state_dict(state["weights"], assign=True)
        share_again(model, state.get("shared", []))
        model.share_subtrees = state["share_subtrees"]
        return model.train(state["training"])
