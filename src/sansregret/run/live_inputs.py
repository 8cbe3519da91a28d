"""Checks what a `Live` is given: rows, prices, dates and fees."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta, timezone
from numbers import Real
from typing import Any, NamedTuple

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


class Quotes(NamedTuple):
    """One close, by name."""

    prices: dict[str, float]  # NaN for none
    splits: dict[str, float]
    dividends: dict[str, float]
    members: frozenset[str] | None  # None if they are as before


def as_quotes(prices: Any, splits: Any, dividends: Any, members: Any) -> Quotes:
    quotes = Quotes(
        _by_name(prices, "price", '{"A": 10.2, "B": 51}'),
        _actions(splits, "split", '{"A": 10} for ten new shares for one'),
        _actions(dividends, "dividend", '{"B": 0.4} for 0.40 a share'),
        None if members is None else _as_members(members),
    )
    for name, ratio in quotes.splits.items():
        if ratio == 0:
            raise InputError(f"The split of {name} is its new shares for each old one, not 0.")
    return quotes


def _actions(given: Any, noun: str, example: str) -> dict[str, float]:
    numbers = {} if given is None else _by_name(given, noun, example)
    return {name: number for name, number in numbers.items() if not math.isnan(number)}


def _by_name(given: Any, noun: str, example: str) -> dict[str, float]:
    if not hasattr(given, "items") or isinstance(given, pd.DataFrame):
        raise InputError(f"Give one close's {noun}s by name, like {example}.")
    numbers = {}
    for name, value in given.items():
        try:
            number = float(value) if isinstance(value, float) or pd.notna(value) else math.nan
        except (TypeError, ValueError):
            number = -1.0
        if number < 0 or number == math.inf:
            raise InputError(f"The {noun} of {name} must be a number of at least 0, not {value!r}.")
        if str(name) in numbers:
            raise InputError(f"There are two {noun}s for {name}. Keep one.")
        numbers[str(name)] = number
    return numbers


def _as_members(members: Any) -> frozenset[str]:
    if isinstance(members, str | pd.DataFrame) or not isinstance(members, Iterable):
        raise InputError('Give one close\'s `members` as a list of names, like ["A", "B"].')
    if hasattr(members, "items") and not any(isinstance(v, str) for _, v in members.items()):
        members = [name for name, flag in members.items() if pd.notna(flag) and flag]
    return frozenset(map(str, members))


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
