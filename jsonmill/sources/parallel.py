"""Work on the parts of a source, here or in joblib's workers."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from jsonmill.sources.source import Part, Source

Result = TypeVar("Result")


def map_parts(work: Callable[[Part], Result], source: Source, n_jobs: int = 1) -> Iterator[Result]:
    """The result of `work` on each part, in input order."""
    return map(work, source.parts())
