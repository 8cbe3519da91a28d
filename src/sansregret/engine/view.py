"""What a user's rule is shown of the ledger's slots, and how its answer goes back into them."""

import math
from typing import Literal, NamedTuple

from sansregret.arrays import Floats, Integers, Mask
from sansregret.compiled import Call, invoke, jitable
from sansregret.engine.context import Close
from sansregret.engine.period import Period
from sansregret.errors import InputError
from sansregret.marks import Counter, FromZero
from sansregret.numerics.vectors import TIE, add_up, dot

OFF_SIMPLEX = "weights must be finite, at least 0, and sum to 1."
SLACK = 1e-6  # for outside optimisers

# An account holds only cash, and its order for a stock is still on its way. Two rules now answer
# [1, 0]: one has copied `period.held`, to leave things be, and the other has changed its mind and
# wants cash. No comparison of numbers tells them apart. So where orders can wait, the zeros of
# `held` and `ordered` are this one. It equals 0 in all arithmetic, and a copy keeps its sign.
MARKED_ZERO = -0.0


class View(NamedTuple):
    """The rule's vectors have a *place* for each asset that it is shown, listed or not."""

    close: Close
    slots: Period
    shown: Period
    places: Integers  # for each column of the market, or −1
    swings: Floats  # by close and place, a factor on the stand-ins of unlisted assets; or empty
    zero: float  # how a weight of 0 is shown: 0.0, or `MARKED_ZERO`
    play: Call
    wanted: Floats  # for each place, and last for all the assets that have none
    gave_back: Mask  # [0]: the answer is the very array that a plain Python rule was handed
    play_twin: Call | Literal[0]
    twin_wanted: Floats
    invented: Mask  # the places whose past differs for the twin
    withheld: Floats  # for each column, the most weight that the twin has cost it
    target: FromZero
    is_order: Counter

    def update(self) -> None:
        complete = self._show()
        if self.play_twin:
            invoke(self.play_twin)
        invoke(self.play)
        check_weights(self.wanted, complete)
        self.is_order[0] = not (self._repeats(self.shown.held) or self._repeats(self.shown.ordered))
        for slot in range(self.close.size[0]):
            place = self.places[self.close.columns[slot]]
            self.target[slot] = self.wanted[place] if place >= 0 else 0.0
        if self.play_twin and self.is_order[0]:
            self._heed_twin()

    def _show(self) -> bool:
        """Fill the rule's period, and say whether the account is free to trade every asset."""
        close, slots, shown, n = self.close, self.slots, self.shown, self.close.size[0]
        self._show_unlisted()
        tradable, held = 0, 0.0
        for slot in range(n):
            i = self.places[close.columns[slot]]
            if i >= 0:
                shown.relatives[i], shown.observed[i] = slots.relatives[slot], slots.observed[slot]
                shown.returns[i] = close.relatives[slot] - 1 if slots.observed[slot] else math.nan
                shown.held[i] = slots.held[slot] if slots.held[slot] else self.zero
                shown.ordered[i] = slots.ordered[slot] if slots.ordered[slot] else self.zero
                shown.tradable[i] = slots.tradable[slot]
                tradable, held = tradable + slots.tradable[slot], held + slots.held[slot]
        # Less is held before the first purchase, and while a leaver waits for something to buy.
        return tradable == len(shown.held) and held > 1 - TIE

    def _show_unlisted(self) -> None:
        """They get the stand-in that the ledger gives a halted asset."""
        shown, relatives, n = self.shown, self.slots.relatives, self.close.size[0]
        mass = add_up(self.target, n)
        own = dot(self.target, relatives, n) / mass if mass > 0 else add_up(relatives, n) / n
        for i in range(len(shown.held)):
            swing = self.swings[self.close.number[0], i] if len(self.swings) else 1.0
            shown.relatives[i], shown.returns[i] = own * swing, math.nan
            shown.held[i] = shown.ordered[i] = self.zero
            shown.tradable[i] = shown.observed[i] = False

    def _repeats(self, given: Floats) -> bool:
        """Whether the rule's answer is these weights given back, and not a target of its own."""
        same, largest = True, 0.0
        for i in range(len(given)):
            same &= abs(self.wanted[i] - given[i]) <= TIE
            largest = max(largest, given[i])
        if not same or self.gave_back[0]:
            return same
        if largest > 1 - TIE:  # one asset does not drift, so a target can have these very numbers
            return _has_marked_zeros(self.wanted[: len(given)])
        # Where no price has moved, a constant target looks like holding, so the last intent stands.
        changed = False
        for slot in range(self.close.size[0]):
            place = self.places[self.close.columns[slot]]
            changed |= place >= 0 and abs(self.wanted[place] - self.target[slot]) > TIE
        return changed or not self.is_order[0]

    def _heed_twin(self) -> None:
        """An asset gets no more weight than it would with another invented past."""
        for slot in range(self.close.size[0]):
            column = self.close.columns[slot]
            place = self.places[column]
            if place >= 0 and self.invented[place] and self.close.listed[slot]:
                excess = self.target[slot] - max(self.twin_wanted[place], 0.0)
                if excess > SLACK:
                    self.target[slot] -= excess
                    self.withheld[column] = max(self.withheld[column], excess)


@jitable
def _has_marked_zeros(weights: Floats) -> bool:
    """Whether it has zeros, and each is a `MARKED_ZERO`. A score below 0, times 0, can be one."""
    zeros = marked = 0
    for weight in weights:
        if weight == 0:
            zeros += 1
            marked += math.copysign(1.0, weight) < 0
    return zeros > 0 and marked == zeros


@jitable
def check_weights(weights: Floats, complete: bool) -> None:
    """A rule may leave out what it cannot buy."""
    whole, positive = 0.0, True
    for weight in weights:
        whole += weight
        positive &= weight > -SLACK
    if not (positive and whole < 1 + SLACK) or (complete and whole < 1 - SLACK):
        raise InputError(OFF_SIMPLEX)
