"""An evaluation as HTML."""

import functools
import math
from collections.abc import Mapping, Sequence
from itertools import islice

import jinja2

from jsonmill.estimators.evaluation.charts import SIDE
from jsonmill.estimators.evaluation.exam import Exam
from jsonmill.estimators.evaluation.outcomes import Mistake, Outcomes, Score
from jsonmill.explanations.explain import Explanation
from jsonmill.schema.report.templates import templates_in
from jsonmill.tree.errors import brief

_MISTAKES, _PATHS = 5, 10


class Page:
    """What the page shows. The paths and the explanations take many predictions, made once."""

    def __init__(
        self, title: str, scores: Mapping[str, Score], outcomes: Outcomes, exams: Sequence[Exam]
    ) -> None:
        importances = exams[-1].importances()
        rises = dict(islice((importances or {}).items(), _PATHS))
        least = max([0, *rises.values()]) / 1000
        self._context = {
            "title": title,
            "notes": outcomes.notes,
            "scores": score_cells(scores),
            "charts": outcomes.charts(),
            "confusion": outcomes.confusion(),
            "has_folds": len(exams) > 1,
            "leaderboard": exams[-1].estimator.leaderboard_,
            "importances": importances,
            "paths": [(path, rise) for path, rise in rises.items() if rise > least],
            "mistakes": _explained(outcomes.mistakes(_MISTAKES), exams),
        }

    def render(self, is_whole: bool) -> str:
        """A whole page, or one element that takes its colours from the page around it."""
        return _template().render(self._context, is_whole=is_whole)


def score_cells(scores: Mapping[str, Score]) -> list[tuple[str, str, str, str]]:
    """The name, the value, the interval and the baseline of each metric, as text."""
    return [
        (
            name,
            _number(value),
            "" if math.isnan(value) else f"{_number(low)} to {_number(high)}",
            _number(baseline),
        )
        for name, (value, (low, high), baseline) in scores.items()
    ]


def _number(value: float) -> str:
    if math.isnan(value):
        return "undefined"
    if abs(value) < 10 and not 1e-12 < abs(value) < 1e-3:
        return f"{value:z.3f}"
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:.4g}"


def _explained(
    mistakes: list[Mistake], exams: Sequence[Exam]
) -> list[tuple[Mistake, str, Explanation | None]]:
    """Each mistake, its place, and its explanation by the fold that made it."""
    found: dict[int, tuple[str, Explanation | None]] = {}
    start = 0
    for exam in exams:
        count = len(exam.answers.labels)
        wanted = {m.row - start: m.label for m in mistakes if 0 <= m.row - start < count}
        explained = exam.explanations(wanted)
        found |= {start + row: (exam.place(row), explained.get(row)) for row in wanted}
        start += count
    return [(mistake, *found[mistake.row]) for mistake in mistakes]


@functools.cache
def _template() -> jinja2.Template:
    environment = templates_in("jsonmill.estimators.evaluation", brief=brief, number=_number)
    return environment.get_template("evaluation.html", globals={"SIDE": SIDE})
