"""The attribution of an account of transactions, from the real sums in its book."""

import math

import numpy as np
import pandas as pd

from sansregret.accounts.returns.cashflows import Cashflows
from sansregret.analysis.attribution import (
    Alternative,
    Attribution,
    cash_share_and_timing,
    gains_from_rates,
    growth_to_end,
)
from sansregret.arrays import Floats
from sansregret.market import Market

MOVES_SHARES = ("opening", "buy", "sell", "transfer", "merger")


def attribute_account(book: Cashflows, market: Market, benchmark: Alternative) -> Attribution:
    """Each entry of the book moves money between the cash and one other line.

    So the lines add up to the final value, less what the deposits would have become.
    """
    growth, entries = benchmark.growth, book.entries
    to_end = growth_to_end(growth)
    grown = entries["amount"].to_numpy(float) * to_end[entries["close"].to_numpy()]
    assets, places = holdings_of(book)
    final = book.positions.iloc[-1]
    lines = final.reindex(assets, fill_value=0.0) + sum_by_holding(places, grown, len(assets))

    is_fee, is_tax, is_interest = (
        (entries["kind"] == kind).to_numpy() for kind in ("fee", "tax", "interest")
    )
    options = book.values[-1] - final.sum() - book.cash[-1]
    other = options + grown[(places < 0) & ~is_fee & ~is_tax & ~is_interest].sum()
    cash = book.cash[-1] - book.flows @ to_end - grown[~is_interest].sum()
    share, timing = cash_share_and_timing(book.cash[:-1], book.values[:-1], growth, to_end)
    if not book.keeps_cash:
        other, cash, share, timing = other + cash, 0.0, math.nan, 0.0

    currency = 0.0
    if market.converted_from or benchmark.from_rates.any():
        held = book.positions.reindex(columns=market.columns, fill_value=0.0).to_numpy()[:-1]
        from_rates = gains_from_rates(market, held) - held.sum(axis=1) * benchmark.from_rates
        currency = float(from_rates @ to_end[1:])
    return Attribution(
        benchmark.name,
        lines.rename(None),
        cash=_without_rounding(cash),
        fees=float(grown[is_fee].sum()),
        taxes=float(grown[is_tax].sum()),
        other=_without_rounding(other),
        cash_share=share,
        cash_timing=timing,
        currency=currency,
    )


def holdings_of(book: Cashflows) -> "tuple[pd.Index[str], np.ndarray]":
    """The assets ever held, and each entry's place among them: −1 if it is no holding's."""
    entries = book.entries
    codes, named = pd.factorize(entries["asset"])
    moves = entries["kind"].isin(MOVES_SHARES).to_numpy()
    assets = pd.Index(sorted({*named[np.unique(codes[moves])]} - {""}), name="asset", dtype=str)
    places = assets.get_indexer(pd.Index(list(named)))[codes]
    return assets, np.where(moves | (entries["kind"] == "dividend").to_numpy(), places, -1)


def sum_by_holding(places: np.ndarray, amounts: Floats, count: int) -> Floats:
    return np.bincount(places + 1, amounts, count + 1)[1:].astype(float)


def _without_rounding(amount: float) -> float:
    """A line that is the difference of large sums is 0 if it is far below a cent."""
    return 0.0 if abs(amount) < 1e-7 else float(amount)
