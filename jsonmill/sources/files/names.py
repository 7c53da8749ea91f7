"""What the name of a file says about it."""

import os
import re

SHARD_SUFFIX = ".shard.safetensors"
LINES = {".jsonl", ".ndjson", ".jsonlines"}
PARQUET = {".parquet", ".pq"}
DOCUMENTS = {".json", ".geojson"} | LINES | PARQUET

# The count or the date that log rotation adds: a.json.1, a.json-20240102, a.json.2024-01-02T03.
_ROTATION = re.compile(r"[._-][0-9][0-9._:tz-]*$")
_PASSWORD = re.compile(r"(?<=://)[^/]*@")


def is_web(path: str) -> bool:
    """Whether a path is on a web server."""
    return path.startswith(("http://", "https://"))


def without_query(path: str) -> str:
    """A path without what follows the name in a web address."""
    return re.split("[?#]", path)[0] if is_web(path) else path


def without_secrets(url: str) -> str:
    """A URL for messages, which leaves out its signature and its password."""
    return "::".join(_PASSWORD.sub("", without_query(each)) for each in url.split("::"))


def compression_of(path: str) -> str | None:
    """What fsspec calls the compression that a name ends in, if any."""
    from fsspec.utils import infer_compression

    return infer_compression(_ROTATION.sub("", without_query(path))) or infer_compression(path)


def suffix_of(path: str) -> str:
    """The suffix of a name, without those of its compression and its rotation."""
    name = without_query(path).rpartition("/")[2].lower()
    if compression_of(name):
        name = re.sub(r"\.[a-z][a-z0-9]*(?=[^a-z]*$)", "", name)
    return os.path.splitext(_ROTATION.sub("", name))[1]


def is_hidden(name: str, folder: bool) -> bool:
    """Whether a name is hidden, or is one that Spark and Hadoop give to their own records."""
    if name.startswith("_"):
        return "=" not in name if folder else suffix_of(name) not in DOCUMENTS
    return name.startswith(".")
