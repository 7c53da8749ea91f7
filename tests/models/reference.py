"""What a model computes, on dense tensors and one bag at a time, with nothing shared or fused."""

import numpy as np
import torch

import jsonmill as jm
from jsonmill import models
from jsonmill.models.levels import levels_of


def reference(model, x):
    biases = {level.part: row for row, level in enumerate(levels_of(model.root))}
    deep = _vectors(model, biases, model.root, x)
    deep = deep if model.head is None else deep @ model.head.weight + model.head.bias
    return deep if model.linear is None else (deep + _linear(model, biases, x)) / 2


def _vectors(model, biases, part, node):
    total = model.embedding.new_zeros(len(node), model.dim)
    if isinstance(node, jm.ArrayNode):
        features = _features(node).to(total)
        if part.has_vectors:
            total = features @ part.vectors @ part.projection
        else:
            total = features @ model.embedding[part.encoder.first :][: features.shape[1]]
    elif isinstance(node, jm.BagNode):
        items = _vectors(model, biases, part.item, node.instances)
        total = _pooled(part.pooling, items, node) @ part.projection
    else:
        for name, child in node.children.items():
            total = total + _vectors(model, biases, part.branches()[name], child)
    return total if part.layer is None else part.layer(total + model.embedding[biases[part]])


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


def _linear(model, biases, x):
    """A linear map of the roots of feature counts, the mean numbers and the log sizes of levels."""
    counts = torch.zeros(len(x), len(model.linear), dtype=torch.float64)
    means = torch.zeros_like(counts)

    def add(part, node, times):
        if part.layer is not None:
            counts[:, biases[part]] = times.sum(1)
        if isinstance(node, jm.BagNode):
            lengths = torch.from_numpy(node.lengths)
            add(part.item, node.instances, times.repeat_interleave(lengths, 1) * _weights(node))
        elif isinstance(node, jm.ProductNode):
            for name, child in node.children.items():
                add(part.branches()[name], child, times)
        else:
            features, first = _features(node).double(), part.encoder.first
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
    scales = torch.from_numpy(model._flatten.scales)
    flat = (counts / counts.sum(1, keepdim=True)).sqrt() + scales * means
    flat[:, : len(biases)] = (scales * counts.log1p())[:, : len(biases)]
    return flat.to(model.linear) @ model.linear
