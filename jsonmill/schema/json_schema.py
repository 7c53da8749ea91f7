"""A schema as JSON Schema 2020-12."""

import sys
from typing import Any

from jsonmill.columns.values import ARRAY, NULL, NUMBER, OBJECT
from jsonmill.schema.statistics.profile import Profile
from jsonmill.tree.errors import SchemaError

type Json = dict[str, Any]


def to_json_schema(schema: Profile) -> Json:
    """See `Schema.to_json_schema`."""
    if not schema.count:
        raise SchemaError("the schema is empty, as it saw no documents, so it describes nothing")
    shared: Json = {}
    root = {"$schema": "https://json-schema.org/draft/2020-12/schema", **_describe(schema, shared)}
    return root | {"$defs": shared} if shared else root


def _describe(schema: Profile, shared: Json) -> Json:
    """The values at a path. What is needed in several places is added to `shared`."""
    forms = []
    if schema.stats.has_lone and schema.items is not None:
        # Written twice, the item would double in size at each level that has lone values.
        item = _describe(schema.items, shared)
        shared[name := f"item{len(shared) + 1}"] = item
        lone = [kind for kind in schema.types if kind != ARRAY]
        forms.append({"type": ARRAY, "items": _link(name)})
        forms.append({"type": _one_or_list(lone), **_link(name)})
    elif schema.filled:
        forms.append(_present(schema, shared))
    if schema.nulls:
        shared.setdefault("missing", _missing())
        forms.append(_link("missing"))
    return forms[0] if len(forms) == 1 else {"anyOf": forms}


def _present(schema: Profile, shared: Json) -> Json:
    whole = NUMBER in schema.types and schema.stats.tallies[NUMBER].is_whole
    kinds = ["integer" if kind == NUMBER and whole else kind for kind in schema.types]
    form: Json = {"type": _one_or_list(kinds)}
    if schema.items is not None:
        form["items"] = _describe(schema.items, shared)
    if OBJECT in kinds:
        if schema.fields:
            form["properties"] = {key: _describe(s, shared) for key, s in schema.fields.items()}
        if required := [key for key, field in schema.fields.items() if not field.absent]:
            form["required"] = required
        rest = schema.rest
        form["additionalProperties"] = _describe(rest, shared) if rest and rest.count else False
    return form


def _missing() -> Json:
    # Inference counts these as null, but to a validator they are numbers. NaN fails no comparison.
    largest = sys.float_info.max
    return {
        "description": "null, or the NaN and Infinity that Python reads and writes",
        "type": [NULL, NUMBER],
        "anyOf": [{"exclusiveMinimum": largest}, {"exclusiveMaximum": -largest}],
    }


def _link(name: str) -> Json:
    return {"$ref": f"#/$defs/{name}"}


def _one_or_list(kinds: list[str]) -> str | list[str]:
    return kinds[0] if len(kinds) == 1 else kinds
