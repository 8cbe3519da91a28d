"""One rule's backtests at every fee, wired once and then run on one subset after another.

Wiring a backtest takes as long as a thousand periods of a small market, and holds the GIL.
"""

from dataclasses import replace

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


class Rig:
    """Each part reads the arrays that the one before it writes, so none is ever wired again."""

    def __init__(
        self, rule: Strategy, market: Market, terms: Terms, fees: tuple[float, ...], regret: bool
    ) -> None:
        self._relatives = market.relatives.copy()
        self._market = market = replace(market, relatives=self._relatives.view())
        self._accounts = [self._account(rule, fees[0], terms)]
        rule_again = rule
        if ignores_fees(rule) and len(fees) > 1:
            self._accounts[0].run_afresh(1)  # a replay is wired with its first weights
            weights = self._accounts[0].tables["weights"].view()
            weights.flags.writeable = False  # so that rewinding a replay leaves them alone
            rule_again, terms = Replay(weights), Terms()
        self._accounts += [self._account(rule_again, fee, terms) for fee in fees[1:]]
        deciding = self._accounts if rule.minds_fees else self._accounts[:1]
        self._regrets = [
            BandOfRegrets(account.tables["weights"], market) for account in deciding if regret
        ]

    def figures(self, market: Market) -> Floats:
        """A row for each fee, with the wealths and, if it was asked for, the internal regret."""
        self._relatives[:] = market.relatives
        figures = np.empty((len(self._accounts), 3 if self._regrets else 2))
        for row, account in zip(figures, self._accounts, strict=True):
            account.run_afresh(market.n_periods + 1)
            log_wealth = account.tables["summaries"][-1, LOG_WEALTH]
            row[:2] = wealth_from(log_wealth), log_wealth
        if self._regrets:
            figures[:, 2] = [regrets.compute().regrets.max() for regrets in self._regrets]
        return figures

    def _account(self, rule: Strategy, fee: float, terms: Terms) -> Simulation:
        market = self._market
        return Simulation(
            rule, market, fees_for(fee, market.assets), 0, terms, opens_at=0, complete=True
        )
