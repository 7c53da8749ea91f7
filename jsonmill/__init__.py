"""From raw, nested JSON to tensors and trained models, with no feature engineering."""

import lazy_loader

from jsonmill.tree import registry as _registry

__version__ = "0.1.0"

# The stub lists the names, so that schemas and extraction start without torch or scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
# A model's class has no public name, and should not wait for scikit-learn to load.
_registry.defer(["models", *__all__], __getattr__)
