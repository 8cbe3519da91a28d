"""Checks what a `Live` is given: rows, prices, dates and fees."""

import math
import re
from contextlib import suppress
from datetime import timedelta, timezone
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from sansregret.arrays import Floats, Mask
from sansregret.display import show_date
from sansregret.engine import fees_for
from sansregret.engine.fees import by_name
from sansregret.errors import InputError
from sansregret.market.calendar import When


def as_row(values: Any, assets: tuple[str, ...]) -> Floats:
    """A number for each asset, given in order or by name. A masked one is NaN."""
    if type(values) is not np.ndarray:
        if hasattr(values, "keys"):
            values = by_name(values, assets)
        elif np.ma.isMaskedArray(values):
            values = np.ma.filled(values.astype(float), np.nan)
    try:
        row = np.asarray(values, float)
    except (TypeError, ValueError):
        row = np.empty(0)
    if row.shape != (len(assets),):
        raise InputError(f"Give {len(assets)} numbers, one for each asset.")
    return row


def as_mask(tradable: Any, assets: tuple[str, ...]) -> Mask:
    """What can be traded. By default, everything."""
    return np.ones(len(assets), bool) if tradable is None else as_row(tradable, assets) > 0


def as_quotes(prices: Any) -> dict[str, float]:
    """Prices by name, with NaN for none."""
    if not hasattr(prices, "items") or isinstance(prices, pd.DataFrame):
        raise InputError('Give one close\'s prices by name, like {"A": 10.2, "B": 51}.')
    quotes = {}
    for name, price in prices.items():
        try:
            quote = math.nan if pd.isna(price) else float(price)
        except (TypeError, ValueError):
            quote = -1.0
        if quote < 0 or quote == math.inf:
            raise InputError(f"The price of {name} must be a number of at least 0, not {price!r}.")
        if str(name) in quotes:
            raise InputError(f"There are two prices for {name}. Keep one.")
        quotes[str(name)] = quote
    return quotes


def as_features(features: Any) -> dict[str, Any]:
    """From a dictionary, or from a row of a frame."""
    if features is None:
        return {}
    if not hasattr(features, "items") or isinstance(features, pd.DataFrame):
        raise InputError('Give one close\'s `features` by name, like {"regime": "calm"}.')
    return {str(name): value for name, value in features.items()}


def next_date(when: When, dates: list[pd.Timestamp] | None) -> pd.Timestamp:
    """The date in the time zone of the earlier ones, none of which may be later."""
    date = _as_date(when)
    if dates is None:
        return _in_named_zone(date)
    if (date.tz is None) != (dates[0].tz is None):
        raise InputError("Give every date with a time zone, or every date without one.")
    if date < dates[-1]:
        raise InputError(
            f"{show_date(date)} is earlier than the last close observed, {show_date(dates[-1])}."
        )
    return date.tz_convert(dates[0].tz) if date.tz else date


def _as_date(when: Any) -> pd.Timestamp:
    # With the year first, day and month cannot be confused.
    if not isinstance(when, Real) and (not isinstance(when, str) or re.match(r"\s*\d{4}", when)):
        with suppress(TypeError, ValueError):
            if isinstance(date := pd.Timestamp(when), pd.Timestamp):  # and not NaT
                return date
    raise InputError(f"{when!r} is not a date like 2024-01-16.")


def _in_named_zone(date: pd.Timestamp) -> pd.Timestamp:
    """A saved file has only the zone's name. One that cannot be found by it becomes an offset."""
    if date.tz is None:
        return date
    try:
        return date.tz_convert(str(date.tz))
    except (KeyError, ValueError):
        return date.tz_convert(timezone(date.utcoffset() or timedelta()))


def plain_fee(fee: Any, assets: tuple[str, ...]) -> float | dict[str, float]:
    """One fee for all, or fees by name."""
    if not hasattr(fee, "items") and np.ndim(fee) == 0:
        return float(fees_for(fee, ("any",))[0])
    names = tuple(map(str, fee.keys())) if hasattr(fee, "items") else assets
    return dict(zip(names, fees_for(fee, names).tolist(), strict=True))
