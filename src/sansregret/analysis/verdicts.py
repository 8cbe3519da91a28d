"""What each habit cost, in regret and in money, and whether that is more than luck."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from sansregret.analysis import luck, paths
from sansregret.analysis.decisions import Decisions
from sansregret.analysis.habits import Habit, market_timing
from sansregret.analysis.paths import NOTHING
from sansregret.arrays import Floats
from sansregret.errors import InputError

NO_DIFFERENCE = "the change makes no difference"
TOO_SHORT = "the history is too short to tell"
UNKNOWN_PRICES = "prices after a sale are unknown"
UNKNOWN_CASH = "a list of trades alone does not show the cash"


class Verdict(NamedTuple):
    """A row of `Run.habits`. A figure that cannot be had is NaN, and `note` says why."""

    habit: str
    regret: float = math.nan
    p_value: float = math.nan
    money: float = math.nan
    low: float = math.nan
    high: float = math.nan
    note: str = ""
    costs: Floats = np.empty(0)
    """The money so far, at each close of the run."""


def judge(
    habits: Sequence[Habit],
    past: Decisions,
    worth: Callable[[Floats], Floats],
    own: Floats,
    log_wealth: Floats,
) -> list[Verdict]:
    """`worth` prices weights in money at each close, and `own` is the owner's money.

    `log_wealth` is the owner's growth, apart from deposits and withdrawals.
    """
    if not all(isinstance(habit, Habit) for habit in habits):
        raise InputError("Give each habit as sr.Habit(name, recipe). sr.HABITS has the usual six.")
    if len({habit.name for habit in habits}) < len(habits):
        raise InputError("Give each habit a name of its own.")
    with np.errstate(over="ignore", invalid="ignore"):
        # What the money at each statement grew to by the end. It is the final value, but for flows.
        stakes = (own * np.exp(log_wealth[-1] - log_wealth))[past.closes[: past.periods]]
        trials = [_try(habit, past, worth, own) for habit in habits]
        tests = sum(terms is not None for _, terms in trials)
        return [
            verdict if terms is None else _tested(verdict, habit, past, terms, tests, stakes)
            for habit, (verdict, terms) in zip(habits, trials, strict=True)
        ]


def _try(
    habit: Habit, past: Decisions, worth: Callable[[Floats], Floats], own: Floats
) -> tuple[Verdict, Floats | None]:
    """The verdict but for luck, and the terms to test, if there are any."""
    if habit.recipe is market_timing and not past.knows_cash:
        return Verdict(habit.name, note=UNKNOWN_CASH), None
    wanted = habit.weights(past)
    if _needs_unknown_prices(wanted, past):
        return Verdict(habit.name, note=UNKNOWN_PRICES), None
    weights, periods = past.feasible(wanted), past.periods
    if _same(weights[:-1], past.weights[:-1]):
        return Verdict(habit.name, 0.0, 1.0, 0.0, 0.0, 0.0, NO_DIFFERENCE, np.zeros(len(own))), None
    growths, costs = paths.growths(weights, past.market), worth(weights) - own
    regret = float(paths.lead(growths, past.growths)[-1])
    verdict = Verdict(habit.name, regret, money=float(costs[-1]), costs=costs)
    if periods < luck.FEWEST_PERIODS:
        return verdict._replace(note=TOO_SHORT), None
    return verdict, np.minimum(growths[:periods] / past.growths[:periods], 1e100) - 1


def _tested(
    verdict: Verdict, habit: Habit, past: Decisions, terms: Floats, tests: int, stakes: Floats
) -> Verdict:
    """The margin is in log wealth. The money that it acts on is weighted as the terms' noise is."""
    sign = np.sign(terms.sum())

    @cache
    def weights() -> Floats:
        """Few habits need them again, so they are made again in place of keeping them all."""
        return past.feasible(habit.weights(past))

    def setback() -> float:
        bets = sign * (weights() - past.weights)[: past.periods]
        return luck.setback(bets, *luck.extreme_moves(past, np.arange(past.market.n_assets)))

    p_value, margin = luck.mean_test(
        sign * terms, 2 * tests, setback, lambda: sign * _from_level_of_cash(weights(), past)
    )
    noise = terms**2
    stake = math.sqrt(stakes**2 @ noise / noise.sum()) if noise.any() else 0.0
    low, high = verdict.money + max(stake + verdict.money, 0.0) * np.expm1([-margin, margin])
    return verdict._replace(p_value=p_value, low=float(low), high=float(high))


def _from_level_of_cash(weights: Floats, past: Decisions) -> Floats:
    """What holding less cash than the owner adds to each term, if the assets rise steadily."""
    periods, column = past.periods, past.cash_column
    result = np.zeros(periods)
    if column is None:
        return result
    theirs, ours = weights[:periods, column], past.cash[:periods]
    # The assets' return over cash is that of both portfolios together, since either may hold none.
    invested = 2 - theirs - ours
    both = (paths.growths(weights, past.market) + past.growths)[:periods]
    excess = both - 2 * past.market.relatives[:periods, column]
    some = invested > 1e-6
    result[some] = luck.steady(excess[some] / invested[some], np.diff(past.days)[:periods][some])
    return np.asarray((ours - theirs) * result / past.growths[:periods])


def _same(weights: Floats, others: Floats) -> bool:
    pieces = (slice(start, start + 64) for start in range(0, len(weights), 64))  # to stop early
    return all(np.abs(weights[rows] - others[rows]).max() <= NOTHING for rows in pieces)


def _needs_unknown_prices(wanted: Floats, past: Decisions) -> bool:
    """Whether the habit would keep what has no price since it was sold.

    A delisting now and then is left out. But if most of what the habit adds has no price, the
    prices evidently stop at each sale, and what remains would mislead.
    """
    gaps = past.unpriced
    added = np.maximum(wanted[gaps] - past.weights[gaps], 0.0) * (gaps[0] < past.periods)
    added *= past.swappable[gaps[1]]  # what never had a price did not lose it in a sale
    if past.unknown is not None and added @ past.unknown[gaps] > NOTHING:
        return True
    # A sample of the rows nearly always settles it.
    return all(
        added.sum() > np.maximum(wanted[rows] - past.weights[rows], 0.0).sum() / 2 + NOTHING
        for rows in (slice(0, past.periods, 16), slice(0, past.periods))
    )
