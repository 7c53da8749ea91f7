"""One number, or several, for each document."""

import math
import sys
import warnings
from collections.abc import Sequence
from typing import Any, override

import attrs
import numpy as np
from sklearn.metrics import r2_score

from jsonmill.columns.values import as_json, parse_decimal, to_float
from jsonmill.learning.losses import Poisson, Squared
from jsonmill.learning.targets.base import Target
from jsonmill.tree.errors import PACKAGE, LabelError, SkippedWarning, brief
from jsonmill.tree.registry import register

_LARGEST = sys.float_info.max
# A few labels are wild if they lie so many times further from the median than any other does. In a
# real heavy tail each label is within a small factor of the next.
_GAP, _FEWEST_FOR_A_GAP = 10, 20
# Labels from zero up are skewed if their standard deviation is so many times their mean.
_SKEWED = 1.25


@register
@attrs.frozen(eq=False)
class Numbers(Target):
    """Numbers, which learners give as ``(y - center) / spread``.

    Each field is one number, or an array if each document has several. Labels are trained on as if
    they lay from `least` to `most`, and predictions lie from `floor` to `ceiling`.
    """

    center: Any
    spread: Any
    least: Any = -_LARGEST
    most: Any = _LARGEST
    floor: Any = -_LARGEST
    ceiling: Any = _LARGEST

    loss = Squared()

    @staticmethod
    def of(labels: Sequence[Any]) -> Numbers:
        """The scale of some labels, as `Amounts` if they are skewed and none is below zero."""
        least, most = _tame_range(given := as_numbers(labels))
        values = given.clip(least, most)
        low, high = values.min(axis=0), values.max(axis=0)
        size = np.maximum(-low, high).clip(min=sys.float_info.min)
        center, spread = (values / size).mean(axis=0) * size, (values / size).std(axis=0) * size
        # Labels that all have one sign have predictions of that sign.
        floor, ceiling = np.where(low >= 0, low / 2, -_LARGEST), np.where(high < 0, 0, _LARGEST)
        if np.all((low >= 0) & (spread > _SKEWED * center)):
            # An exponential runs away past the range that was seen.
            return Amounts(center, spread, least, most, floor, high.clip(max=_LARGEST / 4) * 4)
        return Numbers(center, spread, least, most, floor, ceiling)

    @property
    @override
    def outputs(self) -> int:
        return np.size(self.center)

    @override
    def encode(self, labels: Sequence[Any]) -> np.ndarray:
        values = self._scaled(self._numbers(labels).clip(self.least, self.most))
        return values.reshape(len(values), -1).astype(np.float32)

    @override
    def decode(self, outputs: np.ndarray) -> np.ndarray:
        means = self.loss.means(outputs).reshape(len(outputs), *np.shape(self.center))
        with np.errstate(over="ignore"):
            return self._unscaled(means).clip(self.floor, self.ceiling)

    def _scaled(self, values: np.ndarray) -> np.ndarray:
        # Halves, so that no difference overflows.
        return (values / 2 - self.center / 2) / np.where(self.spread, self.spread, 1) * 2

    def _unscaled(self, means: np.ndarray) -> np.ndarray:
        return (means / 2 * self.spread + self.center / 2) * 2

    @override
    def score(self, outputs: np.ndarray, labels: Sequence[Any], weights: np.ndarray) -> float:
        truth = self._numbers(labels)
        size = np.abs(truth).max() or 1  # Squares must neither overflow nor vanish.
        return float(r2_score(truth / size, self.decode(outputs) / size, sample_weight=weights))

    def _numbers(self, labels: Sequence[Any]) -> np.ndarray:
        values = as_numbers(labels)
        if values.size != len(values) * self.outputs:
            raise LabelError(f"a label is {self.outputs} number(s) here, not {brief(labels[0])}")
        return values.reshape(len(values), *np.shape(self.center))


@register
@attrs.frozen(eq=False)
class Amounts(Numbers):
    """Skewed numbers from zero up, which learners give as ``log(y / center)``."""

    loss = Poisson()  # type: ignore[assignment]

    @override
    def _scaled(self, values: np.ndarray) -> np.ndarray:
        return values.clip(min=0) / self.center

    @override
    def _unscaled(self, means: np.ndarray) -> np.ndarray:
        return means * self.center


def as_numbers(labels: Sequence[Any]) -> np.ndarray:
    """Labels as floats, with a column for each place if they are lists of one length."""
    rows = [
        list(map(_number, value)) if isinstance(value, list) else _number(value)
        for value in map(as_json, labels)
    ]
    lengths = [len(row) if isinstance(row, list) else None for row in rows]
    if len(set(lengths)) > 1 or 0 in lengths[:1]:
        odd: Any = next((label for label, n in zip(labels, lengths) if n != lengths[0]), [])
        raise LabelError(
            f"all labels need equally many numbers, unlike {brief(labels[0])} and {brief(odd)}"
        )
    return np.array(rows, np.float64)


def _number(label: Any) -> float:
    value = parse_decimal(label) if isinstance(label, str) else as_json(label)
    if not isinstance(value, int | float) or not math.isfinite(value := to_float(value)):
        raise LabelError(f"regression needs numbers as labels, not {brief(label)}")
    return value


def _tame_range(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each column, the bounds that leave out its wild labels, if it has any."""
    least, most = np.apply_along_axis(_tame_bounds, 0, values)
    if (wild := values[(values < least) | (values > most)]).size:
        warnings.warn(
            f"{len(wild)} of the labels, such as {wild[0]:g}, lie over {_GAP} times as far out as "
            "any other, and are trained on as the nearest ordinary value",
            SkippedWarning,
            skip_file_prefixes=(PACKAGE,),
        )
    return least, most


def _tame_bounds(column: np.ndarray) -> tuple[float, float]:
    if len(column) < _FEWEST_FOR_A_GAP:
        return -_LARGEST, _LARGEST
    distances = np.abs(column / 2 - np.median(column / 2))
    furthest = np.sort(distances)[-max(3, len(column) // 1000) - 1 :]
    # Where nearly all labels are the same, the few others are all that there is to learn.
    before_gaps = furthest[:-1][(furthest[1:] / _GAP > furthest[:-1]) & (furthest[:-1] > 0)]
    if not len(before_gaps):
        return -_LARGEST, _LARGEST
    ordinary = column[distances <= before_gaps[0]]
    return ordinary.min(), ordinary.max()
