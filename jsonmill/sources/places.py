"""Files and folders on fsspec's file systems, written whole or not at all."""

import contextlib
import errno
import os
import posixpath
import secrets
import shutil
from collections.abc import Mapping
from typing import Any

import attrs

from jsonmill.sources.files import resolve
from jsonmill.tree.errors import StorageError, brief
from jsonmill.tree.paths import printable

#: The names of files that are still being written.
TEMPORARY = r"\.jsonmill-[0-9a-f]{16}\.tmp"


@attrs.frozen
class Place:
    """A path on a file system."""

    system: Any
    path: str

    @classmethod
    def of(cls, path: Any, storage_options: Mapping[str, Any] | None) -> Place:
        """The place that a path or a URL names."""
        if not isinstance(path, str | os.PathLike) or path == "":
            raise TypeError(f"expected a path or a URL, not {brief(path)}")
        return cls(*resolve(os.fsdecode(path), storage_options or {}))

    def __truediv__(self, name: str) -> Place:
        return Place(self.system, posixpath.join(self.path, name))

    def __str__(self) -> str:
        return printable(self.path)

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
        return self.system.cat_file(self.path)

    def write(self, content: bytes) -> None:
        """Replace a file in one step. Until then, what was there stays as it is."""
        target = os.path.realpath(self.path).replace(os.sep, "/") if self.is_local else self.path
        if self.is_local and os.path.exists(target) and not os.path.isfile(target):
            raise StorageError(f"cannot write {self}: it is a folder or a device; name a file")
        name = f".jsonmill-{secrets.token_hex(8)}.tmp"
        temporary = posixpath.join(posixpath.dirname(target), name)
        try:
            if self.is_local:
                _write_locally(content, temporary, target)
            else:
                self.system.pipe_file(temporary, content)
                self.system.mv(temporary, target)
        except BaseException as error:
            with contextlib.suppress(OSError):
                self.system.rm_file(temporary)
            if isinstance(error, OSError) and error.errno in errno.errorcode:
                raise OSError(error.errno, error.strerror, self.path) from None
            raise


def _write_locally(content: bytes, temporary: str, target: str) -> None:
    with open(temporary, "xb") as file:
        if os.path.exists(target):  # A private file stays private.
            shutil.copymode(target, temporary)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    os.replace(temporary, target)
