"""The two ways from a potential's rates to weights."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from sansregret.arrays import Floats, Integers
from sansregret.compiled import Call, invoke, lanes
from sansregret.compiled.lanes import LANES, load, splat, store, total
from sansregret.learners.adaptive import Adaptive
from sansregret.learners.potentials import Exponential, Polynomial, Potential, Wealth
from sansregret.learners.rate_table import RateTable
from sansregret.marks import Scratch, Weights
from sansregret.numerics.elementary import log_sum
from sansregret.numerics.stationary import Chain, Flows
from sansregret.numerics.vectors import add_up, extremes, scale, sums_of_others

AnyPotential = TypeVar("AnyPotential", bound=Potential)


class Learner(NamedTuple):
    """Write a round's gains into `gains[:n]`, invoke `update`, and read `weights[:n]`.

    Both vectors are padded, and the padding must be left as it is. Gains should be near 0 or 1,
    not near a million, since the padding's regrets are computed too.
    """

    gains: Scratch
    weights: Weights
    update: Call
    mixability_gap: Floats  # [0]: AdaHedge's D, or 0 for other potentials


class External(NamedTuple):
    """The weights are the rates, normalised. With no rate above 0 they stay as they were."""

    table: RateTable
    weights: Weights
    potential: Call

    def update(self) -> None:
        table = self.table
        # Measured from the best gain, equal gains give regrets of exactly 0.
        _, best = extremes(table.gains, table.size[0])
        shortfall = splat(0.0)
        for j in range(0, table.size[0], LANES):
            shortfall += load(self.weights, j) * (best - load(table.gains, j))
        table.bases[0] = best - total(shortfall)
        invoke(self.potential)
        if table.flows.outflow[0] > 0:
            scale(table.flows.rates[0], 1 / table.flows.outflow[0], self.weights, table.size[0])


class Internal(NamedTuple):
    """The rates run from choice to choice, and the weights are that chain's stationary vector."""

    table: RateTable
    chain: Chain
    potential: Call
    needs_rests: bool

    def update(self) -> None:
        table = self.table
        if table.size[0] == 1:
            return
        if self.needs_rests:
            sums_of_others(table.shares, table.gains, table.rests, table.size[0])
        self._guess()
        invoke(self.potential)
        self.chain.solve()

    def _guess(self) -> None:
        """The next stationary vector, to first order in a chain that mixes in one step."""
        table, eta = self.table, self.table.eta[0]
        n, weights, gains, guess = table.size[0], table.shares, table.gains, table.flows.guess
        flows = gained = moved = moved_gained = splat(0.0)
        for j in range(0, n, LANES):
            p, g = load(weights, j), load(gains, j)
            flow = p * load(self.chain.totals, j)
            flows += flow
            gained += flow * g
            moved += flow * p
            moved_gained += flow * p * g
        to_one = 1 / total(flows)
        mean, share = total(gained) * to_one, total(moved) * to_one
        base = total(moved_gained) * to_one
        for j in range(0, n, LANES):
            p, g = load(weights, j), load(gains, j)
            d = eta * (g * share - base + p * (g - mean))
            store(guess, j, p * (1 + d * (1 + d / 2)))
        guess[len(table.flows.inflow)] = add_up(guess, n)  # for the common row


def external(
    n: int, potential: Callable[[RateTable], Potential], prior: Floats | None = None
) -> Learner:
    """A learner with little regret against each of n single choices."""
    return external_and_potential(n, potential, prior)[0]


def external_and_potential(
    n: int, potential: Callable[[RateTable], AnyPotential], prior: Floats | None = None
) -> tuple[Learner, AnyPotential]:
    """Both, for a rule that multiplies the rates itself, in a pass that it makes anyway."""
    weights, one = lanes.filled(n, 1 / n if prior is None else prior), lanes.filled(1, 1.0)
    flows = Flows(lanes.zeros(1, n), one, lanes.zeros(n), lanes.zeros(1))
    flows.rates[0] = weights
    table = _table(np.array([n]), False, 0, lanes.zeros(n), one, lanes.zeros(1), flows)
    state = potential(table)
    update = Call(External(table, weights, Call(state.update)).update)
    return Learner(table.gains, weights, update, _mixability_gap(state)), state


def internal(
    n: int, potential: Callable[[RateTable], Potential], *, also_external: bool = False
) -> Learner:
    """A learner with little regret against each swap of one of n choices for another.

    `also_external` adds the moves of all the weight to one choice. The weights must then gain 1.
    """
    flows, last = Flows.create(n), lanes.padded(n)
    weights, gains = lanes.zeros(last + 1), lanes.zeros(last + 1)
    weights[:n] = 1 / n
    flows.rates[:n, :n] = 1.0
    np.fill_diagonal(flows.rates, 0.0)
    if also_external:
        flows.rates[last, :n] = weights[last] = gains[last] = 1.0
    table = _table(np.array([n]), True, last if also_external else -1, gains, weights, gains, flows)
    # The entries past the choices belong to the common row.
    gains, weights = gains[:last], weights[:last]
    state = potential(table)
    logs = None if isinstance(state, Polynomial) else partial(Call, _write_logs, state)
    chain = Chain.create(flows, weights, table.size, table.shrink, logs)
    needs_rests = isinstance(state, Wealth | Polynomial)
    update = Call(Internal(table, chain, Call(state.update), needs_rests).update)
    return Learner(gains, weights, update, _mixability_gap(state))


def _table(
    size: Integers,
    over_pairs: bool,
    common: int,
    gains: Floats,
    shares: Floats,
    bases: Floats,
    flows: Flows,
) -> RateTable:
    rests, memory = lanes.zeros(len(shares)), lanes.zeros(*flows.rates.shape)
    eta, shrink = np.zeros((2, 1))
    return RateTable(
        size, over_pairs, common, gains, shares, bases, rests, flows, memory, eta, shrink
    )


def _mixability_gap(potential: Potential) -> Floats:
    return potential.mixability_gap if isinstance(potential, Adaptive) else np.zeros(1)


def _write_logs(potential: Exponential | Wealth | Adaptive, work: Floats) -> None:
    n = potential.table.size[0]
    for i in range(n):
        for j in range(0, n, LANES):
            logs = potential.log_rate((i, j))
            if potential.table.common >= 0:
                logs = log_sum(logs, potential.log_rate((potential.table.common, j)))
            store(work, (i, j), logs)
