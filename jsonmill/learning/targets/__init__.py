"""Kinds of label. Each says how it is encoded, what its loss is, and how outputs are decoded."""

from jsonmill.learning.targets.base import Target
from jsonmill.learning.targets.classes import Classes
from jsonmill.learning.targets.label_sets import LabelSets
from jsonmill.learning.targets.numbers import Amounts, Numbers, as_numbers

__all__ = ["Amounts", "Classes", "LabelSets", "Numbers", "Target", "as_numbers"]
