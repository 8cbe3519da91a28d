"""Ten times the periods, against the shorter run."""

from collections.abc import Iterator
from functools import partial

import sansregret as sr
from benchmarks.tools import Result, market, peak_bytes, seconds

LINEAR = ["eg", "b1exp", "b1exp:eta=auto", "b1pol", "gbh", "ons", "olmar", "rmr", "anticor"]


def with_regret(spec: str, on: sr.Market) -> float:
    return sr.backtest(spec, on, 0.001).regret.internal


def measure() -> Iterator[Result]:
    for specs, periods in (LINEAR, 100_000), (["ftl", "corn", "bnn"], 500):
        short, long = market(periods, 10), market(10 * periods, 10)
        for spec in specs:
            less, more = partial(with_regret, spec, short), partial(with_regret, spec, long)
            times, peak = seconds(more, less, turns=3), peak_bytes(more)
            memory = f"{peak / peak_bytes(less):.1f}× the memory"
            yield f"{spec}, to {10 * periods:,} periods: {memory}", *times, peak
