"""The closes that a `Live` has been given, in tables with room for more."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from sansregret.arrays import Floats, Integers, Mask
from sansregret.display import show_date
from sansregret.errors import InputError
from sansregret.market import Market
from sansregret.market.absent import Moves, instants, is_delisted, moves_of_prices
from sansregret.market.calendar import first_open_row
from sansregret.market.jumps import Jump, describe_jumps, find_jumps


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
        prices: Floats,
        newcomers: tuple[str, ...],
        features: Mapping[str, Any],
    ) -> Self:
        """The closes, begun again at this one."""
        closes = self.open(self.assets + newcomers, self.cash, self.max_gap, prices > 0)
        closes.dates, closes.prices = [date], np.full(closes.tradable.shape, np.nan)
        closes.prices[0] = prices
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
        rows, priced = self.periods + 1, prices[: len(self.assets)] > 0
        if not (priced > self.listed[self.periods]).any():
            return False
        tradable = np.vstack([self.tradable[:rows], priced])
        return first_open_row(pd.DatetimeIndex([*self.dates, date]), tradable, 0, rows + 1) == rows

    def arrange(self, quotes: Mapping[str, float]) -> tuple[tuple[str, ...], Floats]:
        """The names that are new, and the prices as a row that ends with theirs."""
        by_column = dict.fromkeys(self.assets, np.nan) | dict(quotes)
        if self.cash is not None and np.isnan(by_column[self.cash]):
            last = self.periods, self.assets.index(self.cash)
            by_column[self.cash] = 1.0 if self.prices is None else self.prices[last]
        return tuple(by_column)[len(self.assets) :], np.array([*by_column.values()])

    def require_same(self, prices: Floats, features: Mapping[str, Any]) -> None:
        """Refuse the latest close again, unless it has the same values."""
        assert self.prices is not None
        row, more = self.periods, len(prices) - len(self.assets)
        known = np.pad(self.prices[row], (0, more), constant_values=np.nan)
        # On a copy, so that a refused label gets no code.
        encoded = replace(self, feature_labels=deepcopy(self.feature_labels)).encode(features)
        same = np.array_equal(known, prices, equal_nan=True) and all(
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
            prices=None if self.prices is None else extend(self.prices, rows, np.nan, np.nan),
            dates=None if self.dates is None else self.dates.copy(),
            features={
                name: extend(values, rows, np.nan, np.nan) for name, values in self.features.items()
            },
            feature_labels={name: labels.copy() for name, labels in self.feature_labels.items()},
        )

    def write_prices(self, date: pd.Timestamp, prices: Floats) -> None:
        """The next close, from prices in which NaN means absent."""
        assert self.prices is not None
        assert self.dates is not None
        row = self.periods + 1
        last = np.where(self.tradable[row - 1], row - 1, self.last_priced)
        moved = self.listed[row - 1] & ~np.isnan(prices)
        opening = self.prices[last, np.arange(len(prices))]
        with np.errstate(over="ignore"):
            relatives = np.divide(prices, opening, out=np.ones(len(prices)), where=moved)
        if not np.isfinite(relatives).all():
            raise InputError("A price has grown too much to compute with.")
        self.dates.append(date)
        self.relatives[row - 1] = relatives
        self.prices[row], self.tradable[row] = prices, prices > 0
        self._find_listed(row, prices == 0)

    def encode(self, features: Mapping[str, Any]) -> dict[str, Floats]:
        """The features of one close, as numbers. Text becomes codes."""
        return {name: self._encode(name, value) for name, value in features.items()}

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
            moves = moves._replace(missed=moves_of_prices(prices, dates, self.max_gap).missed)
            jumps = find_jumps(moves, self.assets, dates, may_hide_splits=True)
        return Market(
            assets=self.assets,
            **moves._asdict(),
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
        }
        tables: dict[str, np.ndarray] = {"tradable": self.tradable, "listed": self.listed}
        tables |= {f"features/{k}": values for k, values in enumerate(self.features.values())}
        if self.dates is not None and self.prices is not None:
            dates = pd.DatetimeIndex(self.dates)
            settings["time_zone"] = dates.tz and str(dates.tz)
            tables |= {"prices": self.prices, "dates": instants(dates)}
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
            prices=arrays.get("prices"),
            dates=dates,
            features={name: arrays[f"features/{k}"] for k, name in enumerate(settings["features"])},
            feature_labels=settings["feature_labels"],
            notes=tuple(settings.get("notes", ())),
        )
        return closes.enlarged()

    def _find_listed(self, row: int, worthless: Mask) -> None:
        absent = np.flatnonzero(~self.tradable[row] & self.listed[row - 1])
        self.listed[row] = self.tradable[row]
        if len(absent):
            last = np.where(self.tradable[row - 1, absent], row - 1, self.last_priced[absent])
            days = None
            if self.dates is not None:
                days = np.array([(self.dates[row] - self.dates[k]) / _DAY for k in last])
            gone = worthless[absent] | is_delisted(row - last, days, self.max_gap)
            self.last_priced[absent], self.listed[row, absent] = last, ~gone

    def _encode(self, name: str, value: Any) -> Floats:
        if hasattr(value, "items"):
            named = {str(asset): entry for asset, entry in value.items()}
            value = [named.get(asset) for asset in self.assets]
        cells, table = np.asarray(value, object), self.features.get(name)
        if cells.shape not in ((), (len(self.assets),)):
            raise InputError(f"The feature '{name}' needs one value, or one for each asset.")
        if table is not None and table.shape[1:] != cells.shape:
            raise InputError(f"The feature '{name}' was given in another shape before.")
        given = ~np.asarray(pd.isna(cells))
        is_text = [isinstance(cell, str) for cell in cells[given]]
        if name in self.feature_labels:
            is_text.append(True)
        elif any(is_text) and table is not None and not np.isnan(table).all():
            is_text.append(False)
        if any(is_text) and not all(is_text):
            raise InputError(f"The feature '{name}' has both numbers and text. Keep to one.")
        codes = np.full(cells.shape, np.nan)
        if any(is_text):
            labels = self.feature_labels.setdefault(name, [])
            labels += [cell for cell in dict.fromkeys(cells[given]) if cell not in labels]
            codes[given] = [labels.index(cell) for cell in cells[given]]
        else:
            try:
                codes[given] = cells[given]
            except (TypeError, ValueError):
                raise InputError(f"The feature '{name}' must be numbers or text.") from None
        return codes


_DAY = pd.Timedelta(days=1)
