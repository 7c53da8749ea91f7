"""Numbering words."""

import functools
import operator
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import attrs
import numpy as np

from jsonmill.nodes.strings import Strings
from jsonmill.tree.errors import brief
from jsonmill.tree.registry import register

if TYPE_CHECKING:
    from jsonmill.text.kernels import HashTable

_MARKERS = ("<unk>", "<pad>")


def as_tokens(tokens: Iterable[str]) -> tuple[str, ...]:
    """Tokens as a tuple, after checking that they are strings, and in an order."""
    if isinstance(tokens, str | bytes | set | frozenset):
        raise TypeError(f"expected a list of strings, got {brief(tokens)}")
    tokens = tuple(tokens)
    for token in tokens:
        if not isinstance(token, str):
            raise TypeError(f"a token must be a string, got {brief(token)}")
    return tuple(map(str, tokens))


def _as_counts(counts: Sequence[int] | np.ndarray | None) -> np.ndarray | None:
    if counts is None:
        return None
    array = np.array(counts, np.int64)
    array.flags.writeable = False
    return array


@register
@attrs.frozen(repr=False)
class Vocabulary:
    """Words and their ids: 0 for any unknown word, 1 for padding, and from 2 for the tokens.

    The two special ids stand for no word, so a text that spells ``<pad>`` is not padding. `len`
    counts them; `tokens`, `counts` and iteration leave them out.

    Attributes
    ----------
    tokens : tuple of str
        Distinct words. ``tokens[i]`` has the id ``i + 2``.
    counts : int64 array of shape (len(tokens),), or None
        How often each of them was seen.

    >>> vocabulary = Vocabulary.from_tokens("to be or not to be".split())
    >>> len(vocabulary), vocabulary["be"], vocabulary.token(3), vocabulary.count("be")
    (6, 3, 'be', 2)
    >>> vocabulary.top(2).encode(["be", "or", "to"]).tolist()
    [3, 0, 2]
    """

    UNKNOWN: ClassVar[int] = 0
    PADDING: ClassVar[int] = 1

    tokens: tuple[str, ...] = attrs.field(default=(), converter=as_tokens)
    counts: np.ndarray | None = attrs.field(
        default=None, converter=_as_counts, eq=attrs.cmp_using(np.array_equal), hash=False
    )

    def __attrs_post_init__(self) -> None:
        if len(set(self.tokens)) < len(self.tokens):
            repeated = Counter(self.tokens).most_common(1)[0][0]
            raise ValueError(
                f"tokens must be distinct, but {brief(repeated)} is repeated; "
                "Vocabulary.from_tokens counts the words of a text"
            )
        if self.counts is not None and self.counts.shape != (len(self.tokens),):
            raise ValueError(f"expected {len(self.tokens)} counts, got shape {self.counts.shape}")

    @classmethod
    def from_counts(cls, counts: Mapping[str, int]) -> Vocabulary:
        """The keys of a mapping, in its order, with their counts."""
        return cls(counts, list(counts.values()))

    @classmethod
    def from_tokens(cls, tokens: Iterable[str]) -> Vocabulary:
        """Count a stream of words, and number them in order of first appearance."""
        if isinstance(tokens, str | bytes):
            raise TypeError(f"expected words, got the text {brief(tokens)}; split it first")
        return cls.from_counts(Counter(tokens))

    def top(self, k: int) -> Vocabulary:
        """The `k` most frequent tokens, in their present order. The earlier of a tie stays."""
        if k < 0:
            raise ValueError(f"k must not be negative, got {k}")
        return self._take(np.sort(np.argsort(-self._known_counts(), kind="stable")[:k]))

    def at_least(self, min_count: int) -> Vocabulary:
        """The tokens that were seen at least this often, in their present order."""
        return self._take(np.flatnonzero(self._known_counts() >= min_count))

    def shuffle(self, seed: int) -> Vocabulary:
        """The same tokens in a random order. Unknown and padding keep their ids."""
        return self._take(np.random.default_rng(seed).permutation(len(self.tokens)))

    def merge(self, other: Vocabulary) -> Vocabulary:
        """These tokens with their ids, then the other's new ones. Counts add if both have any."""
        if self.counts is None or other.counts is None:
            return Vocabulary(dict.fromkeys(self.tokens + other.tokens))
        counts = Counter(dict(zip(self.tokens, self.counts.tolist())))
        counts.update(dict(zip(other.tokens, other.counts.tolist())))
        return Vocabulary.from_counts(counts)

    def count(self, token: str) -> int:
        """How often a word was seen, or 0 if it is unknown."""
        counts = self._known_counts()
        return int(counts[self[token] - len(_MARKERS)]) if token in self else 0

    def token(self, id: int) -> str:
        """The word that has an id. The special ids read ``<unk>`` and ``<pad>``."""
        if not 0 <= operator.index(id) < len(self):
            raise IndexError(f"ids run from 0 to {len(self) - 1}, got {id}")
        return _MARKERS[id] if id < len(_MARKERS) else self.tokens[id - len(_MARKERS)]

    def encode(self, words: Strings | Sequence[str]) -> np.ndarray:
        """The id of each word, as int32."""
        if isinstance(words, str):
            raise TypeError(f"expected words, got the text {brief(words)}; split it first")
        strings = words if isinstance(words, Strings) else Strings.of(words)
        return self.encode_spans(strings.data, strings.offsets[:-1], strings.offsets[1:])

    def encode_spans(self, data: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """`encode` for the words ``data[starts[i]:ends[i]]`` of a UTF-8 buffer."""
        return self._table.find(data, starts, ends, self.UNKNOWN)

    def decode(self, ids: Iterable[int]) -> list[str]:
        """The word of each id."""
        return [self.token(id) for id in ids]

    def _known_counts(self) -> np.ndarray:
        if self.counts is None:
            raise ValueError(
                "this vocabulary has no counts; make it with from_tokens or from_counts"
            )
        return self.counts

    def _take(self, positions: np.ndarray) -> Vocabulary:
        counts = None if self.counts is None else self.counts[positions]
        return Vocabulary([self.tokens[i] for i in positions.tolist()], counts)

    @functools.cached_property
    def _ids(self) -> dict[str, int]:
        return dict(zip(self.tokens, range(len(_MARKERS), len(self))))

    @functools.cached_property
    def _table(self) -> "HashTable":  # noqa: UP037 (attrs evaluates this, and it loads numba)
        from jsonmill.text.kernels import HashTable

        return HashTable.of(self.tokens, np.arange(len(_MARKERS), len(self)))

    def __getitem__(self, token: str) -> int:
        if not isinstance(token, str):
            raise TypeError(f"expected a word, got {brief(token)}; token(id) looks up an id")
        return self._ids.get(token, self.UNKNOWN)

    def __contains__(self, token: object) -> bool:
        return token in self._ids

    def __iter__(self) -> Iterator[str]:
        return iter(self.tokens)

    def __len__(self) -> int:
        return len(self.tokens) + len(_MARKERS)

    def __add__(self, other: Vocabulary) -> Vocabulary:
        return self.merge(other) if isinstance(other, Vocabulary) else NotImplemented

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.tokens, self.counts)

    def __repr__(self) -> str:
        return f"Vocabulary({len(self)} ids: {brief(list(self.tokens[:7]))})"
