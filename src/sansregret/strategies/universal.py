"""Cover's universal portfolio: buy and hold over constantly rebalanced portfolios."""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from typing import Annotated, NamedTuple

import numpy as np

from sansregret.arrays import Floats, Integers
from sansregret.compiled import Call, invoke, jitable
from sansregret.engine import Bounds, Evidence, Period
from sansregret.errors import InputError
from sansregret.learners import Wealth
from sansregret.learners.constructions import external_and_potential
from sansregret.learners.running_products import within_range
from sansregret.marks import Counter, FromOne, Known, Part, Size, Weights
from sansregret.numerics.draws import counter_for, draw
from sansregret.numerics.portfolio_table import (
    grouped,
    grow_and_average,
    mean_portfolio,
    with_room_for,
)
from sansregret.numerics.sobol import MAX_DIMENSIONS, sobol_points
from sansregret.numerics.vectors import copy, extremes, fill, zeros
from sansregret.parameters import parameter
from sansregret.strategies.base import BuiltIn, find_gains

# Gaussian quadrature's nodes along each axis. One asset alone has as many, since more may list.
NODES = {1: 1024, 2: 1024, 3: 128}
MAX_ENTRIES = 200_000_000
# From this many weights on, reading them takes most of a period, so they are held as float32.
LARGE_SAMPLE = 2_000_000


class _Universal(NamedTuple):
    weights: Weights
    # [group, asset, lane]: eight portfolios side by side
    portfolios: Annotated[Floats, Known((1,), sums_to_one=True)]
    n_portfolios: int
    wealth: Annotated[Call, Part("n_portfolios")]  # the learner that keeps the next two
    wealths: Floats  # of each portfolio, up to a factor
    excursion: Floats
    asset_gains: Floats
    sums: Floats
    is_new: FromOne
    admit: Call
    grow_on_logarithms: Call

    def update(self, period: Period) -> None:
        n = len(period.assets)
        if self.is_new[n - 1]:
            invoke(self.admit)
        if not find_gains(self.weights, period, self.asset_gains):
            return
        # No portfolio gains more than the best asset, or less than the worst.
        worst, best = extremes(self.asset_gains, n)
        if within_range(self.excursion, max(best, 1 / worst) - 1):
            grow_and_average(self.portfolios, self.asset_gains, self.wealths, self.sums, n)
        else:
            invoke(self.grow_on_logarithms)
        mean_portfolio(self.sums, self.weights, n)


class _Folding(NamedTuple):
    """A period in which the wealths could leave the range of floats, so it is played on logs."""

    size: Size
    portfolios: Floats
    asset_gains: Floats
    sums: Floats
    gains: Floats
    fold: Call
    wealths: Floats

    def update(self) -> None:
        n = self.size[0]
        fill(self.gains, 1.0)
        grow_and_average(self.portfolios, self.asset_gains, self.gains, self.sums, n)
        invoke(self.fold)
        fill(self.asset_gains, 1.0)
        copy(self.wealths, self.gains, len(self.gains))
        grow_and_average(self.portfolios, self.asset_gains, self.gains, self.sums, n)


class _Admission(NamedTuple):
    """Gives a newcomer a random share of each portfolio, so that they still follow the prior."""

    size: Size
    portfolios: Floats
    is_new: Floats
    draws: Counter  # [0]: where the random sequence has got to
    prior: float

    def update(self) -> None:
        for i in range(self.size[0]):
            if not self.is_new[i]:
                continue
            for table in self.portfolios:
                for lane in range(table.shape[1]):
                    table[i, lane] = _draw_share(self.draws, i, self.prior)
                for j in range(i):
                    for lane in range(table.shape[1]):
                        table[j, lane] *= 1 - table[i, lane]
            self.is_new[i] = 0.0


@jitable
def _draw_share(draws: Integers, others: int, prior: float) -> float:
    """One weight of a portfolio drawn from the prior, beside so many others."""
    if prior == 1:
        return 1 - math.pow(draw(draws), 1 / others)
    # At 1/2, weights are the squares of a random point on a sphere. Take its first two together.
    pair = 1 - draw(draws) ** (2 / (others - 1)) if others > 1 else 1.0
    return pair * math.cos(math.pi * draw(draws)) ** 2


@dataclass(frozen=True)
class UP(BuiltIn):
    """Cover's universal portfolio: the mean of all constant weights, each by its wealth.

    The mean is by Gaussian quadrature for two and three assets: exact up to 2,047 and 254
    periods, and close for far longer. Above that it is over scrambled Sobol points. An asset that
    lists later gets a random share of each point. If the first assets and the points make 2 million
    weights or more, they are held as float32, which moves each by at most 6e-8.

    Args:
        samples: The number of Sobol points.
        seed: What they are drawn from.
        grid: Use the weights k / `grid` instead, as Cover's tables do with 20.
        prior: The parameter of the Dirichlet prior. 1 is Cover's uniform one. 0.5 is Cover and
            Ordentlich's (1996), which favours the simplex's edges and about halves the bound.

    Examples:
        >>> pair = sr.load_dataset("nyse-o").select(["iroqu", "kinar"])
        >>> [round(sr.backtest(up, pair).final_wealth, 4) for up in (sr.UP(), sr.UP(grid=20))]
        [40.3065, 38.6727]
    """

    name = "up"
    guarantee = "external ≤ (N−1) ln(n+1) if the integral is exact; half that + ln 2 at prior=0.5"
    cost = "N × samples"
    paper = "Cover (1991)"
    _minds_order = True

    samples: int = parameter(10_000, 1, 1e8, whole=True)
    seed: int = parameter(0, whole=True)
    grid: int | None = parameter(None, 1, 1e8, whole=True)
    prior: float = parameter(1.0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.prior not in (1, 0.5) or (self.grid and self.prior != 1):
            raise InputError("The prior of up must be 1 or 0.5, and 1 on a grid.")

    def state(self, n_assets: int) -> _Universal:
        return self._opening_state(np.arange(n_assets), n_assets, 0)

    def _opening_state(self, columns: Integers, room: int, periods: int) -> _Universal:
        n = len(columns)
        points, shares, mean = _portfolios(n, self.samples, self.seed, self.grid, self.prior)
        _require_room(len(shares), room)
        portfolios = with_room_for(points, room)
        learner, potential = external_and_potential(len(shares), Wealth.create, shares)
        wealths, size = potential.table.flows.rates[0], np.array([n])
        weights, is_new, asset_gains = zeros(3, room)
        weights[:n], sums = mean, zeros(portfolios[0].size)
        admission = _Admission(size, portfolios, is_new, counter_for(self.seed), self.prior)
        folding = _Folding(
            size, portfolios, asset_gains, sums, learner.gains, potential.fold, wealths
        )
        return _Universal(
            weights=weights,
            portfolios=portfolios,
            n_portfolios=len(shares),
            wealth=learner.update,
            wealths=wealths,
            excursion=potential.excursion,
            asset_gains=asset_gains,
            sums=sums,
            is_new=is_new,
            admit=Call(admission.update),
            grow_on_logarithms=Call(folding.update),
        )

    def bounds(self, evidence: Evidence) -> Bounds:
        n_periods, n_assets = evidence.relatives.shape
        if self.grid or n_periods + n_assets - 1 > 2 * NODES.get(n_assets, 0):
            return Bounds()
        bound = (n_assets - 1) * math.log(n_periods + 1)
        return Bounds(external=bound if self.prior == 1 else bound / 2 + math.log(2))


@lru_cache(maxsize=2)  # a sweep asks for the same ones again and again
def _portfolios(
    n: int, samples: int, seed: int, grid: int | None, prior: float
) -> tuple[Floats, Floats, Floats]:
    """The portfolios in groups of eight, each one's share of the first wealth, and their mean."""
    count = math.comb(grid + n - 1, n - 1) if grid else samples
    _require_room(count, n)
    if n == 1:
        points, shares = np.ones((NODES[1], 1)), np.ones(NODES[1])
    elif n in NODES and not grid:
        points, shares = _quadrature(n, prior)
    else:
        points = _grid(n, grid) if grid else _sampled(n, samples, seed, prior)
        shares = np.ones(count)
    table, shares = grouped(points), shares / shares.sum()
    return table, shares, np.einsum("k,ki->i", shares, points)


def _require_room(count: int, n: int) -> None:
    if count * n > MAX_ENTRIES:
        raise InputError(f"up would hold over {MAX_ENTRIES:,} weights. Lower its grid or samples.")


def _quadrature(n: int, prior: float) -> tuple[Floats, Floats]:
    """Each axis in turn breaks a piece off what is left of the unit stick."""
    from scipy.special import roots_jacobi

    points, shares = np.ones((1, 1)), np.ones(1)
    for others in range(n - 1, 0, -1):
        # The piece is Beta(prior, others × prior). A whole power of its density is a polynomial.
        whole, fraction = divmod((others - 1) * prior, 1)
        nodes, masses = roots_jacobi(NODES[n], prior - 1 + fraction, prior - 1)
        left, shares = points[:, -1:], np.outer(shares, masses * (1 - nodes) ** whole).ravel()
        pieces = [(left * (1 + sign * nodes) / 2).ravel() for sign in (1, -1)]
        points = np.column_stack([points[:, :-1].repeat(len(nodes), axis=0), *pieces])
    return points, shares


def _grid(n: int, steps: int) -> Floats:
    bars = np.array([*combinations(range(steps + n - 1), n - 1)], float)
    return np.asarray((np.diff(bars, prepend=-1, append=steps + n - 1) - 1) / steps)


def _sampled(n: int, samples: int, seed: int, prior: float) -> Floats:
    """Gamma variables over their sum: exponential ones for a prior of 1, squared normal for 1/2."""
    if n > MAX_DIMENSIONS:
        raise InputError(f"up takes at most {MAX_DIMENSIONS:,} assets.")
    points = sobol_points(samples, n, seed)
    np.maximum(points, 2.0**-31, out=points)
    if prior == 1:
        np.log(points, out=points)
    else:
        from scipy.special import ndtri

        points = ndtri(points / 2) ** 2
    points /= points.sum(axis=1, keepdims=True)
    if points.size < LARGE_SAMPLE:
        return points
    # A sum above 1 would compound into wealth, so the rounding goes to each one's least weight.
    singles, least = points.astype(np.float32), (np.arange(samples), points.argmin(axis=1))
    singles[least] = np.maximum(singles[least] + (1 - singles.sum(axis=1, dtype=float)), 0)
    return np.asarray(singles)
