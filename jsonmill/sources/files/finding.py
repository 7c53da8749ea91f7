"""The files that a path, a glob, a folder, a URL or an open file stands for."""

import errno
import glob
import os
from collections.abc import Mapping
from itertools import takewhile
from pathlib import Path
from typing import Any

import attrs

from jsonmill.sources.files.copies import copy_of_stream, seekable
from jsonmill.sources.files.decoding import cause_of
from jsonmill.sources.files.file import File
from jsonmill.sources.files.folders import documents_in, file_at, shown, warn_of
from jsonmill.sources.files.listing import Listing
from jsonmill.sources.files.mounts import Mount, resolve
from jsonmill.sources.files.names import is_web, without_query, without_secrets
from jsonmill.sources.files.partitions import partition_of
from jsonmill.tree.errors import ReadError, brief
from jsonmill.tree.paths import printable


def find_files(source: Any, storage_options: Mapping[str, Any]) -> list[File]:
    """The files that one location stands for at this moment, in order."""
    if hasattr(source, "read"):
        name = getattr(source, "name", None)
        return [copy_of_stream(source, printable(name) if isinstance(name, str) else "<stream>")]
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"expected a path, a list of paths or an open file, not {brief(source)}")
    import fsspec

    name = os.fsdecode(source)
    if not name or (name.lstrip().startswith(("{", '["', "[{")) and not os.path.exists(name)):
        raise ReadError(f"expected a path, not {brief(name)}; for JSON text, use io.StringIO(text)")
    if not os.path.exists(name):
        system, path = resolve(name, storage_options)
        return _find(Mount(system), path, printable(without_secrets(name)))
    # A pipe gives its bytes only once, and a descriptor means something else in a worker.
    ordinary = os.path.isfile(name) or os.path.isdir(name)
    if not ordinary or name.startswith(("/dev/stdin", "/dev/fd/")):
        with open(name, "rb") as pipe:
            return [copy_of_stream(pipe, printable(name))]
    path = Path(os.path.realpath(name) if ".." in Path(name).parts else name).absolute().as_posix()
    return _find(Mount(fsspec.filesystem("file")), path, printable(name))


def _find(mount: Mount, path: str, name: str) -> list[File]:
    mount.refresh()
    system, left_out = mount.system, list[str]()
    if glob.has_magic(without_query(path)) and not system.exists(path):
        steps = path.rstrip("/").split("/")
        fixed = list(takewhile(lambda step: not glob.has_magic(step), steps))
        top = "/".join(fixed) or system.root_marker
        if not (files := _matches(mount, top, steps[len(fixed) :], left_out)):
            raise FileNotFoundError(errno.ENOENT, "No file matches", name)
    elif (info := _info(system, path, name))["type"] == "directory":
        top = path.rstrip("/") or path
        if not (files := documents_in(mount, Listing(system), top, left_out)):
            others = f", such as {shown(left_out)}," if left_out else ""
            raise ReadError(
                f"the folder {name} holds no .json, .jsonl, .ndjson or .parquet file; "
                f"choose files of other names{others} with a glob"
            )
    else:
        return [seekable(File(mount, path, name), info["size"])]
    warn_of(left_out)
    partitions = [partition_of(file.path[len(top) :]) for file in files]
    if is_web(path):
        files = [seekable(file, file.stat()[0]) for file in files]
    return [attrs.evolve(file, partition=each) for file, each in zip(files, partitions)]


def _info(system: Any, path: str, name: str) -> dict[str, Any]:
    try:
        return system.info(path)
    except FileNotFoundError as error:
        if not is_web(path):
            raise
        # fsspec says "not found" for every failure of a web server, and shows the signature.
        cause = cause_of(error.__cause__ or error)
        raise FileNotFoundError(errno.ENOENT, f"Cannot fetch ({cause})", name) from None


def _matches(mount: Mount, top: str, steps: list[str], left_out: list[str]) -> list[File]:
    listing = Listing(mount.system)
    try:
        listing.entries(top)
    except FileNotFoundError:
        return []
    files: dict[str, File] = {}
    for entry in sorted(set(listing.matches(top, steps))):
        if not entry.is_folder:
            files.setdefault(entry.path, file_at(mount, entry.path))
        elif steps[-1] != "**":  # That matches each file below by itself.
            for file in documents_in(mount, listing, entry.path, left_out):
                files.setdefault(file.path, file)
    return list(files.values())
