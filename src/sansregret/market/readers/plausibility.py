"""Whether a file can hold what it was taken for: prices, of so many assets, of that kind."""

import re
from collections.abc import Iterable
from itertools import combinations

import numpy as np

from sansregret.arrays import Floats
from sansregret.display import show_some
from sansregret.errors import InputError
from sansregret.market.quotes import Quotes
from sansregret.market.readers import fields
from sansregret.tables import plain
from sansregret.tables.long import ASSET_NAMES

_FEWEST_ROWS_TO_JUDGE = 6
_SAMPLE = (500, 50)
# No market has a typical period above these: they are a gain of 50%, or of 400% in a relative.
_HIGHEST_MEDIAN = {"relatives": 5, "returns": 0.5, "percent": 50}
_MOST_FIELDS = 8
_FEWEST_ROWS_FOR_HABITS = 20
# Headings that only the owner of an account has, and two kinds that together make transactions.
_OWN = (
    r"(total)?(quantity|qty)\w*|(noof|numberof)?(shares|units)|anzahl|stück|aantal|antall?"
    r"|quantit[éà]|cantidad|quantidade|(account|client|order)(number|no|id)|idordine|saldo"
    r"|costbasis\w*"
)
_ACTION = r"action|side|(transaction|activity|trans)(type|code)|type?|description"
_SUM = r"(net|gross|total)?amount\w{0,3}|proceeds|betrag|belopp|commission|fees?"


def is_an_account(headings: Iterable[object]) -> bool:
    """Whether these are the headings of trades or holdings, with no close among them."""
    names = set(map(plain, headings))
    if names.isdisjoint((*ASSET_NAMES, *fields.PRICES)):
        names.discard("shares")  # as in a table of shares, bonds and gold
    lines = "\n".join(names)
    own, action, money = (re.search(f"(?m)^({each})$", lines) for each in (_OWN, _ACTION, _SUM))
    of_a_market = names & {*fields.CLOSES, *fields.ADJUSTED, *fields.MARKET_ONLY}
    return not of_a_market and bool(own or (action and money))


def check_kind(quotes: Quotes, stated: bool) -> None:
    """Refuse numbers that are plainly of another kind than the one stated or assumed."""
    sample = quotes.values[: _SAMPLE[0], : _SAMPLE[1]]
    series = [column[~np.isnan(column)] for column in sample.T]
    series = [values for values in series if len(values) >= _FEWEST_ROWS_TO_JUDGE]
    if not series:
        return
    if quotes.kind == "prices":
        if not stated and 2 * sum(map(_hovers_around_one, series)) > len(series):
            raise InputError(
                f"{quotes.source}: the values hover around 1, like price relatives and unlike "
                'prices. Give `kind="relatives"`, or `kind="prices"` if that is what they are.'
            )
        return
    median = np.median(np.concatenate(series))
    if median > _HIGHEST_MEDIAN[quotes.kind]:
        raise InputError(
            f"{quotes.source}: a typical value is {median:g}, too high for {quotes.kind}. "
            "`kind` takes prices, relatives (1.02), returns (0.02) or percent (2)."
        )


def check_assets(quotes: Quotes, headed: bool) -> None:
    """Refuse columns of prices that behave like the fields of one asset, whatever their names."""
    sample = quotes.values[: _SAMPLE[0], :_MOST_FIELDS]
    sample = sample[(sample > 0).all(axis=1)]
    if quotes.kind != "prices" or not len(sample):
        return
    volume, long = _find_volume(sample), len(sample) >= _FEWEST_ROWS_FOR_HABITS
    bar = _find_bar(sample, beside_a_volume=volume is not None)
    if not headed and quotes.dates is not None and sample.shape[1] > 3:
        # With no headings, it is enough that the high and the low are in their usual places.
        first = sample[:, :4]
        bar = (0, 1, 2, 3) if (first[:, [2, 1]] == np.sort(first)[:, [0, 3]]).all() else bar
    if bar:
        cause = f"{show_some(quotes.assets[k] for k in bar)} look like open, high, low and close"
    elif volume is not None and long:
        cause = f"{quotes.assets[volume]} looks like a volume"
    else:
        return
    raise InputError(
        f"{quotes.source}: {cause}, so the columns may be the fields of one asset. Name its "
        "price with `column`, or head the columns like date,open,high,low,close,volume. If each "
        'column is an asset, give `kind="prices"`.'
    )


def _find_bar(sample: Floats, beside_a_volume: bool) -> tuple[int, ...]:
    """Four columns that stay close: a highest, a lowest, and two ends between them."""
    for four in combinations(np.argsort(sample.mean(axis=0)).tolist(), 4):
        low, ends, high = sample[:, four[0]], sample.T[list(four[1:3])], sample[:, four[3]]
        within = ((low <= ends) & (ends <= high)).all(axis=0)
        if within.mean() < 0.98 or np.median(high / low) > 1.2:
            continue
        if beside_a_volume or _move_like_a_bar(low, ends, high):
            return tuple(sorted(four))
    return ()


def _move_like_a_bar(low: Floats, ends: Floats, high: Floats) -> bool:
    """A bar spans about two days' moves and its ends change places, while assets drift apart."""
    signs = np.sign(ends[0] - ends[1])
    crossings = np.count_nonzero(signs[1:] * signs[:-1] < 0)
    if not crossings or (high - low).mean() > 4 * np.abs(np.diff(ends)).mean():
        return False
    if len(low) >= _FEWEST_ROWS_FOR_HABITS:
        return bool(5 * crossings > len(low))
    # Over a few rows four assets can do all that, but they seldom share a price.
    shared = (ends == high) | (ends == low) | (ends == np.roll(ends[::-1], 1, axis=1))
    return bool(shared[:, 1:].any(axis=0).mean() > 0.5)


def _find_volume(sample: Floats) -> int | None:
    """A column of large whole numbers that swings far more than a price beside it."""
    if len(sample) < 2:
        return None
    swings = np.median(np.abs(np.diff(np.log(sample), axis=0)), axis=0)
    counts = (sample % 1 == 0).all(axis=0) & (np.median(sample, axis=0) >= 1000)
    found = np.flatnonzero(counts & (swings > max(0.06, 8 * swings.min())))
    return int(found[0]) if len(found) else None


def _hovers_around_one(values: Floats) -> bool:
    """A price stays near its last value; a relative forgets it, and stays near 1."""
    from_last, from_one = np.abs(np.diff(values)).mean(), np.abs(values - 1).mean()
    rebased = values[0] == 1
    return bool(not rebased and from_one < 0.25 and from_last > from_one)
