"""A rule against the experts' losses: a whole table of them, or one round at a time."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from sansregret.arrays import Floats
from sansregret.compiled import invoke
from sansregret.compiled.lanes import LANES, if_above, load, positions, store
from sansregret.errors import InputError
from sansregret.experts.inputs import Data, Experts, as_experts, as_panel, as_rows
from sansregret.experts.regrets import Regret
from sansregret.experts.rules import Bounds, Evidence, Rule, parse
from sansregret.learners import Learner
from sansregret.loop import Loop
from sansregret.numerics.vectors import copy, extremes


class Rounds(NamedTuple):
    """Notes the learner's weights, and then shows it the losses."""

    learner: Learner
    losses: Floats
    played: Floats

    def update(self, row: int) -> None:
        gains, n = self.learner.gains, self.losses.shape[1]
        copy(self.learner.weights, self.played[row], n)
        copy(self.losses[row], gains, n)
        least, _ = extremes(gains, n)
        for j in range(0, n, LANES):
            store(gains, j, if_above(n, positions(j), least - load(gains, j), 0.0))
        invoke(self.learner.update)


@dataclass(frozen=True, eq=False, repr=False)
class Game:
    """What `play` returns."""

    rule: str
    weights: pd.DataFrame
    """Row t was played in round t, and depends only on earlier losses."""
    next_weights: "pd.Series[float]"
    regret: Regret

    def __repr__(self) -> str:
        rounds, n = self.weights.shape
        return f"{self.rule}: {rounds:,} rounds, {n:,} experts\n{self.regret}"


def play(rule: str, losses: Data) -> Game:
    """Play a rule against losses that have a row for each round and a column for each expert.

    >>> game = sr.experts.play("hedge:eta=1", [[0, 1], [0, 1], [1, 0]])
    >>> game.weights[0].round(3).tolist()
    [0.5, 0.731, 0.881]
    >>> game.regret.external <= game.regret.external_bound
    True
    """
    recipe, panel = _rule_for_losses(rule), as_panel(losses, "losses", gaps=False)
    rounds, n = panel.values.shape
    learner, played = recipe.learner(n), np.empty((rounds, n))
    Loop(Rounds(learner, panel.values, played)).run(rounds, str(recipe), n)
    regret = Regret(played, panel, partial(_bounds, recipe, played, panel.values, learner.gap))
    return Game(str(recipe), panel.frame(played), weights_of(learner, panel.experts), regret)


class Player:
    """`play`, one round at a time. `experts` is their names or their number. It can be pickled.

    >>> player = sr.experts.Player("regret-matching", ["rock", "paper", "scissors"], seed=0)
    >>> player.update({"rock": 0, "paper": -1, "scissors": 1})
    >>> player.draw()
    'paper'
    """

    def __init__(
        self, rule: str, experts: Experts, seed: int | np.random.Generator | None = None
    ) -> None:
        self.experts = as_experts(experts)
        n = len(self.experts)
        self._learner = _rule_for_losses(rule).learner(n)
        self._losses = np.zeros((1, n))
        self._loop = Loop(Rounds(self._learner, self._losses, np.zeros((1, n))))
        self._names: list[Hashable] = self.experts.tolist()
        self._random = np.random.default_rng(seed)

    @property
    def weights(self) -> "pd.Series[float]":
        """For the coming round."""
        return weights_of(self._learner, self.experts)

    def draw(self) -> Hashable:
        """One expert, picked at random with these weights."""
        ladder = self._learner.weights[: len(self._names)].cumsum()
        return self._names[int(ladder.searchsorted(self._random.random() * ladder[-1], "right"))]

    def update(self, losses: Data) -> None:
        """Learn every expert's loss in this round or, from a block, in several rounds."""
        for row in np.atleast_2d(as_rows(losses, self.experts, "losses", gaps=False)):
            self._losses[0] = row
            self._loop.step()


def weights_of(learner: Learner, experts: pd.Index) -> "pd.Series[float]":
    """A labelled copy of a learner's present weights."""
    return pd.Series(learner.weights[: len(experts)], experts, name="weight", copy=True)


def _rule_for_losses(spec: str) -> Rule:
    rule = parse(spec)
    if rule.needs_forecasts:
        raise InputError(f"{rule} blends forecasts. Use it with combine, or play hedge instead.")
    return rule


def _bounds(rule: Rule, played: Floats, losses: Floats, gap: Floats) -> Bounds:
    if played.shape[1] == 1:
        return Bounds(0.0, 0.0, 0.0)
    return rule.bounds(Evidence(played, np.ptp(losses, axis=1), gap))
