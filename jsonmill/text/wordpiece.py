"""Cutting words into the longest pieces that a vocabulary has."""

import functools
import sys
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
from attrs import validators

from jsonmill.nodes import offsets as segments
from jsonmill.nodes.strings import Strings
from jsonmill.text.piece_files import PieceSource, as_pieces
from jsonmill.text.ragged import Ragged, flatten
from jsonmill.text.vocabulary import as_tokens
from jsonmill.text.words import in_chunks, split_words
from jsonmill.tree.errors import brief
from jsonmill.tree.registry import from_settings, register, settings_of
from jsonmill.tree.validators import instance_of, one_of

if TYPE_CHECKING:
    from jsonmill.text.bert import Splitter
    from jsonmill.text.kernels import Pieces

_LIMIT: Any = validators.optional([instance_of(int), validators.gt(0)])
_TEXT_OR_NONE: Any = validators.optional(instance_of(str))
_BERT_SPECIAL = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]")


def _type_name(kind: Any) -> str:
    name = getattr(kind, "__name__", str(kind)).removeprefix("torch.")
    if name not in ("int", "int32", "int64", "str"):
        raise ValueError(f"token_out_type must be int, int32, int64 or str, got {kind!r}")
    return name


@register
@attrs.frozen(repr=False)
class WordPieceTokenizer:
    """Cuts the longest known piece off the front of a word, again and again.

    Parameters
    ----------
    vocab : list of str, mapping from piece to id, or the path of a vocab.txt
    suffix_indicator : str
        What marks a piece that goes on with a word.
    max_bytes_per_word, max_chars_per_word : int or None
        A longer word is unknown.
    max_chars_per_token : int or None
        Longer pieces, not counting the indicator, are never used.
    token_out_type : int, str, or numpy's or torch's int32 or int64
        Whether to give ids, as int32 for `int`, or the pieces themselves.
    unknown_token : str or None
        Stands for a word that cannot be cut; with None, the word stands for itself. Its id
        follows the last entry if the vocabulary lacks it.
    split_unknown_characters : bool
        Make only the offending character unknown, not its whole word.
    normalization, special_tokens
        Set by `bert`.

    >>> tokenizer = WordPieceTokenizer(["they", "##'", "##re", "the", "great", "##est"])
    >>> tokenizer.tokenize(["really", "the", "greatest"]).to_list()
    [[6], [3], [4, 5]]
    >>> tokenizer.detokenize(tokenizer.encode("they're the greatest")).to_list()
    ["they're", 'the', 'greatest']
    """

    vocab: tuple[str, ...] = attrs.field(converter=as_pieces)
    suffix_indicator: str = attrs.field(default="##", validator=instance_of(str))
    max_bytes_per_word: int | None = attrs.field(default=100, validator=_LIMIT)
    max_chars_per_token: int | None = attrs.field(default=None, validator=_LIMIT)
    token_out_type: str = attrs.field(default="int", converter=_type_name)
    unknown_token: str | None = attrs.field(default="[UNK]", validator=_TEXT_OR_NONE)
    split_unknown_characters: bool = attrs.field(default=False, converter=bool)
    max_chars_per_word: int | None = attrs.field(default=None, validator=_LIMIT)
    normalization: str | None = attrs.field(
        default=None, validator=one_of(None, "cased", "uncased")
    )
    special_tokens: tuple[str, ...] = attrs.field(default=(), converter=as_tokens)

    @classmethod
    def bert(cls, vocab: PieceSource, lowercase: bool = True, **options: Any) -> WordPieceTokenizer:
        """A tokenizer that first cleans and splits its input as BERT does.

        `lowercase` also strips accents, and must be False for a cased model. A text that spells
        ``[MASK]`` or another of BERT's markers gets its id, unless ``special_tokens=()``.

        >>> WordPieceTokenizer.bert(["[UNK]", "cafe", "##s", "!"]).encode(["Cafés!"]).to_list()
        [[1, 2, 3]]
        """
        usual: dict[str, Any] = {"max_bytes_per_word": None, "max_chars_per_word": 100}
        usual |= {"special_tokens": _BERT_SPECIAL, **options}
        return cls(vocab, normalization="uncased" if lowercase else "cased", **usual)

    def tokenize(self, words: Any) -> Ragged:
        """The pieces of a word, or of each word in nested lists: one more level than the input."""
        strings, levels = _flat_strings(words)
        return self._pieces_of(strings, levels, split=False)

    def encode(self, texts: Any) -> Ragged:
        """`tokenize` for whole texts, which are first split into words. Nothing is added."""
        strings, levels = _flat_strings(texts)
        return self._pieces_of(strings, levels, split=True)

    def tokenize_with_offsets(self, words: Any) -> tuple[Ragged, Ragged, Ragged]:
        """`tokenize`, and the byte at which each piece starts and ends in its string as given."""
        strings, levels = _flat_strings(words)
        cut, outer, origins = self._words(strings, split=False, trace=True)
        values, cuts, inner = self._cut(cut, self.token_out_type)
        starts, ends, offsets = cuts[:-1], cuts[1:], inner[outer]
        if origins is not None:
            starts, ends = origins[starts, 0], origins[ends - 1, 1]
        base = strings.offsets[segments.owners(offsets)]
        shape = (*levels, offsets)[1:]
        return (
            Ragged(values.copy(), shape),
            Ragged(starts - base, shape),
            Ragged(ends - base, shape),
        )

    split = tokenize
    split_with_offsets = tokenize_with_offsets

    def ids(self, texts: Strings) -> tuple[np.ndarray, np.ndarray]:
        """`encode` as flat int32 ids and each text's offsets, whatever `token_out_type` is."""
        return self._flat(texts, split=True, out="int")

    def detokenize(self, ids: Any) -> Ragged:
        """Join the pieces of each innermost list into words. Takes ids, or the pieces.

        Padding at the end of a list is left out.
        """
        items, levels = flatten(ids)
        if not levels:
            raise TypeError(f"expected a list of ids, got {brief(ids)}")
        padding = (self.pad_id, "[PAD]")
        words: list[str] = []
        offsets = [0]
        for start, end in pairwise(levels[-1].tolist()):
            while end > start and items[end - 1] in padding:
                end -= 1
            for piece in map(self._piece, items[start:end]):
                bare = piece.removeprefix(self.suffix_indicator)
                if bare and bare != piece and len(words) > offsets[-1]:
                    words[-1] += bare
                else:
                    words.append(bare or piece)
            offsets.append(len(words))
        return Ragged(np.array(words, object), (*levels[:-1], np.array(offsets))[1:])

    def vocab_size(self) -> int:
        """The number of ids, with the unknown token's even if the vocabulary lacks it."""
        return max(len(self.vocab), self.unknown_id + 1)

    def id_of(self, piece: str) -> int | None:
        """The id of a piece, such as ``[CLS]``, or None if the vocabulary lacks it."""
        return self._ids.get(piece)

    @property
    def unknown_id(self) -> int:
        """The id of what cannot be cut."""
        return self._ids.get(self.unknown_token, len(self.vocab))  # type: ignore[arg-type]

    @property
    def pad_id(self) -> int:
        """The id that `ExtractWordPiece` pads with: that of ``[PAD]``, or else a new one."""
        return self._ids.get("[PAD]", self.vocab_size())

    def _piece(self, id: Any) -> str:
        if isinstance(id, str | bytes):
            return _as_text(id)
        if not isinstance(id, int | np.integer) or not 0 <= id < self.vocab_size():
            raise ValueError(f"ids run from 0 to {self.vocab_size() - 1}, got {brief(id)}")
        return self.vocab[id] if id < len(self.vocab) else self.unknown_token or "[UNK]"

    def _pieces_of(self, strings: Strings, levels: list[np.ndarray], split: bool) -> Ragged:
        values, offsets = self._flat(strings, split, self.token_out_type)
        return Ragged(values, (*levels, offsets)[1:])

    def _flat(self, strings: Strings, split: bool, out: str) -> tuple[np.ndarray, np.ndarray]:
        def pieces(chunk: Strings) -> tuple[np.ndarray, np.ndarray]:
            words, outer, _ = self._words(chunk, split)
            values, _, inner = self._cut(words, out)
            return values.copy(), inner[outer]

        return in_chunks(pieces, strings)

    def _words(
        self, strings: Strings, split: bool, trace: bool = False
    ) -> tuple[Strings, np.ndarray, np.ndarray | None]:
        if self.normalization:
            return self._splitter.split(strings, trace)
        words, offsets = split_words(strings) if split else (strings, np.arange(len(strings) + 1))
        return words, offsets, None

    def _cut(self, words: Strings, out: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        if out != "str":
            later = self._ids.get(f"{self.suffix_indicator}{self.unknown_token}", self.unknown_id)
            ids, cuts, offsets = self._pieces.cut(words, (self.unknown_id, later))
            return ids.astype(np.int64) if out == "int64" else ids, cuts, offsets
        ids, cuts, offsets = self._pieces.cut(words, (-1, -2))
        values, unknown = self._spellings.take(ids, mode="clip"), np.flatnonzero(ids < 0)
        for i, text in zip(unknown, Strings(words.data, cuts).take(unknown).to_list()):
            marker = self.suffix_indicator if ids[i] == -2 else ""
            values[i] = marker + (text if self.unknown_token is None else self.unknown_token)
        return values, cuts, offsets

    @functools.cached_property
    def _ids(self) -> dict[str, int]:
        return {piece: id for id, piece in enumerate(self.vocab)}

    @functools.cached_property
    def _spellings(self) -> np.ndarray:
        return np.array(self.vocab, object)

    @functools.cached_property
    def _pieces(self) -> "Pieces":  # noqa: UP037 (attrs evaluates this, and Pieces loads numba)
        from jsonmill.text.kernels import Pieces

        longest, skip = self.max_chars_per_token or sys.maxsize, len(self.suffix_indicator)
        first = {piece: id for piece, id in self._ids.items() if 0 < len(piece) <= longest}
        later = {
            piece[skip:]: id
            for piece, id in self._ids.items()
            if piece.startswith(self.suffix_indicator) and 0 < len(piece) - skip <= longest
        }
        limits = (self.max_bytes_per_word or sys.maxsize, self.max_chars_per_word or sys.maxsize)
        return Pieces.of(first, later, *limits, self.split_unknown_characters)

    @functools.cached_property
    def _splitter(self) -> "Splitter":  # noqa: UP037
        from jsonmill.text.bert import Splitter

        known = [token for token in self.special_tokens if token and token in self._ids]
        return Splitter(self.normalization == "uncased", known)

    def __reduce__(self) -> tuple[Any, ...]:
        return from_settings, (type(self), settings_of(self))

    def __repr__(self) -> str:
        kind = f", BERT {self.normalization}" if self.normalization else ""
        return f"WordPieceTokenizer({len(self.vocab)} pieces{kind})"


def _flat_strings(nested: Any) -> tuple[Strings, list[np.ndarray]]:
    items, levels = flatten(nested)
    try:
        return Strings.of(items), levels
    except TypeError:
        return Strings.of(list(map(_as_text, items))), levels


def _as_text(item: Any) -> str:
    if not isinstance(item, str | bytes | bytearray):
        raise TypeError(f"expected evenly nested lists of str or bytes, got {brief(item)}")
    try:
        return item if isinstance(item, str) else item.decode()
    except UnicodeDecodeError as error:
        raise ValueError(f"bytes must be UTF-8, but in {brief(item)}: {error.reason}") from None
