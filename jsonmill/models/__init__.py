"""Multi-instance models: plain torch modules with the shape of an extractor."""

from jsonmill.models.bags import Bags
from jsonmill.models.builder import build_model
from jsonmill.models.linear import Flattener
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

__all__ = [
    "ArrayModel",
    "AttentionPooling",
    "BagModel",
    "Bags",
    "CountPooling",
    "Flattener",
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
