"""One value in one file."""

import os
from collections.abc import Mapping
from typing import Any

from jsonmill.sources.places import Place
from jsonmill.storage.saved.container import FILE, seal, unseal
from jsonmill.storage.saved.decoding import decode, reading
from jsonmill.storage.saved.encoding import Serialiser
from jsonmill.tree.errors import StorageError


def save(
    obj: Any, path: str | os.PathLike[str], *, storage_options: Mapping[str, Any] | None = None
) -> None:
    """Write a schema, an extractor, a node, a model or an estimator to one file, atomically.

    Nothing is pickled. Anything that is neither JSON, an array nor registered raises a
    `StorageError` that names its path, before anything is written.

    Parameters
    ----------
    obj : object
        Lists and dicts of such things will do too.
    path : path or URL
    storage_options : dict, optional
        Settings for fsspec's file system, such as credentials.

    Examples
    --------
    >>> from jsonmill import ExtractScalar
    >>> save(ExtractScalar(center=2), "memory://age.jm")
    >>> load("memory://age.jm") == ExtractScalar(center=2)
    True
    """
    write_value(obj, Place.of(path, storage_options))


def load(path: str | os.PathLike[str], *, storage_options: Mapping[str, Any] | None = None) -> Any:
    """Read what `save` wrote, with tensors on the CPU. The file runs and imports nothing.

    Classes and functions of your own are found by their registered names, so define them first.
    A damaged file, or one of a newer format version, raises a `StorageError`.
    """
    place = Place.of(path, storage_options)
    if place.is_local and os.path.isdir(place.path):
        raise StorageError(f"{place} is a folder; for a data set, use jm.open_dataset")
    return read_value(place)


def write_value(value: Any, place: Place) -> None:
    """`save`, to a place."""
    serialiser = Serialiser()
    place.write(seal(FILE, serialiser.encode(value), serialiser.arrays))


def read_value(place: Place) -> Any:
    """`load`, from a place."""
    content = place.read()
    with reading(place.path):
        return decode(*unseal(FILE, content))
