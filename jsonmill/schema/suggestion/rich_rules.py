"""The rules that the estimators use: slower to extract than the defaults, and better to learn from.

The trees that they suggest have vocabularies, so they need `Extractor.fit`.
"""

import numpy as np

from jsonmill.extractors import ExtractBins, ExtractMultiple, Extractor, ExtractTokens
from jsonmill.extractors.first_number import ExtractFirstNumber, first_number
from jsonmill.schema.schema import Schema
from jsonmill.schema.statistics.numbers import spelled_numbers
from jsonmill.schema.statistics.sketches import Quantiles
from jsonmill.schema.suggestion import rules
from jsonmill.schema.suggestion.suggest import Suggester


def binned_number(schema: Schema, suggest: Suggester) -> Extractor | None:
    """Numbers, with their place among the quantiles as one more view."""
    plain = rules.small_integer(schema, suggest) or rules.coded_number(schema, suggest)
    plain = plain or rules.number(schema, suggest)
    if plain is None or (numbers := spelled_numbers(schema)) is None:
        return None
    # Bins would help a model to memorise running ids.
    never_repeats = schema.distinct >= 0.9 * schema.filled and not (numbers.values.points % 1).any()
    if never_repeats or (edges := _edges(numbers.values, suggest.documents)) is None:
        return plain
    views = plain.views if isinstance(plain, ExtractMultiple) else {"number": plain.because("")}
    bins = ExtractBins(edges, numbers.others)
    return ExtractMultiple({**views, "bins": bins}).because(f"{plain.reason}, and in quantile bins")


def measure(schema: Schema, suggest: Suggester) -> Extractor | None:
    """Short strings that mostly hold a number, such as "40 ft." or "v2.1", unless it is an id."""
    known = schema.top(None)
    found = [(first_number(text), count) for text, count in known if len(text) <= 40]
    numbers = [(number, count) for number, count in found if number is not None]
    if len(numbers) < max(5, len(known) / 2):
        return None
    points, weights = map(np.array, zip(*numbers))
    edges = _edges(Quantiles().adding(points, weights), suggest.documents)
    if edges is None or len(np.unique(points)) > weights.sum() / 2:
        return None
    spelling = tokens(schema, suggest)
    views = {"spelling": spelling.because(""), "number": ExtractFirstNumber(ExtractBins(edges))}
    return ExtractMultiple(views).because(f"{spelling.reason}, and by the number in them")


def tokens(schema: Schema, suggest: Suggester) -> Extractor:
    """Any other strings. A few single words stay categories."""
    few = rules.category(schema, suggest)
    if few is not None and all(text.isalnum() for text, _ in schema.top(None)):
        return few
    if rules.prose(schema, suggest):
        return ExtractTokens(trigrams=False).because("prose, read by its words")
    return ExtractTokens().because("strings, read whole, by their words and by their trigrams")


#: `RULES`, with more views of numbers, and with vocabularies for strings.
RICH_RULES: tuple[rules.Rule, ...] = (
    *(rules.empty, rules.vector, rules.bag, rules.record, binned_number, rules.union),
    *(rules.boolean, rules.date, rules.identifier, measure, tokens),
)


def _edges(values: Quantiles, documents: int) -> np.ndarray | None:
    """The edges of bins of equal weight and of finer ones at both ends, if that makes two bins."""
    # The cube root, as for a histogram: few values would overfit narrow bins.
    count = values.weights.sum()
    bins = int(np.clip(count ** (1 / 3), 4, 8))
    # Rare labels, such as faults and fraud, often lie in a tail. It takes documents to learn that.
    tails = 1 / bins / np.array([3, 9, 27])
    tails = tails[tails * min(count, documents) >= 12]
    edges = np.unique(values.at([*np.linspace(0, 1, bins + 1), *tails, *(1 - tails)]))
    return edges if len(edges) >= 3 else None
