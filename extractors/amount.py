"""Amounts as people write them: with a sign, a currency, a unit and separators."""

import math
import re
from itertools import pairwise
from typing import Any, NamedTuple, override

import attrs
import numpy as np

from jsonmill.columns.column import Column
from jsonmill.columns.values import NUMBER, STRING
from jsonmill.extractors.base import Extractor, checked
from jsonmill.extractors.respelling import Leaf
from jsonmill.extractors.scalar import ExtractScalar
from jsonmill.extractors.scaling import placeholders
from jsonmill.extractors.units import CURRENCY, MULTIPLES, SYNONYMS, ratio
from jsonmill.nodes import Node, ProductNode
from jsonmill.tree.validators import one_of

_SIGN = "[-+\u2212\u2013]"
_SPACES = "'\u2019 \xa0\u202f\u2009"
_AMOUNT = re.compile(
    rf"""\s*[~≈]?(?P<before>\(?{_SIGN}?\s?(?P<currency>{CURRENCY}|%)?\s*\(?{_SIGN}?)
    (?P<digits>[.,]?[0-9](?:[0-9.,{_SPACES}]*[0-9])?)(?P<exponent>[eE][+-]?[0-9]+)?
    (?:[.,][-\u2013])?(?P<closed>\))?
    \s*(?:(?P<unit>{CURRENCY}|[%‰"']|°?[^\W\d_]{{1,12}}(?:[/ ][^\W\d_]{{1,8}})?|°
    |(?(currency)/[^\W\d_]{{1,8}}|(?!))|[ck]?m[23])\.?)?
    (?P<after>\s?[-)])?\s*""",
    re.VERBOSE,
)
_PART = re.compile(r"""([0-9]+(?:\.[0-9]+)?) ?([a-zµ]+|['"]) ?""")
_ISO_DURATION = re.compile(r"P([0-9]+D)?T([0-9.HMS]+)")
# Groups of two are India's. A leading zero shows a code, as in "007".
_DIGITS = {
    point: re.compile(
        rf"(?:0|[1-9][0-9]*|[1-9][0-9]{{0,2}}(?:[{group}{_SPACES}][0-9]{{2,3}})*"
        rf"[{group}{_SPACES}][0-9]{{3}})?(?:[{point}][0-9]+)?"
    )
    for point, group in (".,", ",.")
}
_PLAIN = {point: str.maketrans(point, ".", group + _SPACES) for point, group in (".,", ",.")}


class Amount(NamedTuple):
    """A number in some unit, and the decimal mark that it was read with."""

    number: float
    unit: str
    decimal: str


def parse_amount(text: str, decimal: str = ".") -> Amount | None:
    """The amount that a string spells, if any. `decimal` decides only where both marks would do.

    >>> parse_amount("($1,250.00)"), parse_amount("1.250,5 ms")
    (Amount(number=-1250.0, unit='$', decimal='.'), Amount(number=1250.5, unit='ms', decimal=','))
    """
    if len(text) > 48:
        return None
    return _in_one_unit(text, decimal) or _in_parts(text.strip(), decimal)


def _in_one_unit(text: str, decimal: str) -> Amount | None:
    if not (found := _AMOUNT.fullmatch(text)):
        return None
    before, currency, digits, exponent, closed, unit, after = found.groups("")
    if not _DIGITS[decimal].fullmatch(digits):
        decimal = ".,".replace(decimal, "")
        if not _DIGITS[decimal].fullmatch(digits):
            return None
    if before.count("(") != (closed + after).count(")"):
        return None
    number = float(digits.translate(_PLAIN[decimal]) + exponent)
    if after or closed or before.replace(currency, "").strip("+ \xa0"):
        number = -number
    if currency and unit in MULTIPLES:
        number, unit = number * MULTIPLES[unit], ""
    unit = f"{SYNONYMS.get(currency, currency)} {SYNONYMS.get(unit, unit)}".strip()
    return Amount(number, unit, decimal) if math.isfinite(number) else None


def _in_parts(text: str, decimal: str) -> Amount | None:
    """An amount in falling units, such as ``"1h30m"``, ``"PT90S"`` or ``"5 ft 10 in"``."""
    if iso := _ISO_DURATION.fullmatch(text):
        text = "".join(iso.groups("")).lower()
    if len(parts := _PART.findall(text)) < (1 if iso else 2) or _PART.sub("", text):
        return None
    numbers, units = zip(*parts)
    if not all((ratio(larger, smaller) or 0) > 1 for larger, smaller in pairwise(units)):
        return None
    total = sum(float(n) * (ratio(unit, units[-1]) or 0) for n, unit in zip(numbers, units))
    return Amount(total, units[-1], decimal)


@attrs.frozen
class ExtractAmount(Leaf):
    """The signed number in a string such as ``"-$1,250.00"`` or ``"7 ms"``, read by `number`.

    Parameters
    ----------
    number : extractor
    decimal : {".", ","}
        The decimal mark, where a string such as ``"1,250"`` could have either.
    base : str, optional
        The unit of the number. Other units of time, size, length or mass are converted to it, and
        any other is a mismatch. With None, all units are taken as they come.
    unit : extractor, optional
        Reads the unit, as a second child. Then no unit is a mismatch.
    na_values : values that are missing

    >>> ExtractAmount(base="ms").batch(["7 ms", "1.5s", 3]).to_dense().tolist()
    [[7.0], [1500.0], [3.0]]
    """

    number: Extractor = attrs.field(factory=ExtractScalar, converter=checked)
    decimal: str = attrs.field(default=".", validator=one_of(".", ","))
    base: str | None = None
    unit: Extractor | None = attrs.field(default=None, converter=attrs.converters.optional(checked))
    na_values: tuple[Any, ...] = attrs.field(default=(), converter=placeholders)

    expects = (NUMBER, STRING)

    @override
    def extract(self, column: Column) -> Node:
        units: dict[str, str] = {}

        def parse(text: str) -> float | None:
            if (amount := parse_amount(text, self.decimal)) is None:
                return None
            units[text] = amount.unit
            return self.converted(amount)

        expected = f"an amount in {self.base}" if self.base else "an amount"
        numbers, present = column.numbers(self.na_values, parse, expected)
        node = self.number.apply(column.derive(np.where(present, numbers, np.nan).tolist()))
        if self.unit is None:
            return node
        spelled = column.derive([units.get(text) or None for text in column.only(STRING).to_list()])
        return ProductNode.trusted({"number": node, "unit": self.unit.apply(spelled)}, len(column))

    def converted(self, amount: Amount) -> float | None:
        """The number of an amount in the base unit, or None if it is not read."""
        factor = 1.0 if self.base is None else ratio(amount.unit, self.base)
        if factor is None:
            return None if self.unit is None else amount.number
        return amount.number * factor

    @override
    def restore(self, node: Any) -> list[Any]:
        return self.number.restore(node if self.unit is None else node.children["number"])

    @override
    def summary(self) -> str:
        shown = [repr(self.base)] * bool(self.base) + ["decimal comma"] * (self.decimal == ",")
        return "ExtractAmount" + (f"({', '.join(shown)})" if shown else "")
