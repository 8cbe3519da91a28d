"""Clocks, and markets to time on."""

import os
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import sansregret as sr

COMMAND = str(Path(sys.executable).with_name("sansregret"))
Result = tuple[str, float, float] | tuple[str, float, float, int]


def seconds(work: Callable[[], object], budget: float = 0.5) -> float:
    """The best of at least two runs, so that compiling and loading are left out."""
    times: list[float] = []
    while len(times) < 2 or (sum(times[1:]) < budget and len(times) < 200):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def peak_bytes(work: Callable[[], object]) -> int:
    """Allocated at once, including room for fallbacks that is never touched."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def process(*arguments: object, runs: int = 3, **variables: str) -> tuple[float, int]:
    """The best wall time of a command, and its peak resident memory."""
    # A small launcher, because a child starts with the peak of the process that forked it.
    launcher = (
        "import resource, subprocess, sys, time; started = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, capture_output=True);"
        "print(time.perf_counter() - started);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    line = [sys.executable, "-c", launcher, *map(str, arguments)]
    outputs = [
        subprocess.check_output(line, env=os.environ | variables).split() for _ in range(runs)
    ]
    return min((float(wall), 1024 * int(memory)) for wall, memory in outputs)


def prices(periods: int, assets: int, wild: bool = False, gaps: bool = False) -> pd.DataFrame:
    """Calm is like stocks. Wild is like crypto: 6% a day, with fat tails."""
    rng = np.random.default_rng([periods, assets])
    shape = periods + 1, assets
    steps = 0.035 * rng.standard_t(3, shape).clip(-25, 25) if wild else rng.normal(0, 0.015, shape)
    steps += rng.normal(0, 0.008, (periods + 1, 1))
    values = 100 * np.exp(steps.cumsum(axis=0) * min(1, (20_000 / periods) ** 0.5))
    if gaps:
        values[rng.random(shape) < 0.01] = np.nan
        values[: periods // 3, 1::10] = values[2 * periods // 3 :, 2::10] = np.nan
    dates = pd.date_range(
        "2000-01-03", periods=periods + 1, freq="B" if periods < 50_000 else "min", name="date"
    )
    return pd.DataFrame(values, dates).add_prefix("s")


def market(periods: int, assets: int, wild: bool = False, gaps: bool = False) -> sr.Market:
    return sr.Market.from_prices(prices(periods, assets, wild, gaps))
