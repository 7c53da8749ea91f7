"""From raw, nested JSON to tensors and trained models, with no feature engineering."""

from jsonmill.tree.errors import MismatchWarning

__version__ = "0.1.0"
__all__ = ["MismatchWarning"]
