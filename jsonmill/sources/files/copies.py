"""Temporary copies of what can be read only once, or only from its start."""

import hashlib
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable
from typing import IO, Any

from jsonmill.sources.files.decoding import Damaged, blocks_of, decompressed
from jsonmill.sources.files.file import PARQUET_MARK, File, check_end
from jsonmill.sources.files.mounts import Mount
from jsonmill.sources.files.names import is_web, without_query
from jsonmill.tree.errors import ReadError

# fsspec fetches a smaller file of text in one request.
_ONE_REQUEST = 1 << 20


def copy_of_stream(stream: IO[Any], name: str) -> File:
    """The rest of an open file."""
    try:
        return copy_of_blocks(blocks_of(stream), name, "stream")
    except UnicodeError as error:
        raise ReadError(f"{name}: {error}; open the file in binary mode") from None


def seekable(file: File, size: int | None) -> File:
    """A file itself, or a copy if its web server cannot send the ranges that reading needs."""
    if not is_web(file.path) or (size and size <= _ONE_REQUEST and not file.is_parquet):
        return file
    system = file.system
    if size:
        headers = getattr(system, "kwargs", {}).get("headers", {}) | {"Range": "bytes=0-0"}
        with system.open(file.path, block_size=0, headers=headers) as stream:
            if len(stream.read(2) + stream.read(2)) == 1:
                return file
    try:
        with system.open(file.path, block_size=0) as stream:
            name = os.path.basename(without_query(file.path))[-100:].lstrip(".")
            copy = copy_of_blocks(decompressed(stream, None), file.name, name or "stream")
            check_end(stream.tell(), size or 0)
    except Damaged as error:
        raise ReadError(f"{file.name}: {error.cause}") from None
    return copy


def copy_of_blocks(blocks: Iterable[Any], name: str, stored_as: str) -> File:
    """A temporary file of some bytes or text, which stays for as long as its `mount` does."""
    import fsspec

    folder, state = tempfile.mkdtemp(prefix="jsonmill-"), hashlib.sha256()
    path, start = os.path.join(folder, stored_as), b""
    try:
        with open(path, "wb") as copy:
            for block in blocks:
                data = block.encode("utf-8", "surrogatepass") if isinstance(block, str) else block
                copy.write(data)
                state.update(data)
                start = start or data[:4]
    except BaseException:
        shutil.rmtree(folder)
        raise
    weakref.finalize(mount := Mount(fsspec.filesystem("file")), _remove, folder, os.getpid())
    return File(mount, path, name, state.hexdigest(), is_parquet=start == PARQUET_MARK)


def _remove(folder: str, owner: int) -> None:
    if os.getpid() == owner:  # A forked worker must leave the copy to its parent.
        shutil.rmtree(folder, ignore_errors=True)
