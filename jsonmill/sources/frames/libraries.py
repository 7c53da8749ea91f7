"""Tables of other libraries, as sources. A library is touched only if the user has imported it."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import attrs

from jsonmill.columns.objects import ObjectColumn
from jsonmill.columns.values import key_text
from jsonmill.sources.in_memory import ObjectSource
from jsonmill.sources.source import Source, check_names
from jsonmill.tree.errors import brief

_ROWS = 1024


def table_source(documents: Any) -> Source | None:
    """The source for a table, a frame, a series or a data set; None for anything else."""
    for cls in type(documents).__mro__:
        if convert := _CONVERTERS.get((str(cls.__module__).partition(".")[0], cls.__name__)):
            return convert(documents)
    return _arrow_stream(documents) if hasattr(type(documents), "__arrow_c_stream__") else None


def _arrow(pieces: Callable[[], Iterable[Any]], reiterable: bool = True) -> Source:
    from jsonmill.sources.frames.arrow import ArrowSource

    return ArrowSource(pieces, reiterable)


def _arrow_data(data: Any) -> Source:
    return _arrow(partial(iter, [data]))


def _arrow_stream(stream: Any) -> Source:
    import pyarrow as pa

    return _arrow(partial(iter, pa.RecordBatchReader.from_stream(stream)), reiterable=False)


@attrs.frozen
class _Rows:
    """The rows of some series, as dicts. Missing cells are left out, as they are from Arrow."""

    series: dict[str, Any]
    cells: Callable[[Any, slice], list[Any]]
    length: int

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for start in range(0, self.length, _ROWS):
            rows = slice(start, start + _ROWS)
            cells = [self.cells(series, rows) for series in self.series.values()]
            for row in zip(*cells) if cells else [()] * len(range(self.length)[rows]):
                yield {key: cell for key, cell in zip(self.series, row) if cell is not None}


def _pandas_frame(frame: Any) -> Source:
    names = list(map(key_text, frame.columns))
    check_names(names)
    series = {name: each for name, (_, each) in zip(names, frame.items())}
    arrays = [_pandas_array(each) for each in series.values()]
    if not arrays or any(array is None for array in arrays):
        return ObjectSource(_Rows(series, _pandas_cells, len(frame)))
    import pyarrow as pa

    return _arrow_data(pa.table(arrays, names))


def _pandas_series(series: Any) -> Source:
    array = _pandas_array(series)
    return ObjectSource(series.tolist()) if array is None else _arrow_data(array)


def _pandas_array(series: Any) -> Any:
    """A series as Arrow; None for Python objects, which Arrow would refuse or alter if mixed."""
    if series.dtype == object:
        return None
    import pyarrow as pa

    try:
        return pa.array(series, from_pandas=True)
    except pa.ArrowException, TypeError:
        return None


def _pandas_cells(series: Any, rows: slice) -> list[Any]:
    if (array := _pandas_array(series.iloc[rows])) is not None:
        return list(_arrow_data(array))
    return ObjectColumn(series.iloc[rows].tolist()).to_list()


def _polars_frame(frame: Any) -> Source:
    if any(map(_is_beyond_arrow, frame.dtypes)):
        return ObjectSource(_Rows(frame.to_dict(), _polars_cells, len(frame)))
    return _arrow_data(frame.to_arrow())


def _polars_series(series: Any) -> Source:
    if _is_beyond_arrow(series.dtype):
        return ObjectSource(series.to_list())
    return _arrow_data(series.to_arrow())


def _is_beyond_arrow(dtype: Any) -> bool:
    """Arrow would get the addresses of objects, and has no integers of 128 bits at any depth."""
    return dtype.is_object() or "Int128" in repr(dtype)


def _polars_cells(series: Any, rows: slice) -> list[Any]:
    return list(_polars_series(series[rows]))


def _dataset(dataset: Any) -> Source:
    settings = dataset.format
    if settings["type"] == "custom":  # Only iteration applies the user's transform.
        return ObjectSource(dataset)
    columns = None if settings["output_all_columns"] else settings["columns"]
    return _arrow(partial(dataset.with_format("arrow", columns).iter, _ROWS))


def _iterable_dataset(dataset: Any) -> Source:
    if dataset.features is None:  # Its rows may have any types, which Arrow could alter.
        return ObjectSource(dataset)
    return _arrow(partial(dataset.with_format("arrow").iter, _ROWS))


def _splits(splits: Any) -> Source:
    name, names = type(splits).__name__, list(map(str, splits))
    choice = f", as in data[{names[0]!r}]" if names else ""
    raise TypeError(f"expected documents, not a {name} of {brief(names)}; choose a split{choice}")


def _lazy_frame(frame: Any) -> Source:
    raise TypeError("expected documents, not a LazyFrame; use frame.collect()")


_CONVERTERS: dict[tuple[str, str], Callable[[Any], Source]] = {
    ("pyarrow", "Table"): _arrow_data,
    ("pyarrow", "RecordBatch"): _arrow_data,
    ("pyarrow", "Array"): _arrow_data,
    ("pyarrow", "ChunkedArray"): _arrow_data,
    ("pyarrow", "Dataset"): lambda dataset: _arrow(dataset.to_batches),
    ("pandas", "DataFrame"): _pandas_frame,
    ("pandas", "Series"): _pandas_series,
    ("polars", "DataFrame"): _polars_frame,
    ("polars", "Series"): _polars_series,
    ("polars", "LazyFrame"): _lazy_frame,
    ("datasets", "Dataset"): _dataset,
    ("datasets", "IterableDataset"): _iterable_dataset,
    ("datasets", "DatasetDict"): _splits,
    ("datasets", "IterableDatasetDict"): _splits,
}
