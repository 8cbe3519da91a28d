"""CSV and its relatives, split into cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sansregret.errors import InputError
from sansregret.tables.cells import is_text, spelled_out
from sansregret.tables.heading import HEAD_ROWS
from sansregret.tables.rectangle import Rectangle, Row, rectangle_of
from sansregret.tables.sizes import check_count, check_shape
from sansregret.tables.unpacking import as_buffer, read_utf8

# The comma comes last and loses ties, because it also occurs inside numbers.
_SEPARATORS = "\t;|,"
_HEAD_BYTES, _MOST_HEAD_BYTES = 100_000, 1 << 24
_LONGEST_REMARK = 100_000
_LARGEST_BLOCK = 1 << 28
_CACHED_BYTES = 1 << 18  # what a processor keeps at hand


class TextFile:
    """A file of separated cells. `head` holds its first rows, and `split` gives them all."""

    def __init__(self, path: Path) -> None:
        self.source, self._text = str(path), read_utf8(path)
        self._top = _top_lines(self._text)
        self.separator = _find_separator(self._top, self.source)
        padding = f'(?:^|(?<=[{self.separator}])) +(?=")'
        if re.search(padding, "".join(self._top), re.MULTILINE):
            # Arrow would take a quotation mark after a space for text.
            unpadded = re.sub(f'(?m)("[^"]*")|{padding}'.encode(), rb"\1", bytes(self._text))
            self._text = as_buffer(unpadded)
            self._top = _top_lines(self._text)
        self.head, self._lines_above = self._split_few(self._top)
        self.quoted = _count(self._text, '"') > 0

    def split(self, start: int = 0, types: Mapping[int, pa.DataType] | None = None) -> Rectangle:
        """The rows from row `start` of the head on, untrimmed.

        In a clean file the columns get these `types`, by position. Else they are all text.
        """
        lines_above = self._lines_above[start]
        body = self._text[len("".join(self._top[:lines_above]).encode()) :]
        if not body.size:
            raise InputError(f"{self.source} has no rows of numbers.")
        widths = Counter(len(row) for row in self.head[start:] if any(row))
        width = max(widths, key=widths.__getitem__, default=1)
        n_lines = _count(body, "\n") or _count(body, "\r")
        check_shape(self.source, lines_above + n_lines, width)
        columns, odd_rows = self._split_rows_of(width, body, types or {})
        n_rows = len(columns[0]) + len(odd_rows)
        lines, decimal = np.arange(n_rows) + lines_above + 1, "." if self.separator == "," else None
        cells = Rectangle(self.source, columns, lines, np.full(n_rows, width), decimal)
        if odd_rows:
            cells = _with_odd_rows(cells, odd_rows)
        if self.quoted and n_lines + (body[-1] not in b"\r\n") > n_rows:
            cells = _with_true_lines(cells, closed=bytes(body[-20:]).rstrip().endswith(b'"'))
        return cells

    def _split_few(self, lines: Iterable[str]) -> tuple[list[Row], list[int]]:
        """The rows, and the number of lines above each: a quoted cell can span several."""
        reader = csv.reader(lines, delimiter=self.separator)
        rows, lines_above = [], [0]
        for row in reader:
            rows.append([cell.strip() for cell in row] or [""])
            lines_above.append(reader.line_num)
        return rows, lines_above

    def _split_rows_of(
        self, width: int, body: pa.Buffer, types: Mapping[int, pa.DataType]
    ) -> tuple[list[pa.Array], dict[int, Row]]:
        """The columns of the rows that have this many cells, and the other rows by position."""
        import pyarrow.csv  # only when a file is read

        odd_rows: dict[int, Row] = {}

        def set_aside(row: pyarrow.csv.InvalidRow) -> str:
            lines = row.text[:_LONGEST_REMARK].splitlines(keepends=True)
            odd_rows[row.number - 1] = next(csv.reader(lines, delimiter=self.separator), [""])
            return "skip"

        names = [str(position) for position in range(width)]
        texts = dict.fromkeys(names, pa.string())
        # Blocks are read side by side, but small ones cut a wide table into a great many arrays.
        one_block = min(body.size + 1, _LARGEST_BLOCK)
        for_each_core = max(one_block // pa.cpu_count() + 1, 4 * _CACHED_BYTES)
        reading = pyarrow.csv.ReadOptions(
            block_size=min(width * _CACHED_BYTES, for_each_core), column_names=names
        )
        # Only quotation marks can hide a line's end, and looking for them holds the threads up.
        parsing = pyarrow.csv.ParseOptions(
            delimiter=self.separator, newlines_in_values=self.quoted, ignore_empty_lines=False
        )
        converting = pyarrow.csv.ConvertOptions(
            check_utf8=False,
            column_types=texts | {str(position): kind for position, kind in types.items()},
            null_values=[""],
            strings_can_be_null=True,
        )
        try:
            table = pyarrow.csv.read_csv(body, reading, parsing, converting)
        except pa.ArrowInvalid:
            # Some cell or row is out of line. Only on one thread does Arrow number odd rows.
            converting.column_types, reading.block_size = texts, one_block
            reading.use_threads, parsing.invalid_row_handler = False, set_aside
            table = pyarrow.csv.read_csv(body, reading, parsing, converting)
        columns = [
            cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks() for cells in table
        ]
        return columns, odd_rows


def _top_lines(text: pa.Buffer) -> list[str]:
    """Titles are short, so of long lines a quarter as many show the heading."""
    size = _HEAD_BYTES
    while True:
        lines = bytes(text[:size]).splitlines(keepends=True)
        is_all = size >= min(text.size, _MOST_HEAD_BYTES)
        if is_all or len(lines) > HEAD_ROWS // 4:
            whole = lines if is_all else lines[:-1]
            count = HEAD_ROWS if size == _HEAD_BYTES else HEAD_ROWS // 4
            return [line.decode(errors="replace") for line in whole[:count]]
        size *= 2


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


def _with_odd_rows(cells: Rectangle, odd_rows: dict[int, Row]) -> Rectangle:
    """With the rows of other widths back in their places."""
    odd, places = rectangle_of(list(odd_rows.values()), cells.source), list(odd_rows)
    n_rows = len(cells.lines)
    check_shape(cells.source, n_rows, len(odd.columns))
    order = np.append(np.delete(np.arange(n_rows), places), places).argsort(kind="stable")
    no_usual, no_odd = (pa.nulls(n, pa.string()) for n in (n_rows - len(places), len(places)))
    columns = [
        pa.concat_arrays([no_usual if a is None else a, no_odd if b is None else b]).take(order)
        for a, b in zip_longest(cells.columns, odd.columns)
    ]
    widths = cells.widths.copy()
    widths[places] = odd.widths
    return cells._replace(columns=columns, widths=widths)


def _with_true_lines(cells: Rectangle, closed: bool) -> Rectangle:
    """Where cells span lines. `closed` says whether the file ends in a quotation mark."""
    texts = (spelled_out(column) for column in cells.columns if is_text(column))
    breaks = np.zeros(len(cells.lines), np.int64)
    for column in texts:
        breaks += pc.count_substring_regex(column, r"\r\n?|\n").fill_null(0).to_numpy()
    lines = cells.lines + np.cumsum(breaks) - breaks
    # A quotation mark that is never closed swallows the rest of the file into the last cell.
    last_cell = cells.rows([len(lines) - 1])[0][cells.widths[-1] - 1]
    if re.search("[\r\n]", last_cell) and not closed:
        raise InputError(f"{cells.source}, line {lines[-1]}: a quotation mark is never closed.")
    return cells._replace(lines=lines)
