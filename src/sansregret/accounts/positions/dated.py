"""From an account's dated positions to `Statements`."""

from dataclasses import replace

import numpy as np
import pandas as pd

from sansregret.accounts.book.balances import check_value
from sansregret.accounts.book.cash import OVERDRAFT
from sansregret.accounts.findings import Findings
from sansregret.accounts.positions.closes import LONG_WEEKEND, statements_that_count
from sansregret.accounts.positions.splits import ask_about_splits_in_closes, with_unlisted_splits
from sansregret.accounts.records import Records
from sansregret.accounts.statements import Statements, with_cash_column
from sansregret.accounts.valuing.position_units import (
    Measured,
    ask_if_trades,
    describe_unmatched,
    measure,
    quoted_in,
    values_of,
    without_repeats,
    worth_in_words,
)
from sansregret.accounts.valuing.securities import are_assets, find_assets, names_in_export
from sansregret.accounts.valuing.valuation import Valuation, quoted_closes, value_in
from sansregret.arrays import Floats, Integers, Mask
from sansregret.display import show_count, show_date, show_some
from sansregret.errors import InputError
from sansregret.market import Market
from sansregret.market.calendar import When
from sansregret.market.currencies import Rates

# Statements are rounded: a sum this close to 1 is all of the portfolio, not cash or a loan.
SHORT_OF_ONE, OVER_ONE = 5e-4, 0.011
_WAITED = "The statement of {} counts from the first prices, just after it."
_UNKNOWN_AFTER_SALE = (
    "The prices of {} end with the last statement that holds them. So each counts as sold at that "
    "price, and its moves after that are unknown."
)


def from_positions(
    account: Records,
    market: Market | None,
    units: str | None,
    span: tuple[When | None, When | None],
    currency: str | None,
    rates: Rates,
    findings: Findings,
    value: float | None,
) -> tuple[Statements, Valuation]:
    """From the start of `span` to its end. Without a market, the positions price themselves.

    `value` is the broker's total at the end.
    """
    start, end = span
    prices = own_prices(account.holdings) if market is None else market
    prices = prices if end is None else prices.between(None, end)
    rows, statement, closes = statements_that_count(account.holdings, prices, start)
    firsts = rows.iloc[np.unique(statement, return_index=True)[1]]
    account.check_unread(prices)
    rows = rows.assign(statement=statement)
    rows, columns = without_repeats(rows, find_assets(rows, prices, account.later_names), findings)
    statement = rows["statement"].to_numpy()
    measured = measure(account, rows, units, _preference(rows, statement))
    if units is None:
        ask_if_trades(account, measured.measure, findings)
    measured, columns = _with_unpriced_settled(
        rows, measured, closes[statement], columns, prices, findings
    )
    shorts = (measured.amounts < 0) & (columns >= 0)
    if shorts.any():
        _ask_about_shorts(rows[shorts], findings)
    if closes[0]:
        prices, closes = prices.at(np.arange(closes[0], prices.n_periods + 1)), closes - closes[0]
    valuation = value_in(prices, currency, rates, account.currencies, quoted_in(rows, columns))

    width = prices.n_assets + 1
    cells = statement * width + np.where(columns < 0, prices.n_assets, columns)

    def tabulate(numbers: Floats) -> tuple[Floats, Floats]:
        table = np.bincount(cells, numbers, len(closes) * width).astype(float).reshape(-1, width)
        return table[:, :-1], table[:, -1]

    in_money = measured.measure in ("value", "shares")
    amounts = measured.amounts
    if in_money:
        amounts = np.nan_to_num(values_of(rows, measured, closes[statement], columns, valuation))
    holdings, cash = tabulate(amounts)
    shares, _ = tabulate(np.where(measured.in_shares, measured.amounts, rows["shares"].fillna(0.0)))
    if measured.in_shares.any():
        ask_about_splits_in_closes(valuation, closes, shares, firsts, findings)
    prices = with_unlisted_splits(
        valuation.market, closes, shares, firsts, findings, asks=market is not None
    )

    if value is not None:
        if not in_money:
            raise InputError("`value` checks a sum of money, but these positions are weights.")
        growth = prices.relatives[closes[-1] :].prod(axis=0)
        booked = float(holdings[-1] @ growth + cash[-1])
        check_value(value, booked, valuation, findings)

    sums = holdings.sum(axis=1) + cash
    whole = np.where(sums > 0, sums, 1.0) if in_money else _whole(firsts, sums, units, findings)
    unpriced = _priced_only_while_held(prices, closes, holdings > 0)
    notes = [_what_was_taken(measured, holdings, cash, whole[-1], valuation.currency)]
    if pd.notna(day := firsts["date"].iloc[0]) and day.date() < prices.index[0].date():
        notes.append(_WAITED.format(show_date(day)))
    notes += valuation.notes
    _look_at_overdraft(firsts, cash, whole, findings)
    if unpriced:
        notes.append(_UNKNOWN_AFTER_SALE.format(show_some(unpriced)))
    np.maximum(holdings, 0.0, out=holdings)
    idle = (sums < whole * (1 - SHORT_OF_ONE)) & prices.tradable[closes].any(axis=1)
    cash = np.maximum(cash + idle * (whole - sums), 0.0)
    prices, holdings = with_cash_column(
        prices, holdings, cash, always=bool(((columns < 0) & (rows["asset"] != "")).any())
    )
    fractions = holdings / np.maximum(holdings.sum(axis=1, keepdims=True), 1e-300)
    names = names_in_export(rows[["label", "asset", "isin", "name"]].assign(column=columns), prices)
    statements = Statements(prices, closes, fractions, tuple(notes), valuation.currency, unpriced)
    return replace(statements, names=names, has_shorts=bool(shorts.any())), valuation


def own_prices(rows: pd.DataFrame) -> Market:
    """Each value over its shares, or else the stated price: known only while an asset is held."""
    held = rows[are_assets(rows) & rows["date"].notna()]
    prices = (held["value"] / held["shares"]).where(held["shares"] > 0, held["price"])
    held = held.assign(price=prices)[prices > 0]
    if held["date"].nunique() < 2:
        raise InputError(
            "Give the prices too. An account can price itself only if it lists both the shares "
            "and the value of its positions, on two dates or more."
        )
    frame = held.astype({"asset": str}).groupby(["date", "asset"])["price"].mean().unstack()
    closes = frame.rename_axis(columns=None)
    market = Market.from_prices(closes, currency="local", max_gap=0, name="its own prices")
    return replace(market, notes=(), missed=None)


def _with_unpriced_settled(
    rows: pd.DataFrame,
    measured: Measured,
    closes: Integers,
    columns: Integers,
    market: Market,
    findings: Findings,
) -> tuple[Measured, Integers]:
    """Ask about the positions that have no price by their statement. Their column becomes -1."""
    priced = market.tradable | market.listed
    if measured.in_shares.any():
        priced = priced & ~np.isnan(quoted_closes(market))
    firsts = np.where(priced.any(axis=0), priced.argmax(axis=0), market.n_periods + 1)[columns]
    early = (columns >= 0) & (measured.amounts > 0)
    early &= closes < np.minimum(firsts, market.n_periods)
    if market.dates is not None and early.any():
        wait = market.dates[np.minimum(closes + 1, market.n_periods)] - market.dates[closes]
        early &= ~((firsts == closes + 1) & (wait <= LONG_WEEKEND))
    unmatched = are_assets(rows) & (columns < 0)
    if not (unpriced := early | unmatched).any():
        return measured, columns
    cases = [describe_unmatched(rows[unmatched], market)] if unmatched.any() else []
    if early.any():
        cases.append(
            f"The statement of {show_date(market.index[closes[early][0]])} holds "
            f"{show_some(rows['asset'][early].unique())}, which has no price as quoted by then. "
            "Add its earlier prices."
        )
    worth = np.where(measured.in_shares & unpriced, rows["value"], measured.amounts)
    choices = {"cash": "Count what they are worth as cash, which neither gains nor loses."}
    proposal: str | None = "cash"
    if np.isnan(worth).any():
        choices, proposal = {"out": "Leave out those of unknown worth. Others are cash."}, None
    findings.ask("positions without prices", " ".join(cases), choices, proposal, rows[unpriced])
    in_shares = measured.in_shares & ~unpriced
    measured = measured._replace(amounts=np.nan_to_num(worth), in_shares=in_shares)
    return measured, np.where(unpriced, -1, columns)


def _preference(rows: pd.DataFrame, statement: Integers) -> list[str]:
    """Values are exact where weights are rounded, but only weights tell that some is left over."""
    sums = np.bincount(statement, rows["weight"].fillna(0.0))
    partial = ((abs(sums - 1) > 0.02) & (abs(sums - 100) > 2) & (sums > 0)).any()
    return ["weight", "value", "shares"] if partial else ["value", "weight", "shares"]


def _ask_about_shorts(shorts: pd.DataFrame, findings: Findings) -> None:
    findings.ask(
        "short positions",
        f"The positions are short of {show_some(shorts['asset'].unique())}. Only an export of "
        "transactions can show what a short position gained.",
        {"long only": "Follow the long holdings and the cash, and leave the shorts out."},
        "long only",
        shorts,
    )


def _what_was_taken(
    measured: Measured, holdings: Floats, cash: Floats, whole: float, currency: str
) -> str:
    n_held = int(np.count_nonzero(holdings[-1]))
    if measured.measure in ("value", "shares"):
        units = "values" if measured.measure == "value" else "share counts"
        last = worth_in_words(n_held, cash[-1], holdings[-1].sum() + cash[-1], currency)
    else:
        units, last = "percentages" if whole == 100 else "fractions", show_count(n_held, "position")
    statements = show_count(len(holdings), "statement")
    return f"Took {units}{measured.column} from {statements}. The last has {last}."


def _whole(firsts: pd.DataFrame, sums: Floats, units: str | None, findings: Findings) -> Floats:
    """What each statement of weights would add up to if fully invested."""
    in_percent = units == "percent" or bool(firsts["in_percent"].any())
    if units is None and abs(sums.max() / 100 - 1) <= OVER_ONE:
        in_percent = True
    whole = 100.0 if in_percent else 1.0
    if (over := sums > whole * (1 + OVER_ONE)).any():
        text = (
            f"The holdings add up to {sums[over][0]:,.6g}, more than {whole:g}. Leverage can be "
            "audited only from transactions."
        )
        if units is None:
            text += " If these are not fractions, give `units` as percent, values or shares."
        choices = {"scale": "Scale each such statement down to the whole account."}
        findings.ask("more than the whole", text, choices, None, firsts[over])
    return np.full(len(sums), whole)


def _look_at_overdraft(
    firsts: pd.DataFrame, cash: Floats, whole: Floats, findings: Findings
) -> None:
    if (deep := cash < -OVERDRAFT * whole).any():
        findings.ask(
            "loan among the positions",
            f"The cash is {cash[deep][0]:,.6g}, which is a loan on margin. Only an export of "
            "transactions can show what it gained.",
            {"long only": "Follow the holdings as if they were paid for, and leave the loan out."},
            "long only",
            firsts[deep],
        )
    elif cash.min() < 0:
        findings.notes.append(
            f"The cash is slightly below 0, by {-cash.min():,.6g} at most, and counts as 0 there."
        )


def _priced_only_while_held(market: Market, closes: Integers, held: Mask) -> tuple[str, ...]:
    """The assets that were sold, if the prices are known to follow the positions."""
    stocks = np.array([name != market.cash for name in market.assets])
    if (market.tradable[closes] & ~held & stocks).any():
        return ()
    return tuple(market.columns[(held[:-1] & ~held[1:]).any(axis=0) & stocks])
