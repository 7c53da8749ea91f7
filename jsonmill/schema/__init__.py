"""Statistics for each path, and the rules that turn them into an extractor."""

from jsonmill.schema.infer import infer_schema
from jsonmill.schema.rules import RULES
from jsonmill.schema.schema import Schema
from jsonmill.schema.suggest import Suggester, suggest_extractor

__all__ = ["RULES", "Schema", "Suggester", "infer_schema", "suggest_extractor"]
