"""The schema, as users see it."""

from typing import Any, override

import attrs

from jsonmill.schema.drift.changes import SchemaDiff
from jsonmill.schema.drift.diff import diff
from jsonmill.schema.json_schema import to_json_schema
from jsonmill.schema.report.page import to_html, to_notebook
from jsonmill.schema.statistics.profile import Profile
from jsonmill.tree.registry import register


@register
@attrs.frozen(eq=False, repr=False, slots=False)
class Schema(Profile):
    """Statistics of the values at one path, and a child for each path below it.

    `infer_schema` makes the root. ``schema[path]`` is a subtree, and ``a + b`` is the schema of
    the documents of both.

    >>> from jsonmill import infer_schema
    >>> size = infer_schema([{"size": 3}, {"size": None}, {}, {"size": "XL"}])["size"]
    >>> size.types, size.nulls, size.absent
    ({'number': 1, 'string': 1}, 1, 1)
    """

    def diff(self, other: Schema) -> SchemaDiff:
        """What has changed from this schema, such as the training data's, to a later one."""
        return diff(self, other)

    def to_json_schema(self) -> dict[str, Any]:
        """A JSON Schema (2020-12) that accepts every document that was seen."""
        return to_json_schema(self)

    def to_html(self) -> str:
        """The report: one self-contained page with a searchable tree."""
        return to_html(self)

    @override
    def _repr_html_(self) -> str:
        return to_notebook(self)
