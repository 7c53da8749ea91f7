"""Prose, as a bag of words."""

from typing import Any, override

import attrs

from jsonmill.columns.column import Column
from jsonmill.columns.values import STRING
from jsonmill.extractors.base import Extractor, checked
from jsonmill.extractors.decoding import in_bags
from jsonmill.extractors.respelling import Leaf
from jsonmill.extractors.string import ExtractString
from jsonmill.nodes import BagNode, Node
from jsonmill.text.words import split_words


@attrs.frozen
class ExtractSentence(Leaf):
    """A string, as a `BagNode` of its words, split at white space and each read by `word`.

    >>> ExtractSentence().batch(["to be or", None]).lengths
    array([3, 0])
    """

    word: Extractor = attrs.field(factory=ExtractString, converter=checked)

    expects = (STRING,)

    @override
    def extract(self, column: Column) -> Node:
        words, offsets = split_words(column.strings()[0])
        return BagNode.trusted(self.word.apply(column.derive(words, offsets)), offsets)

    @override
    def restore(self, node: Any) -> list[Any]:
        bags = in_bags(node, self.word.restore)
        return [" ".join(str(word) for word in words if word is not None) or None for words in bags]
