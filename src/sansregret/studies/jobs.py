"""A sweep's unit of work: some rules on a few subsets, at every fee. It can run anywhere."""

import pickle
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from itertools import chain
from operator import attrgetter
from typing import Any

import numpy as np

from sansregret.analysis.metrics import Metrics
from sansregret.arrays import Floats
from sansregret.engine import Strategy
from sansregret.parameters import look_up
from sansregret.run.result import Backtester, Run
from sansregret.studies.rig import figures_on_rigs, fits_a_rig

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
        import cloudpickle

        for name, module in list(sys.modules.items()):
            if re.fullmatch("rules_[0-9a-f]{16}", name):  # loaded from a spec
                cloudpickle.register_pickle_by_value(module)
        return bytes(cloudpickle.dumps(tuple(self)))


@lru_cache(maxsize=64)
def _unpack(packed: bytes) -> Rules:
    return Rules(pickle.loads(packed))


@dataclass(frozen=True)
class Job:
    rules: Rules
    backtesters: tuple[Backtester, ...]
    """One for each subset, at the first fee."""
    fees: tuple[float, ...]
    columns: tuple[str, ...]

    def __call__(self) -> Floats:
        """The figures, by subset, rule, fee and column."""
        return np.stack([self._figures(rule) for rule in self.rules], axis=1)

    def _figures(self, rule: Strategy) -> Floats:
        subsets = self.backtesters
        if len(subsets) > 1 and all(fits_a_rig(rule, each, self.columns) for each in subsets):
            return figures_on_rigs(rule, subsets, self.fees, "internal_regret" in self.columns)
        return np.array([list(self._rows(each(rule), rule)) for each in subsets])

    def _rows(self, first: Run, rule: Strategy) -> Iterator[list[float]]:
        for run in chain([first], (first.rerun(fee=fee) for fee in self.fees[1:])):
            # Regret is before fees, so runs with the same weights share it.
            fee_blind = not rule.minds_fees and run.market.complete and not run.limits
            yield [_measure(column, run, first if fee_blind else run) for column in self.columns]


def _measure(column: str, run: Run, decided: Run) -> float:
    if column in _REGRETS:
        return float(_REGRETS[column](decided.regret))
    return float(getattr(run if column in _WEALTHS else run.metrics, column))
