"""Currencies, and the units that convert to each other."""

import functools

_CODES = (
    "AED|ARS|AUD|BGN|BRL|BTC|CAD|CHF|CLP|CNY|COP|CZK|DKK|EGP|EUR|GBP|HKD|HUF|IDR|ILS|INR|JPY|KES|"
    "KRW|MXN|MYR|NGN|NOK|NZD|PHP|PKR|PLN|RMB|RON|RUB|SAR|SEK|SGD|THB|TRY|TWD|UAH|USD|VND|ZAR"
)
#: A pattern for what may stand before an amount. Any other letters there make a code.
CURRENCY = rf"[A-Z]{{0,3}}[$¢£¥฿\u20a0-\u20c0￥]|{_CODES}|(?:kr|Rs|Rp|Fr|RM|zł|S/)\.?|R(?=\s)"
SYNONYMS = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "INR": "₹", "￥": "¥"}


def _sizes(*pairs: tuple[str, float]) -> dict[str, float]:
    return {name: size for names, size in pairs for name in names.split()}


MULTIPLES = {"": 1.0} | _sizes(("k K", 1e3), ("m M mn million", 1e6), ("B bn billion", 1e9))
_TIME = _sizes(
    *(("ns", 1e-9), ("us µs μs", 1e-6), ("ms msec", 1e-3), ("s sec secs second seconds", 1)),
    *(("m min mins minute minutes", 60), ("h hr hrs hour hours", 3600), ("d day days", 86_400)),
    *(("w week weeks", 604_800), ("mo month months", 2_629_746), ("y yr year years", 31_556_952)),
)
_BYTES = _sizes(
    ("b B byte bytes", 1),
    *((f"{p}B {p.lower()}B {p.lower()}b {p}b {p}", 1e3**n) for n, p in enumerate("KMGTP", 1)),
    *((f"{p}iB {p}i", 1024**n) for n, p in enumerate("KMGTP", 1)),
)
_LENGTH = _sizes(
    *(("mm", 1e-3), ("cm", 0.01), ("m", 1), ("km", 1e3), ('in inch inches "', 0.0254)),
    *(("ft foot feet '", 0.3048), ("yd", 0.9144), ("mi mile miles", 1609.344)),
)
_MASS = _sizes(
    ("mg", 1e-3), ("g", 1), ("kg", 1e3), ("t", 1e6), ("oz", 28.3495), ("lb lbs", 453.592)
)
_VOLUME = _sizes(("ml mL", 1e-3), ("cl", 0.01), ("dl", 0.1), ("l L", 1))
_PREFIXES = {"m": 1e-3, "": 1.0, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9}
_PREFIXED = [
    {prefix + unit: size for prefix, size in _PREFIXES.items()}
    for unit in ("Hz", "W", "Wh", "V", "bps", "B/s")
]


@functools.lru_cache(maxsize=1024)
def ratio(unit: str, base: str) -> float | None:
    """How many of `base` make one `unit`, if that is known. A bare number is in the base unit.

    The pair tells what a letter means: ``m`` is minutes beside ``s``, and metres beside ``km``.
    """
    if unit in (base, ""):
        return 1.0
    for sizes in (MULTIPLES, _TIME, _BYTES, _LENGTH, _MASS, _VOLUME, *_PREFIXED):
        if unit in sizes and base in sizes:
            return sizes[unit] / sizes[base]
    return None
