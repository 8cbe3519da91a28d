"""Closes that are adjusted for dividends, though their file does not say so.

Such a close lies below the day's real price by all the dividends that came later. Shares that are
paid in at it seem to earn those dividends twice: in their price, and in cash.
"""

import numpy as np

from sansregret.accounts.book.keeping import Book
from sansregret.accounts.book.rows import are_paid_in_kind, closes_of, unit_prices
from sansregret.accounts.findings import Findings
from sansregret.accounts.schema import TRADES, of_kind
from sansregret.arrays import Floats, Integers
from sansregret.display import show_some

_TELLING_GAP = 0.02  # a smaller one is lost in the moves of a day
_MOST_TRADES = 0.8


def ask_about_adjusted_closes(book: Book, first: int, findings: Findings) -> None:
    """The audit begins at the close `first`. Whatever the answer, the closes stay as they are."""
    valuation, rows = book.valuation, book.rows
    market = valuation.market
    if market.adjusted or market.dividends is not None or not of_kind(rows, "dividend").any():
        return
    gaps = _later_yields(book, closes_of(rows), rows["column"].to_numpy())
    on_its_close = rows["date"].to_numpy() == valuation.days[closes_of(rows)]
    telling = of_kind(rows, *TRADES) & (gaps > _TELLING_GAP) & on_its_close
    telling &= ~np.isin(rows["column"], valuation.trade_priced)
    trades = rows[telling]
    closes, columns = closes_of(trades), trades["column"].to_numpy()
    highs = np.maximum(*(valuation.price(k, columns) for k in (closes, (closes - 1).clip(0))))
    above = unit_prices(trades, valuation) > highs * np.exp(gaps[telling] / 2)
    if trades.empty or above.mean() < _MOST_TRADES:
        return

    paid_in = are_paid_in_kind(rows) & (closes_of(rows) > (first or -1))
    stake = abs(rows["worth"][paid_in]) @ np.expm1(gaps[paid_in])
    if first:
        every = np.arange(market.n_assets)
        stake += abs(book.positions[first]) @ np.expm1(_later_yields(book, first, every))
    findings.ask(
        "closes adjusted for dividends",
        f"Your trades of {show_some(market.columns[np.unique(columns[above])])} lie above the "
        f"closes in {market.name} by about their later dividends, so those closes seem adjusted "
        "for dividends. Earlier values are then too low, and shares that were not bought within "
        "the audit earn their dividends twice. The command `sansregret prices --for` downloads "
        "closes as they were quoted.",
        {"closes": "Go on with these closes."},
        "closes",
        trades[above],
        stake,
    )


def _later_yields(book: Book, closes: int | Integers, columns: Integers) -> Floats:
    """The dividends that each asset paid after each close, as a share of what was held."""
    paid = book.rows.loc[of_kind(book.rows, "dividend") & (book.rows["column"] >= 0)]
    held = book.positions[closes_of(paid), paid["column"]]
    yields = (paid["amount"] * paid["rate"] / np.where(held > 0, held, np.inf)).to_numpy()
    # What is left after a sale is far less than what earned the dividend.
    yields = np.where(abs(yields) < 0.1, yields, 0.0)
    length = len(book.positions)
    keys = paid["column"].to_numpy() * length + closes_of(paid)
    order = keys.argsort()
    totals = np.append(0.0, yields[order].cumsum())
    ends, starts = (
        np.searchsorted(keys[order], columns * length + k, side="right")
        for k in (length - 1, closes)
    )
    return np.asarray(totals[ends] - totals[starts])
