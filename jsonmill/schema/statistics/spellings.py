"""Whether the strings at a path spell something else: numbers, times, amounts or addresses."""

from collections.abc import Collection, Mapping

import attrs
import numpy as np

from jsonmill.columns.values import NUMBER, STRING
from jsonmill.extractors.quantiles import Quantiles
from jsonmill.schema.statistics.profile import Profile
from jsonmill.schema.statistics.string_tally import STRAY_WORD, Parser, is_placeholder

#: Up to this share of the values may be anything at all.
_STRAY_SHARE = 0.02
_LISTED_STRAYS, _PROBES = 64, 32


@attrs.frozen
class Spelled:
    """The values at a path, and the strings among them that spell none.

    Attributes
    ----------
    placeholders, strays : tuple of str
        The usual words for no value, and the commonest of the other strings.
    is_complete : bool
        Whether these are known to be all such strings.
    """

    values: Quantiles
    placeholders: tuple[str, ...] = ()
    strays: tuple[str, ...] = ()
    is_complete: bool = True

    @property
    def others(self) -> tuple[str, ...]:
        """The strings that are known to spell no value."""
        return self.placeholders + self.strays

    @property
    def may_stray(self) -> bool:
        """Whether some values may need another view than that of their meaning."""
        return bool(self.strays) or not self.is_complete


def strings_of(schema: Profile) -> Mapping[str, int]:
    """The strings with their counts; past the cap, a fair sample of them and the frequent ones."""
    return schema.once(_strings_of)


def _strings_of(schema: Profile) -> Mapping[str, int]:
    tally = schema.stats.tallies.get(STRING)
    return {} if tally is None else tally.evidence(schema.stats.kinds[STRING])


def may_spell(schema: Profile, parse: Parser) -> bool:
    """A quick look at a few strings, which rules out most paths."""
    if not schema.holds(NUMBER, STRING):
        return False
    texts = list(strings_of(schema))
    if len(texts) < 4 * _PROBES or 2 * schema.types.get(NUMBER, 0) > schema.filled:
        return True
    return bool(np.isfinite(parse(texts[:: len(texts) // _PROBES])).sum() >= _PROBES / 4)


def spelled(schema: Profile, values: np.ndarray, beside: Quantiles | None) -> Spelled | None:
    """The values that `strings_of` spell and those `beside` them, unless too many strings stray."""
    counts = strings_of(schema)
    weights, is_read = np.fromiter(counts.values(), np.int64, len(counts)), np.isfinite(values)
    found = (beside or Quantiles()).adding(values[is_read], weights[is_read])
    unread = [text for text, read in zip(counts, is_read.tolist()) if not read]
    placeholders = set(filter(is_placeholder, unread))
    strays = {text: counts[text] for text in unread if text not in placeholders}
    if not len(found.points) or not _are_exceptions(strays, found):
        return None
    listed = sorted(strays, key=lambda text: (-strays[text], text))[:_LISTED_STRAYS]
    is_exact = not counts or schema.stats.tallies[STRING].is_exact
    return Spelled(
        found, _sorted(placeholders), _sorted(listed), is_exact and len(listed) == len(strays)
    )


def proven(schema: Profile, spelling: str, beside: Quantiles | None) -> Spelled | None:
    """The ``decimals`` or the ``dates`` that inference has checked, past the cap on strings."""
    tally = schema.stats.tallies.get(STRING)
    if tally is None or tally.is_exact or not schema.holds(NUMBER, STRING):
        return None
    found = getattr(tally, f"as_{spelling}")()
    if found is None or not found.is_credible():
        return None
    values = found.values.compressed() + (beside or Quantiles())
    return Spelled(values, found.placeholders, found.strays)


def _are_exceptions(strays: Mapping[str, int], values: Quantiles) -> bool:
    total = values.weights.sum()
    allowed = max(_STRAY_SHARE * total, total >= 20)
    if sum(strays.values()) <= allowed:
        return True
    # A word such as "unknown" may be common. Many strings such as "007" show that all are codes.
    coded = sum(count for text, count in strays.items() if not STRAY_WORD.fullmatch(text))
    return coded <= max(3, allowed) and len(np.unique(values.points)) > 10 * len(strays)


def _sorted(texts: Collection[str]) -> tuple[str, ...]:
    return tuple(sorted(texts))
