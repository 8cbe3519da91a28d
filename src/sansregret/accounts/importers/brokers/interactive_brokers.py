"""Interactive Brokers: Flex queries, the activity statement and the transaction history."""

import re
from typing import Any

import numpy as np
import pandas as pd

from sansregret.accounts.importers.drafts import cash_rows, draft_rows, name_options
from sansregret.accounts.importers.naming import are_options
from sansregret.accounts.importers.positions import draft_positions
from sansregret.accounts.importers.sections import Section
from sansregret.accounts.importers.text import (
    Text,
    amend,
    each,
    filled,
    masked,
    repeated,
    reworded,
    within,
)
from sansregret.accounts.schema import CONTRACT, of_kind, stack
from sansregret.arrays import Floats, Mask
from sansregret.errors import InputError

_CURRENCY_PAIR = re.compile(r"([A-Z]{3})\.[A-Z]{3}")
_OPTION = r"^\S+ \d\d[A-Z]{3}\d\d [\d.]+ [CP]$"  # as in "ALFA 19DEC25 37 P"
_COMPANY = r"^(?:(?:Buy|Sell) -?[\d,.]+ )?(.*?)(?: \(Assignment\))?$"
_LEVEL = "LevelOfDetail"
_ONLY_IN_FUNDS = ("TTAX", "STAX", "ADJ")  # codes of sums that are no cash transactions


def flex_trades(section: Section) -> pd.DataFrame:
    _refuse_unread_cash(section)
    section = _one_level(section, _LEVEL, "EXECUTION", "ORDER")
    rows = draft_rows(section)
    if len(rows) and (rows[["symbol", "isin"]] == "").all(axis=None):
        raise InputError(
            f"{section.place(0)}: no trade names its asset. Add the field Symbol to the export."
        )
    if len(rows) and (rows["currency"] == "").all():
        raise InputError(
            f"{section.place(0)}: no trade names its currency. Add the field CurrencyPrimary to "
            'the export. If all are in one, you can give it in `layout`, as in currency = "USD".'
        )
    # Without the fields Symbol and AssetClass, only its multiplier tells an option.
    multipliers = (rows["gross"] / (rows["shares"] * rows["price"])).abs()
    unnamed = (rows["symbol"] == "") & (rows["isin"] == "")
    amend(rows, unnamed & (multipliers > 1.5), symbol="option", asset_class="option")
    _read_codes(rows, section.text_under("Open/CloseIndicator"))
    # TradeMoney has the sign of the shares, and Proceeds that of the cash.
    rows["gross"] = -np.sign(rows["shares"]) * rows["gross"].abs()
    return _with_exchanges(rows, (rows["symbol"] == "") & (rows["isin"] == ""))


def flex_cash(section: Section) -> pd.DataFrame:
    return draft_rows(_one_level(section, _LEVEL, "DETAIL", "SUMMARY"))


def flex_transfers(section: Section) -> pd.DataFrame:
    section = _one_level(section, _LEVEL, "DETAIL", "SUMMARY")
    return _with_options_priced(draft_rows(section), section.numbers_under("PositionAmount"))


def flex_funds(section: Section) -> pd.DataFrame:
    """It stands in for the query's cash transactions, which would otherwise count twice."""
    rows, listed = draft_rows(section), _kinds_of_cash_listed(section)
    of_trades = _tables(section, "TradePrice")
    if rows["word"].isin(["BUY", "SELL"]).any() and not of_trades:
        raise _refused_funds(section, "needs Trades in the same file")
    if any(np.nansum(abs(table.numbers("tax"))) for table in of_trades):
        amend(rows, rows["word"] == "TTAX", kind="ignore")  # the trades have their own tax
    if listed:
        repeats = ~rows["word"].isin(_ONLY_IN_FUNDS) & ~of_kind(rows, "", "ignore")
        if lacking := set(rows["kind"][repeats]) - listed:
            raise _refused_funds(section, f"has rows of {min(lacking)} that Cash Transactions lack")
        sums = np.concatenate([table.numbers("amount") for table in _tables(section, "Type")])
        amend(rows, repeats | (of_kind(rows, "") & rows["amount"].isin(sums)), kind="ignore")
    elif any(np.nansum(abs(table.numbers("amount"))) for table in _tables(section, "CashTransfer")):
        raise _refused_funds(section, "may repeat the cash of its Transfers")
    if not section.headed(_LEVEL) and not of_kind(rows, "ignore").all():
        raise _refused_funds(section, f"needs the field {_LEVEL}")
    if _tables(section, "ActionDescription"):
        amend(rows, rows["word"] == "CORP", kind="ignore")
    # It can list each sum in its own currency, and again in the base currency.
    for table in (table for table in section.siblings if table.layout is section.layout):
        accounts = table.text("account")[table.text_under(_LEVEL) == "Currency"].unique()
        again = rows["account"].isin(accounts) & (section.text_under(_LEVEL) != "Currency")
        amend(rows, again, kind="ignore")
    return rows


def flex_ending_cash(section: Section) -> pd.DataFrame:
    """Without the open positions of its day, it would say that nothing but cash is held."""
    rows = draft_positions(section).assign(starting_cash=section.numbers_under("StartingCash"))
    rows = _cash_by_currency(rows, section.text("currency"), "")
    positions = (table for table in section.siblings if table.layout.lists == "positions")
    dated = any(table.find("shares") and table.find("date") for table in positions)
    return rows if dated else rows[:0]


def flex_positions(section: Section) -> pd.DataFrame:
    return draft_positions(_one_level(section, _LEVEL, "SUMMARY", "LOT"))


def history(section: Section) -> pd.DataFrame:
    """Its sums are all in the account's base currency, and its prices are not."""
    rows = draft_rows(section)
    rows["currency"] = repeated(_stated(section, "Base Currency"), len(rows))
    # Only a European option's symbol does not show what it is.
    name_options(rows, masked(rows["detail"], are_options(rows), ""), _OPTION)
    amend(rows, each(rows["symbol"], _CURRENCY_PAIR.fullmatch), symbol="", shares=0.0, fee=0.0)
    amend(rows, (rows["shares"] != 0) & ~are_options(rows), name=within(rows["detail"], _COMPANY))
    return rows


def trades(section: Section) -> pd.DataFrame:
    section = _one_level(section, "DataDiscriminator", "Order", "Trade")
    rows = in_statement(section)
    _read_codes(rows, section.text_under("Code"))
    return _with_exchanges(rows, np.zeros(len(section), bool))


def in_statement(section: Section) -> pd.DataFrame:
    return _with_statements_names(draft_rows(section), section)


def transfers(section: Section) -> pd.DataFrame:
    return _with_options_priced(in_statement(section), section.numbers_under("Market Value"))


def open_positions(section: Section) -> pd.DataFrame:
    rows = _with_statements_names(draft_positions(section), section)
    return rows.assign(date=_last_day(section))


def ending_cash(section: Section) -> pd.DataFrame:
    """With its `starting_cash`, from which the transactions must lead to it."""
    report = section.whole
    starts = report.only((report.text("name") == "Starting Cash").to_numpy())
    rows = _with_statements_names(draft_positions(section), section)
    currencies = section.text_under("Currency")
    if list(starts.text_under("Currency")) == list(currencies):
        rows["starting_cash"] = starts.numbers("value")
    rows = _cash_by_currency(rows, currencies, _stated(section, "Base Currency"))
    return rows.assign(date=_last_day(section))


def _with_options_priced(rows: pd.DataFrame, values: Floats) -> pd.DataFrame:
    """An option has no closes, so the value that its transfer states counts."""
    amend(rows, are_options(rows), price=(values / rows["shares"]).abs() / CONTRACT)
    return rows


def _cash_by_currency(rows: pd.DataFrame, currencies: Text, base: str) -> pd.DataFrame:
    """An account with several currencies has a row for each, and one for their sum."""
    summed = each(currencies, lambda word: len(word) != 3)
    rows = rows.assign(symbol=repeated("cash", len(rows)), currency=currencies)
    amend(rows, summed, currency=base)
    return rows[~summed | summed.all()]


def _tables(section: Section, heading: str) -> list[Section]:
    """The file's other tables of transactions that have rows under this heading."""
    return [
        table
        for table in section.siblings
        if table.layout.lists == "transactions"
        and table.layout is not section.layout
        and table.headed(heading)
        and len(table)
    ]


def _kinds_of_cash_listed(section: Section) -> set[str]:
    """A query's Cash Transactions have only the types that were ticked."""
    tables = (table for table in _tables(section, "Type") if "dividend" in table.layout.actions)
    return {table.layout.action(word) for table in tables for word in table.text("action").unique()}


def _refused_funds(section: Section, fault: str) -> InputError:
    return InputError(
        f"{section.source}: its Statement of Funds {fault}. It is best to export Trades and all "
        "types of Cash Transactions in its place."
    )


def _refuse_unread_cash(section: Section) -> None:
    for table in section.siblings:
        if table.headed("ActivityDescription") and _kinds_of_cash_listed(section):
            continue  # a statement of funds, which is not needed
        unread = table.layout.lists == "remarks" and len(table) and not table.headed("Type")
        if unread and table.headed("Amount") and table.headed("SettleDate|Date/Time|ReportDate"):
            raise InputError(
                f"{table.place(0)}: this table of sums lacks the field Type, or ActivityCode in a "
                "Statement of Funds. Add it to the export."
            )


def _one_level(section: Section, heading: str, *levels: str) -> Section:
    """Orders, their executions, lots and summaries can all be listed, and each says it all."""
    cells = section.text_under(heading)
    level = next((level for level in levels if (cells == level).any()), None)
    return section if level is None else section.only((cells == level).to_numpy())


def _read_codes(rows: pd.DataFrame, codes: Text) -> None:
    """The code O says that a trade opens a position, and C that it closes one."""
    opens = each(codes, lambda cell: "O" in cell.split(";"))
    closes = each(codes, lambda cell: "C" in cell.split(";")) & ~opens
    options = are_options(rows)
    sales = of_kind(rows, "trade", "sell") & (rows["shares"] < 0)
    purchases = of_kind(rows, "trade", "buy") & (rows["shares"] > 0)
    amend(rows, opens & ~options & sales, kind="short")
    amend(rows, closes & options & sales, kind="option", word="sell to close")
    amend(rows, closes & options & purchases, kind="option", word="buy to close")


def _with_exchanges(rows: pd.DataFrame, unnamed: "Mask | pd.Series[bool]") -> pd.DataFrame:
    """An exchange is listed as a trade of EUR.USD. If it is `unnamed`, what it bought is NaN."""
    pairs = each(rows["symbol"], _CURRENCY_PAIR.fullmatch)
    exchanges = (pairs | unnamed) & (rows["shares"] != 0)
    currencies = reworded(rows["symbol"], lambda pair: pair[:3])
    amounts = rows["shares"].where(pairs)
    paid = rows["gross"].fillna(-rows["shares"] * rows["price"])
    amend(rows, exchanges, kind="exchange", symbol="", shares=0.0, gross=paid)
    bought = cash_rows(rows, "exchange", amounts, filled(currencies, rows["currency"]))
    return stack([rows, bought[exchanges]])


def _with_statements_names(rows: pd.DataFrame, section: Section) -> pd.DataFrame:
    """With the account's number and each symbol's ISIN, which other tables of the file give."""
    isins: dict[str, str] = {}
    for table in section.siblings:
        if table.headings[0] == "Financial Instrument Information":
            listed = zip(table.text_under("Symbol"), table.text_under("Security ID"), strict=True)
            isins |= {name: isin for names, isin in listed for name in names.split(", ")}
    rows["isin"] = filled(rows["isin"], reworded(rows["symbol"], lambda name: isins.get(name, "")))
    rows["account"] = repeated(_stated(section, "Account"), len(rows))
    return rows


def _stated(section: Section, field: str) -> str:
    """A value from the tables at the top of the statement, or ""."""
    for table in section.siblings:
        values = table.text_under("Field Value")[table.text_under("Field Name") == field]
        if len(values):
            return str(values.iloc[0])
    return ""


def _last_day(section: Section) -> Any:
    """From a period such as "January 1, 2024 - December 31, 2024"."""
    last = _stated(section, "Period").rpartition(" - ")[2]
    return pd.to_datetime(last, format="%B %d, %Y", errors="coerce")
