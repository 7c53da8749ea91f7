"""The layout of an extractor's nodes, and the names of their codes."""

from collections.abc import Iterable, Sequence

import attrs
import numpy as np

from jsonmill.extractors import Extractor
from jsonmill.features import meanings
from jsonmill.features.layout import Field, Layout, Level, Reading, Role, Source
from jsonmill.nodes import Codes, NGrams, Node, Tokens, extractempty
from jsonmill.nodes.sites import Site, leaves
from jsonmill.tree.errors import PathError
from jsonmill.tree.paths import ITEMS, VALUES, Path, format_path, parse_pattern, printable
from jsonmill.tree.walk import Route, nothing_at


@attrs.define
class Survey:
    """Lays out the leaves of an extractor. `codes` describes each source of codes, by position."""

    ordered: set[Path]
    layout: Layout = attrs.Factory(lambda: Layout([Level((), 0, 0, "$", "documents")], [], []))
    codes: dict[int, meanings.CodeNames] = attrs.Factory(dict)
    _levels: dict[Route, int] = attrs.Factory(dict)

    @classmethod
    def of(cls, extractor: Extractor | Node, ordered: Iterable[str] = ()) -> Survey:
        """Survey an extractor, or an empty node. `ordered` names arrays, or their items."""
        empty = extractor if isinstance(extractor, Node) else extractor(extractempty)
        # Sorted, so that the order of the keys in the first documents plays no part.
        found = sorted(leaves(empty), key=lambda leaf: leaf.route)
        arrays = {bag.steps for leaf in found for bag in leaf.bags if bag.node.kind == "array"}
        paths = [ordered] if isinstance(ordered, str) else ordered
        survey = cls({_array_at(parse_pattern(path), arrays) for path in paths})
        numbers = {leaf.steps: leaf for leaf in reversed(found) if _is_plain_number(leaf)}
        for leaf in found:
            # Bins only restate a number beside them.
            if leaf.steps not in numbers or not meanings.is_binned(leaf.node):
                survey._add_leaf(leaf, () if numbers.get(leaf.steps) is leaf else leaf.views)
        return survey

    def _add_leaf(self, leaf: Site, views: Sequence[str]) -> None:
        level, node = self._level(leaf.bags), leaf.node
        meaning = node.mark and node.mark.meaning
        view = printable(", ".join(views))
        source = Source(leaf.route, Reading.NUMBERS, level, leaf.path, view, node.width, meaning)
        if isinstance(node.buffer, Codes):
            is_word = self.layout.levels[level].kind == "parts"
            role = Role.TOKEN if is_word else Role.CATEGORY
            self._add_codes(source, Reading.CODES, role, meanings.code_names(node))
        elif isinstance(node.buffer, Tokens | NGrams):
            self._add_tokens(source, meanings.code_names(node))
        elif meanings.is_binned(node):
            self._add(
                attrs.evolve(source, reading=Reading.BINS), [Field(0, Role.NUMBER, 0, "rank")]
            )
        else:
            self._add(source, meanings.number_fields(node))

    def _add_tokens(self, source: Source, names: meanings.CodeNames) -> None:
        self._add(attrs.evolve(source, reading=Reading.LENGTHS), [_length("tokens")])
        inner = self._new_level(source.route, source.level, source.path, "tokens")
        self._add_codes(attrs.evolve(source, level=inner), Reading.TOKENS, Role.TOKEN, names)
        if names.whole is not None and np.any(names.whole):
            whole = attrs.evolve(source, whole=names.whole)
            self._add_codes(whole, Reading.WHOLE, Role.CATEGORY, names)

    def _add_codes(
        self, source: Source, reading: Reading, role: Role, names: meanings.CodeNames
    ) -> None:
        self.codes[len(self.layout.sources)] = names
        self._add(attrs.evolve(source, reading=reading), [Field(0, role)])

    def _add(self, source: Source, fields: Iterable[Field]) -> None:
        layout = self.layout
        for field in fields:
            layout.fields.append(
                attrs.evolve(field, source=len(layout.sources), role=str(field.role))
            )
        layout.sources.append(attrs.evolve(source, reading=str(source.reading)))

    def _level(self, bags: Sequence[Site]) -> int:
        if not bags:
            return 0
        bag = bags[-1]
        if bag.route not in self._levels:
            parent, kind = self._level(bags[:-1]), bag.node.kind
            steps = (*bag.steps, *{"array": [ITEMS], "map": [VALUES]}.get(kind, ()))
            is_ordered = kind == "array" and bag.steps in self.ordered
            level = self._new_level(bag.route, parent, format_path(steps), kind, is_ordered)
            self._levels[bag.route] = level
            source = Source(bag.route, Reading.LENGTHS, parent, bag.path, ", ".join(bag.views))
            self._add(source, [_length("length")])
        return self._levels[bag.route]

    def _new_level(
        self, route: Route, parent: int, path: str, kind: str, ordered: bool = False
    ) -> int:
        levels = self.layout.levels
        levels.append(Level(route, parent, levels[parent].depth + 1, path, kind, ordered))
        return len(levels) - 1


def _length(label: str) -> Field:
    return Field(0, Role.LENGTH, label=label)


def _is_plain_number(leaf: Site) -> bool:
    return meanings.is_number(leaf.node) and "key" not in leaf.views


def _array_at(steps: Path, arrays: set[Path]) -> Path:
    if steps in arrays:
        return steps
    if steps[-1:] == (ITEMS,) and steps[:-1] in arrays:
        return steps[:-1]
    if not arrays:
        raise PathError(f"ordered names {format_path(steps)}, but no array is read as a bag")
    raise nothing_at(steps, sorted(map(format_path, arrays)), "; ordered names arrays")
