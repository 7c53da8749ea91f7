"""How each learner of a fitted estimator did."""

from collections.abc import Iterator, Mapping
from html import escape

import attrs

from jsonmill.tree.paths import printable
from jsonmill.tree.registry import register

_HEADER = ("learner", "held-out loss", "weight", "seconds")


@register
@attrs.frozen(repr=False, eq=False)
class Leaderboard(Mapping[str, Mapping[str, float | None]]):
    """For each learner's name, its held-out ``loss``, its ``weight`` and its ``seconds`` to fit.

    A loss is None where nothing could be held out.

    Attributes
    ----------
    loss : float or None
        That of the blend.
    measure : str
        What the loss is.
    ordered : tuple of paths
        The arrays whose order the learners see.
    """

    _rows: Mapping[str, Mapping[str, float | None]]
    loss: float | None
    measure: str
    ordered: tuple[str, ...] = ()

    def __getitem__(self, name: str) -> Mapping[str, float | None]:
        return self._rows[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def _cells(self) -> list[tuple[str, ...]]:
        def shown(value: float | None, form: str) -> str:
            return "" if value is None else format(value, form)

        rows = [*self.items(), ("blend", {"loss": self.loss})]
        forms = {"loss": ".4g", "weight": ".2f", "seconds": ".1f"}
        return [
            (printable(name), *(shown(row.get(key), form) for key, form in forms.items()))
            for name, row in rows
        ]

    def _note(self) -> str:
        ordered = printable(", ".join(self.ordered)) or "none"
        return f"The loss is the {self.measure}. Bags read in order: {ordered}."

    def __repr__(self) -> str:
        cells = [_HEADER, *self._cells()]
        width = max(len(row[0]) for row in cells)
        lines = [f"{a:{width}}  {b:>13}  {c:>6}  {d:>7}".rstrip() for a, b, c, d in cells]
        return "\n".join([*lines, self._note()])

    def _repr_html_(self) -> str:
        def row(tag: str, cells: tuple[str, ...]) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        body = "".join(row("td", cells) for cells in self._cells())
        return f"<table>{row('th', _HEADER)}{body}</table><p>{escape(self._note())}</p>"
