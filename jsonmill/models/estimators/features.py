"""From an estimator's training documents to an extractor and its nodes."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from jsonmill.extractors import Extractor
from jsonmill.models.estimators.examples import Examples, check_count, is_extracted
from jsonmill.nodes import ProductNode, extractempty
from jsonmill.schema import RICH_RULES, infer_schema, suggest_extractor
from jsonmill.storage.labels import check_unread
from jsonmill.tree.errors import MismatchWarning, SchemaError, StructureError
from jsonmill.tree.walk import walk


def extracted(
    examples: Examples,
    given: Extractor | None,
    drop: Sequence[str] | None,
    overrides: Mapping[str, Extractor] | None,
) -> tuple[Extractor, Any, np.ndarray]:
    """The extractor, the extracted documents, and the rows of those to train on."""
    data, drop = examples.data, [drop] if isinstance(drop, str) else list(drop or ())
    extractor = getattr(data, "extractor", given)
    if given not in (None, extractor):
        raise StructureError("the data set was not written with the given extractor")
    if is_extracted(data) and (extractor is None or drop or overrides):
        raise ValueError("extracted documents need their extractor, and no drop or overrides")
    if extractor is None:
        schema = infer_schema(examples.documents)
        check_count(schema.count, len(examples.rows))
        drop += [] if examples.label is None else [examples.label]
        extractor = suggest_extractor(schema, drop=drop, overrides=overrides, rules=RICH_RULES)
    else:
        for path, chosen in (overrides or {}).items():
            extractor = extractor.replace(path, chosen)
        extractor = extractor.drop(*drop)
    if examples.label is not None:
        check_unread(extractor, examples.label)
    if is_extracted(data):
        return extractor, data, examples.rows
    extractor = _fitted(extractor, examples.documents)
    x = extractor.batch(examples.documents)
    check_count(len(x), len(examples.rows))
    return extractor, x, np.arange(len(x))


def _fitted(extractor: Extractor, documents: Any) -> Extractor:
    if any(each.learner() for _, each in walk(extractor)):
        with warnings.catch_warnings():
            # Extraction comes next, and reports the same values.
            warnings.simplefilter("ignore", MismatchWarning)
            extractor = extractor.fit(documents)
    if all(isinstance(node, ProductNode) for _, node in walk(extractor(extractempty))):
        raise SchemaError(f"there is nothing to learn from: {extractor.reasons()}"[:500])
    return extractor
