"""Prose, as a bag of words."""

from typing import override

import attrs

from jsonmill.columns.column import Column
from jsonmill.columns.values import STRING
from jsonmill.extractors.base import Extractor, checked
from jsonmill.extractors.string import ExtractString
from jsonmill.nodes import BagNode, Node
from jsonmill.text.words import split_words


@attrs.frozen
class ExtractSentence(Extractor):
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
