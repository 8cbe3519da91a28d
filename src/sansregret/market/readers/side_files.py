"""Tables that go beside the prices: a feature, risk-free rates, and caps on groups of assets."""

from unicodedata import normalize

import numpy as np
import pandas as pd

from sansregret.arrays import Floats
from sansregret.display import show_some
from sansregret.errors import InputError
from sansregret.market import calendar
from sansregret.output import AnyPath
from sansregret.tables import Table, find_decimal, is_long, numbers_in, pivot, plain, read_rectangle
from sansregret.tables.cells import matches

HIGHEST_RATE = 0.5  # above it, a yearly rate is far more likely to be a percentage
_COLUMNS = "group", "asset", "cap"
_SYNONYMS = {"sector": "group", "ticker": "asset", "symbol": "asset", "limit": "cap"}


def feature_in(table: Table, name: str) -> "tuple[pd.DataFrame | pd.Series[str], str]":
    """The values for `with_features`, from a wide or a long table, and a note on what they are."""
    long = is_long(table)
    table = pivot(table, [name]) if long else table
    frame = _in_fractions(table) if table.numeric_columns else table.frame
    if table.numeric_columns and table.text_columns:
        raise InputError(
            f"{table.source} has both numbers and text, in {show_some(table.text_columns)}. "
            "A feature is one column, a column for each asset, or a column beside one named ticker."
        )
    shape = f"{len(frame):,} rows of {show_some(frame.columns)}"
    # In a long table no row means no news, so each asset's last value stands.
    return frame.ffill() if long else frame, f"Read {table.source} as the feature {name}: {shape}."


def rates_in(table: Table, in_percent: bool) -> "pd.Series[float]":
    """Yearly rates as fractions, from a table's one column of numbers or French's factors."""
    factor, rate = table.first_of(["Mkt-RF", "SMB"]), table.first_of(["RF"])
    if table.dates is not None and factor and rate:
        returns, earned = table.numbers([factor, rate]).T
        # French writes percentages with two decimals. WRDS gives the same table in fractions.
        finer = (np.abs(returns - returns.round(2)) > 1e-6).any()
        in_fractions = finer and np.nanmax(np.abs(returns)) < 1 and rate not in table.percent
        return _yearly_from_french(100 * earned if in_fractions else earned, table.dates)
    if len(table.numeric_columns) != 1:
        raise InputError(
            f"{table.source} needs one column of yearly rates, and has "
            f"{show_some(table.numeric_columns) or 'no numbers'}."
        )
    rates = _in_fractions(table).iloc[:, 0] / (100 if in_percent and not table.percent else 1)
    if rates.abs().max() > HIGHEST_RATE and not (in_percent or table.percent):
        raise InputError(
            f"{table.source} has a yearly rate of {rates.abs().max():g}, where 0.04 is 4%. "
            "If these are percentages, add `risk_free_in_percent`."
        )
    return rates


def _yearly_from_french(percents: Floats, dates: pd.DatetimeIndex) -> "pd.Series[float]":
    """RF is what a bill earned over the period that ends on its date, so it was known before."""
    earned = pd.Series(np.where(percents > -99, percents, np.nan), dates).sort_index()
    closes = calendar.with_opening_date(pd.DatetimeIndex(earned.index))
    a_year = round(1 / calendar.years_between(closes).mean())
    # A month that ends on a weekend has its last close on the Friday.
    opening = closes[:-1] - pd.to_timedelta((closes[:-1].day_of_week - 4).to_numpy().clip(0), "D")
    if not opening.is_unique:
        opening = closes[:-1]
    return pd.Series((1 + earned.to_numpy() / 100) ** a_year - 1, opening)


def read_groups(path: AnyPath, decimal: str | None = None) -> dict[str, tuple[list[str], float]]:
    """From a row for each group and asset. A group's cap may be on any or all of its rows."""
    cells = read_rectangle(path)  # `read_table` would take a row with no number for a remark.
    rows = cells.rows()
    headings = [[_SYNONYMS.get(plain(cell), plain(cell)) for cell in row] for row in rows]
    top = next((k for k, row in enumerate(headings) if set(_COLUMNS) <= set(row)), len(rows))
    if not (body := [k for k in range(top + 1, len(rows)) if any(rows[k])]):
        raise InputError(f"{path} needs the columns group, asset and cap, and rows under them.")
    places = [f"{path}, line {line}" for line in cells.lines[body]]
    names, assets, texts = (cells.columns[headings[top].index(k)].take(body) for k in _COLUMNS)
    given = numbers_in(texts, decimal or find_decimal([texts]) or ".", places.__getitem__)
    given /= 100 if matches(texts, "%").any() else 1
    members: dict[str, list[str]] = {}
    caps: dict[str, float] = {}
    spellings: dict[str, str] = {}
    listed = zip(names.to_pylist(), assets.to_pylist(), given.tolist(), places, strict=True)
    for name, asset, cap, place in listed:
        if not (name and asset):
            raise InputError(f"{place}: each row needs a group and an asset.")
        # Two spellings of one group would each get the whole cap.
        group = spellings.setdefault(normalize("NFKC", name).casefold().rstrip("."), name)
        members.setdefault(group, []).append(asset)
        if not np.isnan(cap) and caps.setdefault(group, cap) != cap:
            raise InputError(f"{place}: {group} has another cap above. Keep one.")
    if uncapped := [group for group in members if group not in caps]:
        raise InputError(f"{path} gives no cap for {show_some(uncapped)}.")
    return {group: (assets, caps[group]) for group, assets in members.items()}


def _in_fractions(table: Table) -> pd.DataFrame:
    columns = table.numeric_columns
    scales = np.array([100 if column in table.percent else 1 for column in columns])
    return pd.DataFrame(table.numbers() / scales, table.frame.index, columns)
