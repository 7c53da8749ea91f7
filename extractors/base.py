"""The extractor protocol."""

import functools
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Self, override

import attrs

from jsonmill.columns.column import Column
from jsonmill.columns.values import ARRAY, KINDS, OBJECT
from jsonmill.extractors import editing, marking, one_by_one
from jsonmill.extractors.extraction import Extraction
from jsonmill.nodes import Node, ProductNode, catobs, extractempty, sparse
from jsonmill.nodes.equality import same
from jsonmill.nodes.marks import Mark
from jsonmill.sources.documents import as_source
from jsonmill.tree.errors import MismatchWarning, NotFittedError, StructureError, brief
from jsonmill.tree.fingerprint import telling_settings
from jsonmill.tree.paths import Step, format_path, format_step
from jsonmill.tree.registry import from_settings, register, settings_of
from jsonmill.tree.walk import Tree, map_tree, subtree, walk

# Settings that say which values are read, or how a vocabulary is learned, not what a code means.
# Settings that play no part in equality, nor in a summary.
_UNSHOWN = dict.fromkeys(("reason", "respell", "key_hashes"))
_INCIDENTAL = {"reason", "na_values", "min_count", "max_size", "vectors", "freeze"}


class Extractor(Tree):
    """A callable that turns JSON values into a node.

    A subclass writes `extract` for a whole column, or `extract_one` for one value. Its fields
    that hold extractors are its children. Defining it registers it for `save` and `load`.
    """

    #: Why this extractor was suggested. It plays no part in equality.
    reason: str = ""
    #: The kinds of JSON value that it reads.
    expects: Collection[str] = KINDS
    #: Whether it keeps nothing of its values.
    leaves_out = False
    #: Whether it makes leaves, and does not just gather those of its children.
    makes_leaves = True

    # Checking each result would take a tenth of the time for one document.
    _is_built_in = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        register(cls)
        cls._is_built_in = cls.__module__.startswith("jsonmill.")
        if "__repr__" not in vars(cls):
            # attrs keeps a repr that the class itself holds, and its own would be unbounded.
            cls.__repr__ = Tree.__repr__  # type: ignore[method-assign]

    # What a subclass writes.

    def extract(self, column: Column) -> Node:
        """A node with one observation for each row of a column."""
        return one_by_one.extract_each(self, column)

    def extract_one(self, value: Any) -> Any:
        """A node with one observation for a value or `missing`, and none for `extractempty`.

        Return ``NotImplemented`` for a value that cannot be read.
        """
        raise TypeError(f"{type(self).__name__} must define extract or extract_one")

    def restore(self, node: Any) -> list[Any]:
        """For `decode`: the value of each observation of its node, or None where it is missing."""
        return node.metadata or [None] * len(node)

    def fitter(self) -> Fitter | None:
        """A stand-in that gathers what this extractor still has to learn in `fit`, if anything."""
        return None

    def known_keys(self) -> Collection[str] | None:
        """The keys of which a document should hold at least one, if there are such."""
        return None

    def column_names(self) -> Sequence[str] | None:
        """A name for each column of the leaf that it makes, or None to have them numbered."""
        return None

    def meaning(self) -> Mapping[str, Any]:
        """The settings that decide what its codes and scales mean.

        `catobs` and models refuse a leaf whose extractor differs from theirs in these.
        """
        return {k: v for k, v in telling_settings(self).items() if k not in _INCIDENTAL}

    # Extraction.

    @functools.cached_property
    def _mark(self) -> Mark:
        return marking.mark_of(self, self.makes_leaves or not self._is_built_in)

    def apply(self, column: Column) -> Node:
        """`extract` as a parent calls it: it checks the count, and keeps the input if asked to."""
        return self._finished(self.extract(column), column)

    def _finished(self, node: Node, column: Column) -> Node:
        if self._is_built_in:
            marking.mark_new(node, self._mark)
            if len(column) >= sparse.MIN_ROWS:
                node = sparse.thinned(node)
        elif isinstance(node, Node) and len(node) == len(column):
            node = marking.mark_copy(node, self._mark)
        else:
            raise StructureError(
                f"{type(self).__name__} at {format_path(column.path)} must give a node of "
                f"{len(column)} observations, but gave {brief(node)}"
            )
        return node.replace(metadata=column.inputs()) if column.keep_input else node

    def __call__(self, value: Any, *, keep_input: bool = False, strict: bool = False) -> Node:
        """One observation for one value; see `batch`. `extractempty` gives none."""
        extraction = Extraction(self, keep_input, strict)
        return extraction.finish(extraction.of([] if value is extractempty else [value]))

    def batch(
        self, docs: Any, *, keep_input: bool = False, strict: bool = False, n_jobs: int = 1
    ) -> Node:
        """One observation for each document.

        Parameters
        ----------
        docs : iterable of JSON values, result of `read`, or table
        keep_input : bool
            Keep each observation's source value as `metadata`, at every level.
        strict : bool
            A value that cannot be read is missing, and one `MismatchWarning` lists such values.
            With `strict`, a `MismatchError` is raised instead.
        n_jobs : int
            The number of joblib workers. It never changes the result.
        """
        return Extraction(self, keep_input, strict).batch(as_source(docs), n_jobs)

    def fit(self, docs: Any) -> Self:
        """A new tree that has learned, in one pass, each setting that was None.

        One object that stands at several paths learns from all of them, so they share its codes.
        """
        source = as_source(docs)
        fitting = _map_once(self, lambda each: each.fitter() or each)
        for _ in Extraction(fitting).chunks(source):
            pass
        return _map_once(fitting, lambda each: each.fitted() if isinstance(each, Fitter) else each)

    def decode(self, node: Node) -> list[Any]:
        """The documents of a node that this extractor made, as far as the node holds them.

        What is missing is left out of its object, and is None elsewhere.

        >>> from jsonmill import ExtractArray, ExtractCategorical
        >>> colours = ExtractArray(ExtractCategorical(["red"]))
        >>> colours.decode(colours.batch([["red", None, "teal"], []]))
        [['red', None, '<unseen>'], []]
        """
        if not isinstance(node, Node):
            raise TypeError(f"expected a node, not {brief(node)}")
        node = node.numpy()
        try:
            catobs([node[:0], self(extractempty).replace(shared=node.shared)])
        except StructureError as error:
            raise StructureError(f"this extractor did not make the node: {error}") from None
        return self.restore(node)

    # The tree.

    @property
    def children(self) -> Mapping[str, Extractor]:
        """The extractors one level down, by name."""
        return self.branches()

    @override
    def branches(self) -> Mapping[str, Extractor]:
        found: dict[str, Extractor] = {}
        _map_held(settings_of(self), "", found.setdefault)
        return found

    @override
    def with_children(self, children: Mapping[str, Extractor]) -> Self:
        return self.evolve(**_map_held(settings_of(self), "", lambda name, _: children[name]))

    def evolve(self, **changes: Any) -> Self:
        """A copy with some settings changed."""
        return rebuild(type(self), settings_of(self) | changes, self.reason)

    def because(self, reason: str) -> Self:
        """A copy that carries a reason, which the printer and the report show."""
        return rebuild(type(self), settings_of(self), reason)

    def _pass_on(self, successor: Any) -> Any:
        if successor is not self and self.reason:
            object.__setattr__(successor, "reason", self.reason)
        return successor

    def __getitem__(self, path: str) -> Extractor:
        """The outermost extractor that reads a path."""
        return subtree(self, path)

    __iter__ = None

    def replace(self, path: str, extractor: Extractor, *, map_key: bool = False) -> Extractor:
        """A new tree with another extractor at a path. For `map_key`, see `drop`."""
        return editing.replace(self, path, checked(extractor), map_key)

    def add(self, path: str, extractor: Extractor) -> Extractor:
        """A new tree that also reads the last key of a path, in an object that it reads already."""
        return editing.add(self, path, checked(extractor))

    def drop(self, *paths: str | list[str], map_key: bool = False) -> Extractor:
        """A new tree that reads nothing at these paths, not through a map either.

        A map takes any key, so a mistyped field would pass for one of its keys. Beside fields, or
        where the map lists its keys, an unknown key is a `PathError` unless `map_key` is set.
        """
        return editing.drop(self, _listed(paths), map_key)

    def keep(self, *paths: str | list[str], map_key: bool = False) -> Extractor:
        """A new tree that reads only these paths, and all below them. For `map_key`, see `drop`."""
        return editing.keep(self, _listed(paths), map_key)

    def without(self, name: str) -> Extractor:
        """This extractor, no longer reading what one child read."""
        return self.with_children({**self.branches(), name: ExtractNothing().because("dropped")})

    def excluding(self, key: str) -> Extractor | None:
        """This extractor with a key kept out of its map, or None if no map of its own reads it."""
        return None

    def knows(self, key: str) -> bool | None:
        """Whether a key is known at this level, read or left out. None if that cannot be told."""
        return None

    def hides_keys(self) -> bool:
        """Whether it may read keys of an object by code of its own, which no edit can change."""
        return OBJECT in self.expects or ARRAY in self.expects

    def omissions(self) -> Mapping[Step, str]:
        """The keys at this level that are left out, each with its reason."""
        return {}

    def reasons(self) -> dict[str, str]:
        """For each path, why it is read as it is, or why it is left out."""
        found: dict[str, str] = {}
        for path, each in walk(self):
            if each.reason:
                found.setdefault(format_path(path), "left out: " * each.leaves_out + each.reason)
            for key, reason in each.omissions().items():
                found.setdefault(format_path((*path, key)), f"left out: {reason}")
        return found

    def summary(self) -> str:
        """The class and the settings of this level, in one line."""
        held = {name.partition(".")[0] for name in self.branches()} | _UNSHOWN.keys()
        shown = [
            f"{name}={value:.6g}" if isinstance(value, float) else f"{name}={brief(value)}"
            for name, value in settings_of(self).items()
            if name not in held and value is not None and not same(value, ())
        ]
        return type(self).__name__ + (f"({', '.join(shown)})" if shown else "")

    @override
    def caption(self) -> str:
        return self.summary() + (f"  # {self.reason}" if self.reason else "")

    @override
    def remarks(self) -> list[str]:
        return [
            f"{format_step(key).removeprefix('.')}: left out  # {reason}"
            for key, reason in self.omissions().items()
        ]

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self):
            return NotImplemented
        return same(settings_of(self) | _UNSHOWN, settings_of(other) | _UNSHOWN)

    def __reduce__(self) -> tuple[Any, ...]:
        return rebuild, (type(self), settings_of(self), self.reason)


@attrs.frozen
class ExtractNothing(Extractor):
    """Accepts any value and keeps nothing of it. As the item of a bag, it leaves just the count.

    >>> ExtractNothing().batch([1, "a"])
    ProductNode(2 × product)
    """

    leaves_out = True
    makes_leaves = False

    @override
    def extract(self, column: Column) -> Node:
        return ProductNode.trusted({}, len(column))

    @override
    def restore(self, node: Any) -> list[Any]:
        return [None] * len(node)

    @override
    def hides_keys(self) -> bool:
        return False


class Fitter(Extractor):
    """Stands in a tree during `Extractor.fit`, where its `extract` sees every column once."""

    #: False if it only stands in, so that the pass is not made for its sake.
    learns = True

    def fitted(self) -> Extractor:
        """The extractor that has learned from what was seen."""
        raise NotImplementedError

    @override
    def branches(self) -> Mapping[str, Extractor]:
        return {}


def not_fitted(extractor: Extractor, column: Column, lack: str) -> NotFittedError:
    """The error for an extractor that is called before `fit` has given it something."""
    return NotFittedError(
        f"{type(extractor).__name__} at {format_path(column.path)} has no {lack} yet; "
        "use the tree that extractor.fit(docs) returns"
    )


def filled(extractor: Extractor, docs: Any) -> Extractor:
    """`Extractor.fit` before extraction: only if it is needed, and with no report of its own."""
    if not any(getattr(each.fitter(), "learns", False) for _, each in walk(extractor)):
        return extractor
    with warnings.catch_warnings(action="ignore", category=MismatchWarning):
        return extractor.fit(docs)


def rebuild(cls: type, settings: Mapping[str, Any], reason: str = "") -> Any:
    """Make an extractor from its class, its settings and its reason."""
    extractor = from_settings(cls, settings)
    if reason:
        object.__setattr__(extractor, "reason", reason)
    return extractor


def checked(extractor: Any) -> Any:
    """An extractor, after making sure that it is one."""
    if not isinstance(extractor, Extractor):
        hint = f"; did you mean {extractor.__name__}()?" if isinstance(extractor, type) else ""
        raise TypeError(f"expected an extractor, not {brief(extractor)}{hint}")
    return extractor


def checked_children(children: Any) -> dict[str, Extractor]:
    """A private copy of named extractors, after making sure that they are that."""
    if not isinstance(children, Mapping) or not all(isinstance(name, str) for name in children):
        raise TypeError(f"expected a dict from strings to extractors, not {brief(children)}")
    return {name: checked(child) for name, child in children.items()}


def _map_once(tree: Extractor, change: Callable[[Any], Any]) -> Any:
    """`map_tree` that keeps reasons, and changes an object once however many paths it is at."""
    # Each object is kept beside its result, so that no other takes its id.
    done: dict[int, tuple[Extractor, Extractor]] = {}

    def changed(each: Extractor) -> Extractor:
        if id(each) not in done:
            done[id(each)] = each, each._pass_on(change(each))
        return done[id(each)][1]

    return map_tree(tree, changed)


def _listed(paths: tuple[str | list[str], ...]) -> list[str]:
    return [one for each in paths for one in (each if isinstance(each, list) else [each])]


def _map_held(value: Any, name: str, change: Any) -> Any:
    """Pass each extractor among an extractor's settings, with a name for it, through `change`."""
    if isinstance(value, Extractor):
        return change(name, value)
    prefix = f"{name}." if name else ""
    if type(value) is dict:
        return {key: _map_held(each, f"{prefix}{key}", change) for key, each in value.items()}
    if type(value) in (list, tuple) and value and isinstance(value[0], Extractor):
        return type(value)(_map_held(each, f"{prefix}{i}", change) for i, each in enumerate(value))
    return value
