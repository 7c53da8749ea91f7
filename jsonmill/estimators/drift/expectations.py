"""What a fitted estimator expects of new documents."""

import functools
import math
from collections.abc import Callable, Iterable
from typing import Any

import attrs
import numpy as np

from jsonmill.estimators.drift.presence import (
    Branches,
    Presence,
    as_branches,
    has_one_of_each,
    is_full,
)
from jsonmill.estimators.drift.reliance import Probe
from jsonmill.estimators.drift.whereabouts import KnownPaths
from jsonmill.nodes import Node
from jsonmill.tree.paths import ITEMS, Path, format_path, parse_pattern
from jsonmill.tree.registry import register
from jsonmill.tree.walk import Route

_READ_FROM_DISK, _PROBED = 1000, 100


@register
@attrs.define(eq=False, slots=False)
class Expectations:
    """The paths that training nearly always had, and how much each path is relied on.

    Attributes
    ----------
    lacked : dict
        For each such path, how many of the training `documents` lacked it.
    ignored : list of routes
        The leaves that say nothing of whether a value could be read.
    leading : list of lists of routes
        A document that has one leaf of each list has all the paths.
    reliance : dict, Probe or None
        It takes many predictions, so it stays a probe until it is needed. An estimator with no
        outputs of its own has None, and relies on everything.
    """

    documents: int
    lacked: dict[str, int]
    ignored: list[Route]
    leading: list[list[Route]]
    reliance: dict[str, float] | Probe | None
    #: Is kept here by the first watch that needs it.
    known: KnownPaths | None = attrs.field(default=None, init=False)

    @classmethod
    def of(
        cls, data: Any, rows: np.ndarray, respond: Callable[[Node], np.ndarray] | None
    ) -> Expectations:
        """From some rows of a node or a data set, and the estimator's outputs for nodes."""
        rng = np.random.default_rng(0)

        def sample(size: int) -> Node:
            return data[np.sort(rng.choice(rows, min(size, len(rows)), replace=False))].numpy()

        is_whole = isinstance(data, Node) and len(data) == len(rows)
        x = data.numpy() if is_whole else sample(_READ_FROM_DISK)
        ignored = Presence(x).spare_codes()
        presence = Presence(x, set(ignored))
        usual = [path for path, some in presence.below.items() if presence.is_usual(some)]
        lacked = {
            format_path(path): round((~presence.had(presence.below[path])).mean() * len(rows))
            for path in usual
        }
        parents = {path[:-1] for path in usual if path}
        leading = [presence.fullest(path) for path in usual if path not in parents]
        return cls(len(rows), lacked, ignored, leading, respond and Probe(sample(_PROBED), respond))

    @functools.cached_property
    def paths(self) -> dict[Path, int]:
        """`lacked`, by steps."""
        return {parse_pattern(path): count for path, count in self.lacked.items()}

    def are_surely_met(self, x: Node) -> bool:
        """A quick look, which most chunks pass."""
        return has_one_of_each(x, self.leading) if len(x) == 1 else is_full(x, self._branches)

    @functools.cached_property
    def _branches(self) -> Branches:
        return as_branches(routes[0] for routes in self.leading)

    def settled(self) -> Expectations:
        """These expectations, once the probe has given its numbers and let go of its documents."""
        if isinstance(probe := self.reliance, Probe):
            self.reliance = probe.reliance()
        return self

    def __getstate__(self) -> dict[str, Any]:
        return attrs.asdict(self.settled(), recurse=False)

    def reliance_on(self, paths: Iterable[Path]) -> float:
        """How far the outputs move, in standard deviations, without all that is at some paths."""
        if self.reliance is None:
            return 1.0
        found = {path: self._moves[path] for each in paths for path in self._related.get(each, ())}
        return math.hypot(*found.values())

    @functools.cached_property
    def _moves(self) -> dict[Path, float]:
        reliance: Any = self.settled().reliance
        return {parse_pattern(path): move for path, move in reliance.items()}

    @functools.cached_property
    def _related(self) -> dict[Path, list[Path]]:
        """For each path, those at or below it that have a move."""
        related: dict[Path, list[Path]] = {}
        for path in self._moves:
            as_items = tuple(ITEMS if isinstance(step, int) else step for step in path)
            for above in {
                each[:depth] for each in (path, as_items) for depth in range(len(path) + 1)
            }:
                related.setdefault(above, []).append(path)
        return related

    def read_as(self, path: Path) -> Path:
        """The path that is read for one of a schema: a vector, say, for its items."""
        if self.reliance is None or path in self._related:
            return path
        above = (path[:depth] for depth in reversed(range(len(path))))
        return next((each for each in above if each in self._moves), path)
