"""Rows on disk: the JSON text of each, beside what DuckDB joins and sorts them by."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from jsonmill.columns.column import Column
from jsonmill.sources.grouping.ranks import Ranks
from jsonmill.sources.grouping.texts import json_texts, key_texts
from jsonmill.sources.notes import ReadNotes
from jsonmill.sources.selection import follow
from jsonmill.sources.source import Source, each_column
from jsonmill.tree.errors import PathError, ReadError
from jsonmill.tree.paths import Path

# DuckDB holds a row group for each of its threads.
_ROW_GROUP_BYTES = 1 << 24


class Staged:
    """A Parquet file of documents, with the columns below.

    ``place`` counts from 0, ``text`` is what `write` gives for the document, ``key0``, ``key1``,
    ... are its keys, and each of `ranked` gives its name to columns such as ``order_number``.
    With `spellings`, ``spelled0``, ... are the keys as JSON.
    """

    def __init__(
        self,
        source: Source,
        file: str,
        name: str,
        keys: Sequence[Path],
        ranked: dict[str, Path | None],
        write: Callable[[Column], pa.Array] = lambda column: json_texts(column.inputs()),
        spellings: bool = False,
    ) -> None:
        self.file, self.name, self.keys = file, name, keys
        self.ranks = {role: Ranks(path) for role, path in ranked.items() if path is not None}
        self.count = self.size = 0
        paths = [*keys, *(each.path for each in self.ranks.values())]
        self._notes = {path: ReadNotes() for path in paths}
        self._store(each_column(source, partial(self._batch, write, spellings)))
        if not self.count:
            raise ReadError(f"there are no {name}")
        for notes in self._notes.values():
            if notes.miss and not notes.matched:
                raise PathError(notes.miss[1])

    def _batch(self, write: Callable[[Column], pa.Array], spellings: bool, column: Column) -> Any:
        arrays = {"place": np.arange(self.count, self.count + len(column)), "text": write(column)}
        for number, path in enumerate(self.keys):
            arrays[f"key{number}"] = key_texts(keys := self._at(column, path))
            if spellings:
                arrays[f"spelled{number}"] = json_texts(keys.to_list())
        for role, ranks in self.ranks.items():
            for reading, values in ranks.read(self._at(column, ranks.path)).items():
                arrays[f"{role}_{reading}"] = pa.array(values, mask=np.isnan(values))
        self.count += len(column)
        return pa.record_batch(arrays)

    def _at(self, column: Column, path: Path) -> Column:
        found = follow(column, path, self._notes[path], f"the {self.name}")
        return column.derive([None] * len(column)) if found is None else found

    def _store(self, batches: Iterator[pa.RecordBatch]) -> None:
        if (first := next(batches, None)) is None:
            return
        held, size = [first], first.nbytes
        settings = {"compression": "lz4", "use_dictionary": False, "write_statistics": False}
        with pq.ParquetWriter(self.file, first.schema, **settings) as writer:
            for batch in batches:
                if size >= _ROW_GROUP_BYTES:
                    writer.write_table(pa.Table.from_batches(held))
                    held, size, self.size = [], 0, self.size + size
                held.append(batch)
                size += batch.nbytes
            writer.write_table(pa.Table.from_batches(held))
        self.size += size
