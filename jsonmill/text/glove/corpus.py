"""One pass from texts to a vocabulary and a stream of word ids.

Which words are rare is known only at the end, and the rare ones may not fit in memory. So words get
provisional numbers, which start afresh in a new *section* whenever they fill their share of it.
"""

import heapq
import math
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from jsonmill.nodes.strings import Strings
from jsonmill.text.glove.batches import PIECE, Text, Tokenizer, pieces_of
from jsonmill.text.glove.budget import MemoryBudget, Shelf
from jsonmill.text.vocabulary import Vocabulary
from jsonmill.tree.errors import ReadError, brief

#: Stands between two texts in the stream of ids.
BREAK = -1
_RARE = -2


class NoWordsError(ReadError):
    """The texts hold no word at all."""


class Choice(NamedTuple):
    """Which words get vectors."""

    min_count: int
    max_size: int | None = None
    among: Vocabulary | None = None

    def least_count(self, counts: dict[str, int]) -> int:
        """The count that a word needs to be among the most frequent of these, ties included."""
        if self.max_size is None or len(counts) <= self.max_size:
            return self.min_count
        return heapq.nlargest(self.max_size, counts.values())[-1]


def bytes_for(word: str) -> int:
    """The memory that a word takes as a key of a dict, with its value and the dict's slack."""
    return sys.getsizeof(word) + 120


class _Numbers(dict[str, int]):
    size = 0

    def __missing__(self, word: str) -> int:
        if not isinstance(word, str):
            raise TypeError(f"a word must be a string, got {brief(word)}")
        self.size += bytes_for(word)
        number = self[word] = len(self)
        return number


class _Section(NamedTuple):
    chunks: range
    size: int
    # Where its words' bytes, offsets, hashes and counts lie on the shelf.
    places: list[int]

    def words(self, shelf: Shelf, part: int = 0, parts: int = 1) -> tuple[list[str], list[int]]:
        """The words whose hashes put them in one of several parts, and their counts."""
        data, offsets, hashes, counts = (shelf[place] for place in self.places)
        rows = np.flatnonzero(hashes % parts == part)
        raw, bounds = data.data, zip(offsets[rows].tolist(), offsets[rows + 1].tolist())
        return [str(raw[a:b], "utf-8", "surrogatepass") for a, b in bounds], counts[rows].tolist()


def read_corpus(
    texts: Iterable[Text], tokenize: Tokenizer, choice: Choice, budget: MemoryBudget, ids: Shelf
) -> Vocabulary:
    """Put on `ids` each frequent word's position in the vocabulary's tokens, and the breaks."""
    room = budget.spare(4_000_000, "reading texts") / 10 + 1_000_000
    with budget.shelf() as shelf:
        sections = list(_sections(texts, tokenize, budget, room, shelf))
        frequent = _frequent(sections, choice, budget, room, shelf)
        _break_ties(frequent, choice, sections, shelf)
        words, counts = _renumber(sections, frequent, shelf, ids)
        del frequent
    # Made afresh, the frequent words do not pin the pages that they shared with the rare ones.
    return Vocabulary(words.to_list(), counts)


def _sections(
    texts: Iterable[Text], tokenize: Tokenizer, budget: MemoryBudget, room: float, shelf: Shelf
) -> Iterator[_Section]:
    numbers, first = _Numbers(), 0
    pending: list[int] = []
    for text in texts:
        for words in pieces_of(text, tokenize, budget):
            if len(pending) >= PIECE or numbers.size > room:
                shelf.add(np.array(pending, np.int32))
                pending.clear()
            if numbers.size > room:
                yield _close(numbers, first, shelf)
                numbers, first = _Numbers(), len(shelf)
            pending += map(numbers.__getitem__, words)
        if not pending or pending[-1] != BREAK:
            pending.append(BREAK)
    shelf.add(np.array(pending, np.int32))
    yield _close(numbers, first, shelf)


def _close(numbers: _Numbers, first: int, shelf: Shelf) -> _Section:
    chunks, counts = range(first, len(shelf)), np.zeros(len(numbers) + 1, np.int64)
    for place in chunks:
        np.add.at(counts, shelf[place], 1)
    words = list(numbers)
    numbers.clear()
    strings, hashes = Strings.of(words), np.fromiter(map(hash, words), np.int64, len(words))
    arrays = strings.data, strings.offsets, hashes, counts
    return _Section(chunks, numbers.size, shelf.extend(arrays))


def _frequent(
    sections: list[_Section], choice: Choice, budget: MemoryBudget, room: float, shelf: Shelf
) -> dict[str, int]:
    """The exact counts of the frequent words, added up in as many parts as memory asks for."""
    total = sum(section.size for section in sections)
    if not total:
        raise NoWordsError("there are no words to train on; an iterator may have been used up")
    parts, size, least = max(1, math.ceil(total / room)), 0, choice.min_count
    frequent: dict[str, int] = {}
    for part in range(parts):
        counts: Counter[str] = Counter()
        for section in sections:
            counts.update(dict(zip(*section.words(shelf, part, parts))))
        for word, count in counts.items():
            if count >= least and (choice.among is None or word in choice.among):
                frequent[word] = count
                size += bytes_for(word)
        if (needed := choice.least_count(frequent)) > least:
            frequent = {word: count for word, count in frequent.items() if count >= needed}
            least, size = needed, sum(map(bytes_for, frequent))
        budget.spare(2 * size, f"a vocabulary of {len(frequent)} words or more", "or min_count")
    if not frequent and choice.among is not None:
        raise ReadError("no word of the vocabulary occurs in the texts")
    if not frequent:
        raise ReadError(f"no word occurs {least} times; lower min_count, or give more text")
    return frequent


def _break_ties(
    counts: dict[str, int], choice: Choice, sections: list[_Section], shelf: Shelf
) -> None:
    """Of the rarest words that still count, drop the latest, as `Vocabulary.top` does."""
    if choice.max_size is not None and len(counts) > choice.max_size:
        least = min(counts.values())
        words = (word for section in sections for word in section.words(shelf)[0])
        tied = dict.fromkeys(word for word in words if counts.get(word) == least)
        while len(counts) > choice.max_size:
            del counts[tied.popitem()[0]]


def _renumber(
    sections: list[_Section], counts: dict[str, int], shelf: Shelf, ids: Shelf
) -> tuple[Strings, np.ndarray]:
    """Write the final stream. Gives the counted words in order of appearance, and their counts."""
    positions: dict[str, int] = {}
    for section in sections:
        renumbered = [
            positions.setdefault(word, len(positions)) if word in counts else _RARE
            for word in section.words(shelf)[0]
        ]
        # A break, being -1, picks the last entry.
        table = np.array([*renumbered, BREAK], np.int32)
        for place in section.chunks:
            chunk = table[shelf[place]]
            ids.add(chunk[chunk != _RARE])
    return Strings.of(list(positions)), np.array([counts[word] for word in positions])
