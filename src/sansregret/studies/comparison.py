"""Strategies side by side."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from sansregret.engine.account import Fee
from sansregret.errors import InputError
from sansregret.market import Market
from sansregret.market.calendar import When
from sansregret.run.result import Run, backtest
from sansregret.strategies import Spec, expand


@dataclass(frozen=True, repr=False)
class Comparison:
    """Runs in the order asked, market by market. Index it by position or by strategy."""

    runs: tuple[Run, ...]

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        return [summary(run) for run in self.runs]

    @property
    def table(self) -> pd.DataFrame:
        """A row for each run: wealth, regrets, bounds, metrics, and tests against buy and hold."""
        bounds = dict.fromkeys(["internal_bound", "external_bound"], float)
        return pd.DataFrame(self.rows).astype(bounds)

    def __getitem__(self, key: int | str) -> Run:
        if isinstance(key, str):
            return {run.name: run for run in reversed(self.runs)}[key]
        return self.runs[key]

    def __iter__(self) -> Iterator[Run]:
        return iter(self.runs)

    def __len__(self) -> int:
        return len(self.runs)

    def __repr__(self) -> str:
        shown = [
            "market",
            "strategy",
            "hindsight",
            "final_wealth",
            "internal_regret",
            "external_regret",
        ]
        return self.table[shown].to_string(index=False)


def summary(run: Run) -> dict[str, Any]:
    """Every figure of a run, by name."""
    regret, swap = run.regret, run.regret.worst_swap
    return {
        "market": run.market.name,
        "strategy": run.name,
        "hindsight": run.hindsight,
        "final_wealth": run.final_wealth,
        "log_wealth": run.log_wealth,
        "internal_regret": regret.internal,
        "internal_bound": regret.internal_bound,
        "external_regret": regret.external,
        "external_bound": regret.external_bound,
        "swap_from": swap and swap.source,
        "swap_to": swap and swap.target,
        **asdict(run.metrics),
        **asdict(run.versus),
    }


def compare(
    strategies: Spec | Iterable[Spec],
    markets: Market | Iterable[Market],
    fee: Fee = 0.0,
    *,
    score_from: When | None = None,
) -> Comparison:
    """Run each strategy, or each point of a grid, on each market.

    >>> table = sr.compare(["eg:eta=0.01/1", "gbh"], sr.load_dataset("djia")).table
    >>> table[["strategy", "final_wealth"]].round(3).values.tolist()
    [['eg:eta=0.01', 0.812], ['eg:eta=1', 0.763], ['gbh', 0.809]]
    """
    rules = expand(strategies)
    listed = list(markets) if isinstance(markets, Iterable) else [markets]
    if not listed:
        raise InputError("Give at least one market.")
    runs = (
        backtest(rule, market, fee, score_from=score_from) for market in listed for rule in rules
    )
    return Comparison(tuple(runs))
