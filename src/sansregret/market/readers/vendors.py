"""What is particular to each vendor's files. To add a vendor, add an entry to `VENDORS`."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import pyarrow as pa

from sansregret.market.actions import AdjustedFor
from sansregret.tables import plain
from sansregret.tables.cells import matches, only_where, spelled_out
from sansregret.tables.grid import Grid
from sansregret.tables.heading import Label, levels_of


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
    """The only columns to read beside the first, each with the heading that it stands for."""
    note: str = ""
    """What every user of these files should know."""
    daily: bool = False
    """A row stands for its day, though a few are stamped with another time than midnight."""
    adjusted_for: AdjustedFor | None = None
    """What a close allows for, if that is always the same."""
    checks_splits: bool = False
    """No split goes unlisted, so a large move is a real one."""
    dividends_a_year: int = 1
    """If a row's dividend is a yearly rate, the number of rows that share it."""
    adjusts_closes: bool = False
    """A close is adjusted for splits, and for dividends too unless an adjusted close is given."""
    identity: str | None = None
    """The column that tells assets apart, where tickers change."""
    signed_prices: bool = False
    """A minus sign only marks a price as the midpoint of bid and ask, and 0 stands for none."""
    returns: tuple[str, ...] = ()
    """The column of total returns, which is preferred to the ratio of prices."""
    final_returns: tuple[str, ...] = ()
    """The column of what a delisting paid, which comes on top of that row's return."""
    share_factors: tuple[str, ...] = ()
    """The column of the product of all later splits."""
    return_factors: tuple[str, ...] = ()
    """The column that a close is multiplied by to allow for all else that a holder received."""
    previous_closes: tuple[str, ...] = ()
    """The column of the close before, as the exchange restates it on an ex-date."""
    coded: tuple[str, ...] = ()
    """The columns in which the cells that match `codes` are missing values."""
    codes: str = ""


VENDORS = (
    Vendor(
        "CRSP",
        signs=({"permno"}, {"prc", "ret"}, {"dlret"}),
        identity="permno",
        signed_prices=True,
        returns=("ret", "dlyret", "mthret"),
        final_returns=("dlret",),
        share_factors=("cfacpr", "dlycumfacpr"),
        coded=("ret", "retx", "dlret", "dlretx", "dlyret", "mthret", "vol"),
        codes=r"^\s*(\.?[A-Z]|-(44|55|66|77|88|99)(\.0*)?)\s*$",
    ),
    Vendor(
        "Yahoo Finance",
        signs=({"heading price", "heading ticker"}, {"dividends", "stock splits"}),
        adjusts_closes=True,
    ),
    Vendor(
        "Binance",
        signs=({"open_time", "close_time", "taker_buy_volume"},),
        first_row=r"1[\d.,\sE+]{10,22}(;[^;]+){5};1[\d.,\sE+]{10,22}(;[^;]+){5};?",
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
        share_factors=("ajexdi", "ajexm"),
        return_factors=("trfd", "trfm"),
    ),
    Vendor(
        "tushare",
        signs=(
            {"ts_code"},
            {"adj_factor", "close"},
            {"adj factor", "close"},
            {"adjfactor", "close"},
        ),
        return_factors=("adjfactor",),
        previous_closes=("preclose",),
    ),
    Vendor(
        "Shiller",
        signs=({"p", "d", "e", "cpi"}, {"sp500", "dividend", "earnings", "consumer price index"}),
        renamed={"p": "price", "d": "dividend", "sp500": "price", "dividend": "dividend"},
        note="Shiller's price is a month's average, which no one could trade at. Averages make "
        "trends look steadier than they were.",
        adjusted_for="nothing",
        dividends_a_year=12,
    ),
    Vendor("sansregret prices", signs=({"adjusted_for"},), checks_splits=True),
)


def recognise(grid: Grid) -> tuple[Vendor, Grid]:
    """The vendor of a table, or else `Vendor()`, and the table without that vendor's codes."""
    if grid.labels is None:
        row = ";".join(
            (cells[:1].cast(pa.string())[0].as_py() or "").strip() for cells in grid.columns
        )
        for vendor in VENDORS:
            if vendor.first_row and re.fullmatch(vendor.first_row, row):
                columns = grid.columns[: len(vendor.headings)]
                return vendor, replace(grid, labels=list(vendor.headings), columns=columns)
        return Vendor(), grid
    vendor = vendor_of(grid.labels, grid.level_names) or Vendor()
    return vendor, _renamed(_without_codes(grid, vendor), vendor)


def vendor_of(labels: Iterable[Label], level_names: Iterable[str]) -> Vendor | None:
    """The vendor whose signs are among these headings."""
    headings = {name.casefold() for label in labels for name in levels_of(label)}
    headings |= {f"heading {name.casefold()}" for name in level_names}
    return next((each for each in VENDORS if any(sign <= headings for sign in each.signs)), None)


def _renamed(grid: Grid, vendor: Vendor) -> Grid:
    if not vendor.renamed:
        return grid
    kept = {"date": grid.columns[0]}
    for label, cells in zip(grid.padded_labels, grid.columns, strict=True):
        name = plain(levels_of(label)[-1])
        if name in vendor.renamed:
            kept.setdefault(vendor.renamed[name], cells)
    return replace(grid, labels=list(kept), columns=list(kept.values()))


def _without_codes(grid: Grid, vendor: Vendor) -> Grid:
    columns = list(grid.columns)
    for position, label in enumerate(grid.padded_labels):
        if plain(label) in vendor.coded:
            cells = spelled_out(columns[position])
            coded = matches(cells.cast(pa.string()), vendor.codes)
            columns[position] = only_where(~coded, cells)
    return replace(grid, columns=columns)
