"""The rule for IP addresses."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from jsonmill.columns.values import STRING
from jsonmill.extractors import (
    ExtractAddress,
    ExtractCategorical,
    ExtractMultiple,
    ExtractNetworks,
    Extractor,
)
from jsonmill.extractors.address import address_bytes, network_name, networks_of, parse_address
from jsonmill.schema.statistics.profile import Profile
from jsonmill.schema.statistics.sketches import VectorSample
from jsonmill.schema.statistics.spellings import may_spell, spelled, strings_of
from jsonmill.schema.suggestion.suggester import Suggester

_MOST_NETWORKS = 4096


def address(schema: Profile, suggest: Suggester) -> Extractor | None:
    """IPv4 and IPv6 addresses, with or without a port or a prefix."""
    if not schema.holds(STRING) or not may_spell(schema, _places):
        return None
    counts = strings_of(schema)
    if not (found := spelled(schema, _places(list(counts)), None)):
        return None
    parsed = {text: each for text in sorted(counts) if (each := parse_address(text))}
    packed = [each.packed for each in parsed.values()]
    if _are_versions(packed):
        return None
    length = max(map(len, packed))
    rows = address_bytes(packed, length) * 1.0
    networks, suffixes = Counter[tuple[int, bytes]](), Counter[str]()
    for text, each in parsed.items():
        networks.update(dict.fromkeys(networks_of(each.packed), counts[text]))
        suffixes[each.suffix] += counts[text]
    del suffixes[""]
    once = 1 if schema.is_exact else min(counts.values())
    names = [network_name(*net) for net in _repeated(networks, once)]
    views: dict[str, Extractor] = {
        "bytes": ExtractAddress(
            length, *VectorSample(rows, len(rows)).standardisation(), found.others
        ),
        "networks": ExtractNetworks(names, found.others, suffixes=_repeated(suffixes, once)),
    }
    if found.may_stray:
        views["category"] = ExtractCategorical(found.strays, found.placeholders)
    return ExtractMultiple(views).because("IP addresses, read by their networks")


def _repeated(counts: Counter[Any], once: int) -> list[Any]:
    """A network or a port that came once would only be memorised."""
    return sorted(each for each, count in counts.most_common(_MOST_NETWORKS) if count > once)


def _places(texts: Sequence[str]) -> np.ndarray:
    """A number of its own for each address."""
    return np.array([i if parse_address(text) else np.nan for i, text in enumerate(texts)])


def _are_versions(addresses: Sequence[bytes]) -> bool:
    """Versions such as 2.1.0.14 start low, and the resolvers that do repeat one number."""
    low = sum(len(each) == 4 and each[0] < 10 and len(set(each)) > 1 for each in addresses)
    return 2 * low > len(addresses)
