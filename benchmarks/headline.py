"""`backtest` against the NumPy and LAPACK loop, on one thread."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

import sansregret as sr
from benchmarks.baseline import numpy_weights
from benchmarks.tools import Result, market, seconds

SMOOTH = [("b1exp", 0.05), ("gbh", None)]
HARDER = [("b1exp", 1), ("b1exp", 10), ("b1exp", "auto"), ("b1pol", None), ("b2pol", None)]


def race(name: str, eta: float | str | None, on: sr.Market, label: str) -> Result:
    """The baseline costs the same each period, so on wide markets it runs only the first few."""
    spec = name if eta is None else f"{name}:eta={eta}"
    head = on.relatives[: max(int(2e10 / on.n_assets**3), 8)]
    if on.complete and "pol" not in name:  # polynomial paths are chaotic
        weights = sr.backtest(spec, on.between(None, on.index[len(head)])).weights.to_numpy()
        assert abs(weights - numpy_weights(name, head, eta or 0)).max() < 1e-9, spec
    ours, baseline = seconds(
        lambda: sr.backtest(spec, on),
        lambda: numpy_weights(name, head, eta or 0),
        turns=21 if on.n_assets < 100 else 5,
    )
    return f"{spec}, {label}", ours, baseline * on.n_periods / len(head)


def against_the_limit(name: str, on: sr.Market) -> Result:
    square = np.ones((on.n_assets, on.n_assets))
    ours, one_pass = seconds(
        lambda: sr.backtest(name, on), lambda: np.multiply(square, 1.0001, out=square)
    )
    return "  against one in-place pass a period", ours, one_pass * on.n_periods


def beyond_floats(on: sr.Market) -> Result:
    """The baseline's rates leave the range of floats at such an η, so it runs at a safe one."""
    times = seconds(
        lambda: sr.backtest("b1exp:eta=1000", on), lambda: numpy_weights("b1exp", on.relatives, 10)
    )
    return f"b1exp:eta=1000, {on.n_assets:,} wild assets", *times


def measure() -> Iterator[Result]:
    nyse = sr.load_dataset("nyse-o")
    for rule in SMOOTH + HARDER:
        yield race(*rule, nyse, "NYSE(O)")
    holes = np.random.default_rng(0).random(nyse.relatives.shape) < 0.01
    gappy = sr.Market.from_prices(pd.DataFrame(nyse.relatives.cumprod(axis=0)).mask(holes))
    for rule in SMOOTH:
        yield race(*rule, gappy, "NYSE(O) with 1% of prices missing")
    for assets in 500, 2000:
        calm = market(250, assets)
        for rule in SMOOTH:
            yield race(*rule, calm, f"{assets:,} assets")
            if assets == 2000:
                yield against_the_limit(rule[0], calm)
    for assets, periods in (100, 250), (500, 250), (2000, 30):
        wild = market(periods, assets, wild=True)
        for rule in HARDER[1:4]:
            yield race(*rule, wild, f"{assets:,} wild assets")
    for assets in 100, 500:
        yield beyond_floats(market(40, assets, wild=True))
