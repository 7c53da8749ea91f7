"""From raw, nested JSON to tensors and trained models, with no feature engineering."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from jsonmill.extractors import (
    ExtractArray,
    ExtractBins,
    ExtractCategorical,
    ExtractDatetime,
    ExtractDict,
    ExtractFirstNumber,
    ExtractMap,
    ExtractMasked,
    ExtractMultiple,
    ExtractNothing,
    Extractor,
    ExtractScalar,
    ExtractSentence,
    ExtractString,
    ExtractTokens,
    ExtractUnion,
    ExtractVector,
    ExtractWordPiece,
    ExtractWords,
)
from jsonmill.nodes import (
    ArrayNode,
    BagNode,
    Codes,
    NGrams,
    Node,
    ProductNode,
    Strings,
    Tokens,
    catobs,
    emptyismissing,
    extractempty,
    missing,
    set_emptyismissing,
)
from jsonmill.schema import RICH_RULES, RULES, Schema, infer_schema, suggest_extractor
from jsonmill.sources.column import Column
from jsonmill.sources.files import read
from jsonmill.tree.errors import (
    JsonmillError,
    LabelError,
    LeakWarning,
    LimitError,
    MismatchError,
    MismatchWarning,
    NotFittedError,
    PathError,
    ReadError,
    SchemaError,
    SkippedWarning,
    StorageError,
    StructureError,
)
from jsonmill.tree.registry import register

if TYPE_CHECKING:
    from jsonmill import models, testing, text
    from jsonmill.models import (
        Explanation,
        JsonClassifier,
        JsonRegressor,
        PathImportances,
        build_model,
    )
    from jsonmill.schema.changes import SchemaDiff
    from jsonmill.storage.dataset import Dataset, open_dataset
    from jsonmill.storage.files import load, save
    from jsonmill.storage.loading import loader
    from jsonmill.storage.writing import write_dataset

__version__ = "0.1.0"

# These load on first use, so that schemas and extraction start without torch or scikit-learn.
_LAZY_MODULES = ("models", "testing", "text")
_LAZY_NAMES = {
    "Dataset": "storage.dataset",
    "Explanation": "models",
    "JsonClassifier": "models",
    "JsonRegressor": "models",
    "PathImportances": "models",
    "SchemaDiff": "schema.changes",
    "build_model": "models",
    "loader": "storage.loading",
    "open_dataset": "storage.dataset",
    "write_dataset": "storage.writing",
    "load": "storage.files",
    "save": "storage.files",
}

__all__ = [
    "RICH_RULES",
    "RULES",
    "ArrayNode",
    "BagNode",
    "Codes",
    "Column",
    "Dataset",
    "Explanation",
    "ExtractArray",
    "ExtractBins",
    "ExtractCategorical",
    "ExtractDatetime",
    "ExtractDict",
    "ExtractFirstNumber",
    "ExtractMap",
    "ExtractMasked",
    "ExtractMultiple",
    "ExtractNothing",
    "ExtractScalar",
    "ExtractSentence",
    "ExtractString",
    "ExtractTokens",
    "ExtractUnion",
    "ExtractVector",
    "ExtractWordPiece",
    "ExtractWords",
    "Extractor",
    "JsonClassifier",
    "JsonRegressor",
    "JsonmillError",
    "LabelError",
    "LeakWarning",
    "LimitError",
    "MismatchError",
    "MismatchWarning",
    "NGrams",
    "Node",
    "NotFittedError",
    "PathError",
    "PathImportances",
    "ProductNode",
    "ReadError",
    "Schema",
    "SchemaDiff",
    "SchemaError",
    "SkippedWarning",
    "StorageError",
    "Strings",
    "StructureError",
    "Tokens",
    "build_model",
    "catobs",
    "emptyismissing",
    "extractempty",
    "infer_schema",
    "load",
    "loader",
    "missing",
    "models",
    "open_dataset",
    "read",
    "register",
    "save",
    "set_emptyismissing",
    "suggest_extractor",
    "testing",
    "text",
    "write_dataset",
]


def __getattr__(name: str) -> Any:
    if name in _LAZY_MODULES:
        return import_module(f"jsonmill.{name}")
    if name in _LAZY_NAMES:
        return getattr(import_module(f"jsonmill.{_LAZY_NAMES[name]}"), name)
    raise AttributeError(f"module 'jsonmill' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
