"""``jsonmill schema``: what is in some documents, and how it has drifted."""

import json
from collections.abc import Sequence
from typing import Any

import click

from jsonmill.cli import options, outputs
from jsonmill.schema import RICH_RULES, suggest_extractor
from jsonmill.sources.places import Place
from jsonmill.tree.printer import MAX_LINES


@click.command()
@options.reads_documents
@click.option("--full", is_flag=True, help=f"Print everything, not just {MAX_LINES} lines.")
@click.option("--extractor", is_flag=True, help="Print the estimators' extractor, with reasons.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON Schema, or the diff as JSON.")
@click.option(
    "--diff",
    "other",
    metavar="OTHER",
    help="Print what has drifted from FILES to this later file, folder or quoted glob.",
)
@click.option(
    "--html",
    metavar="OUT",
    help="Also write the report on FILES, as one searchable page.",
)
@options.jobs
def schema(
    files: Sequence[str],
    at: str | None,
    on_error: str,
    full: bool,
    extractor: bool,
    as_json: bool,
    other: str | None,
    html: str | None,
    jobs: int,
) -> None:
    """Show the paths in FILES, with their types and values.

    FILES are JSON, JSON Lines or Parquet files, folders, globs, or - for standard input.
    """
    if extractor and (as_json or other is not None):
        raise click.UsageError("--extractor cannot be combined with --json or --diff")
    if html is not None:
        outputs.check_output(html, outputs.PAGE, *files, other)
    sources = [options.documents(files, at, on_error)]
    if other is not None:
        sources.append(options.documents([other], at, on_error))
    found, *later = (options.schema_of(source, jobs) for source in sources)
    shown: Any = found.diff(*later) if later else found
    if extractor:
        shown = suggest_extractor(found, rules=RICH_RULES)
    if as_json:
        text = json.dumps(shown.to_json() if later else found.to_json_schema(), indent=2)
    else:
        text = shown.to_text(None if full else MAX_LINES)
    if html is not None:
        Place.of(html, None).write(found.to_html().encode())
    # A pipe on Windows has an encoding that lacks the tree's lines.
    click.echo(text, click.open_file("-", "w", encoding="utf-8"))
