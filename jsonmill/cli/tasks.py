"""Whether ``jsonmill train`` takes labels as classes or as numbers."""

import math
from itertools import chain
from typing import Any

from jsonmill.columns.values import parse_decimal
from jsonmill.tree.errors import LabelError, brief

#: Up to so many different whole numbers are codes for classes.
FEW = 20


def choose_task(labels: list[Any], task: str | None) -> tuple[bool, str]:
    """Whether to classify, and why. Lists are judged by their members."""
    from jsonmill.estimators.classifier import are_measurements
    from jsonmill.learning.targets import Classes, as_numbers
    from jsonmill.learning.targets.label_sets import members

    if task == "regress":
        as_numbers(labels)
        return False, "--task says so"
    lengths = {len(label) if isinstance(label, list) else None for label in labels}
    flat = list(chain.from_iterable(map(members, labels)))
    if not flat:
        raise LabelError("every list of labels is empty")
    distinct = Classes.of(flat).labels.tolist()
    values = f"{len(distinct):,} different values" + " in lists" * (lengths != {None})
    is_measured = are_measurements(distinct, len(flat))
    if is_measured and (task == "classify" or len(lengths) > 1):
        remedy = "use --task regress" if len(lengths) == 1 else "give each document equally many"
        raise LabelError(
            f"the label has {values} in {len(labels):,} documents, and some have a fraction; "
            f"they are not classes, so {remedy}"
        )
    if task == "classify":
        return True, f"--task says so; it has {values}"
    numbers = [parse_decimal(each) if isinstance(each, str) else each for each in distinct]
    others = [each for each, n in zip(distinct, numbers) if type(n) not in (int, float)]
    if others:
        reason = f"it has {values}, and {brief(others[0])} is not a number"
        if len(distinct) > max(FEW, len(flat) / 2):
            raise LabelError(
                f"the label cannot be learned from {len(labels):,} documents: {reason}; "
                "set placeholders to null, or pass --task classify to try all the same"
            )
        return True, reason
    if len(lengths) > 1:
        return True, f"it has {values} of different lengths"
    if any(isinstance(n, float) and math.modf(n)[0] for n in numbers):
        overrides = "" if is_measured else " (--task classify overrides)"
        return False, f"some values have a fraction{overrides}"
    if len(distinct) > FEW:
        return False, f"it has {values}, all numbers (--task classify overrides)"
    return True, f"it has only {values}, all whole numbers (--task regress overrides)"
