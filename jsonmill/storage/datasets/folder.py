"""The files in the folder of a data set."""

import contextlib
import re
from collections.abc import Collection
from typing import Any

import attrs

from jsonmill.sources.files import SHARD_SUFFIX
from jsonmill.sources.places import TEMPORARY, Place
from jsonmill.storage.saved.container import DATASET, checksum, format_of
from jsonmill.tree.errors import StorageError, brief

MANIFEST = "manifest.json"

_OURS = re.compile(rf"[0-9a-f]{{32}}\.(shard\.safetensors|\d+\.receipt)|{TEMPORARY}")
_DAMAGED = "restore it from a copy, or write the data set again"


@attrs.frozen
class Shard:
    """A safetensors file that is named after its content, so that no writer ever changes one."""

    sha256: str = attrs.field(validator=attrs.validators.matches_re("[0-9a-f]{64}"))
    size: int
    documents: int = attrs.field(validator=attrs.validators.ge(0))

    @classmethod
    def write(cls, folder: Place, content: bytes, documents: int) -> Shard:
        """Put a shard in a folder."""
        shard = cls(checksum(content), len(content), documents)
        (folder / shard.file).write(content)
        return shard

    @classmethod
    def of(cls, entry: dict[str, Any]) -> Shard:
        """The shard that an entry describes."""
        return cls(entry["sha256"], entry["size"], entry["documents"])

    @property
    def file(self) -> str:
        return f"{self.sha256[:32]}{SHARD_SUFFIX}"

    def entry(self) -> dict[str, Any]:
        """What a manifest says of this shard."""
        return {"file": self.file, **attrs.asdict(self)}

    def check_size(self, size: int | None) -> None:
        """Refuse a file that is absent or of another size."""
        if size is None:
            raise StorageError(f"the shard {self.file} is missing; {_DAMAGED}")
        if size != self.size:
            raise StorageError(
                f"the shard {self.file} is cut off or damaged: it has {size:,} bytes, "
                f"not {self.size:,}; {_DAMAGED}"
            )

    def check_content(self, content: Any) -> None:
        """Refuse bytes that have changed."""
        if checksum(content) != self.sha256:
            raise StorageError(
                f"the shard {self.file} is damaged, as its checksum shows; {_DAMAGED}"
            )


def is_ours(name: str) -> bool:
    """Whether a name is that of a shard, a receipt or a file that was still being written."""
    return _OURS.fullmatch(name) is not None


def is_dataset(place: Place) -> bool:
    """Whether a place is meant as a data set, and not as a saved file."""
    if place.is_web:  # It cannot tell a file from a folder.
        return place.system.exists((place / MANIFEST).path)
    return place.system.isdir(place.path)


def own_files(folder: Place) -> list[Place]:
    """The files in a folder that writing a data set there would replace or remove."""
    names = folder.sizes() if folder.system.exists(folder.path) else {}
    return [folder / name for name in names if name == MANIFEST or is_ours(name)]


def check_claim(folder: Place) -> None:
    """Refuse a folder unless it is absent, is empty, or holds a data set, finished or not."""
    if folder.is_web:
        raise StorageError(f"cannot write {folder}: files on a web server can only be read")
    if folder.system.isfile(folder.path):
        raise StorageError(f"{folder} is a file; a data set needs a folder of its own")
    names = folder.sizes().keys() if folder.system.exists(folder.path) else set()
    others = sorted(name for name in names if not is_ours(name))
    if MANIFEST in names:
        start = folder.system.cat_file((folder / MANIFEST).path, end=64)
        # Among shards and nothing else, a manifest that cannot be read is a damaged one of ours.
        if format_of(start) == DATASET or (others == [MANIFEST] and len(names) > 1):
            return
    if others:
        raise StorageError(
            f"{folder} holds {brief(others[0])}, and is not a data set; choose an empty folder"
        )


def sweep(folder: Place, kept: Collection[str]) -> None:
    """Remove receipts, and the shards of earlier runs. Any other file stays."""
    for name in folder.sizes():
        if is_ours(name) and name not in kept:
            with contextlib.suppress(FileNotFoundError):
                folder.system.rm_file((folder / name).path)
