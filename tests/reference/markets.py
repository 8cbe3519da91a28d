"""Seeded markets."""

import numpy as np

import sansregret as sr


def noisy(seed, periods=120, assets=5, volatility=0.03):
    return np.exp(np.random.default_rng(seed).normal(0, volatility, (periods, assets)))


def hostile(seed, periods=150, assets=4, low=0.5, high=2.0):
    """Long regimes with every relative at an extreme."""
    rng = np.random.default_rng(seed)
    regimes = rng.choice([low, high], (6, assets)).repeat(-(-periods // 6), axis=0)[:periods]
    return np.where(rng.random((periods, assets)) < 0.1, low * high / regimes, regimes)


def gappy_prices(seed, periods=60, assets=4):
    """Halts, late listings, delistings and bankruptcies."""
    rng = np.random.default_rng(seed)
    prices = 10 * noisy(seed, periods + 1, assets, 0.1).cumprod(axis=0)
    for _ in range(3 * assets):
        start = rng.integers(-3, periods)
        rows = slice(max(start, 0), max(start + rng.integers(1, 8), 0))
        prices[rows, rng.integers(assets)] = 0.0 if rng.random() < 0.1 else np.nan
    return prices


def run(spec, relatives, **options):
    return sr.backtest(spec, sr.Market.from_relatives(relatives), **options)
