"""One matrix of weights for all leaves, in which each part owns some rows."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self, override

import torch
from torch import Tensor, nn

from jsonmill.models.spans import ROWS_OF, Span, other_codes
from jsonmill.models.sparse import is_transformed


class LentRows(nn.Parameter):
    """Some rows of a table, as a parameter on the memory that the model reads them from."""

    def __setattr__(self, name: str, value: Any) -> None:
        # `rows.data -= step` assigns too, but the same memory.
        if name == "data" and value.data_ptr() != self.data_ptr():
            raise AttributeError(
                "these are rows of the model's table, and cannot be given other memory; use "
                "data.copy_() to set them, or build_model(..., tie=[(path, other)]) to share them"
            )
        super().__setattr__(name, value)

    def point_at(self, memory: Tensor) -> None:
        """Follow the rows to where they are now."""
        super().__setattr__("data", memory)

    @override
    def __reduce_ex__(self, protocol: Any) -> Any:
        return LentRows, (self.data, self.requires_grad)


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
        self._lent: dict[range, LentRows] = {}
        # Momentum and weight decay move even rows without a gradient, so frozen ones live here.
        self._frozen: dict[range, Tensor] = {}
        self._given: Mapping[range, Tensor] = {}
        self._trains = True

    @override
    def register_parameter(self, name: str, param: nn.Parameter | None) -> None:
        super().register_parameter(name, param)
        self._own = (param,)

    @override
    def _apply(self, *args: Any, **options: Any) -> Self:
        super()._apply(*args, **options)
        self._own = (self.weight,)
        return self

    def _is_swapped(self) -> bool:
        """Whether `functional_call` has put other weights here for the moment."""
        return self.weight is not self._own[0]

    def lend(self, span: Span) -> nn.Parameter:
        """Some rows as a parameter of their own: to freeze, to set or to optimise."""
        if span.rows not in self._lent:
            self._lent[span.rows] = LentRows(self.weight.data[span.start : span.stop], self._trains)
        return self._lent[span.rows]

    def write(self, span: Span, values: Tensor) -> None:
        """Set some rows, even if they are frozen."""
        self.settle()
        rows = self._frozen.get(span.rows, self.weight.data[span.start : span.stop])
        if values.shape != rows.shape:
            raise RuntimeError(
                f"expected rows of shape {tuple(rows.shape)}, not {tuple(values.shape)}"
            )
        rows.copy_(values.detach())

    @contextlib.contextmanager
    def given(self, rows: Mapping[range, Tensor]) -> Iterator[None]:
        """Compute with other values for some rows."""
        before, self._given = self._given, rows
        try:
            yield
        finally:
            self._given = before

    def settle(self) -> None:
        """Act on each `requires_grad` that has changed, and put the frozen rows back."""
        if is_transformed() or self._is_swapped():
            return
        if self.weight.requires_grad != self._trains:
            self.requires_grad_(self.weight.requires_grad)
        elif not self._trains and any(lent.requires_grad for lent in self._lent.values()):
            # One part of a frozen table is to train, so all others are frozen one by one.
            for span in self.spans.values():
                self.lend(span)
            self._trains = self.weight.requires_grad = True
        for rows, lent in self._lent.items():
            memory = self.weight.data[rows.start : rows.stop]
            if (kept := self._frozen.pop(rows, None)) is not None:
                memory.copy_(kept)
            if self._trains and not lent.requires_grad:
                with torch.inference_mode(memory.is_inference()):
                    memory = memory.clone() if kept is None else kept.to(memory)
                self._frozen[rows] = memory
            lent.point_at(memory)

    @override
    def requires_grad_(self, requires_grad: bool = True) -> Table:
        self._trains = self.weight.requires_grad = requires_grad
        for lent in self._lent.values():
            lent.requires_grad = requires_grad
        self.settle()
        return self

    def zero_lent_grads(self) -> None:
        """Forget the gradients of the lent rows, which are no module's own parameters."""
        for lent in self._lent.values():
            lent.grad = None

    @override
    def forward(self) -> Tensor:
        """The weights to compute with. Lent rows pass their gradient on to the borrower too."""
        if not self._lent and not self._given:
            return self.weight
        self.settle()
        table: Tensor = self.weight
        if self._is_swapped():
            held = table.detach()
            return _with_rows(table, {rows: held[rows.start : rows.stop] for rows in self._frozen})
        table = _with_rows(table, self._frozen)
        lent = {rows: each for rows, each in self._lent.items() if each.requires_grad}
        if lent and torch.is_grad_enabled():
            values = torch.cat(list(lent.values()))
            table = table.index_add(0, _positions(lent, table), values - values.detach())
        return _with_rows(table, self._given)

    @override
    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        self.settle()
        super()._save_to_state_dict(destination, prefix, keep_vars)
        for name, span in self.spans.items():
            destination[prefix + ROWS_OF + name] = span.to_tensor()

    @override
    def _load_from_state_dict(self, state_dict: Any, prefix: str, *rest: Any) -> None:
        *_, missing, unexpected, errors = rest
        self.settle()
        self._frozen.clear()
        keys = [key for key in state_dict if key.startswith(prefix + ROWS_OF)]
        theirs = {key: Span.from_tensor(state_dict.pop(key)) for key in keys}
        ours = {prefix + ROWS_OF + name: span for name, span in self.spans.items()}
        if theirs and theirs != ours and (given := state_dict.get(prefix + "weight")) is not None:
            missing.extend(key for key in ours if key not in theirs)
            unexpected.extend(key for key in theirs if key not in ours)
            if given.shape[1:] == self.weight.shape[1:]:
                state_dict[prefix + "weight"] = self._matched(given, ours, theirs, errors)
        super()._load_from_state_dict(state_dict, prefix, *rest)
        self.settle()

    def _matched(
        self, given: Tensor, ours: dict[str, Span], theirs: dict[str, Span], errors: Any
    ) -> Tensor:
        """This table, with the rows of the parts that another table has too."""
        table = self.weight.detach().to(given, copy=True)
        for key in filter(theirs.__contains__, ours):
            own, other = ours[key], theirs[key]
            if len(own.rows) != len(other.rows) or own.has_other_codes_than(other):
                errors.append(other_codes(key))
            else:
                table[own.start : own.stop] = given[other.start : other.stop]
        return table


def _with_rows(table: Tensor, values: Mapping[range, Tensor]) -> Tensor:
    if not values:
        return table
    rows = torch.cat([each.to(table) for each in values.values()])
    return table.index_copy(0, _positions(values, table), rows)


def _positions(spans: Iterable[range], like: Tensor) -> Tensor:
    return torch.cat([torch.arange(rows.start, rows.stop, device=like.device) for rows in spans])
