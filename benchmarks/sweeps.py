"""A sweep of B1EXP and GBH over daily subsets of 3 to 25 assets of NYSE(O)."""

from collections.abc import Iterator
from functools import partial

import sansregret as sr
from benchmarks.baseline import numpy_weights
from benchmarks.tools import Result, against_release, peak_bytes, seconds

SIZES, SAMPLES, RULES = range(3, 26), 20, ["b1exp", "gbh"]


def measure() -> Iterator[Result]:
    nyse = sr.load_dataset("nyse-o")
    sweep = partial(sr.sweep, RULES, nyse, sizes=SIZES, samples=SAMPLES, workers=2)
    wealth = partial(sweep, measures=["wealth"])
    # The baseline's cost depends only on the size, so one sample of each stands for all.
    columns = [nyse.relatives[:, :size].copy() for size in SIZES]
    two, with_regret, baseline = seconds(
        wealth, sweep, lambda: [numpy_weights(rule, x) for x in columns for rule in RULES]
    )
    yield "two threads, against NumPy on one", two, SAMPLES * baseline, peak_bytes(wealth)
    yield "  with internal regret, which NumPy is spared", with_regret, SAMPLES * baseline
    yield "two threads, against one", *seconds(wealth, partial(wealth, workers=1), turns=15)
    same = f"sr.sweep({RULES}, nyse, sizes={SIZES}, samples={SAMPLES}, workers=2)"
    yield "against the earlier release", *against_release(same, "nyse = sr.load_dataset('nyse-o')")
    limited = partial(wealth, limits=sr.Limits(max_weight=0.4, max_turnover=0.05), lag=1)
    yield "with limits and a lag, against without", *seconds(limited, wealth, turns=3)
    more = partial(wealth, samples=5 * SAMPLES)
    yield (
        "five times the runs, against the first",
        *seconds(more, wealth, turns=1),
        peak_bytes(more),
    )
