"""The books of one rule: drift, absent assets and the trade. docs/model.md states the policy."""

import math
from functools import partial
from typing import Annotated, Literal, NamedTuple

import numpy as np

from sansregret.arrays import Floats, Mask
from sansregret.compiled import Call, LazyCall, invoke, lanes
from sansregret.compiled.lanes import LANES, absolute, load, maximum, splat, store, total
from sansregret.engine.absences import Absences
from sansregret.engine.context import Close, Context
from sansregret.engine.desk import Desk
from sansregret.engine.limiter import Limiter
from sansregret.engine.period import Period
from sansregret.engine.strategy import Strategy, wire
from sansregret.engine.trade import Trade
from sansregret.engine.view import OFF_SIMPLEX, SLACK
from sansregret.engine.wiring import Wiring
from sansregret.errors import InputError
from sansregret.marks import Counter, FromZero, Kept, Known, Part, Scratch
from sansregret.numerics.vectors import add_up, copy, dot, fill, normalise, whole_lanes

# The entries of a ledger's summary of the latest close.
GROWTH = 0  # of wealth over the period, net of the fee paid at its opening
LOG_WEALTH = 1  # before this close's trade
TRADED = 2  # value bought and sold at this close, as a share of wealth
KEPT = 3  # the share of wealth that this trade's fee leaves
SUMMARY = 4

# The stages of a ledger's life. It is idle until something that the rule wants can be bought.
NEW, IDLE, INVESTED = 0, 1, 2


class Ledger(NamedTuple):
    """Each `update` settles one close: the first opens the account, the others end a period.

    Its vectors are padded, with an entry for each slot of the close.
    """

    close: Close
    relatives: Scratch  # as the rule is shown them
    held: Scratch
    rule: Annotated[Call, Part()]
    target: Floats  # what the rule wants
    first_target: Annotated[Floats, Known((0,), "mean", exported=False)]
    weights: FromZero  # what is held after the trade
    summary: Kept
    stage: Counter
    absences: Absences
    mark_absences: Call
    stand_in: Call
    goal: Scratch  # the target over the buyable assets
    trade: Trade
    limited_trade: Call | Literal[0]  # 0 without limits
    limits_apply: Mask  # [0]: whether they do at this close
    cash: int  # its column, or −1

    def update(self) -> None:
        n, missing = self.close.size[0], 0
        for i in range(n):
            missing += not self.close.tradable[i]
        copy(self.close.relatives, self.relatives, whole_lanes(n))
        any_absent = missing > 0 or self.absences.unsettled[0] > 0
        if any_absent:
            invoke(self.mark_absences)
            # One more close is marked after the last absence, to count every asset as observed.
            self.absences.unsettled[0] = 2 if missing else max(self.absences.unsettled[0] - 1, 0)
        if self.stage[0] != NEW:
            self._drift()
            if any_absent:
                invoke(self.stand_in)
            if self.close.number[0] == self.close.reopening:
                self._reopen()
            else:
                invoke(self.rule)
        self.stage[0] = max(self.stage[0], IDLE)
        to_one = self._aim() if missing < n else 0.0
        if to_one > 0:
            any_frozen = missing > 0 and self.stage[0] == INVESTED
            if self.limited_trade and self.limits_apply[0]:
                invoke(self.limited_trade)
            else:
                free = dot(self.held, self.absences.sellable, n) if any_frozen else 1.0
                self.trade.execute(to_one, free, any_frozen)
            self.stage[0] = INVESTED
        else:
            copy(self.held, self.weights, whole_lanes(n))
            self.summary[TRADED], self.summary[KEPT] = 0.0, 1.0

    def _drift(self) -> None:
        n, relatives = self.close.size[0], self.relatives
        growth = dot(self.weights, relatives, n) if self.stage[0] == INVESTED else 1.0
        for j in range(0, n, LANES):
            weights = load(self.weights, j)
            # After ruin the weights go on, with nothing behind them.
            store(self.held, j, weights * load(relatives, j) / growth if growth > 0 else weights)
        self.summary[GROWTH] = growth * self.summary[KEPT]
        self.summary[LOG_WEALTH] += math.log(self.summary[GROWTH])

    def _reopen(self) -> None:
        """The warmed-up rule is shown the weights that it began with, and buys from cash."""
        n = self.close.size[0]
        for i in range(n):
            self.held[i] = self.first_target[i] * self.absences.buyable[i]
        if add_up(self.held, n) > 0:
            normalise(self.held, n)
        invoke(self.rule)
        fill(self.held, 0.0)
        self.stage[0] = IDLE

    def _aim(self) -> float:
        """Set the goal, and return the factor that makes it sum to 1, or 0 for no trade."""
        n, whole, wanted = self.close.size[0], splat(0.0), splat(0.0)
        for j in range(0, n, LANES):
            goal = maximum(load(self.target, j), 0.0) * load(self.absences.buyable, j)
            store(self.goal, j, goal)
            whole += absolute(load(self.target, j))
            wanted += goal
        if not total(whole) < 1 + 2 * n * SLACK:
            raise InputError(OFF_SIMPLEX)
        if total(wanted) > 1e-300:
            return float(1 / total(wanted))
        return self._aim_to_keep() if self.stage[0] == INVESTED else 0.0

    def _aim_to_keep(self) -> float:
        """The rule wants nothing that can be bought, so the account keeps what it holds.

        If all of that is being delisted, the proceeds go to cash, or else equally to the rest.
        """
        n, buyable = self.close.size[0], self.absences.buyable
        for i in range(n):
            self.goal[i] = self.held[i] * buyable[i]
        if add_up(self.goal, n) < 1e-300:
            for i in range(n):
                self.goal[i] = buyable[i] if self.close.columns[i] == self.cash else 0.0
        if add_up(self.goal, n) == 0:
            copy(buyable, self.goal, n)
        return 1 / add_up(self.goal, n)


class Books(NamedTuple):
    """A strategy, wired to a ledger of its own."""

    ledger: Ledger
    wiring: Wiring
    desk: Desk | None  # None if every order is filled at once


def open_books(strategy: Strategy, context: Context) -> Books:
    close, room, n = context.close, len(context.assets), len(context.columns)
    relatives, held, first, weights, buyable, sellable, advanced, goal = lanes.zeros(8, room)
    buyable[:n] = sellable[:n] = advanced[:n] = 1.0
    observed, unsettled, summary = np.ones(room, bool), np.zeros(1), np.zeros(SUMMARY)
    summary[GROWTH] = 1.0
    has_desk = context.terms.defers or strategy._orders_wait
    ordered = lanes.zeros(room) if has_desk else held
    fields = relatives, held, close.tradable, close.fees, observed, close.number, close.columns
    period = Period(*fields, features=0, returns=0, ordered=ordered)
    rule = wire(strategy, context, period)
    first[:] = rule.target
    desk = Desk.create(context, rule, held, ordered, summary[TRADED:]) if has_desk else None
    wiring = rule if desk is None else desk.serving(rule)
    absences = Absences(buyable, sellable, advanced, unsettled)
    trade = Trade(close.size, close.fees, held, sellable, goal, weights, summary[TRADED:])
    names, limits = context.assets, context.terms.limits
    cash = context.timeline.cash if context.follows_market else None
    limiter = Limiter.create(limits, names, cash, close.columns, trade, buyable) if limits else None
    ledger = Ledger(
        close=close,
        relatives=relatives,
        held=held,
        rule=wiring.step,
        target=wiring.target,
        first_target=first,
        weights=weights,
        summary=summary,
        stage=np.array([NEW]),
        absences=absences,
        mark_absences=LazyCall(partial(Call, absences.mark, close, period)),
        stand_in=LazyCall(partial(Call, absences.stand_in, close, period, rule.target)),
        goal=goal,
        trade=trade,
        limited_trade=0 if limiter is None else Call(limiter.execute),
        limits_apply=np.ones(1, bool) if desk is None else desk.limits_apply,
        cash=-1 if cash is None else names.index(cash),
    )
    return Books(ledger, wiring, desk)


def wealth_from(log_wealth: float) -> float:
    """Infinite past the range of a float."""
    return math.exp(log_wealth) if log_wealth < 709.78 else math.inf
