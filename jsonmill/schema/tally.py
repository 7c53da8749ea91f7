"""The values of one kind at one path: counted exactly while they are few, summarised after."""

import heapq
import re
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from itertools import islice
from operator import itemgetter, mul
from typing import Any, ClassVar, Self

import attrs
import numpy as np

from jsonmill.schema.sketches import Distinct, Quantiles
from jsonmill.sources.column import Column
from jsonmill.sources.values import NUMBER, STRING, parse_date, parse_decimal, to_float
from jsonmill.tree.registry import register

MAX_DISTINCT = 4096
_MAX_CHARACTERS = 1 << 20
_KEPT_VALUES = 128
_KEPT_CHARACTERS = 256
_PLACEHOLDERS = frozenset(["", "-", "--", "?", "n/a", "#n/a", "na", "nan", "none", "null"])
# A float cannot tell such long runs of digits apart, so they are identifiers.
_LONG_INTEGER = re.compile(r"[+-]?[0-9]{16,}")


@register
@attrs.define(eq=False)
class Tally:
    """Counts of values. Past a cap they spill: the frequent ones stay, the rest are summarised.

    Attributes
    ----------
    counts : Counter
        The values since the last spill.
    frequent : Counter
        The most frequent of the spilled values. Their counts are lower bounds.
    spilled : Distinct or None
        None while `counts` holds every value.
    """

    counts: Counter[Any] = attrs.field(factory=Counter, converter=Counter)
    frequent: Counter[Any] = attrs.field(factory=Counter, converter=Counter)
    spilled: Distinct | None = None

    kind: ClassVar[str] = "boolean"

    def update(self, column: Column) -> None:
        """Count a column's values of this tally's kind."""
        before = len(self.counts)
        column.count_values(self.kind, self.counts)
        if len(self.counts) > before:
            self._grew(before)

    def add(self, counts: Mapping[Any, int]) -> None:
        """Count values that were counted elsewhere."""
        before = len(self.counts)
        self.counts.update(counts)
        self._grew(before)

    def absorb(self, other: Self) -> None:
        """Take in another tally, which is left as it is."""
        if other.spilled is not None:
            self.spilled = (self.spilled or Distinct()) + other.spilled
            self._keep_frequent(other.frequent)
            self._absorb_summary(other)
        self.add(other.counts)

    @property
    def is_exact(self) -> bool:
        """Whether every value is still known, with its count."""
        return self.spilled is None

    @property
    def distinct(self) -> int:
        """The number of distinct values; an estimate once they have spilled."""
        if self.spilled is None:
            return len(self.counts)
        return self.spilled.adding(self._fingerprints(self.counts)).estimate()

    def known(self) -> Counter[Any]:
        """Every value that is still known, with its count."""
        return self.counts if self.spilled is None else self.frequent + self.counts

    def _grew(self, before: int) -> None:
        if len(self.counts) > MAX_DISTINCT:
            self._spill()

    def _spill(self) -> None:
        self.spilled = (self.spilled or Distinct()).adding(self._fingerprints(self.counts))
        self._absorb_summary(self._summary(self.counts))
        self._keep_frequent(self.counts)
        self.counts = Counter()

    def _keep_frequent(self, counts: Mapping[Any, int]) -> None:
        merged = dict(counts)
        for value, count in self.frequent.items():
            merged[value] = merged.get(value, 0) + count
        kept = heapq.nlargest(_KEPT_VALUES, merged.items(), key=itemgetter(1))
        self.frequent = Counter({_clipped(value): count for value, count in kept})

    def _fingerprints(self, values: Collection[Any]) -> np.ndarray:
        return (_floats(values) + 0.0).view(np.uint64)

    def _summary(self, counts: Mapping[Any, int]) -> Self:
        """A tally that holds only the summary of these counts."""
        return self

    def _absorb_summary(self, other: Self) -> None:
        pass


@register
@attrs.define(eq=False)
class NumberTally(Tally):
    """A tally of numbers, which also knows their quantiles and whether all are whole."""

    sketch: Quantiles = Quantiles()
    fractions: bool = False

    kind: ClassVar[str] = NUMBER

    def quantiles(self) -> Quantiles:
        """The distribution of all the numbers."""
        return self.sketch.adding(_floats(self.counts), _weights(self.counts))

    @property
    def is_whole(self) -> bool:
        """Whether every number is an integer."""
        return not self.fractions and not (_floats(self.counts) % 1).any()

    def _summary(self, counts: Mapping[Any, int]) -> "NumberTally":
        points = _floats(counts)
        sketch = Quantiles().adding(points, _weights(counts))
        return NumberTally(sketch=sketch, fractions=bool((points % 1).any()))

    def _absorb_summary(self, other: "NumberTally") -> None:
        self.sketch = (self.sketch + other.sketch).compressed()
        self.fractions |= other.fractions


def _sorted(texts: Collection[str]) -> tuple[str, ...]:
    return tuple(sorted(texts))


@register
@attrs.frozen(eq=False)
class Spelling:
    """What all the strings spell, placeholders aside: the numbers, or the dates in seconds."""

    values: Quantiles = Quantiles()
    placeholders: tuple[str, ...] = attrs.field(default=(), converter=_sorted)

    @classmethod
    def of(cls, counts: Mapping[str, int], parse: Callable[[str], Any]) -> "Spelling | None":
        """None as soon as one string is neither parsed nor a placeholder."""
        values, weights, placeholders = [], [], []
        for text, count in counts.items():
            if (value := parse(text)) is not None:
                values.append(value)
                weights.append(count)
            elif len(text) < 8 and text.strip(" ").lower() in _PLACEHOLDERS:
                placeholders.append(text)
            else:
                return None
        quantiles = Quantiles().adding(np.array(values), np.array(weights, np.int64))
        return cls(quantiles, placeholders)


def _both(ours: Spelling | None, theirs: Spelling | None, compress: bool) -> Spelling | None:
    if ours is None or theirs is None:
        return None
    values = ours.values + theirs.values
    placeholders = {*ours.placeholders, *theirs.placeholders}
    return Spelling(values.compressed() if compress else values, placeholders)


@register
@attrs.define(eq=False)
class StringTally(Tally):
    """A tally of strings, which also knows their length and whether all are numbers or dates."""

    characters: int = 0
    decimals: Spelling | None = Spelling()
    dates: Spelling | None = Spelling()
    #: The characters that `counts` holds, so that long strings spill sooner.
    held: int = 0

    kind: ClassVar[str] = STRING

    def as_decimals(self) -> Spelling | None:
        """The numbers, if every string is a decimal literal or a placeholder."""
        return _both(self.decimals, self.decimals and Spelling.of(self.counts, _decimal), False)

    def as_dates(self) -> Spelling | None:
        """The times, if every string is an ISO 8601 date or a placeholder."""
        return _both(self.dates, self.dates and Spelling.of(self.counts, parse_date), False)

    def total_length(self) -> int:
        """The number of characters in all the strings."""
        return self.characters + _length(self.counts)

    def _grew(self, before: int) -> None:
        self.held += sum(map(len, islice(reversed(self.counts), len(self.counts) - before)))
        if len(self.counts) > MAX_DISTINCT or self.held > _MAX_CHARACTERS:
            self._spill()
            self.held = 0

    def _fingerprints(self, values: Collection[str]) -> np.ndarray:
        # `hash` differs from one process to the next, and workers' tallies must merge.
        checksums = [zlib.crc32(text.encode("utf-8", "surrogatepass")) for text in values]
        return np.array(checksums, np.uint64)

    def _summary(self, counts: Mapping[str, int]) -> "StringTally":
        return StringTally(
            characters=_length(counts),
            decimals=self.decimals and Spelling.of(counts, _decimal),
            dates=self.dates and Spelling.of(counts, parse_date),
        )

    def _absorb_summary(self, other: "StringTally") -> None:
        self.characters += other.characters
        self.decimals = _both(self.decimals, other.decimals, True)
        self.dates = _both(self.dates, other.dates, True)


def _decimal(text: str) -> float | None:
    number = parse_decimal(text)
    return (
        None if number is None or abs(number) > 1e308 or _LONG_INTEGER.fullmatch(text) else number
    )


def _length(counts: Mapping[str, int]) -> int:
    return sum(map(mul, map(len, counts), counts.values()))


def _clipped(value: Any) -> Any:
    return value[:_KEPT_CHARACTERS] if isinstance(value, str) else value


def _floats(numbers: Collection[Any]) -> np.ndarray:
    try:
        return np.fromiter(numbers, np.float64, len(numbers))
    except OverflowError:
        return np.array(list(map(to_float, numbers)))


def _weights(counts: Mapping[Any, int]) -> np.ndarray:
    return np.fromiter(counts.values(), np.int64, len(counts))
