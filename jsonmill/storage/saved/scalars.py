"""The single values of the standard library that JSON lacks: times, decimals and bytes."""

import datetime
import decimal
import zoneinfo
from collections.abc import Callable
from typing import Any


def describe_scalar(value: Any) -> tuple[str, dict[str, Any]] | None:
    """The tag and the parts from which `SCALARS` makes a value again, if it is of such a type."""
    match type(value):
        case datetime.date:
            return "date", {"iso": value.isoformat()}
        case datetime.datetime | datetime.time:
            zone = getattr(value.tzinfo, "key", None)
            return type(value).__name__, {
                "iso": value.isoformat(),
                "zone": zone,
                "fold": value.fold,
            }
        case datetime.timedelta:
            return "timedelta", {"parts": [value.days, value.seconds, value.microseconds]}
        case decimal.Decimal:
            return "decimal", {"text": str(value)}
    return ("bytes", {"hex": value.hex()}) if type(value) is bytes else None


def _timed(kind: Any) -> Callable[..., Any]:
    def make(iso: str, zone: str | None, fold: int) -> Any:
        value = kind.fromisoformat(iso)
        return value.replace(tzinfo=zoneinfo.ZoneInfo(zone) if zone else value.tzinfo, fold=fold)

    return make


SCALARS: dict[str, Callable[..., Any]] = {
    "date": lambda iso: datetime.date.fromisoformat(iso),
    "datetime": _timed(datetime.datetime),
    "time": _timed(datetime.time),
    "timedelta": lambda parts: datetime.timedelta(*parts),
    "decimal": lambda text: decimal.Decimal(text),
    "bytes": lambda hex: bytes.fromhex(hex),
}
