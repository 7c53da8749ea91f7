"""``jsonmill drift``: how some documents differ from those that a model was trained on."""

import json
import warnings
from collections.abc import Sequence
from typing import Any

import click

from jsonmill.cli import options
from jsonmill.cli.answers import estimator_in
from jsonmill.schema.drift.changes import SchemaDiff
from jsonmill.tree.errors import DriftError, MismatchWarning
from jsonmill.tree.printer import MAX_LINES


@click.command()
@click.argument("model")
@options.reads_documents
@click.option("--full", is_flag=True, help=f"Print everything, not just {MAX_LINES} lines.")
@click.option("--json", "as_json", is_flag=True, help="Print the changes as JSON.")
@click.option(
    "--fail", is_flag=True, help="Exit with 1 if a relied-on path is lost or has shifted."
)
@options.jobs
def drift(
    model: str,
    files: Sequence[str],
    at: str | None,
    on_error: str,
    full: bool,
    as_json: bool,
    fail: bool,
    jobs: int,
) -> None:
    """Show how the documents in FILES differ from those that MODEL was trained on.

    The paths that it relies on most come first.
    """
    from jsonmill.estimators.drift.report import drift_from, serious

    estimator, docs = estimator_in(model), options.documents(files, at, on_error)
    later = options.schema_of(docs, jobs, unread=["$"])
    if estimator.schema_ is None and estimator._expectations is not None:
        warnings.warn(
            "this model was fitted on a data set, so only lost paths are looked for", stacklevel=1
        )
        changes = SchemaDiff()
    else:
        changes = drift_from(estimator, later)
    lost, shifted = _lost(estimator, docs), serious(changes, estimator._expectations, later.count)
    if as_json:
        text = json.dumps({"lost": lost, "shifted": shifted, **changes.to_json()}, indent=2)
    else:
        shown = shifted if full else shifted[:5] + ["…"] * (len(shifted) > 5)
        lines = [f"Lost: {lost}"] * bool(lost) + [
            f"Relied on, and changed: {', '.join(shown)}"
        ] * bool(shifted)
        if changes or not lines:
            lines.append(changes.to_text(None if full else MAX_LINES))
        text = "\n".join(lines)
    click.echo(text, click.open_file("-", "w", encoding="utf-8"))
    if fail and (lost or shifted):
        raise click.ClickException("a path that the model relies on is lost or has shifted")


def _lost(estimator: Any, docs: Any) -> str | None:
    """What a prediction would be refused for."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", MismatchWarning)  # The changed types say as much.
        try:
            estimator.set_params(on_drift="raise")._each_chunk(docs, len)
        except DriftError as error:
            return str(error).splitlines()[0]
    return None
