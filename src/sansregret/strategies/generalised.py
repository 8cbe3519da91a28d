"""The generalised universal portfolio: buy and hold over maps of its own weights."""

import math
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from sansregret.arrays import Floats, Integers
from sansregret.compiled import Call, invoke
from sansregret.engine import Period
from sansregret.errors import InputError
from sansregret.learners import Wealth, external
from sansregret.marks import Counter, FromOne, Known, Part, Size, Weights
from sansregret.numerics.bilinear import bilinear
from sansregret.numerics.draws import counter_for, draw
from sansregret.numerics.stationary import Chain, Flows
from sansregret.numerics.vectors import (
    add_multiple,
    add_up,
    copy,
    dot,
    fill,
    normalise,
    zeros,
)
from sansregret.parameters import parameter
from sansregret.strategies.base import RUINED, BuiltIn
from sansregret.strategies.universal import MAX_ENTRIES


class _Generalised(NamedTuple):
    weights: Weights
    maps: Annotated[Floats, Known((1, 2), sums_to_one=True)]  # [map, from, to]
    n_maps: int
    shares: Floats  # of wealth, for each map
    gains: Floats
    wealth: Annotated[Call, Part("n_maps")]
    chain: Chain
    solve: Call
    is_new: FromOne
    admit: Call

    def update(self, period: Period) -> None:
        n, weights = len(period.assets), self.weights
        if self.is_new[n - 1]:
            invoke(self.admit)
        growth = dot(weights, period.relatives, n)
        if growth < RUINED or n == 1:
            return
        rates, guess, inflow, outflow = self.chain.flows
        for i in range(n):
            fill(rates[i], 0.0)
        # One visit to each map gives both its return and its part in the mean map.
        for k, table in enumerate(self.maps):
            self.gains[k] = bilinear(weights, table, period.relatives, n) / growth
            share = self.shares[k] * self.gains[k]
            for i in range(n):
                add_multiple(table[i], share, rates[i], n)
        invoke(self.wealth)
        copy(weights, guess, len(weights))
        fill(inflow, 0.0)
        for i in range(n):
            rates[i, i] = 0.0
            outflow[i] = add_up(rates[i], n)
            add_multiple(rates[i], weights[i], inflow, n)
        invoke(self.solve)


class _Redrawing(NamedTuple):
    """Gives newcomers random rows and columns, such that every row stays uniformly spread."""

    size: Size
    maps: Floats
    is_new: Floats
    draws: Counter

    def update(self) -> None:
        n = self.size[0]
        old = n - int(add_up(self.is_new, n))
        # Exponential variables over their sum are uniform, and independent of that sum.
        for table in self.maps:
            for i in range(n):
                kept, mass = old if i < old else 0, 0.0
                for _ in range(kept):
                    mass -= math.log(draw(self.draws))
                for j in range(n):
                    table[i, j] = table[i, j] * mass if j < kept else -math.log(draw(self.draws))
                normalise(table[i], n)
        fill(self.is_new, 0.0)


@dataclass(frozen=True)
class GUP(BuiltIn):
    """The generalised universal portfolio: Cover's idea on maps, which bounds swap regret.

    A map A sends the share A_ij of whatever is held in i to j. Each keeps the wealth
    W_A = Π P A x that it would have made, and P is the stationary vector of Σ W_A A / Σ W_A. Its
    own wealth is then the mean of the W_A.

    Over all maps with uniform rows, swap regret is at most N(N−1) ln(n+1) + 1. That integral is out
    of reach, so this samples K maps, and only the bound of ln K against each of them is proved. A
    long enough market can take it past the first bound. On dozens of assets, every sampled map
    gives nearly equal weights, and so does the rule.

    The rule follows summaries of the paper's Theorem 7, and the sampling is ours. Each draw comes
    with the N rotations of its columns, so that the first weights are equal. An asset that lists
    later gets random rows and columns. K N² may not exceed 200 million: 584 assets by default.

    Args:
        maps: K. It is rounded down to a multiple of the first N, but is at least N.
        seed: What they are drawn from.

    Examples:
        >>> pair = sr.load_dataset("nyse-o").select(["iroqu", "kinar"])
        >>> [round(sr.backtest(rule, pair).regret.swap, 1) for rule in (sr.GUP(), sr.GBH())]
        [0.6, 4.3]
    """

    name = "gup"
    guarantee = "regret against each of its K maps ≤ ln K"
    cost = "N² × maps"
    paper = "Stoltz and Lugosi (2005)"
    _minds_order = True

    maps: int = parameter(500, 1, 1e8, whole=True)
    seed: int = parameter(0, whole=True)

    def state(self, n_assets: int) -> _Generalised:
        return self._opening_state(np.arange(n_assets), n_assets, 0)

    def _opening_state(self, columns: Integers, room: int, periods: int) -> _Generalised:
        n = len(columns)
        count = max(self.maps // n, 1) * n
        if count * room**2 > MAX_ENTRIES:
            raise InputError(
                f"gup would hold over {MAX_ENTRIES:,} numbers, in {count:,} maps of {room:,} "
                "assets. Use fewer maps or assets."
            )
        maps = zeros(count * room, room).reshape(count, room, -1)
        drawn = np.random.default_rng(self.seed).dirichlet(np.ones(n), (count // n, n))
        for turn in range(n):
            maps[turn::n, :n, :n] = np.roll(drawn, turn, axis=2)
        weights, is_new = zeros(2, room)
        weights[:n] = 1 / n
        # A rate can fall by any factor in one period. It is a mean of draws, so none underflows.
        chain = Chain.create(Flows.create(room), weights, np.array([room]), np.zeros(1), logs=None)
        chain.size[0], chain.totals[n:] = n, 0.0
        learner = external(count, Wealth.create)
        return _Generalised(
            weights=weights,
            maps=maps,
            n_maps=count,
            shares=learner.weights,
            gains=learner.gains,
            wealth=learner.update,
            chain=chain,
            solve=Call(chain.solve),
            is_new=is_new,
            admit=Call(_Redrawing(chain.size, maps, is_new, counter_for(self.seed)).update),
        )
