"""Splits that the prices do not list, but that show in the share counts of dated positions.

`shares` has a row for each statement, and `firsts` each statement's first row, for messages.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from sansregret.accounts.findings import Findings
from sansregret.accounts.repricing import without_jumps
from sansregret.accounts.schema import place
from sansregret.accounts.splits import jump_for
from sansregret.accounts.valuation import Valuation
from sansregret.arrays import Floats, Integers, Mask
from sansregret.display import show_date
from sansregret.errors import InputError
from sansregret.market import Market

_CURE = "Add a column of splits to the prices, with 1 throughout if there was none"


def with_hidden_splits(
    market: Market,
    closes: Integers,
    shares: Floats,
    firsts: pd.DataFrame,
    findings: Findings,
    *,
    asks: bool,
) -> Market:
    """A jump in price that the count of shares makes up for is a split, or else a bold purchase.

    It `asks` unless the positions price themselves, and so had no way to list a split.
    """
    if market.splits is not None or market.adjusted or not shares.any():
        return market
    counts, exact = _changes(shares)
    mended = []
    for k, column in np.argwhere(exact | (counts > 1.9) | (counts < 1 / 1.9)):
        moves, count = market.relatives[closes[k] : closes[k + 1], column], counts[k, column]
        jump = jump_for(count, moves, within=1 / 3 if exact[k, column] else 1 / 5)
        if jump is None:
            continue
        whole = round(count) if count > 1 else 1 / round(1 / count)
        ratio, day = count if exact[k, column] else whole, show_date(market.index[closes[k + 1]])
        change = (
            f"On {day} {_in_words(market, shares, k, column)} while its price moves the other way, "
            f"as in a split of {ratio:.3g} for 1"
        )
        if not asks:
            findings.notes.append(f"{change}. It counts as one.")
        elif (
            findings.ask(
                f"split of {market.assets[column]} on {day}",
                f"{change}, which {market.name} does not list. Was it one?",
                {
                    "split": "It was a split.",
                    "real": "The price really moved, and shares were traded.",
                },
                "split",
                firsts.iloc[[k + 1]],
            )
            == "real"
        ):
            continue
        mended.append((closes[k] + jump, column, ratio))
    if not mended:
        return market
    relatives = market.relatives.copy()
    for period, column, ratio in mended:
        relatives[period, column] *= ratio
        market = without_jumps(market, [column], [period + 1])
    return replace(market, relatives=relatives)


def refuse_splits_in_closes(
    valuation: Valuation, closes: Integers, shares: Floats, firsts: pd.DataFrame
) -> None:
    """A close beside an adjusted one may be divided by later splits, as Yahoo's is."""
    market, quotes = valuation.market, valuation.quotes[closes]
    if not market.adjusted or market.splits is not None:
        return
    counts, exact = _changes(shares)
    for k, column in np.argwhere(exact):
        if jump_for(counts[k, column], quotes[[k + 1], column] / quotes[k, column]) is not None:
            continue
        raise InputError(
            f"{place(firsts.iloc[k + 1])}: {_in_words(market, shares, k, column)}, as in a split, "
            f"and the closes in {market.name} may be adjusted for splits. {_CURE}, or give values "
            'with `units="values"`.'
        )


def _changes(shares: Floats) -> tuple[Floats, Mask]:
    """Each count over the one before, and whether that is a split's exact ratio."""
    both = (shares[1:] > 0) & (shares[:-1] > 0)
    counts = np.divide(shares[1:], shares[:-1], out=np.ones(both.shape), where=both)
    factors = np.maximum(counts, 1 / counts)
    whole = (abs(factors.round() / factors - 1) < 0.005) & (factors > 1.5)
    return counts, whole | (abs(factors - 1.5) < 0.005)


def _in_words(market: Market, shares: Floats, k: int, column: int) -> str:
    before, after = shares[k : k + 2, column]
    return f"the shares of {market.assets[column]} go from {before:,.6g} to {after:,.6g}"
