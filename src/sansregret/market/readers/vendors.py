"""What is particular to each vendor's files. To add a vendor, add an entry to `VENDORS`."""

import re
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from sansregret.tables import plain
from sansregret.tables.cells import spelled_out
from sansregret.tables.grid import Grid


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
    parts = (label if isinstance(label, tuple) else (label,) for label in grid.labels)
    headings = {part.casefold() for label in parts for part in label}
    headings |= {f"heading {name.casefold()}" for name in grid.level_names}
    for vendor in VENDORS:
        if any(sign <= headings for sign in vendor.signs):
            return vendor, _without_codes(grid, vendor)
    return Vendor(), grid


def _without_codes(grid: Grid, vendor: Vendor) -> Grid:
    columns = list(grid.columns)
    for position, label in enumerate((grid.labels or [])[: len(columns)]):
        if plain(label) in vendor.coded:
            cells = spelled_out(columns[position])
            coded = pc.match_substring_regex(cells.cast(pa.string()), vendor.codes)
            columns[position] = pc.if_else(coded, None, cells)
    return replace(grid, columns=columns)
