"""Running a tree over documents: chunk by chunk, then the report and the switch."""

from functools import partial
from typing import TYPE_CHECKING, Any

from jsonmill.columns.column import Column
from jsonmill.columns.objects import ObjectColumn
from jsonmill.extractors.mismatches import Report
from jsonmill.nodes import BagNode, Node, catobs, emptyismissing
from jsonmill.nodes.tensors import register_pytrees
from jsonmill.sources.parallel import map_parts
from jsonmill.sources.source import Part, Source, each_column
from jsonmill.tree.walk import map_tree

if TYPE_CHECKING:
    from jsonmill.extractors.base import Extractor


def extract_column(extractor: Extractor, column: Column, keep_input: bool, strict: bool) -> Node:
    """The finished node for one root column."""
    report = Report()
    return finish(extract_chunk(extractor, report, keep_input, column), report, strict)


def extract_source(
    extractor: Extractor, source: Source, keep_input: bool, strict: bool, n_jobs: int
) -> Node:
    """The finished node for all documents."""
    if n_jobs == 1:
        return finish(*extract_part(extractor, keep_input, strict, source), strict)
    nodes, report = [], Report()
    work = partial(extract_part, extractor, keep_input, strict)
    for node, later in map_parts(work, source, n_jobs):
        nodes.append(node)
        report.extend(later)
        if strict and report.findings:
            break
    return finish(_joined(extractor, nodes, keep_input), report, strict)


def extract_part(
    extractor: Extractor, keep_input: bool, strict: bool, part: Part | Source
) -> tuple[Node, Report]:
    """The node and the report for a run of documents. With `strict`, it stops at a mismatch."""
    nodes, report = [], Report()
    for node in each_column(part, partial(extract_chunk, extractor, report, keep_input)):
        nodes.append(node)
        if strict and report.findings:
            break
    return _joined(extractor, nodes, keep_input), report


def extract_chunk(extractor: Extractor, report: Report, keep_input: bool, column: Column) -> Node:
    """The node for the next root column of a call, whose mismatches go into its report."""
    column.mismatches, column.keep_input, column.first_document = [], keep_input, report.documents
    node = extractor.apply(column)
    report.add(column, extractor.known_keys())
    # The list refers to the column, and a cycle would keep the chunk until the collector runs.
    column.mismatches.clear()
    return node


def pass_over(extractor: Extractor, source: Source) -> None:
    """Show a tree every document, and keep nothing but the report."""
    report = Report()
    for _ in each_column(source, partial(extract_chunk, extractor, report, False)):
        pass
    report.announce(strict=False)


def finish(node: Node, report: Report, strict: bool) -> Node:
    """Announce the mismatches of a call, and apply the switch to its result."""
    report.announce(strict)
    register_pytrees()
    return map_tree(node, _collapse) if emptyismissing() else node


def _collapse(node: Any) -> Node:
    return node.collapse() if isinstance(node, BagNode) else node


def _joined(extractor: Extractor, nodes: list[Node], keep_input: bool) -> Node:
    if not nodes:
        return extract_chunk(extractor, Report(), keep_input, ObjectColumn([]))
    return nodes[0] if len(nodes) == 1 else catobs(nodes)
