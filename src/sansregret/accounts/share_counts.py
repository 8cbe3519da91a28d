"""How many shares an account held at each close: its rows added up, with each split once."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sansregret.accounts.missing_rows import BEGINS_MIDWAY
from sansregret.accounts.schema import place
from sansregret.accounts.valuation import NEAR, Valuation
from sansregret.arrays import Floats, Integers, run_down
from sansregret.display import show_date
from sansregret.errors import InputError
from sansregret.market import Market

_LARGE_SPLIT = np.log(1.2)  # a smaller one cannot be told from a day's move


class Counted(NamedTuple):
    opening: Floats
    """The shares held before the first transaction."""
    shares: Floats
    """A row for each close, and a last one that counts the transactions after them too."""


class _ToldSplit(NamedTuple):
    """The rows of one account that tell of one split."""

    rows: Integers
    column: int
    close: int
    day: np.datetime64
    added: float
    place: str


class ShareCounter:
    """Counts one account at a time. Its rows have a `close` and the market's `column`.

    `splits` has the new shares for each old one at every close, whoever tells of them.
    """

    def __init__(self, valuation: Valuation) -> None:
        market = self._market = valuation.market
        self._days, self._quotes = valuation.days, valuation.quotes
        self._learnt: list[tuple[int, int]] = []
        # Until there is a split, the ones take no memory.
        self.splits = np.broadcast_to(1.0, (market.n_periods + 2, market.n_assets))
        if market.splits is not None:
            self._set_splits(slice(1, -1), market.splits[1:])
        elif market.adjusted:
            with np.errstate(all="ignore"):
                implied = market.relatives * self._quotes[:-1] / self._quotes[1:]
                large = np.isfinite(np.log(implied)) & (abs(np.log(implied)) > _LARGE_SPLIT)
            periods, columns = np.nonzero(large)
            self._set_splits((periods + 1, columns), [float(_simple(r)) for r in implied[large]])

    def learn_splits(self, rows: pd.DataFrame, stated: pd.DataFrame) -> None:
        """Take in the splits of which the rows tell, and which the prices show only as a jump."""
        unknown = [told for told in _told_splits(rows) if self._priced_close(told) is None]
        unknown = [told for told in unknown if 0 < told.close <= self._market.n_periods]
        shares = self._add_up(rows, stated).shares if unknown else np.empty(0)
        for told in unknown:
            before = shares[told.close - 1, told.column]
            if not (before > 0 and before + told.added > 0):
                raise InputError(
                    f"{told.place}: a split changes the shares of "
                    f"{self._market.assets[told.column]} by {told.added:g}, but {before:g} are "
                    f"held. {BEGINS_MIDWAY}"
                )
            self._learn_split(told, before)

    def market_with_splits(self) -> Market:
        """The market in which the splits that were learnt are no loss and no gain."""
        market = self._market
        if not self._learnt or market.adjusted:
            return market
        relatives = market.relatives.copy()
        for close, column in self._learnt:
            relatives[close - 1, column] *= self.splits[close, column]
        # The market's notes must no longer suspect these jumps.
        learnt = {(close, market.assets[column]) for close, column in self._learnt}
        others = [jump for jump in market.jumps if (jump.close, jump.asset) not in learnt]
        return replace(
            market, relatives=relatives, splits=self.splits[:-1], **market._telling_of(others)
        )

    def count(self, rows: pd.DataFrame, stated: pd.DataFrame) -> Counted:
        """`stated` has positions at some closes, from which the count is rolled back."""
        counted = self._add_up(rows, stated)
        self._check_splits(rows, counted.shares)
        self._check_long(rows, stated, counted)
        for _, positions in stated.groupby(["close", "beside"]):
            close = int(positions["close"].iloc[0])
            self._check_agreement(positions, counted.shares[close], close)
        return counted

    def _set_splits(self, where: Any, ratios: Any) -> None:
        if np.any(np.not_equal(ratios, 1)):
            self.splits = np.require(self.splits, requirements=("C", "W"))
            self.splits[where] = ratios

    def _add_up(self, rows: pd.DataFrame, stated: pd.DataFrame) -> Counted:
        """A split that the rows tell of adds their shares. Any other multiplies what is held."""
        closes, columns = rows["close"].to_numpy(copy=True), rows["column"].to_numpy()
        splitting = np.flatnonzero((self.splits != 1).any(axis=0))
        untold = self.splits[:, splitting]
        for told in _told_splits(rows):
            if (close := self._priced_close(told)) is not None:
                closes[told.rows], untold[close, splitting == told.column] = close, 1.0
        self._drop_spin_offs(untold, rows)
        growth, shape = np.cumprod(untold, axis=0), self.splits.shape
        cells = (closes * shape[1] + columns)[columns >= 0]
        changes = np.bincount(cells, rows["shares"].to_numpy()[columns >= 0], self.splits.size)
        shares = changes.astype(float, copy=False).reshape(shape)
        # Sums are taken in shares of the first close, before any split.
        shares[:, splitting] /= growth
        run_down(np.add, shares)
        opening = np.zeros(shape[1])
        if len(stated):
            first = stated.sort_values(["close", "beside"])
            close, beside = first["close"].iloc[0], first["beside"].iloc[0]
            first = first[(first["close"] == close) & (first["beside"] == beside)]
            grown = np.ones(shape[1])
            grown[splitting] = growth[close]
            opening = self._gaps(first, shares[close] * grown, close) / grown
            shares += opening
        shares[:, splitting] *= growth
        # Brokers round fractions of shares, so selling them all can leave dust.
        dust = np.minimum(1e-3, 0.02 / np.fmax(np.fmax.reduce(self._quotes, axis=0), 1e-9))
        np.copyto(shares, 0.0, where=(shares < dust) & (shares > -dust))
        return Counted(opening, shares)

    def _drop_spin_offs(self, splits: Floats, rows: pd.DataFrame) -> None:
        """Some price files pass a spin-off off as a split of its parent, by an odd ratio."""
        received = rows[(rows["kind"] == "merger") & (rows["shares"] > 0)]
        for day, close in zip(received["date"].to_numpy(), received["close"], strict=True):
            window = self._window(day, close)
            for k, column in np.argwhere(splits[window] > 1):
                ratio = splits[window[k], column]
                if abs(_simple(ratio) / ratio - 1) > 1e-4:
                    splits[window[k], column] = 1.0

    def _gaps(self, positions: pd.DataFrame, shares: Floats, close: int) -> Floats:
        """By how many shares the positions exceed the count, but for rounding."""
        columns = positions["column"].to_numpy()
        listed = columns >= 0
        stated = np.bincount(columns[listed], positions["shares"].to_numpy()[listed], len(shares))
        quotes = np.nan_to_num(self._quotes[min(close, len(self._quotes) - 1)], nan=1.0)
        share = 0.02 if positions["estimated"].any() else 1e-5
        rounding = np.maximum(share * abs(shares), np.minimum(0.01, 1 / np.maximum(quotes, 1e-9)))
        return np.where(abs(stated - shares) > rounding, stated - shares, 0.0)

    def _window(self, day: np.datetime64, close: int) -> Integers:
        """The closes, but the first, at which the prices may show an event of this day."""
        first, last = np.searchsorted(self._days, np.array([day - NEAR, day + NEAR]))
        return np.arange(max(min(first, close), 1), min(max(last, close) + 1, len(self._days)))

    def _priced_close(self, told: _ToldSplit) -> int | None:
        window = self._window(told.day, told.close)
        found = window[self.splits[window, told.column] != 1]
        return int(found[abs(found - told.close).argmin()]) if len(found) else None

    def _learn_split(self, told: _ToldSplit, before: float) -> None:
        ratio, window = 1 + told.added / before, self._window(told.day, told.close)
        quotes = self._quotes[:, told.column]
        with np.errstate(divide="ignore", invalid="ignore"):
            moves = np.nan_to_num(quotes[window] / quotes[window - 1], nan=1)
            misfits = abs(np.log(moves * ratio))
        close, move = int(window[misfits.argmin()]), moves[misfits.argmin()]
        if abs(np.log(ratio)) < _LARGE_SPLIT:
            close = told.close
        elif misfits.min() > abs(np.log(ratio)) / 2:
            raise InputError(
                f"{told.place}: {self._market.assets[told.column]} splits {ratio:.4g} for 1, but "
                f"its price in {self._market.name} makes no such jump. The prices may be adjusted "
                "for splits: give closes as they were quoted, or add a column of splits."
            )
        elif move > 1.5 and not np.isclose(1 / ratio, round(1 / ratio)):
            # In a reverse split, the fraction of a share may have been paid in cash.
            ratio = 1 / round(move) if abs(1 / round(move) - ratio) * before < 1 else ratio
        self._set_splits((close, told.column), ratio)
        self._learnt.append((close, told.column))

    def _check_long(self, rows: pd.DataFrame, stated: pd.DataFrame, counted: Counted) -> None:
        if counted.shares.min() >= 0 and counted.opening.min() >= 0:
            return
        if len(stated):
            column = int(np.minimum(counted.shares.min(axis=0), counted.opening).argmin())
            lacking = -min(counted.shares[:, column].min(), counted.opening[column])
            raise InputError(
                f"{stated['source'].iloc[0]}: the positions do not agree with the transactions, by "
                f"which {lacking:g} more shares of {self._market.assets[column]} should be held. "
                "Export both on the same day, with every transaction up to then."
            )
        close, column = np.argwhere(counted.shares < 0)[0]
        own = rows[(rows["column"] == column) & (rows["shares"] < 0)]
        row = own[own["close"] == own["close"].iloc[abs(own["close"] - close).argmin()]].iloc[-1]
        unseen = " If it split after the prices end, add later prices." * bool(
            close == len(self._days)
        )
        raise InputError(
            f"{place(row)}: {-row['shares']:g} shares of {row['asset']} leave the account, but "
            f"{-counted.shares[close, column]:g} of them were never bought. {BEGINS_MIDWAY} "
            f"Short sales cannot be audited.{unseen}"
        )

    def _check_splits(self, rows: pd.DataFrame, shares: Floats) -> None:
        splits: dict[tuple[int, int], list[_ToldSplit]] = {}
        for told in _told_splits(rows):
            if (close := self._priced_close(told)) is not None:
                splits.setdefault((close, told.column), []).append(told)
        for (close, column), parts in splits.items():
            before, ratio = shares[close - 1, column], self.splits[close, column]
            added, due = sum(told.added for told in parts), before * (ratio - 1)
            if before >= 0 and abs(due - added) > len(parts) + 0.005 * before * ratio:
                raise InputError(
                    f"{parts[0].place}: by the prices {self._market.assets[column]} splits "
                    f"{ratio:.4g} for 1, which changes the {before:g} shares held by {due:g}, not "
                    f"by {added:g}. The row must give the shares added. {BEGINS_MIDWAY}"
                )

    def _check_agreement(self, positions: pd.DataFrame, shares: Floats, close: int) -> None:
        if (gaps := self._gaps(positions, shares, close)).any():
            column, date = int((gaps != 0).argmax()), positions["date"].iloc[0]
            when = "" if pd.isna(date) else f" of {show_date(date)}"
            raise InputError(
                f"{positions['source'].iloc[0]}: the positions{when} "
                f"have {shares[column] + gaps[column]:g} shares of {self._market.assets[column]}, "
                f"which does not agree with the {shares[column]:g} that follow from the other "
                "positions and the transactions. Look for transactions that are missing."
            )


def _told_splits(rows: pd.DataFrame) -> Iterator[_ToldSplit]:
    positions = np.flatnonzero(rows["kind"] == "split")
    if not len(positions):
        return
    splits = rows.iloc[positions]
    labels, shares = list(splits.itertuples()), splits["shares"].to_numpy()
    keys = zip(splits["column"], splits["close"], splits["date"].to_numpy(), strict=True)
    members: dict[tuple[int, int, np.datetime64], list[int]] = {}
    for k, key in enumerate(keys):
        members.setdefault(key, []).append(k)
    for key, own in members.items():
        yield _ToldSplit(positions[own], *key, shares[own].sum(), place(labels[own[0]]))


def _simple(ratio: float) -> Fraction:
    """The nearest ratio of the kind that companies choose, such as 3 for 2 or 1 for 15."""
    return Fraction(ratio).limit_denominator(20) if ratio > 1 else 1 / _simple(1 / ratio + 1e-12)
