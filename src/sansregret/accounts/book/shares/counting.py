"""How many shares an account held at any moment: its rows added up, with each split once."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from sansregret.accounts.book.rows import changed, closes_of, rows_like, with_rows
from sansregret.accounts.schema import of_kind
from sansregret.accounts.valuing.securities import with_exports_name
from sansregret.accounts.valuing.valuation import Valuation
from sansregret.arrays import Floats, Integers, run_down
from sansregret.market import Market

# The order within a day. A Saturday's sale is of old shares, though it shares a close with
# Monday's split.
OPENING, SPLIT, TRADING = range(3)
HOLDING = ["owner", "column"]
"""The columns that name one asset in one account."""
EVENT = [*HOLDING, "date"]
_FIRST_DAY, _N_MOMENTS, _N_COLUMNS = np.datetime64("1600-01-01"), 2**21, 2**20


@dataclass(frozen=True, eq=False)
class ShareCount:
    """A split that an account's rows tell of adds their shares. Any other multiplies its own.

    The methods take a table with the columns `owner`, `column` and `date`.
    """

    rows: pd.DataFrame
    valuation: Valuation
    splits: pd.DataFrame
    """Each split's `column`, `close`, `date`, `ratio` of new shares to old, and whether the
    prices `listed` it."""

    def adding(self, *more: pd.DataFrame) -> Self:
        return replace(self, rows=with_rows(self.rows, *more)) if any(map(len, more)) else self

    def changing(self, labels: Any, **cells: Any) -> Self:
        return replace(self, rows=changed(self.rows, labels, **cells)) if len(labels) else self

    def priced_by(self, market: Market) -> Self:
        return replace(self, valuation=replace(self.valuation, market=market))

    def name(self, event: Any) -> str:
        """The asset in an event's `column`, and in brackets what the export calls it."""
        own = self.rows.iloc[np.flatnonzero(self.rows["column"] == event["column"])[:1]]
        return with_exports_name(self.valuation.market.assets[int(event["column"])], own)

    def held(self, at: pd.DataFrame, until: int = TRADING) -> Floats:
        """At the end of each day, or with `until=OPENING` before its split."""
        keys = _keys(at, until)
        return self._first_shares.at(keys) * self._growth.at(keys)

    def holdings_before(self, owner: int, date: Any) -> Floats:
        """One account's shares of every asset, as that day begins."""
        columns = range(self.valuation.market.n_assets)
        return self.held(pd.DataFrame({"owner": owner, "column": columns, "date": date}), OPENING)

    def growth(self, at: pd.DataFrame, until: int = TRADING) -> Floats:
        """What one share has become by then, through the splits that no row tells of."""
        return self._growth.at(_keys(at, until))

    @cached_property
    def rounding(self) -> Floats:
        """Brokers round fractions, so each asset's count can be off by this much: 1 in money."""
        return np.asarray(np.fmin(0.01, 1 / np.maximum(self.valuation.quotes[-1], 1e-9)))

    def rounding_at(self, at: pd.DataFrame) -> Floats:
        """It is less before a split, which multiplies what a count is off by."""
        splits = self.splits.assign(owner=0)
        growth = _Running(_keys(splits, SPLIT), splits["ratio"].clip(lower=1), 1.0)
        own = at[["column", "date"]].assign(owner=0)
        then, in_the_end = (growth.at(_keys(own, phase)) for phase in (TRADING, _N_MOMENTS))
        return np.asarray(self.rounding[at["column"]] * then / in_the_end)

    @cached_property
    def moves(self) -> pd.DataFrame:
        """The rows that move shares, with only the columns that counting needs."""
        columns = ["owner", "column", "date", "close", "kind", "shares", "opening"]
        return self.rows.loc[self.rows["shares"] != 0, columns]

    @cached_property
    def untold(self) -> pd.DataFrame:
        """Each split for each `owner` whose rows do not tell of it."""
        if self.splits.empty:
            return self.splits.assign(owner=0)
        owners = pd.DataFrame({"owner": self.rows["owner"].unique()})
        splits = self.splits.merge(owners, how="cross")
        told = _keys(self.rows.loc[of_kind(self.rows, "split"), ["owner", "column", "date"]], SPLIT)
        return splits[~np.isin(_keys(splits, SPLIT), told)]

    def with_all_splits_told(self) -> Self:
        """With a row for each split that the export leaves out."""
        if self.untold.empty:
            return self
        added = self.held(self.untold, OPENING) * (self.untold["ratio"] - 1)
        splits = self.untold.assign(shares=added)[added != 0]
        return self.adding(rows_like(splits, kind="split", shares=splits["shares"]))

    def by_close(self) -> Floats:
        """A row for each close, and a last one that counts the transactions after them too.

        Only the splits that rows tell of count here.
        """
        moves, quotes = self.moves, self.valuation.quotes
        shape = len(quotes) + 1, quotes.shape[1]
        cells = closes_of(moves) * shape[1] + moves["column"].to_numpy()
        changes = np.bincount(cells, moves["shares"], shape[0] * shape[1])
        shares = run_down(np.add, changes.astype(float, copy=False).reshape(shape))
        dust = np.fmin(1e-3, 0.02 / np.maximum(np.fmax.reduce(quotes, axis=0), 1e-9))
        np.copyto(shares, 0.0, where=(shares < dust) & (shares > -self.rounding))
        return shares

    def shares_at_their_closes(self, rows: pd.DataFrame) -> Floats:
        """Each row's shares, as new ones if a split lies between its day and its close."""
        shares = rows["shares"].to_numpy()
        if self.splits.empty:
            return shares
        growth = _Running(_keys(self.splits.assign(owner=0), SPLIT), self.splits["ratio"], 1.0)
        own = rows[["column", "date"]].assign(owner=0)
        days = self.valuation.days.take(closes_of(rows), mode="clip")
        then = growth.at(_keys(own, _phases(rows)))
        return np.asarray(shares * growth.at(_keys(own.assign(date=days), TRADING)) / then)

    @cached_property
    def _growth(self) -> "_Running":
        return _Running(_keys(self.untold, SPLIT), self.untold["ratio"], 1.0)

    @cached_property
    def _first_shares(self) -> "_Running":
        """Sums are taken in shares as they were before any split."""
        keys = _keys(self.moves, _phases(self.moves))
        return _Running(keys, self.moves["shares"] / self._growth.at(keys), 0.0)


class _Running:
    """For each account and asset, its values' sum so far, or from a `start` of 1 their product."""

    def __init__(self, keys: Integers, values: Any, start: float) -> None:
        order = keys.argsort(kind="stable")
        self._keys, self._start = keys[order], start
        groups = pd.Series(np.asarray(values, float)[order]).groupby(self._keys // _N_MOMENTS)
        self._totals = (groups.cumprod() if start else groups.cumsum()).to_numpy()

    def at(self, keys: Integers) -> Floats:
        if not len(self._keys):
            return np.full(len(keys), self._start)
        last = np.searchsorted(self._keys, keys, side="right") - 1
        found = (last >= 0) & (self._keys[last] // _N_MOMENTS == keys // _N_MOMENTS)
        return np.where(found, self._totals[last], self._start)


def _keys(at: pd.DataFrame, phases: Any) -> Integers:
    """One number for each row, which sorts by account, asset and moment."""
    days = (at["date"].to_numpy("datetime64[D]") - _FIRST_DAY).astype(np.int64)
    holdings = at["owner"].to_numpy(np.int64) * _N_COLUMNS + at["column"].to_numpy(np.int64) + 1
    return np.asarray(holdings * _N_MOMENTS + np.clip(3 * days + phases, 0, _N_MOMENTS - 1))


def _phases(rows: pd.DataFrame) -> Integers:
    return np.select([rows["opening"], of_kind(rows, "split")], [OPENING, SPLIT], TRADING)
