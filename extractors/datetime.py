"""Points in time."""

from typing import Any, override

import attrs
import numpy as np

from jsonmill.columns.column import Column
from jsonmill.columns.values import NUMBER, STRING, parse_date
from jsonmill.extractors.base import Extractor
from jsonmill.extractors.scaling import finite, placeholders, scaled
from jsonmill.nodes import ArrayNode, Node
from jsonmill.nodes.buffers import Dense
from jsonmill.tree.validators import one_of

_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
# A day, a week and a year, in seconds.
_CYCLES = np.array([1, 7, 365.2425]) * 86_400


@attrs.frozen
class ExtractDatetime(Extractor):
    """An ISO 8601 string or an epoch number, as a trend and three calendar cycles.

    The seven columns are ``(t - center) * scale``, then the sines and the cosines of the time of
    day, of the week and of the year, in UTC. A string without a zone is in UTC.

    Parameters
    ----------
    unit : {"s", "ms", "us", "ns"}
        The unit of epoch numbers, and of ``t`` and `center`.
    center, scale : float
    na_values : values that are missing

    >>> when = ExtractDatetime()
    >>> when("2024-01-02T03:04:05Z") == when("2024-01-02 04:04:05+01:00") == when(1704164645)
    True
    """

    unit: str = attrs.field(default="s", validator=one_of(*_PER_SECOND))
    center: float = attrs.field(default=0.0, converter=finite)
    scale: float = attrs.field(default=1.0, converter=finite)
    na_values: tuple[Any, ...] = attrs.field(default=(), converter=placeholders)

    expects = (NUMBER, STRING)

    @override
    def extract(self, column: Column) -> Node:
        times, present = column.numbers(self.na_values, self._parse, "a date or an epoch number")
        angles = (times[:, None] / _PER_SECOND[self.unit]) % _CYCLES * (2 * np.pi / _CYCLES)
        values = np.empty((len(column), 7), np.float32)
        values[:, 1:4], values[:, 4:] = np.sin(angles), np.cos(angles)
        values[:, 0] = scaled(times, self.center, self.scale)
        values *= present[:, None]
        return ArrayNode.trusted(Dense(values), present)

    def _parse(self, text: str) -> float | None:
        seconds = parse_date(text)
        return None if seconds is None else seconds * _PER_SECOND[self.unit]
