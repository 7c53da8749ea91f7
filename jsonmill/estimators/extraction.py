"""From an estimator's training documents to an extractor and its nodes."""

from collections import deque
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import attrs
import numpy as np

from jsonmill.estimators.examples import Examples, check_count, is_extracted
from jsonmill.extractors import Extractor
from jsonmill.extractors.base import checked, filled
from jsonmill.nodes import ProductNode, extractempty
from jsonmill.schema import RICH_RULES, Schema, infer_schema, suggest_extractor
from jsonmill.sources.source import each_column
from jsonmill.storage.datasets.labels import check_unread, may_read, unread_labels
from jsonmill.tree.errors import SchemaError, StructureError
from jsonmill.tree.paths import parse_path
from jsonmill.tree.walk import locate, routes, walk

_SHOWN_PATHS = 5


@attrs.frozen(eq=False)
class Extracted:
    """Training documents as a node or a data set, the `rows` to train on, and their schema."""

    extractor: Extractor
    data: Any
    rows: np.ndarray
    schema: Schema | None


def extracted(
    examples: Examples,
    given: Extractor | None,
    drop: Sequence[str] | None,
    overrides: Mapping[str, Extractor] | None,
    rules: Sequence[Any] | None,
) -> Extracted:
    """Choose and fit the extractor, and extract the documents unless they are already."""
    data, drop = examples.data, [drop] if isinstance(drop, str) else list(drop or ())
    extractor = getattr(data, "extractor", None if given is None else checked(given))
    if given not in (None, extractor):
        raise StructureError("the data set was not written with the given extractor")
    if is_extracted(data) and (extractor is None or drop or overrides):
        raise ValueError(
            "extracted documents need their extractor, and no drop or overrides; "
            "for rows of a data set, pass extractor=data.extractor"
        )
    if extractor is not None and rules is not None:
        raise ValueError("rules suggest an extractor, so they cannot be given beside a ready one")
    schema = None if is_extracted(data) else infer_schema(examples.documents)
    if schema is not None:
        check_count(schema.count, len(examples.rows))
    if extractor is None:
        assert schema is not None
        drop = [*_seen(drop, schema, examples), *examples.hidden]
        rules = RICH_RULES if rules is None else rules
        extractor = suggest_extractor(schema, drop=drop, overrides=overrides, rules=rules)
    else:
        for path, chosen in (overrides or {}).items():
            extractor = extractor.replace(path, chosen)
        extractor = extractor.drop(*drop)
    for path in examples.hidden:
        check_unread(extractor, path)
    if is_extracted(data):
        return Extracted(extractor, data, examples.rows, None)
    extractor = filled(extractor, examples.documents)
    if all(isinstance(node, ProductNode) for _, node in walk(extractor(extractempty))):
        raise SchemaError(f"there is nothing to learn from: {_why_unread(extractor)}")
    for path in examples.hidden:
        if may_read(extractor, path):
            deque(each_column(data, partial(unread_labels, extractor, path=path)), maxlen=0)
    x = extractor.batch(examples.documents)
    check_count(len(x), len(examples.rows))
    return Extracted(extractor, x, np.arange(len(x)), schema)


def _seen(drop: list[str], schema: Schema, examples: Examples) -> list[str]:
    """A rare path may occur only in documents that are left out, and is not mistyped for that."""
    unseen = [path for path in drop if not list(routes(schema, parse_path(path)))]
    if not unseen or len(examples.rows) == examples.count:
        return drop
    everything = infer_schema(examples.data)
    for path in unseen:
        locate(everything, path)
    return [path for path in drop if path not in unseen]


def _why_unread(extractor: Extractor) -> str:
    omitted = [
        f"{path} ({reason.removeprefix('left out: ')})"
        for path, reason in extractor.reasons().items()
        if reason.startswith("left out: ")
    ]
    if not omitted:
        return "the extractor reads no value of the documents"
    more = f" and {len(omitted) - _SHOWN_PATHS:,} more" * (len(omitted) > _SHOWN_PATHS)
    return f"no path is read after leaving out {', '.join(omitted[:_SHOWN_PATHS])}{more}"
