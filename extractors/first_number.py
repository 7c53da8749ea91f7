"""The number inside a string."""

import re
from typing import Any, override

import attrs

from jsonmill.columns.column import Column
from jsonmill.columns.values import STRING
from jsonmill.extractors.base import Extractor, checked
from jsonmill.extractors.respelling import Leaf
from jsonmill.extractors.scalar import ExtractScalar
from jsonmill.nodes import Node

# A hyphen after a letter or a digit joins words, as in "utf-8", and is not a minus.
_NUMBER = re.compile(r"(?:(?<!\w)-)?[0-9]+(?:,[0-9]{3}(?![0-9]))*(?:\.[0-9]+)?")


def first_number(text: str | None) -> float | None:
    """The first number that a string spells, if any. Commas may group its thousands."""
    match = _NUMBER.search(text or "")
    return float(match[0].replace(",", "")) if match else None


@attrs.frozen
class ExtractFirstNumber(Leaf):
    """The first number in a string such as ``"40 ft."`` or ``"v2.1"``, read by `number`.

    A string without a number is missing.

    >>> ExtractFirstNumber().batch(["40 ft.", "$1,250.5", "none"]).to_dense().tolist()
    [[40.0], [1250.5], [0.0]]
    """

    number: Extractor = attrs.field(factory=ExtractScalar, converter=checked)

    expects = (STRING,)

    @override
    def extract(self, column: Column) -> Node:
        column.expect((STRING,), "a string")
        texts = column.only(STRING).to_list()
        numbers = {text: first_number(text) for text in set(texts)}
        return self.number.apply(column.derive(list(map(numbers.__getitem__, texts))))

    @override
    def restore(self, node: Any) -> list[Any]:
        return self.number.restore(node)
