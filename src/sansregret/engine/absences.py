"""Halted and newly listed assets: what can be traded, and what a rule is told of them."""

from typing import Annotated, NamedTuple

from sansregret.arrays import Floats
from sansregret.engine.context import Close
from sansregret.engine.period import Period
from sansregret.marks import FromOne, FromZero, Known

# The stand-ins of one halt multiply to within this factor of 1, so that making up stays finite.
MOST_ADVANCED = 1e30


class Absences(NamedTuple):
    """Which assets have a price, and what the rule is told of the others."""

    buyable: FromZero  # 1 or 0
    sellable: FromOne  # 1, or 0 for a frozen position. Sellable but not buyable is unlisted
    advanced: FromOne  # the product of the stand-ins since the asset's last price
    unsettled: Annotated[Floats, Known(reset=2.0)]  # [0]: how many more closes need marking

    def mark(self, close: Close, period: Period) -> None:
        for i in range(close.size[0]):
            was_listed = self.buyable[i] >= self.sellable[i]
            period.relatives[i] = period.relatives[i] if was_listed else 1.0
            period.observed[i] = was_listed & (close.tradable[i] | (period.relatives[i] != 1))
            self.advanced[i] = self.advanced[i] if was_listed else 1.0
            self.buyable[i] = close.tradable[i]
            self.sellable[i] = close.tradable[i] >= close.listed[i]

    def stand_in(self, close: Close, period: Period, target: Floats) -> None:
        """Show the rule its own return for an absent asset, which neither helps nor hurts it.

        When a halt ends, the rule is shown what is left of the true move.
        """
        n, relatives, observed = close.size[0], period.relatives, period.observed
        mass = gain = count = plain = 0.0
        for i in range(n):
            relatives[i] = relatives[i] / self.advanced[i] if observed[i] else 0.0
        for i in range(n):
            weight = target[i] if observed[i] else 0.0
            mass += weight
            gain += weight * relatives[i]
            count += observed[i]
            plain += relatives[i]
        own = gain / mass if mass > 0 else (plain / count if count else 1.0)
        for i in range(n):
            product = self.advanced[i] * own
            in_range = (product < MOST_ADVANCED) & (product > 1 / MOST_ADVANCED)
            relatives[i] = relatives[i] if observed[i] else (own if in_range else 1.0)
            # A newcomer's first price follows no halt, so nothing is advanced for it.
            halted = not (observed[i] | close.tradable[i])
            self.advanced[i] = self.advanced[i] * relatives[i] if halted else 1.0
