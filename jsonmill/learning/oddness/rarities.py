"""Single things that hardly any training document had: a value, a key, or the lack of one."""

from collections.abc import Iterator
from typing import NamedTuple

import attrs
import numpy as np

from jsonmill.features.meanings import code_names
from jsonmill.nodes import BagNode, Codes, Node, ProductNode, Tokens
from jsonmill.nodes.sites import Site, sites
from jsonmill.tree.registry import register
from jsonmill.tree.walk import Route

#: The code of a row that holds nothing.
ABSENT = -1


class Rare(NamedTuple):
    """Some rows of one leaf or bag: their documents, their codes, and how surprising each is."""

    site: Site
    documents: np.ndarray
    codes: np.ndarray
    surprises: np.ndarray
    #: How many training documents had the same.
    counts: np.ndarray


@register
@attrs.frozen(eq=False)
class Rarity:
    """For each code of one leaf or bag, and last for its absence, its count and its surprise.

    The surprise is minus the log of the share of documents with something as rare there. So a new
    name says little where names are mostly new, and a new status says much.
    """

    route: Route
    #: Which tokens stand for a whole string, if the leaf holds tokens.
    whole: np.ndarray | None
    counts: np.ndarray
    surprises: np.ndarray

    @classmethod
    def fit(cls, site: Site, count: int) -> Rarity:
        """Count in the `count` training documents."""
        buffer = None if isinstance(site.node, BagNode) else site.node.filled()[1]
        whole = code_names(site.node).whole if isinstance(buffer, Tokens) else None
        width = 1 + (site.node.width if isinstance(buffer, Codes) or whole is not None else 1)
        documents, codes = _codes(site, whole, absent_too=True)
        documents, codes = np.divmod(np.unique(documents * width + codes % width), width)
        counts = np.bincount(codes, minlength=width)
        # Strings outside the vocabulary share code 0, but each was seen once at most.
        counts[0] = counts[0] if whole is None else 0
        rarest, ranks = np.full(count, count + 1), counts.clip(min=1)
        np.minimum.at(rarest, documents, ranks[codes])
        as_rare = np.sort(rarest).searchsorted(ranks, "right")
        # Of a path that few documents reach, little is known.
        reached = len(np.unique(documents)) + 1
        surprises = -np.log((as_rare + 0.5) / reached).astype(np.float32)
        return cls(site.route, whole, counts, surprises)


def fit_rarities(x: Node) -> list[Rarity]:
    """One for each leaf and bag."""
    return [Rarity.fit(site, len(x)) for site in sites(x) if not isinstance(site.node, ProductNode)]


def rare_in(rarities: list[Rarity], x: Node) -> Iterator[Rare]:
    """The surprise of every row of some nodes."""
    by_route = {site.route: site for site in sites(x)}
    for rarity in rarities:
        site = by_route[rarity.route]
        documents, codes = _codes(site, rarity.whole, absent_too=rarity.surprises[ABSENT] > 1)
        yield Rare(site, documents, codes, rarity.surprises[codes], rarity.counts[codes])


def _codes(site: Site, whole: np.ndarray | None, absent_too: bool) -> tuple[np.ndarray, np.ndarray]:
    """The document and the code of each row. What is no category has code 0 wherever it is."""
    rows, content = site.node.filled()
    codes = np.zeros(len(rows), np.int64)
    if isinstance(content, Codes):
        codes[:] = content.values
    elif whole is not None:
        found = np.flatnonzero(whole[content.codes])
        codes[content.offsets.searchsorted(found, "right") - 1] = content.codes[found]
    if not absent_too:
        return site.owners_of(rows), codes
    every = np.full(len(site.node), ABSENT)
    every[rows] = codes
    return site.owners_of(np.arange(len(every))), every
