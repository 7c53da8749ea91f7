"""Nodes as a table of named features."""

import functools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import attrs
import numpy as np
import scipy.sparse

from jsonmill.extractors import Extractor
from jsonmill.features import summaries
from jsonmill.features.cells import Cells
from jsonmill.features.choice import best_keys
from jsonmill.features.derived import derived as derived_proposals
from jsonmill.features.layout import Layout, Role
from jsonmill.features.naming import distinct, name_of
from jsonmill.features.proposals import Proposal, plain
from jsonmill.features.recipes import NONE, Book, Operation, Recipe
from jsonmill.features.summaries import Summary
from jsonmill.features.survey import Survey
from jsonmill.nodes import Node
from jsonmill.tree.errors import LimitError
from jsonmill.tree.registry import register

# Entries are made a chunk at a time, so that memory follows the table and not the recipes.
_MOST_ENTRIES = 1 << 20
_SAMPLE = 1000
_LARGEST = 1e300


class _Index(NamedTuple):
    book: Book
    terms: np.ndarray
    #: For each term and summary, its column.
    columns: np.ndarray


@register
@attrs.frozen(eq=False, repr=False)
class FeatureTable:
    """Turns nodes into a sparse matrix with a row for each document. `fit` makes one.

    Values are in the user's units, and times in seconds. A feature that a document lacks is not
    stored, while a zero is.

    Attributes
    ----------
    names : list of str
        A name for each column.

    >>> import jsonmill as jm
    >>> extractor = jm.ExtractDict({"a": jm.ExtractScalar()})
    >>> table = FeatureTable.fit(x := extractor.batch([{"a": 5}, {"a": 0}, {}]), extractor)
    >>> table.names, table.transform(x).toarray().tolist()
    (['$.a', '$.a: present'], [[5.0, 1.0], [0.0, 1.0], [0.0, 0.0]])
    """

    layout: Layout
    recipes: np.ndarray
    keys: np.ndarray
    names: list[str]

    @classmethod
    def fit(
        cls,
        node: Any,
        extractor: Extractor | Node,
        ordered: Iterable[str] = (),
        max_features: int = 10_000,
        *,
        min_documents: int = 1,
        derived: bool = False,
    ) -> FeatureTable:
        """Choose the features that the most documents have.

        Parameters
        ----------
        node : Node, or data set on disk
        extractor : the extractor that made it, or an empty node of its structure
        ordered : paths of the arrays whose order features may see
        max_features, min_documents : int
            The most columns, and the fewest documents that must have a feature.
        derived : bool
            Whether to add features that relate values to each other, as trees need.
        """
        survey = Survey.of(extractor, ordered)
        proposals = list(plain(survey.layout))
        if derived:
            sample = node[np.arange(0, len(node), len(node) // _SAMPLE + 1)]
            proposals += derived_proposals(survey.layout, Cells(survey.layout, sample))
        return cls.of(survey, proposals, node, max_features, min_documents)

    @classmethod
    def of(
        cls, survey: Survey, proposals: list[Proposal], node: Any, most: int, fewest: int
    ) -> FeatureTable:
        """At `most` so many of the proposed features, which the `fewest` documents have."""
        if len(proposals) > summaries.MOST_RECIPES:
            raise LimitError(
                f"a table takes at most {summaries.MOST_RECIPES:,} values of a document"
            )
        recipes = np.array([each.recipe for each in proposals], np.int64).reshape(
            -1, len(Recipe._fields)
        )
        blocks = (block for _, block in _blocks(survey.layout, Book(recipes), node))
        keys = best_keys(survey, proposals, blocks, len(node), most, fewest)
        features = zip(*(each.tolist() for each in summaries.unpack(keys)))
        names = distinct(name_of(survey, proposals[i].recipe, *rest) for i, *rest in features)
        return cls(survey.layout, recipes, keys, names).select(np.arange(len(keys)))

    def __len__(self) -> int:
        return len(self.keys)

    def __repr__(self) -> str:
        return f"FeatureTable({len(self):,} features)"

    def select(self, columns: Any) -> FeatureTable:
        """A table of some columns, in their order here, which reads and computes no others."""
        columns = np.unique(np.arange(len(self))[columns])
        numbers, codes, stated = summaries.unpack(self.keys[columns])
        used, numbers = np.unique(numbers, return_inverse=True)
        recipes = self.recipes[used]
        read = recipes[:, 1:4]
        times = self.layout.arrays.times if Operation.AGE in recipes[:, 0] else read[:0, 0]
        fields = np.union1d(read[read != NONE], times)
        read[:] = np.where(read == NONE, NONE, fields.searchsorted(read))
        keys = summaries.pack(summaries.term_of(numbers, codes), stated)
        names = [self.names[column] for column in columns]
        return FeatureTable(self.layout.keeping(fields.tolist()), recipes, keys, names)

    @functools.cached_property
    def fields(self) -> list[int]:
        """For each column, the position of its field in the layout."""
        return self.recipes[summaries.unpack(self.keys)[0], 1].tolist()

    @property
    def paths(self) -> list[str]:
        """For each column, the JSON path that it is about. A derived one may read a second."""
        return [self.layout.source_of(field).path for field in self.fields]

    @property
    def kinds(self) -> np.ndarray:
        """For each column, ``"number"``, ``"count"``, ``"category"`` or ``"token"``.

        Where a number is not stored it is missing. The others count things, and are then 0.
        """
        stated = summaries.unpack(self.keys)[2]
        roles = np.array([self.layout.fields[field].role for field in self.fields], str)
        is_size = (roles == Role.LENGTH) & (stated != Summary.SPREAD)
        is_count = np.isin(stated, [Summary.COUNT, Summary.CODES, Summary.DISTINCT]) | is_size
        return np.where(is_count, "count", np.where(stated < Summary.TIMES, "number", roles))

    @functools.cached_property
    def _index(self) -> _Index:
        terms, stated = np.divmod(self.keys, summaries.MOST_SUMMARIES)
        terms, rows = np.unique(terms, return_inverse=True)
        columns = np.full((len(terms) + 1, len(Summary)), NONE)
        columns[rows, stated] = np.arange(len(self))
        return _Index(Book(self.recipes), np.append(terms, np.iinfo(np.int64).max), columns)

    def entries(self, node: Any) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """The stored values, some at a time: their documents, their columns and themselves."""
        book, terms, columns = self._index
        for first, block in _blocks(self.layout, book, node):
            rows = terms.searchsorted(block.terms)
            rows[terms[rows] != block.terms] = -1
            found = columns[:, block.summaries][rows]
            places, stated = (found != NONE).nonzero()
            # Only sums and squares of huge numbers overflow. These two also take NaN away.
            values = np.fmax(np.fmin(block.values[stated, places], _LARGEST), -_LARGEST)
            yield block.documents[places] + first, found[places, stated], values

    def transform(self, node: Any) -> scipy.sparse.csr_array:
        """A float64 matrix of shape (documents, features), from a node or a data set on disk."""
        shape, parts = (len(node), len(self)), list(self.entries(node))
        if not parts:
            return scipy.sparse.csr_array(shape)
        documents, columns, values = map(np.concatenate, zip(*parts))
        # scikit-learn's trees and linear models take only 32-bit indices.
        return scipy.sparse.csr_array((values, (np.int32(documents), np.int32(columns))), shape)


def _blocks(layout: Layout, book: Book, node: Any) -> Iterator[tuple[int, summaries.Block]]:
    """The summaries of all documents, each block with the position of its chunk."""
    first, size = 0, summaries.MOST_DOCUMENTS // 8
    while first < len(node):
        is_whole = isinstance(node, Node) and len(node) <= size and not first
        cells = Cells(layout, node if is_whole else node[first : first + size])
        entries = cells.counts(book.fields).sum()
        fitting = max(1, int(cells.documents * _MOST_ENTRIES / 2 / max(entries, 1)))
        if entries <= _MOST_ENTRIES or cells.documents == 1:
            with np.errstate(all="ignore"):
                blocks = list(summaries.summarise(book, cells))
            yield from ((first, block) for block in blocks)
            first += cells.documents
        size = min(fitting, summaries.MOST_DOCUMENTS)
