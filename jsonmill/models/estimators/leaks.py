"""Finding fields that give the label away."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from jsonmill.models.parts import ArrayModel, BagModel, Part
from jsonmill.nodes import ArrayNode, Node
from jsonmill.nodes.buffers import Dense
from jsonmill.tree.errors import LeakWarning
from jsonmill.tree.paths import ITEMS, Path, format_path
from jsonmill.tree.walk import extend

# With fewer documents than this outside the most common label, chance alone would raise alarms.
_MIN_OTHERS = 10
# The share of the error of always guessing the same that a suspect leaves, at most.
_SUSPECT = 0.02


def warn_of_leaks(root: Part, x: Node, targets: np.ndarray) -> None:
    """Name each path whose value alone predicts the label almost perfectly.

    Documents are sorted by the value, and each is predicted by its neighbour's label, so a value
    earns nothing by being unique. Of a bag, the first item is tried.
    """
    _, positions, counts = np.unique(targets, return_inverse=True, return_counts=True)
    if len(targets) - counts.max() < _MIN_OTHERS or len(targets) < 2 * _MIN_OTHERS:
        return
    if targets.dtype.kind == "f":
        # Ranks, or else a few huge labels would decide.
        targets = (counts.cumsum() - counts / 2)[positions]
    baseline = _baseline(targets)
    suspects: dict[str, None] = {}
    # Ties must not keep the order of the file, which may be sorted by label.
    shuffled = np.random.default_rng(0).permutation(len(targets))
    for path, rows, leaf in _leaves(root, x, (), np.arange(len(x))):
        if all(step is ITEMS for step in path):
            continue  # It is all that the documents hold.
        for present_values in _orderings(leaf):
            values = np.full(len(targets), np.inf)
            values[rows[leaf.present]] = present_values[leaf.present]
            order = shuffled[values[shuffled].argsort(kind="stable")]
            if _neighbour_error(values[order], targets[order]) <= _SUSPECT * baseline:
                suspects[format_path(path)] = None
    if suspects:
        paths = list(suspects)
        warnings.warn(
            f"{', '.join(paths[:10])} alone predict{'s' * (len(paths) == 1)} the label almost "
            f"perfectly, which may be a leak; if so, use drop={paths[:10]}",
            LeakWarning,
            stacklevel=3,
        )


def _leaves(part: Part, node: Any, path: Path, rows: np.ndarray) -> Iterator[Any]:
    """Each leaf, with at most one value for each document, and the documents that have one."""
    if isinstance(part, ArrayModel):
        yield path, rows, node
    elif isinstance(part, BagModel):
        if (filled := node.lengths > 0).any():
            firsts = node.instances.take(node.offsets[:-1][filled])
            yield from _leaves(part.item, firsts, extend(path, part.step("item")), rows[filled])
    else:
        for name, child in part.branches().items():
            yield from _leaves(child, node.children[name], extend(path, part.step(name)), rows)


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
