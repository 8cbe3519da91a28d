"""`Quotes`: checked numbers by date and asset, oldest first. A market is made from them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import compress
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from sansregret.arrays import Floats, Integers, Mask, run_down
from sansregret.display import show_count, show_date, show_some
from sansregret.errors import InputError
from sansregret.market import absent, actions, calendar
from sansregret.market.jumps import describe_jumps, find_jumps, settle
from sansregret.market.splits import find_splits
from sansregret.tables import check_count

Kind = Literal["prices", "relatives", "returns", "percent"]


@dataclass(frozen=True)
class Quotes:
    kind: Kind
    values: Floats
    """As `kind` says, NaN where absent."""
    assets: tuple[str, ...]
    dates: pd.DatetimeIndex | None
    source: str
    origins: tuple[str, ...] = ()
    """Where the values came from, such as "Adj Close", if there was a choice."""
    adjusted: bool | None = None
    free_of_splits: frozenset[str] = frozenset()
    """The assets whose values are known to hide no split."""
    vendors: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    layers: dict[str, Floats] = field(default_factory=dict)
    """More arrays shaped like `values`, with NaN where a file does not say.

    `quoted`, `dividends`, `splits` and `volume` are those of a `Market`. `earned` is what a share
    becomes at a close, where the values leave that out. `relatives` and `final` are the vendor's
    own total relatives, and what a delisting paid on top.
    """
    currencies: dict[str, str] = field(default_factory=dict)
    aliases: tuple[tuple[str, str], ...] = ()
    """Each asset with each ISIN, ticker or other code that it has had."""
    tickers: dict[str, str] = field(default_factory=dict)
    """The latest ticker of each asset that goes by a permanent number."""
    rates: pd.DataFrame | None = None
    """The exchange rates that came with the prices, a column for each pair."""
    settled: frozenset[str] = frozenset()
    """The causes of jumps that the user has explained, which are then only noted."""

    def take(self, rows: Integers, columns: Integers) -> Self:
        def part(array: Floats) -> Floats:
            return array[rows].take(columns, axis=1)

        return replace(
            self,
            values=part(self.values),
            layers={name: part(layer) for name, layer in self.layers.items()},
            assets=tuple(self.assets[column] for column in columns),
            dates=None if self.dates is None else self.dates[rows],
        )

    def renamed(self, assets: Sequence[str]) -> Self:
        names, old = [assets] if isinstance(assets, str) else [*map(str, assets)], self._names()
        if not len(set(names)) == len(names) == len(old):
            raise InputError(f"`assets` must be {len(old)} different names, one a column.")
        if names != list(old.values()) and set(names) == set(old.values()):
            raise InputError("`assets` renames the columns in order. To reorder them, use select.")
        return replace(self, tickers=dict(zip(self.assets, names, strict=True)))

    def without_passing_zeros(self) -> Self:
        """With each 0 that a price follows taken for a missing price. One that lasts is a loss."""
        if self.kind != "prices":
            return self
        passing = (self.values == 0) & run_down(np.logical_or, self.values[::-1] > 0)[::-1]
        layers = dict(self.layers)
        if "quoted" in layers:
            layers["quoted"] = np.where(passing, np.nan, layers["quoted"])
        return replace(self, values=np.where(passing, np.nan, self.values), layers=layers)

    def with_suspected_splits(self) -> Self:
        """With each move that is surely like a split taken for one."""
        if self.kind != "prices":
            return self
        moves = self._moves(self.layers, self.dates, max_gap=None)
        ratios, named = np.ones_like(self.values), []
        for period, column, ratio, sure in find_splits(moves.relatives, moves.tradable):
            if sure and self.assets[column] not in self.free_of_splits:
                ratios[period + 1, column] = ratio
                when = period + 1 if self.dates is None else show_date(self.dates[period + 1])
                new, old = Fraction(ratio).limit_denominator().as_integer_ratio()
                named.append(f"{self.assets[column]} {new} for {old} at {when}")
        if not named:
            return self
        layers = {"quoted": self.values} | self.layers
        for name in ("splits", "earned"):
            layers[name] = ratios * np.nan_to_num(layers.get(name, 1.0), nan=1.0)
        note = f"Taken as splits: {show_some(named, 20)}."
        return replace(self, layers=layers, adjusted=bool(self.adjusted), notes=(*self.notes, note))

    def market_fields(self, max_gap: int | None) -> dict[str, Any]:
        """The fields of the `Market` that these quotes make, if there are enough of them."""
        absent.check_max_gap(max_gap)
        n_periods = len(self.values) - (self.kind == "prices")
        check_count(self.source, assets=len(self.assets), periods=n_periods)
        if np.isnan(self.values).all():
            raise InputError(f"{self.source} has no {self.kind}: every value is missing.")
        if n_periods < 1:
            raise InputError(f"{self.source} has a single row of prices, and a period needs two.")
        dates, layers = self.dates, self.layers
        if self.kind != "prices":
            dates = None if dates is None else calendar.with_opening_date(dates)
            layers = {name: np.insert(layer, 0, np.nan, axis=0) for name, layer in layers.items()}
        moves = self._moves(layers, dates, max_gap)
        names, notes = self._names(), self.notes
        prices = self.values if self.kind == "prices" else None
        halted = _stale_prices(layers.get("volume"), moves)
        if prices is not None and halted is not None:
            moves = moves._replace(tradable=moves.tradable & ~halted)
            prices = np.where(halted, np.nan, self.values)
            notes += (
                "Halted where the price repeats with a volume of 0: "
                f"{show_some(compress(names.values(), np.ravel(halted.any(axis=0))))} "
                f"({show_count(int(halted.sum()), 'close')}).",
            )
        if np.isinf(moves.relatives).any():
            raise InputError(f"{self.source} has a price that grows too much to compute with.")
        currencies, assets = tuple(map(self.currencies.get, self.assets)), tuple(names.values())
        closes = pd.RangeIndex(n_periods + 1) if dates is None else dates
        unsure = [self.kind == "prices" and a not in self.free_of_splits for a in self.assets]
        jumps = find_jumps(moves, assets, closes, np.array(unsure))
        if max_gap is not None and jumps:
            # It is the answer about a comeback, which is not then asked about as a split.
            listed = self._moves(layers, dates, None).listed & moves.listed
            jumps = settle(jumps, lambda jump: not listed[jump.close - 1, assets.index(jump.asset)])
        jumps = settle(jumps, lambda jump: jump.cause in self.settled)
        return moves._asdict() | {
            "assets": assets,
            "dates": dates,
            "prices": prices,
            "adjusted": self.adjusted,
            "quoted": layers.get("quoted"),
            "dividends": _filled(layers.get("dividends"), 0.0),
            "splits": _filled(layers.get("splits"), 1.0),
            "currencies": currencies if any(currencies) else None,
            "identifiers": self._identifiers(names),
            "features": {"volume": layers["volume"]} if "volume" in layers else {},
            "jumps": jumps,
            "notes": notes + describe_jumps(jumps),
        }

    def _moves(
        self, layers: dict[str, Floats], dates: pd.DatetimeIndex | None, max_gap: int | None
    ) -> absent.Moves:
        closes = self.values if self.kind == "prices" else layers.get("quoted")
        if closes is not None and "earned" in layers:
            earned = layers["earned"]
            shares = run_down(np.multiply, np.where(np.isnan(earned), 1.0, earned))
            closes = np.multiply(closes, shares, out=shares)
        if closes is not None and "relatives" in layers:
            value = actions.chained(closes, layers["relatives"], layers["final"])
            if self.kind != "prices":
                value[0, ~np.isnan(layers["relatives"][1])] = 1.0
            return absent.moves_of_prices(value, dates, max_gap, ~np.isnan(layers["final"]))
        if closes is not None:
            return absent.moves_of_prices(closes, dates, max_gap)
        if self.kind == "relatives":
            return absent.moves_of_relatives(self.values, dates, max_gap)
        returns = self.values / 100 if self.kind == "percent" else self.values
        return absent.moves_of_relatives(1 + returns, dates, max_gap)

    def _names(self) -> dict[str, str]:
        """Each asset goes by its latest ticker, with its number if another had that ticker too."""
        uses = Counter(self.tickers.get(asset, asset) for asset in self.assets)
        names = {asset: self.tickers.get(asset, asset) for asset in self.assets}
        return {
            asset: name if uses[name] == 1 else f"{name} {asset}" for asset, name in names.items()
        }

    def _identifiers(self, names: dict[str, str]) -> dict[str, str]:
        """The codes that stand for one asset only, and are not themselves names."""
        pairs = dict.fromkeys((asset, code) for asset, code in self.aliases if asset in names)
        uses = Counter([*(code for _, code in pairs), *names.values()])
        return {code: names[asset] for asset, code in pairs if uses[code] == 1}


def join(parts: Sequence[Quotes], source: str) -> Quotes:
    """On all the dates that any of them has. One asset may go on from file to file."""
    dates = _all_dates(parts)
    assets = pd.Index(dict.fromkeys(asset for part in parts for asset in part.assets))
    check_count(source, assets=len(assets), cells=len(dates) * len(assets))
    values = np.full((len(dates), len(assets)), np.nan)
    layers = {name: values.copy() for name in {name for part in parts for name in part.layers}}
    homes: dict[str, Quotes] = {}
    for part in parts:
        rows = dates.get_indexer(pd.DatetimeIndex(part.dates))  # type: ignore[arg-type]
        cells = np.ix_(rows, assets.get_indexer(pd.Index(part.assets)))
        _check_continues(part, homes, values[cells])
        homes |= dict.fromkeys(part.assets, part)
        arrays = {"values": part.values, **part.layers}
        if "quoted" in layers and part.kind == "prices" and not part.adjusted:
            arrays.setdefault("quoted", part.values)  # as they would count in a file alone
        for name, own in arrays.items():
            whole = layers.get(name, values)
            whole[cells] = np.where(np.isnan(own), whole[cells], own)
    verdicts = {part.adjusted for part in parts}
    rates = [part.rates for part in parts if part.rates is not None]
    return Quotes(
        kind=parts[0].kind,
        values=values,
        assets=tuple(assets),
        dates=dates,
        source=source,
        origins=tuple(dict.fromkeys(origin for part in parts for origin in part.origins)),
        # One adjusted asset is enough to make share counts wrong.
        adjusted=True if True in verdicts else False if verdicts == {False} else None,
        free_of_splits=frozenset(assets).difference(
            *(set(part.assets) - part.free_of_splits for part in parts)
        ),
        vendors=tuple(dict.fromkeys(vendor for part in parts for vendor in part.vendors)),
        notes=tuple(dict.fromkeys(note for part in parts for note in part.notes)),
        layers=layers,
        currencies={asset: code for part in parts for asset, code in part.currencies.items()},
        aliases=tuple(pair for part in parts for pair in part.aliases),
        tickers={asset: ticker for part in parts for asset, ticker in part.tickers.items()},
        rates=pd.concat(rates).groupby(level=0).last() if rates else None,
    )


def _stale_prices(volume: Floats | None, moves: absent.Moves) -> Mask | None:
    """The closes at which an asset is suspended, or None if there are none."""
    if volume is None or not (volume == 0).any():
        return None
    had_volume = run_down(np.logical_or, volume > 0)[:-1] & moves.listed[:-1]
    suspended = absent.is_suspended(moves.relatives, volume[1:], had_volume)
    stale: Mask = np.insert(suspended, 0, False, axis=0) & moves.tradable
    return stale if stale.any() else None


def _filled(layer: Floats | None, value: float) -> Floats | None:
    if layer is None or not np.isnan(layer).any():
        return layer
    return np.where(np.isnan(layer), value, layer)


def _check_continues(part: Quotes, homes: dict[str, Quotes], known: Floats) -> None:
    for column, asset in enumerate(part.assets):
        if asset not in homes:
            continue
        both = f"{asset} is in both {homes[asset].source} and {part.source}"
        overlap = ~np.isnan(known[:, column] + part.values[:, column])
        if overlap.any() and part.dates is not None:
            raise InputError(f"{both} on {show_date(part.dates[int(overlap.argmax())])}. Keep one.")
        if part.adjusted or homes[asset].adjusted:
            raise InputError(
                f"{both}. Adjusted prices from two downloads do not fit together, since each "
                "dividend changes all earlier ones. Use one file for the whole span."
            )
        if part.currencies.get(asset) != homes[asset].currencies.get(asset):
            raise InputError(f"{both}, in different currencies. Keep one.")


def _all_dates(parts: Sequence[Quotes]) -> pd.DatetimeIndex:
    dated = []
    for part in parts:
        if part.dates is None:
            raise InputError(
                f"{part.source} has no dates, so its rows cannot be matched with those of other "
                "files. Add a column of dates, or put all the assets in one file."
            )
        dated.append(part.dates if part.dates.tz is None else part.dates.tz_convert("UTC"))
        if (dated[-1].tz is None) != (dated[0].tz is None):
            raise InputError(
                f"Only one of {parts[0].source} and {part.source} has times with a time zone, "
                "so their rows cannot be matched."
            )
        if part.kind != parts[0].kind:
            raise InputError(f"{parts[0].source} has {parts[0].kind}, and {part.source} has not.")
    return pd.DatetimeIndex(dated[0].append(dated[1:]).unique().sort_values())
