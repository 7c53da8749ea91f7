"""Which of the files in a folder hold documents."""

import mimetypes
import re
import warnings

import attrs

from jsonmill.columns.parsing import Broken
from jsonmill.sources.files.file import PARQUET_MARK, File
from jsonmill.sources.files.listing import Entry, Listing
from jsonmill.sources.files.mounts import Mount
from jsonmill.sources.files.names import (
    DOCUMENTS,
    SHARD_SUFFIX,
    compression_of,
    suffix_of,
    without_secrets,
)
from jsonmill.sources.files.text.layouts import SAVED
from jsonmill.tree.errors import ReadError, SkippedWarning
from jsonmill.tree.paths import printable

_OBJECTS = re.compile(rb'[\s\x1e]*(?:\[\s*)?\{\s*["}]')
# JSON, Parquet, Avro, ORC, Arrow, and anything compressed or packed.
_DATA = re.compile(
    rb'\s*(?:\x1e|\{\s*["}]|\[\s*[\[{"\d-])|PAR1|Obj\x01|ORC|ARROW1'
    rb"|\x1f\x8b|BZh|\xfd7zXZ|\x28\xb5\x2f\xfd|.{257}ustar",
    re.DOTALL,
)
_NAMES_SHOWN = 3


def file_at(mount: Mount, path: str) -> File:
    """A file that was found by listing."""
    return File(mount, path, printable(without_secrets(path)))


def documents_in(mount: Mount, listing: Listing, top: str, left_out: list[str]) -> list[File]:
    """The files of documents at any depth, sorted. Others that seem to be data go in `left_out`."""
    entries: list[Entry] = []
    for folder in listing.folders(top):
        # The manifest of a data set is JSON, but no document.
        if not any(each.path.endswith(SHARD_SUFFIX) for each in listing.entries(folder)):
            entries += listing.entries(folder)
        elif folder == top:
            raise ReadError(
                f"{printable(top)} is a data set, whose documents are extracted already; "
                "open it with jm.open_dataset, or give the files that it was made from"
            )
    files = []
    for entry in sorted(each for each in entries if not each.is_hidden):
        file, suffix = file_at(mount, entry.path), suffix_of(entry.path)
        if entry.is_folder:
            left_out += [file.name] if entry.is_link else []
        elif suffix in DOCUMENTS:
            files.append(file)
        elif (start := _start(file, entry)) is None:
            left_out.append(file.name)
        elif not suffix and (start.startswith(PARQUET_MARK) or _OBJECTS.match(start)):
            files.append(attrs.evolve(file, is_parquet=start.startswith(PARQUET_MARK)))
        elif _DATA.match(start) or (start.strip() and not suffix and not entry.name.isupper()):
            left_out.append(file.name)
    return files


def _start(file: File, entry: Entry) -> bytes | None:
    """The first bytes of what might be documents; None if they cannot be read."""
    media = (mimetypes.guess_file_type(entry.name)[0] or "").partition("/")[0]
    if media in ("image", "audio", "video") or suffix_of(entry.name) == ".ipynb":
        return b""
    # A pipe has no size, and to open it would block.
    if entry.size == 0 and not compression_of(entry.name):
        return b""
    try:
        start = next(file.blocks(), b"")[:4096]
    except OSError, Broken, ReadError:
        return None
    return b"" if SAVED.match(start) else start


def shown(names: list[str]) -> str:
    """A few names, and the number of the others."""
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more


def warn_of(left_out: list[str]) -> None:
    """Name what a folder holds, and was not read."""
    if left_out:
        warnings.warn(
            f"did not read {shown(left_out)}, which may hold data: a folder stands for its JSON "
            "and Parquet files, without linked folders; name the others, or choose with a glob",
            SkippedWarning,
            stacklevel=4,
        )
