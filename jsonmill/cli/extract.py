"""``jsonmill extract``: documents as a data set on disk."""

from collections.abc import Sequence

import click

from jsonmill.cli import options, outputs
from jsonmill.extractors import Extractor
from jsonmill.extractors.base import filled
from jsonmill.schema import RICH_RULES, RULES, suggest_extractor
from jsonmill.sources.places import Place
from jsonmill.storage.datasets.dataset import open_dataset
from jsonmill.storage.datasets.folder import is_dataset
from jsonmill.storage.datasets.labels import check_unread, label_keys
from jsonmill.storage.datasets.writing import write_dataset
from jsonmill.storage.saved.files import load
from jsonmill.tree.errors import StorageError
from jsonmill.tree.paths import printable

_RULES = {"plain": RULES, "rich": RICH_RULES}


@click.command()
@options.reads_documents
@click.option("-o", "--output", metavar="OUT", required=True, help="The folder to write.")
@click.option("--label", metavar="PATH", help="The label, which is kept apart from the features.")
@options.drop
@options.keep
@click.option(
    "--extractor",
    "saved",
    metavar="FILE",
    help="A saved extractor or estimator, or a data set, whose extractor to use. "
    "By default one is suggested from FILES.",
)
@click.option(
    "--rules",
    type=click.Choice(list(_RULES)),
    help="How to suggest the extractor: plain is faster, and rich is what the estimators use. "
    "By default rich with --label, and plain without.",
)
@click.option("--keep-input", is_flag=True, help="Keep the source values as metadata.")
@options.jobs
def extract(
    files: Sequence[str],
    at: str | None,
    on_error: str,
    output: str,
    label: str | None,
    drop: Sequence[str],
    keep: Sequence[str],
    saved: str | None,
    rules: str | None,
    keep_input: bool,
    jobs: int,
) -> None:
    """Write FILES as a data set of memory-mapped shards.

    A data set at OUT is replaced only when the new one is complete. If the command is interrupted,
    run it again to resume.
    """
    if saved == "":
        raise click.UsageError("the path after --extractor is empty")
    if saved is not None and rules is not None:
        raise click.UsageError("--rules cannot be combined with --extractor")
    outputs.check_output(output, outputs.DATA_SET, *files, saved)
    if label is not None:
        label_keys(label)
    docs = options.documents(files, at, on_error)
    if saved is None:
        unread = dict.fromkeys([*drop, *([] if label is None else [label])])
        chosen = _RULES[rules or ("plain" if label is None else "rich")]
        schema = options.schema_of(docs, jobs, ["$"] if keep else drop)
        extractor = suggest_extractor(schema, keep=keep or None, drop=unread, rules=chosen)
    else:
        options.check_found(any(map(len, docs.columns())))
        extractor = _extractor_in(saved)
        extractor = (extractor.keep(*keep) if keep else extractor).drop(*drop)
    if label is not None:
        check_unread(extractor, label)
    data = write_dataset(filled(extractor, docs), docs, output, label, keep_input, jobs)
    click.echo(f"Wrote {len(data):,} document{'s' * (len(data) != 1)} to {printable(output)}.")


def _extractor_in(path: str) -> Extractor:
    place = Place.of(path, None)
    found = open_dataset(path).extractor if is_dataset(place) else load(path)
    found = getattr(found, "extractor_", found)
    if not isinstance(found, Extractor):
        raise StorageError(f"{place} holds a {type(found).__name__}, not an extractor")
    return found
