"""`read_account`: from files, folders and frames to one `Account`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any, TypeAlias

import pandas as pd

from sansregret.accounts.account import Account
from sansregret.accounts.importers import nested_files
from sansregret.accounts.importers.mappings import layouts_with
from sansregret.accounts.importers.reader import Reader
from sansregret.accounts.importers.sections import TwoReadings
from sansregret.accounts.mapping_file import MappingSpec, answers_in, read_mapping
from sansregret.accounts.questions import Doubts, OpenQuestions, settle
from sansregret.display import discreetly, without_numbers
from sansregret.errors import InputError
from sansregret.tables import (
    Table,
    as_file,
    is_frame,
    is_parquet_folder,
    read_rectangle,
    table_stem,
    to_pandas,
)

Export: TypeAlias = "str | PathLike[str] | pd.DataFrame | Table"
Exports: TypeAlias = "Export | Sequence[Export]"
Symbols: TypeAlias = "str | PathLike[str] | Mapping[str, str] | None"


def read_account(
    source: Exports,
    *,
    positions: "Exports | None" = None,
    symbols: Symbols = None,
    layout: MappingSpec | None = None,
    accept: bool = False,
    date_format: str | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
) -> Account:
    """Read a broker's transactions, or the positions of an account or a fund.

    It knows the exports of over twenty brokers and trackers, pyfolio's frames, and plain tables.
    For any other export it proposes a layout. Overlapping exports count each transaction once, and
    several accounts add up. Whatever is in doubt is asked all at once, in `OpenQuestions`.

    Args:
        source: A file, a folder of files, a DataFrame, or a list of these.
        positions: What was held at some date, for transactions that begin in the middle.
        symbols: The name in the prices for each of the broker's symbols, ISINs or names that
            differ, as a mapping or a file of two columns. The name "cash" makes it cash.
        layout: A mapping file in TOML, or a dict like it. Its `columns` name the headings of an
            unknown broker, its `actions` say what action words mean, and its `answers` answer
            questions.
        accept: Take every proposal, here and in an audit of the account.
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
    account = read_provisionally(
        source,
        positions=positions,
        symbols=symbols,
        layout=layout,
        date_format=date_format,
        decimal=decimal,
        sheet=sheet,
    )
    settle(account.questions, accept=accept)
    return replace(account, accepted=accept)


def read_provisionally(
    source: Exports,
    *,
    positions: "Exports | None" = None,
    symbols: Symbols = None,
    layout: MappingSpec | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
) -> Account:
    """As `read_account`, but it goes on by the proposals. The account keeps the questions."""
    if decimal not in (None, ".", ","):
        raise InputError(f"`decimal` takes . or , and not '{decimal}'.")
    mapping = read_mapping(layout)
    layouts = layouts_with(mapping, "`layout`" if isinstance(layout, Mapping) else str(layout))
    if not isinstance(mapping.get("symbols", {}), Mapping):
        raise InputError('In `layout`, [symbols] holds lines such as FB = "META".')
    names = _read_symbols(mapping.get("symbols")) | _read_symbols(symbols)

    def read(answers: Mapping[str, str]) -> Account:
        reader = Reader(layouts, names, Doubts(answers), date_format, decimal, sheet)
        for export in _each(source):
            reader.read(export, "the account")
        reader.refuse_prices_among_transactions()
        n_tables = len(reader.movements)
        for export in () if positions is None else _each(positions):
            reader.read(export, "the positions")
        if len(reader.movements) > n_tables:
            raise InputError("`positions` takes what was held at some date, not transactions.")
        return reader.account()

    try:
        return _in_every_reading(read, answers_in(mapping))
    except OpenQuestions:
        raise
    except InputError as error:  # it can quote a cell that holds an account's number
        error.args = (discreetly(str(error)),)
        raise


def _in_every_reading(
    read: Callable[[Mapping[str, str]], Account], answers: Mapping[str, str]
) -> Account:
    """Where dates or numbers read two ways, the account has both, so that prices can choose."""
    try:
        return read(answers)
    except TwoReadings as error:
        question = error.questions[0]
    accounts, errors = {}, []
    for choice in question.choices:
        try:
            accounts[choice] = _in_every_reading(read, {**answers, question.key: choice})
        except InputError as error:
            errors.append(error)
    if not accounts:
        raise errors[0]
    first = next(iter(accounts.values()))
    return replace(
        first,
        questions=(question, *first.questions),
        answers=answers,
        readings={question.key: accounts},
    )


def _each(source: Any) -> Iterator[Any]:
    if isinstance(source, Table):
        yield source
    elif is_frame(source):
        yield pd.DataFrame(to_pandas(source))
    elif isinstance(source, str | PathLike):
        path = as_file(source)
        if not path.is_dir() or is_parquet_folder(path):
            yield path
            return
        visible = sorted(file for file in path.iterdir() if file.name[0] not in ".~")
        files = [file for file in visible if table_stem(file) or nested_files.is_export(file)]
        if not files:
            folder = without_numbers(str(path))
            raise InputError(f"The folder {folder} holds no CSV, Excel or Parquet files.")
        yield from files
    elif isinstance(source, list | tuple) and source:
        for item in source:
            yield from _each(item)
    else:
        raise InputError("Give the account as a file, a folder, a DataFrame, or a list of these.")


def _read_symbols(symbols: Symbols) -> dict[str, str]:
    if symbols is None:
        return {}
    if isinstance(symbols, str | PathLike):
        pairs: Any = []
        table, source = read_rectangle(as_file(symbols)), without_numbers(str(symbols))
        for row, line in zip(table.rows(), table.lines, strict=True):
            cells = [cell for cell in row if cell]
            if len(cells) == 1 and pairs:
                raise InputError(f"{source}, line {line}: give the name in the prices too.")
            if len(cells) > 1:
                pairs.append(cells[:2])
    else:
        pairs = symbols.items()
    names: dict[str, str] = {}
    for old, new in pairs:
        name = "cash" if str(new).casefold() == "cash" else str(new)
        if names.setdefault(str(old).casefold(), name) != name:
            raise InputError(
                f"`symbols` gives two names for {without_numbers(str(old))}. Keep one."
            )
    return names
