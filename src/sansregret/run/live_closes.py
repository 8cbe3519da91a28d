"""The closes that a `Live` has been given, in tables with room for more."""

from collections.abc import Collection, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from sansregret.arrays import Floats, Integers, Mask
from sansregret.display import show_date
from sansregret.errors import InputError
from sansregret.market import Market
from sansregret.market.absent import (
    Moves,
    instants,
    is_listed,
    is_suspended,
    moves_of_prices,
    silences,
)
from sansregret.market.calendar import first_open_row
from sansregret.market.jumps import Jump, describe_jumps, find_jumps
from sansregret.market.members import among_members
from sansregret.run.live_actions import CLOSES_FOR_A_SPLIT, ask_about_splits, proceeds
from sansregret.run.live_features import encode_feature
from sansregret.run.live_inputs import Quotes

_OPTIONAL = "prices", "splits", "dividends", "priced", "exchange_listed"


class Row(NamedTuple):
    """One close, with an entry for each asset. NaN is no price, and no split that was stated."""

    prices: Floats
    splits: Floats
    dividends: Floats
    members: Mask | None
    has_actions: bool


@dataclass
class LiveCloses:
    """The engine's `Timeline`. Rows to come say that every asset has a price."""

    assets: tuple[str, ...]
    cash: str | None
    max_gap: int | None
    relatives: Floats
    tradable: Mask
    listed: Mask
    last_priced: Integers
    """For an asset that has no price at the latest close, the row of its last one."""
    periods: int = 0
    prices: Floats | None = None
    dates: list[pd.Timestamp] | None = None
    features: dict[str, Floats] = field(default_factory=dict)
    feature_labels: dict[str, list[str]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    splits: Floats | None = None
    """Like `dividends`, None until one is given. NaN where none was stated."""
    dividends: Floats | None = None
    members: frozenset[str] | None = None
    """The index's at the latest close, once any have been given."""
    priced: Mask | None = None
    """From then on, what had a price. `exchange_listed` is likewise, whoever is a member."""
    exchange_listed: Mask | None = None

    @classmethod
    def open(
        cls, assets: tuple[str, ...], cash: str | None, max_gap: int | None, tradable: Mask
    ) -> Self:
        """At its first close."""
        n, flags = len(assets), tradable[None]
        closes = cls(assets, cash, max_gap, np.ones((0, n)), flags, flags, np.zeros(n, np.int64))
        return closes.enlarged()

    @property
    def index(self) -> list[pd.Timestamp] | range:
        return range(len(self.tradable)) if self.dates is None else self.dates

    @property
    def is_full(self) -> bool:
        return self.periods == len(self.relatives)

    def reopened(
        self,
        date: pd.Timestamp,
        row: Row,
        newcomers: tuple[str, ...],
        features: Mapping[str, Any],
    ) -> Self:
        """The closes, begun again at this one."""
        closes = self.open(self.assets + newcomers, self.cash, self.max_gap, row.prices > 0)
        closes.dates, closes.prices = [date], np.full(closes.tradable.shape, np.nan)
        closes = closes.with_tables_for(row)
        closes._write_row(0, row, row.prices > 0, row.prices > 0)
        standing = {}
        if self.dates is not None:
            earlier = self.enlarged(newcomers)
            standing = {name: values[self.periods] for name, values in earlier.features.items()}
            closes.feature_labels = earlier.feature_labels
            closes.notes = (
                f"The account opened anew on {show_date(date)}, when the assets that rest on "
                "weekends first traded.",
            )
        closes.add_features(standing)
        encoded = standing | closes.encode(features)
        closes.add_features(encoded)
        closes.write_features(0, encoded)
        return closes

    def exchanges_first_open(self, date: pd.Timestamp, prices: Floats) -> bool:
        """Whether the closes so far were a weekend of coins alone, which a market leaves out."""
        assert self.dates is not None
        (was_priced, was_listed), rows = self._on_the_exchange, self.periods + 1
        priced = prices[: len(self.assets)] > 0
        if not (priced > was_listed[self.periods]).any():
            return False
        tradable = np.vstack([was_priced[:rows], priced])
        return first_open_row(pd.DatetimeIndex([*self.dates, date]), tradable, 0, rows + 1) == rows

    def arrange(self, quotes: Quotes) -> tuple[tuple[str, ...], Row]:
        """The names that are new, and the close as a row that ends with their entries."""
        prices = dict.fromkeys(self.assets, np.nan) | quotes.prices
        if self.cash is not None and np.isnan(prices[self.cash]):
            last = self.periods, self.assets.index(self.cash)
            prices[self.cash] = 1.0 if self.prices is None else self.prices[last]
        if unknown := (quotes.splits.keys() | quotes.dividends.keys()) - prices.keys():
            raise InputError(
                f"There is a split or a dividend for {min(unknown)}, which has never had a price. "
                "Check the name."
            )
        members = self.members if quotes.members is None else quotes.members
        row = Row(
            np.array([*prices.values()]),
            _in_order(quotes.splits, prices, np.nan),
            _in_order(quotes.dividends, prices, 0.0),
            None if members is None else np.array([a in members or a == self.cash for a in prices]),
            bool(quotes.splits or quotes.dividends),
        )
        return tuple(prices)[len(self.assets) :], row

    def with_tables_for(self, row: Row) -> Self:
        """With the tables that only splits, dividends or members need, if this close has any."""
        tables: dict[str, Any] = {}
        if self.splits is None and row.has_actions:
            tables["splits"] = np.full(self.tradable.shape, np.nan)
            tables["dividends"] = np.zeros(self.tradable.shape)
        if self.priced is None and row.members is not None:
            tables |= {"priced": self.tradable.copy(), "exchange_listed": self.listed.copy()}
        return replace(self, **tables) if tables else self

    def require_same(self, given: Row, features: Mapping[str, Any]) -> None:
        """Refuse the latest close again, unless it has the same values."""
        row, n, closes = self.periods, len(self.assets), self.with_tables_for(given)
        priced = np.pad(self._on_the_exchange[0][row], (0, len(given.prices) - n))
        tradable = priced if given.members is None else priced & given.members
        tables = closes.prices, closes.splits, closes.dividends, closes.tradable
        same = bool(np.isnan(given.prices[n:]).all()) and all(
            table is None or np.array_equal(table[row], values[:n], equal_nan=True)
            for table, values in zip(tables, (*given[:3], tradable), strict=True)
        )
        # On a copy, so that a refused label gets no code.
        encoded = replace(self, feature_labels=deepcopy(self.feature_labels)).encode(features)
        same &= all(
            name in self.features and np.array_equal(self.features[name][row], codes, True)
            for name, codes in encoded.items()
        )
        if not same:
            raise InputError(
                f"The close of {show_date(self.index[row])} was observed with other values, and "
                "has been traded on. To revise it, load an earlier state or start a new Live."
            )

    def enlarged(self, newcomers: tuple[str, ...] = ()) -> Self:
        """A copy with room for as many periods again, and with columns for unlisted newcomers."""
        assets, rows = self.assets + newcomers, self.periods + 1
        room = 2 * self.periods + 64

        def extend(table: Any, used: int, past: Any, future: Any) -> Any:
            if table is None:
                return None
            result = np.full((room + used - self.periods, len(assets))[: table.ndim], future)
            result[:used] = past
            result[(slice(used), slice(len(self.assets)))[: table.ndim]] = table[:used]
            return result

        return replace(
            self,
            assets=assets,
            relatives=extend(self.relatives, self.periods, 1.0, 1.0),
            tradable=extend(self.tradable, rows, False, True),
            listed=extend(self.listed, rows, False, True),
            last_priced=np.pad(self.last_priced, (0, len(newcomers))),
            prices=extend(self.prices, rows, np.nan, np.nan),
            splits=extend(self.splits, rows, np.nan, np.nan),
            dividends=extend(self.dividends, rows, 0.0, 0.0),
            priced=extend(self.priced, rows, False, True),
            exchange_listed=extend(self.exchange_listed, rows, False, True),
            dates=None if self.dates is None else self.dates.copy(),
            features={
                name: extend(values, rows, np.nan, np.nan) for name, values in self.features.items()
            },
            feature_labels={name: labels.copy() for name, labels in self.feature_labels.items()},
        )

    def relatives_to(self, row: Row) -> Floats:
        """From the last prices to this close's. It asks about a move that looks like a split."""
        assert self.prices is not None
        (priced, listed), n, now = self._on_the_exchange, len(self.assets), self.periods
        last = np.where(priced[now], now, self.last_priced)
        worth, shares = row.prices[:n], np.full(n, np.nan)
        if self.splits is not None or row.has_actions:
            shares, paid = proceeds(self._actions_since(last, row), n)
            worth = worth * np.nan_to_num(shares, nan=1.0) + paid
        moved, opening = listed[now] & ~np.isnan(worth), self.prices[last, np.arange(n)]
        with np.errstate(over="ignore"):
            relatives: Floats = np.divide(worth, opening, out=np.ones(n), where=moved)
        if not np.isfinite(relatives).all():
            raise InputError("A price has grown too much to compute with.")
        if relatives.min() < 0.75 or relatives.max() > 1.5:
            first = max(now - CLOSES_FOR_A_SPLIT, 0)
            history = np.vstack([self.relatives[first:now], relatives])
            traded = np.vstack([priced[first : now + 1], row.prices[:n] > 0])
            ask_about_splits(history, traded, shares, self.assets)
        return relatives

    def write_prices(
        self, date: pd.Timestamp, given: Row, relatives: Floats, volumes: Floats | None
    ) -> None:
        """The next close. The newcomers come after the assets that `relatives` covers."""
        assert self.dates is not None
        (was_priced, was_listed), row = self._on_the_exchange, self.periods + 1
        self.dates.append(date)
        self.relatives[row - 1, : len(relatives)] = relatives
        priced = given.prices > 0
        listed, absent = priced.copy(), np.flatnonzero(was_listed[row - 1] & ~priced)
        if len(absent):
            last = np.where(was_priced[row - 1, absent], row - 1, self.last_priced[absent])
            start = last.min()
            moments = instants(pd.DatetimeIndex(self.dates[start:]))
            silence = silences(np.array(row - start), last - start, moments, self.max_gap)
            listed[absent] = is_listed(False, True, given.prices[absent] == 0, *silence)
            self.last_priced[absent] = last
        if volumes is not None and volumes.ndim and (volumes == 0).any():
            had_volume = (self.features["volume"][:row] > 0).any(axis=0) & was_listed[row - 1]
            suspended = priced & is_suspended(self.relatives[row - 1], volumes, had_volume)
            priced[suspended], self.last_priced[suspended] = False, row
        self._write_row(row, given, priced, listed)

    def encode(self, features: Mapping[str, Any]) -> dict[str, Floats]:
        """The features of one close, as numbers. Text becomes codes."""
        return {
            name: encode_feature(name, value, self.assets, self.features, self.feature_labels)
            for name, value in features.items()
        }

    def add_features(self, features: Mapping[str, Floats]) -> None:
        """Start a table for each of these that has none. Its past is unknown."""
        for name, codes in features.items():
            if name not in self.features:
                self.features[name] = np.full((len(self.tradable), *codes.shape), np.nan)

    def write_features(self, row: int, features: Mapping[str, Floats]) -> None:
        """One that is left out keeps its last value."""
        for name, values in self.features.items():
            values[row] = features.get(name, values[row - 1])

    def market(self, first: int, name: str) -> Market:
        """The closes so far, from this one on."""
        closes = slice(first, self.periods + 1)
        dates = None if self.dates is None else pd.DatetimeIndex(self.dates[closes])
        prices = None if self.prices is None else self.prices[closes]
        relatives = self.relatives[first : self.periods]
        moves = Moves(relatives, self.tradable[closes], self.listed[closes])
        jumps: tuple[Jump, ...] = ()
        if prices is not None and dates is not None and self.periods:
            priced, listed = (table[closes] for table in self._on_the_exchange)
            moves = moves._replace(missed=moves_of_prices(prices, dates, self.max_gap).missed)
            prices = np.where((prices > 0) & ~priced, np.nan, prices)  # those of a suspension
            found = find_jumps(
                moves._replace(tradable=priced, listed=listed), self.assets, dates, True
            )
            jumps = tuple(
                jump._replace(asks=False) for jump in found if not self._is_stated(jump, first)
            )
        others: dict[str, Any] = {"priced": None if self.priced is None else self.priced[closes]}
        if self.splits is not None and self.dividends is not None:
            splits = np.nan_to_num(self.splits[closes], nan=1.0)
            others |= {"quoted": prices, "splits": splits, "dividends": self.dividends[closes]}
        return Market(
            assets=self.assets,
            **moves._asdict(),
            **others,
            dates=dates,
            prices=prices,
            jumps=jumps,
            notes=self.notes + describe_jumps(jumps),
            max_gap=self.max_gap,
            name=name,
            cash=self.cash,
            features={key: values[closes] for key, values in self.features.items()},
            feature_labels={key: tuple(labels) for key, labels in self.feature_labels.items()},
        )

    def export(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """Settings and arrays."""
        rows = self.periods + 1
        settings: dict[str, Any] = {
            "assets": list(self.assets),
            "cash": self.cash,
            "max_gap": self.max_gap,
            "features": list(self.features),
            "feature_labels": self.feature_labels,
            "notes": list(self.notes),
            "members": None if self.members is None else sorted(self.members),
        }
        tables: dict[str, np.ndarray] = {"tradable": self.tradable, "listed": self.listed}
        tables |= {f"features/{k}": values for k, values in enumerate(self.features.values())}
        tables |= {key: table for key in _OPTIONAL if (table := getattr(self, key)) is not None}
        if self.dates is not None:
            dates = pd.DatetimeIndex(self.dates)
            settings["time_zone"] = dates.tz and str(dates.tz)
            tables["dates"] = instants(dates)
        arrays = {name: table[:rows].copy() for name, table in tables.items()}
        arrays["relatives"] = self.relatives[: self.periods].copy()
        return settings, arrays | {"last_priced": self.last_priced.copy()}

    @classmethod
    def restore(cls, settings: Mapping[str, Any], arrays: Mapping[str, Any]) -> Self:
        dates = None
        if "dates" in arrays:
            moments, zone = pd.DatetimeIndex(arrays["dates"]), settings["time_zone"]
            dates = list(moments.tz_localize("UTC").tz_convert(zone) if zone else moments)
        closes = cls(
            assets=tuple(settings["assets"]),
            cash=settings["cash"],
            max_gap=settings["max_gap"],
            relatives=arrays["relatives"],
            tradable=arrays["tradable"],
            listed=arrays["listed"],
            last_priced=arrays["last_priced"],
            periods=len(arrays["relatives"]),
            **{key: arrays.get(key) for key in _OPTIONAL},
            members=None if settings.get("members") is None else frozenset(settings["members"]),
            dates=dates,
            features={name: arrays[f"features/{k}"] for k, name in enumerate(settings["features"])},
            feature_labels=settings["feature_labels"],
            notes=tuple(settings.get("notes", ())),
        )
        return closes.enlarged()

    @property
    def _on_the_exchange(self) -> tuple[Mask, Mask]:
        """What had a price and what was listed, whoever was a member."""
        if self.priced is None or self.exchange_listed is None:
            return self.tradable, self.listed
        return self.priced, self.exchange_listed

    def _write_row(self, row: int, given: Row, priced: Mask, listed: Mask) -> None:
        assert self.prices is not None
        self.prices[row], self.tradable[row], self.listed[row] = given.prices, priced, listed
        if self.splits is not None and self.dividends is not None:
            self.splits[row], self.dividends[row] = given.splits, given.dividends
        if given.members is not None:
            all_priced, all_listed = self._on_the_exchange
            all_priced[row], all_listed[row] = priced, listed
            # The close before stands for the whole past: what was listed there was a member.
            before = self.listed[max(row - 1, 0)]
            tradable, listed = among_members(
                np.array([before, given.members]), np.array([before, priced]), listed
            )
            self.tradable[row], self.listed[row] = tradable[1], listed[1]

    def _actions_since(self, last: Integers, row: Row) -> Iterator[tuple[Floats, Floats]]:
        """The splits and dividends after each asset's last price, up to this close's."""
        if self.splits is not None and self.dividends is not None:
            listed = self._on_the_exchange[1][self.periods]
            for k in range(last[listed].min(initial=self.periods) + 1, self.periods + 1):
                yield np.where(last < k, self.splits[k], np.nan), self.dividends[k] * (last < k)
        yield row.splits[: len(last)], row.dividends[: len(last)]

    def _is_stated(self, jump: Jump, first: int) -> bool:
        """Whether the user has said what split there was, if any."""
        if jump.cause != "split" or self.splits is None:
            return False
        return not np.isnan(self.splits[first + jump.close, self.assets.index(jump.asset)])


def _in_order(given: Mapping[str, float], names: Collection[str], blank: float) -> Floats:
    if not given:
        return np.full(len(names), blank)
    return np.array([given.get(name, blank) for name in names])
