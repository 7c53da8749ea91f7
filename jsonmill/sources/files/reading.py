"""Documents in files."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import IO, Any, Literal, override

import attrs

from jsonmill.sources.files.file import File
from jsonmill.sources.files.finding import find_files
from jsonmill.sources.files.logged_tables import refuse_tables
from jsonmill.sources.files.names import is_web
from jsonmill.sources.files.partitions import with_integers
from jsonmill.sources.files.text.parts import text_parts
from jsonmill.sources.source import Part, Source
from jsonmill.tree.errors import ReadError, brief
from jsonmill.tree.paths import Path, parse_path

type Location = str | os.PathLike[str] | IO[str] | IO[bytes]


def read(
    source: Location | Iterable[Location],
    *,
    at: str | None = None,
    on_error: Literal["raise", "skip"] = "raise",
    progress: bool = False,
    storage_options: Mapping[str, Any] | None = None,
) -> Source:
    r"""The documents in JSON, JSON Lines or Parquet files, read lazily and as often as needed.

    Parameters
    ----------
    source : path, glob, folder, URL, open file, "-" for standard input, or a list of these
        Files that end in ``.gz``, ``.bz2``, ``.xz`` or ``.zst`` are decompressed. Folders named
        ``key=value``, below a given folder or from a glob's first wildcard on, become fields.
    at : str, optional
        The path of the documents inside a wrapper. Where it ends at an array, they are its items.
    on_error : "raise" or "skip"
        A broken line raises a `ReadError`, or is counted in one `SkippedWarning` for each pass.
    progress : bool
        Whether to show a bar on standard error, if that is a terminal.
    storage_options : dict, optional
        Settings for fsspec's file system, such as credentials.

    Notes
    -----
    Which files are read:

    - A path names its file even if it holds ``*``, ``?`` or ``[``. Wildcards and folders pass over
      names that start with ``.``, and the ``_`` folders and markers of Spark.
    - A folder gives its .json, .jsonl, .ndjson, .jsonlines, .geojson, .parquet and .pq files,
      compressed or rotated (``a.json.1``) or not, and files with no suffix that hold objects or
      Parquet. Linked folders, and other files that seem to hold data, are named in a
      `SkippedWarning`. A folder that cannot be listed is an error.
    - Open files and standard input are not decompressed. A large file on a web server that cannot
      send ranges is copied once to a temporary file.
    - An empty file is an error unless another of the same call holds something.

    Partitions are URL-decoded, and ``__HIVE_DEFAULT_PARTITION__`` is null. A key's values are
    numbers if in all files they are plain 64-bit integers. A file's own value of the key wins. `at`
    applies afterwards, so documents inside a wrapper do not get them. Quote a glob, or the shell
    names the folders and they are no partitions.

    A file that starts as JSON Lines must keep each document on one line, and there an array is one
    document. A frame that pandas' ``to_json`` saved as one object is an error, or a warning if it
    could well be a document; ``at="$"`` lifts both. Numbers beyond the range of a float are
    missing, a lone surrogate is kept, and lines with an integer past 64 bits are read more slowly.

    A wrapper is parsed whole, and gives no documents if `at` is absent or null in it. Files with
    only such wrappers are counted in a `SkippedWarning`, and if all are such, the pass ends with a
    `PathError`.

    Skipping leaves out the broken line, item or document, and never takes its inner values for
    documents. Where brackets or quotes do not close, it leaves out the whole array; among documents
    back to back, that is an error if others follow.

    Examples
    --------
    >>> import io
    >>> list(read(io.StringIO('{"a": 1}\n{"a": NaN}')))
    [{'a': 1}, {'a': None}]
    >>> list(read(io.StringIO('{"page": 1, "rows": [{"a": 1}, {"a": 2}]}'), at="rows"))
    [{'a': 1}, {'a': 2}]
    """
    if on_error not in ("raise", "skip"):
        raise ValueError(f"on_error is 'raise' or 'skip', not {brief(on_error)}")
    path = None if at is None else parse_path(at)
    single = isinstance(source, str | bytes | Mapping) or hasattr(source, "read")
    locations: list[Any] = list(source) if isinstance(source, Iterable) and not single else [source]
    if not locations:
        raise ReadError("the list of files is empty")
    if isinstance(source, set | frozenset):
        locations.sort(key=str)
    files = [
        file
        for each in locations
        for file in find_files(standard_input() if each == "-" else each, storage_options or {})
    ]
    if len(files) > 1 or files[0].name != str(locations[0]):  # One named file is just that file.
        refuse_tables(f for f in files if f.is_parquet and not (f.content or is_web(f.path)))
    files = [
        attrs.evolve(file, partition=partition) if partition else file
        for file, partition in zip(files, with_integers([file.partition for file in files]))
    ]
    return FileSource(files, path, on_error == "skip", progress)


def standard_input() -> Any:
    """Standard input, as bytes."""
    return getattr(sys.stdin, "buffer", sys.stdin)


@attrs.frozen(repr=False)
class FileSource(Source):
    """The documents in some files."""

    files: list[File]
    at: Path | None = None
    skip: bool = False
    progress: bool = False

    @override
    def parts(self) -> Iterator[Part]:
        for mount in {file.mount for file in self.files}:
            mount.refresh()
        for file in self.files:
            if file.is_parquet:
                from jsonmill.sources.files.parquet import parquet_parts

                yield from parquet_parts(file, self.at)
            else:
                yield from text_parts(file, self.at, self.skip)

    @override
    def progress_total(self) -> int | None:
        return sum(file.stat()[0] for file in self.files) if self.progress else None

    def __repr__(self) -> str:
        more = f" and {len(self.files) - 1:,} more files" if len(self.files) > 1 else ""
        return f"<documents in {self.files[0].name}{more}>"
