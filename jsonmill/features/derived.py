"""Recipes that relate values to each other, which trees would need many splits to do."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, islice, product

import numpy as np
from scipy.stats import rankdata

from jsonmill.features.cells import Cells, Place
from jsonmill.features.layout import Layout, Role
from jsonmill.features.proposals import (
    EXTREMES,
    Proposal,
    at_places,
    can_cross,
    is_in_ordered,
    is_key,
    value_of,
)
from jsonmill.features.recipes import Operation, Recipe
from jsonmill.features.summaries import Summary

# Each pair of fields costs a pass over their values.
_MOST_GROUPED, _MOST_CROSSED, _MOST_PAIRS = 24, 12, 16
_MOST_COMPARED, _FEW = 40, 10
# A vector this short is coordinates or the like, and no embedding.
_SHORT_VECTOR = 4


def derived(layout: Layout, sample: Cells) -> Iterator[Proposal]:
    """Every family of derived recipes. The `sample` says which fields are common and related."""
    counts = sample.counts(np.arange(len(layout.fields)))
    common = [int(field) for field in np.argsort(-counts, kind="stable") if counts[field]]
    numbers = [field for field in common if _is_amount(layout, field)]
    categories = _categories(layout, sample, common)
    for field in [*numbers, *categories]:
        yield from along(layout, field)
    for field in numbers:
        yield from _ages_and_totals(layout, field)
    for field in categories:
        yield Proposal(value_of(layout, field), (Summary.SHARE,), 2)
    yield from islice(_within_categories(layout, numbers, categories), _MOST_GROUPED)
    yield from islice(_crosses(layout, categories), _MOST_CROSSED)
    for field, other, correlation in _related(layout, sample, numbers):
        yield from _comparisons(layout, sample, field, other, correlation)


def _is_amount(layout: Layout, field: int) -> bool:
    role, is_short = layout.fields[field].role, layout.source_of(field).width <= _SHORT_VECTOR
    return role in (Role.NUMBER, Role.TIME) or (role == Role.POSITION and is_short)


def _categories(layout: Layout, sample: Cells, common: list[int]) -> list[int]:
    """The categories in bags that tell items apart. Those that also are numbers come last."""
    numeric = {layout.source_of(field).path for field in common if _is_amount(layout, field)}
    found = []
    for field in common:
        if layout.fields[field].role == Role.CATEGORY and layout.level_of(field):
            which, cells = sample.of(np.array([field]))
            shares = np.unique_counts(sample.codes(which + field, cells)).counts / len(cells)
            # Numbers that spread over many values are amounts, whatever else they are read as.
            is_amount = layout.source_of(field).path in numeric and shares @ shares < 1 / _FEW
            if shares.max() < 0.98 and not is_amount and not is_key(layout, field):
                found.append(field)
    return sorted(found, key=lambda field: layout.source_of(field).path in numeric)


def along(layout: Layout, field: int) -> Iterator[Proposal]:
    """In ordered arrays: the last few items, and how each item differs from the one before."""
    role = layout.fields[field].role
    if not is_in_ordered(layout, field) or not (role == Role.CATEGORY or _is_amount(layout, field)):
        return
    levels = [layout.levels[level] for level in layout.around(layout.level_of(field))]
    latest = (Place.LATEST,) * all(level.ordered for level in levels)
    value = value_of(layout, field)
    yield from at_places(layout, value, (Place.SECOND_LAST, Place.THIRD_LAST, *latest), 2)
    if levels[0].ordered and role != Role.CATEGORY:
        change = Recipe(Operation.CHANGE, field)
        yield Proposal(change, (Summary.MEAN, Summary.SPREAD, *EXTREMES), 2)
        yield from at_places(layout, change, (Place.LAST, Place.SECOND_LAST), 4)
    elif levels[0].ordered and can_cross(layout, field, field):
        succession = Recipe(Operation.SUCCESSION, field)
        yield Proposal(succession, (Summary.TIMES,), 1)
        yield from at_places(layout, succession, (Place.LAST,), 1)


def _ages_and_totals(layout: Layout, field: int) -> Iterator[Proposal]:
    depth = layout.levels[layout.level_of(field)].depth
    if layout.fields[field].role != Role.TIME:
        if depth > 1:
            yield Proposal(
                Recipe(Operation.TOTAL, field), (Summary.MEAN, Summary.SPREAD, *EXTREMES), 2
            )
    elif depth:
        yield Proposal(Recipe(Operation.AGE, field), (Summary.MEAN, *EXTREMES), 4)
    elif len(layout.arrays.times) > 1:
        yield Proposal(Recipe(Operation.AGE, field), (Summary.MEAN,), 4)


def _within_categories(
    layout: Layout, numbers: list[int], categories: list[int]
) -> Iterator[Proposal]:
    """A number summarised within each category of its item, and the time since each category."""
    for group, field in product(categories[:_MOST_COMPARED], numbers[:_MOST_COMPARED]):
        ours, theirs = layout.source_of(field), layout.source_of(group)
        if ours.level != theirs.level or ours.path == theirs.path:
            continue
        if layout.fields[field].role == Role.TIME:
            yield Proposal(Recipe(Operation.AGE, field, group=group), EXTREMES, 1)
        else:
            summaries = (Summary.MEAN, Summary.SUM, *EXTREMES)
            yield Proposal(Recipe(Operation.VALUE, field, group=group), summaries, 1)


def _crosses(layout: Layout, categories: list[int]) -> Iterator[Proposal]:
    """How often two categories meet in one item, or in an item and one around it."""
    for pair in combinations(categories[:_MOST_COMPARED], 2):
        group, field = sorted(pair, key=layout.level_of)
        is_around = layout.level_of(group) in layout.around(layout.level_of(field))
        if is_around and can_cross(layout, field, group):
            yield Proposal(Recipe(Operation.CODE, field, group=group), (Summary.TIMES,), 0.5)


def _related(layout: Layout, sample: Cells, numbers: list[int]) -> list[tuple[int, int, float]]:
    """The pairs of sibling numbers that move together most, with their rank correlation.

    What such numbers say apart from each other lies across the axes along which trees split.
    """
    by_level = defaultdict(list)
    for field in numbers[:_MOST_COMPARED]:
        by_level[layout.level_of(field)].append(field)
    pairs = {}
    for fields in (fields for fields in by_level.values() if len(fields) > 1):
        correlations = _correlations(sample, np.array(fields))
        for i, row in enumerate(correlations):
            for j in np.argsort(-abs(row), kind="stable")[:3]:
                if abs(row[j]) > 0.3:
                    pairs[min(fields[i], fields[j]), max(fields[i], fields[j])] = float(row[j])
    strongest = sorted(pairs, key=lambda pair: -abs(pairs[pair]))[:_MOST_PAIRS]
    return [(*pair, pairs[pair]) for pair in strongest]


def _correlations(sample: Cells, fields: np.ndarray) -> np.ndarray:
    """Between fields of one level, over the rows that have both; 0 for a field and itself."""
    which, cells = sample.of(fields)
    rows, positions = np.unique(sample.rows[cells], return_inverse=True)
    table = np.full((len(rows), len(fields)), np.nan)
    table[positions, which] = sample.stored(fields[which], cells)
    ranks = rankdata(table, axis=0, nan_policy="omit")
    known, ranks = 1.0 * ~np.isnan(ranks), np.nan_to_num(ranks)
    counts, sums, squares = known.T @ known, ranks.T @ known, (ranks**2).T @ known
    variances = counts * squares - sums**2
    with np.errstate(all="ignore"):
        result = (counts * (ranks.T @ ranks) - sums * sums.T) / np.sqrt(variances * variances.T)
    np.fill_diagonal(result, 0)
    return np.where((counts >= 20) & np.isfinite(result), result, 0).round(6)


def _comparisons(
    layout: Layout, sample: Cells, field: int, other: int, correlation: float
) -> Iterator[Proposal]:
    summaries = (Summary.MEAN, *EXTREMES) if layout.level_of(field) else (Summary.MEAN,)
    which, cells = sample.of(fields := np.array([field, other]))
    values = sample.numbers(fields[which], cells)
    times = sum(layout.fields[each].role == Role.TIME for each in fields)
    units = abs(sample.arrays.units[fields])
    operations = []
    if times == 2 or (not times and correlation > 0 and units.max() <= 4 * units.min()):
        operations.append(Operation.DIFFERENCE)
    if not times and values.min() >= 0:
        operations.append(Operation.RATIO)
    elif not times:
        operations += [Operation.DIAGONAL, Operation.ANTIDIAGONAL]
    for operation in operations:
        yield Proposal(Recipe(operation, field, other), summaries, 2)
