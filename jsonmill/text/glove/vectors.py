"""Word vectors, and the questions that they answer."""

import functools
import os
from collections.abc import Iterable, Iterator
from typing import Any

import attrs
import numpy as np

from jsonmill.text.glove.formats import FIRST_ID, read_vectors, write_word2vec
from jsonmill.text.vocabulary import Vocabulary
from jsonmill.tree.errors import brief
from jsonmill.tree.registry import register
from jsonmill.tree.validators import instance_of


def _as_matrix(vectors: Any) -> np.ndarray:
    matrix = np.ascontiguousarray(vectors, np.float32).view()
    matrix.flags.writeable = False
    return matrix


def _as_losses(losses: Iterable[float]) -> tuple[float, ...]:
    return tuple(map(float, losses))


@register
@attrs.frozen(repr=False)
class WordVectors:
    """A vector for each word of a vocabulary. Asking about any other word is a `KeyError`.

    Attributes
    ----------
    vocabulary : Vocabulary
    vectors : float32 array of shape (len(vocabulary), dim)
        A row for each id. Training and `load` give zeros to unknown (0) and padding (1).
    losses : tuple of float
        The loss after each epoch of training, over a fixed sample of the pairs.

    >>> rows = [[0, 0], [0, 0], [1, 0], [4, 3], [0, 1]]
    >>> vectors = WordVectors(Vocabulary(["tea", "coffee", "stone"]), rows)
    >>> [(word, round(cosine, 2)) for word, cosine in vectors.most_similar("tea")]
    [('coffee', 0.8), ('stone', 0.0)]
    """

    vocabulary: Vocabulary = attrs.field(validator=instance_of(Vocabulary))
    vectors: np.ndarray = attrs.field(
        converter=_as_matrix, eq=attrs.cmp_using(np.array_equal), hash=False
    )
    losses: tuple[float, ...] = attrs.field(default=(), converter=_as_losses)

    def __attrs_post_init__(self) -> None:
        if self.vectors.ndim != 2 or len(self.vectors) != len(self.vocabulary) or not self.dim:
            raise ValueError(
                f"expected vectors of shape ({len(self.vocabulary)}, dim), a row for each id "
                f"including unknown and padding, got {self.vectors.shape}"
            )
        # NaN and infinity survive a sum, and finite float32 values cannot overflow this one.
        with np.errstate(invalid="ignore"):
            broken = np.flatnonzero(~np.isfinite(self.vectors.sum(1, np.float64)))
        if len(broken):
            raise ValueError(
                f"the vector of {brief(self.vocabulary.token(broken[0]))} is not finite"
            )

    @classmethod
    def load(cls, path: str | os.PathLike[str], limit: int | None = None) -> WordVectors:
        """Read a file in the text format of word2vec or of GloVe, or its first `limit` words."""
        words, vectors = read_vectors(path, limit)
        return cls(Vocabulary(words), vectors)

    def save_word2vec(self, path: str | os.PathLike[str], space: str | None = None) -> None:
        """Write the word2vec text format, whole or not at all. A suffix such as .gz compresses it.

        The format cannot hold a word with white space. That is a `StorageError`, unless `space`
        gives a replacement, such as ``"_"``.
        """
        write_word2vec(path, self.vocabulary.tokens, self.vectors[FIRST_ID:], space)

    @property
    def dim(self) -> int:
        """The length of a vector."""
        return self.vectors.shape[1]

    def similarity(self, first: str, second: str) -> float:
        """The cosine of the angle between two words."""
        return float(self._unit(self._id(first)) @ self._unit(self._id(second)))

    def most_similar(
        self, positive: str | Iterable[str], negative: str | Iterable[str] = (), topn: int = 10
    ) -> list[tuple[str, float]]:
        """The other words that lie nearest to a sum and difference of words, with their cosines."""
        added, taken = self._ids(positive), self._ids(negative)
        if topn < 0 or not (added or taken):
            raise ValueError("most_similar needs at least one word, and a topn of 0 or more")
        query = self._unit(added).sum(0) - self._unit(taken).sum(0)
        cosines = self.vectors @ (query / (np.linalg.norm(query) or 1)) / self._norms
        left_out = list({*range(FIRST_ID), *added, *taken})
        cosines[left_out] = -np.inf
        topn = min(topn, len(cosines) - len(left_out))
        best = np.argpartition(-cosines, topn)[:topn]
        best = best[np.lexsort((best, -cosines[best]))]
        return list(zip(self.vocabulary.decode(best), cosines[best].tolist()))

    def analogy(self, a: str, b: str, c: str, topn: int = 10) -> list[tuple[str, float]]:
        """The words that complete "`a` is to `b` as `c` is to ...", with their cosines."""
        return self.most_similar([b, c], [a], topn)

    def _id(self, word: str) -> int:
        id = self.vocabulary[word]
        if id == Vocabulary.UNKNOWN:
            raise KeyError(f"{brief(word)} has no vector; test for one with `word in vectors`")
        return id

    def _ids(self, words: str | Iterable[str]) -> list[int]:
        return [self._id(word) for word in ([words] if isinstance(words, str) else words)]

    def _unit(self, ids: int | list[int]) -> np.ndarray:
        return self.vectors[ids] / self._norms[ids, None]

    @functools.cached_property
    def _norms(self) -> np.ndarray:
        norms = np.sqrt(np.einsum("ij,ij->i", self.vectors, self.vectors))
        return np.where(norms > 0, norms, 1)

    def __getitem__(self, word: str) -> np.ndarray:
        return self.vectors[self._id(word)]

    def __contains__(self, word: object) -> bool:
        return word in self.vocabulary

    def __iter__(self) -> Iterator[str]:
        return iter(self.vocabulary)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.vocabulary, self.vectors, self.losses)

    def __repr__(self) -> str:
        return f"WordVectors({len(self.vocabulary.tokens)} words, {self.dim} dimensions)"
