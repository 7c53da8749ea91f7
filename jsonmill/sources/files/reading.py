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
