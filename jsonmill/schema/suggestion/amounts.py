"""The rule for amounts, such as ``"-$1,250.00"`` and ``"7 ms"``."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from jsonmill.columns.values import NUMBER, STRING, parse_decimal
from jsonmill.extractors import ExtractAmount, ExtractCategorical, ExtractMultiple, Extractor
from jsonmill.extractors.amount import parse_amount
from jsonmill.extractors.units import CURRENCY, MULTIPLES, ratio
from jsonmill.schema.statistics.profile import Profile
from jsonmill.schema.statistics.spellings import Spelled, may_spell, spelled, strings_of
from jsonmill.schema.suggestion.numbers import binned_number, scalar, with_bins
from jsonmill.schema.suggestion.strings import is_small_set
from jsonmill.schema.suggestion.suggester import Suggester

#: With more units than this that do not convert, the strings are codes, or counts of things.
_MOST_UNITS = 16
#: Fewer that repeat, such as "1H" and "2H", are categories.
_LEAST_AMOUNTS = 6
#: Fewer numbers may all have three decimals by chance.
_LEAST_POINTED = 30
_ENDS_IN_CURRENCY = re.compile(rf"[0-9]\s?(?:{CURRENCY})$")
_THOUSANDS = re.compile(r"[^0-9.]*[1-9][0-9]{0,2}\.[0-9]{3}[^0-9]*")


class Amounts(NamedTuple):
    """The amounts at a path, and the extractor that reads them, as yet without their scale."""

    spelled: Spelled
    reader: ExtractAmount
    reason: str


def amount(schema: Profile, suggest: Suggester) -> Extractor | None:
    """Numbers with a currency, a unit or separators."""
    if (amounts := schema.once(amounts_at)) is None:
        return None
    found = amounts.spelled
    number = scalar(Spelled(found.values))
    if binned_number in suggest.rules:
        number = with_bins(number, Spelled(found.values), suggest)
    extractor: Extractor = amounts.reader.evolve(number=number.because(""), na_values=found.others)
    names = strings_of(schema).keys() - set(found.placeholders) if is_small_set(schema) else ()
    if names or found.may_stray:
        others = ExtractCategorical(sorted(names or found.strays), found.placeholders)
        extractor = ExtractMultiple({"category": others, "amount": extractor})
    return extractor.because(amounts.reason)


def amounts_at(schema: Profile) -> Amounts | None:
    """The amounts at a path, if it holds little else, and not all are plain numbers."""
    if STRING not in schema.types or not may_spell(schema, _numbers):
        return None
    counts = strings_of(schema)
    if len(counts) < _LEAST_AMOUNTS and is_small_set(schema):
        return None
    points_group = _points_group(counts)
    if not points_group and not any(parse_decimal(t) is None and parse_amount(t) for t in counts):
        return None
    point, comma = ([parse_amount(text, mark) for text in counts] for mark in ".,")
    marks = Counter(a.decimal for a, b in zip(point, comma) if a and a == b)
    decimal, parsed = (",", comma) if marks[","] > marks["."] or points_group else (".", point)
    units = Counter[str]()
    for each, count in zip(parsed, counts.values()):
        if each:
            units[each.unit] += count
    if NUMBER in schema.types:
        units[""] += schema.types[NUMBER]
    base = _base(units)
    apart = sorted(unit for unit in units if ratio(unit, base) is None)
    if len(apart) > _MOST_UNITS:
        return None
    unit = ExtractCategorical(sorted(filter(None, units))) if apart else None
    reader = ExtractAmount(decimal=decimal, base=base, unit=unit)
    numbers = np.array([each and reader.converted(each) for each in parsed], np.float64)
    if not (found := spelled(schema, numbers, schema.numbers)):
        return None
    named = " in several units" if apart else f" in {base}" * bool(base)
    guess = " (a guess: no value shows it)" * (not marks)
    is_told = decimal == "," or (
        guess and any(a and b and a.number != b.number for a, b in zip(point, comma))
    )
    mark = f", with {decimal!r} as the decimal mark{guess}" * bool(is_told)
    return Amounts(found, reader, f"amounts{named}{mark}, read as signed numbers")


def _points_group(texts: Collection[str]) -> bool:
    """Whether points mark thousands: each has three digits behind it, and small numbers have none.

    Decimals would be padded in all numbers or in none. A price like "23.250 €" has no thousandths.
    """
    if not all(_THOUSANDS.fullmatch(text) for text in texts if "." in text):
        return False
    pointed = [each for text in texts if "." in text and (each := parse_amount(text))]
    if len(pointed) < _LEAST_POINTED:
        return False
    whole = [each for text in texts if "." not in text and (each := parse_amount(text))]
    if len({each.unit for each in (*pointed, *whole)}) > 1:
        return False
    if whole:
        hundreds = sum(100 <= abs(each.number) < 1000 for each in whole)
        return hundreds >= max(3, len(whole) / 2)
    is_price = all(_ENDS_IN_CURRENCY.search(text) for text in texts if "." in text)
    return is_price and any(abs(each.number) >= 10 for each in pointed)


def _numbers(texts: Sequence[str]) -> np.ndarray:
    return np.array([each and each.number for each in map(parse_amount, texts)], np.float64)


def _base(units: Counter[str]) -> str:
    """The commonest unit; or none, for such as ``"950"`` beside ``"1.2k"``."""
    if len(units) > 1 and units.keys() <= MULTIPLES.keys() and units.keys() != {"", "m"}:
        return ""
    return max(sorted(filter(None, units)), key=units.__getitem__, default="")
