"""Series from outside the market, lined up with its closes: an index and a risk-free rate."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sansregret.arrays import Floats, Integers
from sansregret.display import show_date
from sansregret.errors import InputError
from sansregret.market import Market
from sansregret.market.alignment import ask_about_bars, may_open_their_bars, rows_known_at
from sansregret.market.readers.side_files import HIGHEST_RATE
from sansregret.tables.dataframes import to_pandas, with_date_index

LONGEST_HOLIDAY = pd.Timedelta(days=10)
_STALE_RATE = pd.Timedelta(days=45)
_FEWEST_ROWS_IN_A_BAR, _FEWEST_BARS, _STANDARD_ERRORS = 3, 5, 3.5


class RiskFree(NamedTuple):
    """What money earns in each period without risk, and a sentence on where that came from."""

    returns: Floats
    note: str


def as_series(data: Any, source: str) -> "pd.Series[float]":
    """One column of numbers without its gaps, in date order if it has dates."""
    data = to_pandas(data)
    try:
        frame = pd.DataFrame(data)
        if isinstance(data, pd.Series | pd.DataFrame):
            frame = with_date_index(frame, source)
        values = frame.astype(float)
    except InputError:
        raise
    except (TypeError, ValueError):
        raise InputError(f"{source} must be a series of numbers.") from None
    if values.shape[1] != 1:
        raise InputError(f"{source} must be one series, not {values.shape[1]} columns. Pick one.")
    series = values.iloc[:, 0]
    if not isinstance(series.index, pd.DatetimeIndex):
        if series.isna().any():
            raise InputError(f"{source} has gaps and no dates. Give a value for every close.")
        return series
    series = series.dropna().sort_index()
    if series.empty:
        raise InputError(f"{source} has no values.")
    if series.index.has_duplicates:
        twice = show_date(series.index[series.index.duplicated()][0])
        raise InputError(f"{source} has two values for {twice}. Keep one.")
    return series


def prices_at_closes(
    log_prices: "pd.Series[float]", market: Market, warm_up: int, source: str
) -> tuple[Floats, int]:
    """From log prices, one for each close, and at how many closes the one before had to stand in.

    That is right on a holiday, but would hide the moves of a series that is too short or too
    coarse, so those are refused. An undated series may begin `warm_up` closes early.
    """
    if market.dates is None or not isinstance(log_prices.index, pd.DatetimeIndex):
        return _by_position(log_prices, market, warm_up, source), 0
    rows = rows_known_at(log_prices.index, market.dates, source, closing=True)
    stamps, closes = _days(log_prices.index), _days(market.dates)
    if rows[0] < 0 or np.busday_count(stamps[-1].date(), closes[-1].date()) > _weekend(closes[-1]):
        raise InputError(
            f"{source} runs from {show_date(stamps[0])} to {show_date(stamps[-1])}, and the "
            f"market from {show_date(closes[0])} to {show_date(closes[-1])}. Give a longer "
            "series, or cut the market to those dates."
        )
    ages, repeats = closes - stamps[rows], int((np.diff(rows) == 0).sum())
    if ages.max() > LONGEST_HOLIDAY or 2 * repeats > market.n_periods:
        worst = int(ages.argmax())
        raise InputError(
            f"{source} has too few prices: its latest at {show_date(closes[worst])} is of "
            f"{show_date(stamps[rows][worst])}. Give one for each of the market's closes."
        )
    if _fit_the_ends_of_bars(
        np.asarray(log_prices), rows, market, may_open_their_bars(closes, stamps)
    ):
        raise ask_about_bars(source)
    stand_ins = int((ages > pd.Timedelta(0)).sum()) if closes.is_unique else repeats
    return np.asarray(log_prices)[rows], stand_ins


def _fit_the_ends_of_bars(
    log_prices: Floats, rows: Integers, market: Market, suspected: bool
) -> bool:
    """Whether the market moves with the index as it stood just before each next date."""
    if np.median(np.diff(rows)) < _FEWEST_ROWS_IN_A_BAR:
        return False
    moves = pd.Series(market.relatives.mean(axis=1)[:-1])
    if len(moves) < _FEWEST_BARS:
        return suspected
    with np.errstate(invalid="ignore", divide="ignore"):
        as_dated, at_ends = (
            np.arctanh(0.999 * moves.corr(pd.Series(np.diff(log_prices[each]))))
            for each in (rows[:-1], rows[1:] - 1)
        )
    # Fisher's test of two correlations. Where the dates alone raise the doubt, it must clear them.
    errors = np.nan_to_num(at_ends - as_dated) * np.sqrt((len(moves) - 3) / 2)
    return bool(errors > (-_STANDARD_ERRORS if suspected else _STANDARD_ERRORS))


def risk_free_for(rate: Any, market: Market, warm_up: int = 0) -> RiskFree | None:
    """From a yearly rate, or a series of them in which each holds until the next."""
    if rate is None:
        return None
    source, remark = "`risk_free`", ""
    if isinstance(rate, Real):
        rates = np.full(market.n_periods, float(rate))
    elif isinstance(rate, str):
        raise InputError(f"{source} is a yearly rate like 0.04, or a series of them, not '{rate}'.")
    else:
        rates, remark = _rates_by_period(as_series(rate, source), market, warm_up, source)
    low, high = rates.min(), rates.max()
    if not -HIGHEST_RATE <= low <= high <= HIGHEST_RATE:
        raise InputError(
            f"{source} is a yearly fraction, like 0.04 for 4%, not {max(low, high, key=abs):g}. "
            "Divide percentages by 100."
        )
    shown = f"{100 * low:.3g}% to {100 * high:.3g}%" if high > low else f"{100 * low:.3g}%"
    returns = np.expm1(np.log1p(rates) * market.period_years()) if rates.any() else rates
    return RiskFree(returns, f"The risk-free rate is {shown} a year{remark}.")


def _rates_by_period(
    rates: "pd.Series[float]", market: Market, warm_up: int, source: str
) -> tuple[Floats, str]:
    """The rate at each period's opening, and a remark if the last one is old."""
    if market.dates is None or not isinstance(rates.index, pd.DatetimeIndex):
        return _by_position(rates, market, warm_up, source)[:-1], ""
    rows = rows_known_at(rates.index, market.dates, source)
    stamps, closes = _days(rates.index), _days(market.dates)
    if rows[1] < 0:  # a series dated like returns has no row for the first close
        raise InputError(
            f"{source} starts on {show_date(stamps[0])}, after the market, which starts on "
            f"{show_date(closes[0])}. Give a longer series, or start the market later."
        )
    remark = ""
    if closes[-2] - stamps[-1] > _STALE_RATE:
        remark = f"; the last, of {show_date(stamps[-1])}, stands to the end"
    return np.asarray(rates)[np.maximum(rows[:-1], 0)], remark


def _by_position(series: "pd.Series[float]", market: Market, warm_up: int, source: str) -> Floats:
    closes = market.n_periods + 1
    if isinstance(series.index, pd.DatetimeIndex):
        raise InputError(f"{source} has dates, and {market.name} has none. Give the values alone.")
    if len(series) not in (closes, closes + warm_up):
        raise InputError(
            f"{source} has no dates, so it needs a value for each of the {closes + warm_up:,} "
            f"closes of {market.name}, the first included, not {len(series):,}."
        )
    return np.asarray(series)[-closes:]


def _days(dates: pd.DatetimeIndex) -> pd.DatetimeIndex:
    return dates.tz_localize(None).normalize()


def _weekend(day: pd.Timestamp) -> bool:
    """A series that stops on Friday reaches a market that stops that Saturday or Sunday."""
    return day.day_of_week >= 5
