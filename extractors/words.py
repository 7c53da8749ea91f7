"""Text, as the ids of its words."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, override

import attrs
import numpy as np
from attrs import validators

from jsonmill.columns.column import Column
from jsonmill.columns.values import STRING
from jsonmill.extractors.base import Extractor, Fitter, not_fitted
from jsonmill.extractors.decoding import in_bags
from jsonmill.extractors.respelling import Leaf
from jsonmill.nodes import ArrayNode, BagNode, Codes, Node, Strings
from jsonmill.nodes import offsets as segments
from jsonmill.text.vocabulary import Vocabulary, as_tokens
from jsonmill.text.words import in_chunks, split_words, word_spans
from jsonmill.tree.errors import brief


def bag_of_codes(codes: Codes, offsets: np.ndarray, inputs: list[str] | None = None) -> Node:
    """A bag for each segment of the codes, with the text of each code as its metadata."""
    leaf = ArrayNode.trusted(codes, np.ones(len(codes), bool))
    leaf.metadata = inputs
    return BagNode.trusted(leaf, offsets)


def _as_vocabulary(words: Iterable[str] | None) -> Vocabulary | None:
    return words if words is None or isinstance(words, Vocabulary) else Vocabulary(words)


@attrs.frozen(eq=False)
class ExtractWords(Leaf):
    """A string, as a `BagNode` of word ids in order: 0 is unknown, and 1 is padding.

    Parameters
    ----------
    vocabulary : Vocabulary or list of str, optional
        Without one, or `vectors` to take it from, `fit` fills it.
    tokenize : function from a string to its words, optional
        By default `str.split`. Decorate yours with `register` to save it.
    min_count, max_size : int
        `fit` keeps the words seen this often, and of those at most this many of the commonest.
    vectors : WordVectors, or array of shape (len(vocabulary), dim), optional
        Embeddings to start from. A word of `vocabulary` that they lack gets the unknown word's.
    freeze : bool
        Whether training leaves `vectors` as they are.

    >>> texts = ["I want some coffee", "Turn it up"]
    >>> ExtractWords().fit(texts).batch(texts).to_padded()[0].tolist()
    [[2, 3, 4, 5], [6, 7, 8, 1]]
    """

    vocabulary: Vocabulary | None = attrs.field(default=None, converter=_as_vocabulary)
    tokenize: Callable[[str], Iterable[str]] | None = attrs.field(
        default=None, validator=validators.optional(validators.is_callable())
    )
    min_count: int = attrs.field(default=1, validator=validators.ge(1))
    max_size: int | None = attrs.field(
        default=None, validator=validators.optional(validators.ge(0))
    )
    vectors: Any = None
    freeze: bool = False

    expects = (STRING,)

    def __attrs_post_init__(self) -> None:
        vocabulary, vectors = self.vocabulary, self.vectors
        if vectors is None:
            if self.freeze:
                raise ValueError("freeze=True needs vectors to freeze")
            return
        if isinstance(vectors, str | os.PathLike):
            raise TypeError(
                f"vectors must be WordVectors or an array, not the path {brief(str(vectors))}; "
                "read the file with jsonmill.text.WordVectors.load(path)"
            )
        if hasattr(vectors, "vocabulary"):
            own, vectors = vectors.vocabulary, vectors.vectors
            if vocabulary is None:
                vocabulary = own
            else:
                vectors = vectors[[own.UNKNOWN, own.PADDING, *(own[word] for word in vocabulary)]]
        vectors = np.asarray(vectors, np.float32)
        if vocabulary is None or vectors.ndim != 2 or len(vectors) != len(vocabulary):
            raise ValueError(
                "vectors must be WordVectors, or have a row for each id of the vocabulary; "
                f"got shape {vectors.shape} for {vocabulary}"
            )
        object.__setattr__(self, "vocabulary", vocabulary)
        object.__setattr__(self, "vectors", vectors)

    @override
    def extract(self, column: Column) -> Node:
        vocabulary = self.vocabulary
        if vocabulary is None:
            raise not_fitted(self, column, "vocabulary")

        def encode(texts: Strings) -> tuple[np.ndarray, np.ndarray]:
            starts, ends, offsets = word_spans(texts)
            return vocabulary.encode_spans(texts.data, starts, ends), offsets

        strings, present = column.strings()
        words: list[str] = []
        if not present.any():
            ids, offsets = np.empty(0, np.int32), np.zeros(len(column) + 1, np.int64)
        elif self.tokenize is None:
            ids, offsets = in_chunks(encode, strings)
            words = split_words(strings)[0].to_list() if column.keep_input else []
        else:
            rows = [as_tokens(self.tokenize(text)) for text in column.values(STRING)]
            ids = vocabulary.encode(words := [word for row in rows for word in row])
            offsets = segments.spread(segments.from_sized(rows), present.nonzero()[0], len(column))
        codes = Codes(ids, len(vocabulary), vocabulary.PADDING, self.vectors, self.freeze)
        return bag_of_codes(codes, offsets, words if column.keep_input else None)

    @override
    def column_names(self) -> Sequence[str] | None:
        return None if (known := self.vocabulary) is None else known.decode(range(len(known)))

    @override
    def restore(self, node: Any) -> list[Any]:
        assert self.vocabulary is not None
        decode = self.vocabulary.decode
        bags = in_bags(node, lambda leaf: decode(leaf.buffer.values.tolist()))
        return [" ".join(words) or None for words in bags]

    @override
    def fitter(self) -> Fitter | None:
        return _WordCounter(self) if self.vocabulary is None else None

    @override
    def summary(self) -> str:
        size = "unfitted" if self.vocabulary is None else f"{len(self.vocabulary):,} ids"
        vectors = "" if self.vectors is None else f", vectors of {self.vectors.shape[1]}"
        return f"ExtractWords({size}{vectors}{', frozen' * self.freeze})"


@attrs.define(eq=False)
class _WordCounter(Fitter):
    target: ExtractWords
    counts: Counter[str] = attrs.Factory(Counter)

    @override
    def extract(self, column: Column) -> Node:
        column.expect((STRING,), "a string")
        tokenize = self.target.tokenize
        for text in column.values(STRING) if STRING in column.kinds() else ():
            self.counts.update(text.split() if tokenize is None else as_tokens(tokenize(text)))
        return bag_of_codes(Codes(np.empty(0, np.int32), 2), np.zeros(len(column) + 1, np.int64))

    @override
    def fitted(self) -> Extractor:
        vocabulary = Vocabulary.from_counts(self.counts).at_least(self.target.min_count)
        if self.target.max_size is not None:
            vocabulary = vocabulary.top(self.target.max_size)
        return self.target.evolve(vocabulary=vocabulary)
