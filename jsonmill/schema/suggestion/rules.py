"""The list of rules. At each path, the first that answers decides."""

from jsonmill.schema.suggestion.addresses import address
from jsonmill.schema.suggestion.amounts import amount
from jsonmill.schema.suggestion.arrays import bag, positions, vector
from jsonmill.schema.suggestion.containers import embedded_json, empty, record, union
from jsonmill.schema.suggestion.identifiers import identifier
from jsonmill.schema.suggestion.numbers import (
    binned_number,
    boolean,
    coded_number,
    number,
    small_integer,
)
from jsonmill.schema.suggestion.strings import (
    category,
    measure,
    prose,
    string,
    tokens,
)
from jsonmill.schema.suggestion.suggester import Rule
from jsonmill.schema.suggestion.times import date
from jsonmill.tree.registry import register

#: All the rules, as the estimators use them. Their trees have vocabularies, so they need `fit`.
RICH_RULES: tuple[Rule, ...] = (
    *(empty, vector, positions, bag, record, embedded_json, date, amount),
    *(binned_number, small_integer, coded_number, number, union, boolean),
    *(address, identifier, measure, tokens, category, prose, string),
)
for _rule in RICH_RULES:  # An estimator is saved with the names of its rules.
    register(_rule)
#: Those whose extractors are quick, and need no `fit`.
RULES = tuple(rule for rule in RICH_RULES if rule not in (binned_number, measure, tokens))
