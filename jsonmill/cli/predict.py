"""``jsonmill predict``: a prediction for each document."""

import json
from collections.abc import Iterator
from typing import Any

import click

from jsonmill.cli.answers import answers_documents, stream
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
    stream(_predictions, **where)


def _predictions(estimator: Any, column: Column, node: Node) -> Iterator[dict[str, Any]]:
    if not hasattr(estimator, "predict_proba"):
        yield from ({"prediction": value} for value in estimator.predict(node).tolist())
        return
    classes = estimator.classes_.tolist()
    keys = list(map(key_text, classes))
    if len(set(keys)) < len(keys):  # The classes 1 and "1" would share a key.
        keys = [json.dumps(c) if isinstance(c, str) else key for c, key in zip(classes, keys)]
    for row in estimator.predict_proba(node):
        probabilities = dict(zip(keys, row.round(6).tolist()))
        yield {"prediction": classes[row.argmax()], "probabilities": probabilities}
