"""The values of one kind at one path: counted exactly while they are few, summarised after."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any, ClassVar, Self, override

import attrs
import numpy as np

from jsonmill.columns.column import Column
from jsonmill.columns.values import NUMBER, to_floats
from jsonmill.schema.statistics.sketches import Distinct, Quantiles
from jsonmill.tree.registry import register

MAX_DISTINCT = 4096
#: Beyond this, floats cannot tell all integers apart.
EXACT = 2**53
_FEW_NUMBERS, _MOST_PENDING = 64, 1 << 17
#: The most that the exact counts of all paths take together, and a value apart from its text.
_TOTAL_BYTES, _VALUE_BYTES = 1 << 26, 100
_KEPT_VALUES = 128
_KEPT_CHARACTERS = 256
#: About what a tally takes after it has spilled. A smaller one gains nothing by it.
_SUMMARY_BYTES = 1 << 15


@register
@attrs.define(eq=False, on_setattr=attrs.setters.NO_OP)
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
        if self.counts.keys().isdisjoint(counts.keys()):  # As with unique values, and far faster.
            dict.update(self.counts, counts)
        else:
            self.counts.update(counts)
        self._grew(before)

    def absorb(self, other: Self) -> None:
        """Take in another tally, whose values are left as they are."""
        other.settle()
        if other.spilled is not None:
            self.spilled = (self.spilled or Distinct()) + other.spilled
            self._keep_frequent(other.frequent)
            self._absorb_summary(other)
        self.add(other.counts)

    def settle(self) -> None:
        """Count whatever `update` has put off. Nothing else may be asked before this."""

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

    def nbytes(self) -> int:
        """Roughly the memory that `counts` takes."""
        return _VALUE_BYTES * len(self.counts)

    def _grew(self, before: int) -> None:
        if len(self.counts) > MAX_DISTINCT:
            self.spill()

    def spill(self) -> None:
        """Summarise the values in `counts`, and forget all but the frequent ones."""
        self._remember(self._fingerprints(self.counts))
        self._absorb_summary(self._summary(self.counts))
        self._keep_frequent(self.counts)
        self.counts = Counter()

    def _remember(self, fingerprints: np.ndarray) -> None:
        self.spilled = (self.spilled or Distinct()).adding(fingerprints)

    def _keep_frequent(self, counts: Mapping[Any, int]) -> None:
        least = min(self.frequent.values()) if len(self.frequent) == _KEPT_VALUES else 0
        if max(counts.values(), default=0) <= least and counts.keys().isdisjoint(
            self.frequent.keys()
        ):
            return
        # Of the values that were not frequent before, only the commonest can be so now.
        commonest = (-_weights(counts)).argsort(kind="stable")[:_KEPT_VALUES].tolist()
        merged = {value: counts[value] for value in map(list(counts).__getitem__, commonest)}
        for value, count in self.frequent.items():
            merged[value] = counts.get(value, 0) + count
        kept = sorted(merged, key=merged.__getitem__, reverse=True)[:_KEPT_VALUES]
        self.frequent = Counter({_clipped(value): merged[value] for value in kept})

    def _fingerprints(self, values: Collection[Any]) -> np.ndarray:
        return (to_floats(values) + 0.0).view(np.uint64)

    def _summary(self, counts: Mapping[Any, int]) -> Self:
        """A tally that holds only the summary of these counts."""
        return self

    def _absorb_summary(self, other: Self) -> None:
        pass


@register
@attrs.define(eq=False, on_setattr=attrs.setters.NO_OP)
class NumberTally(Tally):
    """A tally of numbers, which also knows their quantiles and whether all are whole."""

    sketch: Quantiles = Quantiles()
    fractions: bool = False

    #: Numbers are sorted in far less time than they are hashed, and best many at a time.
    _pending: list[np.ndarray] = attrs.field(factory=list, init=False)
    _waiting: int = attrs.field(default=0, init=False)

    kind: ClassVar[str] = NUMBER

    @override
    def update(self, column: Column) -> None:
        if column.kinds()[NUMBER] < _FEW_NUMBERS:
            super().update(column)
            return
        # Reading the strings of a mixed column as numbers would be wrong here.
        numbers, present = column.only(NUMBER).numbers()
        numbers = numbers if len(numbers) == column.kinds()[NUMBER] else numbers[present]
        if max(-numbers.min(), numbers.max()) >= EXACT:
            super().update(column)
            return
        self._pending.append(numbers)
        self._waiting += len(numbers)
        if self._waiting > _MOST_PENDING:
            self.settle()

    @override
    def settle(self) -> None:
        if not self._pending:
            return
        points, weights = np.unique(np.concatenate(self._pending) + 0.0, return_counts=True)
        self._pending, self._waiting = [], 0
        if len(points) <= MAX_DISTINCT:
            self.add(_as_counts(points, weights))
            return
        self._remember(points.view(np.uint64))
        self._absorb_summary(_summary_of(Quantiles(points, weights)))
        # Those that were frequent before must be counted on, however rare they are here.
        known = points.searchsorted(to_floats(self.frequent)).clip(max=len(points) - 1)
        top = np.union1d(known, np.argpartition(weights, -_KEPT_VALUES)[-_KEPT_VALUES:])
        self._keep_frequent(_as_counts(points[top], weights[top]))

    @override
    def nbytes(self) -> int:
        return super().nbytes() + 8 * self._waiting

    def quantiles(self) -> Quantiles:
        """The distribution of all the numbers."""
        found = self.sketch.adding(to_floats(self.counts), _weights(self.counts))
        return found if self.is_exact else found.compressed()

    @property
    def is_whole(self) -> bool:
        """Whether every number is an integer."""
        return not self.fractions and not (to_floats(self.counts) % 1).any()

    @override
    def _summary(self, counts: Mapping[Any, int]) -> NumberTally:
        return _summary_of(Quantiles().adding(to_floats(counts), _weights(counts)))

    @override
    def _absorb_summary(self, other: NumberTally) -> None:
        self.sketch = (self.sketch + other.sketch).compressed()
        self.fractions |= other.fractions


def _summary_of(numbers: Quantiles) -> NumberTally:
    has_fractions = (np.floor(numbers.points) != numbers.points).any()
    return NumberTally(sketch=numbers.compressed(), fractions=bool(has_fractions))


def _as_counts(points: np.ndarray, weights: np.ndarray) -> dict[float, int]:
    values = points.astype(np.int64).astype(object)
    is_fraction = np.floor(points) != points
    values[is_fraction] = points[is_fraction]
    return dict(zip(values.tolist(), weights.tolist()))


def spill_to_fit(tallies: Collection[Tally]) -> None:
    """If the tallies take too much memory together, spill the largest until half of it is free."""
    if sum(tally.nbytes() for tally in tallies) <= _TOTAL_BYTES:
        return
    for tally in tallies:
        tally.settle()
    if (total := sum(tally.nbytes() for tally in tallies)) <= _TOTAL_BYTES:
        return
    # Those that have spilled before go first, as they have no exactness to lose.
    for tally in sorted(tallies, key=lambda tally: (tally.is_exact, -tally.nbytes())):
        if total > _TOTAL_BYTES // 2 and tally.nbytes() > _SUMMARY_BYTES:
            total -= tally.nbytes()
            tally.spill()


def _clipped(value: Any) -> Any:
    return value[:_KEPT_CHARACTERS] if isinstance(value, str) else value


def _weights(counts: Mapping[Any, int]) -> np.ndarray:
    return np.fromiter(counts.values(), np.int64, len(counts))
