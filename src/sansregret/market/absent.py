"""From prices or relatives with holes in them to full relatives and a tradable mask."""

import numpy as np

from sansregret.arrays import Floats, Mask


@np.errstate(over="ignore")
def fill_prices(prices: Floats, max_gap: int) -> tuple[Floats, Mask]:
    """The relatives and the tradable mask of prices in which NaN means absent.

    A move across a gap is booked in the period in which the price returns. A first price,
    or one after a price of 0 or after more than `max_gap` missing ones, is a new listing.
    """
    tradable = prices > 0
    if tradable.all():
        return prices[1:] / prices[:-1], tradable
    opening, closing = _last_known(prices[:-1], max_gap), prices[1:]
    moved = (opening > 0) & ~np.isnan(closing)
    return np.divide(closing, opening, out=np.ones_like(closing), where=moved), tradable


def fill_relatives(relatives: Floats) -> tuple[Floats, Mask]:
    """The same for relatives, where only a missing value means absent."""
    present = ~np.isnan(relatives)
    return np.where(present, relatives, 1.0), np.vstack([present[:1], present])


def _last_known(prices: Floats, max_gap: int) -> Floats:
    """Each price carried forward over at most `max_gap` missing ones."""
    rows = np.arange(len(prices), dtype=np.int32)[:, None]
    last_seen = np.maximum.accumulate(np.where(np.isnan(prices), 0, rows), axis=0)
    carried: Floats = np.take_along_axis(prices, last_seen, axis=0)
    carried[rows - last_seen > max_gap] = np.nan
    return carried
