"""The work of one writer: a run of the input becomes shards, each with a receipt."""

from collections.abc import Iterator
from itertools import count
from typing import Any, override

import attrs
import numpy as np

from jsonmill.columns.column import Column
from jsonmill.extractors import Extractor
from jsonmill.extractors.extraction import Extraction
from jsonmill.extractors.mismatches import Report
from jsonmill.nodes import Node, catobs
from jsonmill.sources.notes import ReadNotes
from jsonmill.sources.places import Place
from jsonmill.sources.source import Part, Source, digest, each_column
from jsonmill.storage.datasets import layout
from jsonmill.storage.datasets.folder import Shard
from jsonmill.storage.datasets.labels import unread_labels
from jsonmill.storage.saved.arrays import pack_arrays
from jsonmill.storage.saved.container import dumps
from jsonmill.storage.saved.files import read_value, write_value
from jsonmill.tree.errors import StorageError

_MOST_PARTS = 4096
# Labels and kept input are Python objects of unknown size, so the chunks of a shard are counted.
_MOST_CHUNKS, _MOST_CHUNKS_WITH_INPUT = 512, 8


class Run(Part):
    """Consecutive parts, so that small files do not each become a shard."""

    def __init__(self, parts: list[Part]) -> None:
        self.parts, self.size = parts, sum(part.size for part in parts)

    @override
    def fingerprint(self) -> str:
        return digest([part.fingerprint() for part in self.parts])

    @override
    def columns(self) -> Iterator[Column]:
        self.notes, done = ReadNotes(complete=True), 0
        for part in self.parts:
            part.moved = lambda position, done=done: self.moved(done + position)  # type: ignore[misc]
            yield from part.columns()
            self.notes.add(part.notes or ReadNotes())
            done += part.size


@attrs.frozen
class Runs(Source):
    """A source whose parts are runs of at least `size` bytes."""

    source: Source
    size: int

    @property
    @override
    def reiterable(self) -> bool:  # type: ignore[override]
        return self.source.reiterable

    @override
    def progress_total(self) -> int | None:
        return self.source.progress_total()

    @override
    def parts(self) -> Iterator[Part]:
        held: list[Part] = []
        total = 0
        for part in self.source.parts():
            held.append(part)
            # A part in memory does not know its size.
            total += part.size or self.size
            if total >= self.size or len(held) == _MOST_PARTS:
                yield Run(held)
                held, total = [], 0
        if held:
            yield Run(held)


@attrs.define
class Receipt:
    """What went into one finished shard."""

    shard: Shard | None = None
    labelled: int = 0
    report: Report = attrs.Factory(Report)
    #: On the last receipt of a run that need not be read again, the fields of its notes.
    notes: dict[str, Any] | None = None


@attrs.frozen
class Writer:
    """Turns runs into shards. It is sent to the workers."""

    folder: Place
    extractor: Extractor
    empty: Node
    label: str | None
    keep_input: bool
    strict: bool
    shard_bytes: int
    resume: bool
    #: Changes with anything, other than the input, that a shard depends on.
    fingerprint: str

    def __call__(self, run: Part) -> list[Receipt]:
        key = digest(self.fingerprint, run.fingerprint())
        receipts = list(self._finished(key)) if self.resume else []
        if receipts and receipts[-1].notes is not None:
            run.notes = ReadNotes(**receipts[-1].notes)
            return receipts
        # A compressed file cannot be entered midway, so its finished chunks are read and dropped.
        finished, pending = sum(each.report.documents for each in receipts), _Pending(self)

        def take(column: Column) -> None:
            nonlocal finished
            if finished > 0:
                finished -= len(column)
            else:
                pending.add(column)

        for _ in each_column(run, take):
            if pending.extraction.has_failed:
                return [*receipts, pending.receipt]
            if pending.is_full():
                receipts.append(self._keep(pending.write(), key, len(receipts)))
                pending = _Pending(self)
        if finished:
            raise StorageError("the unfinished data set had other input; remove its folder")
        last = pending.write()
        # Skipped lines are reported from the file itself.
        if run.notes is not None and run.notes.first_fault is None:
            last.notes = attrs.asdict(run.notes, recurse=False)
        return [*receipts, self._keep(last, key, len(receipts))]

    def _keep(self, receipt: Receipt, key: str, number: int) -> Receipt:
        fields = attrs.asdict(receipt, recurse=False)
        fields["shard"] = receipt.shard and receipt.shard.entry()
        write_value(fields, self.folder / f"{key}.{number}.receipt")
        return receipt

    def _finished(self, key: str) -> Iterator[Receipt]:
        """The receipts of earlier writers, up to the first whose shard is absent or damaged."""
        for number in count():
            try:
                fields = read_value(self.folder / f"{key}.{number}.receipt")
                if fields["shard"] is not None:
                    shard = fields["shard"] = Shard.of(fields["shard"])
                    shard.check_content((self.folder / shard.file).read())
            except FileNotFoundError, StorageError:
                return
            yield Receipt(**fields)


class _Pending:
    """The chunks of the next shard."""

    def __init__(self, writer: Writer) -> None:
        self.writer, self.receipt, self.size = writer, Receipt(), 0
        self.extraction = Extraction(
            writer.extractor, writer.keep_input, writer.strict, self.receipt.report
        )
        self.nodes: list[Node] = []
        self.labels: list[Any] = []

    def add(self, column: Column) -> None:
        writer = self.writer
        node = self.extraction(column)
        self.nodes.append(node.numpy())
        self.size += sum(a.nbytes for a in layout.flatten(self.nodes[-1], metadata=False).values())
        if writer.label is not None:
            self.labels += unread_labels(writer.extractor, column, writer.label)

    def is_full(self) -> bool:
        most = _MOST_CHUNKS_WITH_INPUT if self.writer.keep_input else _MOST_CHUNKS
        return self.size >= self.writer.shard_bytes or len(self.nodes) >= most

    def write(self) -> Receipt:
        receipt, empty = self.receipt, self.writer.empty
        receipt.labelled = sum(label is not None for label in self.labels)
        # Joining to the empty node checks the structure, and puts the children in its order.
        node = catobs([empty, *self.nodes])
        self.nodes.clear()
        if len(node):
            arrays = layout.flatten(node) | {"instances": layout.instance_counts(node)}
            if self.writer.label is not None:
                arrays["labels"] = np.frombuffer(dumps(self.labels), np.uint8)
            layout.check(empty, arrays, len(node))
            receipt.shard = Shard.write(self.writer.folder, pack_arrays(arrays), len(node))
        return receipt
