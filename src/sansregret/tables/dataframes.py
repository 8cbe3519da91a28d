"""Frames of pandas, polars and Arrow, whose columns are what their types say."""

from dataclasses import replace
from string import digits
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sansregret.display import show_date
from sansregret.errors import InputError
from sansregret.tables.cells import CODE_NAMES, DATE_NAMES
from sansregret.tables.columns import TEXT_DTYPE, understand
from sansregret.tables.dates import find_date_column, read_dates
from sansregret.tables.grid import Grid
from sansregret.tables.heading import Label, levels_of
from sansregret.tables.names import plain
from sansregret.tables.sizes import check_shape
from sansregret.tables.table import Table

# What pandas calls a column of objects that are all numbers.
_NUMBERS = ("floating", "integer", "mixed-integer-float", "decimal")
_NOT_OF_VALUES = DATE_NAMES.union(CODE_NAMES)


def is_frame(data: object) -> bool:
    """Whether the data has named columns: a frame of pandas, polars or Arrow, or a dict."""
    return isinstance(data, pd.DataFrame | dict) or (
        hasattr(data, "__arrow_c_stream__") and hasattr(data, "schema")
    )


def to_pandas(data: Any) -> Any:
    """A frame or a series of polars or Arrow in pandas. Anything else comes back as it is.

    >>> to_pandas(pa.table({"A": [1.5]})).to_dict("list")
    {'A': [1.5]}
    """
    if isinstance(data, pd.DataFrame | pd.Series | dict):
        return data
    if is_frame(data):
        table = pa.table(data)
        columns = [_readable(cells) for cells in table.columns]
        table = pa.table(columns, table.column_names, metadata=table.schema.metadata)
        return table.to_pandas(date_as_object=False)
    if isinstance(data, pa.Array) or hasattr(data, "__arrow_c_stream__"):
        cells = data if isinstance(data, pa.Array) else pa.chunked_array(data)
        series = _readable(cells).to_pandas(date_as_object=False)
        return series.rename(getattr(data, "name", None) or None)
    return data


def as_table(data: Any, *, source: str = "the data", date_format: str | None = None) -> Table:
    """A frame as a `Table`, with its dates in the index or in a column."""
    if isinstance(data, Table):
        return data
    frame = pd.DataFrame(to_pandas(data))
    if is_dated_numbers(frame):
        check_shape(source, *frame.shape)
        dates = pd.Index(frame.index, name=str(frame.index.name or "date"))
        values = np.array(frame.to_numpy(), order="C")
        return Table(pd.DataFrame(values, dates, frame.columns.rename(None), copy=False), source)
    return with_row_labels(understand(frame_grid(frame, source), date_format, None), frame)


def is_dated_numbers(frame: pd.DataFrame) -> bool:
    """Whether a frame is a table as it stands: floats under distinct headings, indexed by date."""
    dates, headings = frame.index, frame.columns.tolist()
    return (
        isinstance(dates, pd.DatetimeIndex)
        and not (frame.empty or dates.tz or dates.hasnans or frame.columns.has_duplicates)
        and set(frame.dtypes.tolist()) == {np.dtype(float)}
        and all(isinstance(heading, str) and heading for heading in headings)
        and _NOT_OF_VALUES.isdisjoint(plain(heading).rstrip(digits) for heading in headings)
    )


def with_row_labels(table: Table, frame: pd.DataFrame) -> Table:
    """Without dates, the rows keep the numbers that they have in the frame."""
    if table.dates is None and frame.index.dtype.kind in "iu":
        return replace(table, frame=table.frame.set_axis(frame.index))
    return table


def as_dates(
    values: "pd.Series[Any] | pd.Index[Any]", what: str, date_format: str | None = None
) -> pd.DatetimeIndex:
    """A column as dates, however they are typed or spelled. `what` names it in a message.

    >>> as_dates(pd.Series(["31.01.2024"]), "cutoff").astype(str).tolist()
    ['2024-01-31']
    """
    labels = values.index if isinstance(values, pd.Series) else range(len(values))
    return read_dates(
        _to_arrow(values), date_format, lambda row: f"{what}, row {show_date(labels[row])}"
    )


def with_date_index(frame: pd.DataFrame, source: str) -> pd.DataFrame:
    """The frame with its dates, if it has any, as its index. The other columns keep their types."""
    if isinstance(frame.index, pd.DatetimeIndex):
        return frame
    dates = as_table(frame, source=source).dates
    if dates is None:
        return frame
    return frame.drop(columns=dates.name, errors="ignore").set_axis(dates)


def frame_grid(frame: pd.DataFrame, source: str) -> Grid:
    """The columns of a frame, its index first unless that only counts the rows."""
    check_shape(source, *frame.shape)
    if frame.empty:
        raise InputError(f"{source} is empty.")
    if frame.columns.nlevels > 2:
        raise InputError(f"{source} has {frame.columns.nlevels} levels of columns. Keep two.")
    labels: list[Label] = []
    columns = []
    for level, name in enumerate(frame.index.names):
        label = "" if name is None else str(name)
        values = frame.index.get_level_values(level)
        cells = _to_arrow(values)
        counts = frame.index.nlevels == 1 and pd.api.types.is_numeric_dtype(values)
        if not (counts and find_date_column([label], [cells], None) is None):
            labels.append("" if name in frame.columns else label)
            columns.append(cells)
    for heading in frame.columns.tolist():
        levels = levels_of(heading)
        labels.append((levels[0], levels[1]) if len(levels) == 2 and levels[1] else levels[0])
    if set(frame.dtypes.tolist()) == {np.dtype(float)}:
        # Much quicker than through a Series for each column.
        columns += [pa.array(column, from_pandas=True) for column in frame.to_numpy().T]
    else:
        columns += [_to_arrow(column) for _, column in frame.items()]
    return Grid(source, labels, columns, level_names=tuple(map(str, frame.columns.names)))


def _readable(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """In a type that pandas can compute with."""
    if pa.types.is_dictionary(cells.type) and pa.types.is_string_view(cells.type.value_type):
        return cells.cast(pa.dictionary(pa.int32(), pa.large_string()))
    # By way of text a decimal becomes the nearest float, as it does in a CSV file.
    return cells.cast(pa.string()).cast(pa.float64()) if pa.types.is_decimal(cells.type) else cells


def _to_arrow(values: "pd.Series[Any] | pd.Index[Any]") -> pa.Array:
    dtype = values.dtype
    if isinstance(dtype, pd.PeriodDtype):
        values = pd.PeriodIndex(values).to_timestamp(how="end").floor("D")
    elif isinstance(dtype, pd.SparseDtype):
        values = pd.Index(values.to_numpy())
    elif dtype.kind == "O" and pd.api.types.infer_dtype(values) in _NUMBERS:
        values = pd.Index(values.to_numpy("float64", na_value=float("nan")))
    if values.dtype.kind not in "fiuMb":
        values = values.astype(TEXT_DTYPE)
    cells = pa.array(values, from_pandas=True)
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
