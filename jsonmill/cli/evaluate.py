"""``jsonmill evaluate``: the scores of a saved model on labelled documents."""

import json
from collections.abc import Sequence

import click

from jsonmill.cli import options, outputs
from jsonmill.cli.answers import on_drift, predictor_in
from jsonmill.sources.places import Place


@click.command()
@click.argument("model")
@options.reads_documents
@click.option(
    "--label",
    "labels",
    metavar="PATH",
    multiple=True,
    help="Where the labels are; by default, where they were in training.",
)
@click.option("--group", metavar="PATH", help="Documents with one value here count as one sample.")
@click.option("--json", "as_json", is_flag=True, help="Print the scores as JSON.")
@click.option(
    "--html",
    metavar="OUT",
    help="Also write the scores as a page, with curves and the worst mistakes.",
)
@on_drift
def evaluate(
    model: str,
    files: Sequence[str],
    at: str | None,
    on_error: str,
    labels: Sequence[str],
    group: str | None,
    as_json: bool,
    html: str | None,
    on_drift: str | None,
) -> None:
    """Score MODEL on the labelled documents in FILES, which it should not have been trained on.

    Each score comes with its 95% interval, and beside that of always guessing the same.
    """
    from jsonmill.estimators.examples import Paths

    if html is not None:
        outputs.check_output(html, outputs.PAGE, *files, model)
    docs = options.documents(files, at, on_error)
    estimator = predictor_in(model, on_drift)
    if not labels and estimator.label_ is None:
        raise click.UsageError("this model was given its labels as an array, so give --label")
    label = Paths(labels) if labels[1:] else next(iter(labels), None)
    evaluation = estimator.evaluate(docs, label, groups=group)
    click.echo(json.dumps(evaluation.to_json(), indent=2) if as_json else evaluation)
    if html is not None:
        Place.of(html, None).write(evaluation.to_html().encode())
