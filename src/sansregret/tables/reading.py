"""A table from a file of any supported format, or from a frame."""

import csv
import lzma
import re
import zlib
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import pandas as pd
import pyarrow as pa

from sansregret.errors import InputError
from sansregret.tables.columns import understand
from sansregret.tables.dates import find_date_column
from sansregret.tables.grid import Grid
from sansregret.tables.heading import Label
from sansregret.tables.limits import check_count, check_shape
from sansregret.tables.table import Table

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
TEXT = r"\.(csv|tsv|txt)(\.(gz|bz2|xz|zip))?"
_DAMAGED = (EOFError, BadZipFile, lzma.LZMAError, zlib.error, csv.Error, pa.ArrowException)


def read_table(
    path: str | PathLike[str],
    *,
    date_format: str | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
) -> Table:
    """Read CSV or TSV (plain or compressed), Excel or Parquet, keeping the order of the rows.

    The options settle what the file leaves open: `date_format` as in "%d/%m/%Y", `decimal` as
    "." or ",", and `sheet` by name or by number from 1.
    """
    if decimal not in (None, ".", ","):
        raise InputError(f"--decimal takes . or , and not '{decimal}'.")
    file = Path(path).expanduser()
    try:
        check_count(str(file), bytes=file.stat().st_size)
        return understand(_read_grid(file, sheet, decimal), date_format, decimal)
    except FileNotFoundError:
        raise InputError(f"There is no file {file}.") from None
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror or error}.") from None
    except _DAMAGED as error:
        raise InputError(f"{file} is damaged, or not what its name says: {error}") from None


def as_table(
    data: Table | pd.DataFrame, *, source: str = "the data", date_format: str | None = None
) -> Table:
    """A frame understood as a file would be, with its dates in the index or in a column."""
    if isinstance(data, Table):
        return data
    table = understand(_frame_grid(data, source), date_format, None)
    if table.dates is None and data.index.dtype.kind in "iu":
        return replace(table, frame=table.frame.set_axis(data.index))
    return table


def table_stem(path: Path) -> str | None:
    """The name of a file without its suffixes, or None if they are not those of a table."""
    suffixes = "|".join([TEXT, *map(re.escape, (*_WORKBOOKS, *PARQUET, ".zip"))])
    found = re.fullmatch(rf"(.+?)({suffixes})", path.name, re.IGNORECASE)
    return found[1] if found else None


def _read_grid(file: Path, sheet: str | int | None, decimal: str | None) -> Grid:
    # Each format's library is imported only when a file of that format is read.
    if file.suffix.lower() in _WORKBOOKS:
        from sansregret.tables.workbook import read_workbook

        return read_workbook(file, sheet)
    if file.suffix.lower() in PARQUET:
        return _frame_grid(_read_parquet(file), str(file))
    from sansregret.tables.text import read_text

    return read_text(file, decimal)


def _read_parquet(file: Path) -> pd.DataFrame:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(file) as stored:
        about = stored.metadata
        check_shape(str(file), about.num_rows, about.num_columns)
        size = sum(about.row_group(k).total_byte_size for k in range(about.num_row_groups))
        check_count(f"{file}, unpacked,", bytes=size)
        frame: pd.DataFrame = stored.read().to_pandas()
    return frame


def _frame_grid(frame: pd.DataFrame, source: str) -> Grid:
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
        # An index of plain numbers only counts the rows.
        counts = frame.index.nlevels == 1 and pd.api.types.is_numeric_dtype(values)
        if not (counts and find_date_column([label], [cells], None) is None):
            labels.append("" if name in frame.columns else label)
            columns.append(cells)
    for heading, column in frame.items():
        levels = [str(part) for part in (heading if isinstance(heading, tuple) else [heading])]
        labels.append((levels[0], levels[1]) if len(levels) == 2 and levels[1] else levels[0])
        columns.append(_to_arrow(column))
    return Grid(source, labels, columns)


def _to_arrow(values: "pd.Series[Any] | pd.Index[Any]") -> pa.Array:
    if isinstance(values.dtype, pd.PeriodDtype):
        values = pd.PeriodIndex(values).to_timestamp(how="end").floor("D")
    if values.dtype.kind not in "fiuMb":
        values = values.astype("str")
    cells = pa.array(values, from_pandas=True)
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
