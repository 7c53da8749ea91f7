"""From a schema to an extractor."""

from collections.abc import Iterable, Mapping, Sequence

from jsonmill.extractors import Extractor, editing
from jsonmill.extractors.base import checked
from jsonmill.extractors.respelling import with_respelling
from jsonmill.schema.statistics.profile import Profile
from jsonmill.schema.suggestion.rules import RULES
from jsonmill.schema.suggestion.suggester import Rule, Suggester, is_within
from jsonmill.tree.errors import PathError, SchemaError, brief
from jsonmill.tree.paths import VALUES, format_path, parse_path
from jsonmill.tree.walk import descend, locate


def _overlap(one: str, other: str) -> bool:
    return is_within(one, other) or is_within(other, one)


def suggest_extractor(
    schema: Profile,
    *,
    drop: Iterable[str] | str = (),
    overrides: Mapping[str, Extractor] | None = None,
    min_count: int = 1,
    rules: Sequence[Rule] = RULES,
) -> Extractor:
    """An extractor that reads every document of a schema. Each choice carries its reason.

    Parameters
    ----------
    schema : Profile
    drop : paths
        Not to be read, such as the label. A path that matches nothing is a `PathError`.
    overrides : mapping of path to extractor
        Your own choices.
    min_count : int
        Keys with fewer values than this are left out.
    rules : sequence of functions
        Tried in order at each path; see `RULES`.

    >>> from jsonmill import infer_schema
    >>> suggest_extractor(infer_schema([{"ok": True, "y": 1, "note": None}]), drop=["y"])
    ExtractDict  # objects with fixed keys
    ├─ ok: ExtractCategorical(False, True)  # booleans
    ├─ note: left out  # always null
    └─ y: left out  # dropped
    """
    if not isinstance(schema, Profile):
        raise TypeError(f"expected the result of infer_schema, not {brief(schema)}")
    if not schema.count:
        raise SchemaError(
            "the schema is empty, as it saw no documents, so nothing can be suggested"
        )
    by_path: dict[str, Extractor] = {}
    by_map_key = {}
    # One object at several paths stays one, so that `fit` gives them one vocabulary.
    copies: dict[int, Extractor] = {}
    for path, chosen in (overrides or {}).items():
        copy = checked(chosen).because(chosen.reason or "given as an override")
        chosen = copies.setdefault(id(chosen), copy)
        steps, _ = descend(schema, locate(schema, path)[0])
        if steps[-1:] == (VALUES,) and parse_path(path)[-1] is not VALUES:
            by_map_key[parse_path(path)] = chosen
            # No subtree has this path, but it keeps the map from being pruned.
            steps = (*steps[:-1], parse_path(path)[-1])
        if other := next((p for p in by_path if _overlap(p, format_path(steps))), None):
            raise PathError(f"the overrides at {other} and {format_path(steps)} overlap; give one")
        by_path[format_path(steps)] = chosen
    extractor = Suggester(rules, by_path, min_count, schema.count)(schema)
    extractor = with_respelling(extractor, by_path.values())
    for steps, chosen in by_map_key.items():
        extractor = editing.set_field(extractor, steps, chosen)
    for path in [drop] if isinstance(drop, str) else drop:
        locate(schema, path)
        extractor = editing.drop_if_read(extractor, editing.droppable(path))
    return extractor
