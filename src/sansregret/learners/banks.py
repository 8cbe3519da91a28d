"""Banks: many learners over the same choices, each in a lane of its own.

A bank's tables have a row for each choice and a column for each member. A choice that has never
taken part changes nothing for the others, so it makes no difference when its row was added.
"""

import math
from collections.abc import Sequence
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from sansregret.arrays import Floats
from sansregret.compiled import Call, jitable, lanes
from sansregret.compiled.lanes import (
    LANES,
    Lanes,
    if_above,
    load,
    maximum,
    pick,
    splat,
    square_root,
    store,
    total,
)
from sansregret.marks import FromZero, Kept, Known
from sansregret.numerics.elementary import exp, log
from sansregret.numerics.vectors import add_up

ByChoice: TypeAlias = Annotated[Floats, Known((0,))]

RECORD_MEMORY = 0.99
RECORD_START = 0.3
"""A record begins with this much of an average round, so that one lucky round cannot decide it."""
CAUTION_FLOOR = 1e-4
"""Caution adds this share of the worst choice's S, or one that equals the blend would keep it."""
CAUTIOUS = 2
"""Only so many of the first members may have any caution."""
_TINY = 1e-300


class Bank(NamedTuple):
    """Write a round's `gains`, `losses` and `seen`, invoke `update`, and read `weights`."""

    gains: Floats  # each member's regrets, and 0 for an absent choice
    losses: Floats  # each choice's, at least 0, and NaN if it is absent
    seen: FromZero  # 1 for a choice that has taken part, in this round or before
    weights: ByChoice  # 0 for a choice that has not
    claims: FromZero  # by which those present share an absent choice's weight, if any has one
    update: Call


class MemberSettings(NamedTuple):
    """A member of `Forgetful`."""

    boldness: float
    strictness: float = 0.0
    caution: float = 0.0
    memory: float = 1.0


class Forgetful(NamedTuple):
    """Eight MLewas: P_k ∝ exp(boldness R_k / √S_k) / record_k^strictness / √S_k^caution.

    Each round multiplies the regret R by `memory`, and the sum of squares S by its square. A
    choice's *record* is its recent loss over that of the average choice in the same rounds.

    R / √S is alike for all that trail the leader, by however much. So when the leader is absent,
    the others claim its weight by their records alone.

    Caution, as in BOA, favours a choice whose regrets are small. A latecomer's are small only for
    being few, so there each round that a choice missed counts as one of the worst choice's.
    """

    n: int
    boldness: Floats
    strictness: Floats
    caution: Floats  # a row for each of the first members, which alone have any, in its own lane
    memory: Floats
    gains: Floats
    losses: Floats
    seen: Floats
    weights: Floats
    claims: Floats
    regrets: ByChoice
    squares: ByChoice
    own_losses: FromZero
    average_losses: FromZero
    turns: FromZero  # the rounds in which each took part
    rounds: Kept
    log_records: Floats
    log_squares: Floats  # a row for each cautious member

    def update(self) -> None:
        self._keep_records()
        self.rounds[0] += 1
        memory = load(self.memory, 0)
        for k in range(self.n):
            if not math.isnan(self.losses[k]):
                r, at = load(self.gains, (k, 0)), (k, 0)
                store(self.regrets, at, memory * load(self.regrets, at) + r)
                store(self.squares, at, memory * memory * load(self.squares, at) + r * r)
                self.turns[k] += 1
        self._take_logs()
        for k in range(self.n):
            lead = load(self.regrets, (k, 0)) / square_root(load(self.squares, (k, 0)) + _TINY)
            penalty = load(self.strictness, 0) * pick(self.log_records, k)
            for m in range(CAUTIOUS):
                penalty += load(self.caution, (m, 0)) / 2 * pick(self.log_squares, (m, k))
            store(self.weights, (k, 0), load(self.boldness, 0) * lead - penalty)
        _exponentiate(self.weights, self.seen, 0)

    def _take_logs(self) -> None:
        """Eight choices at a time, since most members need none."""
        for m in range(CAUTIOUS):
            squares, worst = self.log_squares[m], 0.0
            for k in range(self.n):
                squares[k] = self.squares[k, m]
                worst = max(worst, squares[k])
            for j in range(0, self.n, LANES):
                missed = maximum(1 - load(self.turns, j) / self.rounds[0], CAUTION_FLOOR)
                store(squares, j, log(load(squares, j) + _TINY + worst * missed))

    def _keep_records(self) -> None:
        sums = counts = splat(0.0)
        for j in range(0, self.n, LANES):
            losses = load(self.losses, j)
            sums += maximum(losses, 0.0)  # comparisons with NaN are false
            counts += if_above(losses, -1.0, 1.0, 0.0)
        average = total(sums) / total(counts)
        for j in range(0, self.n, LANES):
            losses = load(self.losses, j)
            own, usual = load(self.own_losses, j), load(self.average_losses, j)
            start = if_above(usual, 0.0, 0.0, RECORD_START * average)
            own = if_above(losses, -1.0, RECORD_MEMORY * (own + start) + losses, own)
            usual = if_above(losses, -1.0, RECORD_MEMORY * (usual + start) + average, usual)
            store(self.own_losses, j, own)
            store(self.average_losses, j, usual)
            record = maximum((own + _TINY) / (usual + _TINY), 1e-30)
            store(self.log_records, j, log(record))
            store(self.claims, j, load(self.seen, j) / (record * record))


class RateGrid(NamedTuple):
    """Hedge or fixed share, at many rates. A member's η is its rate over its regrets' size.

    For Hedge that size is the root of their summed squares, so η falls as 1 / √t. Fixed share has
    to stay quick, and takes the root of their mean square.
    """

    n: int
    rates: Floats
    shares: Floats  # α, or all 0 for Hedge
    gains: Floats
    losses: Floats
    seen: Floats
    weights: Floats
    standings: ByChoice  # Hedge's regrets, or the logarithm of each weight over an equal share
    squares: Kept
    rounds: Kept

    def update(self) -> None:
        present = 0
        for k in range(self.n):
            present += not math.isnan(self.losses[k])
        self.rounds[0] += 1
        for m in range(0, len(self.rates), LANES):
            squares = load(self.squares, m)
            for k in range(self.n):
                squares += load(self.gains, (k, m)) * load(self.gains, (k, m)) * (1 / present)
            store(self.squares, m, squares)
            eta = load(self.rates, m) / square_root(squares + _TINY)
            if self.shares[0] > 0:
                self._share(m, eta * math.sqrt(self.rounds[0]))
            else:
                self._hedge(m, eta)

    def _hedge(self, m: int, eta: Lanes) -> None:
        for k in range(self.n):
            regrets = load(self.standings, (k, m)) + load(self.gains, (k, m))
            store(self.standings, (k, m), regrets)
            store(self.weights, (k, m), eta * regrets)
        _exponentiate(self.weights, self.seen, m)

    def _share(self, m: int, eta: Lanes) -> None:
        for k in range(self.n):
            step = eta * load(self.gains, (k, m))
            store(self.weights, (k, m), load(self.standings, (k, m)) + step)
        _exponentiate(self.weights, self.seen, m)
        share, seen = load(self.shares, m), add_up(self.seen, self.n)
        for k in range(self.n):
            if self.seen[k]:
                weights = (1 - share) * load(self.weights, (k, m)) + share / seen
                store(self.weights, (k, m), weights)
                store(self.standings, (k, m), log(weights * seen))


@jitable
def _exponentiate(weights: Floats, seen: Floats, m: int) -> None:
    """Turn the exponents of eight members, from column m on, into weights."""
    top, mass = splat(-math.inf), splat(0.0)
    for k in range(len(weights)):
        if seen[k]:
            top = maximum(top, load(weights, (k, m)))
    for k in range(len(weights)):
        # The floor leaves some weight for whichever choices are present.
        weight = exp(maximum(load(weights, (k, m)) - top, -300.0))
        weight = if_above(seen[k], 0.0, weight, 0.0)
        store(weights, (k, m), weight)
        mass += weight
    to_one = 1 / mass
    for k in range(len(weights)):
        store(weights, (k, m), load(weights, (k, m)) * to_one)


def forgetful(n: int, members: Sequence[MemberSettings]) -> Bank:
    assert len(members) == LANES
    assert not any(member.caution for member in members[CAUTIOUS:])
    boldness, strictness, caution, memory = np.array(members, np.float64).T.copy()
    tables = _tables(n, LANES)
    regrets, squares = lanes.zeros(n, LANES), lanes.zeros(n, LANES)
    own, average, turns, logs, claims = (lanes.zeros(n) for _ in range(5))
    sums = regrets, squares, own, average, turns, np.zeros(1)
    settings = boldness, strictness, np.diag(caution)[:CAUTIOUS], memory
    state = Forgetful(n, *settings, *tables, claims, *sums, logs, lanes.zeros(CAUTIOUS, n))
    return Bank(*tables, claims, Call(state.update))


def rate_grid(n: int, rates: Sequence[float], shares: Sequence[float]) -> Bank:
    """A member for each rate and share. Their number must fill whole lanes."""
    each_rate, each_share = (axis.ravel() for axis in np.meshgrid(rates, shares))
    size = len(each_rate)
    assert size % LANES == 0
    tables, sums = _tables(n, size), (lanes.zeros(n, size), lanes.zeros(size))
    state = RateGrid(n, each_rate, each_share, *tables, *sums, np.zeros(1))
    return Bank(*tables, lanes.zeros(n), Call(state.update))


def _tables(n: int, members: int) -> tuple[Floats, Floats, Floats, Floats]:
    return lanes.zeros(n, members), lanes.zeros(n) + np.nan, lanes.zeros(n), lanes.zeros(n, members)
