"""The result of comparing two schemas."""

from collections.abc import Callable
from itertools import islice
from typing import Any

import attrs

from jsonmill.tree.errors import brief
from jsonmill.tree.printer import MAX_LINES


@attrs.frozen(repr=False)
class SchemaDiff:
    """What has drifted from one schema to a later one, by path. It is false if nothing has.

    Attributes
    ----------
    new_paths, vanished_paths : dict
        The number of values, on the side that has them. Only the outermost path is listed.
    changed_types : dict
        The number of values of each kind, under ``"old"`` and ``"new"``. Where the earlier
        extractor's reading has changed, a kind is split into forms such as ``"date"``,
        ``"numeric string"``, ``"placeholder"`` and ``"array of 2"``.
    changed_missing : dict
        The share that is null or absent, under ``"old"`` and ``"new"``.
    unseen_categories : dict
        Their ``"count"`` and ``"share"`` among the later values, how many are ``"distinct"``, and
        the most frequent ``"values"``.
    changed_numbers : dict
        The three quartiles, under ``"old"`` and ``"new"``, and as the ``"distance"`` the largest
        gap between the two cumulative distributions.
    changed_categories : dict
        The share of each string or boolean that moved, under ``"old"`` and ``"new"``, and as the
        ``"distance"`` the share of all values that this moves.

    Notes
    -----
    - A path has vanished if every earlier document had it, or if chance would miss it less than one
      time in 20.
    - A share of kinds, forms or missing values has shifted if it moved by 5 points or by a factor
      of two, and a likelihood-ratio test rules out noise at 1% over all paths together. The test
      counts no more observations than there are documents, whose items resemble each other.
    - Numbers (by Kolmogorov and Smirnov's test) and categories have changed if a tenth of the
      values have moved.
    - Unseen integers are listed only if they are more frequent than the earlier data foretold, and
      not where only some values have codes.
    - Later strings that are too many to count exactly, and no longer pass for numbers or dates, all
      count as ``"string"``.
    - If only one side has folded a map or lone values, the other is first folded likewise.

    >>> from jsonmill import infer_schema
    >>> training = infer_schema([{"proto": "tcp", "size": 1.5}] * 9)
    >>> training.diff(infer_schema([{"proto": "quic", "bytes": 2}]))
    New paths
      $.bytes: 1 value
    Vanished paths
      $.size: had 9 values
    Unseen categories
      $.proto: 'quic' (100% of the values)
    """

    new_paths: dict[str, int] = attrs.Factory(dict)
    vanished_paths: dict[str, int] = attrs.Factory(dict)
    changed_types: dict[str, dict[str, dict[str, int]]] = attrs.Factory(dict)
    changed_missing: dict[str, dict[str, float]] = attrs.Factory(dict)
    unseen_categories: dict[str, dict[str, Any]] = attrs.Factory(dict)
    changed_numbers: dict[str, dict[str, Any]] = attrs.Factory(dict)
    changed_categories: dict[str, dict[str, Any]] = attrs.Factory(dict)

    def only(self, is_wanted: Callable[[str], bool]) -> SchemaDiff:
        """The changes at some paths."""
        sorts = attrs.astuple(self, recurse=False)
        return SchemaDiff(*({p: c for p, c in each.items() if is_wanted(p)} for each in sorts))

    def ranked(self, weight: Callable[[str], float]) -> SchemaDiff:
        """The same changes, with the weightiest paths first in each attribute."""
        sorts = attrs.astuple(self, recurse=False)
        return SchemaDiff(
            *({p: each[p] for p in sorted(each, key=weight, reverse=True)} for each in sorts)
        )

    def __bool__(self) -> bool:
        return any(attrs.astuple(self, recurse=False))

    def to_json(self) -> dict[str, Any]:
        """The attributes, as plain JSON values."""
        return attrs.asdict(self)

    def to_text(self, max_lines: int | None = MAX_LINES) -> str:
        """The changes under a heading for each sort, cut to fit `max_lines`; None shows all."""
        sections: list[tuple[str, dict[str, Any], Callable[[Any], str]]] = [
            ("New paths", self.new_paths, _values),
            ("Vanished paths", self.vanished_paths, lambda count: f"had {_values(count)}"),
            ("Changed types", self.changed_types, lambda change: _from_to(change, _kinds)),
            ("Changed missing rates", self.changed_missing, lambda rate: _from_to(rate, percent)),
            ("Unseen categories", self.unseen_categories, _unseen),
            ("Changed numbers", self.changed_numbers, _quartiles),
            ("Changed categories", self.changed_categories, _shares),
        ]
        sections = [section for section in sections if section[1]]
        lines = []
        for heading, changes, describe in sections:
            room = None if max_lines is None else max(0, max_lines // len(sections) - 2)
            shown = list(islice(changes.items(), room))
            lines.append(heading)
            for path, change in shown:
                if max_lines is not None and len(path) > 120:
                    path = f"{path[:60]}…{path[-59:]}"
                lines.append(f"  {path}: {describe(change)}")
            if hidden := len(changes) - len(shown):
                lines.append(f"  … {hidden:,} more")
        return "\n".join(lines) or "No drift"

    def __repr__(self) -> str:
        return self.to_text()


def percent(share: float) -> str:
    """A share, which is never rounded to none or to all."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def _values(count: int) -> str:
    return f"{count:,} value{'s' * (count != 1)}"


def _from_to(change: dict[str, Any], describe: Callable[[Any], str]) -> str:
    return f"{describe(change['old'])} → {describe(change['new'])}"


def _kinds(counts: dict[str, int]) -> str:
    total = sum(counts.values())
    shown = [kind if n == total else f"{kind} {percent(n / total)}" for kind, n in counts.items()]
    return " | ".join(shown) or "always null"


def _unseen(change: dict[str, Any]) -> str:
    more = f" and {change['distinct'] - 3:,} more" if change["distinct"] > 3 else ""
    shown = ", ".join(map(brief, change["values"][:3]))
    return f"{shown}{more} ({percent(change['share'])} of the values)"


def _quartiles(change: dict[str, Any]) -> str:
    return "quartiles " + _from_to(change, lambda three: ", ".join(f"{n:.4g}" for n in three))


def _shares(change: dict[str, Any]) -> str:
    old, new = change["old"], change["new"]
    shown = [f"{brief(v)} {percent(old[v])} → {percent(new[v])}" for v in islice(old, 3)]
    return ", ".join(shown) + f" and {len(old) - 3:,} more" * (len(old) > 3)
