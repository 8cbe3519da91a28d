"""The cells of a sheet of an Excel or OpenDocument workbook."""

import csv
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any
from zipfile import ZipFile, is_zipfile

from sansregret.display import show_some
from sansregret.errors import InputError
from sansregret.tables.cells import Look, look_of
from sansregret.tables.heading import HEAD_ROWS
from sansregret.tables.names import Names
from sansregret.tables.rectangle import Row
from sansregret.tables.sizes import check_count, check_shape

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_RESAVE = "Open it in a spreadsheet, and save it again."
_LITERAL = r'"[^"]*"|\\.'


def read_sheet(path: Path, sheet: str | int | None) -> tuple[list[Row], str]:
    """Every row as text, without the empty columns on the left, and the name for messages."""
    with _open(path) as book:
        name = _choose_sheet(book, sheet, str(path))
        rows = _read_rows(book, name)
        source = f"{path}, sheet {name}" if len(book.sheet_names) > 1 else str(path)
    if not any(map(any, rows)):
        raise InputError(f"{source} is empty.")
    for row, column, value in _percentages(path, name):
        rows[row][column] = _unambiguous(f"{Decimal(repr(value)).scaleb(2):f}") + "%"
    margin = next(position for position in range(len(rows[0])) if any(r[position] for r in rows))
    return _unwrapped([row[margin:] for row in rows]), source


def _unwrapped(rows: list[Row]) -> list[Row]:
    """A spreadsheet that expects semicolons takes each line of commas for one cell."""
    lines = [row[0] for row in rows]
    if len(rows[0]) > 1 or sum(line.count(",") > 1 for line in lines) <= len(lines) / 2:
        return rows
    split = [list(map(str.strip, row)) for row in csv.reader(" ".join(x.split()) for x in lines)]
    width = max(map(len, split))
    return [row + [""] * (width - len(row)) for row in split]


def list_sheets(path: Path) -> list[str]:
    with _open(path) as book:
        return list(book.sheet_names)


@contextmanager
def _open(path: Path) -> Iterator[Any]:
    """Go by the size that the file declares, because loading a sheet allocates all of it."""
    from python_calamine import CalamineError, CalamineWorkbook

    if is_zipfile(path):
        with ZipFile(path) as archive:
            parts = archive.infolist()
            check_count(f"{path}, unpacked,", bytes=sum(part.file_size for part in parts))
            starts = b"".join(archive.open(part).read(4096) for part in parts)
        for letters, height in re.findall(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', starts):
            width = sum(26**k * (letter - 64) for k, letter in enumerate(letters[::-1]))
            check_shape(str(path), int(height), width)
    try:
        with CalamineWorkbook.from_path(path) as book:
            yield book
    except CalamineError as error:
        raise InputError(
            f"{path} cannot be read as a workbook. It may be damaged, or a web page or text that "
            f"is only named like one ({error}). {_RESAVE}"
        ) from None


def _percentages(path: Path, name: str) -> Iterator[tuple[int, int, float]]:
    """The cells that hold 0.02 and show 2%. Only openpyxl tells, slowly, so it is asked last."""
    if path.suffix.lower() not in (".xlsx", ".xlsm") or not is_zipfile(path):
        return
    with ZipFile(path) as archive:
        styles = archive.read("xl/styles.xml") if "xl/styles.xml" in archive.namelist() else b""
    if not re.search(rb'numFmtId="(9|10)"|formatCode="[^"]*%', styles):
        return
    from openpyxl import load_workbook

    with closing(load_workbook(path, read_only=True, data_only=True)) as book:
        book[name].reset_dimensions()
        for cell in chain.from_iterable(book[name].iter_rows()):
            # A quoted or escaped sign is only a label, and scales nothing.
            if type(cell.value) in (int, float) and "%" in re.sub(_LITERAL, "", cell.number_format):
                yield cell.row - 1, cell.column - 1, cell.value


def _choose_sheet(book: Any, sheet: str | int | None, source: str) -> str:
    """The sheet asked for, by name or by number from 1, or else the only one with numbers."""
    names: list[str] = book.sheet_names
    if sheet is not None:
        numbered = {str(number): name for number, name in enumerate(names, start=1)}
        if str(sheet) in numbered and str(sheet) not in names:
            return numbered[str(sheet)]
        return names[Names(names, "sheet", source).find(str(sheet))]
    tables = [each.name for each in book.sheets_metadata if "Chart" not in str(each.typ)]
    if len(tables) > 1:
        tables = [name for name in tables if _has_numbers(book, name)]
    if len(tables) > 1:
        raise InputError(f"{source} has tables on sheets {show_some(tables)}. Choose with `sheet`.")
    return (tables or names)[0]


def _has_numbers(book: Any, name: str) -> bool:
    head = _read_rows(book, name, HEAD_ROWS)
    return sum(Look.NUMBER in map(look_of, row) for row in head) > 1


def _read_rows(book: Any, name: str, count: int | None = None) -> list[Row]:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    rows = sheet.to_python(skip_empty_area=False, nrows=count, preserve_errors=True)
    return [[_spelled(cell) for cell in row] for row in rows]


def _spelled(cell: object) -> str:
    """Sheets mix true numbers and dates with text that spells them, so all is read as text."""
    text = str(getattr(cell, "value", cell)).strip()  # An error such as #REF! has a value.
    return _unambiguous(text.removesuffix(".0")) if isinstance(cell, float) else text


def _unambiguous(number: str) -> str:
    """A true 1.234 must not be taken for a thousand and more."""
    return number + "0" if number[-4:-3] == "." and "e" not in number else number
