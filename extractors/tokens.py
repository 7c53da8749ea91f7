"""Strings, as the whole value, its words and its trigrams, in an exact vocabulary."""

import functools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, pairwise
from typing import Any, Self, override

import attrs
import numpy as np

from jsonmill.columns.column import Column
from jsonmill.columns.values import STRING
from jsonmill.extractors.base import Extractor, Fitter, not_fitted
from jsonmill.extractors.respelling import Leaf
from jsonmill.extractors.spellings import BLANKS, Spellings, as_text, folded, is_numeral, literal
from jsonmill.nodes import ArrayNode, Node, Strings, Tokens
from jsonmill.nodes import offsets as segments
from jsonmill.text.vocabulary import Vocabulary, as_tokens

# Longer strings are prose, whose words say enough.
_MAX_SPELLED = 100
# The characters that are split at once, so that their tokens stay in the processor's cache.
_RUN = 1 << 16


@attrs.frozen
class ExtractTokens(Leaf):
    """A string, as the counts of its tokens: the whole value, its words and its trigrams.

    Words and trigrams are lower-cased. `fit` fills the vocabulary with the `max_size` most
    frequent tokens that occur `min_count` times; all others share one code. Unlike the hashes of
    `ExtractString`, tokens never collide. It is what the estimators use for strings.

    With `respell`, words and trigrams ignore padding and Unicode form too. `fit` then notes in
    `rare` the values that missed the vocabulary, and must not pass for another spelling.

    A string of more than 100 characters gives only words.

    >>> tokens = ExtractTokens(min_count=1).fit(["Hi"])
    >>> tokens.vocabulary.tokens
    ('="Hi"', 'w:hi', ' hi', 'hi ')
    """

    vocabulary: Vocabulary | None = None
    min_count: int = attrs.field(default=2, validator=attrs.validators.ge(1))
    max_size: int = attrs.field(default=10_000, validator=attrs.validators.ge(0))
    trigrams: bool = True
    rare: tuple[str, ...] = attrs.field(default=(), converter=as_tokens, kw_only=True, eq=False)

    expects = (STRING,)

    def split(self, text: str) -> list[str]:
        """The tokens of a string. The three kinds are spelled so that none passes for another."""
        return self._tokens([text])[0].to_list()

    def _tokens(self, texts: list[str]) -> tuple[Strings, np.ndarray]:
        from jsonmill.extractors.token_kernels import spell

        lowered = list(map(folded if self.respell else str.lower, texts))
        sizes = map(len, lowered if self.respell else texts)
        short = bytearray(map(_MAX_SPELLED.__ge__, sizes))
        wholes = list(compress(texts, short))
        if self.respell and self.vocabulary is not None:
            seen, find, exact = self._spellings.texts, self._spellings.find, self._seen
            # The words and the trigrams are the same in each spelling.
            for i, key in enumerate(compress(lowered, short)):
                if (
                    key in seen
                    and wholes[i] not in exact
                    and (found := find(wholes[i])) is not None
                ):
                    wholes[i] = found
        flags = np.frombuffer(short, bool)
        return spell(Strings.of(lowered), Strings.of(wholes), flags, bool(self.trigrams))

    @override
    def extract(self, column: Column) -> Node:
        if (vocabulary := self.vocabulary) is None:
            raise not_fitted(self, column, "vocabulary")
        column.expect((STRING,), "a string")
        if STRING not in column.kinds():
            return _nothing(len(column), len(vocabulary))
        texts = column.values(STRING)
        unique = dict.fromkeys(texts)
        if self.respell and not unique.keys().isdisjoint(self._blanks):
            strings = column.only(STRING).to_list()
            return self.extract(column.derive([None if s in self._blanks else s for s in strings]))
        distinct = list(unique)
        parts = []
        for run in _runs(distinct):
            spelled, offsets = self._tokens(distinct[run])
            parts.append(Tokens(vocabulary.encode(spelled), offsets, len(vocabulary)))
        tokens = parts[0] if len(parts) == 1 else parts[0].join(parts)
        if len(distinct) < len(texts):
            places = dict(zip(distinct, range(len(distinct))))
            tokens = tokens.take(np.fromiter(map(places.__getitem__, texts), np.int64, len(texts)))
        present = np.zeros(len(column), bool)
        present[column.rows(STRING)] = True
        if len(texts) < len(column):
            offsets = segments.spread(tokens.offsets, column.positions(STRING), len(column))
            tokens = Tokens(tokens.codes, offsets, tokens.width)
        return ArrayNode.trusted(tokens, present)

    @functools.cached_property
    def _spellings(self) -> Spellings:
        return Spellings(self._seen)

    @functools.cached_property
    def _blanks(self) -> frozenset[str]:
        return frozenset(text for text in BLANKS if folded(text) not in self._spellings.texts)

    @functools.cached_property
    def _seen(self) -> frozenset[str]:
        return frozenset([*_wholes(self.vocabulary or ()), *self.rare])

    @override
    def respelling(self) -> Self:
        # A given vocabulary holds words in lower case, which is not quite `folded`.
        return self.evolve(respell=True) if self.vocabulary is None else self

    @override
    def spelling(self, value: Any) -> Any:
        found = self._spellings.find(value)
        if found is None and type(value) in (int, float) and self._has_numerals:
            return as_text(value)
        return found

    @functools.cached_property
    def _has_numerals(self) -> bool:
        return any(type(each) is not bool for each in self._spellings.literals)

    @override
    def column_names(self) -> Sequence[str] | None:
        if self.vocabulary is None:
            return None
        return ["<unk>", "<pad>", *map(_name, self.vocabulary)]

    @override
    def restore(self, node: Any) -> list[Any]:
        assert self.vocabulary is not None
        tokens = self.vocabulary.decode(node.buffer.codes.tolist())
        texts = []
        for start, end in pairwise(node.buffer.offsets.tolist()):
            words = (t[2:].rstrip() for t in tokens[start:end] if len(t) > 3 and t[:2] == "w:")
            texts.append(next(_wholes(tokens[start:end]), " ".join(words)))
        return [text if present else None for text, present in zip(texts, node.present)]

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
        return _nothing(len(column), 2)

    def _split_texts(self) -> None:
        from jsonmill.extractors.token_kernels import count

        texts = sorted(self.texts, key=lambda text: self.texts[text] > 1)
        weights = np.fromiter(map(self.texts.__getitem__, texts), np.int64, len(texts))
        for run in _runs(texts, 16 * _RUN):
            tokens, offsets = self.target._tokens(texts[run])
            distinct, totals = count(tokens, weights[run].repeat(segments.lengths_of(offsets)))
            self.tokens.update(dict(zip(distinct.to_list(), totals.tolist())))
        self.texts.clear()
        # Unique strings would fill memory, and tokens this far down will not make the vocabulary.
        if len(self.tokens) > 20 * self.target.max_size:
            self.tokens = Counter(dict(self.tokens.most_common(10 * self.target.max_size)))

    @override
    def fitted(self) -> Extractor:
        self._split_texts()
        target = self.target
        frequent = Vocabulary.from_counts(self.tokens).at_least(target.min_count)
        vocabulary = Vocabulary(frequent.top(target.max_size).tokens)
        return target.evolve(vocabulary=vocabulary, rare=self._rare(vocabulary))

    def _rare(self, vocabulary: Vocabulary) -> list[str]:
        """The values outside a vocabulary that resemble one inside or a literal, and a numeral."""
        if not self.target.respell:
            return []
        kept = set(map(folded, [*_wholes(vocabulary), *BLANKS]))
        others = list(_wholes(token for token in self.tokens if token not in vocabulary))
        rare = [text for text in others if folded(text) in kept or type(literal(text)) is bool]
        numeral = next(filter(is_numeral, others), None)
        return rare if numeral is None or numeral in rare else [*rare, numeral]


def _runs(texts: list[str], size: int = _RUN) -> list[slice]:
    """Runs of strings with about `size` characters."""
    if len(texts) < 2:
        return [slice(None)] * len(texts)
    offsets = segments.from_sized(texts)
    firsts = offsets.searchsorted(np.arange(0, offsets[-1] + 1, size)).tolist()
    return [slice(*run) for run in pairwise(sorted({*firsts, len(texts)}))]


def _wholes(tokens: Iterable[str]) -> Iterator[str]:
    """The values that some tokens hold whole."""
    return (token.rstrip()[2:-1] for token in tokens if len(token) > 3 and token[:2] == '="')


def _name(token: str) -> str:
    if len(token) == 3:
        return f"trigram '{token}'"
    return f"word {token[2:].rstrip()}" if token[:2] == "w:" else token.rstrip().removeprefix("=")


def _nothing(rows: int, width: int) -> Node:
    tokens = Tokens(np.empty(0, np.int32), np.zeros(rows + 1, np.int64), width)
    return ArrayNode.trusted(tokens, np.zeros(rows, bool))
