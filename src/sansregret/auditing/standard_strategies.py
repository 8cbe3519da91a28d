"""An audited portfolio beside the standard strategies."""

from sansregret.auditing.audit import Audit
from sansregret.market.jumps import questions_about
from sansregret.studies.comparison import Comparison, compare

STANDARD_STRATEGIES = ("gbh", "b1exp", "crp", "bcrp")


def beside_standard_strategies(result: Audit) -> tuple[Comparison, list[str]]:
    """The portfolio, then each strategy on its market at its fees, or notes on why not.

    A strategy holds every asset, so it needs answers that the audit does not.
    """
    if questions := questions_about(result.market.jumps):
        return Comparison((result,)), [f"No strategy is run beside the portfolio. {questions}"]
    return Comparison((result, *compare(STANDARD_STRATEGIES, result.market, result.fees))), []
