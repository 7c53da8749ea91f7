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

    def fullest(self, path: Path) -> Route:
        """The leaf at or below a path that has the most of its rows filled."""
        return max(
            self.below[path], key=lambda leaf: len(_rows(leaf)) / max(1, len(leaf.node))
        ).route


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


def is_full(node: Any, branches: Branches, is_alone: bool) -> bool:
    """Whether every document surely has each of some leaves. It is the check of the usual case."""
    if not branches:
        # Bytes are searched in a twentieth of the time that numpy takes to start.
        flags = node.present.tobytes()
        return 1 in flags if is_alone else 0 not in flags
    if not is_alone and isinstance(node, BagNode) and not node.lengths.all():
        return False
    children = node.branches()
    for name, below in branches.items():  # noqa: SIM110, as a generator would double the time.
        if not is_full(children[name], below, is_alone):
            return False
    return True
