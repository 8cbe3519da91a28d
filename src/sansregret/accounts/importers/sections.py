"""A section: one table of an export, whose columns are asked for by their roles."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sansregret.accounts.importers.layouts import (
    Layout,
    choices_in,
    currency_in,
    find_headings,
    is_among,
)
from sansregret.accounts.importers.text import Text, each, filled, repeated, reworded, spread
from sansregret.accounts.questions import Doubts, OpenQuestions, Question
from sansregret.arrays import Floats, Integers, Mask
from sansregret.display import without_numbers
from sansregret.errors import InputError
from sansregret.tables import Ambiguous, find_decimal, numbers_in, plain, read_dates
from sansregret.tables.cells import (
    DATE,
    MISSING,
    NUMBER,
    TOTAL,
    is_text,
    matches,
    matches_few,
    only_where,
    spellings_of,
)

Row: TypeAlias = Sequence[str]
Place: TypeAlias = Callable[[int], str]
"""Names the row of a faulty cell."""
Result = TypeVar("Result")

NUMERIC_ROLES = (
    *("shares", "price", "amount", "gross", "debit", "credit"),
    *("fee", "tax", "value", "weight"),
)
_DAY_FIRST = "%d.%m.%Y"  # no country puts the month first between dots
_DOLLARS = re.compile(r"(?<![A-Z])\$|US\$")
_QUOTED = re.compile(r"'.*'")
_TIME_OF_DAY = r"(\d)(?:T|,? +|;| - )(?:\d\d?:\d\d|\d{6}$).*$"


class TwoReadings(OpenQuestions):
    """Dates or numbers read two ways, so there are no rows until one is chosen."""


class UnreadableCell(InputError):
    """A cell that is no number or no date."""

    line = 0


@dataclass(frozen=True, eq=False)
class Section:
    source: str
    layout: Layout
    headings: Row
    columns: Sequence[pa.Array]
    lines: Integers
    titles: Sequence[Row] = ()
    """The rows above the heading."""
    line_word: str = "line"
    usual_decimal: str | None = None
    """In a file of this kind."""
    date_format: str | None = None
    """As the user gave it, and `decimal` likewise."""
    decimal: str | None = None
    doubts: Doubts = field(default_factory=Doubts)
    siblings: Sequence["Section"] = ()
    """All the sections of its file."""
    cut_from: "Section | None" = None

    @property
    def whole(self) -> "Section":
        """The section before any row was left out."""
        return self if self.cut_from is None else self.cut_from

    def __len__(self) -> int:
        return len(self.lines)

    def place(self, row: int, position: int | None = None) -> str:
        column = "" if position is None else f", column {self.headings[position] or position + 1}"
        return f"{self.source}, {self.line_word} {self.lines[row]}{column}"

    def about(self, lines: Iterable[int]) -> dict[str, Any]:
        """The fields of a `Question` that say where these lines are."""
        return {"source": self.source, "lines": tuple(map(int, lines)), "line_word": self.line_word}

    def find(self, role: str) -> list[int]:
        return self.layout.find(role, self.headings)

    def headed(self, choices: str) -> list[int]:
        """The positions of the columns under headings such as "Order ID|ID Ordre"."""
        return find_headings(choices_in(choices), self.layout.in_english(self.headings))

    def heading(self, role: str) -> str:
        return next((self.headings[position] for position in self.find(role)), "")

    def only(self, kept: Mask) -> "Section":
        if kept.all():
            return self
        count = int(kept.sum())
        at_the_top = kept[:count].all()  # as where only a footer goes, which needs no copy
        columns = [cells[:count] if at_the_top else cells.filter(kept) for cells in self.columns]
        return replace(self, columns=columns, lines=self.lines[kept], cut_from=self.whole)

    def left_out(self) -> "Section":
        """The rows of the whole section that this one lacks."""
        return self.whole.only(~np.isin(self.whole.lines, self.lines))

    def filtered(self) -> "Section":
        """The rows that the layout's `only` and `skip` let through."""
        kept = np.ones(len(self), bool)
        for wanted, filters in ((True, self.layout.only), (False, self.layout.skip)):
            for heading, words in filters.items():
                if found := self.headed(heading):
                    kept &= each(self.text_at(found[0]), partial(is_among, choices=words)) == wanted
                elif not self.layout.is_brokers:
                    raise InputError(f"{self.source} has no column {heading} to filter rows by.")
        return self.only(kept)

    def with_roles(self, **positions: int) -> "Section":
        """With these roles given to the columns at these positions."""
        columns = {role: [f"#{position + 1}"] for role, position in positions.items()}
        return replace(
            self, layout=replace(self.layout, columns={**self.layout.columns, **columns})
        )

    def with_cells(self, position: int, cells: pa.Array) -> "Section":
        return replace(
            self, columns=[*self.columns[:position], cells, *self.columns[position + 1 :]]
        )

    def rows(self) -> list[Row]:
        return list(zip(*(as_text(cells).to_pylist() for cells in self.columns), strict=True))

    def cells(self, position: int, role: str = "") -> pa.Array:
        """A column, or the part of each cell that the layout extracts for a role."""
        cells = self.columns[position]
        if role not in self.layout.extract or not is_text(cells):
            return cells
        return extracted(cells, self.layout.extract[role])

    def text(self, role: str) -> Text:
        """The text of each row, and "" where there is none."""
        found = self.find(role)
        return self.text_at(found[0], role) if found else repeated("", len(self))

    def text_under(self, choices: str) -> Text:
        found = self.headed(choices)
        return self.text_at(found[0]) if found else repeated("", len(self))

    def text_at(self, position: int, role: str = "") -> Text:
        spellings, codes = spellings_of(as_text(self.cells(position, role)))
        # NA is a ticker, and only dashes stand for no name.
        return spread([word if word.strip("-–— ") else "" for word in spellings.to_pylist()], codes)

    def numbers(self, role: str) -> Floats:
        """The number in each row, and NaN where there is none."""
        found = self.find(role)
        return self.numbers_at(found[0], role) if found else np.full(len(self), np.nan)

    def numbers_under(self, choices: str) -> Floats:
        found = self.headed(choices)
        return self.numbers_at(found[0]) if found else np.full(len(self), np.nan)

    def numbers_at(self, position: int, role: str = "") -> Floats:
        cells, stated = self.cells(position, role), self.decimal or self.layout.decimal

        def read(chosen: str | None, place: Place) -> Floats:
            # A spreadsheet respells what it took for numbers, and leaves columns with a $.
            usual = find_decimal([cells]) or self._decimal
            try:
                numbers = numbers_in(cells, chosen or stated or usual, place)
            except InputError:
                if not is_text(cells):
                    raise
                numbers = numbers_with_both_marks(cells, chosen or stated, place)
            if (huge := abs(numbers) > 1e18).any():
                cause = "the number is infinite or far too large. Correct it."
                raise InputError(f"{place(int(huge.argmax()))}: {cause}")
            return numbers

        return self._settled("decimal mark", position, read)

    def has_numbers(self) -> Mask:
        """The rows with something like a number in a column of numbers."""
        found = np.zeros(len(self), bool)
        for cells in self._numeric_columns:
            unsure = np.flatnonzero(~found)
            found[unsure] = matches(as_text(cells.take(unsure)), NUMBER)
        return found

    def currencies(self, role: str) -> Text:
        found = self.find(role)
        return self.currencies_at(found[0], role) if found else self._usual_currencies

    def currencies_at(self, position: int, role: str) -> Text:
        """As named in the heading, in a column of its own or beside it, or in the cell."""
        heading = self.headings[position]
        if currency_in(heading):
            return repeated(currency_in(heading), len(self))
        own = self.find(f"{role}_currency")
        own += [k for k, x in enumerate(self.headings) if plain(x) == f"currency{plain(heading)}"]
        shared = self.find("currency")
        if len(shared) > 1 and position + 1 in shared:
            own.append(position + 1)
        if not shared and list(self.headings[position + 1 : position + 2]) == [""]:
            own.append(position + 1)
        in_cell = not shared and role not in self.layout.extract
        if in_cell and matches(as_text(self.columns[position][:200]), "[€£]|[A-Z]{3}").any():
            own.append(position)
        if not own:
            return self._usual_currencies
        in_role = f"{role}_currency" if own[0] in self.find(f"{role}_currency") else ""
        cells = self.text_at(own[0], in_role)
        codes = filled(_currency_codes(cells), self._usual_currencies)
        # Left unnamed, dollars among euros or pounds would count as those.
        return filled(codes, reworded(cells, lambda cell: "USD" if _DOLLARS.search(cell) else ""))

    def dates(self) -> pd.DatetimeIndex:
        """With their time of day and their zone, if they have them."""
        return self._read_dates(self._date_cells)

    def days(self) -> pd.DatetimeIndex:
        cells = self._date_cells
        stated = self.date_format or self.layout.date_format or ""
        if is_text(cells) and not re.search("%[HI]", stated):
            cells = without_times(cells)
        return self._read_dates(cells).tz_localize(None).normalize().as_unit("us")

    def are_totals(self) -> Mask:
        """The rows that start with a word such as Total."""
        return matches_few(as_text(self.columns[0]), TOTAL)

    def looks_dated(self) -> Mask:
        if not self.find("date"):
            return np.zeros(len(self), bool)
        days = without_times(as_text(self._date_cells))
        return matches_few(days, rf"{DATE}|^\d{{5,}}([.;T ][\d:]+)?$")

    def _read_dates(self, cells: pa.Array) -> pd.DatetimeIndex:
        if not len(self):
            return pd.DatetimeIndex([])
        usual = self.layout.date_format
        dotted = is_text(cells) and matches(cells[:1], r"^\d\d?\.\d\d?\.").all()

        def read(chosen: str | None, place: Place) -> pd.DatetimeIndex:
            given = chosen or self.date_format
            try:
                dates = read_dates(cells, given, place, usual or (_DAY_FIRST if dotted else None))
            except InputError:
                if given or not usual or self.layout.is_brokers:
                    raise
                dates = read_dates(cells, usual, place)  # a spelling that only the mapping knows
            if (odd := dates.tz_localize(None).to_numpy() < np.datetime64("1800-01-01")).any():
                raise InputError(f"{place(int(odd.argmax()))}: the cell is not a date. Correct it.")
            return dates

        return self._settled(f"dates under {self.heading('date')}", self.find("date")[0], read)

    def _settled(
        self, key: str, position: int, read: Callable[[str | None, Place], Result]
    ) -> Result:
        """What `read` gives for a column, on the owner's answer if its cells read two ways."""
        faulty = UnreadableCell()

        def place(row: int) -> str:  # called only for the row of a fault
            faulty.line = int(self.lines[row])
            return self.place(row, position)

        try:
            return read(None, place)
        except Ambiguous as error:
            options = " or ".join(f'`{error.option}="{each}"`' for each in error.readings)
            question = Question(
                key,
                f"'{error.cell}' is ambiguous, and no other row settles it. How is it read? "
                f"You can also give {options}.",
                {choice: f"It means {meaning}." for choice, meaning in error.readings.items()},
                **self.about([self.lines[error.row]]),
            )
        except InputError as error:
            faulty.args = (_QUOTED.sub(lambda cell: without_numbers(cell[0]), str(error)),)
            raise faulty from None
        if key not in self.doubts.answers:
            raise TwoReadings([question])
        return read(self.doubts.ask(question), place)

    @cached_property
    def _date_cells(self) -> pa.Array:
        """Where the preferred column is empty, the next one dates the row."""
        first, *others = (self.cells(position, "date") for position in self.find("date"))
        alike = [cells for cells in others if cells.type == first.type]
        return pc.coalesce(first, *alike) if alike and self.layout.is_brokers else first

    @cached_property
    def _numeric_columns(self) -> list[pa.Array]:
        return [self.cells(k, role) for role in NUMERIC_ROLES for k in self.find(role)]

    @cached_property
    def _decimal(self) -> str | None:
        return find_decimal(self._numeric_columns) or self.usual_decimal

    @cached_property
    def _usual_currencies(self) -> Text:
        usual = repeated(self.layout.currency, len(self))
        return filled(_currency_codes(self.text("currency")), usual)


def as_text(cells: pa.Array) -> pa.Array:
    return cells.cast(pa.string()).fill_null("")


def without_times(dates: pa.Array) -> pa.Array:
    spellings, codes = spellings_of(dates)
    return pc.replace_substring_regex(spellings, _TIME_OF_DAY, r"\1").take(codes)


def extracted(cells: pa.Array, pattern: str) -> pa.Array:
    """What the pattern's groups hold in each cell, and null where it does not occur."""
    spellings, codes = spellings_of(cells)
    try:
        groups = "".join(rf"\{k + 1}" for k in range(re.compile(pattern).groups))
        whole = f"(?s)^.*?(?:{pattern}).*$" if groups else f"(?s)^.*?({pattern}).*$"
        parts = pc.replace_substring_regex(spellings, whole, groups or r"\1", max_replacements=1)
    except (re.error, pa.ArrowInvalid, TypeError):
        raise InputError(f"Under [extract], {pattern!r} is no regular expression.") from None
    parts = pc.utf8_trim_whitespace(parts)
    found = matches(spellings, f"(?s){pattern}") & matches(parts, ".")
    return only_where(found, parts).take(codes)


def numbers_with_both_marks(cells: pa.Array, decimal: str | None, place: Place) -> Floats:
    """Each cell by the mark that it shows. `decimal` is for those such as 1,234 that show none."""
    commas, points = (
        matches(
            cells, rf"([{mark}](\d\d?|\d{{4,}})|(^|\D)0[{mark}]\d+|[{other}]\d+[{mark}]\d+)\D*$"
        )
        for mark, other in (",.", ".,")
    )
    parts = (commas, ","), (points, "."), (~commas & ~points, decimal)
    read = [numbers_in(only_where(own, cells), mark, place) for own, mark in parts]
    numbers: Floats = np.fmax.reduce(read)
    return numbers


def _currency_codes(cells: Text) -> Text:
    def code(cell: str) -> str:
        found = re.search(r"[€£]|(?<![A-Za-z])[A-Za-z]{3}(?![A-Za-z])", cell)
        if found is None or cell.lower() in MISSING:
            return ""
        return {"€": "EUR", "£": "GBP", "GBp": "GBX"}.get(found[0], found[0].upper())

    return reworded(cells, code)
