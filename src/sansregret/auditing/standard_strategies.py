"""An audited portfolio beside the standard strategies."""

from sansregret.auditing.audit import Audit
from sansregret.studies.comparison import Comparison, compare

YARDSTICKS = ("gbh", "b1exp", "crp", "bcrp")


def beside_yardsticks(result: Audit) -> Comparison:
    """The portfolio first, then each yardstick on the same market at the same fees."""
    return Comparison((result, *compare(YARDSTICKS, result.market, result.fees)))
