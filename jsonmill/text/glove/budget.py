"""A memory budget, and shelves that keep arrays on disk while there is one."""

import contextlib
import ctypes
import math
import mmap
import os
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator
from typing import IO

import attrs
import numpy as np

from jsonmill.tree.errors import LimitError, brief

# Kept back for a piece of text, its words, and the other buffers of a fixed size.
_RESERVE = 12_000_000
_SIZE = re.compile(r"(\d+(?:\.\d+)?) ?(?:([KMGT])(I?))?B?")


def parse_size(size: float | str | None) -> float:
    """A number of bytes. No size is no limit.

    >>> parse_size("200MB"), parse_size("1.5 GiB"), parse_size(None)
    (200000000.0, 1610612736.0, inf)
    """
    if size is None:
        return math.inf
    if not isinstance(size, str) and size > 0:
        return float(size)
    match = _SIZE.fullmatch(str(size).strip().upper())
    if match is None:
        raise ValueError(f"memory is a number of bytes or a size such as 200MB, not {brief(size)}")
    return float(match[1]) * (1024 if match[3] else 1000) ** " KMGT".index(match[2] or " ")


class Shelf:
    """A growing list of flat, read-only arrays: in memory, or in a file and mapped while in use."""

    def __init__(self, file: IO[bytes] | None) -> None:
        self._file = file
        self._entries: list[np.ndarray | tuple[int, np.dtype, int]] = []

    def add(self, array: np.ndarray) -> int:
        """Take over an array, and give its position."""
        if self._file is None or not len(array):
            array.flags.writeable = False
            self._entries.append(array)
        else:
            start = self._file.seek(-self._file.tell() % 16, os.SEEK_CUR)
            self._file.write(array.view(np.uint8).data)
            self._file.flush()
            self._entries.append((start, array.dtype, len(array)))
        return len(self) - 1

    def extend(self, arrays: Iterable[np.ndarray]) -> list[int]:
        """`add` several arrays."""
        return [self.add(array) for array in arrays]

    def clear(self) -> None:
        """Forget the arrays."""
        self._entries.clear()

    def __getitem__(self, position: int) -> np.ndarray:
        entry = self._entries[position]
        if isinstance(entry, np.ndarray):
            return entry
        assert self._file is not None
        start, dtype, count = entry
        # Mapped pages count as resident, so each array has a map that goes when the array does.
        skip = start % mmap.ALLOCATIONGRANULARITY
        size = skip + count * dtype.itemsize
        pages = mmap.mmap(self._file.fileno(), size, access=mmap.ACCESS_READ, offset=start - skip)
        return np.frombuffer(pages, dtype, count, skip)

    def __iter__(self) -> Iterator[np.ndarray]:
        return map(self.__getitem__, range(len(self)))

    def __len__(self) -> int:
        return len(self._entries)


@attrs.frozen
class MemoryBudget:
    """The bytes that a run may use, and the folder for what does not fit."""

    limit: float = attrs.field(default=None, converter=parse_size)
    folder: str | os.PathLike[str] | None = None

    def spare(self, needed: float, purpose: str, remedy: str = "") -> float:
        """What is left beside `needed` bytes. Raises a `LimitError` if they do not fit."""
        needed += _RESERVE
        if needed > self.limit:
            raise LimitError(
                f"{purpose} needs at least {math.ceil(needed / 1e6)} MB, but the memory budget is "
                f"{self.limit / 1e6:g} MB; raise the budget{remedy and ', '}{remedy}"
            )
        return self.limit - needed

    def release(self) -> None:
        """Hand freed memory back to the system, which glibc would otherwise keep for later."""
        if self.limit < math.inf and sys.platform == "linux":
            getattr(ctypes.CDLL(None), "malloc_trim", int)(0)

    @contextlib.contextmanager
    def shelf(self) -> Iterator[Shelf]:
        """An empty shelf. Its file has no name, so that even a killed run leaves nothing behind."""
        with contextlib.ExitStack() as stack:
            if self.limit < math.inf:
                shelf = Shelf(stack.enter_context(tempfile.TemporaryFile(dir=self.folder)))
            else:
                shelf = Shelf(None)
            stack.callback(shelf.clear)
            yield shelf
