"""Extractors that also see what is new: unknown keys, and values that they cannot read."""

from typing import override

import attrs
import numpy as np

from jsonmill.columns.column import Column
from jsonmill.extractors import ExtractDict, ExtractMap, ExtractNothing, Extractor
from jsonmill.extractors.base import checked
from jsonmill.extractors.respelling import Container
from jsonmill.nodes import BagNode, Node, ProductNode
from jsonmill.nodes import offsets as segments
from jsonmill.tree.walk import map_tree


@attrs.frozen
class Watchful(Container):
    """A document as `read` gives it, beside a bag of the values that it cannot read.

    Such values are evidence here, and so give no warning.
    """

    read: Extractor = attrs.field(converter=checked)

    @override
    def extract(self, column: Column) -> Node:
        node, counts = self.read.apply(column), np.zeros(len(column), np.int64)
        while column.mismatches:
            mismatch = column.mismatches.pop()
            np.add.at(counts, mismatch.column.owners(column)[mismatch.rows], 1)
        unread = BagNode(ProductNode({}, int(counts.sum())), segments.from_lengths(counts))
        return ProductNode({"read": node, "unread": unread})


def watching(extractor: Extractor) -> Extractor:
    """A tree in which every object has a bag of its unknown keys."""
    if isinstance(extractor, Watchful):
        return extractor
    new_keys = ExtractMap(ExtractNothing(), ExtractNothing()).because("counts new keys")

    def opened(each: Extractor) -> Extractor:
        if not isinstance(each, ExtractDict) or each.rest is not None or each.rest_omitted:
            return each
        return each if "not kept" in each.omitted.values() else each.evolve(rest=new_keys)

    return Watchful(map_tree(extractor, opened))
