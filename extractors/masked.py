"""Strings around identifiers."""

import functools
import re
from typing import Any, override

import attrs

from jsonmill.columns.column import Column
from jsonmill.columns.values import STRING
from jsonmill.extractors.base import Extractor, checked
from jsonmill.extractors.respelling import Leaf
from jsonmill.extractors.scaling import placeholders
from jsonmill.extractors.spellings import Spellings
from jsonmill.extractors.string import ExtractString
from jsonmill.nodes import Node

_HEX = "[0-9a-fA-F]"
# Digits alone may be a time, an amount or a fraction, so a hash needs a letter.
_IDENTIFIER = re.compile(
    rf"{_HEX}{{8}}(?:-{_HEX}{{4}}){{3}}-{_HEX}{{12}}|(?<!{_HEX})(?=[0-9]*+[a-fA-F]){_HEX}{{16,}}"
)


#: A random token: what it holds beside letters and digits, and its least and greatest length.
type Token = tuple[str, int, int]


def masked(text: str, token: Token | None = None) -> str:
    """A string with ``#`` in place of each UUID, each hexadecimal hash and each such token."""
    text = text if token is None else _pattern(token).sub("#", text)
    return _IDENTIFIER.sub("#", text)


@functools.lru_cache
def _pattern(token: Token) -> re.Pattern[str]:
    symbols, least, most = token
    character = f"[{re.escape(symbols)}0-9A-Za-z]"
    return re.compile(f"{character}{{{least:d},{most:d}}}(?!{character})")


@attrs.frozen
class ExtractMasked(Leaf):
    """A string with its UUIDs and hashes masked, read by `text`. Those in `keep` stay whole.

    `token` describes random tokens to mask too, such as ``("-_", 21, 21)`` for a Nano ID.

    >>> files = ExtractMasked()
    >>> files("9f86d081884c7d65.exe") == files("60303ae22b998861.exe")
    True
    >>> files("9f86d081884c7d65.exe") == files("9f86d081884c7d65.txt")
    False
    """

    text: Extractor = attrs.field(factory=ExtractString, converter=checked)
    # It hides the method of this name, for which a string has no paths.
    keep: tuple[str, ...] = attrs.field(default=(), converter=placeholders)  # type: ignore[assignment]
    token: Token | None = None

    expects = (STRING,)

    @override
    def extract(self, column: Column) -> Node:
        column.expect((STRING,), "a string")
        texts = column.only(STRING).to_list()
        changed = {text: self._read(text) for text in set(texts).difference(self.keep) if text}
        return self.text.apply(column.derive(list(map(changed.get, texts, texts, strict=False))))

    def _read(self, text: str) -> str:
        kept = self.respell and self.keep and self._kept.find(text)
        return kept or masked(text, self.token)

    @functools.cached_property
    def _kept(self) -> Spellings:
        return Spellings(self.keep)

    @override
    def restore(self, node: Any) -> list[Any]:
        return self.text.restore(node)
