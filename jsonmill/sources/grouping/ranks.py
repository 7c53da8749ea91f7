"""Times and numbers, as columns that sort exactly as they do.

Whether numbers are times, and whether the day comes first, only all the rows can show. So each
reading is stored, and one is chosen at the end.
"""

import contextlib
from typing import Any

import attrs
import numpy as np
import pyarrow as pa

from jsonmill.columns.column import Column
from jsonmill.columns.times import are_recent, epoch_seconds, parse_times
from jsonmill.columns.values import NUMBER, STRING, parse_decimal, to_floats
from jsonmill.tree.errors import ReadError, brief
from jsonmill.tree.paths import Path, format_path

# A float cannot hold 64 bits, so `rest` completes a number, and `nanos` a count of microseconds.
_READINGS = ("number", "rest", "month_first", "day_first", "nanos")
_NANOSECONDS = 10**17


@attrs.define
class Ranks:
    """What the values at one path have shown so far."""

    path: Path
    #: How many values are numbers, and how many of those could be times.
    numbers: int = 0
    recent: int = 0
    #: Whether some value spells a time.
    has_times: bool = False
    #: How many more dates can be read with the day first, and one that both orders can read.
    day_first_lead: int = 0
    ambiguous: str | None = None
    example: Any = None

    def read(self, column: Column) -> dict[str, np.ndarray]:
        """Each reading of each value, with NaN where there is none."""
        readings = {name: np.full(len(column), np.nan) for name in _READINGS}
        readings["rest"][:] = readings["nanos"][:] = 0
        if self.example is None:
            self.example = next((each for each in column.to_list() if each is not None), None)
        if STRING in column.kinds():
            self._read_strings(column.values(STRING), column.positions(STRING), readings)
        if NUMBER in column.kinds():
            self._read_numbers(column.values(NUMBER), column.positions(NUMBER), readings)
        return readings

    def _read_numbers(self, values: list[Any], rows: np.ndarray, into: dict[str, Any]) -> None:
        numbers = into["number"][rows] = to_floats(values)
        seconds = epoch_seconds(numbers)
        self.numbers += len(numbers)
        self.recent += int(are_recent(seconds).sum())
        into["month_first"][rows] = np.round(seconds * 1e6)
        if len(long := np.flatnonzero(np.abs(numbers) >= 2**53)):
            exact = _integers(np.array(values, object)[long])
            into["rest"][rows[long]] = exact - _integers(numbers[long])
            fine = (exact >= _NANOSECONDS) & (exact < 2**63)
            into["month_first"][rows[long[fine]]] = exact[fine] // 1000
            into["nanos"][rows[long[fine]]] = exact[fine] % 1000
        into["day_first"][rows] = into["month_first"][rows]

    def _read_strings(self, texts: list[str], rows: np.ndarray, into: dict[str, Any]) -> None:
        if (nanoseconds := _iso_nanoseconds(texts)) is not None:
            self.has_times = True
            into["month_first"][rows] = into["day_first"][rows] = nanoseconds // 1000
            into["nanos"][rows] = nanoseconds % 1000
            return
        codes: dict[str, int] = {}
        which = np.array([codes.setdefault(text, len(codes)) for text in texts])
        distinct = list(codes)
        numbers = np.array(list(map(_number_in, distinct)), object)
        is_number = np.not_equal(numbers, None)  # type: ignore[call-overload]
        if (chosen := is_number[which]).any():
            self._read_numbers(numbers[which[chosen]].tolist(), rows[chosen], into)
        distinct = ["" if skip else text for text, skip in zip(distinct, is_number)]
        month_first, day_first = parse_times(distinct, False), parse_times(distinct, True)
        self.has_times |= not (np.isnan(month_first) & np.isnan(day_first)).all()
        self.day_first_lead += np.isnan(month_first).sum() - np.isnan(day_first).sum()
        for code in np.flatnonzero(np.abs(month_first - day_first) > 0)[:1]:
            self.ambiguous = self.ambiguous or distinct[code]
        for name, seconds in (("month_first", month_first), ("day_first", day_first)):
            into[name][rows[~chosen]] = np.round(seconds[which[~chosen]] * 1e6)

    def chosen(self, *others: Ranks) -> tuple[str, str]:
        """The two readings to sort by, given the other values that these are compared with."""
        where, together = format_path(self.path), (self, *others)
        if not (self.numbers or self.has_times):
            raise ReadError(f"{where} holds no times or numbers, but {brief(self.example)}")
        # Two tables may count in different units, which a placeholder such as 0 must not hide.
        share = 0.5 if others else 1
        are_epochs = all(each.recent >= share * each.numbers for each in together)
        if not (are_epochs or any(each.has_times for each in together)):
            return "number", "rest"
        if others and not (self.has_times or self.recent):
            raise ReadError(
                f"{where} holds numbers such as {brief(self.example)}, which do not seem to be "
                "times, and is compared with times; write them as in 2024-01-31"
            )
        lead = self.day_first_lead or sum(each.day_first_lead for each in others)
        if self.ambiguous and not lead:
            raise ReadError(
                f"nothing at {where} shows whether the day or the month comes first in "
                f"{brief(self.ambiguous)}; write the dates as in 2024-01-31"
            )
        return "day_first" if lead > 0 else "month_first", "nanos"


_integers: Any = np.frompyfunc(int, 1, 1)


def _number_in(text: str) -> int | float | None:
    if (number := parse_decimal(text)) is None or not np.isfinite(number):
        return None
    return int(text) if text.lstrip("+-").isdigit() else number


def _iso_nanoseconds(texts: list[str]) -> np.ndarray | None:
    """The usual case, in one call: ISO 8601, all with a zone or all without."""
    for zone in ("UTC", None):
        with contextlib.suppress(pa.ArrowInvalid, UnicodeError):
            # Arrow is slow to refuse many strings, so one is tried first.
            pa.array(texts[:1]).cast(type_ := pa.timestamp("ns", zone))
            return pa.array(texts, pa.large_string()).cast(type_).cast(pa.int64()).to_numpy()
    return None
