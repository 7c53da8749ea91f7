"""Documents as the sparse rows that a linear model reads."""

import torch
from scipy.sparse import csr_array

from jsonmill.extractors import Extractor
from jsonmill.models.flattening import Flattening
from jsonmill.models.levels import layout_of, levels_of, number_features
from jsonmill.models.packing import pack
from jsonmill.models.parts import parts_for
from jsonmill.nodes import Node


class Flattener:
    """Gives each document as one sparse row of `width` columns, with its nesting flattened."""

    def __init__(self, extractor: Extractor | Node) -> None:
        with torch.random.fork_rng(devices=[]):
            self._levels = levels_of(parts_for(extractor, 1))
        _, self.width = number_features(self._levels)
        self._layout = layout_of(self._levels)
        self._flatten = Flattening(self._levels, self.width)

    def __call__(self, x: Node) -> csr_array:
        """A float32 matrix of shape (len(x), width)."""
        rows = self._flatten(pack(self._levels, self._layout, x.numpy(), True, False))
        return csr_array((rows.values, rows.features, rows.starts), (len(x), self.width))
