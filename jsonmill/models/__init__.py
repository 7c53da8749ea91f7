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
    from jsonmill.models.estimators import JsonClassifier, JsonRegressor

__all__ = [
    "ArrayModel",
    "AttentionPooling",
    "BagModel",
    "Bags",
    "CountPooling",
    "JsonClassifier",
    "JsonRegressor",
    "LogSumExpPooling",
    "MaxPooling",
    "MeanMaxCountPooling",
    "MeanPooling",
    "Model",
    "PNormPooling",
    "Packed",
    "Pooling",
    "ProductModel",
    "SumPooling",
    "build_model",
]

register_pytrees()


def __getattr__(name: str) -> Any:
    # scikit-learn takes a second to load, and a plain training loop has no use for it.
    if name in ("JsonClassifier", "JsonRegressor"):
        return getattr(import_module("jsonmill.models.estimators"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
