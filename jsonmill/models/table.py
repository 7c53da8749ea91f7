"""One matrix of weights for all leaves, in which each part owns some rows."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, override

import torch
from torch import Tensor, nn

from jsonmill.models.sparse import is_transformed

_ROWS = "rows of "


class Span(NamedTuple):
    """The rows of one leaf or bias, and a fingerprint of what its codes mean, if it has codes."""

    start: int
    stop: int
    meaning: str | None = None


class Table(nn.Module):
    """A single parameter, however many leaves there are, so that an optimizer has little to do.

    Its `state_dict` says which rows belong to which part, and loading matches them by that.

    Parameters
    ----------
    weight : tensor of shape (rows, columns)
    spans : mapping of a part's name to its rows. Tied parts have the same ones.
    """

    def __init__(self, weight: Tensor, spans: Mapping[str, Span]) -> None:
        super().__init__()
        self.weight, self.spans = nn.Parameter(weight), dict(spans)
        self._lent: dict[range, nn.Parameter] = {}
        self._frozen: dict[range, Tensor] = {}
        self._trains = True

    def lend(self, span: Span) -> nn.Parameter:
        """Some rows as a parameter on the table's own memory: to freeze, to set or to optimise."""
        if (rows := range(span.start, span.stop)) not in self._lent:
            view = self.weight.data[rows.start : rows.stop]
            self._lent[rows] = nn.Parameter(view, self._trains)
        return self._lent[rows]

    def write(self, span: Span, values: Tensor) -> None:
        """Set some rows, even if they are frozen."""
        if values.shape != (rows := self.weight.data[span.start : span.stop]).shape:
            raise RuntimeError(
                f"expected rows of shape {tuple(rows.shape)}, not {tuple(values.shape)}"
            )
        rows.copy_(values.detach())
        self._frozen.pop(range(span.start, span.stop), None)
        self.settle()

    def settle(self) -> None:
        """Act on each `requires_grad` that has changed, the table's first and then the parts'."""
        if is_transformed() or not isinstance(self.weight, nn.Parameter):
            return  # `functional_call` has put other weights here for the moment.
        if self.weight.requires_grad != self._trains:
            self.requires_grad_(self.weight.requires_grad)
        elif not self._trains and any(lent.requires_grad for lent in self._lent.values()):
            # One part of a frozen table is to train, so all others are frozen one by one.
            for span in self.spans.values():
                self.lend(span)
            self._trains = self.weight.requires_grad = True
        for rows, lent in self._lent.items():
            lent.data = self.weight.data[rows.start : rows.stop]
            if not lent.requires_grad:
                if rows not in self._frozen:
                    self._frozen[rows] = lent.data.clone()
            elif rows in self._frozen:
                lent.data.copy_(self._frozen.pop(rows))

    @override
    def requires_grad_(self, requires_grad: bool = True) -> Table:
        self._trains = self.weight.requires_grad = requires_grad
        for lent in self._lent.values():
            lent.requires_grad = requires_grad
        self.settle()
        return self

    @override
    def forward(self) -> Tensor:
        """The weights to compute with.

        Momentum and weight decay move even rows without a gradient, so frozen rows are read from
        a copy. Rows that were lent pass their gradient on to the borrower as well.
        """
        if not self._lent:
            return self.weight
        self.settle()
        table: Tensor = self.weight
        if self._frozen:
            values = torch.cat([each.to(table) for each in self._frozen.values()])
            table = table.index_copy(0, _positions(self._frozen, table), values)
        lent = {rows: each for rows, each in self._lent.items() if each.requires_grad}
        if lent and torch.is_grad_enabled() and isinstance(self.weight, nn.Parameter):
            values = torch.cat(list(lent.values()))
            table = table.index_add(0, _positions(lent, table), values - values.detach())
        return table

    @override
    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        self.settle()
        for rows, values in self._frozen.items():
            self.weight.data[rows.start : rows.stop] = values
        super()._save_to_state_dict(destination, prefix, keep_vars)
        for name, span in self.spans.items():
            destination[prefix + _ROWS + name] = torch.tensor(_described(span), device="cpu")

    @override
    def _load_from_state_dict(self, state_dict: Any, prefix: str, *rest: Any) -> None:
        *_, missing, unexpected, errors = rest
        self._frozen.clear()
        keys = [key for key in state_dict if key.startswith(prefix + _ROWS)]
        # Rounded, since an average of several state dicts has made floats of them.
        theirs = {key: [round(n) for n in state_dict.pop(key).tolist()] for key in keys}
        ours = {prefix + _ROWS + name: _described(span) for name, span in self.spans.items()}
        if theirs and theirs != ours and (given := state_dict.get(prefix + "weight")) is not None:
            missing.extend(key for key in ours if key not in theirs)
            unexpected.extend(key for key in theirs if key not in ours)
            if given.shape[1:] == self.weight.shape[1:]:
                state_dict[prefix + "weight"] = self._matched(given, ours, theirs, errors)
        super()._load_from_state_dict(state_dict, prefix, *rest)

    def _matched(
        self, given: Tensor, ours: dict[str, list[int]], theirs: dict[str, list[int]], errors: Any
    ) -> Tensor:
        """This table, with the rows of the parts that another table has too."""
        table = self.weight.detach().to(given, copy=True)
        for key in filter(theirs.__contains__, ours):
            (start, stop, *meaning), (first, end, *other) = ours[key], theirs[key]
            if stop - start != end - first or (meaning and other and meaning != other):
                errors.append(
                    f"{key} come from an extractor with other codes; "
                    "delete that key, and load with strict=False, to leave them as they are"
                )
            else:
                table[start:stop] = given[first:end]
        return table


def is_bookkeeping(key: str) -> bool:
    """Whether an entry of a `state_dict` only says where a part's rows are."""
    return key.rpartition(".")[2].startswith(_ROWS)


def _described(span: Span) -> list[int]:
    return [span.start, span.stop, *(span.meaning or "").encode()]


def _positions(spans: Iterable[range], like: Tensor) -> Tensor:
    return torch.cat([torch.arange(rows.start, rows.stop, device=like.device) for rows in spans])
