"""The books of one rule: drift, absent assets and exact fees. docs/model.md states the policy."""

import math
from typing import NamedTuple

import numpy as np

from sansregret.arrays import Floats, Integers
from sansregret.compiled import Call, invoke, lanes
from sansregret.compiled.lanes import (
    LANES,
    absolute,
    if_above,
    load,
    maximum,
    minimum,
    smallest,
    splat,
    store,
    total,
)
from sansregret.engine.protocol import Desk, Period, Seat, Strategy
from sansregret.errors import InputError
from sansregret.numerics.vectors import copy, dot

# The entries of a ledger's summary of the latest close.
GROWTH = 0  # of wealth over the period, net of the fee paid at its opening
LOG_WEALTH = 1  # before this close's trade
TRADED = 2  # value bought and sold at this close, as a share of wealth
KEPT = 3  # the share of wealth that this trade's fee leaves
SUMMARY = 4

# The stages of a ledger's life.
NEW, IDLE, INVESTED = 0, 1, 2


class OffSimplex(InputError):
    """A rule asked for weights that are not a long-only portfolio."""


class Ledger(NamedTuple):
    """Each `update` settles one close: the first opens the account, the others end a period."""

    n: int
    quoted: Floats  # the desk's relatives: 1 for an asset with no price
    max_gap: int
    period: Period
    rule: Call
    target: Floats  # what the rule wants
    weights: Floats  # what is held after the trade
    summary: Floats
    stage: Integers
    absences: Integers  # [0]: how many assets had no price at the last close
    silences: Integers  # each asset's missing prices in a row, up to max_gap + 1: not listed
    buyable: Floats  # 1 or 0
    sellable: Floats  # 1, or 0 for a frozen position
    present: Floats  # 1, or 0 where the period told nothing of the asset
    goal: Floats  # the target over the buyable assets

    def update(self) -> None:
        n, missing = self.n, 0
        for i in range(n):
            missing += not self.period.tradable[i]
        copy(self.quoted, self.period.relatives, len(self.quoted))
        any_absent = missing > 0 or self.absences[0] > 0
        if any_absent:
            self._mark_absences()
        self.absences[0] = missing
        if self.stage[0] != NEW:
            self._drift()
            if any_absent:
                self._hide_absences()
            invoke(self.rule)
        self.stage[0] = max(self.stage[0], IDLE)
        if missing < n:
            self._trade(self._aim(missing == 0 and self.stage[0] == INVESTED))
            self.stage[0] = INVESTED
        else:
            copy(self.period.held, self.weights, len(self.weights))
            self.summary[TRADED], self.summary[KEPT] = 0.0, 1.0

    def _mark_absences(self) -> None:
        relatives, unlisted = self.period.relatives, self.max_gap + 1
        for i in range(self.n):
            tradable, was_listed = self.period.tradable[i], self.silences[i] < unlisted
            if not was_listed:
                relatives[i] = 1.0
            self.present[i] = was_listed and (tradable or relatives[i] != 1)
            if tradable:
                self.silences[i] = 0
            elif self.stage[0] == NEW or relatives[i] == 0:
                self.silences[i] = unlisted
            elif was_listed:
                self.silences[i] += 1
            self.buyable[i] = tradable
            self.sellable[i] = tradable or self.silences[i] == unlisted

    def _drift(self) -> None:
        relatives, held = self.period.relatives, self.period.held
        growth = dot(self.weights, relatives, self.n) if self.stage[0] == INVESTED else 1.0
        for j in range(0, self.n, LANES):
            weights = load(self.weights, j)
            # After ruin the weights go on, with nothing behind them.
            store(held, j, weights * load(relatives, j) / growth if growth > 0 else weights)
        self.summary[GROWTH] = growth * self.summary[KEPT]
        self.summary[LOG_WEALTH] += math.log(self.summary[GROWTH])

    def _hide_absences(self) -> None:
        """Show the rule its own return for an absent asset, which neither helps nor hurts it."""
        relatives = self.period.relatives
        mass = gain = count = plain = splat(0.0)
        for j in range(0, self.n, LANES):
            present, moves = load(self.present, j), load(relatives, j)
            mass += present * load(self.target, j)
            gain += present * load(self.target, j) * moves
            count += present
            plain += present * moves
        own = 1.0
        if total(mass) > 0:
            own = total(gain) / total(mass)
        elif total(count) > 0:
            own = total(plain) / total(count)
        for i in range(self.n):
            if not self.present[i]:
                relatives[i] = own

    def _aim(self, strict: bool) -> float:
        """Set the goal, and return the factor that makes it sum to 1."""
        whole = wanted = lowest = splat(0.0)
        for j in range(0, self.n, LANES):
            target = load(self.target, j)
            goal = maximum(target, 0.0) * load(self.buyable, j)
            store(self.goal, j, goal)
            whole += target
            wanted += goal
            lowest = minimum(lowest, target)
        # The slack is for outside optimisers. A rule may leave out what it cannot buy.
        excess = total(whole) - 1
        if not (smallest(lowest) > -1e-6 and excess < 1e-6) or (strict and excess < -1e-6):
            raise OffSimplex("weights must be finite, at least 0, and sum to 1")
        if total(wanted) > 1e-300:
            return float(1 / total(wanted))
        copy(self.buyable, self.goal, len(self.goal))
        return 1 / dot(self.buyable, self.buyable, self.n)

    def _trade(self, to_one: float) -> None:
        """Solve μ = free − Σ fee |μ goal − held| for the wealth μ left in the unfrozen assets."""
        n, held, fee = self.n, self.period.held, self.period.fee
        free, frozen = 1.0, 0.0
        if self.absences[0] > 0 and self.stage[0] == INVESTED:
            free = dot(held, self.sellable, n)
            frozen = max(1 - free, 0.0)
        left, moved = free, 0.0
        # The equation is linear once it is known what is bought. That set only shrinks, so
        # Newton's method ends on the exact root, nearly always at the first step.
        while True:
            cost = slope = traded = splat(0.0)
            for j in range(0, n, LANES):
                goal = load(self.goal, j) * to_one
                change = left * goal - load(held, j) * load(self.sellable, j)
                cost += load(fee, j) * absolute(change)
                slope += load(fee, j) * if_above(change, 0.0, goal, 0 - goal)
                traded += absolute(change)
            moved, excess = total(traded), left + total(cost) - free
            if not excess > 4e-16 * free:
                break
            left -= excess / (1 + total(slope))
        kept = left + frozen
        bought, stuck = left * to_one / kept, 1 / kept
        for j in range(0, n, LANES):
            positions = load(held, j) * (1 - load(self.sellable, j))
            store(self.weights, j, load(self.goal, j) * bought + positions * stuck)
        self.summary[TRADED], self.summary[KEPT] = moved, kept


def open_ledger(strategy: Strategy, desk: Desk) -> tuple[Ledger, Seat]:
    """Seat a strategy at a desk, with books of its own."""
    n = desk.n
    relatives, held, target, weights, buyable, sellable, present, goal = lanes.zeros(8, n)
    buyable[:n] = sellable[:n] = 1.0
    seat = Seat(desk, Period(relatives, held, desk.tradable, desk.fees), target)
    seat.step = strategy.sit(seat)
    ledger = Ledger(
        n=n,
        quoted=desk.relatives,
        max_gap=desk.max_gap,
        period=seat.period,
        rule=seat.step,
        target=target,
        weights=weights,
        summary=np.zeros(SUMMARY),
        stage=np.array([NEW]),
        absences=np.zeros(1, np.int64),
        silences=np.zeros(n, np.int64),
        buyable=buyable,
        sellable=sellable,
        present=present,
        goal=goal,
    )
    return ledger, seat


def wealth_from(log_wealth: float) -> float:
    """Infinite past the range of a float."""
    return math.exp(log_wealth) if log_wealth < 709.78 else math.inf
