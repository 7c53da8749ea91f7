"""The one computation: embed all leaves at once, then go up the tree a level at a time."""

import weakref
from collections.abc import Iterator
from itertools import pairwise
from operator import gt
from typing import Any, override

import attrs
import numpy as np
import torch
from torch import Tensor

from jsonmill.models.bags import Bags
from jsonmill.models.dropout import drop_cells, drop_entries
from jsonmill.models.levels import Layout
from jsonmill.models.live import tamed
from jsonmill.models.packed import Packed
from jsonmill.models.packing import pack
from jsonmill.models.reuse import Slices, pack_once
from jsonmill.models.sparse import SparseRows, embed, is_transformed
from jsonmill.models.table import Table
from jsonmill.nodes import Node
from jsonmill.tree.errors import StructureError, brief
from jsonmill.tree.walk import walk


@attrs.define(eq=False)
class Common:
    """What all parts of a model have in common.

    Attributes
    ----------
    row_of : integer array, or None
        The table's row for each feature. Without ties they are the same.
    """

    table: Table
    row_of: np.ndarray | None
    members: int
    dropout: float
    share_subtrees: bool = True

    def rows(self, table: Tensor, first: int, count: int) -> Tensor:
        """The rows of `count` features of one leaf."""
        first = first if self.row_of is None else int(self.row_of[first])
        return table[first : first + count]


class Computation:
    """Computes a part of a model, or all of it, from that part's node."""

    def __init__(self, top: Any) -> None:
        self.common: Common = top.common
        self.layout = Layout(top.slot)
        part_at = {part.slot: part for _, part in walk(top)}
        # The part holds its computation, and a circle would keep a discarded table in memory.
        part_at[top.slot] = weakref.proxy(top)
        levels = self.layout.levels
        self._tops = [part_at[level.top] for level in levels]
        self._holders: list[Any] = [part_at.get(level.holder) for level in levels]
        self._customs = [[part_at[slot] for slot in level.customs] for level in levels]
        self._with_vectors = [
            [part_at[slot] for slot in level.leaves if slot.vectors is not None] for level in levels
        ]
        self.shareable, self._slices = self._shareable(), Slices(self.layout)

    def _shareable(self) -> tuple[bool, ...]:
        """For each level, whether computing equal rows once gives what computing them all would."""
        joins = [holder is None or holder.takes_shared_rows() for holder in self._holders]
        return tuple(
            joins[number]
            and not level.customs
            and self._tops[number].has_rowwise_layer()
            and all(joins[child] for child in level.below)
            for number, level in enumerate(self.layout.levels)
        )

    def packed(self, x: Node | Packed, ahead: bool = False) -> Packed:
        """The pack of a node, or a pack after making sure that it was made for this model."""
        if isinstance(x, Node):
            # A layer may have been edited since the last call.
            shareable = self.shareable = self._shareable()
            if not self.common.share_subtrees:
                shareable = (False,) * len(shareable)
            if ahead:
                return pack(self.layout, x, shareable, ahead)
            if self.common.table.training and torch.is_grad_enabled():
                return self._slices.packed(x, shareable)
            return pack_once(self.layout, x, shareable)
        if not isinstance(x, Packed):
            raise TypeError(f"a model takes a node, as extractor.batch gives, not {brief(x)}")
        if x.layout != self.layout.fingerprint or any(
            map(gt, x.shared, self.shareable, strict=True)
        ):
            raise StructureError("these observations were packed for a different model")
        return x

    def __call__(self, packed: Packed, standardise: bool = False) -> Tensor:
        """A vector for each observation. With `standardise`, each bag first fits its scaling."""
        common, levels = self.common, self.layout.levels
        table, dropout = common.table(), common.dropout * common.table.training
        firsts, bags, instances = packed.bounds.tolist()
        sizes = [end - start for start, end in pairwise(firsts)]
        rows = drop_entries(packed.rows, dropout) if dropout else packed.rows
        own = (
            rows if common.row_of is None else rows._replace(features=common.row_of[rows.features])
        )
        sums = _split(embed(own, table), sizes)
        live_weights = {} if packed.live is None else packed.live.weights
        unused: list[Tensor] = []
        for number in range(len(levels) - 1, -1, -1):
            parent, vectors = levels[number].parent, sums[number]
            if sizes[number]:
                vectors = self._add_rest(number, vectors, packed, rows, table, dropout)
                vectors = self._tops[number].apply_layer(vectors)
            else:
                unused.extend(self._parameters(number, with_holder=not sizes[parent]))
            if number and sizes[parent]:
                span = slice(instances[number], instances[number + 1])
                grouped = Bags.trusted(
                    packed.offsets[bags[number] : bags[number + 1]],
                    packed.picks[span],
                    live_weights.get(number, packed.weights[span]),
                    sizes[number],
                )
                slot = levels[number].top
                sums[parent] = self._holders[number].add(
                    slot, vectors, grouped, sums[parent], standardise
                )
        if unused and torch.is_grad_enabled() and not is_transformed():
            return _Touch.apply(vectors, *unused)
        return vectors

    def _add_rest(
        self,
        number: int,
        sums: Tensor,
        packed: Packed,
        rows: SparseRows,
        table: Tensor,
        dropout: float,
    ) -> Tensor:
        """Add to a level what is not a sparse entry in the table."""
        for first, matrix in packed.blocks.get(number, ()):
            numbers = torch.from_numpy(drop_cells(matrix, dropout) if dropout else matrix)
            sums = sums.addmm(numbers.to(table), self.common.rows(table, first, matrix.shape[1]))
        for slot, leaf in () if packed.live is None else packed.live.leaves.get(number, ()):
            numbers = torch.nn.functional.dropout(tamed(leaf, table), dropout)
            sums = sums.addmm(numbers, self.common.rows(table, slot.first, leaf.width))
        for part in self._with_vectors[number]:
            first, end = packed.bounds[0, number : number + 2]
            own = rows._replace(starts=rows.starts[first : end + 1])
            sums = part.vectors(own, part.slot.first, sums)
        for part, node in zip(self._customs[number], packed.nodes.get(number, ())):
            sums = sums + part.read(node, table)
        return sums

    def _parameters(self, number: int, with_holder: bool) -> Iterator[Tensor]:
        """Those that a level without rows does not reach."""
        modules = [self._tops[number].layer]
        modules += [part.vectors for part in self._with_vectors[number]]
        modules += [part.module for part in self._customs[number]]
        if number and with_holder:
            modules += self._holders[number].own_modules()
        for module in filter(lambda module: module is not None, modules):
            yield from module.parameters()


def _split(embedded: Tensor, sizes: list[int]) -> list[Tensor]:
    """Each level's rows, which its layer may change in place, as ReLU(inplace=True) does."""
    if is_transformed():
        return [part.clone() for part in embedded.split_with_sizes(sizes)]
    if not embedded.requires_grad:
        return list(embedded.split_with_sizes(sizes))
    # That is safe, since the whole is never changed.
    return list(embedded.unsafe_split_with_sizes(sizes))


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
