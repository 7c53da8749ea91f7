"""Vocabularies, WordPiece and GloVe. Each name loads on first use, and numba later still."""

import lazy_loader

from jsonmill.tree import registry as _registry

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
_registry.defer(__all__, __getattr__)
