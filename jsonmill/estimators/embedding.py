"""The network's vectors for documents, and for the items of their arrays."""

import numpy as np
import torch

from jsonmill.estimators.items import Items, bag_at
from jsonmill.models import Model
from jsonmill.nodes import ArrayNode, BagNode, Node
from jsonmill.nodes import offsets as segments
from jsonmill.tree.errors import PathError
from jsonmill.tree.paths import parse_pattern


@torch.no_grad()
def document_vectors(model: Model, items: Items | None, x: Node) -> np.ndarray:
    """A row for each document. Where items have the labels, it is the mean of their vectors."""
    if items is None:
        return model.embed(x).numpy(force=True)
    bag = item_vectors(model, items, items.path, x)
    means = np.zeros((len(x), model.dim), np.float32)
    np.add.at(means, bag.owners, bag.data.data / bag.lengths[bag.owners, None])
    return means


@torch.no_grad()
def item_vectors(model: Model, items: Items | None, path: str, x: Node) -> BagNode:
    """For each document, a bag with the vector of each of its items at a path."""
    node, counts = (x, np.ones(len(x), np.int64)) if items is None else items.of(x)
    owners = np.arange(len(x)).repeat(counts)
    if items is not None and path == items.path:
        vectors = model.embed(node)
    elif (bag := bag_at(node, parse_pattern(path))) is not None:
        vectors, owners = model[path](bag.node.instances), owners[bag.instance_owners]
    else:
        raise PathError(
            f"the network has no vectors for {path}, which is outside the labelled items"
        )
    offsets = segments.from_lengths(np.bincount(owners, minlength=len(x)))
    return BagNode(ArrayNode(vectors.numpy(force=True)), offsets)
