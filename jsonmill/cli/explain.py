"""``jsonmill explain``: the part of each document that decides its prediction."""

from collections.abc import Iterator
from typing import Any

import click

from jsonmill.cli import options
from jsonmill.cli.answers import answers_documents, predictions, stream
from jsonmill.columns.column import Column
from jsonmill.nodes import Node


@click.command()
@answers_documents
@click.option(
    "--tolerance",
    type=options.Number(0),
    help="How far the confidence may move (0.05), or a number in units of its spread (0.1).",
)
@click.option("--label", help="The class to explain, or the path of one of several numbers.")
def explain(tolerance: float | None, label: str | None, **where: Any) -> None:
    """Print what decides the prediction for each document in FILES.

    Each line of JSON holds the prediction, a small part of the document that gives the same one,
    and a score for each location in that part. Where a document has several predictions, it holds
    them all, and a list of "explanations".
    """
    from jsonmill.estimators.items import by_document
    from jsonmill.explanations.explain import explain_value

    def answers(estimator: Any, column: Column, node: Node) -> Iterator[dict[str, Any]]:
        outputs, counts = estimator._observe(node)
        has_items = estimator._items is not None
        for doc, rows in zip(
            column.to_list(), by_document(predictions(estimator, outputs), counts)
        ):
            found = []
            for position, predicted in enumerate(rows):
                item = position if has_items else None
                for each in _labels(estimator, predicted, label):
                    # Mismatches, even of a whole document, are reported once for all the documents.
                    why = explain_value(estimator, doc, tolerance, False, each, item).to_json()
                    about = {"item": item, "label": each}.items()
                    found.append({key: value for key, value in about if value is not None} | why)
            if has_items or (label is None and isinstance(rows[0], list)):
                yield {"prediction": rows if has_items else rows[0], "explanations": found}
            else:
                yield found[0]

    stream(answers, **where)


def _labels(estimator: Any, predicted: Any, given: str | None) -> list[Any]:
    """What there is to explain in one prediction: each of its labels or numbers, or all of it."""
    is_classifier = hasattr(estimator, "predict_proba")
    if given is not None:
        return [int(given) if given.isdecimal() and not is_classifier else given]
    if not isinstance(predicted, list):
        return [None]
    if is_classifier:
        return predicted
    return estimator.label_ if isinstance(estimator.label_, list) else list(range(len(predicted)))
