"""Files of JSON and Parquet, wherever they are stored."""

from jsonmill.sources.files.decoding import Damaged
from jsonmill.sources.files.file import File
from jsonmill.sources.files.finding import find_files
from jsonmill.sources.files.mounts import Mount, resolve
from jsonmill.sources.files.names import SHARD_SUFFIX
from jsonmill.sources.files.reading import read

__all__ = ["SHARD_SUFFIX", "Damaged", "File", "Mount", "find_files", "read", "resolve"]
