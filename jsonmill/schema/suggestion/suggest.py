"""From a schema to an extractor."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from jsonmill.extractors import Extractor, editing
from jsonmill.extractors.base import checked
from jsonmill.extractors.respelling import with_respelling
from jsonmill.schema.statistics.profile import Profile
from jsonmill.schema.suggestion.rules import RULES
from jsonmill.schema.suggestion.suggester import Rule, Suggester, is_within
from jsonmill.tree.errors import PathError, SchemaError, brief
from jsonmill.tree.paths import DEEP, ITEMS, VALUES, Path, format_path, parse_pattern
from jsonmill.tree.walk import descend, may_have_key, nothing_at, routes, spelled_out


def _overlap(one: str, other: str) -> bool:
    return is_within(one, other) or is_within(other, one)


def _listed(paths: Iterable[str] | str) -> Iterable[str]:
    return [paths] if isinstance(paths, str) else paths


def _at(schema: Profile, path: Path) -> tuple[Path, Any] | None:
    """The part of a schema at a path, which for a position is that of all the items."""
    for place, step in enumerate(path):
        if isinstance(step, int):
            array = _at(schema, path[:place])
            lengths = array and (array[1].lengths or (array[1].decoded or array[1]).lengths)
            if not lengths or lengths.at([1])[0] <= step:
                return None
    steps = tuple(ITEMS if isinstance(step, int) else step for step in path)
    return next((descend(schema, route) for route in routes(schema, steps)), None)


def seen_paths(schema: Profile, path: str) -> list[Path]:
    """The plain paths that a user's path stands for, and at which the schema saw something."""
    pattern = parse_pattern(path)
    alike = tuple(ITEMS if isinstance(step, int) else step for step in pattern)
    # The steps before `..` and those after the key are the user's own, positions and all.
    head = pattern.index(DEEP) if DEEP in pattern else len(pattern)
    found = spelled_out(schema, (*alike[:head], *pattern[head:]), may_have_key)
    paths = [(*pattern[:head], *each[head:]) for each in found]
    return [each for each in paths if _at(schema, each)]


def _seen(schema: Profile, path: str) -> list[Path]:
    if found := seen_paths(schema, path):
        return found
    pattern = parse_pattern(path)
    remedy = "; or no array there is so long" * any(isinstance(step, int) for step in pattern)
    raise nothing_at(pattern, schema.paths(), remedy)


def suggest_extractor(
    schema: Profile,
    *,
    drop: Iterable[str] | str = (),
    keep: Iterable[str] | str | None = None,
    overrides: Mapping[str, Extractor] | None = None,
    min_count: int = 1,
    rules: Sequence[Rule] = RULES,
) -> Extractor:
    """An extractor that reads every document of a schema. Each choice carries its reason.

    Parameters
    ----------
    schema : Schema
    drop : paths
        Not to be read, such as the label. A path that matches nothing is a `PathError`.
    keep : paths, optional
        The only ones to be read, with all that lies below them, less what `drop` names.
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
    # Keys of maps and positions of arrays have no schema of their own, so they are set afterwards.
    later: dict[Path, Extractor] = {}
    # One object at several paths stays one, so that `fit` gives them one vocabulary.
    copies: dict[int, Extractor] = {}
    for path, chosen in (overrides or {}).items():
        copy = checked(chosen).because(chosen.reason or "given as an override")
        chosen = copies.setdefault(id(chosen), copy)
        for asked in _seen(schema, path):
            if any(isinstance(step, int) for step in asked):
                later[asked] = chosen
                continue
            steps, _ = descend(schema, next(routes(schema, asked)))
            if steps[-1:] == (VALUES,) and asked[-1] is not VALUES:
                later[asked] = chosen
                # No subtree has this path, but it keeps the map from being pruned.
                steps = (*steps[:-1], asked[-1])
            name = format_path(steps)
            if other := next((p for p in by_path if _overlap(p, name)), None):
                raise PathError(f"the overrides at {other} and {name} overlap; give one")
            by_path[name] = chosen
    extractor = Suggester(rules, by_path, min_count, schema.count)(schema)
    extractor = with_respelling(extractor, by_path.values())
    for steps, chosen in later.items():
        if any(isinstance(step, int) for step in steps):
            extractor = extractor.replace(format_path(steps), chosen, map_key=True)
        else:
            extractor = editing.set_field(extractor, steps, chosen)
    if keep is not None:
        kept = [steps for path in _listed(keep) for steps in _seen(schema, path)]
        extractor = editing.keep_if_read(extractor, kept)
    for path in _listed(drop):
        _seen(schema, path)
        extractor = editing.drop_if_read(extractor, editing.droppable(path))
    return extractor
