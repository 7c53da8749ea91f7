"""Which class is the positive one, and from what probability it is predicted."""

import warnings
from collections.abc import Mapping
from numbers import Real
from typing import Any

import attrs
import numpy as np
from sklearn.metrics import precision_recall_curve

from jsonmill.learning.targets import Classes, LabelSets
from jsonmill.learning.targets.spelling import meaning
from jsonmill.tree.errors import PACKAGE, LabelError, brief

#: The first of two words is the positive class if it has less than this share of the labels.
_RARE = 1 / 3
_NEAREST = 1e-12


def positive_class(classes: Classes, codes: np.ndarray, given: Any) -> int:
    """The position of the class that `given` names, or else of the one that is looked for."""
    if given is None:
        is_word = isinstance(meaning(classes.labels[0])[1], str)
        return 0 if classes.outputs == 2 and is_word and np.mean(codes == 0) < _RARE else 1
    if classes.outputs != 2 or (code := int(classes.encode([given])[0])) < 0:
        raise LabelError(
            f"positive names one of two classes, but it is {brief(given)}, and the classes are "
            f"{brief(classes.labels.tolist())}"
        )
    return code


def check_threshold(wanted: Any, target: Classes | LabelSets) -> None:
    """Refuse a classifier's ``threshold`` before the training, not after it."""
    if wanted is None:
        return
    if isinstance(wanted, Mapping) and list(wanted) in (["precision"], ["recall"]):
        is_valid = all(
            isinstance(share, Real) and 0 < float(share) <= 1 for share in wanted.values()
        )
    else:
        is_valid = 0 < float(wanted) < 1 if isinstance(wanted, Real) else wanted == "f1"
    if not is_valid:
        raise ValueError(
            "threshold is a probability between 0 and 1, 'f1', {'precision': share} or "
            f"{{'recall': share}}, not {brief(wanted)}"
        )
    if isinstance(target, Classes) and target.outputs != 2:
        raise LabelError(
            f"a threshold needs two classes, or lists of labels, and there are {target.outputs:,}"
        )


def with_threshold[Kind: (Classes, LabelSets)](
    target: Kind, wanted: Any, held_out: np.ndarray, values: np.ndarray, weights: np.ndarray
) -> Kind:
    """The target with the threshold that gives what is wanted on the held-out outputs."""
    if isinstance(wanted, Real):
        return attrs.evolve(target, threshold=float(wanted))
    held = np.isfinite(held_out).all(axis=1)
    chances, weights = target.loss.means(held_out[held]), weights[held]
    if isinstance(target, Classes):
        truth, chances = values[held] == target.positive, chances[:, target.positive]
    else:
        truth, weights = values[held].ravel() > 0, weights.repeat(target.outputs)
    if not truth.any():
        raise LabelError(
            "too few documents could be held out to choose a threshold; give at least 40, or a "
            "probability as the threshold"
        )
    return attrs.evolve(target, threshold=_best_cut(wanted, truth, chances.ravel(), weights))


def _best_cut(wanted: Any, truth: np.ndarray, chances: np.ndarray, weights: np.ndarray) -> float:
    precision, recall, cuts = precision_recall_curve(truth, chances, sample_weight=weights)
    precision, recall = precision[:-1], recall[:-1]
    if wanted == "f1":
        best = (precision * recall / (precision + recall).clip(min=_NEAREST)).argmax()
    elif "recall" in wanted:
        best = np.lexsort((recall, precision, recall >= wanted["recall"]))[-1]
    else:
        reached = min(wanted["precision"], precision.max())
        best = np.lexsort((precision, recall, precision >= reached))[-1]
        if reached < wanted["precision"]:
            warnings.warn(
                f"no threshold has a held-out precision of {wanted['precision']:g}; "
                f"the best one is used, which has {reached:.3g}",
                skip_file_prefixes=(PACKAGE,),
            )
    # Halfway to the next document, so that neither side is favoured by a hair.
    return float(
        np.clip((cuts[best] + (cuts[best - 1] if best else 0)) / 2, _NEAREST, 1 - _NEAREST)
    )
