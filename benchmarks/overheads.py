"""What surrounds a backtest, against the work that it serves."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import sansregret as sr
from benchmarks.tools import Result, market, peak_bytes, seconds

CHORES = {
    "pair regrets": lambda run: run.regret.internal,
    "BCRP": lambda run: run.regret.external,
    "p-value": lambda run: run.regret.p_value,
    "metrics": lambda run: run.metrics,
    "break-even and alpha": lambda run: run.versus,
    "monthly audit": lambda run: sr.audit(run.weights.iloc[::21], run.market, 0.001).changes(),
}


def afresh(chore: Callable[[sr.Run], object], run: sr.Run) -> object:
    """On the same run, with nothing computed yet on it or on its market."""
    return chore(sr.Run(run.name, replace(run.market), run.fees, run.record, run.strategy))


def feed(spec: str, on: sr.Market) -> None:
    live = sr.Live(spec, on.assets)
    for row in on.relatives:
        live.update(row)


def measure() -> Iterator[Result]:
    nyse = sr.load_dataset("nyse-o")
    for spec in "eg", "gbh":
        live, batch = seconds(partial(feed, spec, nyse), partial(sr.backtest, spec, nyse))
        yield (
            f"Live.update against the batch step, {spec}",
            live / nyse.n_periods,
            batch / nyse.n_periods,
        )
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "page.html")
        for on in (
            nyse,
            market(1_000_000, 4),
            market(2500, 500, gaps=True),
            market(250, 3000, wild=True),
        ):
            run, size = sr.backtest("gbh", on, 0.001), f"{on.n_periods:,} × {on.n_assets:,}"
            gbh = partial(sr.backtest, "gbh", on, 0.001)
            for label, chore in (CHORES | {"report": partial(sr.write_report, path=page)}).items():
                work = partial(afresh, chore, run)
                yield f"{label} against GBH, {size}", *seconds(work, gbh, turns=3), peak_bytes(work)
