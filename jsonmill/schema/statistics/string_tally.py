"""Tallies of strings, which also find out whether they all spell numbers or dates."""

import re
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import compress, islice
from operator import mul
from typing import Any, ClassVar, Self, override

import attrs
import numpy as np

from jsonmill.columns.column import Column
from jsonmill.columns.times import parse_iso
from jsonmill.columns.values import STRING, parse_decimal
from jsonmill.extractors.embedded import OPENING
from jsonmill.schema.statistics.sketches import Members, Quantiles, Sample
from jsonmill.schema.statistics.tally import MAX_DISTINCT, Tally
from jsonmill.tree.registry import register

#: Gives the value that each string spells, or NaN.
type Parser = Callable[[Any], np.ndarray]

_MAX_CHARACTERS = 1 << 20
_PLACEHOLDERS = frozenset(["", "-", "--", "?", "n/a", "#n/a", "na", "nan", "none", "null"])
# No amount or time has so many digits.
_LONG_INTEGER = re.compile(r"[+-]?[0-9]{21,}")
# A word such as "unknown", or "0000-00-00". One with other digits shows that the strings are codes.
STRAY_WORD, _MOST_STRAYS = re.compile(r"[^1-9]{1,32}"), 8


def is_placeholder(text: str) -> bool:
    """Whether a string is one of the usual words for no value."""
    return len(text) < 8 and text.strip(" ").lower() in _PLACEHOLDERS


def decimals_in(texts: Iterable[str]) -> np.ndarray:
    """The number that each string spells as a decimal literal, or NaN."""
    return np.array(list(map(_decimal, texts)), np.float64)


def _sorted(texts: Collection[str]) -> tuple[str, ...]:
    return tuple(sorted(texts))


@register
@attrs.frozen(eq=False)
class Spelling:
    """What the strings spell: the numbers, or the dates in seconds.

    Beside them there may be the usual `placeholders` for no value, and a few other words, `strays`.
    """

    values: Quantiles = Quantiles()
    placeholders: tuple[str, ...] = attrs.field(default=(), converter=_sorted)
    strays: tuple[str, ...] = attrs.field(default=(), converter=_sorted)

    @property
    def others(self) -> tuple[str, ...]:
        """The strings that spell no value."""
        return self.placeholders + self.strays

    def is_credible(self) -> bool:
        """Whether there are values, and so many that the strays are exceptions."""
        return len(set(self.values.points.tolist())) > 10 * len(self.strays)

    @classmethod
    def of(cls, counts: Mapping[str, int], parse: Parser) -> Spelling | None:
        """None if the strings are something else, which the first few nearly always show."""
        for texts in (list(islice(counts, 32)), counts):
            is_read = np.isfinite(values := parse(texts))
            unread = list(compress(texts, (~is_read).tobytes()))
            strays = [text for text in unread if not is_placeholder(text)]
            if len(strays) > _MOST_STRAYS or not all(map(STRAY_WORD.fullmatch, strays)):
                return None
        weights = np.fromiter(counts.values(), np.int64, len(counts))
        quantiles = Quantiles().adding(values[is_read], weights[is_read])
        return cls(quantiles, set(unread).difference(strays), strays)


def _both(ours: Spelling | None, theirs: Spelling | None, compress: bool) -> Spelling | None:
    if ours is None or theirs is None:
        return None
    if len(strays := {*ours.strays, *theirs.strays}) > _MOST_STRAYS:
        return None
    values = ours.values + theirs.values
    placeholders = {*ours.placeholders, *theirs.placeholders}
    return Spelling(values.compressed() if compress else values, placeholders, strays)


@register
@attrs.define(eq=False, on_setattr=attrs.setters.NO_OP)
class StringTally(Tally):
    """A tally of strings, which also knows their length and whether all are numbers or dates."""

    characters: int = 0
    decimals: Spelling | None = Spelling()
    dates: Spelling | None = Spelling()
    #: The characters that `counts` holds, so that long strings spill sooner.
    held: int = 0
    sample: Sample = Sample()
    #: Where the strings were forgotten for saving: the amounts that they spelled, and the unit.
    amounts: tuple[Quantiles, str] | None = None

    kind: ClassVar[str] = STRING

    def as_decimals(self) -> Spelling | None:
        """The numbers, if all strings but a few words are decimal literals."""
        return _both(self.decimals, self.decimals and Spelling.of(self.counts, decimals_in), False)

    def as_dates(self) -> Spelling | None:
        """The times, if all strings but a few words are ISO 8601 dates."""
        return _both(self.dates, self.dates and Spelling.of(self.counts, parse_iso), False)

    def evidence(self, total: int) -> Mapping[str, int]:
        """Strings with counts that stand for all `total` of them, however they were split up."""
        if self.is_exact:
            return self.counts
        if not self.sample.entries:  # It was saved by a version that kept none.
            return self.known()
        sample = self.sample.adding(self.counts, self._fingerprints(self.counts)).entries.values()
        each, found = max(1, round(self.distinct / len(sample))), Counter[str]()
        for text, count in sample:
            found[text] += count * each
        frequent = sorted((t, n) for t, n in self.known().items() if n >= max(5, total / 100))
        return dict(found) | dict(frequent)

    def _fresh(self, before: int) -> Iterable[str]:
        return islice(reversed(self.counts), len(self.counts) - before)

    def total_length(self) -> int:
        """The number of characters in all the strings."""
        return self.characters + _length(self.counts)

    def update_with_json(self, column: Column) -> bool:
        """`update`, and say whether some string that is new to `counts` may hold JSON."""
        before = len(self.counts)
        column.count_values(STRING, self.counts)
        if len(self.counts) == before:
            return False
        fresh = list(self._fresh(before))
        joined = "".join(fresh)
        self._hold(len(joined))
        return ("{" in joined or "[" in joined) and any(map(OPENING.match, fresh))

    @override
    def _grew(self, before: int) -> None:
        self._hold(sum(map(len, self._fresh(before))))

    def _hold(self, characters: int) -> None:
        self.held += characters
        if len(self.counts) > MAX_DISTINCT or self.held > _MAX_CHARACTERS:
            self.spill()

    @override
    def nbytes(self) -> int:
        return super().nbytes() + self.held

    @override
    def spill(self) -> None:
        super().spill()
        self.held = 0

    @override
    def _remember(self, fingerprints: np.ndarray) -> None:
        super()._remember(fingerprints)
        self.sample = self.sample.adding(self.counts, fingerprints)

    @override
    def _fingerprints(self, values: Collection[str]) -> np.ndarray:
        # `hash` differs from one process to the next, and workers' tallies must merge.
        try:
            return np.fromiter(map(zlib.crc32, map(str.encode, values)), np.int64, len(values))
        except UnicodeEncodeError:  # Naming the error handler each time would cost a quarter more.
            return np.array([zlib.crc32(text.encode("utf-8", "surrogatepass")) for text in values])

    @override
    def _summary(self, counts: Mapping[str, int]) -> StringTally:
        return StringTally(
            characters=_length(counts),
            decimals=self.decimals and Spelling.of(counts, decimals_in),
            dates=self.dates and Spelling.of(counts, parse_iso),
        )

    @override
    def _absorb_summary(self, other: StringTally) -> None:
        self.characters += other.characters
        self.sample += other.sample
        self.amounts = self.amounts or other.amounts
        self.decimals = _both(self.decimals, other.decimals, True)
        self.dates = _both(self.dates, other.dates, True)


@register
@attrs.define(eq=False, on_setattr=attrs.setters.NO_OP)
class KeyTally(StringTally):
    """A tally of the keys of a map, which can tell that a key is new even after it has spilled."""

    members: Members | None = None

    @override
    def absorb(self, other: Self) -> None:
        if other.members is not None:
            self.members = (self.members or Members()) + other.members
        super().absorb(other)

    def unseen(self, keys: Iterable[str]) -> list[str]:
        """Those of some keys that were surely never counted."""
        keys = [key for key in keys if key not in self.counts and key not in self.frequent]
        if self.members is None or not keys:
            return keys
        return list(compress(keys, ~self.members.may_hold(self._fingerprints(keys))))

    @override
    def _remember(self, fingerprints: np.ndarray) -> None:
        super()._remember(fingerprints)
        self.members = (self.members or Members()).adding(fingerprints)


def _decimal(text: str) -> float | None:
    number = parse_decimal(text)
    return (
        None if number is None or abs(number) > 1e308 or _LONG_INTEGER.fullmatch(text) else number
    )


def _length(counts: Mapping[str, int]) -> int:
    return sum(map(mul, map(len, counts), counts.values(), strict=False))
