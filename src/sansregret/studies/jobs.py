"""A sweep's unit of work: some rules on one subset, at every fee. It can run anywhere."""

import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from operator import attrgetter
from typing import Any

import numpy as np
from numba import cloudpickle  # Numba's copy, which every worker has

from sansregret.analysis.metrics import Metrics
from sansregret.arrays import Floats
from sansregret.engine import Replay, Strategy
from sansregret.market import Market
from sansregret.parameters import look_up
from sansregret.run.result import Run, backtest

_WEALTHS = ("final_wealth", "log_wealth")
_REGRETS = {"internal_regret": attrgetter("internal"), "external_regret": attrgetter("external")}
_METRICS = tuple(field.name for field in fields(Metrics))


def columns_for(measures: Iterable[str]) -> tuple[str, ...]:
    """Wealth, which costs nothing, and then the measures asked for."""
    optional = [*_REGRETS, *_METRICS]
    asked = {look_up(str(name), ["wealth", *optional, "all"], "measure") for name in measures}
    return (*_WEALTHS, *(name for name in optional if asked & {name, "all"}))


class Rules(tuple[Strategy, ...]):
    """Pickled with their code if they come from a user's file or notebook, which workers lack."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack, (self._packed,)

    @cached_property
    def _packed(self) -> bytes:
        for name, module in list(sys.modules.items()):
            if re.fullmatch("rules_[0-9a-f]{16}", name):  # loaded from a spec
                cloudpickle.register_pickle_by_value(module)
        return bytes(cloudpickle.dumps(tuple(self)))


@lru_cache(maxsize=64)
def _unpack(packed: bytes) -> Rules:
    return Rules(cloudpickle.loads(packed))


@dataclass(frozen=True)
class Job:
    rules: Rules
    market: Market
    scored: Market
    """The end of `market`, or the same object if there is no warm-up."""
    fees: tuple[float, ...]
    columns: tuple[str, ...]

    def __call__(self) -> Floats:
        """The figures, by rule, fee and column."""
        return np.array([list(self._rows(rule)) for rule in self.rules])

    def _rows(self, rule: Strategy) -> Iterator[list[float]]:
        # A frozen position makes even a fee-blind rule's actual weights depend on the fee.
        same_weights = self.market.complete and not rule.minds_fees
        decided = None
        for fee in self.fees:
            if decided is not None and same_weights:
                run = backtest(Replay(decided.record.weights), self.scored, fee)
            else:
                run = decided = self._run(rule, fee)
            yield [_measure(column, run, decided) for column in self.columns]

    def _run(self, rule: Strategy, fee: float) -> Run:
        """`backtest(score_from=…)` would cut a new market, and solve its BCRP, for each run."""
        warm_up = self.market.n_periods - self.scored.n_periods
        if warm_up and not rule.hindsight:
            rule = Replay(backtest(rule, self.market, fee).record.weights[warm_up:])
        return backtest(rule, self.scored, fee)


def _measure(column: str, run: Run, decided: Run) -> float:
    """Regret is before fees, so it belongs to the run that decided the weights."""
    if column in _REGRETS:
        return float(_REGRETS[column](decided.regret))
    return float(getattr(run if column in _WEALTHS else run.metrics, column))
