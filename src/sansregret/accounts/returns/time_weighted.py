"""The time-weighted return: how an account grew each day, whatever was paid in or taken out."""

from typing import Any

import numpy as np
import pandas as pd

from sansregret.arrays import Floats, Mask, stretches

EMPTY = 0.005
"""An account worth less holds nothing."""
_LARGE_SUM = 0.05  # of the account: more than it could well earn or be charged in a day
_NEARLY_EMPTY = 0.2  # of the money that earned such a sum
_EMPTIED = 0.01  # of the account's highest value
UNEARNED = 0.25
"""Income beyond this share of the money in sight was earned by other money."""
_LATEST_PAYMENT = pd.Timedelta(days=92)


def daily_growth(
    values: Floats, flows: Floats, booked: Floats, traded: Floats, exposures: Floats, dates: Any
) -> Floats:
    """Each day's (value + net withdrawals) / (value before + net deposits).

    A dividend that comes after the account was emptied is no return on what is left in it. On such
    a day, the sum is measured against the money that earned it.

    Args:
        values: At each close.
        flows: The net deposits of each day.
        booked: What each day gained apart from its holdings' moves, as by income and charges.
        traded: What each day's trades put to work beyond the account's own money.
        exposures: What was invested at each close, with short positions counted above 0.
        dates: Of the closes.
    """
    before = np.append(0.0, values[:-1])
    opening, gains = before + np.maximum(flows, 0.0), values - before - flows
    returns = np.divide(gains, opening, out=np.zeros(len(values)), where=opening > EMPTY)
    emptied = opening < _EMPTIED * np.maximum.accumulate(values)
    large = abs(booked) > _LARGE_SUM * opening
    exposed_before = np.append(0.0, exposures[:-1])
    hollow = opening < _NEARLY_EMPTY * exposed_before  # as when shorts cancel the long holdings
    for day in np.flatnonzero((abs(gains) > 1e-9) & (large | emptied | hollow)):
        exposed = exposed_before[day]
        earner = max(opening[day], exposed)
        if large[day] or not exposed:
            enough = max(abs(booked[day]) / _LARGE_SUM, opening[day] / _NEARLY_EMPTY)
            earner = max(_value_when_last(enough, values[:day], dates), traded[day], exposed)
            # Such income is of money from before the export, and such a charge for money to come.
            unopened = not exposed and earner < _EMPTIED * values.max()
            if (abs(booked[day]) if unopened else booked[day]) > UNEARNED * earner:
                earner = max(earner, values.max())
        if opening[day] < _NEARLY_EMPTY * earner:
            moved = (gains[day] - booked[day]) / max(opening[day], exposed or earner, EMPTY)
            returns[day] = moved + booked[day] / max(earner, EMPTY)
    return np.asarray(np.maximum(1 + returns, 0.0))


def past_stale_options(
    values: Floats, flows: Floats, exposures: Floats, options: Floats, assigned: Mask
) -> tuple[Floats, Floats]:
    """The values and exposures by which a passing dip of an account with options costs nothing.

    Once a spread's short leg is assigned, the other leg's last price can be far too low. So a day
    below 0 has no result, and the next day that is not gets it. But if nothing had been
    `assigned` by then, and only deposits lift the account, the fall was real.
    """
    deposits, with_options = flows.cumsum(), options != 0
    passing = with_options & (values < 0)
    for first, last in stretches(passing[:-1]):
        lifted = values[last + 1] <= deposits[last + 1] - deposits[first]
        if lifted and not assigned[: last + 1].any():
            passing[first : last + 1] = False
    gains = pd.Series(values - deposits).mask(passing)
    bridged = gains.ffill(limit_area="inside").to_numpy() + deposits
    sound = np.where(gains.isna() & np.isfinite(bridged), bridged, values)
    # The recovery must count in full, as the fall did.
    dips = with_options & (values < _NEARLY_EMPTY * exposures) & (sound > EMPTY)
    return sound, np.where(dips, 0.0, exposures)


def _value_when_last(enough: float, values: Floats, dates: Any) -> float:
    """The highest value in the quarter up to the last day with `enough`, or else of all days."""
    days = np.flatnonzero(values >= enough)
    if not len(days):
        return float(values.max(initial=0.0))
    return float(values[dates.searchsorted(dates[days[-1]] - _LATEST_PAYMENT) : days[-1] + 1].max())
