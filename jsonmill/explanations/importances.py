"""How much an estimator relies on each path, over a data set."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

import attrs
import numpy as np
import torch
from sklearn.utils.validation import check_is_fitted
from tqdm import tqdm

from jsonmill.estimators.examples import Examples, check_count, is_extracted
from jsonmill.estimators.plots import plot_importances
from jsonmill.models.parts import ArrayModel, BagModel, Part
from jsonmill.nodes import BagNode, Node
from jsonmill.nodes import offsets as segments
from jsonmill.tree.errors import LabelError, StructureError
from jsonmill.tree.paths import Path, format_path, parse_path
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
        if (name := format_path(steps := parse_path(path))) not in self._means:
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
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    n_repeats: int = 3,
    max_documents: int = 1000,
    random_state: int | None = 0,
) -> PathImportances:
    """Rank paths by how much the loss rises when the values at each are shuffled.

    Parameters
    ----------
    estimator : fitted JsonClassifier or JsonRegressor
    X, y : as for ``score``
        Held-out documents show what generalises; training documents also show what was memorised.
    n_repeats : int
        The number of shuffles of each path.
    max_documents : int
        Of more documents than this, a random sample is used.
    random_state : int or None

    Examples
    --------
    >>> from jsonmill import JsonClassifier
    >>> docs = [{"noise": i % 3, "signal": i % 2} for i in range(18)]
    >>> model = JsonClassifier(dim=16, epochs=60, random_state=0).fit(docs, [0, 1] * 9)
    >>> list(path_importances(model, docs, [0, 1] * 9))
    ['$.signal', '$.noise']
    """
    check_is_fitted(estimator)
    if n_repeats < 1 or max_documents < 2:
        raise ValueError("n_repeats is at least 1, and max_documents at least 2")
    rng = np.random.default_rng(random_state)
    x, targets = _sample(estimator, X, y, max_documents, rng)
    seeds, root = rng.integers(2**31, size=n_repeats).tolist(), estimator.model_.root

    def loss(node: Node) -> float:
        outputs = torch.from_numpy(estimator._outputs(node))
        return estimator._target.loss(outputs, torch.from_numpy(targets)).double().mean().item()

    def rise(path: Path, seed: int) -> float:
        shuffled = _shuffled(root, x, path, seed)
        return 0.0 if shuffled == x else loss(shuffled) - unshuffled

    unshuffled = loss(x)
    paths = dict.fromkeys(p for p, part in walk(root) if isinstance(part, ArrayModel | BagModel))
    bar = tqdm(
        paths, "shuffling", unit="path", leave=False, disable=not estimator._shows_progress()
    )
    rises = {format_path(path): np.array([rise(path, seed) for seed in seeds]) for path in bar}
    measure = "squared error / variance" if targets.dtype.kind == "f" else "log loss"
    return PathImportances(rises, unshuffled, measure, len(x))


def _sample(estimator: Any, X: Any, y: Any, size: int, rng: Any) -> tuple[Node, np.ndarray]:
    """The node and the encoded labels for a random sample. Only that much is extracted."""
    examples = Examples.of(X, estimator.label_ if y is None and not is_extracted(X) else y)
    targets = estimator._target.encode(examples.labels)
    # A class that the model has never seen has no probability, and so no loss.
    usable = np.flatnonzero((targets >= 0) | (targets.dtype.kind == "f"))
    if not len(usable):
        raise LabelError("none of these labels is a class that the estimator was trained on")
    chosen = np.sort(rng.choice(usable, min(size, len(usable)), replace=False))
    sample = attrs.evolve(examples, rows=examples.rows[chosen])
    if not is_extracted(X):
        x = estimator.extractor_.batch(sample.documents)
    elif getattr(X, "extractor", estimator.extractor_) == estimator.extractor_:
        x = X[sample.rows].numpy()
    else:
        raise StructureError("the data set was not written with this estimator's extractor_")
    check_count(len(x), len(chosen))
    return x, targets[chosen]


def _shuffled(part: Part, node: Any, path: Path, seed: int) -> Node:
    """A node whose values at a path have changed places. One seed moves all views alike."""
    if not path and not any(steps for steps, _ in walk(part)):
        return node.take(np.random.default_rng(seed).permutation(len(node)))
    children = dict(node.children)
    for name, child in part.branches().items():
        key, step = "data" if isinstance(part, BagModel) else name, extend((), part.step(name))
        if path[: len(step)] == step and key in children:
            children[key] = _shuffled(child, children[key], path[len(step) :], seed)
    node = node.with_children(children) if children else node
    return _stretched(node, seed) if not path and isinstance(part, BagModel) else node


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
    return BagNode(bag.instances.take(rows), offsets, weights)
