"""What a ratio of shares, or a move in a price, says about a split."""

from fractions import Fraction
from typing import Any

import numpy as np

from sansregret.accounts.book.rows import unit_prices
from sansregret.accounts.book.shares.counting import ShareCount
from sansregret.accounts.schema import TRADES, of_kind
from sansregret.arrays import Floats

SMALLEST_VISIBLE = 1.2  # a smaller split cannot be told from a day's move


def is_visible(ratios: Any) -> Any:
    return (ratios > SMALLEST_VISIBLE) | (ratios < 1 / SMALLEST_VISIBLE)


@np.errstate(all="ignore")
def split_misfits(ratios: Any, moves: Floats) -> Floats:
    """0 for the move in a price that a split of that ratio makes, and 1 for no move."""
    return np.asarray(np.nan_to_num(abs(np.log(moves * ratios) / np.log(ratios)), nan=np.inf))


def jump_for(ratios: Any, moves: Floats, within: float = 0.5) -> int | None:
    """Which of these moves in a price, if any, is the one that a split of that ratio makes."""
    misfits = split_misfits(ratios, moves)
    return int(misfits.argmin()) if len(moves) and misfits.min() < within else None


def simple_ratio(ratio: float) -> Fraction:
    """The nearest ratio of the kind that companies choose, such as 3 for 2 or 1 for 15."""
    return (
        Fraction(ratio).limit_denominator(20) if ratio > 1 else 1 / simple_ratio(1 / ratio + 1e-12)
    )


def is_odd(ratio: float) -> bool:
    """Whether no company would choose it for a split, or for a dividend in shares."""
    in_percent = 1 < ratio < SMALLEST_VISIBLE and np.isclose(200 * ratio, round(200 * ratio))
    return ratio > 1 and not in_percent and abs(simple_ratio(ratio) / ratio - 1) > 1e-4


@np.errstate(all="ignore")
def adjustment_shown(count: ShareCount, column: int, close: int, ratio: float) -> Floats:
    """For each earlier trade, 0 if its close is as quoted, and 1 if it is divided by `ratio`."""
    rows, valuation = count.rows, count.valuation
    trades = rows[of_kind(rows, *TRADES) & (rows["column"] == column) & (rows["close"] < close)]
    levels = unit_prices(trades, valuation) / valuation.price_of(trades)
    return np.asarray(np.log(levels) / np.log(ratio))
