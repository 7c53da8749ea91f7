"""torch DataLoaders that fetch a whole batch at a time."""

import numbers
import os
from collections.abc import Iterable, Iterator
from typing import Any

import torch.distributed
from torch.utils.data import DataLoader

from jsonmill.extractors.base import Extractor, checked
from jsonmill.nodes import Node
from jsonmill.sources.documents import as_source
from jsonmill.sources.files import read
from jsonmill.sources.source import Source, each_column
from jsonmill.storage.datasets.dataset import Dataset, open_dataset
from jsonmill.storage.datasets.labels import check_unread, label_keys, unread_labels
from jsonmill.storage.datasets.layout import instance_counts
from jsonmill.storage.loaders.batching import Finish, Plan, Transform, as_targets, hashed
from jsonmill.storage.loaders.indexed import Batches, Order, SampledOrder
from jsonmill.storage.loaders.streaming import EvenLoader, Stream
from jsonmill.tree.errors import LabelError, brief
from jsonmill.tree.paths import format_path

# Options of a DataLoader that assume it makes the batches itself, and what to do instead.
_REFUSED = {
    "drop_last": "skip the batches where len(x) < batch_size",
    "batch_sampler": "use sampler, or DataLoader(node, collate_fn=jm.catobs, ...)",
    "collate_fn": "use transform",
}


def loader(
    data: Any,
    y: Any = None,
    batch_size: int = 256,
    shuffle: bool = False,
    num_workers: int = 0,
    *,
    transform: Transform | None = None,
    sampler: Iterable[int] | None = None,
    max_instances: int | None = None,
    seed: int | None = None,
    extractor: Extractor | None = None,
    rank: int | None = None,
    world_size: int | None = None,
    **options: Any,
) -> DataLoader[Any]:
    """A torch ``DataLoader`` that gives each document once an epoch, across workers and ranks.

    A batch is a node, or ``(node, labels)`` where there are labels. Those come as a tensor if
    they are numbers, and else as a list.

    Parameters
    ----------
    data : Node, pack, data set or its path; with `extractor`, documents or their path
        Files are streamed in each epoch. Other documents are extracted once, into memory.
    y : sequence or str, optional
        A label for each document; with `extractor`, also a path. By default, a data set's own.
    batch_size : int
        The most documents in a batch.
    shuffle : bool
        Whether each epoch has a new order. Files are shuffled by part, and 32 chunks at a time.
    num_workers : int
        Processes that prepare batches.
    transform : callable, optional
        Gets the node of each batch, in the worker that made it, and gives what takes its place.
    sampler : iterable of int, optional
        The positions of this process's documents, drawn anew in each epoch, as by any torch
        ``Sampler``. It replaces `shuffle` and the ranks. Files are then extracted into memory.
    max_instances : int, optional
        The most instances in the bags of a batch, at all depths. A larger document comes alone.
    seed : int, optional
        Decides the orders. By default torch draws it; several ranks must agree, so they take 0.
    extractor : Extractor, optional
    rank, world_size : int, optional
        By default those of ``torch.distributed``. Every rank gets the same number of batches, the
        last ones empty if need be. ``world_size=1`` gives this process all documents.
    **options
        For the ``DataLoader``, such as ``pin_memory``; but not ``drop_last``,
        ``batch_sampler`` or ``collate_fn``.

    Examples
    --------
    >>> from jsonmill import ArrayNode
    >>> [(len(x), y) for x, y in loader(ArrayNode([1, 2, 3]), [0, 1, 0], batch_size=2)]
    [(2, tensor([0, 1])), (1, tensor([0]))]
    """
    for name, value in (("batch_size", batch_size), ("max_instances", max_instances)):
        optional = name == "max_instances" and value is None
        if not optional and not (isinstance(value, numbers.Integral) and int(value) > 0):
            raise ValueError(f"{name} is a positive integer, not {brief(value)}")
    for name, remedy in _REFUSED.items():
        if (given := options.pop(name, None)) is not None and given is not False:
            raise TypeError(f"loader makes its own batches, and takes no {name}; {remedy}")
    if transform is not None and not callable(transform):
        raise TypeError(f"transform is a function of a batch's node, not {brief(transform)}")
    if sampler is not None:
        if isinstance(sampler, Iterator) or not isinstance(sampler, Iterable):
            raise TypeError(f"a sampler gives positions in every epoch, unlike {brief(sampler)}")
        if shuffle or rank or world_size not in (None, 1):
            raise ValueError(
                "a sampler decides order and share; give no shuffle, rank or world_size"
            )
        world_size = 1
    rank, world_size, in_group = _ranks(rank, world_size)
    if seed is None:
        seed = int(torch.randint(1 << 62, ())) if shuffle and world_size == 1 else 0
    plan = Plan(batch_size, max_instances, shuffle, seed, rank, world_size)
    # Workers that last keep their shards checked, and count the epochs of a stream.
    lasting: dict[str, Any] = {"persistent_workers": num_workers > 0}
    settings: dict[str, Any] = {
        "batch_size": None,
        "num_workers": num_workers,
        "collate_fn": Finish(transform),
    }
    if isinstance(data, str | os.PathLike):
        data = open_dataset(data) if extractor is None else read(data)
    # A data set has this property, and so has the result of `Model.pack`.
    is_extracted = isinstance(data, Node) or hasattr(type(data), "instance_counts")
    if is_extracted == (extractor is not None):
        raise TypeError(
            f"raw documents need extractor=, and nodes and data sets take none; got {brief(data)}"
        )
    if extractor is not None:
        if isinstance(y, str):
            check_unread(checked(extractor), y)
        if isinstance(data, Source) and sampler is None:
            stream, kind = Stream(data, extractor, y, plan), EvenLoader if in_group else DataLoader
            return kind(stream, **(settings | options | lasting))
        data, y = _extracted(extractor, data, y)
    return DataLoader(**_indexed(data, y, plan, sampler), **(settings | lasting | options))


def _ranks(rank: int | None, world_size: int | None) -> tuple[int, int, bool]:
    """The rank, the number of ranks, and whether they are several that can talk to each other."""
    grouped = torch.distributed.is_available() and torch.distributed.is_initialized()
    size = torch.distributed.get_world_size() if grouped else 1
    world_size = size if world_size is None else world_size
    if rank is None and world_size in (1, size):
        rank = torch.distributed.get_rank() if world_size > 1 else 0
    if rank is None or not 0 <= rank < world_size:
        raise ValueError(f"rank is from 0 to world_size - 1, not {rank} of {world_size}")
    return rank, world_size, world_size == size > 1


def _extracted(extractor: Extractor, docs: Any, y: Any) -> tuple[Node, Any]:
    source = as_source(docs)
    if not isinstance(y, str):
        return extractor.batch(source), y
    source = source if source.reiterable else as_source(list(source))
    chunks = each_column(source, lambda column: unread_labels(extractor, column, y))
    labels = [label for found in chunks for label in found]
    if labels and all(label is None for label in labels):
        raise LabelError(f"none of the documents has a label at {y}")
    return extractor.batch(source), labels


def _indexed(data: Any, y: Any, plan: Plan, sampler: Any) -> dict[str, Any]:
    if isinstance(data, Dataset) and (
        y is None or (isinstance(y, str) and format_path(label_keys(y)) == data.label)
    ):
        y = data.labels
    if isinstance(data, Node):
        data = hashed(data)
        instances = instance_counts(data) if plan.max_instances else None
    else:
        instances = data.instance_counts if plan.max_instances else None
    targets = None if y is None else as_targets(y, len(data))
    common = plan, len(data), instances
    order = Order(*common) if sampler is None else SampledOrder(*common, sampler)
    return {"dataset": Batches(data, targets), "sampler": order}
