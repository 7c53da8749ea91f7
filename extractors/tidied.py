"""Strings, brought into the form that all of training had."""

import functools
import unicodedata
from collections.abc import Callable, Collection
from typing import Any, Final, override

import attrs

from jsonmill.columns.column import Column
from jsonmill.columns.values import STRING
from jsonmill.extractors.base import Extractor, checked
from jsonmill.extractors.respelling import Leaf
from jsonmill.extractors.scaling import placeholders
from jsonmill.extractors.string import ExtractString
from jsonmill.nodes import Node
from jsonmill.tree.validators import one_of

_UNICODE_FORMS: Final = ("NFKC", "NFC", "NFD")
_CASES = ("lower", "upper", "title")
_FORMS: dict[str, Callable[[str], str]] = {
    **{name: functools.partial(unicodedata.normalize, name) for name in _UNICODE_FORMS},
    **{name: getattr(str, name) for name in ("strip", *_CASES)},
}


def forms_of(texts: Collection[str]) -> list[str]:
    """The Unicode form, the padding and the case that all of some strings have, if they do."""

    def is_kept(name: str) -> bool:
        return all(_FORMS[name](text) == text for text in texts)

    found = (next(filter(is_kept, names), None) for names in (_UNICODE_FORMS, ["strip"], _CASES))
    return [name for name in found if name]


@attrs.frozen
class ExtractTidied(Leaf):
    """A string in some `forms`, read by `text`. Hashes cannot look up another spelling.

    The forms are "NFKC", "NFC", "NFD", "strip", "lower", "upper" and "title", applied in order.

    >>> names = ExtractTidied(forms=["strip", "lower"])
    >>> names(" Ada") == names("ada")
    True
    """

    text: Extractor = attrs.field(factory=ExtractString, converter=checked)
    forms: tuple[str, ...] = attrs.field(
        default=("NFKC", "strip", "lower"),
        converter=placeholders,
        validator=attrs.validators.deep_iterable(one_of(*_FORMS)),
    )

    expects = (STRING,)

    @override
    def extract(self, column: Column) -> Node:
        column.expect((STRING,), "a string")
        texts = column.only(STRING).to_list()
        distinct = tidy = list(filter(None, set(texts)))
        for name in self.forms:
            tidy = list(map(_FORMS[name], tidy))
        if tidy != distinct:
            texts = list(map(dict(zip(distinct, tidy)).get, texts, texts, strict=False))
        return self.text.apply(column.derive(texts))

    @override
    def restore(self, node: Any) -> list[Any]:
        return self.text.restore(node)

    @override
    def summary(self) -> str:
        return f"ExtractTidied({', '.join(self.forms)})"
