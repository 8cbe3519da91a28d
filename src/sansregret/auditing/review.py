"""Everything that an audit tells its owner, gathered once for the terminal, JSON and the page."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from sansregret.analysis.luck import LEVEL
from sansregret.analysis.verdicts import Verdict
from sansregret.auditing.audit import Audit
from sansregret.engine import Replay, simulate
from sansregret.run.findings import habit_table
from sansregret.run.result import Run

TRIFLE = 0.001  # of the money: so little is no finding, however surely it was gained or lost


@dataclass(frozen=True, eq=False)
class AuditReview:
    """Amounts are the account's own money or, without transactions, reckoned from `capital`."""

    audit: Audit
    capital: float
    values: "pd.Series[float]"
    benchmark: "pd.Series[float] | None"
    """The same money in the benchmark or, with none given, in equal amounts of every asset."""
    verdicts: list[Verdict]
    timing: pd.DataFrame
    trades: pd.DataFrame | None
    """None without transactions: between two statements, nobody knows when the owner traded."""
    changes: pd.DataFrame
    fee_drag: float
    """How much more there would be at the end, without fees on trades."""

    @classmethod
    def of(cls, audit: Audit, capital: float, top: int) -> Self:
        verdicts = audit.verdicts(capital=capital)
        values, benchmark = audit.worth(None, capital), audit.benchmark_worth(capital)
        if benchmark is None and not audit.unpriced_after_sale:
            benchmark = audit.worth_of(_equal_amounts(audit), capital)
        return cls(
            audit=audit,
            capital=capital,
            values=values,
            benchmark=benchmark,
            verdicts=verdicts,
            timing=audit.timing(top),
            trades=None if audit.money is None else audit.notable_trades(top),
            changes=audit.changes(top, capital),
            fee_drag=float(audit.worth(None, capital, fees=False).iloc[-1])
            - float(values.iloc[-1]),
        )

    @property
    def beyond_luck(self) -> list[Verdict]:
        """The habits that luck does not explain and that matter, the most certain first."""
        found = (each for each in self.verdicts if each.p_value < LEVEL and self._matters(each))
        return sorted(found, key=lambda verdict: verdict.p_value)

    @property
    def mistimed(self) -> pd.DataFrame:
        """The same for the pairs held at the wrong times."""
        return self.timing[(self.timing["p_value"] < LEVEL) & (self.timing["regret"] > TRIFLE)]

    @property
    def lost_to_fees(self) -> Verdict | None:
        """Trading, if it surely cost money, and mostly in fees. The p-values leave fees out."""
        trading = next(verdict for verdict in self.verdicts if verdict.habit == "trading")
        found = trading.low > 0 and self.fee_drag > trading.money / 2 and self._matters(trading)
        return trading if found else None

    def to_dict(self) -> dict[str, Any]:
        audit, swap = self.audit, self.audit.regret.worst_swap
        return {
            "money": None if audit.money is None else audit.money.to_dict(),
            "habits": habit_table(self.verdicts).reset_index().to_dict("records"),
            "timing": self.timing.to_dict("records"),
            "trades": None if self.trades is None else self.trades.to_dict("records"),
            "disposition": None if self.trades is None else audit.disposition._asdict(),
            "worst_swap": swap and {"from": swap.source, "to": swap.target},
            "p_value": audit.regret.p_value,
            "capital": self.capital,
            "changes": self.changes.to_dict("records"),
        }

    def _matters(self, verdict: Verdict) -> bool:
        return bool(abs(verdict.money) > TRIFLE * self.values.max())


def _equal_amounts(audit: Audit) -> Run:
    """Every asset that had a price at the start, bought then and kept."""
    past, market = audit.decisions, audit.market
    start = Replay(past.invest(past.priced, np.zeros(len(past.weights)))[:1], np.array([0]))
    return Run("equal amounts", market, audit.fees, simulate(start, market, audit.fees))
