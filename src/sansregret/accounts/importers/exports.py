"""`read_account`: from files, folders and frames to one `Account`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from sansregret.accounts.account import Account
from sansregret.accounts.importers import joining
from sansregret.accounts.importers.layouts import OWN, Layout, LayoutSpec, layouts_with
from sansregret.accounts.importers.positions import (
    NEEDED,
    PYFOLIO_INDEX,
    PositionTable,
    read_positions,
    table_positions,
)
from sansregret.accounts.importers.privacy import without_numbers
from sansregret.accounts.importers.sections import Section, cut_sections, frame_section
from sansregret.accounts.importers.transactions import read_transactions, without_remarks
from sansregret.accounts.schema import KINDS
from sansregret.accounts.words import first_filled, repeated
from sansregret.display import show_date, show_some
from sansregret.errors import InputError
from sansregret.tables import (
    Table,
    as_table,
    is_frame,
    is_parquet_folder,
    read_rectangle,
    read_rows,
    read_table,
    table_stem,
    to_pandas,
)

Export: TypeAlias = "str | PathLike[str] | pd.DataFrame | Table"
Exports: TypeAlias = "Export | Sequence[Export]"

_ACCOUNT_IN_TITLE = re.compile(r"(?:XXX|\.\.\.|…|Account[_ ])[-_ ]?[A-Z]?([\d-]{3,})")
_PLURALS = {"tax": "taxes", "interest": "payments of interest", "ignore": "that change nothing"}
_SINGULARS = {"interest": "payment of interest", "ignore": "that changes nothing"}


def read_account(
    source: Exports,
    *,
    positions: "Exports | None" = None,
    symbols: "str | PathLike[str] | Mapping[str, str] | None" = None,
    layout: LayoutSpec | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
) -> Account:
    """Read a broker's transactions, or the positions of an account or a fund.

    It knows the exports of Schwab, Fidelity, Vanguard, Robinhood, Trading 212, Revolut,
    Interactive Brokers, DEGIRO, iShares and ARK, pyfolio's frames, and plain tables.
    Overlapping exports count each transaction once, and several accounts add up.
    A row that cannot be understood is refused with its line.

    Args:
        source: A file, a folder of files, a DataFrame, or a list of these.
        positions: What was held at some date, for transactions that begin in the middle.
        symbols: The name in the prices for each of the broker's symbols, ISINs or names that
            differ, as a mapping or a file of two columns. The name "cash" makes it cash.
        layout: A mapping file in TOML, or a dict like it. Its `columns` name the headings of an
            unknown broker, and its `actions` say what unknown action words mean.
        date_format: As in "%d/%m/%Y", if the dates could be read two ways.
        decimal: "." or ",", if the numbers could be read two ways.
        sheet: The sheet of a workbook, by name or by number from 1.

    Examples:
        >>> export = pd.DataFrame(
        ...     [["2024-01-02", "Kauf", "A", 5, 8.0], ["2024-02-01", "Verkauf", "A", 2, 9.0]],
        ...     columns=["date", "action", "symbol", "quantity", "price"],
        ... )
        >>> words = {"buy": "Kauf", "sell": "Verkauf"}
        >>> account = sr.read_account(export, layout={"actions": words})
        >>> account.transactions[["kind", "asset", "shares", "amount"]]
           kind asset  shares  amount
        0   buy     A     5.0   -40.0
        1  sell     A    -2.0    18.0
    """
    if decimal not in (None, ".", ","):
        raise InputError(f"`decimal` takes . or , and not '{decimal}'.")
    reader = _Reader(layouts_with(layout), _read_symbols(symbols), date_format, decimal, sheet)
    for export in _each(source):
        reader.read(export, "the account")
    n_tables = len(reader.movements)
    for export in () if positions is None else _each(positions):
        reader.read(export, "the positions")
    if len(reader.movements) > n_tables:
        raise InputError("`positions` takes what was held at some date, not transactions.")
    if not reader.movements and not reader.tables:
        raise InputError(" ".join(reader.notes))
    return reader.account()


@dataclass
class _Reader:
    layouts: Sequence[Layout]
    symbols: Mapping[str, str]
    date_format: str | None
    decimal: str | None
    sheet: str | int | None
    movements: list[pd.DataFrame] = field(default_factory=list)
    tables: list[PositionTable] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    n_files: int = 0

    def read(self, export: Any, name: str) -> None:
        self.n_files += 1
        file_name = export.name if isinstance(export, Path) else ""
        if file_name:
            name = without_numbers(file_name)
        sections = self._sections(export, name)
        for section in sections:
            self._read_section(
                replace(section, date_format=self.date_format, decimal=self.decimal), file_name
            )
        if not sections and self.layouts[0].name == OWN and not self.movements:
            wanted = (" or ".join(headings) for headings in self.layouts[0].columns.values())
            raise InputError(
                f"{name} has no row with all the headings of `layout`: {', '.join(wanted)}."
            )
        if not sections:
            table = table_positions(self._table(export, name), self.symbols)
            self._add_positions(table, "plain", "", f"{name}: positions")

    def account(self) -> Account:
        holdings = [table.rows for table in self.tables]
        joined = joining.join(self.movements, holdings)
        return Account(
            joined.movements,
            joined.holdings,
            (*self.notes, *joined.notes),
            joined.later_names,
            {key: text for each in self.tables for key, text in each.headings.items()},
            {key: text for each in self.tables for key, text in each.unread.items()},
        )

    def _sections(self, export: Any, name: str) -> list[Section]:
        if isinstance(export, Path):
            try:
                cells = read_rectangle(export, self.sheet)
            except InputError as error:
                cause = str(error).replace(str(export), without_numbers(str(export)))
                raise InputError(cause.replace(export.name, name)) from None
            return list(cut_sections(cells, name, self.layouts))
        if isinstance(export, Table):
            return []
        section = frame_section(export, name, self.layouts)
        return [] if section is None else [section]

    def _table(self, export: Any, name: str) -> Table:
        if isinstance(export, pd.DataFrame) and str(getattr(export.index, "tz", "")) == "UTC":
            export = export.rename_axis(str(export.index.name or PYFOLIO_INDEX))
        if not isinstance(export, Path):
            return as_table(export, source=name, date_format=self.date_format)
        try:
            table = read_table(
                export, date_format=self.date_format, decimal=self.decimal, sheet=self.sheet
            )
        except InputError as error:
            cause = str(error).replace(str(export), name)
            raise InputError(f"{cause} (No broker's layout fits its headings. {NEEDED})") from None
        notes = tuple(note.replace(str(export), name) for note in table.notes)
        return replace(table, source=name, notes=notes)

    def _read_section(self, section: Section, file_name: str) -> None:
        layout = section.layout
        titles = [file_name, *(" ".join(row) for row in section.remarks)]
        numbered = (found[1][-3:] for found in map(_ACCOUNT_IN_TITLE.search, titles[::-1]) if found)
        account = next(numbered, "")
        whose = "" if layout.name == "plain" else f"{layout.name} "
        if layout.lists_positions:
            table = read_positions(section, self.symbols, file_name)
            self._add_positions(table, layout.name, account, f"{section.source}: {whose}positions")
            return
        data = without_remarks(section)
        if not len(data):
            self.notes.append(f"{section.source} has a heading but no transactions.")
            return
        rows = read_transactions(data, self.symbols)
        self.movements.append(
            self._labelled(rows, layout.name, account).assign(trades_alone=layout.trades_alone)
        )
        note = f"{section.source}: read {whose}transactions{_dates(rows)}: {_by_kind(rows)}."
        if texts := _lines_of_text(section, data):
            note += f" Left out the text or totals on {section.line_word} {show_some(texts)}."
        self.notes.append(note)

    def _add_positions(self, table: PositionTable, broker: str, account: str, opening: str) -> None:
        rows = table.rows
        if len(rows):
            self.tables.append(replace(table, rows=self._labelled(rows, broker, account)))
            first, last, word = rows["line"].min(), rows["line"].max(), rows["line_word"].iloc[0]
            lines = f"{word} {first}" if first == last else f"{word}s {first} to {last}"
            self.notes += [f"{opening}{_dates(rows)}, on {lines}.", *table.notes]
        else:
            self.notes.append(f"{opening}, but only their heading.")

    def _labelled(self, rows: pd.DataFrame, broker: str, account: str) -> pd.DataFrame:
        if account:
            rows = rows.assign(account=first_filled(rows["account"], account))
        return rows.assign(broker=repeated(broker, len(rows)), file=self.n_files)


def _each(source: Any) -> Iterator[Any]:
    if isinstance(source, Table):
        yield source
    elif is_frame(source):
        yield pd.DataFrame(to_pandas(source))
    elif isinstance(source, str | PathLike):
        path = Path(source).expanduser()
        if not path.is_dir() or is_parquet_folder(path):
            yield path
            return
        files = sorted(
            file for file in path.iterdir() if table_stem(file) and file.name[0] not in ".~"
        )
        if not files:
            folder = without_numbers(str(path))
            raise InputError(f"The folder {folder} holds no CSV, Excel or Parquet files.")
        yield from files
    elif isinstance(source, list | tuple) and source:
        for item in source:
            yield from _each(item)
    else:
        raise InputError("Give the account as a file, a folder, a DataFrame, or a list of these.")


def _read_symbols(symbols: "str | PathLike[str] | Mapping[str, str] | None") -> dict[str, str]:
    if symbols is None:
        return {}
    if isinstance(symbols, str | PathLike):
        pairs: Any = []
        for row, line in zip(*read_rows(Path(symbols).expanduser(), None), strict=True):
            cells = [cell.strip() for cell in row if cell.strip()]
            if len(cells) == 1 and pairs:
                raise InputError(f"{symbols}, line {line}: give the name in the prices too.")
            pairs += [cells[:2]] if len(cells) > 1 else []
    else:
        pairs = symbols.items()
    names: dict[str, str] = {}
    for old, new in pairs:
        name = "cash" if str(new).casefold() == "cash" else str(new)
        if names.setdefault(str(old).casefold(), name) != name:
            raise InputError(f"`symbols` gives two names for {old}. Keep one.")
    return names


def _dates(rows: pd.DataFrame) -> str:
    first, last = rows["date"].min(), rows["date"].max()
    if pd.isna(first):
        return ""
    return f" of {show_date(first)}" + f" to {show_date(last)}" * bool(last > first)


def _by_kind(rows: pd.DataFrame) -> str:
    counts = rows["kind"].value_counts()
    return ", ".join(
        f"{n:,} {_SINGULARS.get(kind, kind) if n == 1 else _PLURALS.get(kind, kind + 's')}"
        for kind in KINDS
        if (n := counts.get(kind, 0))
    )


def _lines_of_text(section: Section, data: Section) -> list[int]:
    if len(data) == len(section):
        return []
    left_out = section.lines[~pd.Index(section.lines).isin(data.lines)]
    rows = data.remarks[len(section.remarks) :]
    return [int(line) for line, row in zip(left_out, rows, strict=True) if any(row)]
