"""Whether rows run oldest first. Learning them in any other order would be look-ahead."""

import pandas as pd


def runs_forward(index: pd.Index) -> bool:
    """False if the labels are dates that go back, other than at the end of daylight saving."""
    if not isinstance(index, pd.DatetimeIndex | pd.PeriodIndex) or index.is_monotonic_increasing:
        return True
    return (
        isinstance(index, pd.DatetimeIndex)
        and tells_rows_apart(index)
        and index.unique().is_monotonic_increasing
    )


def tells_rows_apart(dates: pd.DatetimeIndex) -> bool:
    """Whether no date comes twice, apart from one hour a year on a local clock."""
    repeats = dates[dates.duplicated()]
    if repeats.empty:
        return True
    if dates.tz is not None or dates.is_normalized or repeats.has_duplicates:
        return False
    years = repeats.to_series().groupby(repeats.year)
    return bool((years.max() - years.min() < pd.Timedelta(hours=1)).all())
