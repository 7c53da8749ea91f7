"""What the columns of a leaf mean, as far as the extractor that made it tells."""

from collections.abc import Iterator, Sequence

import attrs
import numpy as np

from jsonmill.extractors import (
    ExtractBins,
    ExtractDatetime,
    ExtractScalar,
    ExtractTokens,
    ExtractVector,
)
from jsonmill.features.layout import Field, Role
from jsonmill.nodes import ArrayNode, NGrams
from jsonmill.tree.paths import printable

_SECONDS = {"auto": 1.0, "s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}


@attrs.frozen
class CodeNames:
    """The codes of a leaf: which stand for whole values, and which only for bits of spelling."""

    names: Sequence[str] | None
    whole: np.ndarray | None = None
    spelling: np.ndarray | None = None

    def __getitem__(self, code: int) -> str:
        return f"#{code}" if self.names is None else printable(str(self.names[code]))


def _maker(leaf: ArrayNode) -> object:
    return leaf.mark and leaf.mark.maker


def code_names(leaf: ArrayNode) -> CodeNames:
    """The codes of a leaf of codes or tokens."""
    maker, names = _maker(leaf), leaf.mark and leaf.mark.names
    if isinstance(maker, ExtractTokens):
        tokens = ["", "", *maker.vocabulary.tokens]
        whole = np.array([token.startswith('="') and len(token) > 3 for token in tokens])
        return CodeNames(names, whole, np.array([len(token) == 3 for token in tokens]))
    if isinstance(leaf.buffer, NGrams):
        return CodeNames(names, spelling=np.broadcast_to(True, leaf.width))
    return CodeNames(names)


def is_binned(leaf: ArrayNode) -> bool:
    """Whether a leaf spreads one number over several columns."""
    return isinstance(_maker(leaf), ExtractBins)


def is_number(leaf: ArrayNode) -> bool:
    """Whether a leaf holds a number as it is."""
    return isinstance(_maker(leaf), ExtractScalar | ExtractDatetime)


def number_fields(leaf: ArrayNode) -> Iterator[Field]:
    """A field for each column of a dense leaf, with the way back to the user's units."""
    maker, names, width = _maker(leaf), leaf.mark and leaf.mark.names, leaf.width
    centers, scales = np.zeros(width), np.ones(width)
    roles = [Role.NUMBER if width == 1 else Role.POSITION] * width
    labels = [""] if width == 1 else [f"[{i}]" for i in range(width)]
    if isinstance(maker, ExtractScalar | ExtractVector):
        centers[:], scales[:] = maker.center, maker.scale
    elif isinstance(maker, ExtractDatetime):
        centers[0], scales[0] = (
            maker.center * _SECONDS[maker.unit],
            maker.scale / _SECONDS[maker.unit],
        )
        roles = [Role.TIME, *[Role.CYCLE] * (width - 1)]
        labels = ["", *(names or labels)[1:]]
    elif names and width > 1:
        labels = list(names)
    for i, (role, label, center, scale) in enumerate(zip(roles, labels, centers, scales)):
        yield Field(0, role, i, printable(label), float(center), float(1 / scale if scale else 0))
