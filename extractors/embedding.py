"""Text, as the vector of a pretrained encoder."""

import os
import warnings
from collections.abc import Mapping
from typing import Any, override

import attrs
import numpy as np

from jsonmill.columns.column import Column
from jsonmill.columns.values import STRING
from jsonmill.extractors.base import Extractor, Fitter
from jsonmill.extractors.multiple import ExtractMultiple
from jsonmill.extractors.respelling import Leaf
from jsonmill.extractors.sentence import ExtractSentence
from jsonmill.extractors.tokens import ExtractTokens
from jsonmill.nodes import ArrayNode, Node
from jsonmill.nodes.buffers import Dense
from jsonmill.tree.walk import map_tree, walk


def _as_name(model: str | os.PathLike[str]) -> str:
    return model if isinstance(model, str) else os.path.abspath(model)


@attrs.frozen
class ExtractEmbedding(Leaf):
    """A string, as its sentence embedding, of length 1. It needs the extra ``jsonmill[text]``.

    Making one fetches the model's config, and the first string fetches its weights. A saved one
    holds the name and the revision alone. No code of the model's is ever run.

    Parameters
    ----------
    model : str or path
        A name on the Hugging Face hub, or a folder with the same files.
    revision : str, optional
        A branch, a tag or a commit. It becomes the commit, or for a folder a digest of its files.
    device : str
        Where a BERT runs, such as ``"cuda"``. On a machine without that device, the CPU.

    Notes
    -----
    Pooling is the mean or the first piece, as the model says. Each distinct string is embedded
    once, and a process remembers the last 128 MiB of vectors. On the CPU a vector does not depend
    on its batch; on a GPU, texts of equal length share one. A folder is held by its absolute path,
    and is refused once it has changed.
    """

    model: str = attrs.field(converter=_as_name)
    revision: str = attrs.field(default=None)
    device: str = attrs.field(default="cpu", converter=str, eq=False)
    #: It is known once the model has been looked up, so that copying and loading fetch nothing.
    width: int = attrs.field(default=None, kw_only=True)

    expects = (STRING,)

    def __attrs_post_init__(self) -> None:
        if self.width is None:
            from jsonmill.text.checkpoints import Checkpoint

            found = Checkpoint.find(self.model, self.revision)
            object.__setattr__(self, "revision", found.revision)
            object.__setattr__(self, "width", found.width)
            object.__setattr__(self, "model", found.model)

    @override
    def extract(self, column: Column) -> Node:
        column.expect((STRING,), "a string")
        node = _nothing(len(column), self.width)
        if STRING in column.kinds():
            from jsonmill.text.embedder import embedder

            embed, rows = embedder(self.model, self.revision, self.device), column.rows(STRING)
            node.data[rows], node.present[rows] = embed(column.values(STRING)), True
        return node

    @override
    def meaning(self) -> Mapping[str, Any]:
        return {"revision": self.revision}

    @override
    def fitter(self) -> Fitter | None:
        return _Idle(self)

    @override
    def summary(self) -> str:
        return f"ExtractEmbedding({self.model!r} at {self.revision[:7]}, {self.width} numbers)"


@attrs.define(eq=False)
class _Idle(Fitter):
    """Spares the pass of `fit` the cost of embedding."""

    target: ExtractEmbedding

    learns = False

    @override
    def extract(self, column: Column) -> Node:
        column.expect((STRING,), "a string")
        return _nothing(len(column), self.target.width)

    @override
    def fitted(self) -> Extractor:
        return self.target


def with_embedding(
    tree: Extractor, model: str | os.PathLike[str], device: str = "cpu"
) -> Extractor:
    """A tree with an `ExtractEmbedding` as one more view wherever this one reads prose.

    A suggested tree does so where the values have six words or more on average.
    """
    # It comes first, so that a mistyped model is refused whatever the documents hold.
    embedding = ExtractEmbedding(model, device=device, respell=True)
    if not any(_reads_prose(each) for _, each in walk(tree)):
        warnings.warn(f"no path holds prose, so the text model {model} is not used", stacklevel=2)
        return tree

    def widened(each: Extractor) -> Extractor:
        if not _reads_prose(each):
            return each
        views = ExtractMultiple({"words": each.because(""), "embedding": embedding}, respell=True)
        return views.because(f"{each.reason or 'prose'}, and by a pretrained encoder")

    return map_tree(tree, widened)


def _reads_prose(extractor: Extractor) -> bool:
    by_words = isinstance(extractor, ExtractTokens) and not extractor.trigrams
    return by_words or isinstance(extractor, ExtractSentence)


def _nothing(rows: int, width: int) -> ArrayNode:
    return ArrayNode.trusted(Dense(np.zeros((rows, width), np.float32)), np.zeros(rows, bool))
