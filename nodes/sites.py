"""Where each part of a node lies in the JSON, and which document owns each of its rows."""

from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

from jsonmill.nodes.array import ArrayNode
from jsonmill.nodes.bag import BagNode
from jsonmill.nodes.base import Node
from jsonmill.tree.errors import brief
from jsonmill.tree.paths import Path, format_path, printable
from jsonmill.tree.walk import Route, extend


@attrs.define(eq=False, repr=False)
class Site:
    """A part of a node, and its place in the documents.

    Attributes
    ----------
    node : Node
    steps : tuple
        `path`, split into keys and wildcards.
    views : tuple of str
        The names on the way that are no keys of the JSON: the views of a multiple, the branches
        of a union, and ``"key"`` for the keys of a map.
    route : tuple of str
        The names of all `children` on the way.
    bags : tuple of Site
        The bags around it, the outermost first. See `BagNode.kind`.
    """

    node: Any
    steps: Path = ()
    views: tuple[str, ...] = ()
    route: Route = ()
    bags: tuple[Site, ...] = ()
    _instance_owners: Any = attrs.field(default=None, init=False)

    @property
    def path(self) -> str:
        """The JSON path of the values, counted from the node that was given."""
        return format_path(self.steps)

    @property
    def name(self) -> str:
        """The path, and the views if there are any, as in ``$.port (code)``."""
        return self.path + (f" ({printable(', '.join(self.views))})" if self.views else "")

    @property
    def owners(self) -> Any:
        """For each row, the position of its document. It never decreases."""
        return self.bags[-1].instance_owners if self.bags else self.node.positions()

    def owners_of(self, rows: np.ndarray) -> Any:
        """``owners[rows]``, at a cost that follows `rows`."""
        return self.bags[-1].instance_owners[rows] if self.bags else rows

    @property
    def instance_owners(self) -> Any:
        """For each instance of this bag, its document. All sites in the bag share the array."""
        if self._instance_owners is None:
            self._instance_owners = self.owners_of(self.node.owners)
        return self._instance_owners

    def below(self) -> Iterator[Site]:
        """The sites of the children."""
        is_bag = isinstance(self.node, BagNode)
        bags = (*self.bags, self) if is_bag else self.bags
        for name, child in self.node.branches().items():
            step = self.node.step(name)
            # Stars name the map of an object's other keys, which the path shows already.
            is_view = step is None and not is_bag and set(name) != {"*"}
            views = (*self.views, name) if is_view else self.views
            yield Site(child, extend(self.steps, step), views, (*self.route, name), bags)

    def __repr__(self) -> str:
        return f"{self.name}: {self.node.caption()}"


def sites(node: Node) -> Iterator[Site]:
    """Every part of a node, each parent before its children."""
    if not isinstance(node, Node):
        raise TypeError(f"expected a node, such as extractor.batch(docs), not {brief(node)}")
    pending = [Site(node)]
    while pending:
        yield (site := pending.pop())
        pending.extend(reversed(list(site.below())))


def leaves(node: Node) -> list[Site]:
    """Each `ArrayNode` of a tree, with its JSON path and the document that owns each row.

    >>> import jsonmill as jm
    >>> extractor = jm.ExtractDict({"sizes": jm.ExtractArray(jm.ExtractScalar())})
    >>> [leaf] = leaves(extractor.batch([{"sizes": [4, 5]}, {}, {"sizes": [6]}]))
    >>> leaf.path, leaf.owners, [bag.path for bag in leaf.bags]
    ('$.sizes[*]', array([0, 0, 2]), ['$.sizes'])
    """
    return [site for site in sites(node) if isinstance(site.node, ArrayNode)]
