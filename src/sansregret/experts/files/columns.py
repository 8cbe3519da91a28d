"""The columns of a file or a frame, before any has a part to play."""

import re
from collections.abc import Callable, Collection, Hashable, Iterable
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from sansregret.errors import InputError
from sansregret.experts.inputs import headings
from sansregret.experts.inputs.arrays import as_numbers, labelled
from sansregret.experts.inputs.chronology import as_moments, holds_dates
from sansregret.tables import Names, Table, plain, read_dates, read_table

Column: TypeAlias = "pd.Series[Any]"

_BLANKS = ("", "na", "nan", "nat", "none", "null", "<na>")


class Spelling(NamedTuple):
    """What a file may leave open, as `read_table` takes it."""

    date_format: str | None = None
    decimal: str | None = None
    sheet: str | int | None = None


class Columns(NamedTuple):
    """Every column, the dates too, under a heading that is text."""

    frame: pd.DataFrame
    source: str
    date_format: str | None = None
    table: Table | None = None  # of a file, which knows the lines of its typos
    file_ends: "pd.Series[int] | None" = None  # of a hub: the row before which each file ends

    def find(self, name: Hashable) -> str:
        """The column that a user means, in any letter case."""
        labels = list(self.frame.columns)
        return labels[Names(labels, "column", self.source).find(str(name))]

    def has(self, name: str) -> bool:
        return bool(self.among([plain(name)]))

    def among(self, known: Iterable[str], besides: Collection[str | None] = ()) -> list[str]:
        labels = [label for label in self.frame.columns if label not in besides]
        return [str(label) for label in headings.among(labels, tuple(known))]

    def where(self, rows: Any) -> "Columns":
        return self if rows.all() else self._replace(frame=self.frame[rows])

    def place(self, row: Any) -> str:
        """A row's line in a file or, in a hub, the submission that holds it."""
        if self.table is not None:
            return self.table.place(row)
        return self.source if self.file_ends is None else str((self.file_ends > row).idxmax())

    def is_numeric(self, label: str) -> bool:
        column = self.frame[label]
        return (
            column.dtype.kind in "fiu"
            or (self.table is None and column.infer_objects().dtype.kind in "fiu")
            or bool(column.isna().all())
        )

    def is_dated(self, label: str) -> bool:
        return holds_dates(self.frame[label].dropna())

    def numbers(self, labels: list[str]) -> pd.DataFrame:
        if self.table is None:
            values = as_numbers(self.frame[labels], f"values of {self.source}", gaps=True)
        else:
            values = self.table.numbers(labels)[self.frame.index]
        return pd.DataFrame(values, self.frame.index, labels, copy=False)

    def outcomes(self, label: str) -> Column:
        """R and pandas write whether an event came about as TRUE or False."""
        if not self.is_numeric(label):
            words = self.frame[label].dropna().astype(str).str.lower()
            if words.isin(["true", "false"]).all():
                return (words == "true").astype(np.float64).reindex(self.frame.index)
        return self.numbers([label])[label]

    def key(self, label: str) -> Column:
        """Whole numbers as integers, so that a horizon of 1 is not 1.0."""
        column = self.frame[label]
        return column.astype(np.int64) if column.dtype.kind == "f" and are_whole(column) else column

    def moments(self, label: str, counted: bool = False) -> Column:
        """Long numbers in text are dates, like 20310301, unless time is known to be `counted`."""
        column, digits = self.frame[label], r"\d+" if counted else r"\d{1,5}"
        coded = isinstance(column.dtype, pd.CategoricalDtype) and not column.hasnans

        def place(row: int) -> str:
            if coded:  # `row` counts the distinct cells
                return f"{label} in {self.place(column.drop_duplicates().index[row])}"
            if self.table is None:
                return f"{label} in {self.source}"
            return self.table.place(column.index[row], label)

        def read(cells: pd.Index) -> pd.Index:
            if cells.dtype.kind == "O" and re.fullmatch(rf"-?{digits}(\.\d+)?", str(cells[0])):
                cells = pd.Index(pd.to_numeric(cells.to_numpy(), errors="coerce"))
            if cells.hasnans and self.table is not None:
                where = place(int(cells.isna().argmax()))
                raise InputError(f"{where}: there is no time. Fill it in, or remove the row.")
            if cells.inferred_type == "string" and (coded or self.table is not None):
                return read_dates(pa.array(cells, pa.string()), self.date_format, place)
            found = as_moments(cells, f"{label} in {self.source}", self.date_format)
            whole = found.dtype.kind == "f" and are_whole(found.to_series())
            return found.astype(np.int64) if whole else found

        if coded:
            return convert_each(column, read)
        return pd.Series(read(pd.Index(column)), column.index, name=label)


def read_columns(source: Any, what: str, text: Collection[str], spelling: Spelling) -> Columns:
    """`text` are the headings whose cells are names, even if they look like numbers."""
    if isinstance(source, str | PathLike):
        table = read_table(Path(source).expanduser(), text=text, **spelling._asdict())
        return Columns(_flat(table.frame), table.source, spelling.date_format, table)
    frame = labelled(source, what)
    if not isinstance(frame, pd.DataFrame) or frame.empty:
        raise InputError(f"Give the {what} as a file, a folder, or a frame with some rows.")
    return Columns(_flat(frame), f"the {what}", spelling.date_format)


def convert_each(column: Column, convert: Callable[[pd.Index], Any]) -> Column:
    """Convert each distinct value once. A hub has millions of rows, and a few dozen dates."""
    codes, values = pd.factorize(column, use_na_sentinel=False)
    converted = pd.Index(convert(pd.Index(np.asarray(values, object))))
    return pd.Series(converted.take(codes), column.index, name=column.name, copy=False)


def is_blank(column: Column) -> Column:
    return column.isin([cell for cell in column.unique() if str(cell).strip().lower() in _BLANKS])


def are_whole(column: Column) -> bool:
    """Most columns show in their first rows that they are not."""
    return all((rows.astype(np.float64) % 1 == 0).all() for rows in (column.head(100), column))


def _flat(frame: pd.DataFrame) -> pd.DataFrame:
    index = frame.index
    if index.nlevels == 1 and index.name is None and index.dtype.kind == "M":
        frame = frame.rename_axis("date")
    counts = frame.index.names == [None] and index.dtype.kind in "iu"
    kept = not counts and not any(name in frame.columns for name in frame.index.names)
    flat = frame.reset_index(drop=not kept).rename(columns=str)
    if flat.columns.has_duplicates:
        raise InputError(f"Two columns are named {flat.columns[flat.columns.duplicated()][0]}.")
    return flat
