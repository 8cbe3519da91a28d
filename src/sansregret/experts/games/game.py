"""A rule against the experts' losses: a whole table of them, or one round at a time."""

import json
from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial
from html import escape
from typing import NamedTuple

import numpy as np
import pandas as pd

from sansregret import marks
from sansregret.arrays import Floats
from sansregret.compiled import invoke
from sansregret.compiled.lanes import LANES, if_above, load, positions, store
from sansregret.errors import InputError
from sansregret.experts.games.regrets import GameRegret
from sansregret.experts.inputs.arrays import Data, Experts, as_experts, as_matrix, as_rows
from sansregret.experts.inputs.labels import from_json, to_json
from sansregret.experts.rules.expert_rule import AnyRule, ExpertRule, Guarantees, PlayedGame
from sansregret.experts.rules.rule_names import parse, stored
from sansregret.learners import Learner
from sansregret.loop import Loop
from sansregret.numerics.vectors import copy, extremes
from sansregret.resumable import Resumable, Snapshot

_BIT_GENERATORS = {
    name: getattr(np.random, name) for name in ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")
}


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
    """What `play` returns.

    Examples:
        >>> sr.experts.play("regret-matching", [[0, 1]]).next_weights.tolist()
        [1.0, 0.0]
    """

    rule: str
    weights: pd.DataFrame
    """Row t was played in round t, and depends only on earlier losses."""
    next_weights: "pd.Series[float]"
    regret: GameRegret

    def __repr__(self) -> str:
        rounds, n = self.weights.shape
        return f"{self.rule}: {rounds:,} rounds, {n:,} experts\n{self.regret}"

    def _repr_html_(self) -> str:
        return f"<p>{escape(repr(self).splitlines()[0])}</p>{self.regret._repr_html_()}"


def play(rule: AnyRule, losses: Data) -> Game:
    """Play a rule against a table of losses, and measure its regret.

    Args:
        rule: A spec such as "hedge:eta=0.1", or an object such as `Hedge(eta=0.1)`.
        losses: A row for each round, oldest first, and a column for each expert.

    Examples:
        >>> game = sr.experts.play("hedge:eta=1", [[0, 1], [0, 1], [1, 0]])
        >>> game.weights[0].round(3).tolist()
        [0.5, 0.731, 0.881]
        >>> game.regret.external <= game.regret.external_bound
        True
    """
    recipe, matrix = _rule_for_losses(rule), as_matrix(losses, "losses", gaps=False)
    rounds, n = matrix.values.shape
    learner, played = recipe.learner(n), np.empty((rounds, n))
    Loop(Rounds(learner, matrix.values, played)).run(rounds, str(recipe), n)
    bounds = partial(_bounds, recipe, played, matrix.values, learner.mixability_gap)
    regret = GameRegret(played, matrix, bounds)
    return Game(str(recipe), matrix.frame(played), weights_of(learner, matrix.experts), regret)


class Player(Resumable):
    """`play`, one round at a time. It can be saved, copied, and shared between threads.

    Args:
        rule: A spec or a rule object.
        experts: Their names, or their number.
        seed: For `draw`.

    Examples:
        >>> player = sr.experts.Player("regret-matching", ["rock", "paper", "scissors"], seed=0)
        >>> player.update({"rock": 0, "paper": -1, "scissors": 1})
        >>> player.draw()
        'paper'
    """

    _kind = "experts.Player"

    def __init__(
        self, rule: AnyRule, experts: Experts, seed: int | np.random.Generator | None = None
    ) -> None:
        self.experts, self._rule = as_experts(experts), _rule_for_losses(rule)
        n = len(self.experts)
        self._learner = self._rule.learner(n)
        self._losses = np.zeros((1, n))
        self._loop = Loop(Rounds(self._learner, self._losses, np.zeros((1, n))))
        self._names: list[Hashable] = self.experts.tolist()
        self._random = np.random.default_rng(seed)

    @property
    def weights(self) -> "pd.Series[float]":
        """For the coming round."""
        with self._lock:
            return weights_of(self._learner, self.experts)

    def draw(self) -> Hashable:
        """One expert, picked at random with these weights."""
        with self._lock:
            ladder = self._learner.weights[: len(self._names)].cumsum()
            rung = ladder.searchsorted(self._random.random() * ladder[-1], "right")
        return self._names[int(rung)]

    def update(self, losses: Data) -> None:
        """Learn from a round.

        Args:
            losses: Every expert's, in order or by name. A table is several rounds.
        """
        rows = np.atleast_2d(as_rows(losses, self.experts, "losses", gaps=False))
        with self._lock:
            for row in rows:
                self._losses[0] = row
                self._loop.step()

    def __repr__(self) -> str:
        return f"Player({self._rule}, {len(self.experts):,} experts)"

    def _export(self) -> Snapshot:
        random = json.loads(json.dumps(self._random.bit_generator.state, default=np.ndarray.tolist))
        settings = {"rule": stored(self._rule), "experts": to_json(self._names), "random": random}
        return Snapshot(settings, marks.export(self._learner, len(self._names)))

    def _restore(self, snapshot: Snapshot) -> None:
        settings, arrays = snapshot
        bits = _BIT_GENERATORS[settings["random"]["bit_generator"]]()
        bits.state = settings["random"]
        random = np.random.Generator(bits)
        Player.__init__(self, settings["rule"], from_json(settings["experts"]), random)
        marks.restore(self._learner, len(self._names), arrays)


def weights_of(learner: Learner, experts: pd.Index) -> "pd.Series[float]":
    """A labelled copy of a learner's present weights."""
    return pd.Series(learner.weights[: len(experts)], experts, name="weight", copy=True)


def _rule_for_losses(spec: AnyRule) -> ExpertRule:
    rule = parse(spec)
    if rule.needs_forecasts:
        raise InputError(f"{rule} blends forecasts. Use it with combine, or play hedge instead.")
    return rule


def _bounds(rule: ExpertRule, played: Floats, losses: Floats, mixability_gap: Floats) -> Guarantees:
    if played.shape[1] == 1:
        return Guarantees(0.0, 0.0, 0.0)
    return rule.bounds(PlayedGame(played, np.ptp(losses, axis=1), mixability_gap))
