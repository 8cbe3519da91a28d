"""A run's regrets, each computed on first use."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from sansregret.analysis import luck, paths
from sansregret.analysis.maps import BestMap, best_map
from sansregret.analysis.pairs import Band, bands, is_narrow
from sansregret.arrays import Floats
from sansregret.display import notebook_view
from sansregret.engine import Bounds
from sansregret.engine.hindsight import Optimum, best_constant, best_single, run_constant
from sansregret.engine.limits import Limits
from sansregret.market import Market
from sansregret.run.lazy import cached_property

Finder: TypeAlias = Callable[[Market, Limits | None], Optimum]

SWAPS_KEPT = 10
MOST_ASSETS_FOR_A_GLANCE = 100  # a notebook view of more leaves swap regret out, to stay quick


class Swap(NamedTuple):
    """One change to a portfolio's history: whenever it held one asset, hold another instead.

    Args:
        source: The asset given up.
        target: The asset held instead.
        regret: The log wealth that this would have gained, before fees.

    Examples:
        >>> market = sr.Market.from_relatives([[1.0, 3.0]], assets=["A", "B"])
        >>> source, target, regret = sr.backtest("crp", market).regret.worst_swap
        >>> source, target, round(regret, 4)
        ('A', 'B', 0.4055)
    """

    source: str
    target: str
    regret: float


class Regret:
    """What a portfolio would have gained by simple changes. `run.regret` makes one.

    Regret is in natural-log wealth, before fees: 0.1 is about 10% more money. With P the weights
    and x the relatives, the regret against other weights Q is Σ ln(Q · x / P · x). A bound is
    what a theorem allows the strategy on this market, or None if none applies.

    Args:
        weights: What was held from each close.
        market: Where it was held.
        closes: The closes' labels.
        bounds: Finds the bounds. They are shown only with no absent assets and no limits.
        limits: Their limits on weights apply to the rivals of `external` and `best_asset` too.

    Examples:
        >>> djia = sr.load_dataset("djia")
        >>> regret = sr.backtest("eg:eta=1", djia.select(djia.assets[:5])).regret
        >>> round(regret.swap, 6), regret.swap_certificate < 1e-9
        (0.397886, True)
        >>> regret.swap >= max(regret.internal, regret.external)
        True
    """

    def __init__(
        self,
        weights: Floats,
        market: Market,
        closes: "pd.Index[Any]",
        bounds: Callable[[], Bounds],
        limits: Limits | None = None,
    ) -> None:
        self._weights, self._market, self._closes = weights, market, closes
        self._find_bounds, self._limits = bounds, limits
        self._swaps: list[Swap] = []

    def __repr__(self) -> str:
        return f"<Regret: internal {self.internal:.4g}, external {self.external:.4g}>"

    def _repr_html_(self) -> str:
        rows = {
            "internal": (self.internal, self.internal_bound),
            "external": (self.external, self.external_bound),
            "best_asset": (self.best_asset, self.best_asset_bound),
        }
        if self._market.n_assets <= MOST_ASSETS_FOR_A_GLANCE:
            rows["swap"] = self.swap, None
        table = pd.DataFrame(rows, ["regret", "bound"], dtype=float).T.dropna(axis=1, how="all")
        notes = []
        if worst := self.worst_swap:
            notes.append(f"The best single swap is {worst.source} → {worst.target}.")
        if self._limits and self._limits.on_weights:
            notes.append(f"The rivals of external and best_asset keep {self._limits.on_weights}.")
        if self.external_certificate is None:
            notes.append("Assets come and go, so external is the best found, with no proof.")
        return notebook_view("Regret in log wealth, before fees", table, notes)

    @property
    def pairs(self) -> pd.DataFrame:
        """What always holding the column's asset instead of the row's would have gained."""
        matrix = np.vstack([band.regrets for band in self._bands()])
        np.fill_diagonal(matrix, 0.0)
        return self._from_to(matrix)

    def swaps(self, count: int = 3) -> list[Swap]:
        """The swaps that would have gained most, best first. They need no N × N table.

        Args:
            count: How many.
        """
        assets, wanted = self._market.assets, max(count, SWAPS_KEPT)
        if len(self._swaps) < min(count, len(assets) * (len(assets) - 1)):
            found = [swap for band in self._bands() for swap in band.largest(wanted)]
            found.sort(key=lambda swap: -swap[0])
            self._swaps = [Swap(assets[i], assets[j], regret) for regret, i, j in found[:wanted]]
        return self._swaps[: max(count, 0)]

    @property
    def worst_swap(self) -> Swap | None:
        """The swap most regretted. With one asset there is none."""
        return next(iter(self.swaps(1)), None)

    @property
    def internal(self) -> float:
        """What the best single swap would have gained. It can be negative."""
        return self.worst_swap.regret if self.worst_swap else 0.0

    @cached_property
    def external(self) -> float:
        """What the best constant weights would have gained, under the run's limits on weights."""
        return self._regret_against(best_constant)

    @property
    def external_certificate(self) -> float | None:
        """No constant weights gain more than this above `external`. None if assets come and go."""
        return self._rival(best_constant).certificate

    @cached_property
    def best_asset(self) -> float:
        """What aiming at the best single asset would have gained, as the strategy `best` does."""
        return self._regret_against(best_single)

    @property
    def swap(self) -> float:
        """What the best map of the portfolio's own weights would have gained.

        A map A sends the share A_ij of whatever is held in i to j, wherever both are tradable.
        This is the maximum of Σ ln(P A x / P · x). Maps contain every swap and, if no asset is
        absent, every constant portfolio. They are not held to the run's limits.
        """
        return self._map.regret

    @property
    def swap_certificate(self) -> float:
        """No map gains more than this above `swap`."""
        return self._map.certificate

    @property
    def swap_map(self) -> pd.DataFrame:
        """The best map: the share of the row's asset to hold as the column's. Rows sum to 1."""
        return self._from_to(self._map.matrix.copy())

    @cached_property
    def p_value(self) -> float:
        """The chance that a log-optimal investor would show a swap as convincing as the best here.

        It is approximate, and void if dates or assets were chosen after seeing the data. A large
        value is lack of evidence, not proof of skill.
        """
        return luck.p_value(self._weights, self._market)

    @property
    def internal_bound(self) -> float | None:
        """The most `internal` that a theorem allows."""
        return self._bounds.internal

    @property
    def external_bound(self) -> float | None:
        """The most `external` that a theorem allows."""
        return self._bounds.external

    @property
    def best_asset_bound(self) -> float | None:
        """The most `best_asset` that a theorem allows."""
        return self._bounds.best_asset

    def through_time(self, points: int = 200) -> pd.DataFrame:
        """Internal regret so far, and the lead of the constant weights that end best.

        Args:
            points: The most closes to give, evenly spaced from the first to the last.
        """
        market = self._market
        closes = np.unique(
            np.linspace(0, market.n_periods, max(points, 2)).round().astype(np.int64)
        )
        internal = np.zeros(len(closes))
        if market.n_assets > 1:
            tops = [band.tops for band in bands(self._weights, market, closes)]
            internal[1:] = np.max(tops, axis=0)
        columns = {"internal": internal, "external": self._lead_of(best_constant)[closes]}
        return pd.DataFrame(columns, self._closes[closes])

    def of_swap(self, source: str, target: str) -> "pd.Series[float]":
        """One swap's regret at each close.

        Args:
            source: The asset given up.
            target: The asset held instead.
        """
        market = self._market
        i, j = (market.assets.index(market.select(name).assets[0]) for name in (source, target))
        others = paths.growths(paths.swapped(self._weights, market, i, j), market)
        return pd.Series(
            paths.lead(others, self._growths), self._closes, name=f"{source} → {target}"
        )

    def _from_to(self, matrix: Floats) -> pd.DataFrame:
        index, columns = (pd.Index(self._market.assets, name=name) for name in ("from", "to"))
        return pd.DataFrame(matrix, index, columns, copy=False)

    def _bands(self) -> Iterable[Band]:
        """Those of a wide market are not kept."""
        return self._kept_bands if is_narrow(self._market) else bands(self._weights, self._market)

    @cached_property
    def _kept_bands(self) -> list[Band]:
        return list(bands(self._weights, self._market))

    @cached_property
    def _map(self) -> BestMap:
        return best_map(self._weights, self._market)

    @cached_property
    def _growths(self) -> Floats:
        return paths.growths(self._weights, self._market)

    @cached_property
    def _bounds(self) -> Bounds:
        if self._market.n_assets == 1:
            return Bounds(0.0, 0.0, 0.0)
        return self._find_bounds() if self._market.complete and not self._limits else Bounds()

    def _regret_against(self, find: Finder) -> float:
        if self._market.n_assets == 1:
            return 0.0
        if self._growths.all():
            return self._rival(find).log_wealth - float(np.log(self._growths).sum())
        return float(self._lead_of(find)[-1])

    def _rival(self, find: Finder) -> Optimum:
        """Nothing counts after ruin, and its period counts only if some rival survives it."""
        market, limits = self._market, self._limits
        if self._growths.all():
            return find(market, limits)
        ruin = int(self._growths.argmin())
        survivor = find(market.at(np.arange(ruin + 2)), limits)
        if survivor.log_wealth > -np.inf or ruin == 0:
            return survivor
        return find(market.at(np.arange(ruin + 1)), limits)

    def _lead_of(self, find: Finder) -> Floats:
        record = run_constant(self._rival(find).weights, self._market, self._limits)
        return paths.lead(record.growth, self._growths)
