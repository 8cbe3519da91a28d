"""Correlated equilibria of games in normal form, by players who have no internal regret."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sansregret.arrays import Floats, Integers
from sansregret.compiled import Call, Calls, invoke
from sansregret.errors import InputError
from sansregret.experts.inputs.arrays import as_numbers
from sansregret.experts.rules.expert_rule import AnyRule
from sansregret.experts.rules.rule_names import parse
from sansregret.learners import Learner
from sansregret.loop import Loop

MOST_PROFILES = 100_000
MOST_ACTIONS = 1_000
MOST_WORK = 3e9
"""By default, play ends once rounds × profiles × players² reaches this: some seconds."""


@dataclass(frozen=True, eq=False, repr=False)
class Equilibrium:
    """What `correlated_equilibrium` returns.

    Examples:
        >>> pennies = np.array([[1, -1], [-1, 1]])
        >>> sr.experts.correlated_equilibrium([pennies, -pennies]).distribution.tolist()
        [[0.25, 0.25], [0.25, 0.25]]
    """

    distribution: Floats
    """The chance of each profile of actions, with an axis for each player."""
    gap: float
    """The most that a player gains, on average, by replacing one advised action with another."""
    converged: bool
    """Whether the gap is within the tolerance."""
    payoffs: Floats
    """What each player expects."""
    rounds: int

    def __repr__(self) -> str:
        shape = " × ".join(map(str, self.distribution.shape))
        return (
            f"Correlated equilibrium of a {shape} game: gap {self.gap:.2g} after {self.rounds:,} "
            f"rounds{'' if self.converged else ', which is above the tolerance'}"
        )

    def _repr_html_(self) -> str:
        profiles = pd.MultiIndex.from_product([range(n) for n in self.distribution.shape])
        chances = pd.Series(self.distribution.ravel(), profiles, name="chance").nlargest(12)
        return f"<p>{escape(repr(self))}</p>{chances.to_frame().to_html()}"


class SelfPlayer(NamedTuple):
    learner: Learner
    payoffs: Floats  # for each profile
    actions: Integers  # for each profile and player
    mixes: Floats  # each player's weights in this round
    number: int
    n: int

    def update(self) -> None:
        """Learn what each action would have earned against the others' mixes, and mix anew."""
        gains, (profiles, players) = self.learner.gains, self.actions.shape
        for action in range(self.n):
            gains[action] = 0.0
        for profile in range(profiles):
            value = self.payoffs[profile]
            for player in range(players):
                if player != self.number:
                    value *= self.mixes[player, self.actions[profile, player]]
            gains[self.actions[profile, self.number]] += value
        invoke(self.learner.update)


class SelfPlay(NamedTuple):
    """Adds up the chance of each profile, over rounds in which the players mix independently."""

    announce: Calls
    learn: Calls
    actions: Integers
    mixes: Floats
    totals: Floats

    def update(self, _round: int) -> None:
        for call in self.announce:
            invoke(call)
        for profile in range(len(self.totals)):
            chance = 1.0
            for player in range(len(self.mixes)):
                chance *= self.mixes[player, self.actions[profile, player]]
            self.totals[profile] += chance
        for call in self.learn:
            invoke(call)


def _announce(weights: Floats, mix: Floats) -> None:
    for action in range(len(mix)):
        mix[action] = weights[action]


def correlated_equilibrium(
    payoffs: Sequence[Any],
    tolerance: float = 1e-4,
    rounds: int | None = None,
    rule: AnyRule = "blackwell:potential=poly,p=2",
) -> Equilibrium:
    """Find a lottery over profiles of actions, from whose advice no player gains by deviating.

    The players repeat the game, and the lottery is their average play. Its gap is the largest
    internal regret per round, which falls at least as fast as 1 / √rounds. The default rule is
    Hart and Mas-Colell's regret matching. A game can have many equilibria, and this finds one.

    Args:
        payoffs: For each player, what it wins: an array with an axis for each player's actions.
        tolerance: Stop once the gap is within this share of the range of the payoffs.
        rounds: The most rounds to play. By default, as many as take some seconds.
        rule: One with little internal regret: a form of "blackwell" or "blum-mansour".

    Examples:
        >>> chicken = np.array([[6, 2], [7, 0]])
        >>> found = sr.experts.correlated_equilibrium([chicken, chicken.T])
        >>> found.converged, found.distribution.round(2).tolist()
        (True, [[0.44, 0.22], [0.22, 0.11]])
    """
    game, recipe = _as_game(payoffs), parse(rule)
    if recipe.name not in ("blackwell", "blum-mansour"):
        raise InputError(
            f"{recipe} does not keep internal regret small, so it need not reach an equilibrium. "
            "Hart and Mas-Colell's regret matching is blackwell:potential=poly,p=2."
        )
    if not (isinstance(tolerance, Real) and tolerance >= 0):
        raise InputError(f"tolerance is a number, at least 0, not {tolerance!r}.")
    players, *shape = game.shape
    if rounds is None:
        rounds = int(MOST_WORK / (game.size * players + 20 * sum(n * n for n in shape) + 300))
    if not isinstance(rounds, Integral) or rounds < 1:
        raise InputError(f"rounds is a whole number, at least 1, not {rounds!r}.")
    actions = np.ascontiguousarray(np.indices(shape, np.int64).reshape(players, -1).T)
    mixes, totals = np.zeros((players, max(shape))), np.zeros(len(actions))
    spreads = [float(np.ptp(own)) for own in game]
    learners = [
        SelfPlayer(
            recipe.learner(n), ((own - own.max()) / (spread or 1)).ravel(), actions, mixes, k, n
        )
        for k, (n, own, spread) in enumerate(zip(shape, game, spreads, strict=True))
    ]
    announce = Calls(
        Call(_announce, each.learner.weights, mixes[each.number, : each.n]) for each in learners
    )
    loop = Loop(
        SelfPlay(announce, Calls(Call(each.update) for each in learners), actions, mixes, totals)
    )
    played, gap, enough = 0, math.inf, tolerance * max(spreads)
    while played < rounds and gap > enough:
        more = min(max(played // 2, 100), rounds - played)
        loop.run(more, "Playing", len(actions))
        played += more
        lottery = (totals / totals.sum()).reshape(shape)
        gap = _gap(game, lottery)
    return Equilibrium(lottery, gap, gap <= enough, np.tensordot(game, lottery, players), played)


def equilibrium_gap(payoffs: Sequence[Any], distribution: Any) -> float:
    """The most that a player gains by replacing one advised action with another: 0 at equilibrium.

    Args:
        payoffs: For each player, an array with an axis for each player's actions.
        distribution: The chance of each profile of actions, with the same axes.

    Examples:
        >>> chicken = np.array([[6, 2], [7, 0]])
        >>> sr.experts.equilibrium_gap([chicken, chicken.T], [[1, 0], [0, 0]])
        1.0
    """
    game, lottery = _as_game(payoffs), as_numbers(distribution, "chances", gaps=False)
    if lottery.shape != game.shape[1:] or lottery.min() < -1e-9 or abs(lottery.sum() - 1) > 1e-6:
        raise InputError(f"The chances need the shape {game.shape[1:]}, and must add up to 1.")
    return _gap(game, lottery)


def _gap(game: Floats, lottery: Floats) -> float:
    gaps = []
    for player, own in enumerate(game):
        advised, payoffs = (
            np.moveaxis(a, player, 0).reshape(a.shape[player], -1) for a in (lottery, own)
        )
        earned = advised @ payoffs.T  # when advised the row, by playing the column
        gaps.append((earned - earned.diagonal()[:, None]).max())
    return float(max(gaps))


def _as_game(payoffs: Sequence[Any]) -> Floats:
    game = as_numbers(payoffs, "payoffs", gaps=False)
    if game.ndim < 2 or len(game) != game.ndim - 1 or not game.size:
        raise InputError(
            "Give an array of payoffs for each player, each with an axis for each player. "
            f"Together these have the shape {game.shape}."
        )
    if game[0].size > MOST_PROFILES or max(game.shape) > MOST_ACTIONS:
        raise InputError(
            f"A game may have up to {MOST_PROFILES:,} profiles, and {MOST_ACTIONS:,} actions for a "
            f"player. This one has the shape {game.shape[1:]}."
        )
    return game
