"""What the order of each array adds to the features, beside a random order."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy.sparse

from jsonmill.extractors import Extractor
from jsonmill.features.derived import along
from jsonmill.features.layout import Layout, Role
from jsonmill.features.proposals import plain
from jsonmill.features.scaling import Scaling
from jsonmill.features.survey import Survey
from jsonmill.features.table import FeatureTable
from jsonmill.nodes import BagNode, Node
from jsonmill.nodes import offsets as segments
from jsonmill.nodes.sites import leaves
from jsonmill.tree.walk import map_tree

_MOST_FEATURES, _FEWEST_DOCUMENTS = 400, 20


class Contrast(NamedTuple):
    """The scaled features that see the order of an array, and the same after a shuffle."""

    path: str
    real: scipy.sparse.csr_array
    shuffled: scipy.sparse.csr_array


def order_contrasts(
    node: Node, extractor: Extractor | Node, rng: np.random.Generator
) -> Iterator[Contrast]:
    """A contrast for each array that often has several items."""
    by_depth: dict[int, set[str]] = {}
    for bag in {bag.route: bag for leaf in leaves(node) for bag in leaf.bags}.values():
        several = segments.lengths_of(bag.node.filled()[1]) > 1
        if bag.node.kind == "array" and several.sum() >= _FEWEST_DOCUMENTS:
            by_depth.setdefault(len(bag.bags), set()).add(bag.path)
    if not by_depth:
        return
    shuffled = map_tree(node, partial(_shuffled, rng))
    # One depth at a time, so that no feature sees the order of two arrays.
    for paths in by_depth.values():
        survey = Survey.of(extractor, paths)
        layout = survey.layout
        proposals = [each for each in plain(layout) if each.recipe.place]
        proposals += [each for field in range(len(layout.fields)) for each in along(layout, field)]
        proposals = [each for each in proposals if _is_telling(layout, each.recipe.field)]
        table = FeatureTable.of(survey, proposals, node, _MOST_FEATURES, _FEWEST_DOCUMENTS)
        scaling = Scaling.fit(table, real := table.transform(node))
        both = scaling.transform(real), scaling.transform(table.transform(shuffled))
        arrays = np.array([_ordered_around(table.layout, field) for field in table.fields], object)
        for path in sorted(set(arrays)):
            chosen = np.flatnonzero(arrays == path)
            numbers = chosen[table.kinds[chosen] == "number"]
            # A number's distance from its median shows effects that peak in the middle.
            yield Contrast(
                path,
                *(scipy.sparse.hstack([m[:, chosen], abs(m[:, numbers])], "csr") for m in both),
            )


def _is_telling(layout: Layout, field: int) -> bool:
    """Calendar cycles would crowd the table, and the words of inner arrays are slow to count."""
    role, around = layout.fields[field].role, layout.around(layout.level_of(field))
    return role != Role.CYCLE and (role != Role.TOKEN or layout.levels[around[1]].ordered)


def _shuffled(rng: np.random.Generator, node: Node) -> Node:
    if not isinstance(node, BagNode) or node.kind != "array" or not node.instances:
        return node
    bags = segments.owners(node.filled()[1])
    order = (bags + rng.random(len(bags))).argsort()
    return node.with_children({"data": node.instances.take(order)})


def _ordered_around(layout: Layout, field: int) -> str:
    levels = [layout.levels[level] for level in layout.around(layout.level_of(field))]
    return next(level.path for level in levels if level.ordered).removesuffix("[*]")
