"""Which features get a column, when there are more than the table may have."""

from collections.abc import Iterable

import numpy as np

from jsonmill.features import summaries
from jsonmill.features.layout import Role
from jsonmill.features.proposals import Proposal
from jsonmill.features.summaries import Block, Summary
from jsonmill.features.survey import Survey

_TIDY_AT = 1 << 20
# Trigrams are many, and mostly repeat what the words say.
_WORTH_OF_SPELLING = 0.1
# That a lone value is present says nothing yet if it always is.
_WORTH_OF_CONSTANTS = 0.01
_FIRST_SUMMARIES = [Summary.MEAN, Summary.COUNT, Summary.TIMES, Summary.CODES]


def best_keys(
    survey: Survey,
    proposals: list[Proposal],
    blocks: Iterable[Block],
    total: int,
    most: int,
    fewest: int,
) -> np.ndarray:
    """The keys of at `most` so many features that the `fewest` of all documents have, in order."""
    wanted = np.zeros((len(proposals), len(Summary)))
    for row, proposal in zip(wanted, proposals):
        row[list(proposal.summaries)] = proposal.worth
    wanted[:, _FIRST_SUMMARIES] *= 2
    keys, documents = _counted(blocks)
    recipes, codes, stated = summaries.unpack(keys)
    scores = documents * wanted[recipes, stated] * (documents >= fewest)
    is_lone = np.array([not survey.layout.level_of(each.recipe.field) for each in proposals], bool)
    is_presence = is_lone[recipes] & np.isin(stated, [Summary.COUNT, Summary.CODES])
    scores[is_presence & (documents == total)] *= _WORTH_OF_CONSTANTS
    for start, length in zip(*summaries.runs(recipes)):
        field = survey.layout.fields[proposals[recipes[start]].recipe.field]
        if field.role == Role.TOKEN:
            names, run = survey.codes[field.source], slice(start, start + length)
            if names.spelling is not None:
                scores[run] *= np.where(names.spelling[codes[run]], _WORTH_OF_SPELLING, 1)
            # Whole strings are counted as categories.
            if names.whole is not None:
                scores[run] *= ~names.whole[codes[run]]
    best = np.argsort(-scores, kind="stable")[: min(most, np.count_nonzero(scores))]
    return keys[np.sort(best)]


def _counted(blocks: Iterable[Block]) -> tuple[np.ndarray, np.ndarray]:
    """Every key that occurs, and the number of documents that have it."""
    keys, counts, size, limit = [np.empty(0, np.int64)], [np.empty(0)], 0, _TIDY_AT
    for block in blocks:
        starts, documents = summaries.runs(block.terms)
        keys.append(summaries.pack(block.terms[starts, None], block.summaries).ravel())
        counts.append(documents.repeat(len(block.summaries)))
        if (size := size + len(keys[-1])) > limit:
            keys, counts = ([each] for each in _merged(keys, counts))
            size, limit = len(keys[0]), max(limit, 2 * len(keys[0]))
    return _merged(keys, counts)


def _merged(keys: list[np.ndarray], counts: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    merged, places = np.unique(np.concatenate(keys), return_inverse=True)
    return merged, np.bincount(places, np.concatenate(counts), len(merged))
