"""A trade under limits: to the allowed weights that are nearest to the rule's goal.

Limits count shares of all the wealth that the fee leaves, frozen positions included, and the fee
depends on the trade. So the projection is made for a guess of the unfrozen wealth that is left,
until the trade leaves just that. With one fee for all and nothing frozen, the first guess is right.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from sansregret.arrays import Floats, Integers, Mask
from sansregret.compiled import Call, lanes
from sansregret.compiled.lanes import LANES, largest, load, maximum, minimum, splat, store, total
from sansregret.engine.limits import Limits
from sansregret.engine.trade import Trade
from sansregret.numerics.capped import FIRST_GROUP, PURCHASES, Capped
from sansregret.numerics.roots import reach
from sansregret.numerics.vectors import dot

# What `Limiter.terms` holds during one close. All are shares of the wealth before the trade.
FREE = 0  # not frozen
TURNOVER = 1  # the most that may be traded
ROOM = 2  # the sum of the tradable assets' ceilings
EQUAL_SHARE = 3  # of one tradable asset
LAST_GUESS, LAST_MISS = 4, 5

NO_CAP = 2.0  # on a sum of weights


class Limiter(NamedTuple):
    """It carries nothing from one close to the next, so a saved account needs nothing of it."""

    trade: Trade  # to the projection's point
    goal: Floats
    buyable: Floats
    columns: Integers
    max_turnover: float
    ceilings_by_column: Floats
    groups_by_column: Floats
    group_caps: Floats
    placed: Integers  # the column whose limits each slot has
    ceilings: Floats
    frozen: Floats
    terms: Floats
    projection: Capped

    @classmethod
    def create(
        cls,
        limits: Limits,
        assets: Sequence[str],
        cash: str | None,
        columns: Integers,
        trade: Trade,
        buyable: Floats,
    ) -> Self:
        """`columns` says which of the assets is in each slot of the trade."""
        room, allowed = len(assets), limits.allowed(assets, cash)
        projection = Capped.create(room, len(allowed.caps), trade.size)
        return cls(
            trade=trade._replace(goal=projection.point),
            goal=trade.goal,
            buyable=buyable,
            columns=columns,
            max_turnover=math.inf if limits.max_turnover is None else limits.max_turnover,
            ceilings_by_column=allowed.ceilings,
            groups_by_column=allowed.groups,
            group_caps=allowed.caps,
            placed=np.full(room, -1),
            ceilings=lanes.zeros(room),
            frozen=lanes.zeros(room),
            terms=np.zeros(LAST_MISS + 1),
            projection=projection,
        )

    def execute(self) -> None:
        self._follow_slots()
        trade, terms, n = self.trade, self.terms, self.trade.size[0]
        wanted = loose = stuck = room = count = fees = splat(0.0)
        for j in range(0, n, LANES):
            held, buyable = load(trade.held, j), load(self.buyable, j)
            frozen = held * (1 - load(trade.sellable, j))
            store(self.frozen, j, frozen)
            wanted += load(self.goal, j)
            loose += held - frozen
            stuck += frozen
            room += buyable * load(self.ceilings, j)
            count += buyable
            fees = maximum(fees, buyable * load(trade.fees, j))
        to_one = 1 / total(wanted)
        for j in range(0, n, LANES):
            store(self.projection.target, j, load(self.goal, j) * to_one)
        free = terms[FREE] = total(loose) if total(stuck) > 0 else 1.0
        is_first_purchase = total(loose) + total(stuck) == 0
        turnover = terms[TURNOVER] = math.inf if is_first_purchase else self.max_turnover
        terms[ROOM], terms[EQUAL_SHARE], terms[LAST_MISS] = total(room), 1 / total(count), 0.0
        fee = largest(fees)
        most_fee = fee * min(turnover, 2 * free / (1 + fee))
        reach(self, 0.0, free - most_fee, free, 1e-14 * free)

    def at(self, guess: float) -> tuple[float, float]:
        """Trade as if this much unfrozen wealth were left. Return the miss, and how it falls."""
        terms, free = self.terms, self.terms[FREE]
        self._state_problem(max(guess, 1e-16 * free, 1e-200))
        held_back = self.projection.project()
        miss = self.trade.execute(1.0, free, True) - guess
        if free == 1 and not held_back and self.trade.outcome[0] <= terms[TURNOVER]:
            return 0.0, 1.0  # the guess decided nothing
        slope = (terms[LAST_MISS] - miss) / (guess - terms[LAST_GUESS]) if terms[LAST_MISS] else 1.0
        terms[LAST_GUESS], terms[LAST_MISS] = guess, miss
        return miss, slope

    def _state_problem(self, left: float) -> None:
        """The limits, as shares of the unfrozen wealth that is left."""
        projection, terms, n = self.projection, self.terms, self.trade.size[0]
        free, inverse = terms[FREE], 1 / left
        kept = left + max(1 - free, 0.0)
        stretch = kept / left
        # Too few assets to keep their ceilings share the wealth equally.
        least = terms[EQUAL_SHARE] if terms[ROOM] * stretch < 1 else 0.0
        for j in range(0, n, LANES):
            ceilings = minimum(maximum(load(self.ceilings, j) * stretch, least), 1.0)
            ceilings *= load(self.buyable, j)
            store(projection.ceilings, j, ceilings)
            store(projection.held, j, minimum(load(self.trade.held, j) * inverse, ceilings))
        # Sales exceed purchases by the fee, and together they are the turnover.
        purchases = (terms[TURNOVER] - (free - left)) / 2
        projection.caps[PURCHASES] = min(purchases * inverse, NO_CAP)
        for group, cap in enumerate(self.group_caps):
            frozen = dot(projection.groups[group], self.frozen, n) if free < 1 else 0.0
            share = cap * stretch - frozen * inverse
            projection.caps[FIRST_GROUP + group] = min(max(share, 0.0), NO_CAP)

    def _follow_slots(self) -> None:
        n, changes = self.trade.size[0], 0
        for slot in range(n):
            changes |= self.placed[slot] ^ self.columns[slot]
        if not changes:
            return
        for slot in range(n):
            if self.placed[slot] != self.columns[slot]:
                column = self.placed[slot] = self.columns[slot]
                self.ceilings[slot] = self.ceilings_by_column[column]
                for group in range(len(self.group_caps)):
                    self.projection.groups[group, slot] = self.groups_by_column[group, column]


def allowed_goal(
    limits: Limits,
    assets: Sequence[str],
    cash: str | None,
    *,
    goal: Floats,
    values: Floats,
    tradable: Mask,
    fees: Floats,
    money: float,
    members: Mask | bool = True,
) -> Floats:
    """The goal that a real account may trade to, as shares of its unfrozen wealth.

    The account holds `values` of the assets, and `money`. That money joins the `cash` asset or, if
    there is none, must be invested. An account with nothing else makes a first purchase. Only
    `members` can be bought.
    """
    n = len(assets)  # one more slot is for money that must be invested
    held, buyable, sellable, wanted, weights, costs = lanes.zeros(6, n + 1)
    buyable[:n], wanted[:n], costs[:n] = tradable & members, goal * tradable, fees
    sellable[: n + 1] = np.append(tradable, True)
    if values.any():
        held[:n] = values
        held[n if cash is None else assets.index(cash)] += money
        held /= held.sum()
    trade = Trade(np.array([n + 1]), costs, held, sellable, wanted, weights, np.zeros(2))
    limiter = Limiter.create(limits, [*assets, ""], cash, np.arange(n + 1), trade, buyable)
    Call(limiter.execute)()
    return limiter.projection.point[:n]
