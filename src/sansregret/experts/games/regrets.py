"""The regrets of any sequence of weights, however it was chosen."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from sansregret.arrays import Floats
from sansregret.compiled import lanes
from sansregret.compiled.lanes import LANES, largest, load, maximum, splat, store
from sansregret.errors import InputError
from sansregret.experts.inputs.arrays import Data, ExpertMatrix, aligned, as_matrix, as_rows
from sansregret.experts.rules.expert_rule import Guarantees
from sansregret.loop import Loop
from sansregret.numerics.vectors import copy

SUM_TOLERANCE = 1e-6


class GameRegret:
    """How much less would have been lost by simple changes to the weights.

    Each figure is computed on first use. A bound is None where the rule has none, and otherwise
    holds after every round.

    Examples:
        >>> sr.experts.play("hedge", [[0, 1]]).regret.external
        0.5
    """

    def __init__(
        self, weights: Floats, losses: ExpertMatrix, bounds: Callable[[], Guarantees] = Guarantees
    ) -> None:
        self._weights, self._losses, self._find_bounds = weights, losses, bounds

    @property
    def external(self) -> float:
        """Against the best expert."""
        return float(self._pairs.sum(axis=0).max())

    @property
    def internal(self) -> float:
        """Against the best move of one expert's weight to another. It can be negative."""
        moves = self._pairs[~np.eye(len(self._pairs), dtype=bool)]
        return float(moves.max()) if moves.size else 0.0

    @property
    def swap(self) -> float:
        """Against moving every expert's weight, each to the place that is best for it."""
        return float(self._pairs.max(axis=1).sum())

    @property
    def pairs(self) -> pd.DataFrame:
        """Row i, column j is Σ P_i (ℓ_i − ℓ_j): the gain from giving i's weight to j."""
        experts = self._losses.experts
        return pd.DataFrame(self._pairs, experts, experts, copy=True)

    @property
    def external_bound(self) -> float | None:
        return self._bounds.external

    @property
    def internal_bound(self) -> float | None:
        return self._bounds.internal

    @property
    def swap_bound(self) -> float | None:
        return self._bounds.swap

    @cached_property
    def through_time(self) -> pd.DataFrame:
        """The external, internal and swap regret after each round."""
        losses = self._excess_losses()
        rounds, n = losses.shape
        table = np.zeros((rounds, 3))
        if n > 1:
            pairs = lanes.zeros(n, n)
            pairs[:, n:] = pairs[range(n), range(n)] = -np.inf
            tally = Tally(self._weights, losses, lanes.zeros(n), pairs, np.zeros(n), table)
            Loop(tally).run(rounds, "Regret", n)
        return pd.DataFrame(table, self._losses.rounds, list(Guarantees._fields), copy=False)

    def __repr__(self) -> str:
        regrets = self.external, self.internal, self.swap
        return "\n".join(
            f"{kind + ' regret':<15} {value:>10.5g}"
            + ("" if bound is None else f"   bound {bound:.5g}")
            for kind, value, bound in zip(Guarantees._fields, regrets, self._bounds, strict=True)
        )

    def _repr_html_(self) -> str:
        table = {"regret": (self.external, self.internal, self.swap), "bound": self._bounds}
        return pd.DataFrame(table, list(Guarantees._fields), dtype=float).to_html(na_rep="")

    @cached_property
    def _bounds(self) -> Guarantees:
        return self._find_bounds()

    @cached_property
    def _pairs(self) -> Floats:
        charges = self._weights.T @ self._excess_losses()
        pairs: Floats = charges.diagonal()[:, None] - charges
        return pairs

    def _excess_losses(self) -> Floats:
        """What all experts lose alike changes no regret, and would only cost digits."""
        losses = self._losses.values
        excess: Floats = losses - losses.min(axis=1, keepdims=True)
        return excess


class Tally(NamedTuple):
    """Keeps the running regrets, and writes the three largest for each round."""

    weights: Floats
    losses: Floats
    padded_losses: Floats
    pairs: Floats  # −∞ where there is no pair
    singles: Floats
    table: Floats

    def update(self, row: int) -> None:
        weights, losses, n = self.weights[row], self.padded_losses, len(self.singles)
        copy(self.losses[row], losses, n)
        suffered, swap, internal, external = 0.0, 0.0, -np.inf, -np.inf
        for i in range(n):
            suffered += weights[i] * losses[i]
            tops = splat(-np.inf)
            for j in range(0, n, LANES):
                sums = load(self.pairs, (i, j)) + weights[i] * (losses[i] - load(losses, j))
                store(self.pairs, (i, j), sums)
                tops = maximum(tops, sums)
            internal = max(internal, largest(tops))
            swap += max(largest(tops), 0.0)
        for i in range(n):
            self.singles[i] += suffered - losses[i]
            external = max(external, self.singles[i])
        self.table[row, 0], self.table[row, 1], self.table[row, 2] = external, internal, swap


def regret(weights: Data, losses: Data) -> GameRegret:
    """The regrets of playing row t of `weights` against row t of `losses`.

    Args:
        weights: A row for each round, which is at least 0 and adds up to 1.
        losses: A row for each round and a column for each expert. Frames are matched by label.

    Examples:
        >>> sr.experts.regret([[1, 0], [0, 1]], [[1, 0], [0, 1]])
        external regret          1
        internal regret          1
        swap regret              2
    """
    matrix = as_matrix(losses, "losses", gaps=False)
    if isinstance(losses, pd.DataFrame):
        weights = aligned(weights, matrix.rounds, "weights", "losses")
    elif isinstance(weights, pd.DataFrame):
        matrix = (
            ExpertMatrix(matrix.values, *weights.axes)
            if weights.shape == matrix.values.shape
            else matrix
        )
        weights = weights.to_numpy()
    played = as_rows(weights, matrix.experts, "weights", gaps=False)
    if played.shape != matrix.values.shape:
        raise InputError(
            f"The weights have the shape {played.shape} and the losses {matrix.values.shape}. "
            "Give one row of weights for each round."
        )
    faults = (played.min(axis=1) < -SUM_TOLERANCE) | (abs(played.sum(axis=1) - 1) > SUM_TOLERANCE)
    if faults.any():
        row = matrix.rounds[faults.argmax()]
        raise InputError(f"The weights in row {row} must be at least 0 and add up to 1.")
    return GameRegret(played, matrix)
