"""A section of transactions as rows of one form, whoever the broker is."""

import re
from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd

from sansregret.accounts.importers.action_words import effective_dates, read_actions
from sansregret.accounts.importers.exchanges import cash_rows, split_exchanges
from sansregret.accounts.importers.naming import in_hundreds, name_securities
from sansregret.accounts.importers.reorganisations import mark_reorganising_trades, one_row_a_split
from sansregret.accounts.importers.sections import Section
from sansregret.accounts.schema import CASH, TRADES, of_kind
from sansregret.accounts.words import alike, by_word, repeated, set_cells, stack
from sansregret.tables import plain

_DAYS_TO_REINVEST = 7


def without_remarks(section: Section) -> Section:
    """Less the totals, and the rows that have no date, no number and no known action."""
    doubtful = ~section.looks_dated() | section.are_totals()
    if not doubtful.any():
        return section
    others = section.part(doubtful)
    rows = zip(*(others.words_at(k) for k in range(len(others.headings))), strict=True)
    totals = np.array([bool(re.search(r"(?i)\btotals?\b", " ".join(row))) for row in rows])
    acts = by_word(others.words("action"), others.layout.action, bool)
    trades = ((others.words("symbol") != "") | (others.words("isin") != "")) & ~others.are_totals()
    doubtful[doubtful] = ~acts & (~others.has_numbers() | (totals & ~trades))
    return section.only(~doubtful)


def read_transactions(section: Section, symbols: Mapping[str, str]) -> pd.DataFrame:
    """A row for each movement of shares or cash, signed as the account sees it."""
    rows = pd.DataFrame(
        {
            "date": effective_dates(section),
            "kind": read_actions(section),
            **name_securities(section, symbols),
            "shares": np.nan_to_num(section.numbers("shares")),
            "price": abs(section.numbers("price")),
            "price_currency": section.currencies("price"),
            "amount": section.numbers("amount"),
            "currency": section.currencies("amount"),
            "account": section.words("account"),
            "line": section.lines,
        }
    )
    charged_apart = _add_charges(rows, section)
    _sign_trades(rows, section)
    exchanged = split_exchanges(rows, section)
    _sign_the_rest(rows, section)
    if section.layout.splits_by_trades:
        mark_reorganising_trades(rows, section)
    _add_unlisted_commissions(rows)
    dividends = _reinvested_dividends(rows)
    _count_funds_as_cash(rows)
    _check_complete(rows, section)
    extras = [extra for extra in (*charged_apart, *exchanged, dividends) if len(extra)]
    rows = stack([rows, *extras])
    set_cells(rows, (rows["shares"] == 0) & alike(rows["asset"], rows["name"]), asset="")
    rows = one_row_a_split(rows)
    return rows.assign(
        source=repeated(section.source, len(rows)), line_word=repeated(section.line_word, len(rows))
    )


def _add_charges(rows: pd.DataFrame, section: Section) -> list[pd.DataFrame]:
    """Add up `fee` and `tax`. One in another currency that no amount includes gets its own row."""
    apart = []
    for role in ("fee", "tax"):
        total = np.zeros(len(rows))
        for position in section.find(role):
            charges = np.nan_to_num(section.numbers_at(position))
            charges *= -1 if charges.sum() < 0 else 1  # brokers differ, and rebates are rare
            currencies = section.currencies_at(position, role)
            included = alike(currencies, rows["currency"]) | (currencies == "")
            total += charges * included
            own = ~included & (charges != 0) & rows["amount"].isna().to_numpy()
            if own.any():
                apart.append(cash_rows(rows[own], role, -charges[own], currencies[own]))
        rows[role] = total
    return apart


def _sign_trades(rows: pd.DataFrame, section: Section) -> None:
    shares, price, amount = (rows[key].to_numpy() for key in ("shares", "price", "amount"))
    buys, sells = of_kind(rows, "buy", "reinvest"), of_kind(rows, "sell")
    section.refuse(
        buys & (shares < 0),
        "a purchase has a quantity below 0. Correct it or, if it undoes a trade, count its "
        "action as cancel in a mapping file, `layout`.",
    )
    cancels, signed = of_kind(rows, "cancel"), of_kind(rows, "trade", "cancel")
    direction = np.select(
        [buys, sells, cancels & (abs(amount) > 0), signed],
        [1.0, -1.0, -np.sign(amount), np.sign(shares)],
    )
    trades = buys | signed | sells
    charges = (rows["fee"] + rows["tax"]).to_numpy()
    gross = abs(section.numbers("gross"))
    one_currency = alike(rows["price_currency"], rows["currency"])
    gross = np.where(np.isnan(gross) & one_currency, abs(shares) * price, gross)
    reckoned = -direction * gross - charges
    # A tiny sale can cost more in fees than it brings.
    stated = np.where((amount < 0) & (reckoned < 0), amount, -direction * abs(amount))
    amount = np.where(trades, np.where(np.isnan(amount), reckoned, stated), amount)
    shares = np.where(trades, direction * abs(shares), shares)
    rows["shares"] = in_hundreds(rows["asset"], shares, price, amount)
    rows["amount"] = amount
    set_cells(rows, trades & ~of_kind(rows, "reinvest"), kind="buy")
    set_cells(rows, direction < 0, kind="sell")


def _sign_the_rest(rows: pd.DataFrame, section: Section) -> None:
    """Shares and cash of all but trades. A number that a row only mentions becomes 0."""
    shares, amount = (rows[key].to_numpy(copy=True) for key in ("shares", "amount"))
    among = partial(of_kind, rows)
    for role in ("fee", "tax"):
        in_own_column = among(role) & np.isnan(amount) & (rows[role] != 0).to_numpy()
        amount[in_own_column] = -rows[role].to_numpy()[in_own_column]
        rows.loc[among(role), role] = 0.0
    charges = among("fee", "tax")
    if charges.any() and not (
        section.layout.signed or (section.numbers("amount")[charges] < 0).any()
    ):
        amount[charges] = -abs(amount[charges])
    out = among("withdrawal", "split_close")
    shares[out], amount[out] = -abs(shares[out]), -abs(amount[out])
    set_cells(rows, among("split_close"), kind="split")

    only_cash = among("cash")
    shares[only_cash], amount[only_cash] = 0.0, np.nan_to_num(amount[only_cash])
    moves, unpaid = among("deposit", "withdrawal", "transfer", "cash"), ~(abs(amount) > 0)
    of_a_fund, nameless = (np.asarray(rows["asset"] == name) for name in (CASH, ""))
    in_units = moves & of_a_fund & unpaid & (shares != 0)
    amount[in_units] = shares[in_units]
    in_cash = moves & ((shares == 0) | of_a_fund | (nameless & ~unpaid))
    set_cells(rows, moves, kind="transfer")
    set_cells(rows, in_cash, kind="deposit")
    set_cells(rows, in_cash & (amount < 0), kind="withdrawal")
    section.refuse(
        (shares != 0) & (among("exchange") | (among("dividend") & (amount < 0) & (shares > 0))),
        "shares seem to move, though the action moves only cash. Count it as a trade, or as "
        "reinvest, in a mapping file, `layout`.",
    )
    shares[~among(*TRADES, "reinvest", "transfer", "split", "merger")] = 0.0

    # Beside shares that move without a trade, an amount is their value, unless it pays for them.
    no_cash = by_word(section.words("settles_in"), lambda word: plain(word) == "shares", bool)
    paid_for = among("merger") & (shares * amount < 0) & ~no_cash
    valued = among("transfer", "split", "merger") & (shares != 0) & ~paid_for
    amount[valued | among("sweep", "ignore")] = 0.0
    rows["shares"], rows["amount"] = shares, amount


def _add_unlisted_commissions(rows: pd.DataFrame) -> None:
    """What a trade cost beyond its shares times its price, unless rounding could explain it."""
    gross = rows["shares"] * rows["price"]
    extra = (-rows["amount"] - (gross + 1e-9).round(2) - rows["tax"]).round(2)
    unlisted = (
        of_kind(rows, *TRADES)
        & (rows["fee"] == 0)
        & alike(rows["price_currency"], rows["currency"])
    )
    plausible = (extra > 0.011 + 0.005 * rows["shares"].abs()) & (extra < 50 + 0.002 * gross.abs())
    rows.loc[unlisted & plausible, "fee"] = extra


def _reinvested_dividends(rows: pd.DataFrame) -> pd.DataFrame:
    """Make each reinvestment a purchase, and return the dividends that have no row yet."""
    mask = rows["kind"] == "reinvest"
    if not mask.any():
        return rows[:0]
    reinvested, paid = rows[mask], rows[rows["kind"] == "dividend"]
    set_cells(rows, mask, kind="buy")
    pairs = reinvested.reset_index().merge(
        paid[["asset", "date"]], on="asset", suffixes=("", "_paid")
    )
    told = pairs["index"][
        (pairs["date"] - pairs["date_paid"]).dt.days.between(0, _DAYS_TO_REINVEST)
    ]
    untold = reinvested.drop(index=told)
    return cash_rows(untold, "dividend", -untold["amount"], untold["currency"])


def _count_funds_as_cash(rows: pd.DataFrame) -> None:
    """A trade of what counts as cash is a sweep. A bill's gain is interest when it is repaid."""
    trades = rows[(rows["asset"] == CASH) & of_kind(rows, *TRADES, "merger")]
    set_cells(rows, trades.index, kind="sweep", shares=0.0, amount=0.0)
    bills = trades[trades["shares"] != 0].sort_values("date")
    for _, own in bills.groupby(["name", "account"], observed=True):
        closed = own["shares"].cumsum().abs() < 1e-6
        gains = own["amount"].cumsum()[closed]
        gains = gains.diff().fillna(gains)
        gains = gains[gains.abs() > 0.005]
        set_cells(rows, gains.index, kind="interest", amount=gains)


def _check_complete(rows: pd.DataFrame, section: Section) -> None:
    needs_shares = of_kind(rows, *TRADES, "split")
    section.refuse(
        needs_shares & (rows["shares"] == 0),
        "the row has no quantity. Give the shares that were traded, or that the split added.",
    )
    section.refuse(
        of_kind(rows, *TRADES, "transfer") & (rows["asset"] == ""),
        "the row names no asset. Give its symbol or its ISIN.",
    )
    section.refuse(rows["amount"].isna(), "the row has no amount. Give the cash that moved.")
