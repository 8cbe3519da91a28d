"""Cover's universal portfolio: buy and hold over constantly rebalanced portfolios."""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from sansregret.arrays import Floats
from sansregret.compiled import Call, invoke, lanes
from sansregret.compiled.lanes import LANES, load, pick, splat, store, total
from sansregret.engine import Bounds, Evidence, Period
from sansregret.errors import InputError
from sansregret.learners import Wealth, external
from sansregret.numerics.vectors import add_up, dot, fill
from sansregret.parameters import parameter
from sansregret.strategies.base import BuiltIn

NODES = {1: 1, 2: 1024, 3: 128}  # Gauss-Legendre nodes along each axis
MAX_ENTRIES = 200_000_000


class _Universal(NamedTuple):
    weights: Floats
    portfolios: Floats  # [group, asset, lane]: eight portfolios side by side
    shares: Floats  # of wealth, for each portfolio
    gains: Floats
    learn: Call
    sums: Floats  # [asset, lane]

    def update(self, period: Period) -> None:
        n, relatives = len(period.relatives), period.relatives
        growth = dot(self.weights, relatives, n)
        if growth < 1e-250:
            return
        fill(self.sums, 0.0)
        # One visit to each portfolio gives both its return and its part in the next weights.
        for group in range(len(self.portfolios)):
            even = odd = splat(0.0)
            for i in range(0, n - 1, 2):
                even += pick(relatives, i) * load(self.portfolios, (group, i, 0))
                odd += pick(relatives, i + 1) * load(self.portfolios, (group, i + 1, 0))
            if n % 2:
                even += pick(relatives, n - 1) * load(self.portfolios, (group, n - 1, 0))
            gains = (even + odd) * (1 / growth)
            store(self.gains, group * LANES, gains)
            shares = load(self.shares, group * LANES) * gains
            for i in range(n):
                part = shares * load(self.portfolios, (group, i, 0))
                store(self.sums, i * LANES, load(self.sums, i * LANES) + part)
        invoke(self.learn)
        whole = add_up(self.sums, n * LANES)
        for i in range(n):
            self.weights[i] = total(load(self.sums, i * LANES)) / whole


@dataclass(frozen=True)
class UP(BuiltIn):
    """Cover's universal portfolio: the mean of all constant weights, each by its wealth.

    The mean is by Gauss-Legendre quadrature for two and three assets: exact up to 2,047 and 254
    periods, and close for far longer. Above that it is over `samples` scrambled Sobol points,
    drawn from `seed`. `grid=20` uses the weights k/20 instead, as Cover's tables do.

    >>> pair = sr.load_dataset("nyse-o").select(["iroqu", "kinar"])
    >>> [round(sr.backtest(rule, pair).final_wealth, 4) for rule in (sr.UP(), sr.UP(grid=20))]
    [40.3065, 38.6727]
    """

    name = "up"
    guarantee = "external ≤ (N−1) ln(n+1), where the integral is exact"
    cost = "N × samples"
    paper = "Cover (1991)"

    samples: int = parameter(10_000, 1, 1e8, whole=True)
    seed: int = parameter(0, whole=True)
    grid: int | None = parameter(None, 1, 1e8, whole=True)

    def state(self, n_assets: int) -> _Universal:
        portfolios, prior = _portfolios(n_assets, self.samples, self.seed, self.grid)
        learner = external(len(prior), Wealth.create, prior)
        first = np.einsum("gil,gl->i", portfolios, learner.weights.reshape(-1, LANES))
        weights, sums = lanes.filled(n_assets, first), lanes.zeros(n_assets * LANES)
        return _Universal(weights, portfolios, learner.weights, learner.gains, learner.update, sums)

    def bounds(self, evidence: Evidence) -> Bounds:
        n_periods, n_assets = evidence.relatives.shape
        exact = not self.grid and n_periods + n_assets - 1 <= 2 * NODES.get(n_assets, 0)
        return Bounds(external=(n_assets - 1) * math.log(n_periods + 1) if exact else None)


@lru_cache(maxsize=2)  # a sweep asks for the same ones again and again
def _portfolios(n: int, samples: int, seed: int, grid: int | None) -> tuple[Floats, Floats]:
    """The portfolios in groups of eight, and each one's share of the first wealth."""
    count = math.comb(grid + n - 1, n - 1) if grid else samples
    if count * n > MAX_ENTRIES:
        raise InputError(f"up would hold over {MAX_ENTRIES:,} weights. Lower its grid or samples.")
    if n in NODES and not grid:
        points, prior = _quadrature(n)
    else:
        points, prior = _grid(n, grid) if grid else _sobol(n, samples, seed), np.ones(count)
    groups = lanes.zeros(lanes.padded(len(points)) * n).reshape(-1, n, LANES)
    for lane in range(LANES):
        groups[: len(points[lane::LANES]), :, lane] = points[lane::LANES]
    return groups, prior / prior.sum()


def _quadrature(n: int) -> tuple[Floats, Floats]:
    """Each axis in turn breaks a piece off what is left of the unit stick."""
    from scipy.special import roots_legendre

    nodes, masses = roots_legendre(NODES[n])
    points, prior = np.ones((1, 1)), np.ones(1)
    for _ in range(n - 1):
        left = points[:, -1:]
        prior = (prior[:, None] * left * masses).ravel()
        pieces = [(left * (1 + sign * nodes) / 2).ravel() for sign in (1, -1)]
        points = np.column_stack([points[:, :-1].repeat(len(nodes), axis=0), *pieces])
    return points, prior


def _grid(n: int, steps: int) -> Floats:
    bars = np.array([*combinations(range(steps + n - 1), n - 1)], float)
    return np.asarray((np.diff(bars, prepend=-1, append=steps + n - 1) - 1) / steps)


def _sobol(n: int, samples: int, seed: int) -> Floats:
    from scipy.stats import qmc

    uniform = qmc.Sobol(n, rng=seed).random_base2((samples - 1).bit_length())[:samples]
    # Normalised exponential variables are uniform on the simplex.
    points = -np.log(np.maximum(uniform, 2.0**-31))
    return np.asarray(points / points.sum(axis=1, keepdims=True))
