"""Strings, as hashed n-grams."""

import attrs

from jsonmill.extractors.base import Extractor
from jsonmill.nodes import ArrayNode, NGrams, Node
from jsonmill.sources.column import Column
from jsonmill.sources.values import STRING

_IN_RANGE = [attrs.validators.instance_of(int), attrs.validators.ge(1), attrs.validators.lt(2**31)]


@attrs.frozen
class ExtractString(Extractor):
    """A string, as the counts of its hashed byte n-grams. It needs no vocabulary.

    Each run of `n` bytes is read as a number in `base`, and taken modulo `modulo`.

    >>> ExtractString()("foo").data.tokens().codes
    array([ 294, 1267, 1942,  394, 1488], dtype=int32)
    """

    n: int = attrs.field(default=3, validator=_IN_RANGE)
    base: int = attrs.field(default=256, validator=_IN_RANGE)
    modulo: int = attrs.field(default=2053, validator=_IN_RANGE)

    expects = (STRING,)

    def extract(self, column: Column) -> Node:
        strings, present = column.strings()
        return ArrayNode.trusted(NGrams(strings, self.n, self.base, self.modulo), present)

    def summary(self) -> str:
        return "ExtractString" if self == ExtractString() else super().summary()
