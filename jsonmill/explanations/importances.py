"""How much an estimator relies on each path, over a data set."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
from tqdm import tqdm

from jsonmill.explanations.plots import plot_importances
from jsonmill.nodes import BagNode, Node, ProductNode
from jsonmill.nodes import offsets as segments
from jsonmill.nodes.sites import sites
from jsonmill.tree.paths import Path, format_path, parse_pattern
from jsonmill.tree.walk import extend, nothing_at, walk

_SHOWN = 20


class PathImportances(Mapping[str, float]):
    """For each path, how much the loss rises when its values are shuffled. The largest is first.

    The path of an array stands for its length, and that of a map for its size and its keys.

    Attributes
    ----------
    std : dict
        For each path, the standard deviation over the shuffles.
    loss : float
        The loss with nothing shuffled.
    measure : str
        What the loss is.
    documents : int
        The number of documents that it was measured on.

    Notes
    -----
    An array's length is shuffled by repeating its items up to the length of another. Documents with
    no label, or with a class that was not trained on, are left out.
    """

    def __init__(
        self, rises: Mapping[str, np.ndarray], loss: float, measure: str, documents: int
    ) -> None:
        ranked = sorted(rises, key=lambda path: -rises[path].mean())
        self._means = {path: float(rises[path].mean()) for path in ranked}
        self.std = {path: float(rises[path].std()) for path in ranked}
        self.loss, self.measure, self.documents = loss, measure, documents

    def __getitem__(self, path: str) -> float:
        if not isinstance(path, str):
            raise KeyError(path)
        if (name := format_path(steps := parse_pattern(path))) not in self._means:
            raise nothing_at(steps, self._means)
        return self._means[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._means)

    def __len__(self) -> int:
        return len(self._means)

    def __repr__(self) -> str:
        lines = [f"Rise in {self.measure} from {self.loss:.3g}, on {self.documents:,} documents"]
        for path, rise in islice(self._means.items(), _SHOWN):
            lines.append(f"{rise:8.3f} ± {self.std[path]:.3f}  {path[:160]}")
        return "\n".join(lines + [f"… {len(self) - _SHOWN:,} more"] * (len(self) > _SHOWN))

    def plot(self, ax: Any = None, top: int = 15) -> Any:
        """Draw the `top` paths as bars on matplotlib axes, and return the axes."""
        bars = {path: (self._means[path], self.std[path]) for path in islice(self, top)}
        return plot_importances(bars, f"rise in {self.measure}", ax)


def path_importances(
    loss: Callable[[Node], float], measure: str, x: Node, seeds: Sequence[int], progress: bool
) -> PathImportances:
    """How much `loss` rises when the values at each path of `x` are shuffled, with each seed."""

    def rise(path: Path, seed: int) -> float:
        shuffled = _shuffled(x, path, seed)
        return 0.0 if shuffled == x else loss(shuffled) - unshuffled

    unshuffled = loss(x)
    paths = dict.fromkeys(site.steps for site in sites(x) if not isinstance(site.node, ProductNode))
    bar = tqdm(paths, "shuffling", unit="path", leave=False, disable=not progress)
    rises = {format_path(path): np.array([rise(path, seed) for seed in seeds]) for path in bar}
    return PathImportances(rises, unshuffled, measure, len(x))


def _shuffled(node: Any, path: Path, seed: int) -> Node:
    """A node whose values at a path have changed places. One seed moves all views alike."""
    if not path and not any(steps for steps, _ in walk(node)):
        return node.take(np.random.default_rng(seed).permutation(len(node)))
    children = dict(node.branches())
    for name, child in children.items():
        step = extend((), node.step(name))
        if path[: len(step)] == step:
            children[name] = _shuffled(child, path[len(step) :], seed)
    node = node.with_children(children) if children else node
    return _stretched(node, seed) if not path and isinstance(node, BagNode) else node


def _stretched(bag: Any, seed: int) -> Node:
    """Bags that repeat their own items up to the length of another bag.

    None is cut short, as the loss of its items would be blamed on its length.
    """
    own = bag.lengths
    if not own.any():
        return bag
    lengths = np.maximum(own, np.random.default_rng(seed).permutation(own)) * (own > 0)
    offsets = np.concatenate([[0], lengths.cumsum()])
    owners = segments.owners(offsets)
    rows = bag.offsets[owners] + (np.arange(len(owners)) - offsets[owners]) % own[owners]
    weights = None if bag.weights is None else bag.weights[rows]
    stretched = BagNode(bag.instances.take(rows), offsets, weights)
    stretched.mark = bag.mark
    return stretched
