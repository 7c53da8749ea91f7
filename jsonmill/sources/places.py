"""Files and folders on fsspec's file systems, written whole or not at all."""

import contextlib
import errno
import glob
import os
import posixpath
import secrets
import shutil
from collections.abc import Iterator, Mapping
from typing import Any

from jsonmill.sources.files import Mount, resolve
from jsonmill.tree.errors import StorageError, brief
from jsonmill.tree.paths import printable

#: The names of files that are still being written.
TEMPORARY = r"\.jsonmill-[0-9a-f]{16}\.tmp"


class Place:
    """A path on a file system. It is taken as it is written, never as a pattern."""

    def __init__(self, system: Any, path: str) -> None:
        self._mount, self.path = Mount(system), path

    @classmethod
    def of(cls, path: Any, storage_options: Mapping[str, Any] | None) -> Place:
        """The place that a path or a URL names."""
        if not isinstance(path, str | os.PathLike) or path == "":
            raise TypeError(f"expected a path or a URL, not {brief(path)}")
        return cls(*resolve(os.fsdecode(path), storage_options or {}))

    @property
    def system(self) -> Any:
        """The file system. A forked worker gets its own, as connections cannot be shared."""
        return self._mount.system

    def __truediv__(self, name: str) -> Place:
        path, mark, query = self.path.partition("?") if self.is_web else (self.path, "", "")
        return Place(self.system, posixpath.join(path, name) + mark + query)

    def __str__(self) -> str:
        return printable(self.path.partition("?")[0] if self.is_web else self.path)

    @property
    def is_web(self) -> bool:
        """Whether it is on a web server, which lists no folders and takes no files."""
        return "http" in self.system.protocol

    @property
    def is_in_memory(self) -> bool:
        """Whether it is in this process's memory, which no other process sees."""
        return self.system.protocol == "memory"

    @property
    def is_local(self) -> bool:
        from fsspec.implementations.local import LocalFileSystem

        return isinstance(self.system, LocalFileSystem)

    def sizes(self) -> dict[str, int]:
        """The size of everything in a folder, by name."""
        self.system.invalidate_cache(self.path)
        entries = self.system.ls(self.path, detail=True)
        return {posixpath.basename(entry["name"].rstrip("/")): entry["size"] for entry in entries}

    def read(self) -> bytes:
        """The content of a file."""
        try:
            return self.system.cat_file(self.path)
        except OSError, MemoryError:
            raise
        except Exception as error:  # Each remote file system has errors of its own.
            raise OSError(f"cannot read {self}: {printable(str(error))}") from error

    def write(self, content: bytes) -> None:
        """Replace a file in one step. Until then, what was there stays as it is."""
        with self.replacing() as draft:
            draft.system.pipe_file(draft.path, content)

    @contextlib.contextmanager
    def replacing(self) -> Iterator[Place]:
        """A draft to write, which takes this file's place in one step if the block succeeds."""
        with self._drafting() as (draft, target):
            if not self.is_local:
                yield Place(self.system, draft)
                _move(self.system, draft, target)
                return
            # A private file stays private.
            mode = 0o600 if (existed := os.path.exists(target)) else 0o666
            with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as file:
                yield Place(self.system, draft)
                os.fsync(file.fileno())
            if existed:
                shutil.copymode(target, draft)
            os.replace(draft, target)

    def check_writable(self) -> None:
        """Raise now what `write` would, and change nothing."""
        try:
            with self._drafting() as (draft, _):
                self.system.pipe_file(draft, b"")
        except FileNotFoundError:
            raise StorageError(f"cannot write {self}: its folder is missing") from None
        except OSError as error:
            raise StorageError(f"cannot write {self}: {error.strerror or error}") from None

    @contextlib.contextmanager
    def _drafting(self) -> Iterator[tuple[str, str]]:
        """A temporary path, which is removed afterwards, and the path that links lead to."""
        if self.is_web:
            raise StorageError(f"cannot write {self}: files on a web server can only be read")
        target = os.path.realpath(self.path).replace(os.sep, "/") if self.is_local else self.path
        if self.is_local and os.path.exists(self.path) and not os.path.isfile(self.path):
            raise StorageError(f"cannot write {self}: it is a folder or a device, not a plain file")
        draft = posixpath.join(posixpath.dirname(target), f".jsonmill-{secrets.token_hex(8)}.tmp")
        try:
            yield draft, target
        except OSError as error:
            if error.errno not in errno.errorcode:
                raise
            raise OSError(error.errno, error.strerror, self.path) from None
        except NotImplementedError:
            raise StorageError(f"cannot write {self}: its file system can only be read") from None
        finally:
            with contextlib.suppress(OSError, NotImplementedError):
                self.system.rm_file(draft)


def _move(system: Any, source: str, target: str) -> None:
    # Where a store cannot rename, `mv` copies and removes, and takes both paths for patterns.
    if glob.has_magic(target):
        with contextlib.suppress(NotImplementedError):
            system.cp_file(source, target)
            return
    system.mv(source, target)
