"""What a model computes, on dense tensors and one bag at a time, with nothing shared or fused."""

import numpy as np
import torch

import jsonmill as jm
from jsonmill import models
from jsonmill.tree.walk import walk


def reference(model, x):
    deep = _vectors(model, model.root, x)
    deep = deep if model.head is None else deep @ model.head.weight + model.head.bias
    return deep if model.linear is None else (deep + _linear(model, x)) / 2


def _vectors(model, part, node):
    total = model.embedding.new_zeros(len(node), model.dim)
    if isinstance(node, jm.ArrayNode):
        features = _features(node).to(total)
        if part.vectors is not None:
            total = features @ part.vectors.weight @ part.vectors.projection
        else:
            total = features @ model.embedding[part.slot.first :][: features.shape[1]]
    elif isinstance(node, jm.BagNode):
        items = _vectors(model, part.item, node.instances)
        total = _pooled(part.pooling, items, node) @ part.projection.weight
    else:
        for name, child in node.children.items():
            total = total + _vectors(model, part.branches()[name], child)
    return total if part.layer is None else part.layer(total + model.embedding[part.slot.bias])


def _features(leaf):
    dense, present = leaf.to_dense(), leaf.present[:, None]
    if isinstance(leaf.data, np.ndarray):
        dense = np.hstack([4 * np.arcsinh(dense / 4), present])
    elif not isinstance(leaf.data, jm.Codes):
        count = dense.sum(axis=1, keepdims=True)
        dense = np.hstack([dense / np.sqrt(count.clip(1)), present & (count == 0)])
    return torch.from_numpy(dense)


def _weights(bag):
    return torch.tensor(np.ones(bag.offsets[-1]) if bag.weights is None else bag.weights)


def _pooled(pooling, items, bag):
    if type(pooling) is not models.MeanMaxCountPooling:
        return pooling(items, models.Bags(bag.offsets, bag.weights))
    rows, lengths = [], bag.lengths.tolist()
    for x, w in zip(items.split(lengths), _weights(bag).to(items).split(lengths)):
        found = torch.cat([w @ x / w.sum(), x[w > 0].amax(0)]) if w.any() else 0
        pooled = found + pooling.empty * ~w.any()
        rows.append(torch.cat([pooled, w.sum().log1p()[None]]))
    return torch.stack(rows) if rows else items.new_zeros(0, 2 * items.shape[1] + 1)


def _linear(model, x):
    """A linear map of the roots of feature counts, the mean numbers and the log sizes of levels."""
    weights = model.linear.table.weight
    levels = sum(part.layer is not None for _, part in walk(model.root))
    counts = torch.zeros(len(x), len(weights), dtype=torch.float64)
    means = torch.zeros_like(counts)

    def add(part, node, times):
        if part.layer is not None:
            counts[:, part.slot.bias] = times.sum(1)
        if isinstance(node, jm.BagNode):
            lengths = torch.from_numpy(node.lengths)
            add(part.item, node.instances, times.repeat_interleave(lengths, 1) * _weights(node))
        elif isinstance(node, jm.ProductNode):
            for name, child in node.children.items():
                add(part.branches()[name], child, times)
        else:
            features, first = _features(node).double(), part.slot.first
            last = first + features.shape[1] - 1
            if isinstance(node.data, np.ndarray):
                sums = times @ features
                counts[:, last] = sums[:, -1]
                means[:, first:last] = (sums[:, :-1] / sums[:, -1:]).nan_to_num()
                return
            if not isinstance(node.data, jm.Codes):
                features[:, :-1] = torch.from_numpy(node.to_dense())
            counts[:, first : last + 1] = times @ features

    add(model.root, x, torch.eye(len(x), dtype=torch.float64))
    scales = torch.from_numpy(model.linear.flatten.scales)
    flat = (counts / counts.sum(1, keepdim=True)).sqrt() + scales * means
    flat[:, :levels] = (scales * counts.log1p())[:, :levels]
    return flat.to(weights) @ weights
