"""Nodes as a table of named features."""

from jsonmill.features.scaling import Scaling
from jsonmill.features.table import FeatureTable

__all__ = ["FeatureTable", "Scaling"]
