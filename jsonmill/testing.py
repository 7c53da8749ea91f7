"""A check of the extractor laws, for extractors of your own."""

import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from jsonmill.extractors import ExtractNothing, Extractor
from jsonmill.nodes import (
    ArrayNode,
    BagNode,
    Node,
    ProductNode,
    catobs,
    extractempty,
    missing,
    set_emptyismissing,
)
from jsonmill.tree.errors import MismatchError, MismatchWarning, brief
from jsonmill.tree.paths import format_path
from jsonmill.tree.walk import walk

# A number that nobody takes for a placeholder.
_UNUSUAL = -2.375
_EVERY_KIND = [True, 0, _UNUSUAL, "", "two wörds", [], [1, "x", None], [[]], {}, {"?": 1}]
_MISSING = [missing, None, float("nan"), float("inf")]


class _Broken(AssertionError):
    pass


def check_extractor(extractor: Extractor, samples: Iterable[Any] = ()) -> None:
    """Check laws 1 to 5 on some values that the extractor reads, and on values of every kind.

    Raises
    ------
    AssertionError
        Names the law that is broken, and the value that breaks it.

    >>> from jsonmill import ExtractSentence
    >>> check_extractor(ExtractSentence(), ["to be", "or not"])
    """
    if isinstance(samples, str | bytes | dict):
        raise TypeError(f"samples is a list of values, not {brief(samples)}")
    # Values of every kind would stop at the root, so your own classes get them directly too.
    for path, inner in list(walk(extractor))[:0:-1]:
        if not type(inner).__module__.startswith("jsonmill."):
            try:
                _check_laws(inner, [])
            except AssertionError as error:
                raise AssertionError(f"at {format_path(path)}, {error}") from error.__cause__
    _check_laws(extractor, samples)


def _check_laws(extractor: Extractor, samples: Iterable[Any]) -> None:
    values = [*samples, *_EVERY_KIND, *_MISSING]
    for switch in (False, True):
        with set_emptyismissing(switch), warnings.catch_warnings():
            warnings.simplefilter("ignore", MismatchWarning)
            _check_counts(extractor, values)
            _check_missing(extractor)
            _check_mismatches(extractor, values)
            _check_batches(extractor, values)
            _check_switch(extractor, values, switch)


@contextmanager
def _law(number: int, subject: str) -> Iterator[None]:
    try:
        yield
    except _Broken as broken:
        raise AssertionError(f"law {number} is broken by {subject}: {broken}") from None
    except Exception as error:
        raise AssertionError(f"law {number} is broken by {subject}: {error!r}") from error


def _require(condition: Any, claim: str) -> None:
    if not condition:
        raise _Broken(claim)


def _check_counts(extractor: Extractor, values: list[Any]) -> None:
    # A call checks the number of observations itself, and `catobs` the structure.
    with _law(1, "extractempty"):
        empty = extractor(extractempty)
    for value in values:
        with _law(1, brief(value)):
            node = extractor(value)
            _require(catobs([empty, node]) == node, "extractempty must have the same structure")


def _is_missing(node: Node) -> bool:
    if isinstance(node, ProductNode):
        return all(map(_is_missing, node.children.values()))
    if isinstance(node, BagNode):
        return not node.lengths.any()
    return isinstance(node, ArrayNode) and not node.present.any()


def _check_missing(extractor: Extractor) -> None:
    for value in _MISSING:
        with _law(2, brief(value)):
            node = extractor(value, strict=True)
            _require(_is_missing(node), "it must give masked rows and empty bags")


def _check_mismatches(extractor: Extractor, values: list[Any]) -> None:
    for value in values:
        with _law(3, brief(value)), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", MismatchWarning)
            node = extractor(value)
            reports = [str(each.message) for each in caught if each.category is MismatchWarning]
            _require(len(reports) <= 1, "a call must warn at most once")
            try:
                extractor(value, strict=True)
            except MismatchError:
                _require(reports, "a mismatch must be reported in a warning")
            else:
                _require(not reports, "a mismatch must raise under strict=True")
            # Part of a container, or of a text, may be unreadable while the rest is read.
            if reports and isinstance(value, int | float) and re.search(r"\$: ", reports[0]):
                _require(_is_missing(node), "a value that cannot be read must be missing")
            if value is _UNUSUAL and not reports and _keeps_what_it_reads(extractor, node):
                _require(not _is_missing(node), "a value that cannot be read must be reported")


def _keeps_what_it_reads(extractor: Extractor, node: Node) -> bool:
    # `extract_one` may answer every value that it does not know as it answers `missing`.
    discards = any(
        isinstance(each, ExtractNothing) or type(each).extract is Extractor.extract
        for _, each in walk(extractor)
    )
    return not discards and any(isinstance(each, ArrayNode | BagNode) for _, each in walk(node))


def _check_batches(extractor: Extractor, values: list[Any]) -> None:
    with _law(4, "a batch of the samples"):
        batch = extractor.batch(values)
        _require(len(extractor.batch([])) == 0, "a batch of none must have no observations")
    for row, value in enumerate(values):
        with _law(4, brief(value)):
            _require(batch[row] == extractor(value), "it must give the same alone as in a batch")
    with _law(4, "a batch of the samples"):
        _require(batch == catobs(map(extractor, values)), "it must equal the joined values")
        rows = np.random.default_rng(0).integers(len(values), size=len(values))
        chosen = extractor.batch([values[row] for row in rows])
        _require(batch[rows] == chosen, "indexing it must equal the batch of the chosen values")


def _check_switch(extractor: Extractor, values: list[Any], switch: bool) -> None:
    for value in values:
        with _law(5, brief(value)):
            node = extractor(value)
            for _, bag in walk(node):
                if isinstance(bag, BagNode):
                    collapses = switch and len(bag) > 0 and not bag.lengths.any()
                    _require((bag.data is missing) == collapses, "data must follow the switch")
            with set_emptyismissing(not switch):
                _require(extractor(value) == node, "the switch must not change the result")
