"""From an estimator's training documents to an extractor and its nodes."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, Protocol

import attrs
import numpy as np

from jsonmill.estimators.clocks import with_clocks_held
from jsonmill.estimators.copies import copies_of_hidden
from jsonmill.estimators.examples import Examples, check_count, is_extracted
from jsonmill.extractors import Extractor
from jsonmill.extractors.base import checked, filled
from jsonmill.nodes import ProductNode, extractempty
from jsonmill.schema import RICH_RULES, Schema, infer_schema, suggest_extractor
from jsonmill.schema.suggestion.suggest import seen_paths
from jsonmill.sources.source import each_column
from jsonmill.storage.datasets.labels import check_unread, may_read, unread_labels
from jsonmill.tree.errors import SchemaError, StructureError
from jsonmill.tree.paths import parse_pattern
from jsonmill.tree.walk import nothing_at, walk

_SHOWN_PATHS = 5


@attrs.frozen(eq=False)
class Extracted:
    """Training documents as a node or a data set, the `rows` to train on, and their schema."""

    extractor: Extractor
    data: Any
    rows: np.ndarray
    schema: Schema | None


class Settings(Protocol):
    """The parameters of an estimator that say how documents are read."""

    drop: Sequence[str]
    keep: Sequence[str] | None
    overrides: Mapping[str, Extractor] | None
    rules: Sequence[Any] | None
    extractor: Extractor | None
    text_model: Any

    def _amended(self, extractor: Extractor) -> Extractor: ...


def extracted(examples: Examples, settings: Settings) -> Extracted:
    """Choose and fit the extractor, and extract the documents unless they are already."""
    given = None if settings.extractor is None else checked(settings.extractor)
    if is_extracted(data := examples.data):
        return Extracted(_extractor_of(data, given, examples, settings), data, examples.rows, None)
    schema = schema_of(examples.documents, settings)
    check_count(schema.count, len(examples.rows))
    extractor = (
        _suggested(schema, examples, settings) if given is None else _edited(given, settings)
    )
    for path in examples.hidden:
        check_unread(extractor, path)
    extractor = filled(extractor, examples.documents)
    if all(isinstance(node, ProductNode) for _, node in walk(extractor(extractempty))):
        raise SchemaError(f"there is nothing to learn from: {_why_unread(extractor)}")
    for path in examples.hidden:
        if may_read(extractor, path):
            deque(each_column(data, partial(unread_labels, extractor, path=path)), maxlen=0)
    x = (extractor := settings._amended(extractor)).batch(examples.documents)
    check_count(len(x), len(examples.rows))
    if given is None:
        held = with_clocks_held(extractor, x, (settings.overrides or {}).values())
        extractor, x = held, x if held is extractor else held.batch(examples.documents)
    return Extracted(extractor, x, np.arange(len(x)), schema)


def schema_of(docs: Any, settings: Settings) -> Schema:
    """The schema of documents, which may hold what is not JSON wherever it is not to be read."""
    is_chosen = settings.extractor is not None or settings.keep is not None
    return infer_schema(docs, unread=["$"] if is_chosen else _listed(settings.drop))


def _extractor_of(
    data: Any, given: Extractor | None, examples: Examples, settings: Settings
) -> Extractor:
    """The extractor of documents that come extracted."""
    extractor = getattr(data, "extractor", given)
    if given not in (None, extractor):
        raise StructureError("the data set was not written with the given extractor")
    edits = settings.drop, settings.keep, settings.overrides, settings.rules, settings.text_model
    if extractor is None or any(edits):
        raise ValueError(
            "extracted documents need their extractor, and no drop, keep, overrides, rules or "
            "text_model; for rows of a data set, pass extractor=data.extractor"
        )
    for path in examples.hidden:
        check_unread(extractor, path)
    return extractor


def _listed(paths: Iterable[str] | str | None) -> list[str]:
    return [paths] if isinstance(paths, str) else list(paths or ())


def _edited(extractor: Extractor, settings: Settings) -> Extractor:
    if settings.rules is not None:
        raise ValueError("rules suggest an extractor, so they cannot be given beside a ready one")
    for path, chosen in (settings.overrides or {}).items():
        extractor = extractor.replace(path, chosen)
    if settings.keep is not None:
        extractor = extractor.keep(*_listed(settings.keep))
    return extractor.drop(*_listed(settings.drop))


def seen_in_training(
    paths: Iterable[str] | str | None, schema: Schema | None, examples: Examples, settings: Settings
) -> list[str]:
    """Paths, less those that occur only in documents that are left out, which are no slips."""
    paths = _listed(paths)
    if schema is None or len(examples.rows) == examples.count:
        return paths
    if unseen := [path for path in paths if not seen_paths(schema, path)]:
        everything = schema_of(examples.data, settings)
        if slips := [path for path in unseen if not seen_paths(everything, path)]:
            raise nothing_at(parse_pattern(slips[0]), everything.paths())
    return [path for path in paths if path not in unseen]


def _suggested(schema: Schema, examples: Examples, settings: Settings) -> Extractor:
    seen = partial(seen_in_training, schema=schema, examples=examples, settings=settings)
    overrides = settings.overrides or {}
    return suggest_extractor(
        schema,
        drop=[*seen(settings.drop), *examples.hidden, *copies_of_hidden(examples, schema)],
        keep=None if settings.keep is None else seen(settings.keep),
        overrides={path: overrides[path] for path in seen(overrides)},
        rules=RICH_RULES if settings.rules is None else settings.rules,
    )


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
