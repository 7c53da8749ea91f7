"""``jsonmill train``: a model from labelled documents, and its held-out scores."""

import os
import warnings
from collections.abc import Sequence
from typing import Any

import click

from jsonmill.cli import options, outputs
from jsonmill.cli.tasks import FEW, choose_task
from jsonmill.sources.files.file import File
from jsonmill.sources.places import Place
from jsonmill.storage.saved.files import save
from jsonmill.tree.errors import LabelError
from jsonmill.tree.paths import format_path, parse_path, printable

_HOLDOUT = 0.2
_INTERRUPTED = 130


def _threshold(ctx: click.Context, param: click.Parameter, text: str | None) -> Any:
    if text is None or text == "f1":
        return text
    name, _, number = text.rpartition("=")
    if name not in ("", "precision", "recall"):
        raise click.BadParameter("give a probability, f1, precision=SHARE or recall=SHARE")
    share = options.Number(0, 1, min_open=True, max_open=not name).convert(number, param, ctx)
    return {name: share} if name else share


def _learners(ctx: click.Context, param: click.Parameter, text: str | None) -> list[str] | None:
    if text is None:
        return None
    from jsonmill.learning.choices import BUILT_IN

    choice = click.Choice(list(BUILT_IN))
    return list(dict.fromkeys(choice.convert(name.strip(), param, ctx) for name in text.split(",")))


@click.command(context_settings={"show_default": True})
@options.reads_documents
@click.option(
    "--label",
    "labels",
    metavar="PATH",
    required=True,
    multiple=True,
    help="What to predict; never a feature. Repeat it for several numbers.",
)
@click.option("-o", "--output", metavar="MODEL", help="Train on all documents, and save that here.")
@click.option(
    "--task",
    type=click.Choice(["classify", "regress"]),
    help="By default, labels are numbers to regress on if all are numbers, and either some have "
    f"a fraction or more than {FEW} differ.",
)
@options.drop
@options.keep
@click.option(
    "--holdout",
    metavar="SHARE",
    type=options.Number(0, 1, max_open=True),
    help=f"The share of the documents to score on, {_HOLDOUT} by default; 0 for no score.",
)
@click.option("--cv", metavar="N", type=click.IntRange(min=2), help="Score on all, in N folds.")
@click.option("--test", metavar="OTHER", help="Score on this file, folder or quoted glob.")
@click.option("--group", metavar="PATH", help="Keep each of its values on one side of every split.")
@click.option("--time", metavar="PATH", help="Score on later documents than were trained on.")
@click.option("--html", metavar="OUT", help="Also write the scores as a page.")
@click.option(
    "--threshold",
    metavar="AIM",
    callback=_threshold,
    help="When to predict the positive class: a probability, f1, precision=SHARE or recall=SHARE.",
)
@click.option("--positive", metavar="CLASS", help="Of two classes, the one that is looked for.")
@click.option("--learners", metavar="A,B", callback=_learners, help="The learners to blend.")
@click.option(
    "--ordered", metavar="PATH", multiple=True, help="An array whose order counts; repeatable."
)
@click.option(
    "--text-model", metavar="NAME", help="A sentence encoder for prose: a hub name or a folder."
)
@click.option(
    "--epochs",
    type=options.Number(0, min_open=True),
    help="Passes over the documents. By default, that follows from their number.",
)
@click.option("--dim", type=click.IntRange(min=1), help="The width of the model.")
@options.jobs
@options.seed
def train(
    files: Sequence[str],
    at: str | None,
    on_error: str,
    labels: Sequence[str],
    output: str | None,
    task: str | None,
    holdout: float | None,
    cv: int | None,
    test: str | None,
    group: str | None,
    time: str | None,
    html: str | None,
    jobs: int,
    seed: int,
    **given: Any,
) -> None:
    """Train a model to predict a field of the documents in FILES.

    A part is held out, and the scores on it are printed beside those of always guessing the same.
    With -o, a second model is then trained on all documents and saved.
    """
    if (holdout, cv, test).count(None) < 2:
        raise click.UsageError("give only one of --holdout, --cv and --test")
    if holdout == 0 and (output is None or html is not None):
        raise click.UsageError("with --holdout 0 there is no score, so give -o, and no --html")
    if html is not None and html == output:
        raise click.UsageError("-o and --html name the same file")
    paths = list(dict.fromkeys(format_path(parse_path(label)) for label in labels))
    label, splitting = paths if paths[1:] else paths[0], {"groups": group, "time": time}
    if output is not None:
        outputs.check_output(output, outputs.MODEL, *files, test)
    if html is not None:
        outputs.check_output(html, outputs.PAGE, *files, test)
    docs = options.documents(files, at, on_error)
    others = [] if test is None else [options.documents([test], at, on_error)]
    for other in others:
        _check_apart(docs, other)
    settings = {
        name: list(v) if isinstance(v, tuple) else v
        for name, v in given.items()
        if v not in (None, ())
    }
    settings |= {"random_state": seed, "n_jobs": jobs}
    estimator, count = _estimator(docs, label, task, settings)
    for other in others:  # Its faults should not wait until the training is over.
        estimator._examples(other, label, None, groups=group)
    if test is None and holdout != 0:
        _validate(
            estimator, docs, label, splitting, cv, holdout or _HOLDOUT, html, output is not None
        )
    if test is None and output is None:
        return
    estimator.fit(docs, label, **splitting)
    if output is not None:
        save(estimator, output)
    if estimator.interrupted_:
        kept = "nothing is saved" if output is None else f"{output} holds the best model so far"
        click.echo(printable(f"Interrupted before the training had finished; {kept}."), err=True)
        raise SystemExit(_INTERRUPTED)
    saved = "" if output is None else f", and saved that model to {printable(output)}"
    click.echo(f"Trained on all {count:,} labelled documents{saved}.")
    for other in others:
        _report(estimator.evaluate(other, groups=group), html)


def _check_apart(docs: Any, other: Any) -> None:
    """Refuse to call a file held out that is trained on too, as one in the training folder is."""
    trained = set(map(_identity, docs.files))
    for file in other.files:
        if _identity(file) in trained:
            raise click.UsageError(f"{file.name} is in both FILES and --test; keep them apart")


def _identity(file: File) -> object:
    is_local = Place(file.system, file.path).is_local
    return os.path.realpath(file.path) if is_local else file.mount.stat(file.path)


def _estimator(
    docs: Any, label: Any, task: str | None, settings: dict[str, Any]
) -> tuple[Any, int]:
    """The estimator that suits the labels, and the number of documents that have one."""
    from jsonmill import JsonClassifier, JsonRegressor
    from jsonmill.estimators.examples import Examples, Paths

    if is_several := isinstance(label, list):
        if task == "classify":
            raise click.UsageError("several --label paths are numbers; for classes, give one array")
        label, task = Paths(label), "regress"
    examples = Examples.of(docs, label, whole=is_several)
    classify, reason = choose_task(examples.observations().labels, task)
    name, reason = (", ".join(label), "there are several") if is_several else (label, reason)
    if not classify and (unused := settings.keys() & {"threshold", "positive"}):
        raise click.UsageError(f"--{min(unused)} is for classes, and {name} is taken as numbers")
    click.echo(printable(f"Taking {name} as {'classes' if classify else 'numbers'}: {reason}."))
    return (JsonClassifier if classify else JsonRegressor)(**settings), len(examples.rows)


def _validate(
    estimator: Any,
    docs: Any,
    label: Any,
    splitting: dict[str, Any],
    cv: int | None,
    share: float,
    html: str | None,
    saves: bool,
) -> None:
    from jsonmill.estimators.evaluation.validation import Validation

    validation = Validation(estimator, docs, label, **splitting)
    splitter = validation.splitter
    splits = [splitter.holdout(share)] if cv is None else splitter.folds(cv)
    trained, held = map(len, splits[0])
    if cv is not None:
        click.echo(f"Training {cv} models, each with a fold held out {splitter.manner}.")
    elif held >= 2:
        click.echo(f"Training on {trained:,} documents, with {held:,} held out {splitter.manner}.")
    else:
        count = len(validation.examples.rows)
        reason = f"{count:,} documents are too few to hold out {share:g} of them {splitter.manner}"
        if not saves or html is not None:
            raise LabelError(f"no score: {reason}; give more, or only -o to train all the same")
        click.echo(f"No score: {reason}.")
        return
    with warnings.catch_warnings():
        # Here Ctrl-C ends the command, and no model is kept.
        warnings.filterwarnings("ignore", "training was interrupted")
        _report(validation.run(splits), html)


def _report(evaluation: Any, html: str | None) -> None:
    score, guess = evaluation.metrics, evaluation.baseline
    if "accuracy" in score:
        click.echo(
            f"Held-out accuracy: {score['accuracy']:.3f} (majority rate: {guess['accuracy']:.3f})"
        )
    else:
        click.echo(
            f"Held-out R²: {score['r2']:.3f} (always the mean: {guess['r2']:z.3f}); "
            f"mean absolute error: {score['mae']:.4g} (always the mean: {guess['mae']:.4g})"
        )
    click.echo(f"\n{evaluation}\n")
    if html is not None:
        Place.of(html, None).write(evaluation.to_html().encode())
