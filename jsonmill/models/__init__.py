"""Multi-instance models: plain torch modules with the shape of an extractor."""

from jsonmill.models.bags import Bags
from jsonmill.models.base import Submodel
from jsonmill.models.builder import build_model
from jsonmill.models.context import BagConvolution, BagLayer, Positions, SelfAttention
from jsonmill.models.linear import Flattener
from jsonmill.models.model import Model
from jsonmill.models.packed import Packed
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
from jsonmill.models.sparsifiers import Entries, Sparsifier, sparsifier_for
from jsonmill.models.submodels import ArrayModel, BagModel, CustomModel, ProductModel
from jsonmill.nodes.tensors import register_pytrees

__all__ = [
    "ArrayModel",
    "AttentionPooling",
    "BagConvolution",
    "BagLayer",
    "BagModel",
    "Bags",
    "CountPooling",
    "CustomModel",
    "Entries",
    "Flattener",
    "LogSumExpPooling",
    "MaxPooling",
    "MeanMaxCountPooling",
    "MeanPooling",
    "Model",
    "PNormPooling",
    "Packed",
    "Pooling",
    "Positions",
    "ProductModel",
    "SelfAttention",
    "Sparsifier",
    "Submodel",
    "SumPooling",
    "build_model",
    "sparsifier_for",
]

register_pytrees()
