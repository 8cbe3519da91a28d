"""Trades whose price lies far from the close, so that the export or the prices are misread."""

from dataclasses import replace

import numpy as np
import pandas as pd

from sansregret.accounts.book.prices.trade_prices import BY_TRADES, MOST_ASKED_SINGLY, own_prices
from sansregret.accounts.book.rows import changed, closes_of, placed, stated_prices, unit_prices
from sansregret.accounts.findings import Findings
from sansregret.accounts.schema import TRADES, of_kind
from sansregret.accounts.valuing.repricing import with_prices, with_prices_times
from sansregret.accounts.valuing.valuation import NEAR, Valuation
from sansregret.arrays import Floats, Mask
from sansregret.display import show_count, show_date, show_some
from sansregret.market.actions import later_splits

PRICE_TOLERANCE = 0.3
"""By default, how far a trade's price may lie outside its day's close and the one before."""
_RESCALED = "The closes are off by a factor of 100, and are rescaled."
_UNLISTED_COMMISSION = 25  # which can be most of a small trade


def with_far_prices_settled(
    rows: pd.DataFrame, valuation: Valuation, seen: Valuation, tolerance: float, findings: Findings
) -> tuple[pd.DataFrame, Valuation] | None:
    """Ask about trades far from the closes as `seen` with their splits. None if nothing changes."""
    mended = False
    comparable = _are_comparable(rows, seen) & ~np.isin(rows["column"], seen.trade_priced)
    levels = _levels_if_far(rows, comparable, seen, tolerance)
    if np.isnan(levels).all():
        return None
    doubtful = comparable & rows["column"].isin(rows["column"][~np.isnan(levels)])
    trades = rows.assign(level=levels)[doubtful]
    rescaled = _rescaled_together(trades, seen, findings)
    for column, own in trades.groupby("column"):
        column, wrong = int(str(column)), own[own["level"].notna()]
        factors = _later_splits(seen, column)[closes_of(wrong)]
        answer: str | None = "pence"
        if column not in rescaled:
            answer = _asked_about_far(own, wrong, factors, seen, findings)
        market = valuation.market
        mended |= answer not in (None, "closes")
        if answer == "unpaid":
            rows = changed(rows, wrong.index, kind="transfer", assumed=True)
        elif answer == "restated":
            shares, prices = wrong["shares"] / factors, wrong["price"] * factors
            rows = changed(rows, wrong.index, shares=shares, price=prices, assumed=True)
        elif answer == "pence":
            market = with_prices_times(market, column, 100 if wrong["level"].median() > 1 else 0.01)
            valuation = replace(valuation, market=market)
        elif answer == "trades":
            columns, n_closes = np.array([column]), np.array([len(valuation.days)])
            paid = own_prices(rows, rows[:0].assign(value=0.0), columns, valuation)
            market = with_prices(market, columns, paid, n_closes)
            trade_priced = (*valuation.trade_priced, column)
            valuation = replace(valuation, market=market, trade_priced=trade_priced)
    return (placed(rows, valuation), valuation) if mended else None


def misfit(rows: pd.DataFrame, valuation: Valuation) -> float:
    """How far trades lie from the closes on average, as a logarithm. NaN if there are none."""
    trades = rows[_are_comparable(rows, valuation)]
    with np.errstate(all="ignore"):
        levels = unit_prices(trades, valuation) / valuation.price_of(trades)
        return float(pd.Series(abs(np.log(levels))).clip(upper=1).mean())


def _levels_if_far(
    trades: pd.DataFrame, comparable: Mask, valuation: Valuation, tolerance: float
) -> Floats:
    """Each trade's price over the close if it lies too far from it, and else NaN."""
    closes = np.minimum(closes_of(trades), valuation.market.n_periods)
    columns = trades["column"].to_numpy()
    today = valuation.quotes[closes, columns]
    before = valuation.quotes[np.maximum(closes - 1, 0), columns]
    low, high = np.fmin(before, today) / (1 + tolerance), np.fmax(before, today) * (1 + tolerance)
    shares, paid = abs(trades["shares"].to_numpy()), unit_prices(trades, valuation)
    cents = 0.02 / np.where(comparable, shares, 1.0)
    far = comparable & ((paid < low - cents) | (paid > high + cents))
    if far.any():
        odd = trades[far]
        stated = stated_prices(odd, valuation)
        slack = _UNLISTED_COMMISSION * valuation.rate(odd["currency"], closes[far]) / shares[far]
        near = (stated >= low[far]) & (stated <= high[far])
        far[far.copy()] = ~(near & (abs(paid[far] - stated) <= slack))
    return np.where(far & (today > 0), paid / np.where(today > 0, today, 1), np.nan)


def _are_comparable(rows: pd.DataFrame, valuation: Valuation) -> Mask:
    """The trades that have a close of their own. An option's exercise is at its strike."""
    market, days = valuation.market, valuation.days
    comparable = of_kind(rows, *TRADES) & (rows["shares"] != 0).to_numpy()
    comparable &= ((rows["close"] < len(days)) & (rows["date"] >= days[0] - NEAR)).to_numpy()
    closes, columns = np.minimum(closes_of(rows), market.n_periods), rows["column"].to_numpy()
    comparable &= (
        market.tradable[closes, columns] | market.tradable[np.maximum(closes - 1, 0), columns]
    )
    exercised = rows["date"][of_kind(rows, "option") & (rows["amount"] == 0)]
    return np.asarray(comparable & ~np.isin(rows["date"], exercised))


def _later_splits(valuation: Valuation, column: int) -> Floats:
    splits = valuation.market.splits
    return np.ones(len(valuation.days)) if splits is None else later_splits(splits[:, column])


def _are_hundredfold(levels: Floats) -> Mask:
    with np.errstate(all="ignore"):
        return np.asarray(abs(abs(np.log10(levels)) - 2) < 0.15)


def _rescaled_together(trades: pd.DataFrame, seen: Valuation, findings: Findings) -> set[int]:
    """Many assets whose closes are all in other units have one cause, and so one question."""
    key, answers, names = "prices off by 100", findings.doubts.answers, seen.market.columns
    others = trades["column"][~_are_hundredfold(trades["level"].to_numpy())]
    columns = [
        column
        for column in np.setdiff1d(trades["column"], others).tolist()
        if f"prices of {names[column]}" not in answers
    ]
    if not columns or (len(columns) <= MOST_ASKED_SINGLY and key not in answers):
        return set()
    own = trades[trades["column"].isin(columns)]
    answer = findings.ask(
        key,
        f"The trades of {show_count(len(columns), 'asset')} differ from their closes in "
        f"{seen.market.name} by a factor of 100: {show_some(names[columns])}. One side may be in "
        "pence. A bond's closes should be for 100 of its face value.",
        {"pence": _RESCALED, "each": "Ask about each asset."},
        "pence",
        own,
        (abs(own["shares"] * (own["level"] - 1)) * seen.price_of(own)).sum(),
    )
    return set(columns) if answer == "pence" else set()


def _asked_about_far(
    trades: pd.DataFrame, wrong: pd.DataFrame, later: Floats, seen: Valuation, findings: Findings
) -> str | None:
    market, levels, row = seen.market, wrong["level"].to_numpy(), wrong.iloc[0]
    name, close = market.assets[row["column"]], seen.quotes[row["close"], row["column"]]
    choices = {"closes": "Both are right: the price moved that far within the day."}
    choices["trades"] = f"The closes are not this asset's. {BY_TRADES}"
    # A close that one trade fits is this asset's, however far that day's other trades lie.
    confirmed = wrong["close"].isin(trades["close"][trades["level"].isna()]).all()
    proposal: str | None = "closes" if confirmed or 2 * len(wrong) < len(trades) else None
    cause = "The prices may be adjusted for splits or dividends, or be those of another asset."
    if (levels < 1e-3).all():
        choices["unpaid"] = "The shares were not paid for, and count as transferred."
        proposal, cause = "unpaid", "No money moved, as when shares are granted."
    elif len(wrong) == len(trades) and _are_hundredfold(levels).all():
        choices["pence"] = _RESCALED
        proposal, cause = "pence", "One of them may be in pence."
    elif (abs(levels * later - 1) < 0.2).all():
        choices["restated"] = "The export gives today's shares, and the old counts are restored."
        proposal, cause = "restated", "The export may be adjusted for later splits."
    elif proposal is None and len(wrong) == len(trades) > 1:
        proposal = "trades"
    others = f" So it is in {show_count(len(wrong) - 1, 'more trade')}." if len(wrong) > 1 else ""
    worth = abs(wrong["shares"]) * seen.price_of(wrong)
    return findings.ask(
        f"prices of {name}",
        f"The price of {name} is {levels[0] * close:,.6g} {seen.currency}".rstrip()
        + f", far from the close of {close:,.6g} on {show_date(market.index[row['close']])} in "
        f"{market.name}.{others} {cause} To be sure of the money, give closes as they were quoted, "
        "or the right name in `symbols`. On a day that really was wild, raise `price_tolerance`.",
        choices,
        proposal,
        wrong,
        (worth * abs(levels - 1)).sum(),
    )
