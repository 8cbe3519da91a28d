"""Quotes from a file, from several files, and from a frame or an array."""

import re
from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd

from sansregret.display import show_some
from sansregret.errors import InputError
from sansregret.market.currency_codes import CURRENCY_SIGNS, KNOWN_CURRENCIES, currency_code
from sansregret.market.jumps import Cause
from sansregret.market.quotes import Quotes, join
from sansregret.market.readers import account_exports
from sansregret.market.readers.date_blocks import date_blocks
from sansregret.market.readers.extraction import extract
from sansregret.market.readers.field_reader import Hints
from sansregret.market.readers.plausibility import check_assets
from sansregret.market.readers.vendors import Vendor, recognise, vendor_of
from sansregret.output import AnyPath
from sansregret.tables import (
    Table,
    as_file,
    as_table,
    check_count,
    is_frame,
    is_parquet_folder,
    table_stem,
    to_pandas,
    understand,
)
from sansregret.tables.dataframes import frame_grid, is_dated_numbers, with_row_labels
from sansregret.tables.grid import Grid
from sansregret.tables.heading import Label
from sansregret.tables.reading import read_grid

# What Investing.com, Nasdaq and Binance put after an asset's name in that of its file.
_AFTER_THE_NAME = (
    r"(?i)( stock price history|[ _-]*historical[ _-]?data|-\d+(s|m|h|d|w|mo)(-\d+){2,3})$"
)
_HIDE_PERCENT_SIGNS = (".xls", ".xlsb", ".ods")


def from_files(source: AnyPath | Iterable[AnyPath], hints: Hints) -> Quotes:
    """From a file, a folder or a list of them, joined by date."""
    paths = [source] if isinstance(source, str | PathLike) else list(source)
    files = [file for path in paths for file in _files_at(as_file(path))]
    if not files:
        raise InputError("Give at least one file or folder.")
    whole = str(paths[0]) if len(paths) == 1 else f"{len(files)} files"
    parts, cells = [], 0
    for file in files:
        parts.append(_from_file(file, hints))
        cells += parts[-1].values.size
        check_count(whole, cells=cells)
    return _as_answered(parts[0] if len(parts) == 1 else join(parts, whole), hints)


def from_data(data: Any, hints: Hints, source: str = "the data") -> Quotes:
    """From a frame or a series of any library, or from an array."""
    quotes = _as_answered(_extract_data(to_pandas(data), hints, source), hints)
    # Numbers without dates come from a program or a textbook, and not from a vendor.
    return replace(quotes, settled=frozenset(get_args(Cause))) if quotes.dates is None else quotes


def _extract_data(data: Any, hints: Hints, source: str) -> Quotes:
    if not (is_frame(data) or isinstance(data, pd.Series)):
        return extract(Table(_as_frame(data), source), Vendor(), hints, "asset", typed=True)
    frame = pd.DataFrame(data)
    if is_dated_numbers(frame) and not vendor_of(frame.columns.tolist(), [str(frame.columns.name)]):
        return extract(as_table(frame, source=source), Vendor(), hints, "asset", typed=True)
    return _from_grid(frame_grid(frame, source), hints, "asset", frame)


def _as_answered(quotes: Quotes, hints: Hints) -> Quotes:
    """With the user's answers about suspect moves."""
    if hints.zeros == "missing":
        quotes = quotes.without_passing_zeros()
    if hints.jumps == "splits":
        quotes = quotes.with_suspected_splits()
    answers = {"split": hints.jumps, "zero": hints.zeros}
    return replace(quotes, settled=frozenset(cause for cause in answers if answers[cause]))


def _from_file(file: Path, hints: Hints) -> Quotes:
    try:
        return _read_quotes(file, hints)
    except InputError as error:
        if hints.column is None and hints.kind is None:
            account_exports.refuse_unread_export(file, hints.sheet)
        error.args = (account_exports.without_account_number(str(error), file),)
        raise


def _read_quotes(file: Path, hints: Hints) -> Quotes:
    grid, suffix = read_grid(file, hints.sheet, hints.decimal), file.suffix.lower()
    if hints.column is None and hints.kind is None:
        account_exports.refuse_export(file, grid.labels or [])
    stem = table_stem(file) or file.stem
    # The OLPS toolbox keeps relatives in its .mat files.
    assumed = replace(hints, kind=hints.kind or "relatives") if suffix == ".mat" else hints
    quotes = _from_grid(grid, assumed, re.sub(_AFTER_THE_NAME, "", stem) or stem, None)
    if hints.kind is None and not quotes.origins:
        check_assets(quotes, headed=grid.labels is not None)
    hides_signs = suffix in _HIDE_PERCENT_SIGNS
    if hides_signs and quotes.kind == "percent" and not (np.abs(quotes.values) > 1).any():
        raise InputError(
            f"{file}: no value is above 1, and a cell that shows 2% holds 0.02. If the cells show "
            '% signs, give `kind="returns"`. If not, save the file as .xlsx or CSV.'
        )
    marked = _marked_currencies(grid)
    currencies = quotes.currencies or {a: marked[a] for a in quotes.assets if a in marked}
    return replace(quotes, currencies=currencies)


def _from_grid(grid: Grid, hints: Hints, lone_asset: str, frame: pd.DataFrame | None) -> Quotes:
    """`frame` is the one that the grid came from, if it did not come from a file."""
    vendor, grid = recognise(grid)
    blocks, parts = date_blocks(_without_copies(grid), hints.column), []
    for number, block in enumerate(blocks, start=1):
        table = understand(block, hints.date_format, hints.decimal, categorical=True)
        if frame is not None:
            table = with_row_labels(table, frame)
        name = lone_asset if len(blocks) == 1 else f"{lone_asset} {number}"
        parts.append(extract(table, vendor, hints, name, typed=frame is not None))
    return parts[0] if len(parts) == 1 else join(parts, grid.source)


def _without_copies(grid: Grid) -> Grid:
    """A column that repeats another, heading and cells, counts once."""
    labels = grid.labels or []
    first: dict[Label, int] = {}
    copies = {
        position
        for position, (label, cells) in enumerate(zip(labels, grid.columns, strict=False))
        if label
        and first.setdefault(label, position) < position
        and cells.equals(grid.columns[first[label]])
    }
    if not copies:
        return grid
    names = show_some(labels[position] for position in sorted(copies))
    return replace(
        grid,
        labels=[label for position, label in enumerate(labels) if position not in copies],
        columns=[cells for position, cells in enumerate(grid.columns) if position not in copies],
        notes=(*grid.notes, f"{grid.source}: left out an exact copy of the column {names}."),
    )


def _marked_currencies(grid: Grid) -> dict[Label, str]:
    """By heading, the currencies that a row of units names, or that differing signs show."""
    labels = grid.labels or []
    for row in grid.aside:
        codes = {label: cell for label, cell in zip(labels[1:], row[1:], strict=False) if cell}
        if codes and row[1:] != labels[1:] and KNOWN_CURRENCIES.issuperset(codes.values()):
            return {label: currency_code(cell) for label, cell in codes.items()}
    signs = {}
    for label, cells in zip(labels, grid.columns, strict=False):
        first = "" if cells.type.equals("double") else str(cells[:50].drop_null()[:1].to_pylist())
        sign = re.search(r"\d", first) and re.search(f"[{''.join(CURRENCY_SIGNS)}]", first)
        if sign:
            signs[label] = CURRENCY_SIGNS[sign[0]]
    return signs if len(set(signs.values())) > 1 else {}


def _files_at(path: Path) -> list[Path]:
    try:
        if not path.is_dir() or is_parquet_folder(path):
            return [path]
        files = sorted(file for file in path.iterdir() if file.is_file() and _is_data(file))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    if not files:
        raise InputError(f"The folder {path} has no CSV, TSV, Excel or Parquet files.")
    return files


def _is_data(file: Path) -> bool:
    """Hidden files, Excel's lock files and a folder's own description are not."""
    aside = file.name.lower().startswith((".", "~$", "readme.", "license.", "notes."))
    return table_stem(file) is not None and not aside


def _as_frame(data: Any) -> pd.DataFrame:
    refusal = "Give a table of numbers, with a row for each date and a column for each asset."
    try:
        values = np.ma.filled(np.asanyarray(data, dtype=np.float64), np.nan)
    except (TypeError, ValueError):
        raise InputError(f"{refusal} To read a file, use read_market.") from None
    if values.ndim not in (1, 2) or not values.size:
        problem = f"has {values.ndim} dimensions" if values.size else "is empty"
        raise InputError(f"The data {problem}. {refusal}")
    return pd.DataFrame(values, copy=False).rename(columns=str)
