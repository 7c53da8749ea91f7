"""Strings, as the whole value, its words and its trigrams, in an exact vocabulary."""

import re
from collections import Counter
from itertools import chain
from typing import override

import attrs
import numpy as np

from jsonmill.columns.column import Column
from jsonmill.columns.values import STRING
from jsonmill.extractors.base import Extractor, Fitter
from jsonmill.nodes import ArrayNode, Node, Tokens
from jsonmill.nodes import offsets as segments
from jsonmill.text.vocabulary import Vocabulary
from jsonmill.tree.errors import NotFittedError
from jsonmill.tree.paths import format_path

_WORD = re.compile(r"[^\W\d_]+|\d+")
_DIGITS = re.compile(r"\d+")
# Longer strings are prose, whose words say enough.
_MAX_SPELLED = 100


@attrs.frozen
class ExtractTokens(Extractor):
    """A string, as the counts of its tokens: the whole value, its words and its trigrams.

    Words and trigrams are lower-cased. `fit` fills the vocabulary with the `max_size` most
    frequent tokens that occur `min_count` times; all others share one code. Unlike the hashes of
    `ExtractString`, tokens never collide. It is what the estimators use for strings.

    >>> tokens = ExtractTokens(min_count=1).fit(["Hi"])
    >>> tokens.vocabulary.tokens
    ('="Hi"', 'w:hi', ' hi', 'hi ')
    """

    vocabulary: Vocabulary | None = None
    min_count: int = attrs.field(default=2, validator=attrs.validators.ge(1))
    max_size: int = attrs.field(default=10_000, validator=attrs.validators.ge(0))
    trigrams: bool = True

    expects = (STRING,)

    def split(self, text: str) -> list[str]:
        """The tokens of a string. The three kinds are spelled so that none passes for another."""
        lowered = text.lower()
        words = [f"w:{word}".ljust(4) for word in _WORD.findall(lowered)]
        if len(text) > _MAX_SPELLED:
            return words
        # Trigrams of digits would only fingerprint serial numbers.
        padded = f" {_DIGITS.sub('0', lowered)} " if self.trigrams else ""
        return [f'="{text}"'.ljust(4), *words, *[padded[i : i + 3] for i in range(len(padded) - 2)]]

    @override
    def extract(self, column: Column) -> Node:
        if self.vocabulary is None:
            raise NotFittedError(
                f"ExtractTokens at {format_path(column.path)} has no vocabulary yet; "
                "use the tree that extractor.fit(docs) returns"
            )
        column.expect((STRING,), "a string")
        # Each distinct string is split once. The last of these rows stands for missing.
        texts = list(dict.fromkeys(column.values(STRING))) if STRING in column.kinds() else []
        split = [*map(self.split, texts), []]
        codes = self.vocabulary.encode(list(chain.from_iterable(split)))
        distinct = Tokens(codes, segments.from_sized(split), len(self.vocabulary))
        rows, present = np.full(len(column), len(texts)), np.zeros(len(column), bool)
        if texts:
            places = dict(zip(texts, range(len(texts))))
            rows[column.rows(STRING)] = list(map(places.__getitem__, column.values(STRING)))
            present[column.rows(STRING)] = True
        return ArrayNode.trusted(distinct.take(rows), present)

    @override
    def fitter(self) -> Fitter | None:
        return _TokenCounter(self) if self.vocabulary is None else None

    @override
    def summary(self) -> str:
        size = "unfitted" if self.vocabulary is None else f"{len(self.vocabulary):,} codes"
        return f"ExtractTokens({size})"


@attrs.define(eq=False)
class _TokenCounter(Fitter):
    target: ExtractTokens
    texts: Counter[str] = attrs.Factory(Counter)
    tokens: Counter[str] = attrs.Factory(Counter)

    @override
    def extract(self, column: Column) -> Node:
        column.expect((STRING,), "a string")
        if STRING in column.kinds():
            column.count_values(STRING, self.texts)
        if len(self.texts) > 10_000:
            self._split_texts()
        nothing = Tokens(np.empty(0, np.int32), np.zeros(len(column) + 1, np.int64), 2)
        return ArrayNode.trusted(nothing, np.zeros(len(column), bool))

    def _split_texts(self) -> None:
        once = (self.target.split(text) for text, count in self.texts.items() if count == 1)
        self.tokens.update(chain.from_iterable(once))
        for text, count in self.texts.items():
            for token in self.target.split(text) if count > 1 else ():
                self.tokens[token] += count
        self.texts.clear()
        # Unique strings would fill memory, and tokens this far down will not make the vocabulary.
        if len(self.tokens) > 20 * self.target.max_size:
            self.tokens = Counter(dict(self.tokens.most_common(10 * self.target.max_size)))

    @override
    def fitted(self) -> Extractor:
        self._split_texts()
        target = self.target
        vocabulary = Vocabulary.from_counts(self.tokens).at_least(target.min_count)
        return target.evolve(vocabulary=Vocabulary(vocabulary.top(target.max_size).tokens))
