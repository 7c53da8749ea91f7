"""Finding fields that give the label away."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from jsonmill.models.parts import ArrayModel, BagModel, Part
from jsonmill.nodes import ArrayNode, Node
from jsonmill.nodes.buffers import Dense
from jsonmill.tree.errors import LeakWarning
from jsonmill.tree.paths import ITEMS, VALUES, Path, format_path
from jsonmill.tree.walk import extend

# With fewer documents than this outside the most common label, chance alone would raise alarms.
_MIN_OTHERS = 10
# The share of the error of always guessing the same that a suspect leaves, at most.
_SUSPECT = 0.02


def warn_of_leaks(root: Part, x: Node, targets: np.ndarray) -> None:
    """Name each path whose value alone predicts the label almost perfectly.

    Documents are sorted by the value, and each is predicted by its neighbour's label, so a value
    earns nothing by being unique. Of a bag, the length and the first item are tried.
    """
    _, positions, counts = np.unique(targets, return_inverse=True, return_counts=True)
    if len(targets) - counts.max() < _MIN_OTHERS or len(targets) < 2 * _MIN_OTHERS:
        return
    if targets.dtype.kind == "f":
        # Ranks, or else a few huge labels would decide.
        targets = (counts.cumsum() - counts / 2)[positions]
    baseline = _baseline(targets)
    suspects: dict[Path, None] = {}
    # Ties must not keep the order of the file, which may be sorted by label.
    shuffled = np.random.default_rng(0).permutation(len(targets))
    for path, rows, present_values in _candidates(root, x, (), (), np.arange(len(x))):
        values = np.full(len(targets), np.inf)
        values[rows] = present_values
        order = shuffled[values[shuffled].argsort(kind="stable")]
        if _neighbour_error(values[order], targets[order]) <= _SUSPECT * baseline:
            suspects[path] = None
    paths = [
        format_path(path)
        for path in suspects
        # Dropping a path inside a suspect would leave the leak.
        if not any(path[:depth] in suspects for depth in range(len(path)))
        and not all(step is ITEMS for step in path)  # It is all that the documents hold.
    ]
    if paths:
        warnings.warn(
            f"{', '.join(paths[:10])} alone predict{'s' * (len(paths) == 1)} the label almost "
            f"perfectly, which may be a leak; if so, use drop={paths[:10]}",
            LeakWarning,
            stacklevel=3,
        )


def _candidates(
    part: Part, node: Any, path: Path, blamed: Path, rows: np.ndarray
) -> Iterator[tuple[Path, np.ndarray, np.ndarray]]:
    """Each thing to try: the path that drops it, the documents that have it, and its numbers."""
    if isinstance(part, ArrayModel):
        for values in _orderings(node):
            yield blamed, rows[node.present], values[node.present]
        return
    if isinstance(part, BagModel):
        yield blamed, rows, node.lengths
        if not (filled := node.lengths > 0).any():
            return
        children, rows = {"item": node.instances.take(node.offsets[:-1][filled])}, rows[filled]
    else:
        children = node.children
    has_fields = any(isinstance(part.step(name), str) for name in part.branches())
    for name, child in part.branches().items():
        below = extend(path, step := part.step(name))
        # A map beside fields shares their object's path, but can be dropped without them.
        same = (*path, VALUES) if has_fields and _is_map(child) else blamed
        yield from _candidates(child, children[name], below, same if step is None else below, rows)


def _is_map(part: Part) -> bool:
    return isinstance(part, BagModel) and VALUES in map(part.item.step, part.item.branches())


def _orderings(leaf: ArrayNode) -> Iterator[np.ndarray]:
    """Numbers to sort the rows by, which are equal for equal rows."""
    if isinstance(leaf.buffer, Dense):
        yield from leaf.buffer.values.T[:16]
    elif len(arrays := leaf.buffer.arrays()) == 1:
        yield arrays[0]
    else:
        codes, offsets = arrays
        sums = np.concatenate(
            [[0], ((codes.astype(np.int64) + 1) ** 2 * 40_503 % 1_000_003).cumsum()]
        )
        yield np.diff(sums[offsets])


def _baseline(targets: np.ndarray) -> float:
    if targets.dtype.kind == "f":
        return float(targets.var())
    return float(1 - np.bincount(targets).max() / len(targets))


def _neighbour_error(values: np.ndarray, targets: np.ndarray) -> float:
    with np.errstate(invalid="ignore"):
        gaps = np.where(values[1:] == values[:-1], 0, np.diff(values))
    gaps = np.concatenate([[np.nan], gaps, [np.nan]])
    looks_back = (gaps[:-1] <= gaps[1:]) | np.isnan(gaps[1:])
    guesses = targets[np.arange(len(targets)) + np.where(looks_back, -1, 1)]
    if targets.dtype.kind == "f":
        return float(np.square(guesses - targets).mean() / 2)
    # A label that occurs once has no neighbour to be guessed from.
    return float(((guesses != targets) & (np.bincount(targets)[targets] > 1)).mean()) + float(
        (np.bincount(targets) == 1).sum() / len(targets) > 0.1
    )
