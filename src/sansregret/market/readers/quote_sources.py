"""Quotes from a file, from several files, and from a frame or an array."""

import re
from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd

from sansregret.display import show_some, without_numbers
from sansregret.errors import InputError
from sansregret.market.currency_codes import CURRENCY_SIGNS, KNOWN_CURRENCIES, currency_code
from sansregret.market.jumps import Cause
from sansregret.market.quotes import Quotes, join
from sansregret.market.readers.date_blocks import block_names, date_blocks, with_parts_joined
from sansregret.market.readers.extraction import extract
from sansregret.market.readers.field_reader import Hints
from sansregret.market.readers.plausibility import check_assets, is_an_account
from sansregret.market.readers.vendors import Vendor, recognise
from sansregret.output import AnyPath
from sansregret.tables import Table, as_file, check_count, holds_dates, table_stem
from sansregret.tables.columns import understand
from sansregret.tables.dataframes import frame_cells, is_frame, to_pandas
from sansregret.tables.heading import HEAD_ROWS
from sansregret.tables.reading import read_cells, read_rectangle
from sansregret.tables.typed_files import is_parquet_folder

# What Investing.com, Nasdaq and Binance put after an asset's name in that of its file.
_AFTER_THE_NAME = (
    r"(?i)( stock price history|[ _-]*historical[ _-]?data|历史数据|-\d+(s|m|h|d|w|mo)(-\d+){2,3})$"
)
# Shorter runs of digits in a file's name are months and tickers, such as 202401 and 600519.
_ACCOUNT_NUMBER = r"\d{7}|\d{3}[- ]\d{4}|XXX"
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
    data = to_pandas(data)
    if is_frame(data) or isinstance(data, pd.Series):
        quotes = _from_cells(frame_cells(pd.DataFrame(data), source), hints, "asset", typed=True)
    else:
        quotes = extract(Table(_as_frame(data), source), Vendor(), hints, "asset", typed=True)
    quotes = _as_answered(quotes, hints)
    # Numbers without dates come from a program or a textbook, and not from a vendor.
    return replace(quotes, settled=frozenset(get_args(Cause))) if quotes.dates is None else quotes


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
        top: list[list[str]] = []
        with suppress(InputError):
            if file.is_file():  # A pipe can be read only once.
                cells = read_rectangle(file, hints.sheet)
                top = cells.rows(range(HEAD_ROWS))
                error.args = (" ".join([*cells.notes, str(error)]),)
        # It may be a broker's export, with its heading on any row and its account in its name.
        # The first cell of a row of units says "Units".
        _refuse_an_export(file, (row[1:] for row in top if not re.search(r"\d", row[0])), hints)
        if re.search(_ACCOUNT_NUMBER, file.name):
            error.args = (str(error).replace(file.name, without_numbers(file.name)),)
        raise


def _refuse_an_export(file: Path, headings: Iterable[Iterable[Hashable]], hints: Hints) -> None:
    if hints.column is None and hints.kind is None and any(map(is_an_account, headings)):
        raise InputError(
            f"{without_numbers(file.name)} looks like an account's transactions or holdings, and "
            "not like prices. To audit the account, give it to `sansregret audit` before the "
            "prices, or with no prices in one folder with its other files. "
            'If it does hold prices, give `kind="prices"`.'
        ) from None


def _read_quotes(file: Path, hints: Hints) -> Quotes:
    table, suffix = read_cells(file, hints.sheet, hints.decimal), file.suffix.lower()
    _refuse_an_export(file, [table.frame.columns], hints)
    stem = table_stem(file) or file.stem
    # The OLPS toolbox keeps relatives in its .mat files.
    assumed = replace(hints, kind=hints.kind or "relatives") if suffix == ".mat" else hints
    quotes = _from_cells(table, assumed, re.sub(_AFTER_THE_NAME, "", stem) or stem, typed=False)
    if hints.kind is None and not quotes.origins:
        check_assets(quotes, headed=any(table.frame.columns))
    hides_signs = suffix in _HIDE_PERCENT_SIGNS
    if hides_signs and quotes.kind == "percent" and not (np.abs(quotes.values) > 1).any():
        raise InputError(
            f"{file}: no value is above 1, and a cell that shows 2% holds 0.02. If the cells show "
            '% signs, give `kind="returns"`. If not, save the file as .xlsx or CSV.'
        )
    marked = _marked_currencies(table)
    currencies = quotes.currencies or {a: marked[a] for a in quotes.assets if a in marked}
    return replace(quotes, currencies=currencies)


def _from_cells(table: Table, hints: Hints, lone_asset: str, typed: bool) -> Quotes:
    """From a table that is not yet understood. The last two are those of `find_layout`."""
    vendor, table = recognise(table)
    blocks, parts = date_blocks(with_parts_joined(_without_copies(table)), hints.column), []
    for block, name in zip(blocks, block_names(table, len(blocks), lone_asset), strict=True):
        understood = understand(block, hints.date_format, hints.decimal, categorical=True)
        parts.append(extract(understood, vendor, hints, name, typed))
    return parts[0] if len(parts) == 1 else join(parts, table.source)


def _without_copies(table: Table) -> Table:
    """A column that repeats another, heading and cells, counts once. Dates may open a block."""
    frame, labels = table.frame, table.frame.columns.tolist()
    copies = frame.columns.duplicated() & (frame.columns != "")
    for k in np.flatnonzero(copies).tolist():
        cells, first = frame.iloc[:, k], frame.iloc[:, labels.index(labels[k])]
        copies[k] = cells.equals(first) and not holds_dates(cells, headed=True)
    if not copies.any():
        return table
    note = f"{table.source}: left out an exact copy of {show_some(frame.columns[copies])}."
    return replace(table, frame=frame.iloc[:, ~copies], notes=(*table.notes, note))


def _marked_currencies(table: Table) -> dict[Hashable, str]:
    """By heading, the currencies that a row of units names, or that differing signs show."""
    labels = table.frame.columns.tolist()
    for row in table.aside:
        codes = {label: cell for label, cell in zip(labels[1:], row[1:], strict=False) if cell}
        if codes and row[1:] != labels[1:] and KNOWN_CURRENCIES.issuperset(codes.values()):
            return {label: currency_code(cell) for label, cell in codes.items()}
    signs: dict[Hashable, str] = {}
    top = table.frame.head(50).select_dtypes(exclude="number")
    for label, cells in zip(top.columns, top.to_numpy(object).T, strict=True):
        first = next((cell for cell in cells if isinstance(cell, str)), "")
        if re.search(r"\d", first) and (sign := re.search(f"[{''.join(CURRENCY_SIGNS)}]", first)):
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
