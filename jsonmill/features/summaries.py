"""From the entries of recipes to one number for each document and feature.

A feature's key packs its recipe, its code and its summary into one integer.
"""

import enum
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jsonmill.features.cells import Cells, rounded
from jsonmill.features.recipes import Book, Operation
from jsonmill.nodes import offsets as segments

_SUMMARY_BITS, _CODE_BITS, _DOCUMENT_BITS = 4, 31, 11
#: With its document, a recipe's code must fit in 63 bits, and so must a key.
MOST_DOCUMENTS, MOST_RECIPES, MOST_CODES = 1 << _DOCUMENT_BITS, 1 << 21, 1 << _CODE_BITS
MOST_SUMMARIES = 1 << _SUMMARY_BITS


class Summary(enum.IntEnum):
    """What is said of the entries of one document. Saved files hold the numbers."""

    # Of numbers.
    MEAN = 0
    COUNT = 1
    SUM = 2
    SPREAD = 3
    LEAST = 4
    GREATEST = 5
    # Of one code: how often it occurs, and its share of all.
    TIMES = 6
    SHARE = 7
    # Of all codes.
    CODES = 8
    DISTINCT = 9


class Block(NamedTuple):
    """Some summaries, each with a value for each pair of a term and a document."""

    #: A recipe and a code. They never decrease.
    terms: np.ndarray
    documents: np.ndarray
    summaries: np.ndarray
    #: Of shape (summaries, terms).
    values: np.ndarray


def pack(terms: np.ndarray, summaries: np.ndarray) -> np.ndarray:
    """The keys of these summaries of these terms."""
    return terms << _SUMMARY_BITS | summaries


def term_of(recipes: np.ndarray, codes: np.ndarray | int) -> np.ndarray:
    """Recipes and codes as one integer each."""
    return recipes << _CODE_BITS | codes


def unpack(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The recipe, the code and the summary of each key."""
    terms, summaries = np.divmod(keys, MOST_SUMMARIES)
    return *np.divmod(terms, MOST_CODES), summaries


_OF_NUMBERS, _OF_A_CODE, _OF_ALL_CODES = np.arange(6), np.arange(6, 8), np.arange(8, 10)


def summarise(book: Book, cells: Cells) -> Iterator[Block]:
    """Every summary of every recipe."""
    numbers, codes = [], []
    for operation, entries, groups in book.follow(cells):
        documents = cells.owners[cells.rows[entries.cells]]
        if operation < Operation.CODE:
            numbers.append((_slots(entries.recipes, groups, documents), entries.values))
        else:
            both = entries.values + groups * cells.arrays.widths[entries.fields]
            codes.append(_slots(entries.recipes, both, documents))
    if numbers:
        yield _of_numbers(*map(np.concatenate, zip(*numbers)))
    if codes:
        yield from _of_codes(np.concatenate(codes))


def _slots(recipes: np.ndarray, codes: np.ndarray | int, documents: np.ndarray) -> np.ndarray:
    return term_of(recipes, codes) << _DOCUMENT_BITS | documents


def _block(slots: np.ndarray, summaries: np.ndarray, values: list[np.ndarray]) -> Block:
    return Block(
        slots >> _DOCUMENT_BITS, slots & MOST_DOCUMENTS - 1, summaries, np.array(values, float)
    )


def runs(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each run of equal values starts, and its length."""
    is_edge = np.ones(len(ordered) + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_edge[1:-1])
    offsets = is_edge.nonzero()[0]
    return offsets[:-1], segments.lengths_of(offsets)


def _of_numbers(slots: np.ndarray, values: np.ndarray) -> Block:
    order = slots.argsort(kind="stable")
    slots, values = slots[order], values[order]
    starts, counts = runs(slots)
    sums = np.add.reduceat(values, starts)
    means = sums / counts
    squares = np.add.reduceat((values - means.repeat(counts)) ** 2, starts)
    extremes = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
    spreads = rounded(np.sqrt(squares / counts))
    return _block(slots[starts], _OF_NUMBERS, [means, counts, sums, spreads, *extremes])


def _of_codes(slots: np.ndarray) -> Iterator[Block]:
    slots.sort()
    starts, times = runs(slots)
    slots = slots[starts]
    without_code = slots & ~(MOST_CODES - 1 << _DOCUMENT_BITS)
    order = without_code.argsort(kind="stable")
    starts, distinct = runs(without_code[order])
    totals, shares = np.add.reduceat(times[order], starts), np.empty(len(slots))
    shares[order] = times[order] / totals.repeat(distinct)
    yield _block(slots, _OF_A_CODE, [times, shares])
    yield _block(without_code[order[starts]], _OF_ALL_CODES, [totals, distinct])
