"""DuckDB, in bounded memory and with no use of the network."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from typing import Any

import duckdb
import pyarrow.parquet as pq

from jsonmill.sources.files.copies import copy_of_blocks
from jsonmill.sources.files.reading import FileSource
from jsonmill.sources.grouping.assembly import assembled
from jsonmill.sources.grouping.staging import Staged
from jsonmill.sources.source import Source

MEMORY_LIMIT = "900MB"
# Each thread needs buffers of its own, which cannot spill.
_MOST_THREADS = 4
_BATCH_BYTES = 1 << 22


class Database:
    """A connection, and a folder for the files that it reads and spills to."""

    def __init__(self, connection: Any, folder: str) -> None:
        self._connection, self._folder = connection, folder

    def file(self, name: str) -> str:
        """The path for a new Parquet file."""
        return os.path.join(self._folder, f"{name}.parquet")

    def add(self, view: str, staged: Staged) -> None:
        """Let queries read some rows under a name."""
        self._connection.read_parquet(staged.file).create_view(view)

    def run(self, query: str) -> Any:
        """The first row that a query gives, if any."""
        # A result that is not fetched to its end would block the connection.
        return next(iter(self._connection.execute(query).fetchall()), None)

    def write(self, name: str, query: str, *parameters: Any) -> str:
        """Write the rows of a query to a file, and give its path."""
        rows = self._connection.sql(query, params=parameters).to_arrow_reader(1 << 16)
        with pq.ParquetWriter(file := self.file(name), rows.schema) as writer:
            for batch in rows:
                writer.write_batch(batch)
        return file

    def documents(self, heads: str, items: str, children: Staged, name: str) -> Source:
        """The parents in the file `heads`, each with the texts that the query `items` gives it."""
        length = max(1, _BATCH_BYTES * children.count // children.size)
        with pq.ParquetFile(heads, pre_buffer=False) as parents:
            # One row group at a time, as a batch would run on through many.
            groups = range(parents.num_row_groups)
            tables = (parents.read_row_group(each, ["place", "text"]) for each in groups)
            batches = (batch for table in tables for batch in table.to_batches())
            blocks = assembled(batches, self._connection.sql(items).to_arrow_reader(length))
            return FileSource([copy_of_blocks(blocks, name, "documents")])


@contextlib.contextmanager
def temporary_database() -> Iterator[Database]:
    """A database that leaves nothing behind."""
    with tempfile.TemporaryDirectory(prefix="jsonmill-") as folder:
        settings = {
            "memory_limit": MEMORY_LIMIT,
            "threads": min(os.process_cpu_count() or 1, _MOST_THREADS),
            "temp_directory": os.path.join(folder, "spilled"),
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
        }
        with duckdb.connect(config=settings) as connection:  # type: ignore[arg-type]
            # In a notebook without ipywidgets the bar is off, and DuckDB refuses to set it at all.
            setting = connection.sql("SELECT current_setting('enable_progress_bar')")
            if setting.fetchall() == [(True,)]:
                connection.execute("SET enable_progress_bar = false")
            yield Database(connection, folder)
