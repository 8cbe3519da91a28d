"""Frames of pandas, polars and Arrow, whose columns are what their types say."""

from typing import Any

import pandas as pd
import pyarrow as pa

from sansregret.display import show_date
from sansregret.errors import InputError
from sansregret.tables.cells import cells_of
from sansregret.tables.columns import understand
from sansregret.tables.dates import find_date_column, read_dates
from sansregret.tables.names import levels_of
from sansregret.tables.sizes import check_shape
from sansregret.tables.table import Table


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
    return understand(frame_cells(pd.DataFrame(to_pandas(data)), source), date_format, None)


def as_dates(
    values: "pd.Series[Any] | pd.Index[Any]", what: str, date_format: str | None = None
) -> pd.DatetimeIndex:
    """A column as dates, however they are typed or spelled. `what` names it in a message.

    >>> as_dates(pd.Series(["31.01.2024"]), "cutoff").astype(str).tolist()
    ['2024-01-31']
    """
    labels = values.index if isinstance(values, pd.Series) else range(len(values))
    return read_dates(
        cells_of(values), date_format, lambda row: f"{what}, row {show_date(labels[row])}"
    )


def with_date_index(frame: pd.DataFrame, source: str) -> pd.DataFrame:
    """The frame with its dates, if it has any, as its index. The other columns keep their types."""
    if isinstance(frame.index, pd.DatetimeIndex):
        return frame
    dates = as_table(frame, source=source).dates
    if dates is None:
        return frame
    return frame.drop(columns=dates.name, errors="ignore").set_axis(dates)


def frame_cells(frame: pd.DataFrame, source: str) -> Table:
    """A frame not yet understood. Its index is the first column, unless it only counts the rows."""
    check_shape(source, *frame.shape)
    if frame.empty:
        raise InputError(f"{source} is empty.")
    if frame.columns.nlevels > 2:
        raise InputError(f"{source} has {frame.columns.nlevels} levels of columns. Keep two.")
    level_names, index = tuple(map(str, frame.columns.names)), frame.index.to_frame(index=False)
    headings = map(levels_of, frame.columns.tolist())
    labels = [levels if len(levels) == 2 and levels[1] else levels[0] for levels in headings]
    names = ["" if name is None or name in labels else str(name) for name in frame.index.names]
    if frame.index.dtype.kind not in "fiu" or find_date_column(index, {0: names[0]}, None) == 0:
        parts = index, frame.reset_index(drop=True)
        frame, labels = pd.concat(parts, axis="columns", ignore_index=True), [*names, *labels]
    frame = frame.set_axis(pd.Index(labels, tupleize_cols=False), axis="columns")
    return Table(frame, source, level_names=level_names)


def _readable(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """In a type that pandas can compute with."""
    if pa.types.is_dictionary(cells.type) and pa.types.is_string_view(cells.type.value_type):
        return cells.cast(pa.dictionary(pa.int32(), pa.large_string()))
    # By way of text a decimal becomes the nearest float, as it does in a CSV file.
    return cells.cast(pa.string()).cast(pa.float64()) if pa.types.is_decimal(cells.type) else cells
