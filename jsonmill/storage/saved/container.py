"""The bytes of a saved value: a line of JSON, then a safetensors file if there are arrays."""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from jsonmill.storage.saved.arrays import pack_arrays, view_arrays
from jsonmill.storage.saved.decoding import decode
from jsonmill.storage.saved.encoding import VERSION, Serialiser
from jsonmill.tree.errors import StorageError

FILE, DATASET = "jsonmill", "jsonmill-dataset"

_START = re.compile(rb'\{"format":"(jsonmill[a-z-]*)","version":(\d{1,9}),')
_CHECKSUM = re.compile(rb'"sha256":"([0-9a-f]{64})",')


def checksum(content: Any) -> str:
    """The SHA-256 of a buffer."""
    return hashlib.sha256(content).hexdigest()


def dumps(value: Any) -> bytes:
    """A value as bytes, with no header: for what sits inside another file."""
    serialiser = Serialiser()
    return _joined(_text(serialiser.encode(value)), serialiser.arrays)


def loads(content: bytes) -> Any:
    """The value that `dumps` was given."""
    return decode(*_split(content))


def seal(format: str, encoded: Any, arrays: Mapping[str, np.ndarray]) -> bytes:
    """The content of a file, whose header gives its format, the version and a checksum."""
    header = f'{{"format":"{format}","version":{VERSION},"sha256":"%s",'.encode()
    body = _joined(b'"value":' + _text(encoded) + b"}", arrays, len(header) - 2 + 64)
    return header % _file_checksum(VERSION, body).encode() + body


def format_of(content: bytes) -> str | None:
    """The format that the first bytes of a file name, if it is one of jsonmill's."""
    start = _START.match(content)
    return start[1].decode() if start else None


def unseal(format: str, content: bytes) -> tuple[Any, dict[str, np.ndarray], int]:
    """The JSON and the arrays that `seal` was given, and the version, after checking the header."""
    start = _START.match(content)
    if start is None:
        raise StorageError("jsonmill did not write it, or its start is damaged")
    if (found := start[1].decode()) != format:
        remedy = "; use jm.open_dataset on its folder" if found == DATASET else ""
        raise StorageError(f"its format is {found}, not {format}{remedy}")
    if not 1 <= (version := int(start[2])) <= VERSION:
        remedy = "it is newer, so upgrade jsonmill" if version > VERSION else "it is damaged"
        raise StorageError(f"its format version is {version}, not {VERSION}; {remedy}")
    stated = _CHECKSUM.match(content, start.end())
    if stated is None or stated[1].decode() != _file_checksum(
        version, memoryview(content)[stated.end() :]
    ):
        raise StorageError(
            "it is damaged or cut off, as its checksum shows; restore it from a copy"
        )
    document, arrays = _split(content)
    return document["value"], arrays, version


def _file_checksum(version: int, body: Any) -> str:
    # The version decides how the body is read, so damage to it must show too.
    state = hashlib.sha256(b"" if version == 1 else b"%d" % version)
    state.update(body)
    return state.hexdigest()


def _text(encoded: Any) -> bytes:
    return json.dumps(encoded, separators=(",", ":"), allow_nan=False).encode()


def _joined(text: bytes, arrays: Mapping[str, np.ndarray], before: int = 0) -> bytes:
    if not arrays:
        return text
    padding = b" " * (-(before + len(text) + 1) % 8)
    return b"".join([text, padding, b"\n", pack_arrays(arrays)])


def _split(content: bytes) -> tuple[Any, dict[str, np.ndarray]]:
    if (end := content.find(b"\n")) < 0:
        return json.loads(content), {}
    views = view_arrays(memoryview(content)[end + 1 :])
    return json.loads(content[:end]), {name: view.copy() for name, view in views.items()}
