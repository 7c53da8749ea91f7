"""``jsonmill schema``: what is in some documents, and how it has drifted."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from jsonmill.cli import options
from jsonmill.schema import RICH_RULES, suggest_extractor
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
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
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
    html: Path | None,
    jobs: int,
) -> None:
    """Show the paths in FILES, with their types and values.

    FILES are JSON, JSON Lines or Parquet files, folders, globs, or - for standard input.
    """
    if extractor and (as_json or other is not None):
        raise click.UsageError("--extractor cannot be combined with --json or --diff")
    sources = [options.documents(files, at, on_error)]
    if other is not None:
        sources.append(options.documents([other], at, on_error))
    if html is not None:
        _check_output(html, sources, "-" in (*files, other))
    found, *later = (options.schema_of(source, jobs) for source in sources)
    shown: Any = found.diff(*later) if later else found
    if extractor:
        shown = suggest_extractor(found, rules=RICH_RULES)
    if as_json:
        text = json.dumps(shown.to_json() if later else found.to_json_schema(), indent=2)
    else:
        text = shown.to_text(None if full else MAX_LINES)
    if html is not None:
        html.write_text(found.to_html(), encoding="utf-8")
    # A pipe on Windows has an encoding that lacks the tree's lines.
    click.echo(text, click.open_file("-", "w", encoding="utf-8"))


def _check_output(html: Path, sources: Sequence[Any], reads_stdin: bool) -> None:
    """Refuse before the long pass over the documents, not after it."""
    if not html.parent.is_dir():
        raise click.UsageError(f"cannot write {html}: there is no folder {html.parent}")
    if not html.is_file():
        return
    inputs = [file.path for source in sources for file in source.files]
    inputs += ["/dev/stdin"] * reads_stdin
    if any(os.path.exists(path) and html.samefile(path) for path in inputs):
        raise click.UsageError(f"{html} is an input; write the report to another file")
    # In `--html *.json`, the first of the data files would be taken for OUT.
    if html.stat().st_size and html.suffix.lower() not in (".html", ".htm"):
        raise click.UsageError(f"{html} exists and is not named .html; it is left as it is")
