"""The rule for identifiers: UUIDs, hashes and random tokens."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from jsonmill.columns.values import STRING
from jsonmill.extractors import ExtractCategorical, ExtractMasked, ExtractNothing, Extractor
from jsonmill.extractors.masked import Token, masked
from jsonmill.schema.statistics.profile import Profile
from jsonmill.schema.statistics.spellings import strings_of
from jsonmill.schema.suggestion.strings import hashed
from jsonmill.schema.suggestion.suggester import Suggester

_SAMPLE, _LEAST_SAMPLE, _SHORTEST = 200, 20, 8
#: What tokens hold beside letters and digits: base62, and base64 in both its alphabets.
_SYMBOLS = ("", "-_", "+/")


def identifier(schema: Profile, suggest: Suggester) -> Extractor | None:
    """UUIDs, hashes and random tokens that seldom repeat. A model could only memorise them."""
    if not schema.holds(STRING) or schema.distinct <= schema.filled / 2:
        return None
    counts, token = strings_of(schema), None
    texts = sorted(counts)
    sample = texts[:: max(1, len(texts) // _SAMPLE)]
    if not _are_masked(sample, None):
        token = _random_token(sample)
        if token is None or not _are_masked(sample, token):
            return None
    common = [text for text in texts if counts[text] >= max(5, schema.filled / 100)]
    around = {masked(text, token) for text in texts}
    if common or len(around) > 1:
        reason = "identifiers, masked; what is around them is read"
        text = hashed([*around, *common], suggest)
        return ExtractMasked(text, keep=common, token=token).because(reason)
    if schema.fill_rate == 1:
        return ExtractNothing().because("identifiers, which a model could only memorise")
    return ExtractCategorical([]).because("identifiers: only their presence is read")


def _are_masked(texts: Sequence[str], token: Token | None) -> bool:
    """Whether nearly all are mostly an identifier."""
    return sum(2 * len(masked(text, token)) < len(text) for text in texts) >= 0.9 * len(texts)


def _random_token(texts: Sequence[str]) -> Token | None:
    """The form of the run of evenly drawn characters that nearly all of the strings hold."""
    if len(texts) < _LEAST_SAMPLE or sum(" " in text for text in texts) > len(texts) / 10:
        return None
    for symbols in _SYMBOLS:
        find = re.compile(f"[{re.escape(symbols)}0-9A-Za-z]+").findall
        runs = [max(find(text[:256]), key=len, default="") for text in texts]
        lengths = sorted(map(len, runs))
        usual = lengths[len(runs) // 2]
        runs = [run for run in runs if abs(len(run) - usual) <= 2 and len(run) >= _SHORTEST]
        if len(runs) < 0.9 * len(texts) or not _is_even("".join(r[-_SHORTEST:-1] for r in runs)):
            continue
        if lengths[len(runs) // 10] < usual:
            return symbols, usual - 2, usual + 2
        # A prefix, such as the kind of thing that is named, varies less than what follows it.
        variety = [
            len({run[-back] for run in runs if len(run) >= back}) for back in range(2, usual + 1)
        ]
        drawn = 1 + next((n for n, each in enumerate(variety) if 2 * each < variety[0]), usual - 1)
        if drawn >= _SHORTEST:
            return symbols, drawn, drawn
    return None


def _is_even(characters: str) -> bool:
    """Whether characters are drawn evenly from a large alphabet, as no words or sequences are."""
    counts = Counter(characters)
    if len(counts) < 16 or (characters.isalpha() and len(counts) < 26):
        return False
    entropy = -sum(n / len(characters) * math.log(n / len(characters)) for n in counts.values())
    # A small sample looks less even than it is, by about half of this.
    return entropy >= 0.98 * math.log(len(counts)) - len(counts) / len(characters)
