"""The rows that importers give and the book takes. Every column is there from the start.

Text is categorical, so that a column takes a byte or two a row. It is "" where there is none.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from sansregret.arrays import Mask

CASH = "cash"
"""The `asset` of cash, and of what counts as cash, such as a money-market fund."""
MONEY_MARKET = re.compile("[A-Z]{3}XX", re.IGNORECASE)
"""The ticker of such a fund."""
KINDS = {
    "buy": "shares come in for cash. It also covers a short sale",
    "sell": "shares go out for cash. It can be a short sale",
    "dividend": "income from a holding",
    "interest": "other income, or below 0 the interest on a loan",
    "fee": "a charge that is no part of a trade, or its refund",
    "tax": "a tax that is no part of another row, or its refund",
    "deposit": "the owner's cash comes in",
    "withdrawal": "the owner's cash goes out",
    "transfer": "the owner's shares come in or go out, and no cash moves",
    "split": "the shares that a split adds, or below 0 takes away",
    "merger": "shares or cash from a merger, a spin-off or a change of name",
    "option": "the cash and the `contracts` of an option or another derivative",
    "exchange": "one side of a currency exchange",
    "sweep": "cash moves to or from the settlement fund, which changes nothing",
    "ignore": "changes nothing",
}
TRADES = ("buy", "sell")
FLOWS = ("deposit", "withdrawal")
CONTRACT = 100
"""The shares in one listed option."""
MEASURES = ("shares", "value", "weight", "number")
"""How a position can say how much was held."""

Schema = Mapping[str, Any]
"""For each column, what a row has if it says nothing. That also gives the column's type."""

_NO_DATE = np.datetime64("NaT", "us")
_NAMES: Schema = {
    "asset": "",  # the user's name for it, or else `label`. CASH for cash
    "label": "",  # what the export calls it: its ticker, or else its ISIN, or else its name
    "isin": "",  # or a CUSIP
    "name": "",  # the security's name or description
}
_ORIGIN: Schema = {
    "source": "",  # the file's name, less any account number
    "line": np.int32(0),
    "line_word": "line",  # "row" in a frame
    "file": np.int32(0),  # counts the files in the order given
    "broker": "",  # the name of the layout
    "owner": np.int32(0),  # tells accounts apart, in place of the broker's own numbers
    "assumed": False,  # whether a proposal added the row, or said what it means
}
TRANSACTIONS: Schema = {
    "date": _NO_DATE,  # the day on which it took effect
    "kind": "ignore",  # one of KINDS
    **_NAMES,
    "shares": 0.0,  # above 0 for those that came in
    "contracts": 0.0,  # of an option, likewise. They add up to 0 once it is closed or has expired
    "to_close": False,  # whether the export says that those contracts close a position
    "in_kind": False,  # whether they came or went without a trade, as from another account
    "price": np.nan,  # of one share, as stated
    "price_currency": "",
    "amount": 0.0,  # the cash that came in, after `fee` and `tax`. NaN: see `exchange` below
    "currency": "",  # of `amount`, `fee`, `tax` and `cash_balance`
    "fee": 0.0,  # above 0 when paid. A row of the kind fee has it in `amount` instead
    "tax": 0.0,  # likewise
    "foreign_fee": 0.0,  # one that `amount` holds and `fee` lacks, for want of an exchange rate
    "fee_currency": "",  # of `foreign_fee`
    "borrowed": False,  # whether the export calls it a short sale, a cover or interest on margin
    "trades_alone": False,  # whether its export leaves out deposits, and so cannot tell the cash
    "sequence": np.int32(0),  # the broker's own order of the rows, which its balances follow
    "cash_balance": np.nan,  # the account's cash in `currency` after the row, as stated
    "share_balance": np.nan,  # the account's shares of `asset` after the row, as stated
    "dividend_shares": np.nan,  # those that earned a dividend, as stated
    **_ORIGIN,
}
"""A row for each movement of shares or cash, oldest first.

One line of an export can give several rows, and then only the last has its balances. An
`exchange` whose export does not say what was bought has NaN as the amount of that side.
"""
POSITIONS: Schema = {
    "date": _NO_DATE,  # of the statement. It keeps the time of day and the zone, if it has them
    "period": np.nan,  # in place of a date, the number of the close
    **_NAMES,  # a statement that holds nothing keeps one row, whose `asset` is ""
    "shares": np.nan,
    "value": np.nan,
    "weight": np.nan,
    "number": np.nan,  # in units that the user must give
    "in_percent": False,  # whether `weight` or `number` is known to be in percent
    "price": np.nan,
    "price_currency": "",
    "currency": "",  # of `value`
    "starting_cash": np.nan,  # beside cash, what the account's first statement says it began with
    "adds_up": False,  # whether several rows of one asset are lots, and not a mistake
    **_ORIGIN,
}
"""A row for what was held of one asset in one statement."""
TOTALS: Schema = {
    "stated": np.nan,
    "counted": np.nan,  # what the file's own rows add up to
    "slack": 0.05,
    "what": "its stated total",
    "currency": "",
    **_ORIGIN,
}
"""A row for each total of its amounts that an export of transactions states."""


def cash_slack(amounts: "pd.Series[float]") -> float:
    """How far the broker's cash may lie from their sum, for interest and tax that go unlisted."""
    return 1 + 0.001 * float(np.abs(amounts.fillna(0.0).cumsum().to_numpy()).max(initial=0))


def conform(given: "Mapping[Any, Any] | pd.DataFrame", schema: Schema) -> pd.DataFrame:
    """A table with exactly the schema's columns. A single value stands for a whole column.

    >>> conform({"kind": "deposit", "amount": [100, 50]}, TRANSACTIONS)["shares"].tolist()
    [0.0, 0.0]
    """
    lengths = [len(cells) for _, cells in given.items() if pd.api.types.is_list_like(cells)]
    count = max(lengths, default=0)
    columns = {key: _column(given.get(key, blank), blank, count) for key, blank in schema.items()}
    return pd.DataFrame(columns, copy=False)


def stack(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """One table under another. `pandas.concat` alone would spell their categories out."""
    filled = [rows for rows in tables if len(rows)] or tables[:1]
    if len(filled) == 1:
        return filled[0].reset_index(drop=True)
    columns = {}
    for key, first in filled[0].items():
        parts = [rows[key] for rows in filled]
        if isinstance(first.dtype, pd.CategoricalDtype):
            columns[key] = pd.Series(union_categoricals([_categorical(part) for part in parts]))
        else:
            columns[key] = pd.concat(parts, ignore_index=True)
    return pd.DataFrame(columns, copy=False)


def of_kind(rows: pd.DataFrame, *kinds: str) -> Mask:
    found = pd.Categorical(rows["kind"], copy=False)  # `isin` would take ten times as long
    mask: Mask = np.array([kind in kinds for kind in found.categories.tolist()], bool)[found.codes]
    return mask


def place(row: Any) -> str:
    """Where a row came from, as in "activity.csv, line 8"."""
    return f"{row.source}, {row.line_word} {row.line}"


def repeated_word(word: str, count: int) -> "pd.Categorical[Any]":
    codes = np.zeros(count, np.int8)
    return pd.Categorical.from_codes(codes, pd.Index([word], dtype=str), validate=False)


def _column(cells: Any, blank: Any, count: int) -> Any:
    single = not pd.api.types.is_list_like(cells)
    if isinstance(blank, str):
        return repeated_word(cells, count) if single else _categorical(cells)
    if isinstance(blank, np.datetime64):
        return pd.DatetimeIndex([cells]).repeat(count) if single else pd.DatetimeIndex(cells)
    return np.full(count, cells, type(blank)) if single else np.asarray(cells, type(blank))


def _categorical(words: Any) -> "pd.Categorical[Any]":
    """Its categories are always of one type, since pandas joins no others."""
    found = pd.Categorical(words, copy=False)
    if found.categories.dtype == pd.Index([""]).dtype:
        return found
    return pd.Categorical.from_codes(found.codes, found.categories.astype(str))
