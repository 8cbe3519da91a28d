"""Blum and Mansour's reduction of swap regret to external regret."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sansregret.arrays import Floats
from sansregret.compiled import Call, Calls, invoke, lanes
from sansregret.compiled.lanes import LANES, load, store
from sansregret.learners import Learner, Potential, external
from sansregret.learners.table import Table
from sansregret.numerics.stationary import Chain, Flows
from sansregret.numerics.vectors import add_up, copy, fill, scale


class Deputy(NamedTuple):
    """Learns where expert i's weight should go. Its own weights are row i of the chain."""

    i: int
    learner: Learner
    gains: Floats
    flows: Flows
    gaps: Floats

    def update(self) -> None:
        i, n = self.i, len(self.gaps)
        rates, weights, inflow, outflow = self.flows
        scale(self.gains, weights[i], self.learner.gains, n)
        invoke(self.learner.update)
        self.gaps[i] = self.learner.gap[0]
        copy(self.learner.weights, rates[i], len(inflow))
        rates[i, i] = 0.0
        outflow[i] = add_up(rates[i], n)
        for j in range(0, n, LANES):
            store(inflow, j, load(inflow, j) + weights[i] * load(rates, (i, j)))


class Council(NamedTuple):
    """The weights are those that the deputies, all acting at once, would leave as they are."""

    deputies: Calls
    chain: Chain

    def update(self) -> None:
        chain = self.chain
        if chain.n == 1:
            return
        copy(chain.weights, chain.flows.guess, chain.n)
        fill(chain.flows.inflow, 0.0)
        for deputy in self.deputies:
            invoke(deputy)
        chain.solve()


def blum_mansour(n: int, potential: Callable[[Table], Potential]) -> Learner:
    """A learner with little swap regret. Its `gap` has an entry for each deputy."""
    gains, weights, gaps = lanes.zeros(n), lanes.filled(n, 1 / n), np.zeros(n)
    flows = Flows.create(n)
    deputies = Calls(
        Call(Deputy(i, external(n, potential), gains, flows, gaps).update) for i in range(n)
    )
    # A deputy's rates can fall by any factor in one round.
    chain = Chain.create(flows, weights, n, shrink=np.zeros(1), logs=None)
    return Learner(gains, weights, Call(Council(deputies, chain).update), gaps)
