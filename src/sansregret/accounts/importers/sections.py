"""An export cut into sections, each a table under a heading row that some layout fits."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sansregret.accounts.importers.layouts import Layout, currency_in
from sansregret.accounts.importers.privacy import without_numbers
from sansregret.accounts.words import Words, first_filled, repeated, reworded, spelled
from sansregret.arrays import Floats, Integers, Mask
from sansregret.errors import InputError
from sansregret.tables import find_decimal, plain, read_dates, read_numbers
from sansregret.tables.cells import (
    DATE,
    MISSING,
    NUMBER,
    is_text,
    matches,
    matches_few,
    spellings_of,
)
from sansregret.tables.rectangle import Rectangle

Row: TypeAlias = Sequence[str]

NUMERIC_ROLES = ("shares", "price", "amount", "gross", "fee", "tax", "value", "weight")
TOTAL = r"((account|positions|transactions|grand|sub) ?)?totals?( of .*|:)?"
_SERIAL_DAY = r"^[34]\d{4}$"
_TITLE_ROWS = 100
_MOST_HEADINGS = 200  # a wider table has a column for each asset
_QUOTED = re.compile(r"'.*'")
_FIGURE = re.compile(r"[-$]?\d[\d.,/-]*")


@dataclass(frozen=True, eq=False)
class Section:
    """Cells by column, which are asked for by the role that the layout gives them."""

    source: str
    layout: Layout
    headings: Row
    columns: Sequence[pa.Array]
    lines: Integers
    remarks: Sequence[Row] = ()
    """The rows above the heading, and those left out below it."""
    line_word: str = "line"
    date_format: str | None = None
    decimal: str | None = None
    """As the user gave it."""
    usual_decimal: str | None = None
    """In a file of this kind."""

    def __len__(self) -> int:
        return len(self.lines)

    def place(self, row: int, position: int | None = None) -> str:
        column = "" if position is None else f", column {self.headings[position] or position + 1}"
        return f"{self.source}, {self.line_word} {self.lines[row]}{column}"

    def refuse(self, faulty: "Mask | pd.Series[bool]", cause: str) -> None:
        """Raise an error for the first of these rows, if there is one."""
        if faulty.any():
            raise InputError(f"{self.place(int(faulty.argmax()))}: {cause}")

    def find(self, role: str) -> list[int]:
        if role not in self._positions:
            self._positions[role] = self.layout.find(role, self.headings)
        return self._positions[role]

    def heading(self, role: str) -> str:
        return next((self.headings[position] for position in self.find(role)), "")

    def part(self, rows: Mask) -> "Section":
        columns = [cells.filter(rows) for cells in self.columns]
        return replace(self, columns=columns, lines=self.lines[rows])

    def only(self, kept: Mask) -> "Section":
        """These rows. The others become remarks."""
        if kept.all():
            return self
        others = [self._text(cells).to_pylist() for cells in self.part(~kept).columns]
        return replace(self.part(kept), remarks=[*self.remarks, *zip(*others, strict=True)])

    def words(self, role: str) -> Words:
        """The text of each row; "" where there is none."""
        if role not in self._words:
            found = self.find(role)
            self._words[role] = self.words_at(found[0], role) if found else repeated("", len(self))
        return self._words[role]

    def words_at(self, position: int, role: str = "") -> Words:
        found, codes = spellings_of(self._text(self._cells(position, role)))
        # NA is a ticker, and only dashes stand for no name.
        return spelled([word if word.strip("-–— ") else "" for word in found.to_pylist()], codes)

    def numbers(self, role: str) -> Floats:
        """The number in each row; NaN where there is none."""
        found = self.find(role)
        return self.numbers_at(found[0], role) if found else np.full(len(self), np.nan)

    def numbers_at(self, position: int, role: str = "") -> Floats:
        cells = self._cells(position, role)
        # A spreadsheet respells the columns that it took for numbers, and leaves those with a $.
        decimal = self.decimal or find_decimal([cells]) or self._common_decimal
        if self.layout.stray_commas and decimal == "." and is_text(cells):
            cells = pc.replace_substring_regex(cells, r"^([^.,]*\d),(\d\d?|\d{4,})$", r"\1.\2")
        reading = read_numbers(cells, decimal)
        if reading.fault is not None:
            row, cause = reading.fault
            raise InputError(f"{self.place(row, position)}: {without_numbers(cause)}")
        numbers = np.array(reading.values, np.float64)
        if (huge := abs(numbers) > 1e18).any():
            place = self.place(int(huge.argmax()), position)
            raise InputError(f"{place}: the number is infinite or far too large. Correct it.")
        return numbers

    def has_numbers(self) -> Mask:
        """The rows with something like a number in a column of numbers."""
        found = np.zeros(len(self), bool)
        for position in self._numeric_positions:
            unsure = np.flatnonzero(~found)
            found[unsure] = matches(self._text(self.columns[position].take(unsure)), NUMBER)
        return found

    def currencies(self, role: str) -> Words:
        found = self.find(role)
        return self.currencies_at(found[0], role) if found else self._usual_currencies

    def currencies_at(self, position: int, role: str) -> Words:
        """As named in the heading, in a column of its own or beside it, or in the cell."""
        heading = self.headings[position]
        if currency_in(heading):
            return repeated(currency_in(heading), len(self))
        named = [
            k for k, name in enumerate(self.headings) if plain(name) == "currency" + plain(heading)
        ]
        beside = (
            [position + 1] if self.headings[position + 1 : position + 2] in ([""], ("",)) else []
        )
        own = self.find(f"{role}_currency") + named + beside
        if not own and not self.find("currency") and self._is_signed(position):
            own = [position]
        if not own:
            return self._usual_currencies
        return first_filled(reworded(self.words_at(own[0]), _currency_code), self._usual_currencies)

    def dates(self) -> pd.DatetimeIndex:
        position = self.find("date")[0]
        cells = self._cells(position, "date")
        if not len(self):
            return pd.DatetimeIndex([])
        if not is_text(cells):
            return self._read_dates(cells, np.arange(len(self)), position)
        # A spreadsheet respells the dates that it understood, and keeps the others as text.
        standard, slashed = (matches_few(cells, form) for form in (r"^\d{4}-\d\d-\d\d", "/"))
        spellings = standard, slashed & ~standard, ~slashed & ~standard
        parts = [rows for rows in map(np.flatnonzero, spellings) if len(rows)]
        if len(parts) == 1 or not matches(cells, rf"{DATE}|{_SERIAL_DAY}").all():
            return self._read_dates(cells, np.arange(len(self)), position)
        dates = [self._read_dates(cells.take(rows), rows, position) for rows in parts]
        local = np.concatenate([each.tz_localize(None).as_unit("us") for each in dates])
        return pd.DatetimeIndex(local[np.argsort(np.concatenate(parts))])

    def are_totals(self) -> Mask:
        """The rows that start with a word such as Total."""
        return matches_few(self._text(self.columns[0]), f"^(?i:{TOTAL})$")

    def looks_dated(self) -> Mask:
        found = self.find("date")
        if not found:
            return np.zeros(len(self), bool)
        return matches_few(self._text(self._cells(found[0], "date")), rf"{DATE}|^\d{{5}}")

    def _read_dates(self, cells: pa.Array, rows: Integers, position: int) -> pd.DatetimeIndex:
        def place(row: int) -> str:
            return self.place(int(rows[row]), position)

        try:
            return read_dates(cells, self.date_format, place)
        except InputError as error:
            usual = self.layout.date_format
            for form in (
                (usual, usual.replace("%Y", "%y")) if usual and not self.date_format else ()
            ):
                if pd.to_datetime(cells.to_pandas(), format=form, errors="coerce").notna().all():
                    return read_dates(cells, form, place)
            raise InputError(
                _QUOTED.sub(lambda cell: without_numbers(cell[0]), str(error))
            ) from None

    def _is_signed(self, position: int) -> bool:
        """Whether the column's cells name their currency, as in €12.50."""
        return bool(matches(self._text(self.columns[position][:200]), "[€£]|[A-Z]{3}").any())

    def _cells(self, position: int, role: str) -> pa.Array:
        cells = self.columns[position]
        if role in self.layout.rewrite and is_text(cells):
            spellings, codes = spellings_of(cells)
            return pc.replace_substring_regex(spellings, *self.layout.rewrite[role]).take(codes)
        return cells

    @staticmethod
    def _text(cells: pa.Array) -> pa.Array:
        return cells.cast(pa.string()).fill_null("")

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        return {}

    @cached_property
    def _words(self) -> dict[str, Words]:
        return {}

    @cached_property
    def _numeric_positions(self) -> list[int]:
        return [position for role in NUMERIC_ROLES for position in self.find(role)]

    @cached_property
    def _common_decimal(self) -> str | None:
        found = find_decimal([self.columns[k] for k in self._numeric_positions])
        return found or self.usual_decimal

    @cached_property
    def _usual_currencies(self) -> Words:
        return first_filled(reworded(self.words("currency"), _currency_code), self.layout.currency)


def cut_sections(cells: Rectangle, source: str, layouts: Sequence[Layout]) -> Iterator[Section]:
    """The sections of a file, in its order. There is none if no layout fits any row."""
    wordy = _rows_without_digits(cells)
    candidates = np.union1d(wordy, np.arange(min(_TITLE_ROWS, len(cells.lines))))
    starts = [
        (k, _tidy_headings(row), layout)
        for k, row in zip(candidates.tolist(), cells.rows(candidates), strict=True)
        if (layout := _recognise(row, partial(cells.rows, range(k + 1, k + 50)), layouts))
    ]
    above = cells.rows(range(min(starts[0][0], _TITLE_ROWS))) if starts else []
    ends = [*(start for start, _, _ in starts[1:]), len(cells.lines)]
    for (start, headings, layout), end in zip(starts, ends, strict=False):
        _refuse_unknown_tables(cells, wordy[(wordy > start) & (wordy < end - 1)], source)
        columns, lines = (
            [each[start + 1 : end] for each in cells.columns],
            cells.lines[start + 1 : end],
        )
        section = Section(
            source, layout, headings, columns, lines, above, usual_decimal=cells.decimal
        )
        _refuse_extra_cells(section)
        yield section
        # A title between two tables, such as the next account's, belongs to the second.
        last_rows = cells.rows(range(max(end - 3, start + 1), end))
        above = [row for row in last_rows if sum(map(bool, row)) == 1]


def frame_section(frame: pd.DataFrame, source: str, layouts: Sequence[Layout]) -> Section | None:
    """A frame as one section, if a layout fits its columns."""
    if frame.columns.nlevels > 1:
        return None
    named = [name for name in frame.index.names if name is not None]
    if named or not pd.api.types.is_numeric_dtype(frame.index):
        frame = frame.reset_index(allow_duplicates=True)
    headings = _tidy_headings([str(name) for name in frame.columns])
    layout = _recognise(headings, lambda: frame.head(50).map(str).to_numpy().tolist(), layouts)
    if layout is None:
        return None
    columns = [_typed_column(column) for _, column in frame.items()]
    return Section(source, layout, headings, columns, np.arange(len(frame)), line_word="row")


def _recognise(
    row: Row, below: Callable[[], Sequence[Row]], layouts: Sequence[Layout]
) -> Layout | None:
    if not 2 <= sum(map(bool, row)) <= _MOST_HEADINGS or any(map(_FIGURE.fullmatch, row)):
        return None
    headings = _tidy_headings(row)
    fitting = (each for each in layouts if each.fits(headings))
    return next((each for each in fitting if _names_actions(each, headings, below)), None)


def _names_actions(layout: Layout, headings: Row, below: Callable[[], Sequence[Row]]) -> bool:
    """A column called Type may as well hold the kind of each position."""
    found = layout.find("action", headings)
    if layout.name != "plain" or not found or plain(headings[found[0]]) == "action":
        return True
    return any(layout.action(row[found[0]]) for row in below())


def _rows_without_digits(cells: Rectangle) -> Integers:
    """Headings are among them. In most files, the first column clears nearly every row."""
    suspects = np.arange(len(cells.lines))
    for column in cells.columns[:6]:
        suspects = suspects[~matches_few(column.take(suspects), r"\d")]
    return suspects


def _tidy_headings(row: Row) -> list[str]:
    """pandas leaves its index unnamed, and calls other unnamed columns "Unnamed: 8"."""
    headings = [re.sub(r"^Unnamed: \d+$", "", cell.strip()) for cell in row]
    return [headings[0] or "index", *headings[1:]] if headings else []


def _refuse_unknown_tables(cells: Rectangle, wordy: Integers, source: str) -> None:
    """Rows under another heading must not be read as if they were under this one."""
    trios = zip(wordy, *(cells.rows(wordy + step) for step in (-1, 0, 1)), strict=True)
    for k, before, row, after in trios:
        words = [cell for cell in row if cell.lower() not in MISSING]
        heads = not any(before) and len(words) > 3 and max(map(len, words)) < 40
        if heads and any(re.match(NUMBER, cell) for cell in after):
            raise InputError(
                f"{source}, line {cells.lines[k]}: another table starts here, in a layout that is "
                "not known. Remove it, or describe its columns in a mapping file, `layout`."
            )


def _refuse_extra_cells(section: Section) -> None:
    """One unnamed column may follow the last heading, but not one with the tail of a number."""
    last = max(k for k, heading in enumerate(section.headings) if heading)
    for k, cells in enumerate(section.columns[last + 1 :]):
        if cells.null_count < len(cells):
            spilled = matches(cells, r"^[\d.,)]+$" if k == 0 else ".") & section.has_numbers()
            if spilled.any():
                raise InputError(
                    f"{section.place(int(spilled.argmax()))}: the row has more cells than the "
                    f"{last + 1} headings. Look for a comma in a number or a name."
                )


def _typed_column(column: "pd.Series[Any]") -> pa.Array:
    if column.dtype.kind in "fiuM":
        cells = pa.array(column, from_pandas=True)
    else:
        words = column.astype(object).map(str, na_action="ignore").to_numpy(object)
        cells = pc.utf8_trim_whitespace(pa.array(words, pa.string(), from_pandas=True))
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def _currency_code(cell: str) -> str:
    found = re.search(r"[€£]|(?<![A-Za-z])[A-Za-z]{3}(?![A-Za-z])", cell)
    if found is None or cell.lower() in MISSING:
        return ""
    return {"€": "EUR", "£": "GBP", "GBp": "GBX"}.get(found[0], found[0].upper())
