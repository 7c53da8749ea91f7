"""Tables whose current files are named by a log: Delta Lake, Hudi and Iceberg."""

import posixpath
from collections.abc import Iterable

from jsonmill.sources.files.file import File
from jsonmill.tree.errors import ReadError
from jsonmill.tree.paths import printable

# What marks the folder of each kind of table, and how to get its current rows.
_TABLES = {
    "Delta Lake": ("_delta_log", "deltalake.DeltaTable(path).to_pyarrow_dataset()"),
    "Hudi": (".hoodie", "the Arrow batches that the hudi package reads"),
    "Iceberg": ("metadata", "table.scan().to_arrow() from pyiceberg"),
}


def refuse_tables(files: Iterable[File]) -> None:
    """Refuse the Parquet files of a table with a log, as they hold its deleted rows too."""
    seen = set()
    for file in files:
        folder = file.path
        while folder != (folder := posixpath.dirname(folder)):
            if (key := (type(file.system), folder)) in seen:
                break
            seen.add(key)
            for name, (mark, remedy) in _TABLES.items():
                if _is_marked(file, posixpath.join(folder, mark), name):
                    raise ReadError(
                        f"{printable(folder)} is a table of {name}, and only its log says which "
                        f"rows are current; pass {remedy} as the documents"
                    )


def _is_marked(file: File, path: str, name: str) -> bool:
    system = file.system
    try:
        if not system.isdir(path):
            return False
        return name != "Iceberg" or any(".metadata.json" in p for p in system.ls(path, False))
    except OSError, ValueError:  # What is above the files that were asked for may be forbidden.
        return False
