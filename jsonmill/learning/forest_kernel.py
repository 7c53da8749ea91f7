"""The compiled walk down a forest. Importing this module loads numba."""

import numpy as np

from jsonmill.tree.jit import kernel


@kernel(boundscheck=True)
def descend(
    roots: np.ndarray,
    outputs: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    children: np.ndarray,
    rows: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add to `sums` the leaf of each tree that each row reaches; see `Forest`."""
    for tree in range(len(roots)):
        for row in range(len(rows)):
            node = roots[tree]
            while columns[node] >= 0:
                node += children[node, int(rows[row, columns[node]] > values[node])]
            sums[row, outputs[tree]] += values[node]
