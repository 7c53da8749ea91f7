"""File systems, with what is open and cached in them."""

import copy
import gzip
import os
import tarfile
import threading
import zipfile
import zlib
from collections.abc import Mapping
from typing import Any

from jsonmill.sources.files.names import without_secrets
from jsonmill.sources.source import digest, unique_stamp
from jsonmill.tree.errors import ReadError
from jsonmill.tree.paths import printable

# What file systems call the things that change along with a file's content.
_VERSION_KEYS = (
    *("mtime", "created", "updated", "modify", "modificationTime"),
    *("LastModified", "Last-Modified", "last_modified"),
    *("ETag", "etag", "generation", "Content-MD5", "Digest", "CRC", "sha", "blob_id"),
)


def resolve(url: str, storage_options: Mapping[str, Any]) -> tuple[Any, str]:
    """The file system of a path or a URL, and the path on it."""
    import fsspec

    try:
        system, path = fsspec.url_to_fs(url, **storage_options)
        if system.protocol == "tar":
            _check_end(system.tar)
    except (tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError) as error:
        name = printable(without_secrets(url))
        raise ReadError(f"the archive of {name} is damaged: {error}") from None
    except ValueError as error:  # Such as a mistyped protocol. The URL may hold a password.
        raise ReadError(f"cannot open the URL: {printable(str(error))}") from error
    return system, path


def _check_end(archive: Any) -> None:
    """`tarfile` takes a damaged header for the end, and stops short of gzip's checksum."""
    archive.fileobj.seek(archive.offset)
    if any(archive.fileobj.read(tarfile.BLOCKSIZE)):
        raise tarfile.HeaderError("the header of a member cannot be read")
    while archive.fileobj.read(1 << 20):
        pass


class Mount:
    """A file system that each process and thread opens for itself.

    An archive has one position in its file and a remote store has one connection, so two readers
    that shared either would get each other's bytes.
    """

    def __init__(self, system: Any) -> None:
        # A forked worker keeps its parent's too: to drop that would close the parent's connection.
        self._first, self._opened = system, {_reader(): system}
        self.protocol, self._archive_stamp = system.protocol, _archive_stamp(system)

    @property
    def system(self) -> Any:
        """The file system, for this thread alone."""
        if (reader := _reader()) not in self._opened:
            self._opened[reader] = copy.copy(self._first)  # fsspec builds it from its arguments.
        return self._opened[reader]

    def refresh(self) -> None:
        """Forget what was learned about the files, as they may have changed since."""
        self.system.invalidate_cache()
        self.system.dircache.clear()
        if (now := _archive_stamp(self.system)) != self._archive_stamp:
            self._archive_stamp, self._opened = now, {}

    def stat(self, path: str) -> tuple[int, str]:
        """A file's size, or 0 if it is not known; and a text that changes whenever it may have."""
        size, stamp = _stat(self.system, path)
        return size, digest(stamp, self._archive_stamp)

    def __reduce__(self) -> tuple[Any, ...]:
        return Mount, (self._first,)


def _reader() -> tuple[int, int]:
    return os.getpid(), threading.get_ident()


def _stat(system: Any, path: str) -> tuple[int, str]:
    if system.protocol == ("file", "local"):
        # A copy can keep the time of modification, but not that of the last change.
        status = os.stat(path)
        return status.st_size, digest(path, status[:7], status.st_mtime_ns, status.st_ctime_ns)
    info = system.info(path)
    size, version = info["size"] or 0, [info.get(key) for key in _VERSION_KEYS]
    if all(each is None for each in version):
        return size, unique_stamp()
    return size, digest(system.protocol, getattr(system, "host", None), path, size, version)


def _archive_stamp(system: Any) -> str | None:
    """The stamp of the file that holds an archive, whose members' own times prove nothing."""
    opened: Any = getattr(system, "of", None)
    if not hasattr(opened, "fs") or not hasattr(opened, "path"):
        return None
    return _stat(opened.fs, opened.path)[1]
