"""Fields of a document's rows that repeat its label or its group, as `group` and `nest` leave."""

from typing import Any

import numpy as np

from jsonmill.columns.column import Column
from jsonmill.columns.values import ARRAY, OBJECT
from jsonmill.estimators.examples import Examples
from jsonmill.estimators.items import array_of
from jsonmill.schema import Schema
from jsonmill.sources.documents import as_source
from jsonmill.sources.grouping.texts import key_texts
from jsonmill.storage.datasets.labels import label_keys, labels_of
from jsonmill.tree.errors import JsonmillError
from jsonmill.tree.paths import ITEMS, Path, format_path, parse_path


def copies_of_hidden(examples: Examples, schema: Schema) -> list[str]:
    """The fields that hold, in every item of an array, what the document has at a hidden path.

    A copy of the label must have its name too, as any other field may be its honest cause.
    """
    hidden = [path for path in examples.hidden if array_of(path) is None]
    fields = [path for path in map(parse_path, schema.paths()) if _is_field_of_items(path)]
    labels = [examples.label] if isinstance(examples.label, str) else examples.label or []
    copies = []
    for path in hidden:
        end = (ITEMS, *label_keys(path))
        suspects = [each for each in fields if path not in labels or each[-len(end) :] == end]
        copies += _copies(examples.documents, path, suspects)
    return list(map(format_path, copies))


def _is_field_of_items(path: Path) -> bool:
    return {step for step in path if not isinstance(step, str)} == {ITEMS} and path[-1] is not ITEMS


def _copies(docs: Any, original: str, suspects: list[Path]) -> list[Path]:
    columns = as_source(docs).columns()
    while suspects and (column := next(columns, None)) is not None:
        keys = key_texts(column.derive(labels_of(column, original))).to_numpy(zero_copy_only=False)
        suspects = [path for path in suspects if _repeats(column, path, keys)]
    return suspects


def _repeats(documents: Column, path: Path, keys: np.ndarray) -> bool:
    column = documents
    try:
        for step in path:
            column = column.only(OBJECT).field(step) if isinstance(step, str) else column.items()[0]
        if column.kinds().keys() & {ARRAY, OBJECT}:
            return False
        found = key_texts(column).to_numpy(zero_copy_only=False)
    except JsonmillError:  # A field that is dropped may hold what is not JSON.
        return False
    return bool((found == keys[column.owners(documents)]).all())
