"""CSV and its relatives, plain or compressed, split into a grid."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from sansregret.errors import InputError
from sansregret.tables.cells import CODE_NAMES, CODED_TEXT, DATE_NAMES, Look, look_of
from sansregret.tables.grid import Grid, keep_data
from sansregret.tables.heading import HEAD_ROWS, Label, Row, find_heading
from sansregret.tables.names import plain
from sansregret.tables.sizes import check_count, check_shape

_COMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
# The comma comes last and loses ties, because it also occurs inside numbers.
_SEPARATORS = "\t;|,"
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_CHUNK = 1 << 24
# What macOS and Windows leave in a folder, and so in its archive.
_LITTER = r"^__MACOSX|(^|/)(\.[^/]*|Thumbs\.db|desktop\.ini)$"
_HEAD_BYTES = 100_000
_LONGEST_REMARK = 100_000
_LARGEST_BLOCK = 1 << 28
_CACHED_BYTES = 1 << 18  # what a processor keeps at hand


def split_text(path: Path) -> tuple[list[Row], list[int]]:
    """Every row, and the line on which it starts."""
    text = read_utf8(path)
    check_count(str(path), rows=count_lines(text))
    separator = find_separator(top_lines(text), str(path))
    rows, ends = split_lines(io.StringIO(str(text, "utf-8"), newline=""), separator)
    _check_quotes(rows[-1][-1], text, f"{path}, line {[0, *ends][-2] + 1}")
    return rows, [end + 1 for end in [0, *ends[:-1]]]


def read_text(path: Path, decimal: str | None, text_columns: Collection[str]) -> Grid:
    source, text = str(path), read_utf8(path)
    lines = top_lines(text)
    separator = find_separator(lines, source)
    head, line_ends = split_lines(lines, separator)
    labels, start = find_heading(head)
    width = _usual_width(head[start:]) or len(head[start - 1])
    check_shape(source, count_lines(text), width)

    lines_above = line_ends[start - 1] if start else 0
    body = text[len("".join(lines[:lines_above]).encode()) :]
    labels, quoted = _aligned(labels, head[start:], width), holds(text, '"')
    points = separator == "," and not quoted and decimal != ","
    row = head[-1] if len(head[-1]) == width else []
    types = _column_types(labels or [], row, text_columns, points)
    columns, ragged = split_body(body, separator, width, types, lines_above, source, quoted)
    # Between commas the decimal mark is the point, unless quoted cells hold commas of their own.
    decimal = "." if separator == "," and not (quoted and _hold_commas(columns)) else None
    grid = Grid(source, labels, columns, None, ragged, decimal)
    all_lines = np.arange(lines_above + 1, lines_above + 1 + len(columns[0]) + len(ragged))
    lines_kept = np.setdiff1d(all_lines, list(ragged), assume_unique=True) if ragged else all_lines
    return keep_data(grid, lines_kept, head[:start])


def top_lines(text: pa.Buffer) -> list[str]:
    """Titles are short, so of long lines a quarter as many show the heading."""
    top = re.compile(rb"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+").finditer(text, 0, _CHUNK)
    lines = list(islice(top, HEAD_ROWS))
    count = max(sum(line.end() < _HEAD_BYTES for line in lines), HEAD_ROWS // 4)
    return [line[0].decode(errors="replace") for line in lines[:count]]


def read_utf8(path: Path) -> pa.Buffer:
    """In Arrow's own memory, so that its threads never need a Python that is shutting down."""
    text = _read_bytes(path)
    if any(piece.view(np.int8).min() <= 0 for piece in _pieces(text)):  # beyond ASCII, or a NUL
        from charset_normalizer import from_bytes

        # A table is not prose, so the first encoding that fits wins, however many signs it gives.
        fits = from_bytes(text.to_pybytes(), cp_isolation=_ENCODINGS, threshold=np.inf)
        decoded = min(fits, key=lambda fit: _ENCODINGS.index(fit.encoding), default=None)
        if decoded is None or "\0" in str(decoded):
            raise InputError(f"{path} is not UTF-8 text. Save it as CSV UTF-8, Excel or Parquet.")
        text = _as_buffer(str(decoded).encode())
    if not re.search(rb"\S", text):
        raise InputError(f"{path} is empty.")
    return text


def holds(text: pa.Buffer, character: str) -> bool:
    return any((piece == ord(character)).any() for piece in _pieces(text))


def count_lines(text: pa.Buffer) -> int:
    def count(character: str) -> int:
        return sum(int(np.count_nonzero(piece == ord(character))) for piece in _pieces(text))

    return count("\n") or count("\r")


def _pieces(text: pa.Buffer) -> Iterator[NDArray[np.uint8]]:
    codes = np.frombuffer(text, np.uint8)
    return (codes[k : k + _CACHED_BYTES] for k in range(0, len(codes), _CACHED_BYTES))


def _as_buffer(text: bytes) -> pa.Buffer:
    return pa.scalar(text, pa.large_binary()).as_buffer()


def _read_bytes(path: Path) -> pa.Buffer:
    size = path.stat().st_size
    if path.suffix.lower() in (*_COMPRESSORS, ".zip"):
        # Measured in a pass of its own, so that a small file that unpacks hugely takes no memory.
        with _open(path) as stream:
            while stream.read(_CHUNK):
                check_count(f"{path}, unpacked,", bytes=stream.tell())
            size = stream.tell()
    with _open(path) as stream:
        text = pa.allocate_buffer(size)
        text = text[: stream.readinto(text)]
        rest = stream.read()  # a pipe has no size
    return _as_buffer(text.to_pybytes() + rest) if rest else text


@contextmanager
def _open(path: Path) -> Iterator[Any]:
    suffix = path.suffix.lower()
    if suffix != ".zip":
        with import_module(_COMPRESSORS.get(suffix, "io")).open(path, "rb") as stream:
            yield stream
        return
    with ZipFile(path) as archive:
        files = [item for item in archive.infolist() if not item.is_dir()]
        files = [item for item in files if not re.search(_LITTER, item.filename)]
        if len(files) != 1:
            raise InputError(f"{path} holds {len(files)} files. Unpack it, and give the folder.")
        check_count(f"{path}, unpacked,", bytes=files[0].file_size)
        try:
            member = archive.open(files[0])
        except RuntimeError:
            raise InputError(
                f"{path} has a password, or an unusual compression. Unpack it first."
            ) from None
        with member as stream:
            yield stream


def find_separator(lines: list[str], source: str) -> str:
    """The first separator that splits about as many lines as any other does."""
    check_count(source, columns=max(line.count(mark) for line in lines for mark in _SEPARATORS))
    starts = [line[:2000] for line in lines]
    one_name = re.fullmatch(r"[^\W\d][^,;|\t]*", starts[0])
    if one_name and all(re.fullmatch(r"(-?\d+(,\d+)?)?\s*", line) for line in starts[1:]):
        return ";"  # One heading, so one column: its commas are decimal.
    counts = {
        mark: sum(len(row) > 1 for row in csv.reader(starts, delimiter=mark))
        for mark in _SEPARATORS
    }
    most = max(counts.values())
    return next((mark for mark, count in counts.items() if count > 0.6 * most), ",")


def split_lines(lines: Iterable[str], separator: str) -> tuple[list[Row], list[int]]:
    """The rows, and the line on which each ends: a quoted cell can span several."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, ends = [], []
    for row in reader:
        rows.append(_trimmed(row))
        ends.append(reader.line_num)
    return rows, ends


def _usual_width(rows: list[Row]) -> int:
    """The number of cells in the rows of the first table."""
    widths: Counter[int] = Counter()
    for row in rows[:20]:
        if any(look_of(cell) in (Look.DATE, Look.NUMBER) for cell in row):
            widths[len(row)] += 1
        elif widths:
            break
    return widths.most_common(1)[0][0] if widths else 0


def _aligned(labels: list[Label] | None, rows: list[Row], width: int) -> list[Label] | None:
    """R writes no heading at all, not even an empty one, above its dates."""
    if labels is None or len(labels) != width - 1 or not rows:
        return labels
    shifted = look_of(rows[0][0]) is Look.DATE and any(row[-1] for row in rows)
    return (
        ["", *labels] if shifted and labels[0] and "dat" not in str(labels[0]).lower() else labels
    )


def _column_types(
    labels: list[Label], row: Row, text_columns: Collection[str], points: bool
) -> dict[int, pa.DataType]:
    """The work that Arrow can do as it reads, on its threads, going by one row.

    Dates and words become codes. With decimal `points`, what cannot be a date or a name becomes
    a number. All else stays text.
    """
    names = [label if isinstance(label, str) else label[0] for label in labels]
    reserved = DATE_NAMES.union(CODE_NAMES, map(plain, text_columns), [""])
    types = {}
    for k, (name, cell) in enumerate(zip(names, row, strict=False)):
        if points and k and re.fullmatch(r"-?\d+\.\d+", cell) and plain(name) not in reserved:
            types[k] = pa.float64()
        elif look_of(cell) in (Look.DATE, Look.WORD):
            types[k] = CODED_TEXT
    return types


def split_body(
    body: pa.Buffer,
    separator: str,
    width: int,
    types: dict[int, pa.DataType],
    lines_above: int,
    source: str,
    quoted: bool,
) -> tuple[list[pa.Array], dict[int, Row]]:
    ragged: dict[int, Row] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        cells = next(
            csv.reader(row.text[:_LONGEST_REMARK].splitlines(True), delimiter=separator), []
        )
        ragged[lines_above + row.number] = _trimmed(cells)
        return "skip"

    if not body.size:
        raise InputError(f"{source} has no rows of numbers.")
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
        delimiter=separator, newlines_in_values=quoted, ignore_empty_lines=False
    )
    converting = pyarrow.csv.ConvertOptions(
        check_utf8=False,
        column_types=texts | {names[k]: types[k] for k in types},
        null_values=[""],
        strings_can_be_null=True,
    )
    try:
        table = pyarrow.csv.read_csv(body, reading, parsing, converting)
    except pa.ArrowInvalid:
        # Some cell or row is out of line. Only on one thread does Arrow number ragged rows.
        converting.column_types, reading.block_size = texts, one_block
        reading.use_threads, parsing.invalid_row_handler = False, set_aside
        table = pyarrow.csv.read_csv(body, reading, parsing, converting)
    columns = [
        cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks() for cells in table
    ]
    last_line = lines_above + len(table) + len(ragged)
    last_cell = ragged[last_line][-1] if last_line in ragged else str(columns[-1][-1])
    _check_quotes(last_cell, body, f"{source}, line {last_line}")
    return columns, ragged


def _check_quotes(last_cell: str, text: pa.Buffer, place: str) -> None:
    """A quotation mark that is never closed swallows the rest of the file into the last cell."""
    if "\n" in last_cell.strip() and not bytes(text[-20:]).rstrip().endswith(b'"'):
        raise InputError(f"{place}: a quotation mark is never closed.")


def _hold_commas(columns: list[pa.Array]) -> bool:
    texts = (cells.dictionary if cells.type == CODED_TEXT else cells for cells in columns)
    return any(pc.any(pc.match_substring(cells, ",")).as_py() for cells in texts)


def _trimmed(cells: Row) -> Row:
    return [cell.strip() for cell in cells] or [""]
