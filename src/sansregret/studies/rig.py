"""A rig is one rule's backtest, wired once and then run on one subset after another.

Wiring a backtest takes as long as a thousand periods of a small market, and holds the GIL.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from sansregret.analysis.pairs import BandOfRegrets, is_narrow
from sansregret.arrays import Floats
from sansregret.engine import Replay, Strategy, fees_for
from sansregret.engine.ledger import LOG_WEALTH, wealth_from
from sansregret.engine.simulation import Simulation
from sansregret.engine.strategy import family, ignores_fees, is_own
from sansregret.engine.terms import Terms
from sansregret.market import Market
from sansregret.run.result import Backtester

COLUMNS = ("final_wealth", "log_wealth", "internal_regret")


def fits_a_rig(rule: Strategy, backtester: Backtester, columns: tuple[str, ...]) -> bool:
    """Whether subsets of one size differ, for this rule, in nothing but their relatives."""
    market = backtester.market
    return (
        not any(is_own(part) or part.hindsight or part._orders_wait for part in family(rule))
        and market.complete
        and market.cash is None
        and not (market.features or backtester.terms.limits or backtester.history)
        and market.n_assets > 1
        and is_narrow(market)
        and set(columns) <= set(COLUMNS)
    )


def figures_on_rigs(
    rule: Strategy, backtesters: Sequence[Backtester], fees: tuple[float, ...], regret: bool
) -> Floats:
    """By subset, fee and column: the two wealths and, with `regret`, the internal regret."""
    markets, terms = [each.market for each in backtesters], backtesters[0].terms
    # A mix trades while it is wired, so a rule that minds fees needs a new rig for each.
    groups = [(fee,) for fee in fees] if rule.minds_fees else [fees]
    rigs = (_Rig(rule, markets[0], terms, group, regret) for group in groups)
    return np.concatenate([[rig.figures(market) for market in markets] for rig in rigs], axis=1)


class _Rig:
    """For fees at which the rule wants the same weights.

    Every part reads one table of relatives, into which each subset is copied in its turn.
    """

    def __init__(
        self, rule: Strategy, market: Market, terms: Terms, fees: tuple[float, ...], regret: bool
    ) -> None:
        self._fees, self._relatives = fees, market.relatives.copy()
        market = replace(market, relatives=self._relatives.view())  # which makes the view read-only
        account = partial(
            Simulation,
            timeline=market,
            fees=fees_for(fees[0], market.assets),
            first=0,
            opens_at=0,
            complete=True,
        )
        self._at_first_fee = self._at_other_fees = account(rule, terms=terms)
        weights = self._at_first_fee.tables["weights"].view()
        weights.flags.writeable = False  # so that a replay's snapshot leaves them out
        if ignores_fees(rule) and len(fees) > 1:
            self._at_first_fee.run_afresh(1, fees[0])  # a replay is wired with its first weights
            self._at_other_fees = account(Replay(weights), terms=Terms())
        self._regrets = BandOfRegrets(weights, market) if regret else None

    def figures(self, market: Market) -> list[list[float]]:
        """A row for each fee."""
        self._relatives[:] = market.relatives
        rows = [self._wealths(self._at_first_fee, self._fees[0])]
        regret = [] if self._regrets is None else [self._regrets.compute().regrets.max()]
        rows += [self._wealths(self._at_other_fees, fee) for fee in self._fees[1:]]
        return [[*wealths, *regret] for wealths in rows]

    def _wealths(self, account: Simulation, fee: float) -> tuple[float, float]:
        account.run_afresh(len(self._relatives) + 1, fee)
        log_wealth = account.tables["summaries"][-1, LOG_WEALTH]
        return wealth_from(log_wealth), log_wealth
