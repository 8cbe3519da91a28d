"""A strategy that is fed one close at a time."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sansregret.arrays import Floats
from sansregret.display import notebook_view
from sansregret.engine import Fee, fees_for
from sansregret.engine.ledger import LOG_WEALTH, wealth_from
from sansregret.engine.limits import Limits
from sansregret.engine.simulation import OwnStates, Simulation, idle_record
from sansregret.engine.strategy import family
from sansregret.engine.terms import Terms
from sansregret.errors import InputError
from sansregret.market.absent import check_max_gap
from sansregret.market.calendar import When
from sansregret.resumable import Resumable, Snapshot
from sansregret.run import migration
from sansregret.run.live_closes import LiveCloses, Row
from sansregret.run.live_inputs import (
    as_features,
    as_mask,
    as_quotes,
    next_date,
    plain_fee,
)
from sansregret.run.relatives_writer import RelativesWriter
from sansregret.run.result import Run
from sansregret.strategies import Spec, parse
from sansregret.strategies.specs import describe, rebuild


class Live(Resumable):
    """Runs the same code as `backtest`, as prices arrive, with the same result to the last bit.

    Feed it dated prices with `observe`, or relatives with `update`. `sr.save` stores it.

    Args:
        strategy: The on-line strategy to follow.
        assets: The names of the assets known so far. `observe` can add more.
        fee: As in `backtest`. Fees by name may include assets that will list later.
        tradable: For `update`, what can be bought at the start. By default, everything.
        max_gap: The most prices in a row that an asset can miss without being delisted. By
            default that is 14 weeks, or 70 prices without dates.
        cash: The asset that has no fee. It needs no price.
        limits: As in `backtest`.
        lag: As in `backtest`.
        rebalance: As in `backtest`.
        band: As in `backtest`.

    Examples:
        >>> live = sr.Live("eg:eta=0.5", ["A", "B"])
        >>> live.observe("2024-01-15", {"A": 10, "B": 50})
        >>> live.observe("2024-01-16", {"A": 11, "B": 45})
        >>> live.weights.round(3).to_dict()
        {'A': 0.525, 'B': 0.475}
    """

    _kind = "Live"
    _simulation: Simulation | None  # None until something is listed
    _labels: "pd.Index[str] | None"

    def __init__(
        self,
        strategy: Spec,
        assets: Iterable[str],
        fee: Fee = 0.0,
        *,
        tradable: ArrayLike | None = None,
        max_gap: int | None = None,
        cash: str | None = None,
        limits: Limits | None = None,
        lag: int = 0,
        rebalance: str | int | None = None,
        band: float | str | None = None,
    ) -> None:
        listed = isinstance(assets, Iterable) and not isinstance(assets, str)
        names = tuple(map(str, assets)) if listed else ()
        if not names or len(set(names)) < len(names) or cash not in (None, *names):
            raise InputError("Give a list of distinct asset names, with the cash asset among them.")
        check_max_gap(max_gap)
        self._strategy, self._terms = parse(strategy), Terms.checked(limits, lag, rebalance, band)
        if limits:
            limits.require_possible(names, cash)
        self._fee, self._history_from, self._failed = plain_fee(fee, names), 0, False
        closes = LiveCloses.open(names, cash, max_gap, as_mask(tradable, names))
        closes.add_features({name: np.array(np.nan) for name in self._needed})
        self._start(closes)

    def __repr__(self) -> str:
        return f"<Live {self.name}: {self.periods} periods, wealth {self.wealth:.6g}>"

    def _repr_html_(self) -> str:
        with self._lock:
            title = f"{self.name}, live: {self.periods} periods, wealth {self.wealth:.6g}"
            return notebook_view(title, self.weights.to_frame("weight"), self._closes.notes)

    @property
    def name(self) -> str:
        """The strategy's."""
        return str(self._strategy)

    @property
    def assets(self) -> tuple[str, ...]:
        """Every name that it has been given, in the order in which they came."""
        return self._closes.assets

    @property
    def periods(self) -> int:
        """How many have ended."""
        return self._closes.periods

    @property
    def weights(self) -> "pd.Series[float]":
        """What to hold from the latest close."""
        with self._lock:
            if self._labels is None:
                self._labels = pd.Index(self.assets)
            account = self._simulation
            held = 0.0 if account is None else account.tables["weights"][self.periods]
            return pd.Series(held, self._labels.copy(), copy=True)

    @property
    def log_wealth(self) -> float:
        """The natural logarithm of `wealth`. It never overflows."""
        with self._lock:
            account = self._simulation
            return 0.0 if account is None else float(account.ledger.summary[LOG_WEALTH])

    @property
    def wealth(self) -> float:
        """What 1 has become, before the latest close's trade."""
        return wealth_from(self.log_wealth)

    @property
    def run(self) -> Run:
        """All that it has seen and held so far, with the metrics and regrets of any run."""
        with self._lock:
            first, rows, account = self._history_from, self.periods + 1, self._simulation
            record = (
                idle_record(rows, len(self.assets)) if account is None else account.record(rows)
            )
            market = self._closes.market(first, "live")
            # No theorem applies to a history whose beginning is missing.
            rest = (record.from_close(first), None) if first else (record, self._strategy)
            return Run(self.name, market, self._fees, *rest, **vars(self._terms))

    def observe(
        self,
        date: When,
        prices: Mapping[str, float],
        features: Mapping[str, Any] | None = None,
        *,
        splits: Mapping[str, float] | None = None,
        dividends: Mapping[str, float] | None = None,
        members: Iterable[str] | None = None,
    ) -> None:
        """Take a close's prices. The first call opens the account, and the others end a period.

        The same close again changes nothing. An earlier one, or other prices for it, is refused.

        Args:
            date: The close's date, year first.
            prices: By name, as quoted. A new name is a listing, and a missing one or NaN is absent.
            features: By name, a value or a value for each asset. One left out keeps its last.
                As in a file, an asset whose price repeats with a "volume" of 0 is halted.
            splits: By name, the new shares for each old one since the close before. A move that
                looks like a split is refused without it, and 1 says that the price really moved.
            dividends: By name, what each share pays, on its ex-date and after any split. It is
                reinvested in the asset.
            members: The names in an index from this close on, as in `Market.with_members`.
        """
        with self._lock:
            self._require_sound()
            quotes, features = as_quotes(prices, splits, dividends, members), as_features(features)
            closes = self._closes
            if closes.dates is None and closes.periods:
                raise InputError("This Live has been fed relatives, so go on with update.")
            when = next_date(date, closes.dates)
            newcomers, row = closes.arrange(quotes)
            if closes.dates is not None and when == closes.dates[-1]:
                closes.require_same(row, features)
                return
            if closes.dates is None or closes.exchanges_first_open(when, row.prices):
                self._start(closes.reopened(when, row, newcomers, features))
            else:
                relatives = closes.relatives_to(row)
                encoded = self._prepare(features, newcomers, row)
                self._closes.write_prices(when, row, relatives, encoded.get("volume"))
                self._settle(encoded)
            self._closes.members = closes.members if quotes.members is None else quotes.members

    def update(
        self,
        relatives: ArrayLike | Mapping[str, float],
        tradable: ArrayLike | None = None,
        features: Mapping[str, Any] | None = None,
    ) -> None:
        """End a period, without dates.

        Args:
            relatives: Each asset's close over its last price, in order or by name. NaN, or a
                masked entry, means that the asset has no price at this close.
            tradable: False also means that, for an asset whose relative is given.
            features: As in `observe`. At the start they were unknown.
        """
        with self._lock:
            closes, features = self._closes, as_features(features)
            self._require_sound()
            if closes.dates is not None:
                raise InputError("This Live has been fed dated prices, so go on with observe.")
            if not closes.periods:
                self._terms.require_calendar(has_dates=False)
            if not closes.periods and (missing := {*self._needed} - features.keys()):
                raise InputError(f"{self.name} reads the feature '{missing.pop()}'. Give it too.")
            encoded = self._prepare(features) if features or closes.is_full else {}
            self._relatives_writer.write(relatives, tradable)
            self._settle(encoded)

    @property
    def _needed(self) -> list[str]:
        return [name for part in family(self._strategy) for name in part.reads_features]

    def _start(self, closes: LiveCloses) -> None:
        """Open the account at the first close, if anything is listed there."""
        fees = self._fees_for(closes)
        simulation = self._simulate(closes, fees, 0) if closes.listed[0].any() else None
        if simulation is not None:
            simulation.step(0)
        self._adopt(closes, fees, simulation)

    def _prepare(
        self, features: Mapping[str, Any], newcomers: tuple[str, ...] = (), row: Row | None = None
    ) -> dict[str, Floats]:
        """Make room for the next close, and return its features as numbers."""
        closes = self._closes
        if closes.dates is None and not closes.periods:
            # Only now is it known which features have a value for each asset.
            closes = replace(closes, features={}, feature_labels={})
        elif closes.is_full or newcomers or features.keys() - closes.features.keys():
            closes = closes.enlarged(newcomers)
        if row is not None:
            closes = closes.with_tables_for(row)
        encoded = closes.encode(features)
        if closes is not self._closes:
            self._move_to(closes, encoded)
        return encoded

    def _move_to(self, closes: LiveCloses, features: dict[str, Floats]) -> None:
        """Carry the account over to enlarged tables of closes."""
        closes.add_features(features)
        old, fees, new = self._simulation, self._fees_for(closes), None
        if old is not None:
            new = self._simulate(closes, fees, old.first, old.own)
            new.restore(old.export(closes.periods), closes.periods)
        self._adopt(closes, fees, new)

    def _settle(self, features: dict[str, Floats]) -> None:
        """Run the close that was just written."""
        closes, row = self._closes, self._closes.periods + 1
        closes.write_features(row, features)
        self._failed = True  # until the rule has got through the period
        if self._simulation is None and closes.listed[row].any():
            self._simulation = self._simulate(closes, self._fees, row)
        if self._simulation is not None:
            self._simulation.step(row)
        closes.periods, self._failed = row, False

    def _simulate(
        self, closes: LiveCloses, fees: Floats, first: int, own: OwnStates | None = None
    ) -> Simulation:
        return Simulation(self._strategy, closes, fees, first, self._terms, own=own)

    def _adopt(self, closes: LiveCloses, fees: Floats, simulation: Simulation | None) -> None:
        self._closes, self._fees, self._simulation = closes, fees, simulation
        self._labels = None
        self._relatives_writer = RelativesWriter(closes)

    def _fees_for(self, closes: LiveCloses) -> Floats:
        fee = self._fee
        if isinstance(fee, dict):
            if missing := [name for name in closes.assets if name not in (*fee, closes.cash)]:
                raise InputError(f"Fees were given by name, and there is none for {missing[0]}.")
            fee = {name: fee.get(name, 0.0) for name in closes.assets}
        return fees_for(fee, closes.assets, closes.cash)

    def _require_sound(self) -> None:
        if self._failed:
            raise InputError(
                f"{self.name} failed halfway through an update. Load the last saved state, or "
                "start a new Live."
            )

    def _export(self) -> Snapshot:
        self._require_sound()
        settings, arrays = self._closes.export()
        account, limits = self._simulation, self._terms.limits
        own = account.own if account else OwnStates([], [])
        settings |= {
            "strategy": describe(self._strategy),
            "fee": self._fee,
            **vars(self._terms),
            "limits": asdict(limits) if limits else None,
            "history_from": self._history_from,
            "opened_at": account and account.first,
            "own_states": own.states,
            "own_views": own.views,
        }
        arrays = {f"market/{name}": array for name, array in arrays.items()}
        return Snapshot(settings, arrays | (account.export(self.periods) if account else {}))

    @classmethod
    def _migrated(cls, snapshot: Snapshot, number: int) -> Snapshot:
        settings, arrays = migration.settings_of_format_2(snapshot.settings), snapshot.arrays
        if settings["opened_at"] is not None:
            # Only a wired account knows which arrays its strategy has today.
            *_, account = cls.__new__(cls)._wire_saved(Snapshot(settings, arrays))
            assert account is not None
            periods = len(arrays["market/relatives"])
            blank = account.blank_arrays(len(arrays["columns"]), periods)
            arrays = migration.arrays_of_format_2(arrays, blank, periods)
        return Snapshot(settings, arrays)

    def _restore(self, snapshot: Snapshot) -> None:
        closes, fees, account = self._wire_saved(snapshot)
        if account is not None:
            account.restore(snapshot.arrays, closes.periods)
        self._adopt(closes, fees, account)

    def _wire_saved(self, snapshot: Snapshot) -> tuple[LiveCloses, Floats, Simulation | None]:
        """Take the settings, and build the account, which knows nothing yet."""
        settings, arrays = snapshot
        self._strategy, self._fee = rebuild(settings["strategy"]), settings["fee"]
        limits = settings["limits"] and Limits(**settings["limits"])
        self._terms = Terms.checked(
            limits, *(settings[key] for key in ("lag", "rebalance", "band"))
        )
        self._history_from, self._failed = settings["history_from"], False
        tables = {name.removeprefix("market/"): array for name, array in arrays.items()}
        closes = LiveCloses.restore(settings, tables)
        fees, first = self._fees_for(closes), settings["opened_at"]
        own = OwnStates(settings["own_states"], settings["own_views"])
        return closes, fees, None if first is None else self._simulate(closes, fees, first, own)
