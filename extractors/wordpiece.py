"""Text, as the ids of its word pieces."""

import functools
from collections.abc import Sequence
from typing import Any, override

import attrs
import numpy as np

from jsonmill.columns.column import Column
from jsonmill.columns.values import STRING
from jsonmill.extractors.decoding import in_bags
from jsonmill.extractors.respelling import Leaf
from jsonmill.extractors.words import bag_of_codes
from jsonmill.nodes import Codes, Node
from jsonmill.text.wordpiece import WordPieceTokenizer
from jsonmill.tree.validators import instance_of


@attrs.frozen
class ExtractWordPiece(Leaf):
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
        pad = self.tokenizer.pad_id
        width = max(self.tokenizer.vocab_size(), pad + 1)
        pieces = [self._pieces[id] for id in ids.tolist()] if column.keep_input else None
        return bag_of_codes(Codes(ids, width, pad), offsets, pieces)

    @functools.cached_property
    def _pieces(self) -> list[str]:
        tokenizer = self.tokenizer
        lacks_unknown = tokenizer.vocab_size() > len(tokenizer.vocab)
        unknown = [tokenizer.unknown_token or "[UNK]"] * lacks_unknown
        return [*tokenizer.vocab, *unknown, *["[PAD]"] * (tokenizer.id_of("[PAD]") is None)]

    @override
    def column_names(self) -> Sequence[str] | None:
        return self._pieces

    @override
    def restore(self, node: Any) -> list[Any]:
        bags = in_bags(node, lambda leaf: leaf.buffer.values.tolist())
        return [
            " ".join(self.tokenizer.detokenize([ids]).to_list()[0]) if ids else None for ids in bags
        ]
