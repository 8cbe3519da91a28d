"""Errors in Yahoo's data that yfinance's repairs have left, and that would multiply a return."""

import numpy as np
import pandas as pd

from sansregret.display import show_date

_LARGEST_LEAP = np.log(20)  # pence that turn into pounds make one of 100
_LARGE_SPLIT, _SAME_SIZE, _NEAR = np.log(1.4), 0.03, 41  # the last is in closes
_LARGE_DIVIDEND = 0.15  # of the price


def doubt_about(rows: pd.DataFrame) -> str | None:
    """What cannot be believed in a listing's rows, if anything."""
    per_first_share = rows[["close", "dividends"]].mul(rows["splits"].cumprod(), axis=0)
    closes = per_first_share["close"].ffill()
    moves, yields = closes / closes.shift(), per_first_share["dividends"] / closes.shift()
    sizes = (moves + yields).apply(np.log).abs()
    # A split that Yahoo applied to the wrong days leaves a leap of its own size near it.
    splits = rows["splits"].apply(np.log).abs().rolling(_NEAR, center=True, min_periods=1).max()
    like_split = (splits > _LARGE_SPLIT) & ((sizes - splits).abs() < _SAME_SIZE)
    leaps = like_split | (sizes > _LARGEST_LEAP)
    if leaps.any():
        day, move = next(iter(moves[leaps].items()))
        return f"its price is multiplied by {move:.3g} on {show_date(day)}"
    # Yahoo can be some days out on the date of a dividend.
    falls = 1 - closes.rolling(5, center=True, min_periods=1).min() / closes.shift(3).bfill()
    unmatched = (yields > _LARGE_DIVIDEND) & (falls < yields / 3)
    if unmatched.any():
        day, share = next(iter(yields[unmatched].items()))
        return (
            f"it pays {share:.0%} of its price on {show_date(day)}, "
            "and the price does not fall to match"
        )
    return None
