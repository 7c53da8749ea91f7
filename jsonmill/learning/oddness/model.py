"""One score from four kinds of evidence, none of which wins on all data."""

from collections.abc import Collection
from typing import Any

import attrs
import numpy as np
from scipy.sparse import csr_array

from jsonmill.features import FeatureTable, summaries
from jsonmill.features.layout import Reading, Role
from jsonmill.features.summaries import Summary
from jsonmill.learning.oddness.neighbours import Neighbours
from jsonmill.learning.oddness.pairs import Pairs
from jsonmill.learning.oddness.rarities import Rarity, fit_rarities, rare_in
from jsonmill.learning.oddness.spaces import Measures, Words
from jsonmill.nodes import Node
from jsonmill.tree.registry import register

_MOST_FEATURES, _MOST_NUMBERS, _CALIBRATED, _CHUNK = 10_000, 512, 2048, 1024
# How much of the data a column shows: an array's length says little beside its items, several
# summaries share one path, and an integer is more of a number than a category.
_LENGTH, _SUMMARY, _AS_CATEGORY = 0.1, 0.2, 0.3
# Of what numbers count for, the share of their tails; the rest is for their neighbours.
_TAILS = 0.55
# One rare thing counts from this surprise up, or from what 3% of the training documents reach.
_LEAST_SURPRISE, _WORTH_OF_SURPRISE = 3, 2

#: The positions of the kinds of evidence.
WORDS, NUMBERS, TAILS, RAREST = range(4)


@register
@attrs.define(eq=False)
class Oddness:
    """Scores documents: about 1 for a typical one, and more the odder it is.

    Three measures compare a whole document with the others: the distance to its neighbours in
    words, that in numbers, and how far its numbers lie in their tails. Each is scaled by its spread
    in training, and weighed by how much of the data it sees. The fourth is its one rarest thing.
    """

    table: FeatureTable
    words: Words
    measures: Measures
    near_in_words: Neighbours
    near_in_numbers: Neighbours
    rarities: list[Rarity]
    pairs: Pairs
    weights: np.ndarray
    centers: np.ndarray = attrs.Factory(lambda: np.zeros(4))
    spreads: np.ndarray = attrs.Factory(lambda: np.ones(4))

    @classmethod
    def fit(cls, x: Node, structure: Any, running: Collection[str], seed: int) -> Oddness:
        """Learn what is usual. The numbers at the `running` paths only count up."""
        table, rng = FeatureTable.fit(x, structure, (), _MOST_FEATURES), np.random.default_rng(seed)
        matrix, kinds, paths = table.transform(x), table.kinds, np.array(table.paths, object)
        worth = _worth_as_number(table, running)
        common = np.argsort(
            -np.bincount(matrix.indices, minlength=len(table)) * worth, kind="stable"
        )
        measures = Measures.fit(
            matrix, np.sort(common[: min(_MOST_NUMBERS, np.count_nonzero(worth))])
        )
        unknown = _are_unknown(table)
        # A count of a lone value is 1 where it is there, and so is a word like any other.
        is_flag = (kinds == "count") & (matrix.max(axis=0).toarray() <= 1)
        words = Words.fit(
            matrix,
            np.flatnonzero(np.isin(kinds, ["category", "token"]) | is_flag),
            unknown,
        )
        model = cls(
            table,
            words,
            measures,
            Neighbours.fit(words.points(matrix), rng, has_unit_rows=True),
            Neighbours.fit(measures.points(measures.values(matrix)), rng),
            fit_rarities(x),
            Pairs.fit(
                matrix, np.flatnonzero(((kinds == "category") & ~unknown) | is_flag), _rivals(table)
            ),
            _weights(matrix, paths, words, measures, worth),
        )
        raw = model._raw(x[np.sort(rng.permutation(len(x))[:_CALIBRATED])])
        model.centers, high = np.quantile(raw, [0.5, 0.9], axis=0)
        model.spreads = np.maximum(high - model.centers, raw.std(axis=0) / 10).clip(min=0.01)
        model.centers[RAREST] = max(_LEAST_SURPRISE, np.quantile(raw[:, RAREST], 0.97))
        return model

    def scores(self, x: Node) -> np.ndarray:
        """For each document, what each kind of evidence adds to its score."""
        raw = self._raw(x)
        # Being more than typical by one measure must not excuse being odd by another.
        scores = self.weights * np.logaddexp(0, 2 * (raw - self.centers) / self.spreads)
        scores[:, RAREST] = self.worth_of(raw[:, RAREST])
        return scores

    def describe(self, column: int) -> tuple[bool, str]:
        """Whether a column of the table is about lengths, and what it says of its path."""
        number, summary = self.table.fields[column], summaries.unpack(self.table.keys[column])[2]
        field, is_in_bag = self.table.layout.fields[number], self.table.layout.level_of(number) > 0
        words = [Summary(int(summary)).name.lower()] * is_in_bag + [field.label]
        return field.role == Role.LENGTH, " ".join(words).strip()

    def of_one_number(self, place: int) -> tuple[Summary, np.ndarray]:
        """Which summary a measure is, and the measures that give a lone one of its numbers."""
        columns = self.measures.columns
        fields = np.array(self.table.fields)[columns]
        stated = summaries.unpack(self.table.keys[columns])[2]
        is_own = np.isin(stated, [Summary.MEAN, Summary.LEAST, Summary.GREATEST])
        return Summary(int(stated[place])), np.flatnonzero(is_own & (fields == fields[place]))

    def worth_of(self, surprises: np.ndarray) -> np.ndarray:
        """What one rare thing adds to a score."""
        return _WORTH_OF_SURPRISE * (surprises - self.centers[RAREST]).clip(min=0)

    def _raw(self, x: Node) -> np.ndarray:
        raw = np.zeros((len(x), 4))
        for start in range(0, len(x), _CHUNK):
            chunk, found = x if len(x) <= _CHUNK else x[start:][:_CHUNK], raw[start:][:_CHUNK]
            values = self.measures.values(matrix := self.table.transform(chunk))
            wide, strict = self.measures.surprises(values)
            found[:, WORDS] = self.near_in_words.distances(self.words.points(matrix))
            found[:, NUMBERS] = self.near_in_numbers.distances(self.measures.points(values))
            found[:, TAILS], found[:, RAREST] = wide.sum(axis=1), strict.max(axis=1, initial=0)
            unlikely = self.pairs.found(matrix).max(axis=1, initial=0)
            found[:, RAREST] = np.maximum(found[:, RAREST], unlikely)
            for rare in rare_in(self.rarities, chunk):
                np.maximum.at(found[:, RAREST], rare.documents, rare.surprises)
        return raw


def _are_unknown(table: FeatureTable) -> np.ndarray:
    """Which columns count the words and the strings that are outside a vocabulary."""
    _, codes, stated = summaries.unpack(table.keys)
    readings = [table.layout.source_of(field).reading for field in table.fields]
    return (
        np.isin(readings, [Reading.TOKENS, Reading.WHOLE])
        & (stated == Summary.TIMES)
        & (codes == 0)
    )


def _rivals(table: FeatureTable) -> np.ndarray:
    """For each column a number, which the columns of one lone value have in common."""
    is_lone = [not table.layout.level_of(field) for field in table.fields]
    paths = np.unique(np.array(table.paths, object), return_inverse=True)[1]
    return np.where(is_lone, paths, -1 - np.arange(len(table)))


def _worth_as_number(table: FeatureTable, running: Collection[str]) -> np.ndarray:
    """For each column, how much of the data it shows as a number."""
    worth, layout = np.zeros(len(table)), table.layout
    described = zip(table.fields, summaries.unpack(table.keys)[2], table.kinds, table.paths)
    for column, (number, summary, kind, path) in enumerate(described):
        field, is_in_bag = layout.fields[number], layout.level_of(number) > 0
        # A later time or a higher id is no sign of anything, though a longer span may be.
        runs_on = field.role == Role.TIME or (field.role == Role.NUMBER and path in running)
        if field.role == Role.LENGTH:
            worth[column] = _LENGTH * (field.label == "length" and summary != Summary.COUNT)
        elif kind == "number" and (not runs_on or summary == Summary.SPREAD):
            worth[column] = _SUMMARY if is_in_bag or field.role == Role.CYCLE else 1
    return worth


def _weights(
    matrix: csr_array, paths: np.ndarray, words: Words, measures: Measures, worth: np.ndarray
) -> np.ndarray:
    """The share of each measure: about that of the paths which it reads."""
    count = matrix.shape[0]
    varying = np.ptp(measures.quantiles, axis=0) > 0
    by_numbers = (worth[measures.columns] * measures.counts)[varying].sum() / count
    names, places = np.unique(paths[words.columns], return_inverse=True)
    shares = (np.bincount(places, (matrix[:, words.columns] > 0).sum(axis=0)) / count).clip(max=1)
    is_both = np.isin(names, paths[measures.columns[varying]])
    by_words = shares[~is_both].sum() + _AS_CATEGORY * shares[is_both].sum()
    by_numbers = max(by_numbers - _AS_CATEGORY * shares[is_both].sum(), by_numbers / 2)
    weights = np.array([by_words, by_numbers * (1 - _TAILS), by_numbers * _TAILS, 0])
    return weights / (weights.sum() or 1)
