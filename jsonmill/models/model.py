"""The whole model: one embedding table, the tree of parts, and optional outputs."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any, override

import torch
from torch import Tensor, nn

from jsonmill.models.bags import Bags
from jsonmill.models.flattening import Flattening
from jsonmill.models.head import Head
from jsonmill.models.levels import Level, layout_of, levels_of, number_features
from jsonmill.models.live import live_linear, remainder
from jsonmill.models.packed import Packed
from jsonmill.models.packing import pack
from jsonmill.models.parts import Part
from jsonmill.models.recipes import Recipe, check_unchanged, outline
from jsonmill.models.sparse import SparseRows, embed
from jsonmill.nodes import Node
from jsonmill.tree.errors import StructureError, brief
from jsonmill.tree.paths import Step
from jsonmill.tree.registry import register
from jsonmill.tree.walk import Tree, subtree

_EMBEDDING_SCALE = 0.1


@register
class Model(nn.Module, Tree):
    """A torch module from nodes to vectors. `build_model` makes one.

    Attributes
    ----------
    root : Part
        The tree of parts. ``model[path]`` is the part at a path.
    embedding : Parameter of shape (features, dim)
        One table for all leaves.
    head : Head or None
        From the document's vector to the outputs.
    linear : Parameter of shape (features, members × outputs), or None
        The linear path from all leaves to the outputs.
    share_subtrees : bool
        Whether equal instances are computed once. That is exact, and is skipped by itself for
        layers that may be random or look at other rows.
    """

    def __init__(self, root: Part, recipe: Mapping[str, Any]) -> None:
        super().__init__()
        self.root, self.recipe, self.share_subtrees = root, Recipe(recipe), True
        self.dim, self.dropout, outputs = recipe["dim"], recipe["dropout"], recipe["outputs"]
        self.members: int = recipe["members"]
        self._levels = levels_of(root)
        learned, features = number_features(self._levels)
        self.embedding = nn.Parameter(torch.randn(learned, self.dim) * _EMBEDDING_SCALE)
        paths = 2 if recipe["linear"] else 1
        self.head = None if outputs is None else Head(self.dim, outputs, self.members, paths)
        self.linear = None
        if recipe["linear"]:
            self.linear = nn.Parameter(torch.zeros(features, self.members * outputs))
        self._flatten = Flattening(self._levels, features) if recipe["linear"] else None
        self._layout, self._built = layout_of(self._levels), outline(self)

    def pack(self, x: Node) -> Packed:
        """Do once what each call would do again: hash strings, and find equal subtrees.

        The result is indexed like a node, and the model takes it in place of one. A batch of it
        costs by the values present, however many leaves the schema has.
        """
        return self._packed(x, ahead=True)

    def _packed(self, x: Node | Packed, ahead: bool = False) -> Packed:
        if isinstance(x, Node):
            return pack(self._levels, self._layout, x, self.share_subtrees, ahead)
        if not isinstance(x, Packed):
            raise TypeError(f"a model takes a node, as extractor.batch gives, not {brief(x)}")
        if x.layout != self._layout:
            raise StructureError("these observations were packed for a different model")
        return x

    @override
    def forward(self, x: Node | Packed, separate: bool = False) -> Tensor:
        """A vector for each observation: (len(x), dim), or (len(x), outputs) if it has outputs.

        The outputs are the mean over the members, and over the deep and the linear path. With
        `separate` they are (paths, members, len(x), outputs), so that each can have its own loss.
        """
        packed = self._packed(x)
        vectors = self._embed(packed)
        if self.head is None:
            return vectors[None, None] if separate else vectors
        if self._flatten is None or self.linear is None:
            linear = None
        elif packed.live_weights or packed.live_leaves:
            linear = live_linear(packed, self._flatten, self.linear)
        else:
            linear = embed(self._flatten(packed), self.linear)
        return self.head(vectors, linear, separate)

    @torch.no_grad()
    def standardise(self, x: Node | Packed) -> None:
        """Scale each bag's pooled vector to a mean of 0 and a spread of 1 on these observations.

        Call it once, before training. Means over many instances differ little from one bag to the
        next, and unscaled they are learned from only slowly.
        """
        if not self.recipe["standardised"]:
            raise ValueError("this needs a model from build_model(..., standardised=True)")
        training = self.training
        self.eval()._embed(self._packed(x), standardise=True)
        self.train(training)

    def embed(self, x: Node | Packed) -> Tensor:
        """The vector of shape (len(x), dim) for each observation, before any outputs."""
        return self._embed(self._packed(x))

    def _embed(self, packed: Packed, standardise: bool = False) -> Tensor:
        levels = self._levels
        rows, bags, instances = packed.bounds.tolist()
        sizes = [end - start for start, end in pairwise(rows)]
        embedded = embed(self._drop_features(packed.rows), self.embedding)
        # These parts may be changed in place, as by ReLU(inplace=True), since the whole is not.
        sums = list(embedded.unsafe_split_with_sizes(sizes))
        unused: list[Tensor] = []
        for number in range(len(levels) - 1, 0, -1):
            level = levels[number]
            if not sizes[number]:
                unused.extend(_own_parameters(level, with_bag=not sizes[level.parent]))
                if not sizes[level.parent]:
                    continue
            vectors = self._finish(number, sums[number], packed) if sizes[number] else sums[number]
            span = slice(instances[number], instances[number + 1])
            grouped = Bags.trusted(
                packed.offsets[bags[number] : bags[number + 1]],
                packed.members[span],
                packed.live_weights.get(number, packed.weights[span]),
                sizes[number],
            )
            if (bag := level.bag) is None:
                sums[level.parent] = sums[level.parent] + grouped.instances(vectors)
            else:
                pooled = bag.pool(vectors, grouped)
                if standardise:
                    bag.standardise(pooled, grouped)
                sums[level.parent] = bag.add_to(sums[level.parent], pooled)
        result = self._finish(0, sums[0], packed)
        return _Touch.apply(result, *unused) if unused and torch.is_grad_enabled() else result

    def _drop_features(self, rows: SparseRows) -> SparseRows:
        if not self.training or not self.dropout:
            return rows
        kept = torch.rand(len(rows.values), dtype=torch.float32, device="cpu").ge_(self.dropout)
        return rows._replace(values=rows.values * kept.div_(1 - self.dropout).numpy())

    def _finish(self, number: int, sums: Tensor, packed: Packed) -> Tensor:
        """Add to a level what the embedding table does not hold, and apply its layer."""
        level = self._levels[number]
        for leaf in level.with_vectors:
            first, end = packed.bounds[0, number : number + 2]
            rows = packed.rows._replace(starts=packed.rows.starts[first : end + 1])
            sums = sums.addmm(embed(rows, leaf.vectors, leaf.encoder.first), leaf.projection)
        for model, node in packed.live_leaves.get(number, ()):
            weights = self.embedding[model.encoder.first :][: node.width]
            sums = sums.addmm(remainder(node, weights), weights)
        layer: Any = level.part.layer
        if self.members == 1:
            return layer(sums)
        return layer(sums.view(-1, self.dim // self.members)).reshape(sums.shape)

    # The tree.

    @override
    def branches(self) -> Mapping[str, Part]:
        return self.root.branches()

    @override
    def step(self, name: str) -> Step | None:
        return self.root.step(name)

    @override
    def follow(self, step: Step) -> Iterator[tuple[str, bool]]:
        return self.root.follow(step)

    def __getitem__(self, path: str) -> Part:
        """The part at a path."""
        return subtree(self.root, path)

    __iter__ = None

    @override
    def caption(self) -> str:
        width = self.dim if self.head is None else self.recipe["outputs"]
        count = sum(parameter.numel() for parameter in self.parameters())
        return f"{self.root.caption()} → {width} columns, {count:,} parameters"

    def __repr__(self) -> str:
        return self.to_text()

    # Saving.

    def saved_state(self) -> dict[str, Any]:
        """What `save` writes: how the model was built, and its weights."""
        check_unchanged(self, self._built)
        return {
            "recipe": {**self.recipe, "dropout": self.dropout},
            "weights": dict(self.state_dict()),
            "training": self.training,
            "share_subtrees": self.share_subtrees,
        }

    @classmethod
    def from_saved_state(cls, state: Mapping[str, Any]) -> Model:
        """The model that `saved_state` describes."""
        from jsonmill.models.builder import build_model

        with torch.random.fork_rng(devices=[]):
            model = build_model(**state["recipe"])
        model.load_state_dict(state["weights"], assign=True)
        model.share_subtrees = state["share_subtrees"]
        return model.train(state["training"])


def _own_parameters(level: Level, with_bag: bool) -> Iterator[Tensor]:
    yield from level.part.layer.parameters()  # type: ignore[union-attr]
    for leaf in level.with_vectors:
        yield from leaf.parameters(recurse=False)
    if with_bag and level.bag is not None:
        yield level.bag.projection
        yield from level.bag.pooling.parameters()


class _Touch(torch.autograd.Function):
    """Gives zero gradients to the parameters that a batch did not reach, which DDP waits for."""

    @staticmethod
    @override
    def forward(ctx: Any, result: Tensor, *unused: Tensor) -> Tensor:
        ctx.unused = unused
        return result.clone()

    @staticmethod
    @override
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, ...]:
        return upstream, *map(torch.zeros_like, ctx.unused)
