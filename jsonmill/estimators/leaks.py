"""Finding fields that give the label away."""

import warnings
from collections.abc import Iterator

import numpy as np
from scipy.stats import rankdata

from jsonmill.learning.task import Task
from jsonmill.nodes import ArrayNode, BagNode, Codes, Node
from jsonmill.nodes.buffers import Buffer, Dense
from jsonmill.nodes.sites import Site, sites
from jsonmill.tree.errors import PACKAGE, LeakWarning
from jsonmill.tree.paths import ITEMS, VALUES, Path, format_path

_SAMPLE, _SAMPLE_OF_EACH_CLASS = 5000, 50
# With fewer documents than this outside the most common label, chance alone would raise alarms. An
# exact copy needs fewer.
_FEWEST_OTHERS, _FEWEST_FOR_A_COPY = 10, 3
# The share of the error of always guessing the same that a suspect leaves, at most.
_SUSPECT = 0.02
_SHOWN = 10
_ODD = np.uint64(0x9E3779B97F4A7C15)


def warn_of_leaks(task: Task) -> None:
    """Name each path whose value alone predicts the label almost perfectly."""
    rows = _sample(task)
    if len(rows) < 2 * _FEWEST_OTHERS:
        return
    x = task.nodes(rows).numpy()
    labels, everywhere = task.values[rows].reshape(len(rows), -1), list(sites(x))
    # A repeat of a document would predict its label from any value at all.
    keys = _hashes(everywhere, len(x)) + _mixed(np.unique(labels, axis=0, return_inverse=True)[1])
    # Ties must not keep the order of the file, which may be sorted by label.
    distinct = np.random.default_rng(0).permutation(np.unique(keys, return_index=True)[1])
    judges = [_Judge(column, distinct, task.loss.gives_chances) for column in labels.T]
    suspects: dict[Path, None] = {}
    objects = {
        site.steps[:-1] for site in everywhere if site.steps and isinstance(site.steps[-1], str)
    }
    for site in everywhere:
        for values in _candidates(site, len(x)):
            neighbours = _neighbours(values[distinct])
            kinds = np.unique(values, return_inverse=True)[1]
            if any(judge.suspects(neighbours, kinds) for judge in judges):
                suspects[_blamed(site, objects)] = None
                break
    paths = [
        format_path(path)
        for path in suspects
        # Dropping a path inside a suspect would leave the leak.
        if not any(path[:depth] in suspects for depth in range(len(path)))
        and not all(step is ITEMS for step in path)  # It is all that the documents hold.
    ][:_SHOWN]
    if paths:
        warnings.warn(
            f"{', '.join(paths)} alone predict{'s' * (len(paths) == 1)} the label almost "
            f"perfectly, which may be a leak; if so, use drop={paths}",
            LeakWarning,
            skip_file_prefixes=(PACKAGE,),
        )


class _Judge:
    """Says whether the values at a path give away one column of the labels."""

    def __init__(self, labels: np.ndarray, distinct: np.ndarray, are_classes: bool) -> None:
        self._codes = np.unique(labels, return_inverse=True)[1]
        counts = np.bincount(codes := self._codes[distinct])
        others, self._count = len(distinct) - counts.max(), len(counts)
        self._may_be_copied = (
            1 < self._count <= max(3, len(distinct) / 2)
            and others >= min(_FEWEST_FOR_A_COPY, len(distinct) / 2)
            and len(labels) - np.bincount(self._codes).max() >= _FEWEST_FOR_A_COPY
        )
        # Ranks, or else a few huge numbers would decide.
        self._labels, self._are_classes = codes if are_classes else rankdata(codes), are_classes
        # A class that occurs once has no neighbour to be guessed from.
        self._guessable = counts[codes] > 1
        self._may_be_guessed = (
            others >= _FEWEST_OTHERS
            and len(distinct) >= 2 * _FEWEST_OTHERS
            and (not are_classes or self._guessable.mean() >= 0.9)
        )
        self._baseline = others / len(distinct) if are_classes else 2 * self._labels.var()

    def suspects(self, neighbours: np.ndarray, kinds: np.ndarray) -> bool:
        """`neighbours` are those of the distinct documents, and `kinds` number all their values."""
        is_alike = self._may_be_copied and kinds.max() + 1 == self._count
        if is_alike and len(np.unique(kinds * self._count + self._codes)) == self._count:
            return True
        if not self._may_be_guessed:
            return False
        off = self._labels[neighbours] - self._labels
        errors = (off != 0) & self._guessable if self._are_classes else off**2
        return errors.mean() <= _SUSPECT * self._baseline


def _sample(task: Task) -> np.ndarray:
    """Random rows, among which every class has some."""
    shuffled = np.random.default_rng(0).permutation(len(task))
    if task.values.ndim == 1:
        by_class = task.values[shuffled].argsort(kind="stable")
        classes = task.values[shuffled][by_class]
        is_spare = np.empty(len(task), bool)
        is_spare[by_class] = (
            np.arange(len(task)) - classes.searchsorted(classes) >= _SAMPLE_OF_EACH_CLASS
        )
        shuffled = shuffled[is_spare.argsort(kind="stable")]
    return np.sort(shuffled[:_SAMPLE])


def _candidates(site: Site, count: int) -> Iterator[np.ndarray]:
    """Numbers for each document: from a leaf's first value there, or a bag's first length."""
    node: Node = site.node
    if isinstance(node, BagNode):
        rows, offsets = node.filled()
        columns = np.diff(offsets)[:, None]
    elif isinstance(node, ArrayNode):
        rows, buffer = node.filled()
        if isinstance(buffer, Dense):
            columns = buffer.values
        else:
            columns = _row_hashes(buffer)[:, None] >> np.uint64(11)  # A float holds these bits.
    else:
        return
    owners, firsts = np.unique(site.owners_of(rows), return_index=True)
    for column in columns[firsts].T if len(rows) else ():
        # An empty bag is one of length 0, and a missing value lies beyond all others.
        values = np.full(count, 0.0 if isinstance(node, BagNode) else np.inf)
        values[owners] = column
        yield values


def _blamed(site: Site, objects: set[Path]) -> Path:
    """A map beside fields shares their object's path, but can be dropped without them."""
    around = [site, *site.bags]
    is_map = any(
        getattr(each.node, "kind", "") == "map" and each.steps == site.steps for each in around
    )
    return (*site.steps, VALUES) if is_map and site.steps in objects else site.steps


def _neighbours(values: np.ndarray) -> np.ndarray:
    """For each value the position of the nearest other, so that none earns by being unique."""
    order = values.argsort(kind="stable")
    if len(order) < 2:
        return order
    ranked = values[order]
    with np.errstate(invalid="ignore"):
        gaps = np.where(ranked[1:] == ranked[:-1], 0, np.diff(ranked))
    gaps = np.concatenate([[np.nan], gaps, [np.nan]])
    looks_back = (gaps[:-1] <= gaps[1:]) | np.isnan(gaps[1:])
    found = np.empty_like(order)
    found[order] = order[np.arange(len(order)) + np.where(looks_back, -1, 1)]
    return found


def _hashes(everywhere: list[Site], count: int) -> np.ndarray:
    """A number for each document, which is the same for equal ones."""
    hashes = np.zeros(count, np.uint64)
    for number, site in enumerate(everywhere):
        if isinstance(site.node, ArrayNode):
            rows, buffer = site.node.filled()
            np.add.at(hashes, site.owners_of(rows), _mixed(_row_hashes(buffer) + np.uint64(number)))
    return hashes


def _row_hashes(buffer: Buffer) -> np.ndarray:
    if isinstance(buffer, Dense):
        bits = buffer.values.astype(np.float64).view(np.uint64)
        return _mixed(bits + np.arange(buffer.width, dtype=np.uint64)).sum(axis=1)
    if isinstance(buffer, Codes):
        return _mixed(buffer.values)
    codes, offsets = buffer.arrays()
    return np.diff(np.insert(_mixed(codes).cumsum(), 0, 0)[offsets])


def _mixed(numbers: np.ndarray) -> np.ndarray:
    mixed = (numbers.astype(np.uint64) + np.uint64(1)) * _ODD
    return (mixed ^ (mixed >> np.uint64(32))) * _ODD
