"""The runs that a figure is about, and what to call them."""

from collections.abc import Iterable
from typing import TypeAlias

from sansregret.errors import InputError
from sansregret.run.result import Run
from sansregret.studies.comparison import Comparison

Runs: TypeAlias = Run | Iterable[Run]


def all_runs(result: Runs) -> list[Run]:
    runs = list(result) if isinstance(result, Iterable) else [result]
    if not runs or not all(isinstance(run, Run) for run in runs):
        raise InputError(
            "Give what sr.backtest, sr.audit or sr.compare returns, or a list of runs."
        )
    return runs


def one_run(result: Runs) -> Run:
    run, *others = all_runs(result)
    if others:
        raise InputError(f"This figure shows one run. Pick one, such as result[0] for {run.name}.")
    return run


def label(strategy: str, hindsight: bool) -> str:
    return f"{strategy} (hindsight)" if hindsight else strategy


def labels(runs: list[Run]) -> list[str]:
    """A different one for each run, with its market if there are several."""
    together = Comparison(tuple(runs))
    several = len(together.by_market) > 1
    return [
        label(f"{market} {strategy}" if several else strategy, run.hindsight)
        for (market, strategy), run in zip(together.labels, runs, strict=True)
    ]
