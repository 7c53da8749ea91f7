"""The guard that every command passes before it writes, so that no slip destroys a file."""

import contextlib
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator

import attrs
import click
from fsspec.core import OpenFile

from jsonmill.sources.files import find_files
from jsonmill.sources.places import Place
from jsonmill.storage.datasets.folder import check_claim, own_files
from jsonmill.storage.saved.container import FILE, format_of
from jsonmill.tree.errors import ReadError


@attrs.frozen
class Kind:
    """What a command writes, and how to know an earlier file of that kind, which it may replace."""

    name: str
    #: Takes the file's path and its first bytes. None for a folder, which `check_claim` judges.
    recognises: Callable[[str, bytes], object] | None


MODEL = Kind("a saved model", lambda path, start: format_of(start) == FILE)
PAGE = Kind("named .html", lambda path, start: path.lower().endswith((".html", ".htm")))
VECTORS = Kind("a file of word vectors", lambda path, start: re.match(rb"\d+ \d+\r?\n", start))
DATA_SET = Kind("a data set", None)


def check_output(output: str, kind: Kind, *inputs: str | None) -> None:
    """Refuse an output that is an input, is something else, or cannot be written.

    Call it before the work, with everything that the command reads as the user gave it: files,
    folders, globs, archives, ``-``, and models. None stands for an option that was left out.
    """
    if not output:
        raise click.UsageError("the path to write is empty")
    place = Place.of(output, None)
    claimed = click.get_current_context().meta.setdefault(__name__, set())
    if (name := os.path.realpath(place.path) if place.is_local else output) in claimed:
        raise click.UsageError(f"{place} is named for two outputs; give each its own")
    claimed.add(name)
    if kind.recognises is None:
        check_claim(place)
        _check_not_read([place, *own_files(place)], inputs)
        return
    place.check_writable()
    _check_not_read([place], inputs)
    # In `-o *.json`, the first of the data files would be taken for the output.
    if (start := _start_of(place)) and not kind.recognises(place.path, start):
        raise click.UsageError(f"{place} exists and is not {kind.name}; it is left as it is")


def _check_not_read(targets: list[Place], inputs: Iterable[str | None]) -> None:
    existing = {_identity(each): each for each in targets if each.system.exists(each.path)}
    for name in filter(None, inputs if existing else ()):
        # What cannot be found or listed is reported when it is read.
        with contextlib.suppress(OSError, ReadError):
            for identity in _identities(name):
                if identity in existing:
                    raise click.UsageError(f"{existing[identity]} is an input; write elsewhere")


def _identities(name: str) -> Iterator[object]:
    """Those of all that a name leads to, found without reading from a stream."""
    if name == "-":
        yield _inode(sys.stdin.fileno())
        return
    if "::" in name and not os.path.exists(name):  # The last link of a chain is the outer file.
        yield from _identities(name.rpartition("::")[2])
    place = Place.of(name, None)
    if place.system.exists(place.path):
        yield _identity(place)
        if not place.system.isdir(place.path):
            return
    for file in find_files(name, {}):
        yield _identity(Place(file.system, file.path))


def _identity(place: Place) -> object:
    """What is equal for all spellings of one file, and for links to it."""
    system, path = place.system, place.path
    while (inner := getattr(system, "fs", None)) is not None:  # A cache, or a folder as the root.
        system, path = inner, getattr(system, "_join", str)(path)
    return _inode(path) if Place(system, path).is_local else (system.protocol, path.rstrip("/"))


def _inode(file: str | int) -> tuple[int, int]:
    found = os.stat(file)
    return found.st_dev, found.st_ino


def _start_of(place: Place) -> bytes:
    if not place.system.exists(place.path):
        return b""
    # It may not be compressed as its name says.
    with contextlib.suppress(Exception), OpenFile(place.system, place.path, "rb", "infer") as file:
        return file.read(64)
    return place.system.cat_file(place.path, end=64)
