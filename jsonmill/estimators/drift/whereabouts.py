"""Where the value of a lost path seems to have gone."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from jsonmill.columns.values import as_json, key_text
from jsonmill.extractors import Extractor
from jsonmill.extractors.embedded import decode_json
from jsonmill.schema import Schema
from jsonmill.tree.errors import brief, nearest
from jsonmill.tree.paths import ITEMS, VALUES, Path, format_path
from jsonmill.tree.walk import walk

_MOST_VALUES, _MOST_ITEMS, _MOST_RIVALS = 2000, 3, 50


class Whereabouts(NamedTuple):
    """What became of a path, in words, and how many documents have a new key in its place."""

    text: str
    witnesses: int = 0


class KnownPaths:
    """The paths that training saw."""

    def __init__(self, extractor: Extractor, schema: Schema | None) -> None:
        self._paths = {path for path, _ in walk(schema)} if schema is not None else set()
        for path, each in walk(extractor):
            self._paths |= {path, *((*path, key) for key in each.omissions())}
        self._parents = {path[:-1] for path in self._paths if path}

    def search(self, docs: Sequence[Any], lost: Path) -> Whereabouts:
        """Look through some documents that lack a path."""
        name = next((step for step in reversed(lost) if isinstance(step, str)), "").casefold()
        alike, beside, unread = Counter[Path](), Counter[Path](), []
        for doc in docs:
            found = dict(islice(self._walk(doc, (), lost), _MOST_VALUES))
            unread += [found[lost]] if found.get(lost) not in (None, [], {}) else []
            for path in found:
                if path in self._paths or not path or not isinstance(path[-1], str):
                    continue
                parent = path[:-1]
                if name and name in path[-1].casefold():
                    alike[path] += 1
                elif parent == lost[: len(parent)] and (*parent, VALUES) not in self._paths:
                    beside[path] += 1
        if counts := alike or beside:
            most = counts.most_common(_MOST_RIVALS)
            rivals = [format_path(path) for path, count in most if count == most[0][1]]
            where = nearest(format_path(lost), rivals)
            return Whereabouts(f"; it seems to have gone to {where}", most[0][1])
        if unread:
            return Whereabouts(f"; it now holds values such as {brief(unread[0])}")
        return Whereabouts("; no new key stands in its place")

    def _walk(self, value: Any, path: Path, lost: Path) -> Iterator[tuple[Path, Any]]:
        """Values with their paths, except inside what training left out or read as a whole."""
        yield path, (value := as_json(value))
        if len(path) > len(lost) + 8 or (
            path in self._paths and path not in self._parents and path != lost
        ):
            return
        if isinstance(value, str):
            value = decode_json([value]).get(value)
        if isinstance(value, list):
            for item in value[:_MOST_ITEMS]:
                yield from self._walk(item, (*path, ITEMS), lost)
        elif isinstance(value, dict):
            if (*path, ITEMS) in self._paths:  # A lone object is one item.
                path = (*path, ITEMS)
            for key, each in value.items():
                step = (*path, key_text(key))
                if step not in self._paths and (*path, VALUES) in self._paths:
                    yield step, each
                    step = (*path, VALUES)
                yield from self._walk(each, step, lost)
