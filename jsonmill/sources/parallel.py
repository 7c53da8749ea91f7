"""Work on the parts of a source, here or in joblib's workers."""

import numbers
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import batched, chain, islice
from typing import Any

from jsonmill.sources.notes import ReadNotes
from jsonmill.sources.source import PART_BYTES, Part, Source, Watcher, watch
from jsonmill.tree.errors import JsonmillError, brief

# Tasks in a round, for each worker. A stream's documents are held here until their round ends.
_ROUND, _STREAM_ROUND = 12, 3
_SMALL_FILES_IN_TASK = 256


def map_parts[Result](
    work: Callable[[Part], Result], source: Source, n_jobs: int | None = 1
) -> Iterator[Result]:
    """The result of `work` on each part, in input order.

    Skipped lines are reported once, here, and of several errors about the data the first in input
    order is raised.
    """
    return _map_parts(work, source, checked_jobs(n_jobs))


def checked_jobs(n_jobs: int | None) -> int:
    """A number of joblib's workers: -1 is all cores, and None is 1 outside `parallel_config`."""
    if n_jobs is None:
        joblib = sys.modules.get("joblib")  # If it is not loaded, nobody has configured it.
        return joblib.effective_n_jobs(None) if joblib else 1
    if not isinstance(n_jobs, numbers.Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs is a number of workers, or -1 for all cores, not {brief(n_jobs)}")
    return int(n_jobs)


def _map_parts[Result](
    work: Callable[[Part], Result], source: Source, n_jobs: int
) -> Iterator[Result]:
    with watch(source) as watcher:
        parts = iter(source.parts())
        if n_jobs != 1:
            count, tasks = _peek(_tasks(parts), 2)
            if count == 2:  # One task is not worth starting workers.
                yield from _in_workers(work, tasks, n_jobs, source.reiterable, watcher)
                return
            parts = chain.from_iterable(tasks)
        for part in parts:
            result = work(watcher.follow(part))
            watcher.finish(part.size, part.notes)
            yield result


def _peek[Item](items: Iterator[Item], most: int) -> tuple[int, Iterator[Item]]:
    """How many items there are, up to `most`; and all of them."""
    first = list(islice(items, most))
    return len(first), chain(iter(first), items)


def _tasks(parts: Iterator[Part]) -> Iterator[list[Part]]:
    """Each part by itself, except that small files travel together."""
    task: list[Part] = []
    size = 0
    for part in parts:
        task.append(part)
        size += part.size or PART_BYTES
        if size >= PART_BYTES // 8 or len(task) == _SMALL_FILES_IN_TASK:
            yield task
            task, size = [], 0
    if task:
        yield task


def _in_workers[Result](
    work: Callable[[Part], Result],
    tasks: Iterator[list[Part]],
    n_jobs: int,
    reiterable: bool,
    watcher: Watcher,
) -> Iterator[Result]:
    import joblib

    # Each worker takes a while to start, so there are no more of them than tasks.
    n_jobs, tasks = _peek(tasks, joblib.effective_n_jobs(n_jobs))
    length = n_jobs * (_ROUND if reiterable else _STREAM_ROUND)
    run = partial(_run, work)
    # joblib runs ahead of a slow consumer without bound, and reads its input in another thread,
    # so it gets one round of tasks at a time.
    with joblib.Parallel(n_jobs, return_as="generator", batch_size=1, max_nbytes=None) as parallel:
        for round_ in batched(tasks, length):
            # Dask would scatter large arguments, and lose them with the worker that held them.
            results = parallel([joblib.delayed(partial(run, task))() for task in round_])
            try:
                for outcome in chain.from_iterable(results):
                    if isinstance(outcome, JsonmillError):
                        raise outcome
                    result, size, notes = outcome
                    watcher.finish(size, notes)
                    yield result
            finally:
                with warnings.catch_warnings(action="ignore"):  # About results left unused.
                    results.close()


def _run(
    work: Callable[[Part], Any], parts: list[Part]
) -> list[tuple[Any, int, ReadNotes | None] | JsonmillError]:
    outcomes: list[tuple[Any, int, ReadNotes | None] | JsonmillError] = []
    try:
        for part in parts:
            outcomes.append((work(part), part.size, part.notes))
    except JsonmillError as error:
        outcomes.append(error)
    return outcomes
