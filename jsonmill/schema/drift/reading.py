"""How the estimators' extractor for one path would read values, its own or later ones."""

import functools
from collections.abc import Collection
from itertools import compress
from typing import Any

import attrs

from jsonmill.columns.objects import ObjectColumn
from jsonmill.columns.values import ARRAY, KIND_OF_TYPE, NUMBER, STRING
from jsonmill.extractors import (
    ExtractCategorical,
    ExtractDatetime,
    ExtractMultiple,
    Extractor,
    ExtractScalar,
    ExtractTokens,
    ExtractUnion,
    ExtractVector,
)
from jsonmill.schema.drift.alignment import Pool
from jsonmill.schema.statistics.profile import Profile
from jsonmill.schema.statistics.stats import Stats
from jsonmill.schema.suggestion.rules import RICH_RULES
from jsonmill.schema.suggestion.strings import category
from jsonmill.schema.suggestion.suggester import Suggester

_LISTED_LENGTHS = 4


class Reading:
    """The suggested extractor for a pool of values. It is worked out only if it is needed."""

    def __init__(self, values: Pool) -> None:
        self._values = values
        self._suggest = Suggester(RICH_RULES, {}, 1, values.documents)

    def forms(self, kind: str, values: Pool) -> dict[str, int]:
        """The number of values of a kind, in each of the forms that the extractor tells apart."""
        if kind == STRING and self._parser is not None:
            counts = self._spellings(self._parser, values.tally(STRING), values.kinds[STRING])
        elif kind == ARRAY and self._views(ARRAY, ExtractVector):
            lengths = values.tally(ARRAY).known().most_common(_LISTED_LENGTHS)
            counts = {f"array of {length}": count for length, count in lengths}
            counts["other array"] = values.kinds[ARRAY] - sum(counts.values())
        else:
            counts = {kind: values.kinds[kind]}
        return {form: count for form, count in counts.items() if count}

    def as_categories(self, kind: str, fresh: set[Any]) -> set[Any]:
        """Those of some new values that would need a category to be read."""
        views = self._views(kind, ExtractCategorical)
        if kind == STRING and self._views(kind, ExtractTokens):
            # Tokens hold each whole value too, so a small set of strings is categories there.
            views += filter(None, [category(self._schema.only(STRING), self._suggest)])
        listed = {c for view in views for c in view.categories if KIND_OF_TYPE[type(c)] == kind}
        if not listed:
            return set()
        # Where only some values are listed, such as the words among numbers, new numbers are usual.
        unlisted = self._values.tally(kind).known().keys() - listed
        if kind == NUMBER:
            return set() if unlisted else fresh
        if self._parser is not None and _parsed(self._parser, unlisted):
            return fresh - _parsed(self._parser, fresh)
        return fresh

    def _spellings(self, parser: Any, tally: Any, total: int) -> dict[str, int]:
        is_date = isinstance(parser, ExtractDatetime)
        spilled = tally.dates if is_date else tally.decimals
        if spilled is None:  # Some do not parse, and there is no telling any more how many.
            return {STRING: total}
        known, earlier = tally.known(), self._values.tally(STRING).known()
        parsed = _parsed(parser, known)
        read = sum(tally.counts[text] for text in parsed) + int(spilled.values.weights.sum())
        others = known.keys() - parsed - earlier.keys() - set(parser.na_values)
        unread = sum(known[text] for text in others)
        form = "date" if is_date else "numeric string"
        return {form: read, "placeholder": total - read - unread, STRING: unread}

    @functools.cached_property
    def _parser(self) -> Extractor | None:
        """The view that reads strings as numbers or as dates."""
        return next(iter(self._views(STRING, (ExtractScalar, ExtractDatetime))), None)

    def _views(self, kind: str, sort: Any) -> list[Any]:
        """The extractors of some sort that are given the values of a kind."""
        found = [self._extractor]
        for each in found:
            if isinstance(each, ExtractMultiple):
                found += each.views.values()
            elif isinstance(each, ExtractUnion) and kind in each.kinds:
                found.append(each.kinds[kind])
        return [each for each in found if isinstance(each, sort)]

    @functools.cached_property
    def _extractor(self) -> Extractor:
        return self._suggest(self._schema)

    @functools.cached_property
    def _schema(self) -> Profile:
        members = list(map(_shallow, self._values.members))
        stats = functools.reduce(Stats.absorb, members, Stats()) if members[1:] else members[0]
        return Profile(stats, "$", stats.count)


def _shallow(stats: Stats) -> Stats:
    """Without the paths below, which are compared in their own turn. A vector needs its items."""
    items = None if stats.vectors is None else stats.items
    return attrs.evolve(stats, items=items, fields={}, keys=None, rest=None)


def _parsed(parser: Any, texts: Collection[str]) -> set[str]:
    # A number that is taken as missing is still spelled as one, and spilled tallies count it so.
    node = parser.evolve(na_values=()).apply(ObjectColumn(list(texts)))
    return set(compress(texts, node.present))
