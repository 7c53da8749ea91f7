"""Which documents have a value at a path. Nodes tell, so an unreadable value counts as none."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from jsonmill.nodes import BagNode, Codes, Node
from jsonmill.nodes.sites import Site, leaves
from jsonmill.tree.paths import Path
from jsonmill.tree.walk import Route

#: The share of the training documents that have a path which they "nearly always" have.
USUAL = 0.95
_MOST_LEADING = 4

#: Some leaves, as nested names of children.
type Branches = dict[str, Branches]


class Presence:
    """The leaves of one node by path, except those on the `ignored` routes."""

    def __init__(self, x: Node, ignored: Collection[Route] = ()) -> None:
        self._count = len(x)
        #: For each path, the leaves at or below it.
        self.below: dict[Path, list[Site]] = defaultdict(list)
        for leaf in leaves(x):
            if leaf.route not in ignored:
                for depth in range(len(leaf.steps) + 1):
                    self.below[leaf.steps[:depth]].append(leaf)

    def had(self, some: Iterable[Site]) -> np.ndarray:
        """For each document, whether any of some leaves has a value."""
        had = np.zeros(self._count, bool)
        for leaf in some:
            had[leaf.owners_of(_rows(leaf))] = True
            if had.all():
                break
        return had

    def is_usual(self, some: list[Site]) -> bool:
        """Whether nearly all documents have one of some leaves."""
        least = USUAL * self._count
        return sum(len(_rows(leaf)) for leaf in some) >= least and self.had(some).sum() >= least

    def spare_codes(self) -> list[Route]:
        """Categories beside another view. They take any value, so only the other can refuse one."""
        spare = []
        for path, some in self.below.items():
            views = [leaf for leaf in some if leaf.steps == path]
            if codes := [leaf for leaf in views if isinstance(leaf.node[:0].data, Codes)]:
                others = [leaf for leaf in views if all(leaf is not each for each in codes)]
                spare += [leaf.route for leaf in codes] if self.is_usual(others) else []
        return spare

    def fullest(self, path: Path) -> list[Route]:
        """A few leaves at or below a path, those that the most documents have first."""

        def fill(leaf: Site) -> tuple[int, int]:
            owners = leaf.owners_of(_rows(leaf))
            return int(np.count_nonzero(np.diff(owners, prepend=-1))), len(owners) - len(leaf.node)

        some = self.below[path]
        ranked = sorted(some, key=fill, reverse=True) if some[1:] else some
        return [leaf.route for leaf in ranked[:_MOST_LEADING]]


def _rows(leaf: Site) -> np.ndarray:
    # A sparse leaf would be filled in by a look at its mask, and a plain one copied by `filled`.
    return leaf.node.filled()[0] if leaf.node.is_sparse else leaf.node.present.nonzero()[0]


def as_branches(routes: Iterable[Route]) -> Branches:
    """Routes as one tree."""
    root: Branches = {}
    for route in routes:
        level = root
        for name in route:
            level = level.setdefault(name, {})
    return root


def is_full(node: Any, branches: Branches) -> bool:
    """Whether every document surely has each of some leaves. It is the check of the usual case."""
    if not branches:
        # Bytes are searched long before numpy has started.
        return 0 not in node.present.tobytes()
    if isinstance(node, BagNode) and not node.lengths.all():
        return False
    children = node.branches()
    return all(is_full(children[name], below) for name, below in branches.items())


def has_one_of_each(x: Node, choices: list[list[Route]]) -> bool:
    """The same for a single document, which needs one leaf of each choice."""
    for routes in choices:
        for route in routes:
            node: Any = x
            for name in route:
                node = node.branches()[name]
            if 1 in node.present.tobytes():
                break
        else:
            return False
    return True
