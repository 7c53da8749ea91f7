"""Batches straight from raw files, which are read and extracted anew in each epoch."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import torch.distributed
import torch.utils.data

from jsonmill.columns.column import Column
from jsonmill.extractors import Extractor
from jsonmill.extractors.extraction import Extraction
from jsonmill.nodes import Node, catobs
from jsonmill.nodes.offsets import from_lengths
from jsonmill.sources.notes import ReadNotes
from jsonmill.sources.source import Source, each_column
from jsonmill.storage.datasets.labels import unread_labels
from jsonmill.storage.datasets.layout import instance_counts
from jsonmill.storage.loaders.batching import Plan, as_targets, hashed, pick
from jsonmill.tree.errors import LabelError

# Shuffling mixes so many chunks at a time, each up to about 1 MB of JSON text.
_SHUFFLED_CHUNKS = 32


class Stream(torch.utils.data.IterableDataset[Any]):
    """Each worker of each rank reads its own share of the parts. Each pass is the next epoch."""

    def __init__(self, source: Source, extractor: Extractor, y: Any, plan: Plan) -> None:
        self.source, self.extractor, self.plan, self.epoch = source, extractor, plan, 0
        self.label = y if isinstance(y, str) else None
        self.targets: Any = None if isinstance(y, str) else y
        if self.targets is not None:
            # A worker must know where its parts start among the labels, which takes one pass.
            counts = [sum(each_column(part, len)) for part in source.parts()]
            self.starts = from_lengths(np.array(counts, np.int64))
            self.targets = as_targets(y, int(self.starts[-1]))

    def __iter__(self) -> Iterator[Any]:
        self.epoch += 1
        return self._batches(self.epoch)

    def empty_batch(self) -> Any:
        """A batch of no documents."""
        node = Extraction(self.extractor).of([])
        return self._batch(node, np.empty(0, np.int64))

    def _batch(self, node: Node, marks: np.ndarray) -> Any:
        if self.label is not None:
            return hashed(node), pick(as_targets(marks.tolist()), np.arange(len(node)))
        return hashed(node) if self.targets is None else (hashed(node), pick(self.targets, marks))

    def _batches(self, epoch: int) -> Iterator[Any]:
        plan, worker = self.plan, torch.utils.data.get_worker_info()
        reader = plan.rank + plan.world_size * (worker.id if worker else 0)
        readers = plan.world_size * (worker.num_workers if worker else 1)
        random, mixed = plan.random(epoch, reader + 1), _SHUFFLED_CHUNKS if plan.shuffle else 1
        held: list[tuple[Node, np.ndarray]] = []
        count = 0

        def drain(keep_last: bool) -> Iterator[Any]:
            node, marks = catobs([node for node, _ in held]), np.concatenate([m for _, m in held])
            held.clear()
            order = random.permutation(len(node)) if plan.shuffle else np.arange(len(node))
            instances = instance_counts(node)[order] if plan.max_instances else None
            batches = np.split(order, plan.bounds(len(node), instances)[1:-1])
            if keep_last:  # It may yet be filled up.
                rows = batches.pop()
                held.append((node[rows], marks[rows]))
            return (self._batch(node[rows], marks[rows]) for rows in batches)

        for chunk in self._chunks(epoch, reader, readers):
            held.append(chunk)
            count += len(chunk[0])
            # Under a cap, a batch may be full long before it has `batch_size` documents.
            if len(held) > mixed and (count > plan.batch_size or plan.max_instances):
                yield from drain(keep_last=True)
                count = len(held[0][0])
        if held:
            yield from drain(keep_last=False)

    def _chunks(self, epoch: int, reader: int, readers: int) -> Iterator[tuple[Node, np.ndarray]]:
        """Nodes, each with the labels of its documents, or else their positions."""
        parts = list(enumerate(self.source.parts()))
        if self.plan.shuffle:
            parts = [parts[i] for i in self.plan.random(epoch, 0).permutation(len(parts))]
        # With too few parts to go round, as in one compressed file, readers share out the chunks.
        by_part = len(parts) >= readers
        extraction, notes = Extraction(self.extractor), ReadNotes(complete=readers == 1)
        chunks, labelled = 0, False

        def extract(position: list[int], column: Column) -> tuple[Node, np.ndarray] | None:
            nonlocal chunks, labelled
            chunks, position[0] = chunks + 1, position[0] + len(column)
            if not len(column) or not (by_part or (chunks - 1) % readers == reader):
                return None
            marks = np.arange(position[0] - len(column), position[0])
            if self.label is not None:
                labels = unread_labels(self.extractor, column, self.label)
                marks = np.fromiter(labels, object, len(column))
                labelled = labelled or any(label is not None for label in marks)
            return extraction(column), marks

        for number, part in parts[reader::readers] if by_part else parts:
            position = [0 if self.targets is None else int(self.starts[number])]
            yield from filter(None, each_column(part, partial(extract, position)))
            notes.add(part.notes or ReadNotes())
        if by_part or reader == 0:
            notes.report()
        extraction.announce()
        if self.label is not None and readers == 1 and extraction.report.documents and not labelled:
            raise LabelError(f"none of the documents has a label at {self.label}")


class EvenLoader(torch.utils.data.DataLoader[Any]):
    """Gives empty batches until the streams of all ranks have ended, so that none waits forever."""

    dataset: Stream

    def __iter__(self) -> Any:
        batches = super().__iter__()
        while True:
            batch = next(batches, None)
            going: list[Any] = [None] * torch.distributed.get_world_size()
            torch.distributed.all_gather_object(going, batch is not None)
            if not any(going):
                return
            yield self.collate_fn(self.dataset.empty_batch()) if batch is None else batch
