"""The shards of an open data set, each mapped and checked when it is first read."""

import functools
import mmap
import os
import shutil
import sys
import tempfile
import weakref
from typing import TYPE_CHECKING, Any

import numpy as np

from jsonmill.nodes import Node, catobs
from jsonmill.sources.places import Place
from jsonmill.storage.datasets import layout
from jsonmill.storage.datasets.folder import Shard
from jsonmill.storage.saved.arrays import view_arrays
from jsonmill.storage.saved.decoding import reading

if TYPE_CHECKING:
    from jsonmill.storage.datasets.gathering import Addresses

# Linux gives a process 65,530 mappings.
_MOST_MAPPED = 30_000
# A mapping would keep a descriptor open, and a process often has only 1,024 of them.
_UNTRACKED: dict[str, Any] = {} if sys.platform == "win32" else {"trackfd": False}


class _Mapped:
    """The shards that are in memory now. They stay there as long as this object lives."""

    def __init__(self, count: int) -> None:
        self.contents: dict[int, np.ndarray] = {}
        self.tables: dict[int, Addresses] = {}
        #: For each shard the key of its table, or 0 before it is mapped.
        self.kinds = np.zeros(count, np.int64)


class Shards:
    """Reads runs of documents from the shards in a folder."""

    def __init__(self, folder: Place, shards: list[Shard], empty: Node) -> None:
        self.folder, self.shards, self.empty = folder, shards, empty
        self._checked: set[int] = set()
        self._copies = None if folder.is_local else tempfile.mkdtemp(prefix="jsonmill-")
        if self._copies is not None:
            weakref.finalize(self, _remove, self._copies, os.getpid())

    @functools.cached_property
    def _mapped(self) -> _Mapped:
        return _Mapped(len(self.shards))

    def __getstate__(self) -> dict[str, Any]:
        if self.folder.is_in_memory:  # The process that gets this can reach only the copies.
            for shard in self.shards:
                self._local_path(shard)
        return {name: value for name, value in vars(self).items() if name != "_mapped"}

    def arrays(self, number: int) -> dict[str, np.ndarray]:
        """The arrays of a shard, on a new mapping."""
        return view_arrays(self._open(number))

    def read(self, runs: np.ndarray) -> Node:
        """The documents in runs, each of which is a shard's number, a start and a stop."""
        from jsonmill.storage.datasets.gathering import Stretches

        if len(self._mapped.contents) > _MOST_MAPPED:
            self._mapped = _Mapped(len(self.shards))
        mapped, numbers, lengths = self._mapped, runs[:, 0], runs[:, 2] - runs[:, 1]
        if not (kinds := mapped.kinds[numbers]).all():
            for number in np.unique(numbers[kinds == 0]).tolist():
                self._map(number, mapped)
            kinds = mapped.kinds[numbers]

        def gather(kind: int, chosen: Any) -> Node:
            span = Stretches(runs[chosen], int(lengths[chosen].sum()))
            return layout.assemble(self.empty, mapped.tables[kind], span)

        if (kinds == kinds[0]).all():
            return gather(kinds[0], slice(None))
        # Only some shards have weights or metadata, or their dtypes differ.
        joined = catobs([gather(kind, kinds == kind) for kind in np.unique(kinds)])
        return joined[kinds.repeat(lengths).argsort(kind="stable").argsort()]

    def _map(self, number: int, mapped: _Mapped) -> None:
        from jsonmill.storage.datasets.gathering import Addresses

        # With `setdefault`, no thread frees what another one is reading.
        arrays = view_arrays(mapped.contents.setdefault(number, self._open(number)))
        kind = hash(frozenset((name, a.dtype.str, a.shape[1:]) for name, a in arrays.items())) | 1
        if kind not in mapped.tables:
            mapped.tables.setdefault(kind, Addresses(arrays, len(self.shards)))
        mapped.tables[kind].note(number, arrays)
        mapped.kinds[number] = kind

    def _open(self, number: int) -> np.ndarray:
        shard = self.shards[number]
        try:
            path = self._local_path(shard)
            size = os.path.getsize(path)
        except FileNotFoundError:
            size = None
        with reading(self.folder.path):
            shard.check_size(size)
        content = _map_file(path)
        if number not in self._checked:
            with reading(self.folder.path):
                shard.check_content(content)
                layout.check(self.empty, view_arrays(content), shard.documents)
            self._checked.add(number)
        return content

    def _local_path(self, shard: Shard) -> str:
        if self._copies is None:
            return (self.folder / shard.file).path
        os.makedirs(self._copies, 0o700, exist_ok=True)  # A pickled copy may outlive its origin.
        copy = Place.of(self._copies, None) / shard.file
        if not os.path.exists(copy.path):
            content = (self.folder / shard.file).read()
            with reading(self.folder.path):  # A bad transfer is not kept, so it can be tried again.
                shard.check_size(len(content))
                shard.check_content(content)
            copy.write(content)
        return copy.path


def _map_file(path: str) -> np.ndarray:
    with open(path, "rb") as file:
        pages = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ, **_UNTRACKED)
    return np.frombuffer(pages, np.uint8)


def _remove(folder: str, owner: int) -> None:
    if os.getpid() == owner:  # A forked worker must leave the copies to its parent.
        shutil.rmtree(folder, ignore_errors=True)
