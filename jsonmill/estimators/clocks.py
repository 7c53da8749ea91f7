"""Numbers that rise from one training document to the next, which a schema cannot see."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.stats import rankdata

from jsonmill.extractors import Extractor, ExtractScalar
from jsonmill.nodes import Node
from jsonmill.nodes.sites import leaves
from jsonmill.tree.walk import map_tree, walk

_FEWEST_VALUES, _LEAST_CORRELATION = 50, 0.98
_REASON = "rises from document to document, so it is held near the trained range"


def with_clocks_held(extractor: Extractor, x: Node, given: Iterable[Extractor]) -> Extractor:
    """A tree whose clocks and running ids do not extrapolate. What a user has `given` stays."""
    own, held = [each for tree in given for _, each in walk(tree)], {}
    for leaf in leaves(x):
        maker: Any = leaf.node.mark and leaf.node.mark.maker
        if not isinstance(maker, ExtractScalar) or maker.limits or maker in own:
            continue
        rows, buffer = leaf.node.filled()
        if _rises(leaf.owners_of(rows), values := buffer.values[:, 0]):
            scaled = np.array([values.min(), values.max()], np.float64)
            ends = scaled / (maker.scale or 1) + (maker.center or 0)
            held[id(maker)] = maker.evolve(limits=sorted(ends)).because(_REASON)

    def changed(each: Any) -> Any:
        return held.get(id(each), each)

    return map_tree(extractor, changed) if held else extractor


def _rises(documents: np.ndarray, values: np.ndarray) -> bool:
    # A sample spares sorting every number, and most fail on their ends alone.
    step = len(values) // 1000 + 1
    documents, values = documents[::step], values[::step]
    if len(values) < _FEWEST_VALUES or values[0] >= values[-1] or documents[0] == documents[-1]:
        return False
    ranks = rankdata(values)
    is_varied = len(np.unique(ranks)) >= _FEWEST_VALUES
    return is_varied and np.corrcoef(rankdata(documents), ranks)[0, 1] > _LEAST_CORRELATION
