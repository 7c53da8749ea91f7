"""How much an estimator relies on each path: how far its outputs move when the path is missing."""

import heapq
from collections.abc import Callable, Collection
from typing import Any

import attrs
import numpy as np

from jsonmill.nodes import BagNode, Node
from jsonmill.nodes.sites import leaves
from jsonmill.nodes.sparse import spread
from jsonmill.tree.paths import Path, format_path
from jsonmill.tree.walk import extend

#: From this move on, in standard deviations of the outputs, paths are relied on.
RELIED_ON = 0.2
# A wide document gets no more predictions than this, and a group of paths that moves the outputs
# less than this is not looked into.
_MOST_TRIALS, _NEGLIGIBLE = 96, 0.05


@attrs.frozen(eq=False)
class Probe:
    """A few training documents, and the estimator's outputs for any nodes."""

    x: Node
    respond: Callable[[Node], np.ndarray]

    def reliance(self) -> dict[str, float]:
        """The move for each path. Groups are halved, the weightiest first, and the rest share."""
        before = self.respond(self.x)
        unit = float(np.sqrt(before.var(axis=0).mean())) if len(before) else 0.0

        def tried(paths: list[Path]) -> tuple[float, int, list[Path]]:
            after = self.respond(_without(self.x, set(paths)))
            # Without its items, a document has no outputs for them.
            move = np.sqrt(np.mean((after - before) ** 2)) if after.shape == before.shape else unit
            return -float(move) / unit, order[paths[0]], paths

        order = {leaf.steps: place for place, leaf in enumerate(leaves(self.x))}
        if not unit or not order:
            return {}
        pending, settled, trials = [tried(list(order))], [], 1
        while pending and trials < _MOST_TRIALS:
            move, _, group = entry = heapq.heappop(pending)
            if len(group) == 1 or -move < _NEGLIGIBLE:
                settled.append(entry)
                continue
            for half in (group[: len(group) // 2], group[len(group) // 2 :]):
                heapq.heappush(pending, tried(half))
            trials += 2
        return {
            format_path(path): -move / len(group) ** 0.5
            for move, _, group in settled + pending
            for path in group
        }


def _without(node: Any, paths: Collection[Path], path: Path = ()) -> Node:
    """A node as if its documents lacked some paths."""
    if children := node.branches():
        if isinstance(node, BagNode) and all(path + leaf.steps in paths for leaf in leaves(node)):
            return _emptied(node)
        below = {n: _without(c, paths, extend(path, node.step(n))) for n, c in children.items()}
        return node.with_children(below)
    return _emptied(node) if node.role == "leaf" and path in paths else node


def _emptied(node: Any) -> Node:
    return node._pass_on(spread(node[:0], np.arange(0), len(node)))
