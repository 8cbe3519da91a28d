"""An owner's money a calendar year at a time, beside the benchmark."""

import numpy as np
import pandas as pd

from sansregret.arrays import Floats, Integers, Mask

COLUMNS = ["first", "last", "whole", "return", "benchmark_return", "net_deposits", "gain", "value"]
_HOLIDAYS = 7  # days at either end of a year in which a market may have no close


@np.errstate(over="ignore", invalid="ignore")
def by_year(
    dates: pd.DatetimeIndex, values: Floats, flows: Floats, growth: Floats, benchmark: Floats
) -> pd.DataFrame:
    """A row for each year, from the last close before it to its own last. No return is scaled.

    A row is `whole` if both closes are at the year's ends, which sparse statements may miss.
    Each array has an entry for every close. `growth` and `benchmark` are since the close before.
    """
    years = np.asarray(dates.year, np.int64).copy()
    years[0] = years[1]  # an account that opens on a year's last close has nothing to show for it
    names, starts = np.unique(years, return_index=True)
    ends = np.append(starts[1:], len(years)) - 1
    first, last = dates[np.maximum(starts - 1, 0)], dates[ends]
    whole = _at_new_year(first, names) & _at_new_year(last, names + 1)
    deposits, before = np.add.reduceat(flows, starts), np.append(0.0, values[ends[:-1]])
    held_some = np.maximum(np.maximum.reduceat(values, starts), before) > 0.005
    columns = [
        first,
        last,
        whole,
        np.where(held_some, np.multiply.reduceat(growth, starts) - 1, np.nan),
        np.multiply.reduceat(benchmark, starts) - 1,
        deposits,
        values[ends] - before - deposits,
        values[ends],
    ]
    return pd.DataFrame(dict(zip(COLUMNS, columns, strict=True)), pd.Index(names, name="year"))


def _at_new_year(closes: pd.DatetimeIndex, years: Integers) -> Mask:
    """Whether each close is within a week of the start of its entry in `years`."""
    just_before = (closes.year == years - 1) & (closes.day_of_year > 365 - _HOLIDAYS)
    just_after = (closes.year == years) & (closes.day_of_year <= _HOLIDAYS)
    return np.asarray(just_before | just_after)
