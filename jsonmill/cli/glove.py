"""``jsonmill glove``: word vectors from plain text, or from fields of JSON."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import click

from jsonmill.cli import options, outputs

_COUNT = click.IntRange(min=1)
_GIVEN = click.core.ParameterSource.COMMANDLINE
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def _size(context: click.Context, parameter: click.Parameter, value: str | None) -> str | None:
    from jsonmill.text.glove.budget import parse_size

    try:
        parse_size(value)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None
    return value


@click.command(context_settings={"show_default": True})
@options.reads_documents
@click.option("--path", "paths", multiple=True, help="The path of the texts in JSON. Repeatable.")
@click.option("-o", "--output", required=True, help="The file to write, in word2vec's text format.")
@click.option("--lowercase", is_flag=True, help="Lower-case the words.")
@click.option("--dim", type=_COUNT, default=50, help="The length of a vector.")
@click.option("--window", type=_COUNT, default=10, help="Words to look at on each side.")
@click.option("--epochs", type=_COUNT, default=15, help="Passes over the pairs of words.")
@click.option("--min-count", type=_COUNT, default=5, help="Leave out rarer words.")
@click.option("--max-size", type=_COUNT, help="Keep only so many of the most frequent words.")
@click.option("--vocabulary", metavar="FILE", help="Keep exactly these words, one on each line.")
@click.option("--x-max", type=float, default=10, help="The count at which a pair has full weight.")
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Decides the vectors.")
@click.option("--threads", type=_COUNT, default=1, help="Threads that train.")
@click.option("--memory", metavar="SIZE", callback=_size, help="A budget, such as 200MB.")
def glove(
    files: Sequence[str],
    paths: Sequence[str],
    at: str | None,
    on_error: Any,
    output: str,
    lowercase: bool,
    vocabulary: str | None,
    **settings: Any,
) -> None:
    """Train GloVe word vectors.

    Each line of FILES is a text. With --path, FILES hold JSON, and each string at the path is one.
    """
    from jsonmill.text.glove import train_glove
    from jsonmill.text.glove.corpus import NoWordsError
    from jsonmill.text.glove.fields import field_texts
    from jsonmill.tree.errors import ReadError
    from jsonmill.tree.paths import printable

    if at is not None and not paths:
        raise click.UsageError("--at finds documents in JSON; add --path for the texts in them")
    if not 0 < settings["x_max"] < float("inf"):
        raise click.BadParameter("must be a positive number", param_hint="--x-max")
    source = click.get_current_context().get_parameter_source
    if vocabulary is not None and {source("min_count"), source("max_size")} & {_GIVEN}:
        raise click.UsageError("--vocabulary cannot be combined with --min-count or --max-size")
    outputs.check_output(output, outputs.VECTORS, *files, vocabulary)
    if vocabulary is not None:
        settings["vocabulary"] = _words_in(vocabulary, lowercase)
    tokenize = (lambda text: text.lower().split()) if lowercase else str.split
    texts: Iterable[Any]
    if paths:
        found = field_texts(options.documents(files, at, on_error).columns(), paths)
        # JSON can spell half of a surrogate pair, which the UTF-8 of the output cannot hold.
        texts = (_SURROGATE.sub("\ufffd", text) for text in found)
    else:
        texts = _lines(files, tokenize)
    try:
        vectors = train_glove(texts, tokenize=tokenize, **settings)
    except NoWordsError:
        where = f" at {', '.join(paths)}" if paths else ""
        raise ReadError(f"the files hold no words{where}") from None
    vectors.save_word2vec(output)
    click.echo(
        f"Wrote {len(vectors.vocabulary.tokens):,} words of {vectors.dim} dimensions to "
        f"{printable(output)}; the final loss is {vectors.losses[-1]:.4g}."
    )


def _words_in(name: str, lowercase: bool) -> list[str]:
    from jsonmill.text.piece_files import as_pieces

    try:
        words = filter(None, as_pieces(name))
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--vocabulary") from None
    return list(dict.fromkeys(map(str.lower, words) if lowercase else words))


def _lines(names: Sequence[str], tokenize: Callable[[str], list[str]]) -> Iterator[Any]:
    from jsonmill.sources.files import find_files
    from jsonmill.text.glove.plain import line_texts

    sources = [sys.stdin.buffer if name == "-" else name for name in names]
    files = [file for source in sources for file in find_files(source, {})]
    for file in files:
        if file.is_parquet or file.named_as_lines or ".json." in f"{file.name.lower()}.":
            raise click.UsageError(f"{file.name} holds documents; choose their texts with --path")
    for file in files:
        yield from line_texts(file, tokenize)
