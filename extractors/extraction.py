"""One run of an extractor over documents."""

from collections.abc import Collection, Iterator
from typing import Any, Protocol

import attrs

from jsonmill.columns.column import Column
from jsonmill.columns.objects import ObjectColumn
from jsonmill.extractors.mismatches import Report
from jsonmill.nodes import BagNode, Node, catobs, emptyismissing
from jsonmill.nodes.tensors import register_pytrees
from jsonmill.sources.parallel import map_parts
from jsonmill.sources.source import Part, Source, each_column
from jsonmill.tree.walk import map_tree


class _Extractor(Protocol):
    def apply(self, column: Column) -> Node: ...

    def known_keys(self) -> Collection[str] | None: ...


@attrs.define(eq=False)
class Extraction:
    """An extractor at work, with the options of `Extractor.batch` and the report so far.

    Call it on each chunk of documents in order, and then `announce` what could not be read.

    >>> from jsonmill import ExtractScalar
    >>> extraction = Extraction(ExtractScalar())
    >>> len(extraction.of([1, "one"])), list(extraction.report.findings)
    (2, ['$'])
    """

    extractor: _Extractor
    keep_input: bool = False
    strict: bool = False
    report: Report = attrs.Factory(Report)

    def __call__(self, column: Column) -> Node:
        """The node for the next chunk."""
        column.mismatches, column.keep_input = [], self.keep_input
        column.first_document = self.report.documents
        node = self.extractor.apply(column)
        self.report.add(column, self.extractor.known_keys())
        # The list refers to the column, and a cycle would keep the chunk until the collector runs.
        column.mismatches.clear()
        return node

    def of(self, docs: list[Any]) -> Node:
        """The node for the next documents."""
        return self(ObjectColumn(docs))

    @property
    def has_failed(self) -> bool:
        """Whether `announce` is sure to raise, so that reading on is of no use."""
        return self.strict and bool(self.report.findings)

    def announce(self) -> None:
        """Warn once, or raise under `strict`, if anything was not read."""
        self.report.announce(self.strict)

    def chunks(self, source: Source) -> Iterator[Node]:
        """The node for each chunk of a source, and then `announce`."""
        yield from self._until_failure(source)
        self.announce()

    def batch(self, source: Source, n_jobs: int = 1) -> Node:
        """The finished node for all documents."""
        if n_jobs == 1:
            return self.finish(self._joined(list(self._until_failure(source))))
        nodes = []
        for node, report in map_parts(attrs.evolve(self, report=Report())._alone, source, n_jobs):
            nodes.append(node)
            self.report.extend(report)
            if self.has_failed:
                break
        return self.finish(self._joined(nodes))

    def finish(self, node: Node) -> Node:
        """Announce the mismatches, and apply the switch to the result."""
        self.announce()
        register_pytrees()
        return map_tree(node, _collapse) if emptyismissing() else node

    def _until_failure(self, documents: Part | Source) -> Iterator[Node]:
        for node in each_column(documents, self):
            yield node
            if self.has_failed:
                return

    def _alone(self, part: Part) -> tuple[Node, Report]:
        """A worker's share, with a report of its own."""
        own = attrs.evolve(self, report=Report())
        return own._joined(list(own._until_failure(part))), own.report

    def _joined(self, nodes: list[Node]) -> Node:
        return nodes[0] if len(nodes) == 1 else catobs(nodes or [self.of([])])


def _collapse(node: Any) -> Node:
    return node.collapse() if isinstance(node, BagNode) else node
