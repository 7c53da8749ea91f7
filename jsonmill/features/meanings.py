"""What the columns of a leaf mean, as far as the extractor that made it tells."""

from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import numpy as np

from jsonmill.extractors import (
    ExtractAddress,
    ExtractBins,
    ExtractDatetime,
    ExtractScalar,
    ExtractTokens,
    ExtractVector,
)
from jsonmill.features.layout import Field, Role
from jsonmill.nodes import ArrayNode, NGrams
from jsonmill.tree.paths import printable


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
    maker, names = _maker(leaf), leaf.mark.names if leaf.mark else None
    if isinstance(maker, ExtractTokens) and maker.vocabulary is not None:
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
    maker, width = _maker(leaf), leaf.width
    labels = [printable(name) for name in (leaf.mark and leaf.mark.names) or ()]
    labels = labels or [f"[{i}]" for i in range(width)]
    if isinstance(maker, ExtractDatetime):
        yield _number(maker, Role.TIME, maker.per_second)
        yield from (Field(0, Role.CYCLE, i, labels[i]) for i in range(1, width))
    elif isinstance(maker, ExtractScalar):
        yield _number(maker, Role.NUMBER, 1)
    elif isinstance(maker, ExtractVector | ExtractAddress):
        centers, scales = (np.broadcast_to(x, width).tolist() for x in (maker.center, maker.scale))
        for i, (center, scale) in enumerate(zip(centers, scales)):
            yield Field(0, Role.POSITION, i, labels[i], center, scale and 1 / scale)
    elif width == 1:
        yield Field(0, Role.NUMBER)
    else:
        yield from (Field(0, Role.POSITION, i, label) for i, label in enumerate(labels))


def _number(maker: Any, role: Role, per_unit: float) -> Field:
    center, scale = maker.center, maker.scale
    field = Field(0, role, 0, "", center / per_unit, scale and 1 / scale / per_unit)
    if maker.limits is None:
        return field
    least, most = sorted((limit - center) * scale for limit in maker.limits)
    return attrs.evolve(field, least=least, most=most)
