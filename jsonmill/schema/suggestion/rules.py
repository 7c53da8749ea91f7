"""The list of rules. At each path, the first that answers decides."""

from jsonmill.schema.suggestion.containers import bag, empty, record, union, vector
from jsonmill.schema.suggestion.numbers import (
    binned_number,
    boolean,
    coded_number,
    number,
    small_integer,
)
from jsonmill.schema.suggestion.strings import (
    category,
    date,
    identifier,
    measure,
    prose,
    string,
    tokens,
)
from jsonmill.schema.suggestion.suggester import Rule

#: All the rules, as the estimators use them. Their trees have vocabularies, so they need `fit`.
RICH_RULES: tuple[Rule, ...] = (
    *(empty, vector, bag, record),
    *(binned_number, small_integer, coded_number, number, union, boolean),
    *(date, identifier, measure, tokens, category, prose, string),
)
#: Those whose extractors are quick, and need no `fit`.
RULES = tuple(rule for rule in RICH_RULES if rule not in (binned_number, measure, tokens))
