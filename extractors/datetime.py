"""Points in time."""

from collections.abc import Sequence
from itertools import compress
from typing import Any, override

import attrs
import numpy as np

from jsonmill.columns.column import Column
from jsonmill.columns.times import PER_SECOND, epoch_seconds, parse_times
from jsonmill.columns.values import NUMBER, STRING, parse_decimal
from jsonmill.extractors.base import Fitter, not_fitted
from jsonmill.extractors.decoding import unscaled, where_present
from jsonmill.extractors.limits import Limits, as_limits, held, released
from jsonmill.extractors.numeric import NumberFitter, Numeric
from jsonmill.extractors.scaling import finite_or_none, placeholders, scaled
from jsonmill.extractors.spellings import tidied
from jsonmill.nodes import ArrayNode, Node
from jsonmill.nodes.buffers import Dense
from jsonmill.tree.validators import one_of

_EXPECTED = "a date or an epoch number"
# Beside later times, a smaller number is a code or a count, and no time early in 1970.
_SMALL = 1e7
#: A day, a week and a year, in seconds.
CYCLES = np.array([1, 7, 365.2425]) * 86_400


@attrs.frozen
class ExtractDatetime(Numeric):
    """A time in any usual spelling, or an epoch number, as a trend and calendar cycles.

    The seven columns are ``(t - center) * scale``, then the sines and the cosines of the time of
    day, of the week and of the year, in UTC. A string without a zone is in UTC.

    Parameters
    ----------
    unit : {"s", "ms", "us", "ns", "auto"}
        The unit of epoch numbers, and of ``t`` and `center`. With "auto" those are in seconds, each
        number is in the unit that its size suggests, and 20240102 is a date.
    center, scale : float, or None for `fit` to learn
    na_values : values that are missing
    day_first : bool, optional
        How ``"01/02/2024"`` is read. With None, a date that could be either is a mismatch.
    cycles : int
        Only the first so many cycles are given.
    limits : two floats, optional
        Past these, the trend goes on at 1/64 of its pace, so that a model does not extrapolate.

    >>> when = ExtractDatetime()
    >>> when("2024-01-02T03:04:05Z") == when("Tue, 2 Jan 2024 04:04:05 +0100") == when(1704164645)
    True
    """

    unit: str = attrs.field(default="s", validator=one_of(*PER_SECOND, "auto"))
    center: float | None = attrs.field(default=0.0, converter=finite_or_none)
    scale: float | None = attrs.field(default=1.0, converter=finite_or_none)
    na_values: tuple[Any, ...] = attrs.field(default=(), converter=placeholders)
    day_first: bool | None = attrs.field(default=None, kw_only=True)
    cycles: int = attrs.field(default=3, validator=attrs.validators.in_(range(4)), kw_only=True)
    limits: Limits = attrs.field(default=None, converter=as_limits, kw_only=True)

    @property
    def per_second(self) -> float:
        """How many units of ``t`` make a second."""
        return PER_SECOND.get(self.unit, 1.0)

    @override
    def extract(self, column: Column) -> Node:
        if self.center is None or self.scale is None:
            raise not_fitted(self, column, "center and scale")
        times, present = self.numbers(column)
        periods = CYCLES[: self.cycles]
        angles = (times[:, None] / self.per_second) % periods * (2 * np.pi / periods)
        trend = scaled(held(times, self.limits), self.center, self.scale)[:, None]
        values = np.concatenate([trend, np.sin(angles), np.cos(angles)], axis=1, dtype=np.float32)
        values *= present[:, None]
        return ArrayNode.trusted(Dense(values), present)

    @override
    def numbers(self, column: Column) -> tuple[np.ndarray, np.ndarray]:
        texts = list(set(column.values(STRING))) if STRING in column.kinds() else []
        parse = self._parsed(texts).get
        times, present = column.numbers(self.na_values, parse, _EXPECTED)
        if self.unit == "auto" and NUMBER in column.kinds():
            rows = column.positions(NUMBER)
            times[rows] = epoch_seconds(times[rows])
            if self._refuses_small:
                small = rows[present[rows] & (abs(times[rows]) < _SMALL)]
                column.reject(small, _EXPECTED)
                present[small] = False
        return times, present

    @property
    def _refuses_small(self) -> bool:
        return self.unit == "auto" and self.limits is not None and self.limits[0] > _SMALL

    def _parsed(self, texts: list[str]) -> dict[str, float]:
        """``t`` for each string that spells a time."""
        if not texts:
            return {}
        times = parse_times(texts, self.day_first) * self.per_second
        if len(others := np.flatnonzero(np.isnan(times))) and self.unit == "auto":
            numbers = np.array([parse_decimal(texts[row]) for row in others.tolist()], np.float64)
            times[others] = np.where(abs(numbers) >= _SMALL, epoch_seconds(numbers), np.nan)
        return dict(compress(zip(texts, times.tolist()), np.isfinite(times).tolist()))

    @override
    def spelling(self, value: Any) -> Any:
        if isinstance(value, str) and self._parsed([text := tidied(value)]):
            return value if text == value else text
        found = super().spelling(value)
        is_small = type(found) in (int, float) and abs(found) < _SMALL
        return None if is_small and self._refuses_small and found not in self.na_values else found

    @override
    def column_names(self) -> Sequence[str] | None:
        cycles = ("time of day", "time of week", "time of year")[: self.cycles]
        return ["trend", *(f"{wave} of {cycle}" for wave in ("sin", "cos") for cycle in cycles)]

    @override
    def restore(self, node: Any) -> list[Any]:
        assert self.center is not None and self.scale is not None
        values = node.data.astype(np.float64)
        trend = released(node.data[:, 0], self.limits, self.center, self.scale).astype(np.float32)
        seconds = np.array(unscaled(trend, self.center, self.scale), np.float64) / self.per_second
        if self.cycles:
            # The trend is good for the day, and the daily cycle for a hundredth of a second.
            time = np.arctan2(values[:, 1], values[:, 1 + self.cycles]) / (2 * np.pi) * CYCLES[0]
            seconds = np.round((seconds - time) / CYCLES[0]) * CYCLES[0] + time
        hundredths = np.round(np.clip(seconds, -1e15, 1e15) * 100)
        moments = (hundredths.astype(np.int64) * 10).astype("datetime64[ms]")
        texts = np.datetime_as_string(moments, timezone="UTC").tolist()
        return where_present([text.replace(".000", "") for text in texts], node)

    @override
    def fitter(self) -> Fitter | None:
        return NumberFitter(self) if None in (self.center, self.scale) else None

    @override
    def summary(self) -> str:
        cycles = ["trend", "day", "week", "year"][: 1 + self.cycles]
        return super().summary() if self.limits is None else f"ExtractDatetime({', '.join(cycles)})"
