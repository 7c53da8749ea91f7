"""The diff from an estimator's training documents, in the light of what it relies on."""

from collections.abc import Iterator
from typing import Any

from jsonmill.estimators.drift.expectations import Expectations
from jsonmill.estimators.drift.reliance import RELIED_ON
from jsonmill.estimators.drift.watch import BATCH
from jsonmill.extractors import Extractor
from jsonmill.schema import Schema
from jsonmill.schema.drift.changes import SchemaDiff
from jsonmill.schema.drift.redaction import redacted
from jsonmill.tree.errors import SchemaError
from jsonmill.tree.paths import Path, parse_pattern
from jsonmill.tree.walk import descend, routes, walk

#: The share of a path's values that a change has to touch to be serious.
_SERIOUS_SHARE = 0.1


def drift_from(estimator: Any, later: Schema) -> SchemaDiff:
    """See `JsonEstimator.drift`."""
    if estimator.schema_ is None:
        raise SchemaError(
            "this estimator has no schema_ to compare with, as it was fitted on extracted "
            "documents, or saved by jsonmill 0.1; fit it on the documents themselves"
        )
    unread = unread_paths(estimator.extractor_)
    changes = estimator.schema_.diff(later).only(
        lambda path: not _is_within(parse_pattern(path), unread)
    )
    return changes.ranked(lambda path: _reliance(estimator._expectations, path))


def serious(changes: SchemaDiff, expectations: Expectations, documents: int) -> list[str]:
    """The relied-on paths at which a good share of the values has changed."""

    def touched() -> Iterator[tuple[str, float]]:
        yield from ((p, n / expectations.documents) for p, n in changes.vanished_paths.items())
        yield from ((p, abs(c["new"] - c["old"])) for p, c in changes.changed_missing.items())
        yield from ((p, c["distance"]) for p, c in changes.changed_numbers.items())
        yield from ((p, c["distance"]) for p, c in changes.changed_categories.items())
        yield from ((p, _beyond_a_tail(c)) for p, c in changes.unseen_categories.items())

    paths = dict.fromkeys(path for path, share in touched() if share >= _SERIOUS_SHARE)
    return [p for p in paths if documents >= BATCH and _reliance(expectations, p) >= RELIED_ON]


def _beyond_a_tail(unseen: dict[str, Any]) -> float:
    """The share of unseen values, less one of each: any sample of a long tail brings some."""
    if unseen["count"] < BATCH / 2:
        return 0.0
    return unseen["share"] * (
        1 if unseen["share"] > 0.5 else 1 - unseen["distinct"] / unseen["count"]
    )


def schema_to_save(schema: Schema, extractor: Extractor) -> Schema:
    """The schema without the paths that are not read, and without rare values."""
    return Schema(redacted(schema.stats, unread_paths(extractor)))


def unread_paths(extractor: Extractor) -> set[Path]:
    """The outermost paths that training saw and left out."""
    found = set()
    for path, each in walk(extractor):
        found |= {(*path, key) for key in each.omissions()} | ({path} if each.leaves_out else set())
    # One view or branch may leave out what another reads.
    return {path for path in found if not _is_read(extractor, path)}


def _is_read(extractor: Extractor, path: Path) -> bool:
    return any(not descend(extractor, route)[1].leaves_out for route in routes(extractor, path))


def _is_within(path: Path, outer: set[Path]) -> bool:
    return any(path[:depth] in outer for depth in range(len(path) + 1))


def _reliance(expectations: Expectations, path: str) -> float:
    return expectations.reliance_on([expectations.read_as(parse_pattern(path))])
