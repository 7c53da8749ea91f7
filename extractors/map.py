"""Objects whose keys are data."""

from collections.abc import Iterable, Iterator
from typing import override

import attrs

from jsonmill.columns.column import Column
from jsonmill.columns.values import OBJECT, key_text
from jsonmill.extractors.base import Container, Extractor, checked
from jsonmill.extractors.categorical import ExtractCategorical
from jsonmill.nodes import BagNode, Node, ProductNode
from jsonmill.tree.paths import VALUES, Step


def _as_keys(keys: Iterable[str]) -> tuple[str, ...]:
    return (keys,) if isinstance(keys, str) else tuple(sorted(set(map(key_text, keys))))


@attrs.frozen
class ExtractMap(Container):
    """An object whose keys are data, as a `BagNode` with a ``key`` and a ``value`` for each entry.

    Entries are sorted by key. The keys in `exclude` are not read.

    >>> from jsonmill import ExtractScalar, ExtractString
    >>> ExtractMap(ExtractString(), ExtractScalar()).batch([{"u1": 3, "u7": 4}, {}]).lengths
    array([2, 0])
    """

    key: Extractor = attrs.field(converter=checked)
    value: Extractor = attrs.field(converter=checked)
    exclude: tuple[str, ...] = attrs.field(default=(), converter=_as_keys)

    expects = (OBJECT,)

    @override
    def extract(self, column: Column) -> Node:
        keys, values, offsets = column.entries(self.exclude, by_key=True)
        children = {"key": self.key.apply(keys), "value": self.value.apply(values)}
        return BagNode.trusted(ProductNode.trusted(children, len(keys)), offsets)

    @override
    def step(self, name: str) -> Step | None:
        return VALUES if name == "value" else None

    @override
    def follow(self, step: Step) -> Iterator[tuple[str, bool]]:
        if step is VALUES or (isinstance(step, str) and step not in self.exclude):
            yield "value", True

    def with_field(self, key: str, child: Extractor) -> Extractor:
        """This map, with one key read as a field beside it."""
        from jsonmill.extractors.dict import ExtractDict

        return ExtractDict({key: child}, rest=self).because(self.reason)

    @override
    def knows(self, key: str) -> bool | None:
        if key in self.exclude:
            return True
        return key in self.key.categories if isinstance(self.key, ExtractCategorical) else None

    @override
    def excluding(self, key: str) -> ExtractMap:
        return self.evolve(exclude=(*self.exclude, key))
