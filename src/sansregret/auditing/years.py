"""An owner's money a calendar year at a time, beside the benchmark."""

import numpy as np
import pandas as pd

from sansregret.arrays import Floats

COLUMNS = ["first", "last", "whole", "return", "benchmark_return", "net_deposits", "gain", "value"]
_HOLIDAYS = 7  # days at either end of a year in which a market may have no close


@np.errstate(over="ignore", invalid="ignore")
def by_year(
    dates: pd.DatetimeIndex, values: Floats, flows: Floats, growth: Floats, benchmark: Floats
) -> pd.DataFrame:
    """A row for each year. A part of a year is not `whole`, and its return is not scaled up.

    Each array has an entry for every close. `growth` and `benchmark` are since the close before.
    """
    years = np.asarray(dates.year, np.int64).copy()
    years[0] = years[1]  # an account that opens on a year's last close has nothing to show for it
    names, starts = np.unique(years, return_index=True)
    ends = np.append(starts[1:], len(years)) - 1
    first, last = dates[np.maximum(starts - 1, 0)], dates[ends]
    whole = np.ones(len(names), bool)
    whole[0] &= first[0].year < names[0] or first[0].day_of_year <= _HOLIDAYS
    whole[-1] &= last[-1].day_of_year > 365 - _HOLIDAYS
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
