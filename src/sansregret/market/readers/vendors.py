"""What is particular to each vendor's files. To add a vendor, add an entry to `VENDORS`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import product

import pandas as pd

from sansregret.market.actions import AdjustedFor
from sansregret.tables import Table, levels_of, plain
from sansregret.tables.cells import cells_of, matches, tidy
from sansregret.tables.names import DATE_NAMES

_CODES = r"^(\.?[A-Z]|-(44|55|66|77|88|99)(\.0*)?)$"
# What the copies of Shiller's table call its columns P and CPI.
_INDEX = ("price", "sp500", "s&p500", "s&p 500", "s&p comp.")
_INFLATION = ("cpi", "consumer price index")


@dataclass(frozen=True)
class Vendor:
    """Columns are named as `plain` spells them, with the alternatives in order of preference."""

    name: str = ""
    signs: tuple[set[str], ...] = ()
    """A file is the vendor's if it has all the headings of one of these sets, in any case."""
    first_row: str | None = None
    """Or if it has no heading, and its first row matches this pattern, with ; between cells."""
    headings: tuple[str, ...] = ()
    """Those of a file that has none."""
    renamed: Mapping[str, str] = field(default_factory=dict)
    """The only columns to read beside the dates, with their new headings. Later ones prevail."""
    note: str = ""
    """What every user of these files should know."""
    daily: bool = False
    """A row stands for its day, though a few are stamped with another time than midnight."""
    adjusted_for: AdjustedFor | None = None
    """What a close allows for, if that is always the same."""
    checks_splits: bool = False
    """No split goes unlisted, so a large move is a real one."""
    yearly_dividends: bool = False
    """A row's dividend is a yearly rate, of which the row is paid its share."""
    adjusts_closes: bool = False
    """A close is adjusted for splits, and for dividends too unless an adjusted close is given."""
    identity: str | None = None
    """The column that tells assets apart, where tickers change."""
    signed_prices: bool = False
    """A price of 0 stands for none, and a minus sign only marks the midpoint of bid and ask."""
    returns: tuple[str, ...] = ()
    """The column of total returns, which is preferred to the ratio of prices."""
    coded: tuple[str, ...] = ()
    """The columns in which letters and the codes -44 to -99 stand for missing values."""


VENDORS = (
    Vendor(
        "CRSP",
        signs=({"permno"}, {"prc", "ret"}, {"dlret"}),
        identity="permno",
        signed_prices=True,
        returns=("ret", "dlyret", "mthret"),
        coded=("ret", "retx", "dlret", "dlretx", "dlyret", "mthret", "vol"),
    ),
    Vendor(
        "Yahoo Finance",
        signs=({"heading price", "heading ticker"}, {"dividends", "stock splits"}),
        adjusts_closes=True,
    ),
    Vendor(
        "Binance",
        signs=({"open_time", "close_time", "taker_buy_volume"},),
        first_row=r"1[\d.,\sE+]{10,22}(;[^;]+){5};1[\d.,\sE+]{10,22}(;[^;]+){5}",
        headings=("open_time", "open", "high", "low", "close", "volume"),
    ),
    Vendor(
        "CoinGecko",
        signs=({"snapped_at"}, {"price", "market_cap", "total_volume"}),
        daily=True,
        checks_splits=True,
    ),
    Vendor(
        "Compustat",
        signs=({"prccd", "ajexdi"}, {"prccm", "ajexm"}),
        adjusted_for="nothing",
        checks_splits=True,
    ),
    Vendor("tushare", signs=({"ts_code"}, {"adj_factor", "close"}, {"trade_date", "pre_close"})),
    Vendor("NetEase", signs=({"股票代码", "收盘价", "前收盘"},), signed_prices=True),
    Vendor(
        "Shiller",
        signs=(
            {"p", "d", "e", "cpi"},
            *({*each, "dividend", "earnings"} for each in product(_INDEX, _INFLATION)),
        ),
        renamed={plain(name): "price" for name in (*_INDEX, "p")}
        | {"dividend": "dividend", "d": "dividend"},
        note="Shiller's price is a month's average, which no one could trade at. Averages make "
        "trends look steadier than they were.",
        adjusted_for="nothing",
        yearly_dividends=True,
    ),
    Vendor("sansregret prices", signs=({"adjusted_for"},), checks_splits=True),
)


def recognise(table: Table) -> tuple[Vendor, Table]:
    """The vendor of a table, or else `Vendor()`, and the table with its quirks undone."""
    frame, headings = table.frame, {f"heading {name.casefold()}" for name in table.level_names}
    headings |= {name.casefold() for label in frame.columns for name in levels_of(label)}
    first_row = "" if any(frame.columns) else ";".join(frame.iloc[0].dropna().astype(str))
    for vendor in VENDORS:
        if vendor.first_row and re.fullmatch(vendor.first_row, first_row):
            frame = frame.iloc[:, : len(vendor.headings)].set_axis(vendor.headings, axis="columns")
            return vendor, replace(table, frame=frame)
        if any(sign <= headings for sign in vendor.signs):
            return vendor, replace(table, frame=_without_quirks(frame, vendor))
    return Vendor(), table


def _without_quirks(frame: pd.DataFrame, vendor: Vendor) -> pd.DataFrame:
    names = [plain(levels_of(label)[-1]) for label in frame.columns]
    if vendor.renamed:
        own = {new: names.index(old) for old, new in vendor.renamed.items() if old in names}
        dates = {name: names.index(name) for name in names if name in DATE_NAMES}
        own = (dates or ({} if 0 in own.values() else {"date": 0})) | own
        return frame.iloc[:, list(own.values())].set_axis(list(own), axis="columns")
    frame = frame.copy(deep=False)
    for position, name in enumerate(names):
        if name in vendor.coded:
            cells = frame.iloc[:, position]
            frame.isetitem(position, cells.mask(matches(tidy(cells_of(cells)), _CODES)).array)
    return frame
