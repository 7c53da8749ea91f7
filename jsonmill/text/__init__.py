"""Vocabularies, WordPiece and GloVe. Each name loads on first use, and numba later still."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jsonmill.text.batches import length_batches
    from jsonmill.text.glove import WordVectors, train_glove
    from jsonmill.text.vocabulary import Vocabulary
    from jsonmill.text.wordpiece import WordPieceTokenizer

_MODULES = {
    "Vocabulary": "vocabulary",
    "WordPieceTokenizer": "wordpiece",
    "WordVectors": "glove",
    "length_batches": "batches",
    "train_glove": "glove",
}
__all__ = ["Vocabulary", "WordPieceTokenizer", "WordVectors", "length_batches", "train_glove"]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
