"""Finding and opening files, through fsspec."""

import codecs
import errno
import glob
import hashlib
import json
import os
import posixpath
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator, Mapping
from itertools import chain, takewhile
from pathlib import Path, PurePosixPath
from typing import IO, Any

import attrs

from jsonmill.columns.parsing import Broken
from jsonmill.sources.chunks import CHUNK_BYTES
from jsonmill.sources.files.partitions import Partition, partition_of
from jsonmill.sources.source import digest
from jsonmill.tree.errors import ReadError, brief
from jsonmill.tree.paths import printable

SHARD_SUFFIX = ".shard.safetensors"
_LINES = {".jsonl", ".ndjson", ".jsonlines"}
_PARQUET = {".parquet", ".pq"}
_DOCUMENTS = {".json", ".geojson"} | _LINES | _PARQUET
# What file systems call the things that change along with a file's content.
_VERSION_KEYS = ("size", "ino", "mtime", "created", "updated", "LastModified", "ETag", "etag")


class Damaged(Broken):
    """The bytes of a file cannot be decompressed or decoded beyond some point."""


@attrs.frozen
class File:
    """A file on a file system of fsspec's."""

    system: Any
    path: str
    #: What messages call the file.
    name: str
    #: For a temporary copy of a stream, the hash of its content.
    content: str | None = None
    #: The fields that its folders give to each of its documents.
    partition: Partition = ()

    @property
    def compression(self) -> str | None:
        from fsspec.utils import infer_compression

        return infer_compression(self.path)

    @property
    def named_as_lines(self) -> bool:
        return _suffix(self.name) in _LINES

    @property
    def is_parquet(self) -> bool:
        return _suffix(self.path) in _PARQUET

    def stat(self) -> tuple[int, str]:
        """The size in bytes, or 0 if it is not known; and a fingerprint."""
        info = self.system.info(self.path)
        version = [info.get(key) for key in _VERSION_KEYS]
        identity = (self.content,) if self.content else (self.system.protocol, self.path, version)
        return info["size"] or 0, digest(identity, self.named_as_lines, self.partition)

    def open(self) -> Any:
        """A context that gives the decompressed bytes as a file."""
        from fsspec.core import OpenFile

        if self.compression == "zip":  # fsspec would read the first member, and drop the others.
            raise ReadError(f"{self.name} is an archive; read 'zip://**/*.json*::{self.name}'")
        return OpenFile(self.system, self.path, "rb", self.compression)

    def blocks(self, moved: Callable[[int], object] = int) -> Iterator[bytes]:
        """The text as UTF-8, a block at a time. `moved` is told the position in the file."""
        opened = self.open()
        with opened as stream:
            blocks = _decompressed(stream) if opened.compression else blocks_of(stream)
            for block in _as_utf8(blocks):
                moved(opened.fobjects[0].tell())
                yield block


def blocks_of(stream: IO[Any]) -> Iterator[Any]:
    """The rest of an open file, a block at a time."""
    while block := stream.read(CHUNK_BYTES):
        yield block


def _decompressed(stream: Any) -> Iterator[bytes]:
    block = bytearray()
    try:
        # `read` would lose the good text that comes just before a fault.
        while piece := stream.read1(CHUNK_BYTES - len(block)):
            block += piece
            if len(block) == CHUNK_BYTES:
                yield bytes(block)
                block.clear()
    except Exception as error:  # Each decompressor has errors of its own.
        if isinstance(error, MemoryError) or getattr(error, "errno", None):
            raise
        yield bytes(block)
        raise Damaged(f"the rest of the file cannot be decompressed: {error}") from None
    yield bytes(block)


def _as_utf8(blocks: Iterator[bytes]) -> Iterator[bytes]:
    first = next(blocks, b"")
    encoding = json.detect_encoding(first)
    if encoding.startswith("utf-8"):
        yield first.removeprefix(codecs.BOM_UTF8)
        yield from blocks
        return
    try:
        for text in codecs.iterdecode(chain([first], blocks), encoding, "surrogatepass"):
            yield text.encode("utf-8", "surrogatepass")
    except UnicodeError as error:
        raise Damaged(f"the rest of the file is not {encoding} text: {error}") from None


def resolve(url: str, storage_options: Mapping[str, Any]) -> tuple[Any, str]:
    """The file system of a path or a URL, and the path on it."""
    import fsspec

    try:
        return fsspec.url_to_fs(url, **storage_options)
    except ValueError as error:  # Such as a mistyped protocol. The URL may hold a password.
        raise ReadError(f"cannot open the URL: {printable(str(error))}") from error


def find_files(source: Any, storage_options: Mapping[str, Any]) -> list[File]:
    """The files that a path, a glob, a folder, a URL or an open file stands for, in order."""
    if hasattr(source, "read"):
        name = getattr(source, "name", None)
        return [_spool(source, printable(name) if isinstance(name, str) else "<stream>")]
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"expected a path, a list of paths or an open file, not {brief(source)}")
    import fsspec

    name = os.fsdecode(source)
    if not name or (name.lstrip().startswith(("{", '["', "[{")) and not os.path.exists(name)):
        raise ReadError(f"expected a path, not {brief(name)}; for JSON text, use io.StringIO(text)")
    if os.path.exists(name):
        # A pipe gives its bytes only once, and a descriptor means something else in a worker.
        ordinary = os.path.isfile(name) or os.path.isdir(name)
        if not ordinary or name.startswith(("/dev/stdin", "/dev/fd/")):
            with open(name, "rb") as pipe:
                return [_spool(pipe, printable(name))]
        system, path = fsspec.filesystem("file"), Path(name).absolute().as_posix()
    else:
        system, path = resolve(name, storage_options)
    if glob.has_magic(path) and not system.exists(path):
        found = system.glob(path, detail=True)
        # As in a shell, a wildcard passes over hidden files.
        hidden = PurePosixPath(path).name.startswith(".")
        paths = [p for p in sorted(found) if hidden or not PurePosixPath(p).name.startswith(".")]
        paths = list(
            dict.fromkeys(chain.from_iterable(_within(system, p, found[p]) for p in paths))
        )
        if not paths:
            raise FileNotFoundError(errno.ENOENT, "No file matches", name)
        named = "/".join(takewhile(lambda step: not glob.has_magic(step), path.split("/")))
    elif (info := system.info(path))["type"] == "directory":
        if not (paths := _within(system, path, info)):
            raise ReadError(
                f"the folder {printable(name)} holds no .json, .jsonl, .ndjson or .parquet file; "
                "choose files of other names with a glob"
            )
        named = path
    else:
        return [File(system, path, printable(name))]
    return [File(system, p, printable(p), partition=partition_of(p[len(named) :])) for p in paths]


def _within(system: Any, path: str, info: Mapping[str, Any]) -> list[str]:
    if not (system.isdir(path) if info.get("islink") else info["type"] == "directory"):
        return [path]
    found = sorted(system.find(path))
    # The manifest of a data set is JSON, but no document.
    stored = {posixpath.dirname(each) for each in found if each.endswith(SHARD_SUFFIX)}
    if path.rstrip("/") in stored:
        raise ReadError(
            f"{printable(path)} is a data set, whose documents are extracted already; "
            "open it with jm.open_dataset, or give the files that it was made from"
        )
    found = [each for each in found if posixpath.dirname(each) not in stored]
    return [each for each in found if _holds_documents(each[len(path) :])]


def _holds_documents(relative: str) -> bool:
    *folders, name = relative.split("/")
    # Spark and Delta Lake keep their own records in folders such as _delta_log.
    hidden = name.startswith(".") or any(folder.startswith((".", "_")) for folder in folders)
    return not hidden and _suffix(name) in _DOCUMENTS


def _suffix(name: str) -> str:
    """The suffix of a name, without that of its compression."""
    from fsspec.utils import infer_compression

    stem, suffix = os.path.splitext(name.lower())
    return os.path.splitext(stem)[1] if infer_compression(name) else suffix


def _spool(stream: IO[Any], name: str) -> File:
    import fsspec

    folder, state = tempfile.mkdtemp(prefix="jsonmill-"), hashlib.sha256()
    path, start = os.path.join(folder, "stream"), b""
    try:
        with open(path, "wb") as copy:
            for block in blocks_of(stream):
                data = block.encode("utf-8", "surrogatepass") if isinstance(block, str) else block
                copy.write(data)
                state.update(data)
                start = start or data[:4]
    except BaseException as error:
        shutil.rmtree(folder)
        if isinstance(error, UnicodeError):
            raise ReadError(f"{name}: {error}; open the file in binary mode") from None
        raise
    if start == b"PAR1":
        os.rename(path, path := f"{path}.parquet")
    file = File(fsspec.filesystem("file"), path, name, state.hexdigest())
    weakref.finalize(file, _remove, folder, os.getpid())
    return file


def _remove(folder: str, owner: int) -> None:
    if os.getpid() == owner:  # A forked worker must leave the copy to its parent.
        shutil.rmtree(folder, ignore_errors=True)
