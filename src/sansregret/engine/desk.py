"""Orders that are not filled at once. docs/model.md states the policy.

The desk stands between a rule and its ledger. The rule's latest wish becomes an order at a close
that `rebalance` or `band` allows. It is queued for `lag` closes, and then stands until it is filled
or replaced. With nothing to fill, the ledger's target is what it holds.
"""

import math
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np

from sansregret.arrays import Floats, Integers, Mask
from sansregret.compiled import Call, invoke, lanes
from sansregret.engine.context import Close, Context
from sansregret.engine.limiter import Limiter
from sansregret.engine.trade import Trade
from sansregret.engine.wiring import Wiring
from sansregret.marks import Counter, FromZero, Part, Scratch
from sansregret.numerics.vectors import TIE, add_up, copy, dot, fill, normalise, zeros

# The entries of `Desk.status`.
HAS_WISH = 0  # the rule wants a trade that has not been ordered
LAST_DUE = 1  # the close at which the latest order falls due
WAITING = 2  # an order is queued or standing
FILLING = 3  # the latest close traded to the standing order
ARRIVED = 4  # the close at which the standing order fell due
PLACED = 5  # the latest close placed an order

# What a place in the queue holds. At first, the opening weights stand in for earlier orders.
EMPTY, ORDER, OPENING = 0, 1, 2

LEFT_OUT = -1.0  # in an order: keep whatever is held of this asset
LONG_WEEKEND = 4  # closes. After a longer wait, an order's other weights are out of date


class Desk(NamedTuple):
    """Its vectors are padded, with an entry for each slot. All zeros is a desk with no orders."""

    close: Close
    held: Floats
    traded: Floats  # [0]: by the ledger, at the close before
    wanted: Floats  # the rule's target
    is_order: Integers
    may_leave_out: bool
    leaves_halted: bool
    scheduled: Mask  # for each close
    is_prompt: bool  # there is no lag, calendar, band or limit
    is_selective: bool  # there is a calendar or a band
    band: float
    max_turnover: float  # infinite without that limit
    wish: FromZero
    queue: FromZero  # a ring of lag + 1 orders
    could_trade: FromZero  # for each of those, 1 for what was tradable when it was placed
    queued: Counter
    standing: FromZero  # the latest order that fell due
    blocked: FromZero  # 1 for a halted asset that it still has to trade
    ordered: FromZero  # the latest order, drifted since it was placed; or else what is held
    status: Counter
    listed: Scratch
    goal: Scratch
    limit_goal: Call | Literal[0]  # writes `allowed`, which is the goal itself without limits
    allowed: Scratch
    target: Scratch  # the ledger's
    limits_apply: Mask  # [0]: False at a close that may not trade, not even to restore a limit

    @classmethod
    def create(
        cls, context: Context, rule: Wiring, held: Floats, ordered: Floats, traded: Floats
    ) -> Self:
        """With the rule's opening weights as its standing order."""
        terms, close, room = context.terms, context.close, len(context.assets)
        wish, standing, blocked, listed, goal, target = lanes.zeros(6, room)
        queue, could_trade = zeros(terms.lag + 1, room), zeros(terms.lag + 1, room)
        queue[:] = wish[:] = standing[:] = target[:] = rule.target
        blocked[:room] = (rule.target[:room] > 0) & ~close.tradable
        limits, allowed, limit_goal = terms.limits, goal, None
        if limits and limits.on_weights:
            nothing, allowed = zeros(room), zeros(room)
            purchase = Trade(close.size, nothing, nothing, listed, goal, allowed, np.zeros(2))
            names, cash = context.assets, context.timeline.cash
            limiter = Limiter.create(limits, names, cash, close.columns, purchase, listed)
            limit_goal = Call(limiter.execute)
        status = np.zeros(PLACED + 1, np.int64)
        status[ARRIVED] = close.number[0]
        cap = limits.max_turnover if limits else None
        return cls(
            close=close,
            held=held,
            traded=traded,
            wanted=rule.target,
            is_order=rule.is_order,
            may_leave_out=rule.may_leave_out,
            leaves_halted=rule.leaves_halted,
            scheduled=context.scheduled,
            is_prompt=not (terms.defers or limits),
            is_selective=terms.is_selective,
            band=math.inf if terms.band is None else terms.band,
            max_turnover=math.inf if cap is None else cap,
            wish=wish,
            queue=queue,
            could_trade=could_trade,
            queued=np.full(terms.lag + 1, OPENING),
            standing=standing,
            blocked=blocked,
            ordered=ordered,
            status=status,
            listed=listed,
            goal=goal,
            limit_goal=0 if limit_goal is None else limit_goal,
            allowed=allowed,
            target=target,
            limits_apply=np.ones(1, bool),
        )

    def serving(self, rule: Wiring) -> Wiring:
        """The rule, as its ledger sees it through this desk."""
        step = Call(_Served(rule.step, self).update)
        return rule._replace(step=step, target=self.target, is_order=self.status[PLACED:])

    def drift(self) -> None:
        close, n, growth = self.close, self.close.size[0], 0.0
        if self.status[WAITING] and close.number[0] != close.reopening:
            growth = dot(self.ordered, close.relatives, n)
        for i in range(n):
            self.listed[i] = close.listed[i]
            self.ordered[i] = (
                self.ordered[i] * close.relatives[i] / growth if growth > 0 else self.held[i]
            )

    def deal(self) -> None:
        """Place this close's order, if there is one, and set the ledger's target."""
        close, status, n = self.close, self.status, self.close.size[0]
        number, length = close.number[0], len(self.queue)
        if self.is_order[0] and add_up(self.wanted, n) != 0:
            self._take_wish()
        is_cut_short = status[FILLING] > 0 and self.traded[0] > self.max_turnover - 1e-9
        if is_cut_short and self.is_selective:
            # The rest waits for the next close that may order, unless a later order is on its way.
            status[HAS_WISH] |= number > status[LAST_DUE]
            is_cut_short = False
        status[PLACED] = status[HAS_WISH] and self._may_order()
        self.queued[number % length] = ORDER if status[PLACED] else EMPTY
        if status[PLACED]:
            self._place(number % length)
        due = (number + 1) % length
        arrives = self.queued[due] == ORDER or (self.queued[due] == OPENING and status[PLACED] > 0)
        if arrives:
            copy(self.queue[due], self.standing, n)
            status[ARRIVED] = number
        if number == close.reopening:
            fill(self.held, 0.0)  # the new account buys from cash, whatever the date
            if length == 1:
                copy(self.wish, self.standing, n)
        is_invested = add_up(self.held, n) > 0
        has_reopened, is_recent = self._has_reopened(), number <= status[ARRIVED] + LONG_WEEKEND
        if arrives or not is_invested or is_cut_short or (has_reopened and is_recent):
            self._fill(is_invested and not (arrives and self._was_foreseen(due)))
            status[FILLING] = is_invested
        elif has_reopened:
            self._fill_reopened()
            status[FILLING] = True
        else:
            copy(self.held, self.target, n)
            status[FILLING] = False
        status[WAITING] = number < status[LAST_DUE] or add_up(self.blocked, n) > 0
        if self.is_selective:
            self.limits_apply[0] = status[FILLING] > 0 or not is_invested or self._may_restore()

    def is_clear(self) -> bool:
        """Whether an order would be filled at once and in full, with no earlier one in its way."""
        close, n = self.close, self.close.size[0]
        clear = self.is_prompt and close.number[0] != close.reopening
        for i in range(n):
            clear &= close.tradable[i]
        is_busy = self.status[HAS_WISH] or self.status[WAITING]
        return clear and not is_busy and add_up(self.held, n) > 0

    def pass_on(self) -> None:
        """What `deal` comes to where the way is clear."""
        n = self.close.size[0]
        self.status[PLACED] = self.is_order[0] and add_up(self.wanted, n) != 0
        copy(self.wanted if self.status[PLACED] else self.held, self.target, n)
        copy(self.target, self.ordered, n)

    def _take_wish(self) -> None:
        self.status[HAS_WISH] = True
        for i in range(self.close.size[0]):
            has_no_say = self.leaves_halted or (self.may_leave_out and self.wanted[i] == 0)
            is_left_out = has_no_say and self._is_halted(i)
            self.wish[i] = LEFT_OUT if is_left_out else abs(self.wanted[i])

    def _may_order(self) -> bool:
        """If so, `allowed` is what the order would hold."""
        is_scheduled = self.scheduled[self.close.number[0]]
        if not (is_scheduled or self.band < math.inf):
            return False
        if not self._resolve(self.wish, self.ordered, self.goal):
            return False
        if self.limit_goal:
            invoke(self.limit_goal)
        is_empty = add_up(self.ordered, self.close.size[0]) == 0
        return bool(is_scheduled or is_empty or self._has_strayed(self.ordered))

    def _may_restore(self) -> bool:
        """Whether a close that fills no order may still trade to keep the limits."""
        n, placed_at = self.close.size[0], self.close.number[0] - (len(self.queue) - 1)
        must_sell = False
        for i in range(n):
            must_sell |= self.held[i] > 0 and not self.close.listed[i]
        if must_sell or (placed_at > 0 and self.scheduled[placed_at]):
            return True
        if not (self.limit_goal and self.band < math.inf):
            return False
        copy(self.ordered if self.status[WAITING] else self.held, self.goal, n)
        invoke(self.limit_goal)
        return self._has_strayed(self.goal)

    def _has_strayed(self, weights: Floats) -> bool:
        """Whether one of them is further than the band from what is `allowed`."""
        strayed = False
        for i in range(self.close.size[0]):
            strayed |= abs(self.allowed[i] - weights[i]) > self.band + TIE
        return strayed

    def _place(self, place: int) -> None:
        n = self.close.size[0]
        copy(self.wish, self.queue[place], n)
        copy(self.allowed, self.ordered, n)
        for i in range(n):
            self.could_trade[place, i] = self.close.tradable[i]
        self.status[HAS_WISH] = False
        self.status[LAST_DUE] = self.close.number[0] + len(self.queue) - 1

    def _has_reopened(self) -> bool:
        """Whether an asset that held up the standing order no longer does."""
        reopened = False
        for i in range(self.close.size[0]):
            reopened |= self.blocked[i] > 0 and not self._is_halted(i)
        return reopened

    def _was_foreseen(self, place: int) -> bool:
        """Whether every asset that is halted now was so when this order was placed."""
        foreseen = True
        for i in range(self.close.size[0]):
            foreseen &= not (self.could_trade[place, i] > 0 and self._is_halted(i))
        return foreseen

    def _fill(self, never_past_the_order: bool) -> None:
        n, held, target = self.close.size[0], self.held, self.target
        self._resolve(self.standing, held, target)
        sales = purchases = 0.0
        for i in range(n):
            change, is_halted = target[i] - held[i], self._is_halted(i)
            self.blocked[i] = is_halted and abs(change) > TIE
            purchases += 0.0 if is_halted else max(change, 0.0)
            sales += 0.0 if is_halted else max(-change, 0.0)
        if never_past_the_order and add_up(self.blocked, n) > 0:
            # The other trades go ahead as far as they pay for each other.
            both = min(sales, purchases)
            for i in range(n):
                change = 0.0 if self._is_halted(i) else target[i] - held[i]
                if change != 0:
                    change *= both / (purchases if change > 0 else sales)
                target[i] = max(held[i] + change, 0.0)

    def _fill_reopened(self) -> None:
        """Trade only those assets, against the others that the order would move the other way."""
        n, held, target = self.close.size[0], self.held, self.target
        self._resolve(self.standing, held, target)
        needed = sales = purchases = 0.0
        for i in range(n):
            change = 0.0 if self._is_halted(i) else target[i] - held[i]
            if self.blocked[i]:
                needed += change
            else:
                sales, purchases = sales + max(-change, 0.0), purchases + max(change, 0.0)
        for i in range(n):
            change = 0.0 if self._is_halted(i) else target[i] - held[i]
            if self.blocked[i]:
                self.blocked[i] = self._is_halted(i)
            elif change * needed < 0:
                change *= min(abs(needed) / (sales if needed > 0 else purchases), 1.0)
            else:
                change = 0.0
            target[i] = max(held[i] + change, 0.0)
        if add_up(target, n) > 0:
            normalise(target, n)

    def _resolve(self, order: Floats, held: Floats, weights: Floats) -> bool:
        """Set the weights that an order means. With nothing listed to buy, they stay as held."""
        n, kept, wanted = self.close.size[0], 0.0, 0.0
        for i in range(n):
            kept += held[i] * self.listed[i] if order[i] == LEFT_OUT else 0.0
            wanted += 0.0 if order[i] == LEFT_OUT else order[i] * self.listed[i]
        if wanted < 1e-300:
            copy(held, weights, n)
            return False
        share = max(1 - kept, 0.0) / wanted
        for i in range(n):
            weights[i] = self.listed[i] * (held[i] if order[i] == LEFT_OUT else order[i] * share)
        return True

    def _is_halted(self, slot: int) -> bool:
        return bool(self.close.listed[slot] > self.close.tradable[slot])


class _Served(NamedTuple):
    rule: Call
    orders: Annotated[Desk, Part()]

    def update(self) -> None:
        if self.orders.is_clear():
            invoke(self.rule)
            self.orders.pass_on()
        else:
            self.orders.drift()
            invoke(self.rule)
            self.orders.deal()
