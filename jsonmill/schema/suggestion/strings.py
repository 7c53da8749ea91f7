"""The rules for strings."""

from collections.abc import Collection

import numpy as np

from jsonmill.columns.values import STRING
from jsonmill.extractors import (
    ExtractBins,
    ExtractCategorical,
    ExtractMultiple,
    Extractor,
    ExtractSentence,
    ExtractString,
    ExtractTidied,
    ExtractTokens,
)
from jsonmill.extractors.first_number import ExtractFirstNumber, first_number
from jsonmill.extractors.spellings import BLANKS, folded
from jsonmill.extractors.tidied import forms_of
from jsonmill.schema.statistics.profile import Profile
from jsonmill.schema.statistics.sketches import Quantiles
from jsonmill.schema.statistics.spellings import strings_of
from jsonmill.schema.suggestion.suggester import Suggester


def is_small_set(schema: Profile) -> bool:
    """Whether a path holds few strings, each of which comes again and again."""
    distinct, filled = schema.distinct, schema.filled
    repeats = 1 if distinct <= 10 else 4 if distinct <= 100 else 50
    if not (schema.holds(STRING) and schema.is_exact) or distinct > 1000:
        return False
    # Values seen once foretell unseen ones, whose spelling a category would throw away.
    once = list(strings_of(schema).values()).count(1)
    return filled > repeats * distinct and (distinct <= 10 or once <= 0.05 * filled)


def category(schema: Profile, suggest: Suggester) -> Extractor | None:
    """Strings from a small set."""
    if not is_small_set(schema):
        return None
    reason = "few distinct strings, which repeat"
    return ExtractCategorical(sorted(strings_of(schema))).because(reason)


def prose(schema: Profile, suggest: Suggester) -> Extractor | None:
    """Strings of many words."""
    if not schema.holds(STRING):
        return None
    texts = sorted(strings_of(schema))
    sample = [text[:1000] for text in texts[:: max(1, len(texts) // 200)]]
    density = sum(len(text.split()) for text in sample) / max(1, sum(map(len, sample)))
    words = density * schema.stats.tallies[STRING].total_length() / schema.filled
    return ExtractSentence().because(f"prose of about {words:.0f} words") if words >= 6 else None


def string(schema: Profile, suggest: Suggester) -> Extractor | None:
    """Any strings."""
    if not schema.holds(STRING):
        return None
    unique = " that do not repeat" if schema.distinct >= 0.9 * schema.filled > 1 else ""
    return ExtractString().because(f"short strings{unique}, read by their spelling")


def hashed(texts: Collection[str], suggest: Suggester) -> Extractor:
    """Hashes for such strings. The rich rules take the time to bring later ones into their form."""
    forms = forms_of(texts) if tokens in suggest.rules else []
    return ExtractTidied(forms=forms) if forms else ExtractString()


def measure(schema: Profile, suggest: Suggester) -> Extractor | None:
    """Short strings that mostly hold a number, such as "40 ft." or "v2.1", unless it is an id."""
    if not schema.holds(STRING):
        return None
    known = strings_of(schema).items()
    found = [(first_number(text), count) for text, count in known if len(text) <= 40]
    numbers = [(number, count) for number, count in found if number is not None]
    if len(numbers) < max(5, len(known) / 2):
        return None
    points, weights = map(np.array, zip(*numbers))
    edges = Quantiles().adding(points, weights).edges(suggest.documents)
    distinct = len(np.unique(points)) * schema.distinct / len(known)
    if edges is None or distinct > weights.sum() / 2:
        return None
    spelling = _tokens(schema, suggest)
    views = {"spelling": spelling.because(""), "number": ExtractFirstNumber(ExtractBins(edges))}
    return ExtractMultiple(views).because(f"{spelling.reason}, and by the number in them")


def tokens(schema: Profile, suggest: Suggester) -> Extractor | None:
    """Any strings, by a vocabulary. A few single words stay categories."""
    return _tokens(schema, suggest) if schema.holds(STRING) else None


def _tokens(schema: Profile, suggest: Suggester) -> Extractor:
    few = category(schema, suggest)
    if few is not None and all(text.isalnum() for text in strings_of(schema)):
        seen = set(map(folded, strings_of(schema)))
        return few.evolve(na_values=[text for text in BLANKS if folded(text) not in seen])
    if prose(schema, suggest):
        return ExtractTokens(trigrams=False).because("prose, read by its words")
    return ExtractTokens().because("strings, read whole, by their words and by their trigrams")
