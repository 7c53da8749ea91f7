"""Points in time."""

from collections.abc import Sequence
from typing import Any, override

import attrs
import numpy as np

from jsonmill.columns.column import Column
from jsonmill.columns.values import parse_date
from jsonmill.extractors.base import Fitter, not_fitted
from jsonmill.extractors.decoding import unscaled, where_present
from jsonmill.extractors.numeric import NumberFitter, Numeric
from jsonmill.extractors.scaling import finite_or_none, placeholders, scaled
from jsonmill.extractors.spellings import tidied
from jsonmill.nodes import ArrayNode, Node
from jsonmill.nodes.buffers import Dense
from jsonmill.tree.validators import one_of

_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
# A day, a week and a year, in seconds.
_CYCLES = np.array([1, 7, 365.2425]) * 86_400


@attrs.frozen
class ExtractDatetime(Numeric):
    """An ISO 8601 string or an epoch number, as a trend and three calendar cycles.

    The seven columns are ``(t - center) * scale``, then the sines and the cosines of the time of
    day, of the week and of the year, in UTC. A string without a zone is in UTC.

    Parameters
    ----------
    unit : {"s", "ms", "us", "ns"}
        The unit of epoch numbers, and of ``t`` and `center`.
    center, scale : float, or None for `fit` to learn
    na_values : values that are missing

    >>> when = ExtractDatetime()
    >>> when("2024-01-02T03:04:05Z") == when("2024-01-02 04:04:05+01:00") == when(1704164645)
    True
    """

    unit: str = attrs.field(default="s", validator=one_of(*_PER_SECOND))
    center: float | None = attrs.field(default=0.0, converter=finite_or_none)
    scale: float | None = attrs.field(default=1.0, converter=finite_or_none)
    na_values: tuple[Any, ...] = attrs.field(default=(), converter=placeholders)

    @override
    def extract(self, column: Column) -> Node:
        if self.center is None or self.scale is None:
            raise not_fitted(self, column, "center and scale")
        times, present = self.numbers(column)
        angles = (times[:, None] / _PER_SECOND[self.unit]) % _CYCLES * (2 * np.pi / _CYCLES)
        values = np.empty((len(column), 7), np.float32)
        values[:, 1:4], values[:, 4:] = np.sin(angles), np.cos(angles)
        values[:, 0] = scaled(times, self.center, self.scale)
        values *= present[:, None]
        return ArrayNode.trusted(Dense(values), present)

    @override
    def numbers(self, column: Column) -> tuple[np.ndarray, np.ndarray]:
        return column.numbers(self.na_values, self._parse, "a date or an epoch number")

    @override
    def spelling(self, value: Any) -> Any:
        if isinstance(value, str) and self._parse(text := tidied(value).upper()) is not None:
            return value if text == value else text
        return super().spelling(value)

    @override
    def column_names(self) -> Sequence[str] | None:
        cycles = ("time of day", "time of week", "time of year")
        return ["trend", *(f"{wave} of {cycle}" for wave in ("sin", "cos") for cycle in cycles)]

    @override
    def restore(self, node: Any) -> list[Any]:
        values = node.data.astype(np.float64)
        trend = np.array(unscaled(node.data[:, 0], self.center, self.scale), np.float64)
        # The trend is good for the day, and the daily cycle for a hundredth of a second.
        time = np.arctan2(values[:, 1], values[:, 4]) / (2 * np.pi) * _CYCLES[0]
        days = np.round((trend / _PER_SECOND[self.unit] - time) / _CYCLES[0])
        hundredths = np.round(np.clip(days * _CYCLES[0] + time, -1e15, 1e15) * 100)
        moments = (hundredths.astype(np.int64) * 10).astype("datetime64[ms]")
        texts = np.datetime_as_string(moments, timezone="UTC").tolist()
        return where_present([text.replace(".000", "") for text in texts], node)

    @override
    def fitter(self) -> Fitter | None:
        return NumberFitter(self) if None in (self.center, self.scale) else None

    def _parse(self, text: str) -> float | None:
        seconds = parse_date(text)
        return None if seconds is None else seconds * _PER_SECOND[self.unit]
