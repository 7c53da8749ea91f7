"""``jsonmill explain``: the part of each document that decides its prediction."""

from collections.abc import Iterator
from typing import Any

import click

from jsonmill.cli import options
from jsonmill.cli.answers import answers_documents, stream
from jsonmill.columns.column import Column
from jsonmill.nodes import Node


@click.command()
@answers_documents
@click.option(
    "--tolerance",
    type=options.Number(0),
    help="How far the confidence may move (0.05), or a number in units of its spread (0.1).",
)
def explain(tolerance: float | None, **where: Any) -> None:
    """Print what decides the prediction for each document in FILES.

    Each line of JSON holds the prediction, a small part of the document that gives the same one,
    and a score for each location in that part.
    """
    from jsonmill.explanations.explain import explain_value

    def explanations(estimator: Any, column: Column, node: Node) -> Iterator[dict[str, Any]]:
        for doc in column.to_list():
            # Mismatches, even of a whole document, are reported once for all the documents.
            yield explain_value(estimator, doc, tolerance, warn=False).to_json()

    stream(explanations, **where)
