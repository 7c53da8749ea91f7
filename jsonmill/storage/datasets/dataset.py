"""A data set on disk, which is indexed like a node."""

import contextlib
import functools
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from jsonmill.extractors import Extractor
from jsonmill.extractors.marking import copy_marks
from jsonmill.nodes import Node, extractempty
from jsonmill.nodes.base import Observations
from jsonmill.nodes.offsets import from_lengths
from jsonmill.nodes.selection import as_rows
from jsonmill.sources.places import Place
from jsonmill.storage.datasets.folder import MANIFEST, Shard, is_dataset, is_ours
from jsonmill.storage.datasets.shards import Shards
from jsonmill.storage.saved.arrays import view_arrays
from jsonmill.storage.saved.container import DATASET, loads, unseal
from jsonmill.storage.saved.decoding import decode, reading
from jsonmill.tree.errors import StorageError


def open_dataset(
    path: str | os.PathLike[str], *, storage_options: Mapping[str, Any] | None = None
) -> Dataset:
    """Open what `write_dataset` wrote, without reading its shards yet.

    A missing or cut-off shard raises a `StorageError` here, and an altered one when it is first
    read. Remote shards are copied to a temporary folder as they are needed.
    """
    return Dataset(Place.of(path, storage_options))


class Dataset:
    """Extracted documents in memory-mapped shards; see `write_dataset` and `open_dataset`.

    ``data[i]``, ``data[i:j]``, ``data[positions]`` and ``data[mask]`` give a node in memory.

    Attributes
    ----------
    label : str or None
        The path that `labels` were read from.
    """

    def __init__(self, folder: Place) -> None:
        # A web server lists no folders, so there a shard's size is checked when it is read.
        sizes = {} if folder.is_web else folder.sizes()
        if not (is_dataset(folder) if folder.is_web else MANIFEST in sizes):
            raise StorageError(_absence(folder, sizes))
        content = (folder / MANIFEST).read()
        with reading(folder.path):
            manifest, _, self._version = unseal(DATASET, content)
            shards = list(map(Shard.of, manifest["shards"]))
            for shard in () if folder.is_web else shards:
                shard.check_size(sizes.get(shard.file))
            self._arrays = _constants(folder, manifest["constants"])
            empty = decode(manifest["empty"], self._arrays, self._version)
            self._shards = Shards(folder, shards, empty)
            self._starts = from_lengths(np.array([shard.documents for shard in shards], np.int64))
            self._extractor = manifest["extractor"]
            self.label: str | None = manifest["label"]
        if self._version == 1:
            # Its nodes were stored without marks, which the extractor has if its classes are here.
            with contextlib.suppress(StorageError):
                copy_marks(self.extractor(extractempty), empty)

    @functools.cached_property
    def extractor(self) -> Extractor:
        """The extractor that made the data. Only this needs classes of your own to be defined."""
        with reading(self._shards.folder.path):
            return decode(self._extractor, self._arrays, self._version)

    @functools.cached_property
    def labels(self) -> list[Any] | None:
        """The label of each document, or None where it has none. None without `label`."""
        if self.label is None:
            return None
        labels: list[Any] = []
        texts: dict[str, str] = {}  # One object for each class, not one for each document.
        for content in self._each("labels"):
            with reading(self._shards.folder.path):
                found = loads(content.tobytes())
            labels += [texts.setdefault(y, y) if type(y) is str else y for y in found]
        return labels

    @functools.cached_property
    def instance_counts(self) -> np.ndarray:
        """For each document, the number of instances in its bags, at every depth."""
        return np.concatenate([np.empty(0, np.int64), *map(np.copy, self._each("instances"))])

    def verify(self) -> None:
        """Check now every shard that has not been read yet."""
        for _ in self._each("instances"):
            pass

    def _each(self, name: str) -> Iterator[np.ndarray]:
        return (self._shards.arrays(number)[name] for number in range(len(self._starts) - 1))

    def __len__(self) -> int:
        return int(self._starts[-1])

    def __getitem__(self, index: Any) -> Node:
        rows, starts = as_rows(index, len(self)), self._starts
        if isinstance(rows, slice):
            inside = starts[
                starts.searchsorted(rows.start, "right") : starts.searchsorted(rows.stop)
            ]
            cuts = np.unique([rows.start, *inside, rows.stop])
            first, last = cuts[:-1], cuts[1:]
        else:
            first, last = rows, rows + 1
        if not len(first):
            return self._shards.empty[:0]
        runs = np.empty((len(first), 3), np.int64)
        runs[:, 0] = numbers = starts.searchsorted(first, "right") - 1
        runs[:, 1], runs[:, 2] = first - starts[numbers], last - starts[numbers]
        return self._shards.read(runs)

    def __getitems__(self, positions: Sequence[int]) -> Observations:
        return Observations(self[positions])

    def __iter__(self) -> Iterator[Node]:
        return (self[row] for row in range(len(self)))

    def __repr__(self) -> str:
        count = len(self._starts) - 1
        return (
            f"<data set of {len(self):,} documents in {count:,} shard{'s' * (count != 1)} "
            f"at {self._shards.folder}>"
        )


def _constants(folder: Place, entry: dict[str, Any] | None) -> dict[str, np.ndarray]:
    """The arrays that the manifest names, such as pretrained word vectors."""
    if entry is None:
        return {}
    shard = Shard.of(entry)
    shard.check_content(content := (folder / shard.file).read())
    return {name: view.copy() for name, view in view_arrays(content).items()}


def _absence(folder: Place, sizes: Mapping[str, int]) -> str:
    if folder.is_web:
        return f"{folder} is not a data set: its web server gives no {MANIFEST} there"
    if folder.system.isfile(folder.path):
        return (
            f"{folder} is a file, but a data set is a folder; for what jm.save wrote, use jm.load"
        )
    if any(map(is_ours, sizes)):
        return f"the data set at {folder} is unfinished; write it again, which resumes it"
    return f"{folder} is not a data set: it has no {MANIFEST}"
