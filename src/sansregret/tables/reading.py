"""A table from a file of any supported format."""

import lzma
import re
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import BadZipFile

import pyarrow as pa

from sansregret.errors import InputError
from sansregret.output import AnyPath
from sansregret.tables.cells import Look, cells_of, in_one_piece, look_of, matches_few, trimmed
from sansregret.tables.columns import understand
from sansregret.tables.first_table import first_table
from sansregret.tables.heading import HEAD_ROWS, find_heading
from sansregret.tables.named_file import as_file
from sansregret.tables.names import CODE_NAMES, DATE_NAMES, Label, levels_of, plain
from sansregret.tables.rectangle import Rectangle, Row, rectangle_of
from sansregret.tables.sizes import check_count
from sansregret.tables.table import Table
from sansregret.tables.text import TextFile
from sansregret.tables.typed_files import PARQUET, read_typed
from sansregret.tables.workbook import WORKBOOKS, list_sheets, read_sheet

TEXT = r"\.(csv|tsv|txt)(\.(gz|bz2|xz|zip))?"
_DAMAGED = EOFError, BadZipFile, lzma.LZMAError, zlib.error, pa.ArrowException


def read_table(
    path: AnyPath,
    *,
    date_format: str | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    text: Collection[str] = (),
) -> Table:
    """Read CSV or TSV (plain or compressed), Excel or Parquet, keeping the order of the rows.

    Args:
        path: The file, or a folder of Parquet files that holds one table.
        date_format: The spelling of the dates, like "%d/%m/%Y", if the file leaves it open.
        decimal: The decimal mark, "." or ",", if the file leaves it open.
        sheet: The sheet of a workbook, by name or by number from 1.
        text: The headings of columns that stay text as written, such as codes like 01 or NA.

    Examples:
        >>> from pathlib import Path
        >>> _ = Path("sales.csv").write_text("shop;sold\\n01;2,5\\n")
        >>> read_table("sales.csv", text=["shop"]).frame.to_dict("list")
        {'shop': ['01'], 'sold': [2.5]}
    """
    return understand(read_cells(path, sheet, decimal, text), date_format, decimal, text)


def read_cells(
    path: AnyPath, sheet: str | int | None, decimal: str | None, text: Collection[str] = ()
) -> Table:
    """A file's first table as it is written, not yet understood."""
    if decimal not in (None, ".", ","):
        raise InputError(f"`decimal` takes . or , and not '{decimal}'.")
    with _explaining_errors(path) as file:
        if typed := read_typed(file):
            return typed
        if file.suffix.lower() not in WORKBOOKS:
            table = first_table(*_split_under_heading(TextFile(file), decimal, text))
            pa.default_memory_pool().release_unused()  # or Arrow keeps the text's memory
            return table
        rows, source = read_sheet(file, sheet)
        labels, start = find_heading(rows[:HEAD_ROWS])
        return first_table(rectangle_of(rows[start:], source, start + 1), labels, rows[:start])


def read_rectangle(path: AnyPath, sheet: str | int | None = None) -> Rectangle:
    """Every cell of a file as trimmed text, for a reader that finds its own headings."""
    with _explaining_errors(path) as file:
        if typed := read_typed(file):
            columns = [
                [" ".join(levels_of(label)), *cells_of(values).cast(pa.string()).to_pylist()]
                for label, values in typed.frame.items()
            ]
            return rectangle_of(zip(*columns, strict=True), typed.source)
        if file.suffix.lower() in WORKBOOKS:
            return rectangle_of(*read_sheet(file, sheet))
        cells = TextFile(file).split()
    return cells._replace(columns=[trimmed(in_one_piece(column)) for column in cells.columns])


def sheet_names(path: AnyPath) -> list[str]:
    """The sheets of a workbook. Any other file has none."""
    with _explaining_errors(path) as file:
        return list_sheets(file) if file.suffix.lower() in WORKBOOKS else []


def table_stem(path: Path) -> str | None:
    """The name of a file without its suffixes, or None if they are not those of a table."""
    suffixes = "|".join([TEXT, *map(re.escape, (*WORKBOOKS, *PARQUET, ".zip", ".mat"))])
    found = re.fullmatch(rf"(.+?)({suffixes})", path.name, re.IGNORECASE)
    return found[1] if found else None


def _split_under_heading(
    file: TextFile, decimal: str | None, text: Collection[str]
) -> tuple[Rectangle, list[Label], list[Row]]:
    """The cells under the heading, its labels, and the rows down to it.

    Arrow types a clean file's columns as it reads, going by one row. Dates and words become codes.
    Where the decimal mark is surely the point, what cannot be a date or a name becomes a number.
    """
    labels, start = find_heading(file.head)
    points = file.separator == "," and not file.quoted and decimal != ","
    reserved, types = DATE_NAMES.union(CODE_NAMES, map(plain, text), [""]), {}
    for k, (label, cell) in enumerate(zip(labels, file.head[-1], strict=False)):
        is_free = k > 0 and plain(levels_of(label)[0]) not in reserved
        if points and is_free and re.fullmatch(r"-?\d+\.\d+", cell):
            types[k] = pa.float64()
        elif look_of(cell) in (Look.DATE, Look.WORD):
            types[k] = pa.dictionary(pa.int32(), pa.string())
    cells = file.split(start, types)
    # Between commas the decimal mark is the point, unless quoted cells hold commas too.
    if file.quoted and any(matches_few(column, ",").any() for column in cells.columns):
        cells = cells._replace(decimal=None)
    return cells, labels, file.head[:start]


@contextmanager
def _explaining_errors(path: AnyPath) -> Iterator[Path]:
    """Whatever keeps the file from being read becomes one message."""
    file = as_file(path)
    try:
        check_count(str(file), bytes=file.stat().st_size)
        yield file
    except FileNotFoundError:
        raise InputError(f"There is no file {file}.") from None
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror or error}.") from None
    except _DAMAGED as error:
        raise InputError(f"{file} is damaged, or not what its name says: {error}") from None
