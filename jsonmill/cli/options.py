"""The arguments and options that the commands share."""

import math
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any, override

import click

from jsonmill.schema import Schema, infer_schema
from jsonmill.sources.files import read
from jsonmill.sources.source import Source
from jsonmill.tree.errors import ReadError


def _workers(ctx: click.Context, param: click.Parameter, count: int) -> int:
    if count == 0:
        raise click.BadParameter("give a number of workers, or -1 for all", param_hint="--jobs")
    return count


files = click.argument("files", nargs=-1, required=True)
at = click.option("--at", metavar="PATH", help="Where the documents are inside each JSON value.")
on_error = click.option(
    "--on-error",
    type=click.Choice(["raise", "skip"]),
    default="raise",
    show_default=True,
    help="Whether a broken line stops the command, or is skipped and counted.",
)
drop = click.option("--drop", metavar="PATH", multiple=True, help="A path not to read; repeatable.")
keep = click.option(
    "--keep", metavar="PATH", multiple=True, help="Read no paths but these; repeatable."
)
jobs = click.option(
    "-j",
    "--jobs",
    default=1,
    show_default=True,
    callback=_workers,
    help="Worker processes; -1 for every core.",
)
seed = click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    show_default=True,
    help="Decides every random choice.",
)


class Number(click.FloatRange):
    """A finite number in a range. Click's own range lets NaN through."""

    @override
    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        if not math.isfinite(number := super().convert(value, param, ctx)):
            self.fail(f"{value} is not a finite number", param, ctx)
        return number


def reads_documents(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a command FILES, ``--at`` and ``--on-error``."""
    return files(at(on_error(command)))


def documents(files: Sequence[str], at: str | None, on_error: Any) -> Source:
    """The documents that those options name."""
    return read(list(files), at=at, on_error=on_error, progress=True)


def check_found(documents: int, why: str = "") -> None:
    """Fail a command that had no document to handle."""
    if not documents:
        raise ReadError(f"found no documents{why}")


def schema_of(docs: Source, jobs: int, unread: Iterable[str] = ()) -> Schema:
    """The schema of some documents. It is a failure if there are none."""
    # If every line was skipped, the warning about that belongs in the failure's one line.
    with warnings.catch_warnings(record=True) as caught:
        schema = infer_schema(docs, n_jobs=jobs, unread=unread)
    check_found(schema.count, "".join(f"; {each.message}" for each in caught))
    for each in caught:
        warnings.showwarning(each.message, each.category, each.filename, each.lineno)
    return schema
