"""The rules that the estimators use: slower to extract than the defaults, and better to learn from.

The trees that they suggest have vocabularies, so they need `Extractor.fit`.
"""

import os
import numpy as np

from jsonmill.extractors import ExtractBins, ExtractMultiple, Extractor
from jsonmill.extractors.tokens import ExtractTokens
from jsonmill.schema import rules
from jsonmill.schema.schema import Schema
from jsonmill.schema.suggest import Suggester

K = {"bins": 8, "cat": 1, "tri": 1, "minc": 2, "idbins": 0}


def binned_number(schema: Schema, suggest: Suggester) -> Extractor | None:
    """Numbers, with their place among the quantiles as one more view."""
    numbers = rules.spelled_numbers(schema)
    if numbers is None:
        return None
    plain = (K["cat"] and rules.small_integer(schema, suggest)) or rules.number(schema, suggest)
    edges = np.unique(numbers.values.at(np.linspace(0, 1, K["bins"] + 1)))
    is_id = schema.distinct == schema.filled and not (numbers.values.points % 1).any()
    if plain is None or len(edges) < 3 or (is_id and not K["idbins"]):
        return plain
    views = plain.views if isinstance(plain, ExtractMultiple) else {"number": plain.because("")}
    bins = ExtractBins(edges, numbers.placeholders)
    return ExtractMultiple({**views, "bins": bins}).because(f"{plain.reason}, and in quantile bins")


def tokens(schema: Schema, suggest: Suggester) -> Extractor | None:
    """Strings, unless they are a few single words."""
    if (few := rules.category(schema, suggest)) and all(t.isalnum() for t, _ in schema.top(None)):
        return few
    if rules.prose(schema, suggest):
        return ExtractTokens(trigrams=False, min_count=K["minc"]).because("prose, read by its words")
    return ExtractTokens(trigrams=bool(K["tri"]), min_count=K["minc"]).because("strings, read whole, by their words and by their trigrams")


RICH_RULES: tuple[rules.Rule, ...] = (
    *(rules.empty, rules.vector, rules.bag, rules.record, binned_number, rules.union),
    *(rules.boolean, rules.date, rules.identifier, tokens),
)
