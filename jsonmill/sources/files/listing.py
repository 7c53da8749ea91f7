"""Walking folders and matching globs.

fsspec's own `find` and `glob` take a folder that cannot be listed for an empty one, and enter
hidden folders.
"""

import fnmatch
import glob
import posixpath
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from jsonmill.sources.files.names import is_hidden

_REQUESTS_AT_ONCE = 32


class Entry(NamedTuple):
    """A file or a folder in a listing."""

    path: str
    is_folder: bool
    is_link: bool = False
    size: int | None = None

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def is_hidden(self) -> bool:
        return is_hidden(self.name, self.is_folder)


class Listing:
    """The folders of a file system, each listed once."""

    def __init__(self, system: Any) -> None:
        from fsspec.archive import AbstractArchiveFileSystem

        self._system = system
        self._listed: dict[str, list[Entry]] = {}
        if isinstance(system, AbstractArchiveFileSystem):  # Each `ls` would go through it all.
            self._listed = defaultdict(list)
            system.ls("")
            for path, info in system.dir_cache.items():
                if (entry := self._entry(info | {"name": path})).path:
                    self._listed[posixpath.dirname(entry.path)].append(entry)

    def entries(self, folder: str) -> list[Entry]:
        """What is directly in a folder."""
        try:
            return self._listed[folder]
        except KeyError:
            entries = map(self._entry, self._system.ls(folder, detail=True))
            # An object store may list the folder itself.
            inside = [each for each in entries if each.path != folder.rstrip("/")]
            return self._listed.setdefault(folder, inside)

    def _entry(self, info: dict[str, Any]) -> Entry:
        path, is_link = info["name"].rstrip("/"), bool(info.get("islink"))
        is_folder = self._system.isdir(path) if is_link else info["type"] == "directory"
        return Entry(path, is_folder, is_link, info.get("size"))

    def folders(self, top: str) -> Iterator[str]:
        """A folder and those below it, without the hidden ones and the links."""
        level = [top]
        while level:
            if self._system.async_impl and len(level) > 1:
                with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
                    list(pool.map(self.entries, level))
            yield from level
            level = [
                entry.path
                for folder in level
                for entry in self.entries(folder)
                if entry.is_folder and not (entry.is_hidden or entry.is_link)
            ]

    def matches(self, folder: str, steps: list[str]) -> Iterator[Entry]:
        """What a glob matches below a folder. As in a shell, a wildcard matches nothing hidden."""
        step, *rest = steps
        if step == "**":
            for each in self.folders(folder):
                yield from self.matches(each, rest or ["*"])
            return
        if step in (".", ".."):
            yield from self.matches(posixpath.normpath(f"{folder}/{step}"), rest or ["*"])
            return
        for entry in self.entries(folder):
            shown = not entry.is_hidden or step[:1] == entry.name[:1] or not glob.has_magic(step)
            if shown and fnmatch.fnmatchcase(entry.name, step):
                if not rest:
                    yield entry
                elif entry.is_folder:
                    yield from self.matches(entry.path, rest)
