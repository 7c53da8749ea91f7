"""Files of JSON and Parquet, wherever they are stored."""

from jsonmill.sources.files.locations import SHARD_SUFFIX, Damaged, File, find_files, resolve
from jsonmill.sources.files.reading import read

__all__ = ["SHARD_SUFFIX", "Damaged", "File", "find_files", "read", "resolve"]
