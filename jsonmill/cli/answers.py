"""What the commands that use a saved model share: loading it, and a line for each document."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import click

from jsonmill.cli import options
from jsonmill.columns.column import Column
from jsonmill.columns.values import as_json
from jsonmill.extractors.extraction import Extraction
from jsonmill.nodes import Node
from jsonmill.sources.files.live import read_live
from jsonmill.sources.source import each_column
from jsonmill.storage.datasets.labels import label_keys, labels_of
from jsonmill.storage.saved.files import load
from jsonmill.tree.errors import LabelError, StorageError
from jsonmill.tree.paths import printable

#: Gives the answer for each document of a chunk, from the estimator, the chunk and its node.
type Answer = Callable[[Any, Column, Node], Iterable[dict[str, Any]]]

on_drift = click.option(
    "--on-drift",
    type=click.Choice(["raise", "warn", "ignore"]),
    help="What to do if the documents have lost a path that the model relies on; by default, stop.",
)


def answers_documents(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a command MODEL, the options that name documents, ``--id`` and ``--on-drift``."""
    identifier = click.option(
        "--id",
        "id_path",
        metavar="PATH",
        help="A field to copy into each line. Without it, --on-error skip copies the document.",
    )
    return click.argument("model")(options.reads_documents(identifier(on_drift(command))))


def stream(
    answer: Answer,
    model: str,
    files: Sequence[str],
    at: str | None,
    on_error: Any,
    id_path: str | None,
    on_drift: str | None,
) -> None:
    """Print one JSON line for each document, in order, holding one chunk at a time."""
    from jsonmill.estimators.drift.watch import Watch

    if id_path is not None:
        try:
            label_keys(id_path)
        except LabelError:
            raise click.BadParameter("give keys alone, such as $.a.b", param_hint="--id") from None
    estimator = predictor_in(model, on_drift)
    extraction, watch = Extraction(estimator.extractor_), Watch(estimator)

    def print_chunk(column: Column) -> int:
        watch.see(node := extraction(column), column)
        names = _names(column, id_path, on_error)
        for name, answered in zip(names, answer(estimator, column, node)):
            print_line(name | answered)
        print(end="", flush=True)
        return sum(name == {"id": None} for name in names)

    unnamed = sum(each_column(read_live(list(files), at, on_error), print_chunk))
    options.check_found(extraction.report.documents)
    watch.finish()
    extraction.announce()
    if unnamed:
        counted = f"{unnamed:,} of {extraction.report.documents:,} documents"
        click.echo(f"Warning: {counted} have nothing at --id {printable(str(id_path))}", err=True)


def _names(column: Column, id_path: str | None, on_error: str) -> list[dict[str, Any]]:
    if id_path is not None:
        return [{"id": value} for value in labels_of(column, id_path)]
    if on_error == "skip":  # A line's position no longer says whose it is.
        return [{"input": doc} for doc in column.to_list()]
    return [{}] * len(column)


def predictions(estimator: Any, outputs: Any) -> list[Any]:
    """The prediction for each row of outputs, as Python's own values."""
    decoded = estimator._target.decode(outputs)
    return decoded if isinstance(decoded, list) else decoded.tolist()


def predictor_in(path: str, on_drift: str | None) -> Any:
    """The fitted classifier or regressor in a saved file."""
    if not hasattr(found := estimator_in(path), "evaluate"):
        raise StorageError(
            f"{printable(path)} holds a {type(found).__name__}, and this command takes a "
            "classifier or a regressor; use it from Python"
        )
    return found.set_params(on_drift=on_drift or found.on_drift)


def estimator_in(path: str) -> Any:
    """The fitted estimator in a saved file."""
    if not path:
        raise click.UsageError("the path of the model is empty")
    found = load(path)
    if not hasattr(found, "extractor_"):
        raise StorageError(
            f"{printable(path)} holds a {type(found).__name__}, not a fitted estimator; "
            "make one with jsonmill train -o"
        )
    return found


def print_line(fields: dict[str, Any]) -> None:
    """Print one line of JSON. A value with no counterpart there, such as bytes, becomes text."""
    print(json.dumps(fields, default=_plain))


def _plain(value: Any) -> Any:
    converted = as_json(value)
    return str(value) if converted is value else converted
