"""The words of texts, a bounded number at a time."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from itertools import batched

from jsonmill.text.glove.budget import MemoryBudget
from jsonmill.tree.errors import brief

type Text = str | Iterable[str]
type Tokenizer = Callable[[str], Iterable[str]]

PIECE = 1 << 15
_SPACE = re.compile(r"\s")


def pieces_of(text: Text, tokenize: Tokenizer, budget: MemoryBudget) -> Iterator[Iterable[str]]:
    """The words of one text, in runs of about `PIECE` words or characters at most."""
    if not isinstance(text, str):
        yield from _runs(text, "a text must be a string or a list of words")
        return
    # Only `str.split` is known to give the same words for the parts of a text as for the whole.
    whole = len(text) <= PIECE or (tokenize is not str.split and budget.limit == math.inf)
    for part in (text,) if whole else _cut(text, 24 if tokenize is str.split else 160, budget):
        yield from _runs(tokenize(part), "the tokeniser must return a list of words")


def _cut(text: str, bytes_per_character: int, budget: MemoryBudget) -> Iterator[str]:
    start = 0
    while start < len(text):
        space = _SPACE.search(text, start + PIECE)
        end = space.start() if space else len(text)
        budget.spare(
            (end - start - PIECE) * bytes_per_character,
            f"the text {brief(text[start : start + 50])}, with no white space to cut it at,",
            "or give the text as an iterator of words",
        )
        yield text[start:end]
        start = end


def _runs(words: Iterable[str], rule: str) -> Iterator[Iterable[str]]:
    if type(words) is list and len(words) <= PIECE:
        yield words
        return
    if isinstance(words, str | bytes | Mapping | Set) or not isinstance(words, Iterable):
        raise TypeError(f"{rule}, got {brief(words)}")
    yield from batched(words, PIECE // 8)
