"""``jsonmill train``: a model from labelled documents, and its held-out score."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import click

from jsonmill.cli import options, outputs
from jsonmill.columns.values import parse_decimal
from jsonmill.storage.datasets.labels import label_keys
from jsonmill.storage.saved.files import save
from jsonmill.tree.errors import LabelError, brief
from jsonmill.tree.paths import format_path, printable

# Up to so many different whole numbers are codes for classes.
_FEW = 20


@click.command(context_settings={"show_default": True})
@options.reads_documents
@click.option("--label", metavar="PATH", required=True, help="What to predict; never a feature.")
@click.option("-o", "--output", metavar="MODEL", help="Train on all documents, and save that here.")
@click.option(
    "--task",
    type=click.Choice(["classify", "regress"]),
    help="By default, labels are numbers to regress on if all are numbers, and either some have "
    f"a fraction or more than {_FEW} differ.",
)
@options.drop
@click.option(
    "--holdout",
    metavar="SHARE",
    type=options.Number(0, 1, max_open=True),
    default=0.2,
    help="The share of the documents to score on; 0 for no score.",
)
@click.option(
    "--epochs",
    type=options.Number(0, min_open=True),
    help="Passes over the documents. By default, that follows from their number.",
)
@click.option("--dim", type=click.IntRange(min=1), help="The width of the model.")
@options.seed
def train(
    files: Sequence[str],
    at: str | None,
    on_error: str,
    label: str,
    output: str | None,
    task: str | None,
    drop: Sequence[str],
    holdout: float,
    seed: int,
    **given: Any,
) -> None:
    """Train a model to predict a field of the documents in FILES.

    A random part is held out, and the score on it is printed beside that of always guessing the
    same. With -o, a second model is then trained on all documents and saved.
    """
    if not holdout and output is None:
        raise click.UsageError("with --holdout 0 there is no score, so give -o to keep the model")
    label = format_path(label_keys(label))
    if output is not None:
        outputs.check_output(output, outputs.MODEL, *files)
    docs = options.documents(files, at, on_error)

    from jsonmill import JsonClassifier, JsonRegressor
    from jsonmill.estimators.examples import Examples

    examples = Examples.of(docs, label)
    classify, reason = _choose_task(examples.labels, task)
    click.echo(printable(f"Taking {label} as {'classes' if classify else 'numbers'}: {reason}."))
    kind = JsonClassifier if classify else JsonRegressor
    settings = {name: value for name, value in given.items() if value is not None}
    settings |= {"drop": list(drop), "random_state": seed}
    if holdout:
        _score(kind(**settings), examples, classify, holdout, seed, saves=output is not None)
    if output is not None:
        save(kind(**settings).fit(docs, label), output)
        click.echo(
            f"Trained on all {len(examples.rows):,} labelled documents, "
            f"and saved that model to {printable(output)}."
        )


def _choose_task(labels: list[Any], task: str | None) -> tuple[bool, str]:
    """Whether to classify, and why."""
    from jsonmill.estimators.classifier import are_measurements
    from jsonmill.learning.targets import Classes, Numbers

    if task == "regress":
        Numbers.of(labels)
        return False, "--task says so"
    distinct = Classes.of(labels).labels.tolist()
    values = f"{len(distinct):,} different values"
    is_measured = are_measurements(distinct, len(labels))
    if task == "classify":
        if is_measured:
            raise LabelError(
                f"the label has {values} in {len(labels):,} documents, and some have a fraction; "
                "they are not classes, so use --task regress"
            )
        return True, f"--task says so; it has {values}"
    numbers = [parse_decimal(each) if isinstance(each, str) else each for each in distinct]
    others = [each for each, n in zip(distinct, numbers) if type(n) not in (int, float)]
    if others:
        reason = f"it has {values}, and {brief(others[0])} is not a number"
        if len(distinct) > max(_FEW, len(labels) / 2):
            raise LabelError(
                f"the label cannot be learned from {len(labels):,} documents: {reason}; "
                "set placeholders to null, or pass --task classify to try all the same"
            )
        return True, reason
    if any(isinstance(n, float) and math.modf(n)[0] for n in numbers):
        return False, "some values have a fraction" + " (--task classify overrides)" * (
            not is_measured
        )
    if len(distinct) > _FEW:
        return False, f"it has {values}, all numbers (--task classify overrides)"
    return True, f"it has only {values}, all whole numbers (--task regress overrides)"


def _score(
    estimator: Any, examples: Any, classify: bool, share: float, seed: int, *, saves: bool
) -> None:
    from jsonmill.cli.holdout import draw, evaluate

    held = draw(examples.labels, classify, share, seed)
    if held.sum() < 2:
        reason = f"{len(held):,} documents are too few to hold out {share:g} of them"
        if not saves:
            raise LabelError(f"no score: {reason}; give more, or -o to train a model all the same")
        click.echo(f"No score: {reason}.")
        return
    click.echo(f"Training on {(~held).sum():,} documents, with {held.sum():,} held out at random.")
    with warnings.catch_warnings():
        # Ctrl-C should end the command here, not go on to the next model.
        warnings.filterwarnings("error", "training was interrupted", UserWarning)
        try:
            click.echo(evaluate(estimator, examples, held))
        except UserWarning as warning:
            if isinstance(warning.__context__, KeyboardInterrupt):
                raise click.Abort from None
            raise
