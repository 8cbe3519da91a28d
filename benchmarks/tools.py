"""Clocks, the earlier release, and markets to time on."""

import gc
import os
import subprocess
import sys
import tempfile
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from timeit import timeit

import numpy as np
import pandas as pd
import pyarrow as pa

import sansregret as sr

COMMAND = str(Path(sys.executable).with_name("sansregret"))
ROOT = Path(__file__).parents[1]
RELEASE = ROOT / ".venv-release" / "bin"  # `make bench` installs it
# Small, because a child starts with the peak memory of the process that forked it.
LAUNCHER = (
    "import resource, subprocess, sys, time; started = time.perf_counter();"
    "subprocess.run(sys.argv[1:], check=True, capture_output=True);"
    "print(time.perf_counter() - started);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)
IMPORTS = sys.executable, "-c", "import numba, pandas"
TURN_SECONDS = 0.1
Launch = tuple[list, Path]  # a command line, and the folder that it runs in
Result = tuple[str, float, float] | tuple[str, float, float, int]


def seconds(*works: Callable[[], object], turns: int = 5) -> list[float]:
    """Each one's median over alternating turns, since a shared machine's speed drifts."""
    works[0]()  # ours comes first, and may have to compile
    return np.median([[_turn(work) for work in works] for _ in range(turns)], axis=0).tolist()


def _turn(work: Callable[[], object]) -> float:
    times: list[float] = []
    while sum(times) < TURN_SECONDS:
        times.append(timeit(work, gc.enable, number=1))
    return min(times)


@contextmanager
def arrow_on_every_core() -> Iterator[None]:
    """As by default. OMP_NUM_THREADS=1, set for BLAS, holds Arrow to one core but not pandas."""
    before = pa.cpu_count()
    pa.set_cpu_count(os.cpu_count())
    yield
    pa.set_cpu_count(before)


def peak_bytes(work: Callable[[], object]) -> int:
    """Allocated at once, including room for fallbacks that is never touched."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def command(*arguments: object, turns: int = 5) -> tuple[float, float, int]:
    """The time of a command, that of IMPORTS, and the command's peak resident memory."""
    return race(([COMMAND, *arguments], ROOT), ([*IMPORTS], ROOT), turns)


def command_against_release(
    *arguments: object, turns: int = 5, cold: bool = False
) -> tuple[float, float, int]:
    """As `command`, against the same in the earlier release. A cold run has to compile."""
    ours, theirs = [COMMAND, *arguments], [RELEASE / "sansregret", *arguments]
    return race((ours, ROOT), (theirs, ROOT), turns, cold)


def against_release(work: str, setup: str = "", turns: int = 3) -> tuple[float, float]:
    """The time of a Python statement here and in the earlier release, compilation left out.

    Both texts can use `sr`, `np`, and this module's `prices` and `market`.
    """
    script = (
        "import numpy as np, sansregret as sr\n"
        "from benchmarks.tools import market, prices, seconds\n"
        f"{setup}\nprint(*seconds(lambda: exec({work!r}, globals()), turns=1))"
    )
    pythons = sys.executable, RELEASE / "python"
    times = [[_figures([python, "-c", script])[-1] for python in pythons] for _ in range(turns)]
    ours, theirs = np.median(times, axis=0)
    return ours, theirs


def race(ours: Launch, other: Launch, turns: int, cold: bool = False) -> tuple[float, float, int]:
    """The median times of two programs, and the first one's peak resident memory."""

    def launch(line: list, folder: Path) -> list[float]:
        with tempfile.TemporaryDirectory() as empty:
            cache = {"NUMBA_CACHE_DIR": empty} if cold else {}
            return _figures([sys.executable, "-c", LAUNCHER, *line], folder, **cache)

    runs = [launch(*ours) + launch(*other) for _ in range(turns)]
    our_time, kilobytes, other_time, _ = np.median(runs, axis=0)
    return our_time, other_time, int(1024 * kilobytes)


def _figures(line: list, folder: Path = ROOT, **variables: str) -> list[float]:
    """What a program prints. Each Python must find its own sansregret, so PYTHONPATH goes."""
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    output = subprocess.check_output([*map(str, line)], cwd=folder, env=inherited | variables)
    return [*map(float, output.split())]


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
    known = {"adjusted_for": "both"} if wild else {}  # or wild moves are asked about as splits
    return sr.Market.from_prices(prices(periods, assets, wild, gaps), **known)
