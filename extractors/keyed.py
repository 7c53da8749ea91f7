"""Objects: with fixed keys, with keys that are data, or with both."""

import functools
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, override

import attrs
import numpy as np

from jsonmill.columns.column import Column
from jsonmill.columns.values import OBJECT, key_text
from jsonmill.extractors.base import Extractor, checked, checked_children
from jsonmill.extractors.categorical import ExtractCategorical
from jsonmill.extractors.decoding import UNSEEN, in_bags, where_present
from jsonmill.extractors.presence import ExtractPresence
from jsonmill.extractors.respelling import Container
from jsonmill.nodes import BagNode, Node, ProductNode
from jsonmill.tree.paths import VALUES, Step
from jsonmill.tree.validators import instance_of

_PRESENCE = ExtractPresence()


def key_hash(key: str) -> int:
    """Sixteen bits: enough to catch most slips, and too few to give a key away."""
    return zlib.crc32(key.encode("utf-8", "surrogatepass")) >> 16


def _as_keys(keys: Iterable[str]) -> tuple[str, ...]:
    return (keys,) if isinstance(keys, str) else tuple(sorted(set(map(key_text, keys))))


@attrs.frozen
class ExtractMap(Container):
    """An object whose keys are data, as a `BagNode` with a ``key`` and a ``value`` for each entry.

    Entries are sorted by key. The keys in `exclude` are not read. `key_hashes` holds the
    `key_hash` of the keys that were seen, so that `drop` can tell a slip from a key.

    >>> from jsonmill import ExtractScalar, ExtractString
    >>> ExtractMap(ExtractString(), ExtractScalar()).batch([{"u1": 3, "u7": 4}, {}]).lengths
    array([2, 0])
    """

    key: Extractor = attrs.field(converter=checked)
    value: Extractor = attrs.field(converter=checked)
    exclude: tuple[str, ...] = attrs.field(default=(), converter=_as_keys)
    key_hashes: np.ndarray | None = attrs.field(default=None, eq=False, kw_only=True)

    expects = (OBJECT,)

    @override
    def extract(self, column: Column) -> Node:
        keys, values, offsets = self.fitting(column).entries(self.exclude, by_key=True)
        children = {"key": self.key.apply(keys), "value": self.value.apply(values)}
        entries = ProductNode.trusted(children, len(keys))
        if column.keep_input:
            entries.metadata = [{key: value} for key, value in zip(keys.inputs(), values.inputs())]
        return BagNode.trusted(entries, offsets)

    @override
    def restore(self, node: Any) -> list[Any]:
        keys = in_bags(node, lambda entries: self.key.restore(entries["key"]))
        values = in_bags(node, lambda entries: self.value.restore(entries["value"]))
        return [dict(zip(_told_apart(each), held)) for each, held in zip(keys, values)]

    @override
    def step(self, name: str) -> Step | None:
        return VALUES if name == "value" else None

    @override
    def follow(self, step: Step) -> Iterator[tuple[str, bool]]:
        if step is VALUES or (isinstance(step, str) and step not in self.exclude):
            yield "value", True

    def with_field(self, key: str, child: Extractor) -> Extractor:
        """This map, with one key read as a field beside it."""
        return ExtractDict({key: child}, rest=self).because(self.reason)

    def singling_out(self, step: Step) -> Extractor | None:
        """This map, with one of its keys read by a child of its own."""
        is_read = isinstance(step, str) and step not in self.exclude
        return self.with_field(str(step), self.value) if is_read else None

    def keeping(self, children: Mapping[str, Extractor]) -> ExtractMap:
        """This map, with what is kept of its values. Its keys stay."""
        return self.evolve(value=children["value"])

    @override
    def knows(self, key: str) -> bool | None:
        if key in self.exclude:
            return True
        if self.key_hashes is not None:
            return None if key_hash(key) in self.key_hashes else False
        known = self.key.categories if isinstance(self.key, ExtractCategorical) else None
        return None if known is None else key in known

    @override
    def excluding(self, key: str) -> ExtractMap:
        return self.evolve(exclude=(*self.exclude, key))


def _told_apart(keys: list[Any]) -> Iterator[str]:
    """Restored keys, numbered where they repeat, so that no entry is lost."""
    counts = Counter[str]()
    for key in (UNSEEN if each is None else key_text(each) for each in keys):
        counts[key] += 1
        yield key if counts[key] == 1 else f"{key} {counts[key]}"


def _as_reasons(reasons: Mapping[str, str]) -> dict[str, str]:
    return dict(reasons)


@attrs.frozen
class ExtractDict(Container):
    """An object, as a `ProductNode` with a child for each field. An absent key is missing.

    Parameters
    ----------
    fields : mapping of key to extractor
    rest : ExtractMap, optional
        Reads the other keys, as the child ``"*"``. Without it they are ignored.
    omitted : mapping of key to reason, optional
        Keys that are known and left out. `rest` excludes them.
    rest_omitted : str, optional
        Why the other keys are left out, if a map used to read them.
    presence : bool
        Adds the child ``"{}"``, which tells an empty object from an absent one.

    >>> from jsonmill import ExtractScalar
    >>> ExtractDict({"age": ExtractScalar()}).batch([{"age": 30}, {}])
    ProductNode(2 × product)
    └─ age: ArrayNode(2 × 1 number), 1 missing
    """

    fields: dict[str, Extractor] = attrs.field(converter=checked_children)
    rest: ExtractMap | None = attrs.field(
        default=None, validator=attrs.validators.optional(instance_of(ExtractMap))
    )
    omitted: dict[str, str] = attrs.field(
        factory=dict, converter=_as_reasons, eq=False, kw_only=True
    )
    rest_omitted: str = attrs.field(default="", eq=False, kw_only=True)
    presence: bool = attrs.field(default=False, kw_only=True)

    expects = (OBJECT,)

    def __attrs_post_init__(self) -> None:
        # A map that is added later must not read back what was left out.
        if self.rest is not None and (keys := self.omitted.keys() - set(self.rest.exclude)):
            object.__setattr__(self, "rest", self.rest.evolve(exclude={*self.rest.exclude, *keys}))

    @override
    def extract(self, column: Column) -> Node:
        column, fields, children = self.fitting(column), self.fields, {}
        for (key, child), values in zip(fields.items(), column.fields(fields)):
            children[key] = child.apply(values)
        if self.rest is not None:
            children[self._rest_name] = self._other_keys.apply(column.only(OBJECT))
        if self.presence:
            children[self._presence_name] = _PRESENCE.apply(column.only(OBJECT))
        return ProductNode.trusted(children, len(column))

    @override
    def restore(self, node: Any) -> list[Any]:
        objects: list[dict[str, Any]] = [{} for _ in range(len(node))]
        for key, child in self.fields.items():
            for each, value in zip(objects, child.restore(node.children[key])):
                if value is not None and (value != {} or getattr(child, "presence", False)):
                    each[key] = value
        if self.rest is not None:
            others = self.rest.restore(node.children[self._rest_name])
            objects = [each | rest for each, rest in zip(objects, others)]
        if self.presence:
            return where_present(objects, node.children[self._presence_name])
        return objects

    @functools.cached_property
    def _rest_name(self) -> str:
        return self._free_name("*")

    @functools.cached_property
    def _presence_name(self) -> str:
        return self._free_name("{}")

    def _free_name(self, name: str) -> str:
        while name in self.fields:
            name += "*"
        return name

    @functools.cached_property
    def _other_keys(self) -> ExtractMap:
        assert self.rest is not None
        return self.rest.evolve(exclude={*self.rest.exclude, *self.fields})

    @functools.cached_property
    def _known_keys(self) -> Collection[str] | None:
        is_closed = self.fields and self.rest is None and not self.rest_omitted
        return {**self.fields, **self.omitted} if is_closed else None

    @override
    def known_keys(self) -> Collection[str] | None:
        return self._known_keys

    @override
    def branches(self) -> Mapping[str, Extractor]:
        found = self.fields if self.rest is None else {**self.fields, self._rest_name: self.rest}
        return {**found, self._presence_name: _PRESENCE} if self.presence else found

    @override
    def with_children(self, children: Mapping[str, Extractor]) -> ExtractDict:
        fields = {key: children[key] for key in self.fields}
        return self.evolve(fields=fields, rest=children.get(self._rest_name))

    @override
    def step(self, name: str) -> Step | None:
        return name if name in self.fields else None

    @override
    def follow(self, step: Step) -> Iterator[tuple[str, bool]]:
        if isinstance(step, str) and step in self.fields:
            yield step, True
        elif self.rest is not None:
            yield self._rest_name, False

    def with_field(self, key: str, child: Extractor) -> ExtractDict:
        """This extractor, reading a key as a field with another extractor."""
        omitted = {other: why for other, why in self.omitted.items() if other != key}
        rest = self.rest and self.rest.evolve(exclude=set(self.rest.exclude) - {key})
        return self.evolve(fields={**self.fields, key: child}, rest=rest, omitted=omitted)

    def singling_out(self, step: Step) -> Extractor | None:
        """This extractor, with a key of its map read as a field."""
        if self.rest is None or not isinstance(step, str) or step in self._other_keys.exclude:
            return None
        return self.with_field(step, self.rest.value)

    def keeping(self, children: Mapping[str, Extractor]) -> ExtractDict:
        """This extractor with only these children."""
        return self.evolve(
            fields={key: children[key] for key in self.fields if key in children},
            rest=(rest := children.get(self._rest_name)),
            omitted=self.omitted | {key: "not kept" for key in self.fields if key not in children},
            rest_omitted="not kept" if self.rest and rest is None else self.rest_omitted,
        )

    @override
    def without(self, name: str, reason: str = "dropped") -> ExtractDict:
        if name not in self.fields:
            return self.evolve(rest=None, rest_omitted=reason)
        return self.evolve(
            fields={key: child for key, child in self.fields.items() if key != name},
            rest=self.rest and self.rest.excluding(name),
            omitted={**self.omitted, name: reason},
        )

    @override
    def excluding(self, key: str) -> ExtractDict | None:
        if self.rest is None or key in self.fields:
            return None
        return self.evolve(rest=self.rest.excluding(key), omitted={**self.omitted, key: "dropped"})

    @override
    def knows(self, key: str) -> bool | None:
        if key in self.fields or key in self.omitted:
            return True
        in_map = self.rest is not None and self.rest.knows(key)
        return bool(in_map) if self.fields else in_map

    @override
    def omissions(self) -> Mapping[Step, str]:
        found: dict[Step, str] = dict(self.omitted.items())
        if self.rest_omitted and self.rest is None:
            found[VALUES] = self.rest_omitted
        return found

    @override
    def summary(self) -> str:
        return "ExtractDict"
