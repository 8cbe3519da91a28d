"""Splits that the prices do not list, but that show in the share counts of dated positions.

`shares` has a row for each statement, and `firsts` each statement's first row, for messages.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from sansregret.accounts.schema import place
from sansregret.accounts.valuation import Valuation
from sansregret.arrays import Floats, Integers, Mask
from sansregret.display import show_date
from sansregret.errors import InputError
from sansregret.market import Market

_CURE = "Add a column of splits to the prices, with 1 throughout if there was none"


def with_hidden_splits(
    market: Market, closes: Integers, shares: Floats, firsts: pd.DataFrame, *, mend: bool
) -> tuple[Market, list[str]]:
    """A jump in price that the count of shares makes up for is a split, or else a bold purchase.

    So it is refused, unless `mend` says that the prices had no way to list a split.
    """
    if market.splits is not None or market.adjusted or not shares.any():
        return market, []
    counts, exact = _changes(shares)
    relatives = market.relatives
    notes: list[str] = []
    for k, column in np.argwhere(exact | (abs(counts) > np.log(1.9))):
        with np.errstate(divide="ignore"):
            moves = np.log(relatives[closes[k] : closes[k + 1], column])
        misfits = abs(moves + counts[k, column]) / abs(counts[k, column])
        if misfits.min() > (1 / 3 if exact[k, column] else 1 / 5):
            continue
        factor = np.exp(abs(counts[k, column]))
        ratio = (factor if exact[k, column] else round(factor)) ** np.sign(counts[k, column])
        change = (
            f"{_in_words(market, shares, k, column)} while its price moves the other way, as in a "
            f"split of {ratio:.3g} for 1"
        )
        if not mend:
            where = place(firsts.iloc[k + 1])
            raise InputError(f"{where}: {change}, which {market.name} does not list. {_CURE}.")
        relatives = relatives if notes else relatives.copy()
        relatives[closes[k] + misfits.argmin(), column] *= ratio
        notes.append(f"On {show_date(market.index[closes[k + 1]])} {change}. It counts as one.")
    return (replace(market, relatives=relatives) if notes else market), notes


def refuse_splits_in_closes(
    valuation: Valuation, closes: Integers, shares: Floats, firsts: pd.DataFrame
) -> None:
    """A close beside an adjusted one may be divided by later splits, as Yahoo's is."""
    market, quotes = valuation.market, valuation.quotes[closes]
    if not market.adjusted or market.splits is not None:
        return
    counts, exact = _changes(shares)
    with np.errstate(all="ignore"):
        unmatched = exact & (abs(counts + np.log(quotes[1:] / quotes[:-1])) > abs(counts) / 2)
    if unmatched.any():
        k, column = np.argwhere(unmatched)[0]
        raise InputError(
            f"{place(firsts.iloc[k + 1])}: {_in_words(market, shares, k, column)}, as in a split, "
            f"and the closes in {market.name} may be adjusted for splits. {_CURE}, or give values "
            'with `units="values"`.'
        )


def _changes(shares: Floats) -> tuple[Floats, Mask]:
    """The log of each count over the one before, and whether that is a split's exact ratio."""
    both = (shares[1:] > 0) & (shares[:-1] > 0)
    counts = np.log(np.divide(shares[1:], shares[:-1], out=np.ones(both.shape), where=both))
    factors = np.exp(abs(counts))
    whole = (abs(factors.round() / factors - 1) < 0.005) & (factors > 1.5)
    return counts, whole | (abs(factors - 1.5) < 0.005)


def _in_words(market: Market, shares: Floats, k: int, column: int) -> str:
    before, after = shares[k : k + 2, column]
    return f"the shares of {market.assets[column]} go from {before:,.6g} to {after:,.6g}"
