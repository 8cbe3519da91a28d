"""An audited portfolio beside the standard strategies."""

from sansregret.auditing.audit import Audit
from sansregret.studies.comparison import Comparison, compare

STANDARD_STRATEGIES = ("gbh", "b1exp", "crp", "bcrp")


def beside_standard_strategies(result: Audit) -> Comparison:
    """The portfolio first, then each strategy on the same market at the same fees."""
    return Comparison((result, *compare(STANDARD_STRATEGIES, result.market, result.fees)))
