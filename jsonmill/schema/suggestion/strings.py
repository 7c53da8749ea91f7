"""The rules for strings."""

import numpy as np

from jsonmill.columns.values import STRING
from jsonmill.extractors import (
    ExtractBins,
    ExtractCategorical,
    ExtractDatetime,
    ExtractMasked,
    ExtractMultiple,
    ExtractNothing,
    Extractor,
    ExtractSentence,
    ExtractString,
    ExtractTokens,
)
from jsonmill.extractors.first_number import ExtractFirstNumber, first_number
from jsonmill.extractors.masked import masked
from jsonmill.schema.statistics.profile import Profile
from jsonmill.schema.statistics.sketches import Quantiles
from jsonmill.schema.suggestion.numbers import bin_edges, categories
from jsonmill.schema.suggestion.suggester import Suggester


def date(schema: Profile, suggest: Suggester) -> Extractor | None:
    """ISO 8601 dates."""
    dates = schema.stats.tallies[STRING].as_dates() if schema.holds(STRING) else None
    if dates is None or not dates.is_credible():
        return None
    center, scale = dates.values.standardisation()
    extractor: Extractor = ExtractDatetime("s", center, scale, dates.others)
    if dates.strays:
        words = ExtractCategorical(dates.strays, dates.placeholders)
        extractor = ExtractMultiple({"category": words, "date": extractor})
    return extractor.because("ISO 8601 dates, read as a trend and calendar cycles")


def identifier(schema: Profile, suggest: Suggester) -> Extractor | None:
    """UUIDs and hashes that seldom repeat. A model could only memorise them."""
    if not schema.holds(STRING) or schema.distinct <= schema.filled / 2:
        return None
    known = schema.top(None)
    sample = [text for text, _ in known[:200]]
    if sum(2 * len(masked(text)) < len(text) for text in sample) < 0.9 * len(sample):
        return None
    common = [text for text, count in known if count >= max(5, schema.filled / 100)]
    if common or len({masked(text) for text, _ in known}) > 1:
        return ExtractMasked(keep=common).because(
            "identifiers, masked; what is around them is read"
        )
    if schema.fill_rate == 1:
        return ExtractNothing().because("identifiers, which a model could only memorise")
    return ExtractCategorical([]).because("identifiers: only their presence is read")


def category(schema: Profile, suggest: Suggester) -> Extractor | None:
    """Strings from a small set, each of which comes again and again."""
    if not schema.holds(STRING):
        return None
    distinct, filled = schema.distinct, schema.filled
    repeats = 1 if distinct <= 10 else 4 if distinct <= 100 else 50
    if not schema.is_exact or distinct > 1000 or filled <= repeats * distinct:
        return None
    # Values seen once foretell unseen ones, whose spelling a category would throw away.
    if distinct > 10 and sum(count == 1 for _, count in schema.top(None)) > 0.05 * filled:
        return None
    return categories(schema).because("few distinct strings, which repeat")


def prose(schema: Profile, suggest: Suggester) -> Extractor | None:
    """Strings of many words."""
    if not schema.holds(STRING):
        return None
    sample = [text[:1000] for text, _ in schema.top(200)]
    density = sum(len(text.split()) for text in sample) / max(1, sum(map(len, sample)))
    words = density * schema.stats.tallies[STRING].total_length() / schema.filled
    return ExtractSentence().because(f"prose of about {words:.0f} words") if words >= 6 else None


def string(schema: Profile, suggest: Suggester) -> Extractor | None:
    """Any strings."""
    if not schema.holds(STRING):
        return None
    unique = " that do not repeat" if schema.distinct >= 0.9 * schema.filled > 1 else ""
    return ExtractString().because(f"short strings{unique}, read by their spelling")


def measure(schema: Profile, suggest: Suggester) -> Extractor | None:
    """Short strings that mostly hold a number, such as "40 ft." or "v2.1", unless it is an id."""
    if not schema.holds(STRING):
        return None
    known = schema.top(None)
    found = [(first_number(text), count) for text, count in known if len(text) <= 40]
    numbers = [(number, count) for number, count in found if number is not None]
    if len(numbers) < max(5, len(known) / 2):
        return None
    points, weights = map(np.array, zip(*numbers))
    edges = bin_edges(Quantiles().adding(points, weights), suggest.documents)
    if edges is None or len(np.unique(points)) > weights.sum() / 2:
        return None
    spelling = _tokens(schema, suggest)
    views = {"spelling": spelling.because(""), "number": ExtractFirstNumber(ExtractBins(edges))}
    return ExtractMultiple(views).because(f"{spelling.reason}, and by the number in them")


def tokens(schema: Profile, suggest: Suggester) -> Extractor | None:
    """Any strings, by a vocabulary. A few single words stay categories."""
    return _tokens(schema, suggest) if schema.holds(STRING) else None


def _tokens(schema: Profile, suggest: Suggester) -> Extractor:
    few = category(schema, suggest)
    if few is not None and all(text.isalnum() for text, _ in schema.top(None)):
        return few
    if prose(schema, suggest):
        return ExtractTokens(trigrams=False).because("prose, read by its words")
    return ExtractTokens().because("strings, read whole, by their words and by their trigrams")
