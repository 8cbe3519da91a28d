"""One close's trade, from what is held to a goal, with its exact fee."""

from typing import NamedTuple

from sansregret.arrays import Floats, Integers
from sansregret.compiled.lanes import LANES, absolute, if_above, load, splat, store, total
from sansregret.numerics.vectors import scale


class Trade(NamedTuple):
    """Its vectors are the ledger's."""

    size: Integers
    fees: Floats
    held: Floats
    sellable: Floats  # 1, or 0 for a frozen position
    goal: Floats  # for the unfrozen wealth, up to a factor
    weights: Floats  # what is held afterwards
    outcome: Floats  # the value bought and sold, and what the fee leaves, as shares of wealth

    def execute(self, to_one: float, free: float, any_frozen: bool) -> float:
        """Return the unfrozen wealth μ that is left. It solves μ = free − Σ fee |μ goal − held|."""
        n, held, fee = self.size[0], self.held, self.fees
        frozen, left, moved = max(1 - free, 0.0), free, 0.0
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
        if any_frozen:
            bought, stuck = left * to_one / kept, 1 / kept
            for j in range(0, n, LANES):
                positions = load(held, j) * (1 - load(self.sellable, j))
                store(self.weights, j, load(self.goal, j) * bought + positions * stuck)
        else:  # so the next period need not wait for the fee
            scale(self.goal, to_one, self.weights, n)
        self.outcome[0], self.outcome[1] = moved, kept
        return left
