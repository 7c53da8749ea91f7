"""Statistics for each path, and the rules that turn them into an extractor."""

from jsonmill.schema.infer import infer_schema
from jsonmill.schema.schema import Schema
from jsonmill.schema.suggestion.rules import RICH_RULES, RULES
from jsonmill.schema.suggestion.suggest import suggest_extractor
from jsonmill.schema.suggestion.suggester import Suggester

__all__ = ["RICH_RULES", "RULES", "Schema", "Suggester", "infer_schema", "suggest_extractor"]
