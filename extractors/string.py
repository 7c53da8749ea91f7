"""Strings, as hashed n-grams."""

from typing import Any, override

import attrs
import numpy as np

from jsonmill.columns.column import Column
from jsonmill.columns.values import STRING
from jsonmill.extractors.decoding import HASHED, where_present
from jsonmill.extractors.respelling import Leaf
from jsonmill.nodes import ArrayNode, NGrams, Node
from jsonmill.tree.validators import instance_of

_IN_RANGE = [instance_of(int), attrs.validators.ge(1), attrs.validators.lt(2**31)]


def _plain(number: Any) -> Any:
    return int(number) if isinstance(number, np.integer) else number


@attrs.frozen
class ExtractString(Leaf):
    """A string, as the counts of its hashed byte n-grams. It needs no vocabulary.

    Each run of `n` bytes is read as a number in `base`, and taken modulo `modulo`.

    >>> ExtractString()("foo").data.tokens().codes
    array([ 294, 1267, 1942,  394, 1488], dtype=int32)
    """

    n: int = attrs.field(default=3, converter=_plain, validator=_IN_RANGE)
    base: int = attrs.field(default=256, converter=_plain, validator=_IN_RANGE)
    modulo: int = attrs.field(default=2053, converter=_plain, validator=_IN_RANGE)

    expects = (STRING,)

    @override
    def extract(self, column: Column) -> Node:
        strings, present = column.strings()
        return ArrayNode.trusted(NGrams(strings, self.n, self.base, self.modulo), present)

    @override
    def restore(self, node: Any) -> list[Any]:
        # A node that has been on tensors, or through a loader, holds the hashes alone.
        if not isinstance(node.buffer, NGrams):
            return where_present(node.metadata or [HASHED] * len(node), node)
        return where_present(node.buffer.strings.to_list(), node)

    @override
    def summary(self) -> str:
        return "ExtractString" if self == ExtractString() else super().summary()
