"""Decision trees as plain arrays, which are saved as data and need no LightGBM to predict."""

from collections.abc import Sequence

import attrs
import numpy as np

from jsonmill.nodes.offsets import from_sized
from jsonmill.tree.errors import StructureError
from jsonmill.tree.registry import register


@register
@attrs.frozen(eq=False, repr=False)
class Forest:
    """The nodes of trees, laid end to end. A node's children come after it.

    Attributes
    ----------
    roots, outputs : integer arrays
        For each tree, its first node and the output that it adds to.
    columns : integer array
        For each node, the column that it tests, or -1 for a leaf.
    values : float array
        For each node, the most that goes to its first child; for a leaf, what it adds.
    children : integer array of shape (nodes, 2)
        Where a small value goes and where a large one, counted from the node.
    """

    roots: np.ndarray
    outputs: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    children: np.ndarray

    def __attrs_post_init__(self) -> None:
        # With the kernel's checks of bounds, this keeps a damaged file from an endless loop.
        if (self.children[self.columns >= 0] < 1).any():
            raise StructureError("the children of a tree's node must come after it")

    @classmethod
    def join(cls, forests: Sequence[Forest]) -> Forest:
        """The forest whose outputs are the sum of these."""
        starts = np.cumsum([0, *(len(forest.columns) for forest in forests)])
        shifted = [attrs.evolve(each, roots=each.roots + at) for each, at in zip(forests, starts)]
        parts = zip(*(attrs.astuple(forest, recurse=False) for forest in [_EMPTY, *shifted]))
        return cls(*map(np.concatenate, parts))

    @classmethod
    def of_lightgbm(cls, text: str, outputs: int) -> Forest:
        """The trees of a LightGBM model in its text format."""
        trees = []
        for number, block in enumerate(text.partition("end of trees")[0].split("\nTree=")[1:]):
            lines = dict(line.split("=") for line in block.splitlines()[1:] if line)
            trees.append(_tree(lines, number % outputs))
        return cls.join(trees)

    def scaled(self, factor: float) -> Forest:
        """The forest whose outputs are a multiple of these."""
        return attrs.evolve(self, values=self.values * np.where(self.columns < 0, factor, 1))

    def renumbered(self, columns: np.ndarray) -> Forest:
        """The forest that reads ``columns[i]`` where this one reads column ``i``."""
        return attrs.evolve(self, columns=np.append(columns, -1).astype(np.int32)[self.columns])

    def on_values(self, edges: Sequence[np.ndarray]) -> Forest:
        """For a forest that tests bins, the one that tests the values that were put in them."""
        values, (splits,) = self.values.copy(), (self.columns >= 0).nonzero()
        places = from_sized(edges)[self.columns[splits]] + values[splits].astype(np.int64)
        values[splits] = np.concatenate([values[:0], *edges])[places]
        return attrs.evolve(self, values=values)

    def add_to(self, sums: np.ndarray, rows: np.ndarray) -> None:
        """Add the outputs for the rows of a dense table."""
        from jsonmill.learning.forest_kernel import descend

        descend(self.roots, self.outputs, self.columns, self.values, self.children, rows, sums)


_NO_INTEGERS = np.empty(0, np.int32)
_EMPTY = Forest(_NO_INTEGERS, _NO_INTEGERS, _NO_INTEGERS, np.empty(0), np.empty((0, 2), np.int16))


def _tree(lines: dict[str, str], output: int) -> Forest:
    def numbers(name: str, dtype: type = np.int32) -> np.ndarray:
        return np.array(lines[name].split(), dtype)

    thresholds, leaves = numbers("threshold", float), numbers("leaf_value", float)
    splits = len(thresholds)
    # Leaves are numbered -1, -2, ... there, and follow the splits here.
    sides = np.array([numbers("left_child"), numbers("right_child")])
    children = np.zeros((splits + len(leaves), 2), np.int16)
    children[:splits] = (np.where(sides < 0, splits + ~sides, sides) - np.arange(splits)).T
    columns = np.concatenate([numbers("split_feature"), np.full(len(leaves), -1, np.int32)])
    values = np.concatenate([thresholds, leaves])
    return Forest(np.zeros(1, np.int32), np.array([output], np.int32), columns, values, children)


def outputs_of(scores: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """What trees add, on top of a prior. One score for two classes is their log odds."""
    return prior + (scores if scores.shape[1] == len(prior) else scores * [-0.5, 0.5])
