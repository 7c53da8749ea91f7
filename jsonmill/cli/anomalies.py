"""``jsonmill anomalies``: the oddest documents, and why they are odd."""

from collections.abc import Sequence
from itertools import compress, islice

import click
import numpy as np

from jsonmill.cli import options
from jsonmill.cli.answers import print_line
from jsonmill.tree.errors import ReadError


@click.command(context_settings={"show_default": True})
@options.reads_documents
@click.option(
    "--top", metavar="N", type=click.IntRange(min=1), default=10, help="How many to print."
)
@options.drop
@options.keep
@options.seed
def anomalies(
    files: Sequence[str],
    at: str | None,
    on_error: str,
    top: int,
    drop: Sequence[str],
    keep: Sequence[str],
    seed: int,
) -> None:
    """Print the oddest documents in FILES, the oddest first. No labels are needed.

    Each line of JSON holds the document's position, counted from 0, its score, the reasons, the odd
    part as "document", and all of it as "input".
    """
    from jsonmill import JsonAnomalyDetector

    docs = options.documents(files, at, on_error)
    if len(first := list(islice(docs, 2))) == 1 and isinstance(first[0], dict):
        raise ReadError("found only one document; if it wraps the others, give their path as --at")
    detector = JsonAnomalyDetector(drop=drop, keep=keep or None, random_state=seed).fit(docs)
    scores = detector.score_samples(docs)
    oddest, is_chosen = scores.argsort(kind="stable")[:top].tolist(), np.zeros(len(scores), bool)
    is_chosen[oddest] = True
    chosen = dict(zip(sorted(oddest), compress(docs, is_chosen)))
    for position in oddest:
        why = detector.explain(doc := chosen[position]).to_json()
        print_line({"position": position, **why, "input": doc})
