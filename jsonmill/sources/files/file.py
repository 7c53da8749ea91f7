"""One file, wherever it is stored."""

import os
from collections.abc import Callable, Iterator
from typing import Any

import attrs

from jsonmill.sources.files import names
from jsonmill.sources.files.decoding import Damaged, as_utf8, decompressed
from jsonmill.sources.files.mounts import Mount
from jsonmill.sources.files.partitions import Partition
from jsonmill.sources.source import digest
from jsonmill.tree.errors import ReadError

PARQUET_MARK = b"PAR1"


@attrs.frozen(getstate_setstate=False)
class File:
    """A file on a file system of fsspec's."""

    mount: Mount
    path: str
    #: What messages call the file.
    name: str
    #: For a temporary copy, the hash of its content.
    content: str | None = None
    #: The fields that its folders give to each of its documents.
    partition: Partition = ()
    is_parquet: bool = attrs.field()

    @is_parquet.default
    def _named_as_parquet(self) -> bool:
        return names.suffix_of(self.path) in names.PARQUET

    @property
    def system(self) -> Any:
        return self.mount.system

    @property
    def compression(self) -> str | None:
        return names.compression_of(self.path)

    @property
    def named_as_lines(self) -> bool:
        return names.suffix_of(self.name) in names.LINES

    def stat(self) -> tuple[int, str]:
        """The size in bytes, or 0 if it is not known; and a fingerprint."""
        size, stamp = self.mount.stat(self.path)
        return size, digest(self.content or stamp, self.named_as_lines, self.partition)

    def open(self) -> Any:
        """A context that gives the decompressed bytes as a file."""
        from fsspec.core import OpenFile

        return OpenFile(self.system, self.path, "rb", self._checked_compression())

    def blocks(self, moved: Callable[[int], object] = int, size: int = 0) -> Iterator[bytes]:
        """The text as UTF-8, a block at a time.

        `moved` is told the position in the stored file, which must reach `size`.
        """
        compression = self._checked_compression()
        with self.system.open(self.path, "rb") as stream:
            for block in as_utf8(decompressed(stream, compression)):
                moved(stream.tell())
                yield block
            check_end(stream.tell(), size)

    def _checked_compression(self) -> str | None:
        if (compression := self.compression) == "zip":  # fsspec would read just the first member.
            raise ReadError(f"{self.name} is an archive; read 'zip://**/*.json*::{self.name}'")
        return compression

    def __reduce__(self) -> tuple[Any, ...]:
        fields = attrs.astuple(self, recurse=False)
        if self.mount.protocol != "memory":
            return File, fields
        return _carried, (os.getpid(), self.system.cat_file(self.path), *fields)


def _carried(owner: int, content: bytes, *fields: Any) -> File:
    """A file of ``memory://``, which each process has to itself, as it arrives in a worker."""
    file = File(*fields)
    if os.getpid() != owner:
        file.system.pipe_file(file.path, content)
    return file


def check_end(position: int, size: int) -> None:
    """Refuse a file that ends before the size that its store gave."""
    if position < size:
        raise Damaged(
            f"the file ends after {position:,} of {size:,} bytes; "
            "it was shortened, or its transfer failed"
        )
