"""The journal version's last theorem: the generalised universal portfolio bounds swap regret."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import chain

import pandas as pd

from sansregret.market import Market
from sansregret.run.result import backtest
from sansregret.studies.paper.examples import counter_example_market, theorems_eta
from sansregret.studies.paper.experiments import Design
from sansregret.studies.subsets import Subset, draw_subsets
from sansregret.studies.threads import Task, in_parallel

RIVALS = ("eg", "b1exp", "gbh", "up")


def on_subsets(nyse: Market, design: Design, workers: int | None) -> pd.DataFrame:
    """Daily and without costs. The subsets are small, since a map has N² entries to sample."""
    specs = {"up": f"up:samples={design.universal_samples}"}

    def rows_of(subset: Subset) -> list[dict[str, object]]:
        return [subset._asdict() | row for row in _rows(specs, nyse.select(subset.assets))]

    subsets = draw_subsets(nyse, design.swap_sizes, design.samples, design.seed)
    tasks = [Task(partial(rows_of, subset), effort=1) for subset in subsets]
    return pd.DataFrame(chain.from_iterable(in_parallel("Swap regret", tasks, workers)))


def on_the_counter_example(design: Design) -> pd.DataFrame:
    """After each number of rounds, with EG and B1EXP at the theorems' η."""
    rows = []
    for n in design.horizons:
        market = counter_example_market(n)
        tuned = {name: f"{name}:{theorems_eta(market.relatives)}" for name in ("eg", "b1exp")}
        rows += [{"n": n} | row for row in _rows(tuned, market)]
    return pd.DataFrame(rows)


def _rows(specs: dict[str, str], market: Market) -> Iterator[dict[str, object]]:
    """GUP and each rival, at its defaults unless it has a spec. The bound is the theorem's."""
    bound = market.n_assets * (market.n_assets - 1) * math.log(market.n_periods + 1) + 1
    for name in ("gup", *RIVALS):
        run = backtest(specs.get(name, name), market)
        figures = {"log_wealth": run.log_wealth, "swap_regret": run.regret.swap, "bound": bound}
        yield {"strategy": name, **figures}
