"""``jsonmill predict``: a prediction for each document."""

import json
from collections.abc import Iterator
from typing import Any

import click

from jsonmill.cli.answers import answers_documents, predictions, stream
from jsonmill.columns.column import Column
from jsonmill.columns.values import key_text
from jsonmill.nodes import Node


@click.command()
@answers_documents
def predict(**where: Any) -> None:
    """Print a prediction for each document in FILES.

    Each is one line of JSON, in the order of the documents. A classifier adds the probability of
    every class. MODEL is a file from jsonmill train, or from jsonmill.save.
    """
    stream(_answers, **where)


def _answers(estimator: Any, column: Column, node: Node) -> Iterator[dict[str, Any]]:
    from jsonmill.estimators.items import by_document

    outputs, counts = estimator._observe(node)
    fields = {"prediction": predictions(estimator, outputs)}
    if hasattr(estimator, "predict_proba"):
        classes = estimator.classes_.tolist()
        keys = list(map(key_text, classes))
        if len(set(keys)) < len(keys):  # A model of jsonmill 0.1 may have both 1 and "1".
            keys = [json.dumps(c) if isinstance(c, str) else key for c, key in zip(classes, keys)]
        chances = estimator._target.loss.means(outputs).round(6).tolist()
        fields["probabilities"] = [dict(zip(keys, row)) for row in chances]
    if estimator._items is not None:
        fields = {name: by_document(rows, counts) for name, rows in fields.items()}
    return (dict(zip(fields, values)) for values in zip(*fields.values()))
