"""Dividends and splits: whether a close already allows for them, and the total return."""

from typing import Literal

import numpy as np

from sansregret.arrays import Floats, Integers
from sansregret.market.absent import last_rows

AdjustedFor = Literal["nothing", "splits", "both"]

# A smaller split could hide in an ordinary day's move.
_SMALLEST_VISIBLE_SPLIT = np.log(1.2)
_SAMPLE_ROWS = 250
_STANDARD_ERRORS = 4
_FEWEST_DIVIDENDS = 10


def splits_show(closes: Floats, splits: Floats, adjusted: Floats | None) -> bool | None:
    """Whether the closes fall at the splits, as quoted ones do. None if no split can tell."""
    columns = (splits[1:] != 1).any(axis=0)
    if not columns.any():
        return None
    levels = closes[:, columns] / (1 if adjusted is None else adjusted[:, columns])
    moves, ratios = _log(steps(levels)), np.log(_since_last_price(splits[:, columns], levels))
    telling = np.abs(ratios) > (_SMALLEST_VISIBLE_SPLIT if adjusted is None else 1e-3)
    telling &= np.isfinite(moves)
    if not telling.any():
        return None
    return bool((np.abs(moves + ratios) < np.abs(moves))[telling].mean() >= 0.5)


def dividends_show(closes: Floats, dividends: Floats) -> bool | None:
    """Whether the closes fall by the dividends, as quoted ones do. None if noise could hide it."""
    rows, columns = np.nonzero((dividends[1:] > 0) & (closes[1:] > 0) & (closes[:-1] > 0))
    if not len(rows):
        return None
    ordinary = np.where(dividends[:_SAMPLE_ROWS] > 0, np.nan, steps(closes[:_SAMPLE_ROWS]) - 1)
    counts = np.isfinite(ordinary).sum(axis=0).clip(1)
    variances = (np.nansum(ordinary**2, axis=0) / counts).clip(1e-12)[columns]
    before = closes[rows, columns]
    yields, falls = dividends[rows + 1, columns] / before, 1 - closes[rows + 1, columns] / before
    # The share of a dividend that the close loses, by weighted least squares.
    precision = (yields**2 / variances).sum()
    share, doubt = (yields * falls / variances).sum() / precision, _STANDARD_ERRORS / precision**0.5
    if share > max(0.5, doubt):
        return True
    return False if share < min(0.5, 1 - doubt) and len(rows) >= _FEWEST_DIVIDENDS else None


def later_splits(splits: Floats) -> Floats:
    """At each close, the product of the splits after it: what a vendor divided its prices by."""
    later = np.ones_like(splits)
    later[:-1] = np.cumprod(splits[:0:-1], axis=0)[::-1]
    return later


def with_capital_gains(dividends: Floats, gains: Floats, closes: Floats) -> Floats:
    """All that a fund paid. Yahoo has added some gains to the dividend of their day already.

    A dividend that is large enough to hold the gain does so, unless the close fell by both.
    """
    fell_by_both = previous(closes) - closes > dividends + gains / 2
    return np.where((dividends >= gains) & ~fell_by_both, dividends, dividends + gains)


def shares_earned(closes: Floats, dividends: Floats | None, splits: Floats | None) -> Floats:
    """What each share becomes at each close, through splits and reinvested dividends.

    A dividend on a day without a price is reinvested at the next price.
    """
    earned = np.ones_like(closes) if splits is None else splits.copy()
    if dividends is None:
        return earned
    rows, columns = np.divmod(np.flatnonzero(dividends > 0), closes.shape[1])
    paid = dividends[rows, columns]
    for k in np.flatnonzero(~(closes[rows, columns] > 0)):
        row, column = rows[k], columns[k]
        rows[k] = row + (closes[row:, column] > 0).argmax()
        paid[k] /= earned[row + 1 : rows[k] + 1, column].prod()
    cells, each = np.unique(rows * closes.shape[1] + columns, return_inverse=True)
    prices = closes.flat[cells]
    earned.flat[cells] *= 1 + np.bincount(each, paid) / np.where(prices > 0, prices, np.inf)
    return earned


def chained(closes: Floats, relatives: Floats, final: Floats) -> Floats:
    """The value of a holding, from a vendor's relatives. NaN where the asset is absent.

    Where a relative is missing the move of the price stands in, so that a fall across a halt
    counts. `final` is what a delisting paid on top.
    """
    moves = np.where(np.isnan(relatives), steps(closes), relatives)
    value = np.nancumprod(moves, axis=0) * np.nancumprod(final, axis=0)
    return np.where(np.isnan(closes) & np.isnan(relatives) & np.isnan(final), np.nan, value)


def gathered(
    dividends: Floats | None, splits: Floats | None, closes: Integers
) -> dict[str, Floats]:
    """The dividends and splits at these closes, each with those since the one before."""
    starts, end = np.append(closes[0], closes[:-1] + 1), closes[-1] + 1
    found, shares = {}, np.ones((end, 1))
    if splits is not None:
        found["splits"] = np.multiply.reduceat(splits[:end], starts, axis=0)
        shares = np.cumprod(splits[:end], axis=0)
    if dividends is not None:
        paid = np.add.reduceat(dividends[:end] * shares, starts, axis=0)
        found["dividends"] = paid / shares[closes]
    return found


def splits_of(share_factors: Floats) -> Floats:
    """The split at each close, from the product of all later ones."""
    return 1 / growth_of(share_factors)


def markdowns(closes: Floats, restated: Floats) -> Floats:
    """Each last close over the same as the exchange restates it, less what an ex-date pays."""
    traded = np.where(closes > 0, closes, np.nan)
    return previous(traded) / np.where(restated * traded > 0, restated, np.nan)


def growth_of(factors: Floats) -> Floats:
    """Each factor over the last one before it, or 1 where that is unknown."""
    return np.nan_to_num(steps(np.where(factors > 0, factors, np.nan)), nan=1.0)


def _since_last_price(splits: Floats, closes: Floats) -> Floats:
    return steps(np.where(np.isnan(closes), np.nan, np.cumprod(splits, axis=0)))


def previous(values: Floats) -> Floats:
    """For each cell, the last value above it that is not NaN."""
    carried = np.take_along_axis(values, last_rows(~np.isnan(values)), axis=0)
    return np.insert(carried[:-1], 0, np.nan, axis=0)


@np.errstate(divide="ignore", invalid="ignore")
def steps(values: Floats) -> Floats:
    """Each value over the last one before it."""
    return values / previous(values)


@np.errstate(divide="ignore")
def _log(values: Floats) -> Floats:
    return np.log(values)
