"""What a rule is, and what it may ask.

A rule takes the schema of one path and a `Suggester`, through which it gets extractors for
children. It answers only if its extractor reads every value at the path, so any rule works alone,
and their order is no more than a preference. It leaves a path out by returning `ExtractNothing`.
"""

from collections.abc import Callable, Mapping, Sequence

import attrs

from jsonmill.extractors import ExtractNothing, Extractor
from jsonmill.extractors.base import checked
from jsonmill.schema.statistics.profile import Profile
from jsonmill.tree.errors import SchemaError

type Rule = Callable[[Profile, Suggester], Extractor | None]


@attrs.frozen
class Suggester:
    """What a rule calls to get the extractor for a child's schema."""

    rules: Sequence[Rule]
    overrides: Mapping[str, Extractor]
    min_count: int
    #: How many documents the whole schema saw.
    documents: int

    def __call__(self, schema: Profile) -> Extractor:
        """The override for a path, or else the choice of the rules."""
        return self.overrides.get(schema.path) or self.by_rules(schema)

    def field(self, schema: Profile) -> Extractor:
        """The same for a key of an object, which is left out if it is too rare."""
        if 0 < schema.filled < self.min_count and not self.is_overridden(schema):
            times = f"{schema.filled} time{'s' * (schema.filled > 1)}"
            return ExtractNothing().because(f"seen {times}, fewer than min_count={self.min_count}")
        return self(schema)

    def by_rules(self, schema: Profile) -> Extractor:
        """The choice of the first rule that makes one."""
        for rule in self.rules:
            if (extractor := rule(schema, self)) is not None:
                name = getattr(rule, "__name__", "given")
                return extractor if checked(extractor).reason else extractor.because(f"rule {name}")
        raise SchemaError(f"no rule gives an extractor for {schema.path}; add jm.RULES to yours")

    def is_overridden(self, schema: Profile) -> bool:
        """Whether the user chose the extractor for a path, or for one below it."""
        return any(is_within(path, schema.path) for path in self.overrides)


def is_within(path: str, outer: str) -> bool:
    return path == outer or path.startswith((f"{outer}.", f"{outer}["))
