"""A table of dated weights, from any tool, as a strategy."""

from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from sansregret.arrays import Floats, Integers
from sansregret.display import show_count, show_date, show_some
from sansregret.engine import Period, Replay
from sansregret.engine.context import Context, Timeline
from sansregret.engine.strategy import ListedRule
from sansregret.engine.wiring import DatedError, Wiring
from sansregret.errors import InputError
from sansregret.market import Market
from sansregret.market.absent import instants
from sansregret.market.alignment import rows_known_at
from sansregret.strategies.portfolios import (
    Decision,
    late_start,
    long_only,
    needs_cash,
    require_assets,
    wire_decisions,
)
from sansregret.tables import Names, Table, as_table, holds_dates, is_long, pivot, read_table

_HEADINGS = ("weight", "weights", "target weight", "target", "allocation")
_SOURCE = "The table of weights"
_LAYOUTS = (
    "Give it the date on which each portfolio was chosen: a column of dates beside a column for "
    "each asset, or the columns date, ticker and weight."
)
_FIRST_CLOSES = 32  # enough to show whether a Live has several closes a day


@dataclass(frozen=True, eq=False, repr=False)
class WeightTable(ListedRule):
    """Trades to each row at the first close on or after its date, and drifts in between."""

    name: str
    dates: "pd.Index[Any]"
    """In order. Without dates, the numbers of closes."""
    names: tuple[str, ...]
    rows: Floats
    uninvested: Floats
    """What each row leaves in cash."""
    remarks: tuple[str, ...]
    """The headings of columns of text, which are passed over unless one names an asset."""
    minds_fees = False
    _orders_wait = True

    @classmethod
    def read(cls, data: Any) -> Self:
        """From a file, a `Table` or a frame: wide, or with a row for each date and asset."""
        if isinstance(data, str | PathLike):
            data = read_table(data)
        name = Path(data.source).name if isinstance(data, Table) else "weights"
        table = as_table(data, source=_SOURCE)
        if table.dates is None and table.text_columns:
            raise InputError(f"{table.source} has no dates. {_LAYOUTS}")
        suspects = table.frame.columns if is_long(table) else table.text_columns
        if others := [name for name in suspects if holds_dates(table.frame[name])]:
            raise InputError(
                f"{table.source} has dates in {table.frame.index.name} and in {show_some(others)}. "
                "Keep only the date from which each portfolio could be held."
            )
        table = pivot(table, _HEADINGS) if is_long(table) else table
        weights, dates = _fractions(table), table.frame.index
        blank = np.isnan(weights)
        given = np.flatnonzero(~blank.all(axis=1))
        if not len(given):
            raise InputError(f"{table.source} has no weights. Give a column for each asset.")
        if len(given) < len(dates) or not dates.is_monotonic_increasing:
            given = given[dates[given].argsort(kind="stable")]
            weights, blank, dates = weights[given], blank[given], dates[given]
        if dates.has_duplicates:
            row = given[dates.duplicated().argmax()]
            twice = _when(table.frame.index[row])
            raise InputError(f"{table.place(row)}: there are two rows for {twice}. Keep one.")
        weights[blank] = 0.0
        names = tuple(map(str, table.numeric_columns))

        def place(row: int) -> str:
            line = "" if table.lines is None else f", {table.row_name(given[row])}"
            return f"{table.source}{line}, {_when(dates[row])}"

        remarks = tuple(map(str, table.text_columns))
        return cls(name, dates, names, *long_only(weights, names, place), remarks)

    def to_data(self) -> dict[str, Any]:
        """As plain data, so that a saved Live holds no code."""
        dates, zone = self.dates.tolist(), None
        if isinstance(self.dates, pd.DatetimeIndex):
            dates, zone = instants(self.dates).astype(str).tolist(), self.dates.tz
        return {
            "name": self.name,
            "dates": dates,
            "time_zone": zone and str(zone),
            "names": list(self.names),
            "rows": self.rows.tolist(),
            "uninvested": self.uninvested.tolist(),
            "remarks": list(self.remarks),
        }

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        dates, zone = pd.Index(data["dates"]), data["time_zone"]
        if dates.dtype.kind != "i":
            dates = pd.DatetimeIndex(dates, tz="UTC").tz_convert(zone)
        arrays = np.array(data["rows"], float), np.array(data["uninvested"], float)
        return cls(data["name"], dates, tuple(data["names"]), *arrays, tuple(data["remarks"]))

    def __str__(self) -> str:
        return self.name

    def _wire(self, context: Context, period: Period) -> Wiring:
        require_assets(context)
        market = context.timeline
        if market.cash is None:
            self._require_invested(market)
        if not isinstance(market, Market):
            return wire_decisions(partial(self._decide_live, market), context, period)
        # The account that opens after a warm-up buys the row that is then in force.
        first = int(context.close.number[0])
        closes, rows = self._orders(market, first, max(first, context.close.reopening))
        return Replay(self._portfolios(rows, market), closes)._wire(context, period)

    def _notes(self, market: Market) -> tuple[str, ...]:
        if not market.n_periods:  # a Live that has only just opened
            return ()
        closes, rows = self._orders(market)
        notes, buying = [], np.flatnonzero((rows >= 0) & (self.uninvested[rows] < 1))
        if rows[-1] < 0:
            start = _when(self.dates[0])
            notes.append(f"{self} begins on {start}, after the last close, so it buys nothing.")
        elif len(buying) and buying[0] > 0:
            notes.append(late_start(str(self), market.index[closes[buying[0]]]))
        if 0 <= rows[-1] < len(self.dates) - 1:
            unused = _when(self.dates[rows[-1] + 1])
            notes.append(f"The rows of {self} from {unused} on come after the last close.")
        if not market.complete:
            unlisted = (self._portfolios(rows, market) > 0) & ~market.listed[closes]
            if len(dated := np.flatnonzero(unlisted.any(axis=1))):
                assets = show_some(market.columns[np.flatnonzero(unlisted.any(axis=0))])
                notes.append(
                    f"In {show_count(len(dated), 'row')} of {self}, the first of "
                    f"{_when(self.dates[rows[dated[0]]])}, some weight is on assets that the "
                    f"market does not have at that close ({assets}). It goes to the row's other "
                    "assets, in proportion."
                )
        return tuple(notes)

    def _orders(self, market: Market, *openings: int) -> tuple[Integers, Integers]:
        """The closes at which an account opens or a row comes into force, and the row at each."""
        rows = self._rows_at(market.index)
        due = np.append(True, rows[1:] != rows[:-1])
        due[list(openings)] = True
        return np.flatnonzero(due), rows[due]

    def _decide_live(self, market: Timeline, number: int, opening: bool) -> Decision:
        dates = market.index
        if isinstance(dates, range) and not number and isinstance(self.dates, pd.DatetimeIndex):
            return Decision(None, 1)  # the first close has not been observed yet
        earlier = sorted({*range(min(number, _FIRST_CLOSES)), max(number - 1, 0), number})
        closes = pd.Index([dates[close] for close in earlier])
        rows = self._rows_at(closes)
        if (
            number
            and isinstance(closes, pd.DatetimeIndex)
            and closes[-1].date() == closes[-2].date()
        ):
            self._require_none_used_early(closes[:-1], rows[:-1])
        if not opening and rows[-1] == rows[-2]:
            return Decision(None, number + 1)
        return Decision(self._portfolios(rows[-1:], market)[0], number + 1)

    def _require_none_used_early(self, closes: pd.DatetimeIndex, rows: Integers) -> None:
        """Until its second close on one day, a Live takes each close for the end of its day."""
        used = self._rows_at(closes)
        if len(early := used[used != rows]):
            raise DatedError(
                f"This Live turns out to have several closes a day, so it used the row of "
                f"{_when(self.dates[early[0]])} in {self} before that day was over. Start a new "
                "Live, with the time of day at which each row is known, or with that row dated "
                "the day before."
            )

    def _rows_at(self, closes: "pd.Index[Any]") -> Integers:
        """The row in force at each close, or -1 before the first."""
        if isinstance(self.dates, pd.DatetimeIndex) and isinstance(closes, pd.DatetimeIndex):
            return rows_known_at(self.dates, closes, _SOURCE)
        if isinstance(self.dates, pd.DatetimeIndex):
            raise DatedError(f"{self} has dates and the market has none. Number its rows by close.")
        if isinstance(closes, pd.DatetimeIndex):
            raise DatedError(f"{self} has no dates. {_LAYOUTS}")
        return np.searchsorted(self.dates, closes, side="right") - 1

    def _portfolios(self, rows: Integers, market: Timeline) -> Floats:
        """These rows over the market's columns. Row -1 is all cash, or with no cash nothing."""
        before = rows < 0
        every_row = len(rows) == len(self.rows) and (rows == np.arange(len(rows))).all()
        weights, uninvested = (self.rows if every_row else self.rows[rows]), self.uninvested[rows]
        if self.names == market.assets and not (before.any() or uninvested.any()):
            return weights
        if before.any():
            weights[before], uninvested[before] = 0.0, 1.0
        columns = self._columns(market, weights, rows)
        portfolios = np.zeros((len(rows), len(market.assets)))
        portfolios[:, columns[columns >= 0]] = weights[:, columns >= 0]
        uninvested += weights[:, columns < 0].sum(axis=1)
        if market.cash is not None:
            portfolios[:, market.assets.index(market.cash)] += uninvested
        return portfolios

    def _require_invested(self, market: Timeline) -> None:
        """Every row counts, so that where the market ends does not decide whether it has cash.

        Rows of zeros before the first purchase only put it off, so they need none.
        """
        uninvested = self.uninvested
        if "cash" not in map(str.casefold, market.assets):
            is_cash = [name.casefold() == "cash" for name in self.names]
            uninvested = uninvested + self.rows[:, is_cash].sum(axis=1)
        has_begun = np.logical_or.accumulate(self.uninvested < 1)
        if len(short := np.flatnonzero((uninvested > 0) & has_begun)):
            raise needs_cash(f"The weights of {_when(self.dates[short[0]])}", uninvested[short[0]])

    def _columns(self, market: Timeline, weights: Floats, rows: Integers) -> Integers:
        """The market's column for each name, or -1 for "cash" and for one with no weight."""
        known = Names(market.assets, "asset", "the market")
        aliases = getattr(market, "identifiers", {})
        columns = np.array([known.get(aliases.get(name, name), -1) for name in self.names])
        for heading in self.remarks:
            if known.get(heading, -1) >= 0:
                raise DatedError(f"{self} has text under {heading}. Write its weights as numbers.")
        for unknown in np.flatnonzero(columns < 0):
            name, used = self.names[unknown], weights[:, unknown] > 0
            if used.any() and name.casefold() != "cash":
                try:
                    known.find(name)
                except InputError as error:
                    when = _when(self.dates[rows[used.argmax()]])
                    raise DatedError(f"The row of {when} in {self} names {name}. {error}") from None
        repeated = pd.Index(columns).duplicated(keep=False) & (columns >= 0)
        if repeated.any():
            twins = [name for name, twice in zip(self.names, repeated, strict=True) if twice]
            raise DatedError(f"{self} names one asset twice, as {show_some(twins)}. Keep one.")
        return columns


def _fractions(table: Table) -> Floats:
    """The table's numbers, in which 25% is 0.25."""
    weights = table.numbers()
    in_percent = [column in table.percent for column in table.numeric_columns]
    if any(in_percent):
        weights[:, in_percent] /= 100
    elif "%" in (table.value_column or "") and np.nansum(weights, axis=1).max() > 2:
        weights /= 100
    return weights


def _when(label: object) -> str:
    return show_date(label) if isinstance(label, pd.Timestamp) else f"close {label}"
