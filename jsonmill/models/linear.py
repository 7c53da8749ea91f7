"""Documents as the sparse rows that a linear model reads, and the linear branch of a model."""

from typing import override

import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from jsonmill.extractors import Extractor
from jsonmill.models.assembly import features_by_name
from jsonmill.models.flattening import Flattening
from jsonmill.models.levels import Layout
from jsonmill.models.live import live_linear
from jsonmill.models.packed import Packed
from jsonmill.models.reuse import pack_once
from jsonmill.models.slots import slots_for
from jsonmill.models.sparse import embed
from jsonmill.models.table import Table
from jsonmill.nodes import Node


class Flattener:
    """Gives each document as one sparse row of `width` columns, with its nesting flattened.

    A row holds the log size of each bag, the mean of each number, and the roots of the counts of
    all other features, at length 1. The columns depend on the extractor alone.

    >>> from jsonmill import ExtractArray, ExtractCategorical
    >>> extractor = ExtractArray(ExtractCategorical(["a", "b"]))
    >>> Flattener(extractor)(extractor.batch([["a", "a"], []])).shape
    (2, 5)
    """

    def __init__(self, extractor: Extractor | Node) -> None:
        self._layout = Layout(slots_for(extractor))
        self.width = self._layout.number_features()
        self._flatten = Flattening(self._layout, self.width)

    def __call__(self, x: Node) -> csr_array:
        """A float32 matrix of shape (len(x), width)."""
        shareable = (True,) * len(self._layout.levels)
        rows = self._flatten(pack_once(self._layout, x.numpy(), shareable))
        return csr_array((rows.values, rows.features, rows.starts), (len(x), self.width))


class LinearBranch(nn.Module):
    """A linear map of the flattened document, whose weights are ``table.weight``."""

    def __init__(self, layout: Layout, features: int, columns: int) -> None:
        super().__init__()
        spans = {name: span for name, (_, span) in features_by_name(layout).items()}
        self.table = Table(torch.zeros(features, columns), spans)
        self.flatten = Flattening(layout, features)

    @override
    def forward(self, packed: Packed) -> Tensor:
        """From a pack to (len(packed), columns)."""
        if packed.live is not None:
            return live_linear(packed, self.flatten, self.table())
        return embed(self.flatten(packed), self.table())
