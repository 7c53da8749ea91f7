"""Text, as the ids of its word pieces."""

from typing import override

import attrs
import numpy as np

from jsonmill.columns.column import Column
from jsonmill.columns.values import STRING
from jsonmill.extractors.base import Extractor
from jsonmill.extractors.words import bag_of_codes
from jsonmill.nodes import Codes, Node
from jsonmill.text.wordpiece import WordPieceTokenizer
from jsonmill.tree.validators import instance_of


@attrs.frozen
class ExtractWordPiece(Extractor):
    """A string, as a `BagNode` of piece ids in order. The tokenizer is saved with it.

    Padding has the id of ``[PAD]``, or a new one after all others if the vocabulary lacks it.

    >>> pieces = ExtractWordPiece(WordPieceTokenizer(["[PAD]", "the", "great", "##est"]))
    >>> pieces.batch(["the greatest", "great"]).to_padded()[0].tolist()
    [[1, 2, 3], [2, 0, 0]]
    """

    tokenizer: WordPieceTokenizer = attrs.field(validator=instance_of(WordPieceTokenizer))

    expects = (STRING,)

    @override
    def extract(self, column: Column) -> Node:
        strings, present = column.strings()
        if present.any():
            ids, offsets = self.tokenizer.ids(strings)
        else:
            ids, offsets = np.empty(0, np.int32), np.zeros(len(column) + 1, np.int64)
        width, pad = self.tokenizer.vocab_size(), self.tokenizer.id_of("[PAD]")
        if pad is None:
            width, pad = width + 1, width
        return bag_of_codes(Codes(ids, width, pad), offsets)
