"""Labels on the items of an array: each item becomes an observation that sees its document."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import attrs
import numpy as np

from jsonmill.columns.column import Column
from jsonmill.columns.values import OBJECT
from jsonmill.extractors import Extractor
from jsonmill.features import FeatureTable, Scaling
from jsonmill.nodes import ArrayNode, BagNode, Codes, Node, ProductNode, extractempty
from jsonmill.nodes import offsets as segments
from jsonmill.nodes.buffers import Dense
from jsonmill.nodes.marks import Mark
from jsonmill.nodes.sites import Site, sites
from jsonmill.tree.errors import LabelError, brief
from jsonmill.tree.paths import ITEMS, Path, format_path, parse_path, parse_pattern
from jsonmill.tree.registry import register
from jsonmill.tree.walk import Route, descend, nothing_at

# Each item gets a copy of what surrounds it, so that must be small, however large the document is.
_MOST_SUMMARIES, _MOST_TOKENS = 128, 128


def array_of(label: str | list[str] | None) -> Path | None:
    """The path of the items that a label belongs to, or None if it belongs to the document."""
    if isinstance(label, list):
        if len(arrays := set(map(array_of, label))) > 1:
            raise LabelError(f"several numbers belong to the same values, unlike {brief(label)}")
        return arrays.pop()
    steps = () if label is None else parse_pattern(label)
    return steps[: len(steps) - steps[::-1].index(ITEMS)] if ITEMS in steps else None


def item_labels_of(column: Column, path: str) -> list[list[Any]]:
    """For each document of a root column, the value at a path in each of its items."""
    steps, labels = parse_path(path), column
    if not isinstance(steps[-1], str) or not all(s is ITEMS or isinstance(s, str) for s in steps):
        raise LabelError(
            f"a label is a key of each item, such as $.a[*].b, not {format_path(steps)}"
        )
    for step in steps:
        labels = labels.only(OBJECT).field(step) if isinstance(step, str) else labels.items()[0]
    return by_document(labels.to_list(), np.bincount(labels.owners(column), minlength=len(column)))


def bag_at(x: Node, items: Path) -> Site | None:
    """The bag whose instances are the items at a path."""
    bags = (site for site in sites(x) if isinstance(site.node, BagNode))
    return next((b for b in bags if b.node.kind == "array" and (*b.steps, ITEMS) == items), None)


def checked_array(extractor: Extractor, path: str) -> str:
    """The path of an array that is read as a bag, from that or from the path of its items."""
    bags = (site for site in sites(extractor(extractempty)) if isinstance(site.node, BagNode))
    arrays, steps = [bag.path for bag in bags if bag.node.kind == "array"], parse_pattern(path)
    names = [format_path(steps[:-1])] * (steps[-1:] == (ITEMS,)) + [format_path(steps)]
    if found := [name for name in names if name in arrays]:
        return found[0]
    raise nothing_at(steps, arrays or ["$"], "; an array that is read as a bag is needed here")


def by_document(rows: Any, counts: np.ndarray) -> list[Any]:
    """The rows of all items, as a part for each document."""
    return [rows[start:end] for start, end in pairwise(segments.from_lengths(counts).tolist())]


@register
@attrs.frozen(eq=False)
class Surroundings:
    """What an item sees of one object around it: its small values, and summaries of all else."""

    #: The way from that object to the bag that leads on to the item.
    route: Route
    copied: list[Route]
    table: FeatureTable
    scaling: Scaling
    #: Whether the item also sees the one before it and the one after it.
    is_ordered: bool

    @classmethod
    def fit(cls, node: Node, route: Route, ordered: list[str]) -> Surroundings:
        """Choose both from the training documents. The `ordered` paths start at `node`."""
        is_ordered = format_path(descend(node, route)[0]) in ordered
        copied = [site.route for site in sites(node) if not site.bags and _is_small(site.node)]
        rest = _pruned(node, lambda route, _: route not in copied)
        assert rest is not None
        table = FeatureTable.fit(rest, rest[:0], ordered, _MOST_SUMMARIES)
        return cls(route, copied, table, Scaling.fit(table, table.transform(node)), is_ordered)

    def around(self, node: Node, inner: Node, inner_rows: np.ndarray) -> tuple[Node, np.ndarray]:
        """Items with these surroundings, and the row of `node` that each lies in.

        `inner` has a row for each item, which lies in that one of the bag's `inner_rows`.
        """
        bag = descend(node, self.route)[1]
        rows, views = bag.owners[inner_rows], {"item": inner}
        if self.is_ordered:
            views |= _neighbours(bag, inner_rows, rows)
        items = _product(views, dict.fromkeys(views, ITEMS))
        own = _pruned(node, lambda route, _: route in self.copied or route == self.route)
        summaries = ArrayNode(self.scaling.transform(self.table.transform(node)).toarray())
        summaries.mark = Mark({})
        parts = {"own": _grafted(own, self.route, items, rows), "summary": summaries.take(rows)}
        return _product(parts if len(self.table) else {"own": parts["own"]}, {}), rows


@register
@attrs.frozen(eq=False)
class Items:
    """Turns the nodes of documents into those of their items, under the same JSON paths."""

    path: str
    #: One for each array on the way to the items, the outermost first.
    levels: list[Surroundings]

    @classmethod
    def fit(cls, x: Node, items: Path, ordered: tuple[str, ...]) -> Items:
        """Learn what the items at a path are to see."""
        if (site := bag_at(x, items)) is None:
            raise LabelError(
                f"nothing but the label is read from the items at {format_path(items)}"
            )
        levels, start, at = [], 0, "$"
        for bag in (*site.bags, site):
            levels.append(Surroundings.fit(x, bag.route[start:], _below(at, ordered)))
            x, start, at = bag.node.instances, len(bag.route) + 1, bag.path + ITEMS.value
        return cls(format_path(items), levels)

    def of(self, x: Node) -> tuple[Node, np.ndarray]:
        """A row for each item, and the number of items in each document."""
        nodes = [x.numpy()]
        for level in self.levels:
            nodes.append(descend(nodes[-1], level.route)[1].instances)
        items = nodes.pop()
        rows = np.arange(len(items))
        for level, node in zip(reversed(self.levels), reversed(nodes)):
            items, rows = level.around(node, items, rows)
        return items, np.bincount(rows, minlength=len(x))

    def places(self, x: Node, longer: Node) -> np.ndarray:
        """Where the items of `x` are among those of the same documents with arrays that go on."""
        rows = np.arange(len(x))
        for level in self.levels:
            bag, other = (descend(each, level.route)[1] for each in (x, longer))
            rows = (other.offsets[rows] - bag.offsets[:-1])[bag.owners] + np.arange(len(bag.owners))
            x, longer = bag.instances, other.instances
        return rows


def _below(at: str, paths: tuple[str, ...]) -> list[str]:
    """The paths that lie within the values at one, as seen from there."""
    return ["$" + path.removeprefix(at) for path in paths if path.startswith(at)]


def _is_small(node: Node) -> bool:
    if not isinstance(node, ArrayNode):
        return False
    rows, buffer = node.filled()
    return isinstance(buffer, Dense | Codes) or len(buffer.arrays()[0]) <= _MOST_TOKENS * len(rows)


def _neighbours(bag: BagNode, inner_rows: np.ndarray, rows: np.ndarray) -> dict[str, Node]:
    """For each item, the small values of its neighbours, each as a bag of one or none."""
    values = _pruned(bag.instances, lambda _, part: isinstance(part, ArrayNode))  # type: ignore[arg-type]
    found: dict[str, Node] = {}
    for name, others in {"previous": inner_rows - 1, "next": inner_rows + 1}.items():
        exists = (bag.offsets[rows] <= others) & (others < bag.offsets[rows + 1])
        if values is not None:
            found[name] = BagNode(values.take(others[exists]), segments.from_lengths(exists))
            found[name].mark = Mark({})
    return found


def _pruned(node: Node, keeps: Callable[[Route, Node], bool], route: Route = ()) -> Node | None:
    """A tree of products with only some of the leaves and bags that it holds directly."""
    if not isinstance(node, ProductNode):
        return node if keeps(route, node) else None
    children = {
        name: _pruned(each, keeps, (*route, name)) for name, each in node.branches().items()
    }
    kept = {name: child for name, child in children.items() if child is not None}
    return _product(kept, {name: node.step(name) for name in kept}) if kept else None


def _grafted(node: Any, route: Route, items: Node, rows: np.ndarray) -> Node:
    """Some rows of a node, with `items` in the place of the bag at the end of a route."""
    if not route:
        return items
    children = {
        name: _grafted(child, route[1:], items, rows) if name == route[0] else child.take(rows)
        for name, child in node.branches().items()
    }
    return _product(children, {name: node.step(name) for name in children})


def _product(children: dict[str, Node], steps: dict[str, Any]) -> ProductNode:
    product = ProductNode(children)
    product.mark = Mark({name: step for name, step in steps.items() if step is not None})
    return product
