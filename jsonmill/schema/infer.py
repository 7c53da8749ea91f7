"""One streaming pass from documents to a schema."""

from collections.abc import Iterable
from functools import partial
from itertools import islice
from typing import Any

from jsonmill.columns.column import Column
from jsonmill.schema.schema import Schema
from jsonmill.schema.statistics.folding import fold_maps
from jsonmill.schema.statistics.intake import Intake, too_many_paths
from jsonmill.schema.statistics.stats import Stats
from jsonmill.schema.statistics.tally import spill_to_fit
from jsonmill.sources.documents import as_source
from jsonmill.sources.parallel import map_parts
from jsonmill.sources.source import Part, each_column
from jsonmill.tree.limits import MAX_PATHS
from jsonmill.tree.paths import Path, parse_pattern

_CHUNKS_BETWEEN_CHECKS = 8


def infer_schema(
    docs: Any,
    *,
    max_documents: int | None = None,
    n_jobs: int = 1,
    unread: Iterable[str] | str = (),
) -> Schema:
    """Gather statistics for every path, in one pass and in bounded memory.

    Parameters
    ----------
    docs : iterable of JSON values, result of `read`, or table
    max_documents : int, optional
        Read only the first so many. By default all are read.
    n_jobs : int
        The number of joblib workers. It never changes the result.
    unread : paths
        Those that will be dropped. There, a value that is not JSON, such as bytes, counts as null.

    Notes
    -----
    Counts of values, nulls and kinds are always exact. The rest is capped.

    - Past 4,096 distinct values of one kind at one path, or 2²⁰ characters of strings, the 128 most
      frequent are kept, with lower bounds for counts, and a sample of 512 strings, each cut to 256
      characters. `distinct` is then estimated from 1,024 hashes, to about 10%.
    - Past about 64 MB of distinct values in all, the same befalls the paths that hold the most. One
      with under 32 KB of them stays exact.
    - Past either cap, or 16,384 integers, quantiles are read from up to 2,048 points. The least and
      the greatest stay exact.
    - A key that first appears after a map has formed becomes a field if it comes 16 times in its
      first chunk of documents, and is not rare in the end. This, and counts past a cap, are where a
      file's layout can show in the extractor.

    >>> infer_schema([{"tags": ["a", "b"]}, {"tags": ["a"], "size": 3}])
    2 documents: object
    ├─ tags: array, 1 to 2 items
    │  └─ [*]: string, 2 distinct: 'a', 'b'
    └─ size: number, 50% filled, always 3
    """
    source = as_source(docs)
    if max_documents is not None:
        source = as_source(list(islice(source, max_documents)))
    total, patterns = (
        None,
        tuple(map(parse_pattern, [unread] if isinstance(unread, str) else unread)),
    )
    for stats in map_parts(partial(_infer_part, patterns), source, n_jobs):
        total = stats if total is None else _within_limit(total.absorb(stats))
    return Schema(total or Stats())


def _infer_part(unread: tuple[Path, ...], part: Part) -> Stats:
    stats, intake = Stats(), Intake(unread)

    def update(column: Column) -> None:
        stats.update(column, len(column), 0, intake)

    for chunks, _ in enumerate(each_column(part, update), 1):
        if intake.paths > MAX_PATHS:
            stats = _within_limit(stats)
            intake.paths = stats.size()
        elif chunks % _CHUNKS_BETWEEN_CHECKS == 0:
            spill_to_fit(stats.all_tallies())
    for tally in stats.all_tallies():
        tally.settle()
    return _within_limit(stats)


def _within_limit(stats: Stats) -> Stats:
    if stats.size() > MAX_PATHS:
        stats = fold_maps(stats)
        if stats.size() > MAX_PATHS:
            raise too_many_paths()
    spill_to_fit(stats.all_tallies())
    return stats
