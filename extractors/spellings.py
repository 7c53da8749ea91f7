"""Which of the values that training saw another spelling stands for."""

import json
import unicodedata
from collections.abc import Iterable
from typing import Any

from jsonmill.columns.values import parse_decimal, plain_number

_BOOLEANS = {"false": False, "true": True}
_MOST_DIGITS = 300
#: How exports spell null. Where training never saw them, they are missing and no new value.
BLANKS = ("", "N/A", "n/a", "NULL", "null")


def tidied(text: str) -> str:
    """A string in one Unicode form, without its padding."""
    return unicodedata.normalize("NFKC", text).strip()


def folded(text: str) -> str:
    """`tidied`, and in one case.

    >>> folded(" STRASSE\\xa07 ") == folded("Straße 7")
    True
    """
    if text.isascii():
        return text.strip().lower()
    # Turkish pairs its two letters i with other capitals than English does.
    return tidied(tidied(text).casefold().replace("ı", "i").replace("i\u0307", "i"))


def as_text(value: str | float) -> str:
    """A string, or the JSON for a number or a boolean. Integers beyond all floats are alike."""
    if isinstance(value, str):
        return value
    return json.dumps(plain_number(value)) if abs(value) < 10**_MOST_DIGITS else "Infinity"


def literal(value: str | float) -> float | None:
    """The number or the boolean that a value is or spells, if any."""
    if not isinstance(value, str):
        return value
    text = folded(value)
    if (number := parse_decimal(text)) is None:
        return _BOOLEANS.get(text)
    return int(text) if text.lstrip("+-").isdigit() and len(text) < _MOST_DIGITS else number


def is_numeral(value: str | float) -> bool:
    """Whether a value is a number, or spells one."""
    return type(literal(value)) in (int, float)


class Spellings:
    """Strings, numbers and booleans, found by any spelling that is nearest to just one of them.

    >>> seen = Spellings([404, True, "Paris", "US", "us"])
    >>> [seen.find(value) for value in ("404", 1, " PARIS", "us ", "Us")]
    [404, True, 'Paris', 'us', None]
    """

    def __init__(self, seen: Iterable[Any]) -> None:
        self._exact = {(type(value) is bool, value): value for value in seen}
        self._by_form: dict[Any, Any] = {}
        self._by_case: dict[Any, Any] = {}
        self._by_literal: dict[Any, Any] = {}
        for value in self._exact.values():
            text = as_text(value)
            for table, key in (
                (self._by_form, tidied(text)),
                (self._by_case, folded(text)),
                (self._by_literal, literal(value)),
            ):
                table[key] = None if key in table else value
        self._by_literal.pop(None, None)
        #: The `folded` text of each value.
        self.texts = self._by_case.keys()
        #: The number or the boolean that each value is or spells.
        self.literals = self._by_literal.keys()

    def find(self, value: Any) -> Any:
        """The value itself if it was seen, else the one that it stands for, else None."""
        if not isinstance(value, str | int | float):
            return None
        if (type(value) is bool, value) in self._exact:
            return value
        text = as_text(value)
        if (key := folded(text)) in self._by_case:
            return self._by_form.get(tidied(text), self._by_case[key])
        meant = literal(value)
        if (found := self._by_literal.get(meant)) is None:
            return None
        if type(meant) is bool and type(literal(found)) is not bool:
            # True stands for 1 among flags, and not among amounts.
            return found if self.literals <= {0, 1} else None
        # "3.10" may be a version, and then is not "3.1".
        both_spelled = all(isinstance(each, str) and is_numeral(each) for each in (value, found))
        return None if both_spelled else found
