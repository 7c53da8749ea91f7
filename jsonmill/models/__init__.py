"""Multi-instance models, and the estimators built on them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from jsonmill.models.bags import Bags
from jsonmill.models.builder import build_model
from jsonmill.models.model import Model
from jsonmill.models.packed import Packed
from jsonmill.models.parts import ArrayModel, BagModel, ProductModel
from jsonmill.models.pooling import (
    AttentionPooling,
    CountPooling,
    LogSumExpPooling,
    MaxPooling,
    MeanMaxCountPooling,
    MeanPooling,
    PNormPooling,
    Pooling,
    SumPooling,
)
from jsonmill.nodes.tensors import register_pytrees

if TYPE_CHECKING:
    from jsonmill.models.estimators.classifier import JsonClassifier
    from jsonmill.models.estimators.regressor import JsonRegressor
    from jsonmill.models.explanations.explain import Explanation
    from jsonmill.models.explanations.importances import PathImportances

# scikit-learn takes a second to load, and a plain training loop has no use for it.
_LAZY_NAMES = {
    "Explanation": "explanations.explain",
    "JsonClassifier": "estimators.classifier",
    "JsonRegressor": "estimators.regressor",
    "PathImportances": "explanations.importances",
}

__all__ = [
    "ArrayModel",
    "AttentionPooling",
    "BagModel",
    "Bags",
    "CountPooling",
    "Explanation",
    "JsonClassifier",
    "JsonRegressor",
    "LogSumExpPooling",
    "MaxPooling",
    "MeanMaxCountPooling",
    "MeanPooling",
    "Model",
    "PNormPooling",
    "Packed",
    "PathImportances",
    "Pooling",
    "ProductModel",
    "SumPooling",
    "build_model",
]

register_pytrees()


def __getattr__(name: str) -> Any:
    if name in _LAZY_NAMES:
        return getattr(import_module(f"jsonmill.models.{_LAZY_NAMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
