"""CSV and its relatives, split into cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from sansregret.errors import InputError
from sansregret.tables.heading import HEAD_ROWS
from sansregret.tables.rectangle import Rectangle, Row, rectangle_of
from sansregret.tables.sizes import check_count, check_shape
from sansregret.tables.unpacking import as_buffer, read_utf8

# The comma comes last and loses ties, because it also occurs inside numbers.
_SEPARATORS = "\t;|,"
_ONE_CELL = re.compile(r'[^"]*|"[^"]*(?:""[^"]*)*"(?:;.*)?')
_HEAD_BYTES = 100_000
_LARGEST_BLOCK = 1 << 28
_CACHED_BYTES = 1 << 18  # what a processor keeps at hand


class TextFile:
    """A file of separated cells. `head` holds its first rows, and `split` gives them all."""

    def __init__(self, path: Path) -> None:
        text, self._notes = read_utf8(path)
        self.source, self._text = str(path), _unwrapped(text)
        lines = _lines(self._text)
        self._top = lines.readlines(_HEAD_BYTES)[:HEAD_ROWS]
        # Titles are short, so of long lines a quarter as many show the heading.
        self._top += islice(lines, max(HEAD_ROWS // 4 - len(self._top), 0))
        self.separator = _find_separator(self._top, self.source)
        self.quoted = _count(self._text, '"') > 0
        self._starts = [1]
        rows = self._rows(self._top, self._starts)
        self.head = [[cell.strip() for cell in row] or [""] for row in rows]

    def split(self, start: int = 0, types: Mapping[int, pa.DataType] | None = None) -> Rectangle:
        """The rows from row `start` of the head on, perhaps untrimmed.

        In a clean file the columns get these `types`, by position. Else they are all text.
        """
        first_line = self._starts[start]
        body = self._text[len("".join(self._top[: first_line - 1]).encode()) :]
        if not body.size:
            raise InputError(f"{self.source} has no rows of numbers.")
        width = max(map(len, self.head[start:]), default=1)
        n_lines = (_count(body, "\n") or _count(body, "\r")) + (body[-1] not in b"\r\n")
        check_shape(self.source, first_line - 1 + n_lines, width)
        decimal = "." if self.separator == "," else None
        clean = self._split_clean(body, width, types or {})
        if clean is None or clean.num_rows != n_lines:
            return self._split_any(body, first_line)._replace(decimal=decimal, notes=self._notes)
        lines, widths = np.arange(n_lines) + first_line, np.full(n_lines, width)
        return Rectangle(self.source, clean.columns, lines, widths, decimal, self._notes)

    def _split_any(self, body: pa.Buffer, first_line: int) -> Rectangle:
        """Rows may differ in width, and cells may span lines."""
        starts = [first_line]
        cells = rectangle_of(self._rows(_lines(body), starts), self.source)
        # A quotation mark that is never closed swallows the rest of the file into the last cell.
        last_cell = cells.rows([len(cells.lines) - 1])[0][cells.widths[-1] - 1]
        if re.search("[\r\n]", last_cell) and not bytes(body[-20:]).rstrip().endswith(b'"'):
            raise InputError(f"{self.source}, line {starts[-2]}: a quotation mark is never closed.")
        return cells._replace(lines=np.array(starts[:-1]))

    def _rows(self, lines: Iterable[str], starts: list[int]) -> Iterator[Row]:
        """Each row. `starts` has the line of the first, and is given the line after each."""
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        try:
            for row in reader:
                starts.append(starts[0] + reader.line_num)
                yield row
        except csv.Error:
            cause = "a quotation mark is never closed, or a cell has over 128 kB"
            raise InputError(f"{self.source}, line {starts[-1]}: {cause}.") from None

    def _split_clean(
        self, body: pa.Buffer, width: int, types: Mapping[int, pa.DataType]
    ) -> pa.Table | None:
        """By Arrow, which is several times quicker. None unless every row has this width."""
        from pyarrow.csv import ConvertOptions, ParseOptions, ReadOptions, read_csv

        if self.quoted and re.search(f'(?m)(^|[{self.separator}]) +"', "".join(self._top)):
            return None  # Arrow would take a quotation mark after a space for text.
        texts = {str(position): pa.string() for position in range(width)}
        # Blocks are read side by side, but small ones cut a wide table into a great many arrays.
        for_each_core = max(min(body.size, _LARGEST_BLOCK) // pa.cpu_count() + 1, 4 * _CACHED_BYTES)
        block_size = min(width * _CACHED_BYTES, for_each_core)
        reading = ReadOptions(block_size=block_size, column_names=list(texts))
        # Only quotation marks can hide a line's end, and looking for them holds the threads up.
        parsing = ParseOptions(
            delimiter=self.separator, newlines_in_values=self.quoted, ignore_empty_lines=False
        )
        converting = ConvertOptions(check_utf8=False, null_values=[""], strings_can_be_null=True)
        for own_types in types, {}:
            converting.column_types = texts | {str(k): kind for k, kind in own_types.items()}
            with suppress(pa.ArrowInvalid):
                return read_csv(body, reading, parsing, converting)
        return None


def _lines(text: pa.Buffer) -> io.TextIOWrapper:
    return io.TextIOWrapper(pa.BufferReader(text), encoding="utf-8", newline="")


def _unwrapped(text: pa.Buffer) -> pa.Buffer:
    """A spreadsheet that expects semicolons takes a line of commas for one cell, and saves that."""
    top = [line.strip() for line in islice(_lines(text), HEAD_ROWS // 4) if line.strip("; \r\n")]
    marked = top and (top[0].endswith(";") or any(',""' in line for line in top))
    if not marked or not all(map(_ONE_CELL.fullmatch, top)):
        return text
    if sum(row[0].count(",") > 1 for row in csv.reader(top, delimiter=";")) <= len(top) / 2:
        return text
    rows = csv.reader(_lines(text), delimiter=";")
    return as_buffer("\n".join(";".join(row).rstrip(";") for row in rows).encode())


def _find_separator(lines: list[str], source: str) -> str:
    """The first separator that splits about as many lines as any other does."""
    check_count(source, columns=max(line.count(mark) for line in lines for mark in _SEPARATORS))
    starts = [line[:2000] for line in lines]
    one_name = re.fullmatch(r"[^\W\d][^,;|\t]*", starts[0])
    if one_name and all(re.fullmatch(r"(-?\d+(,\d+)?)?\s*", line) for line in starts[1:]):
        return ";"  # One heading, so one column: its commas are decimal.
    rows = {
        mark: [row for row in csv.reader(starts, delimiter=mark) if len(row) > 1]
        for mark in _SEPARATORS
    }
    most = max(map(len, rows.values()))
    mark = next((mark for mark in rows if len(rows[mark]) > 0.6 * most), ",")
    # A mark in a column of remarks or lists misses the heading, which commas split like the rest.
    alike = max(Counter(map(len, rows[","])).values(), default=0)
    in_cells = alike > len(rows[mark]) and not any(mark in row[0] for row in rows[","])
    return "," if in_cells else mark


def _count(text: pa.Buffer, character: str) -> int:
    codes = np.frombuffer(text, np.uint8)
    pieces = (codes[k : k + _CACHED_BYTES] for k in range(0, len(codes), _CACHED_BYTES))
    return sum(int(np.count_nonzero(piece == ord(character))) for piece in pieces)
