"""From raw, nested JSON to tensors and trained models, with no feature engineering."""

import lazy_loader

__version__ = "0.1.0"

# The stub lists the names, so that schemas and extraction start without torch or scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
