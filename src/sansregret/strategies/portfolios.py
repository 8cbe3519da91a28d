"""Portfolios that come from outside the ledger: their checks, and the step that orders them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sansregret.arrays import Floats, Integers
from sansregret.compiled import Call, PythonCall, invoke
from sansregret.display import show_date
from sansregret.engine import Period
from sansregret.engine.context import Context
from sansregret.engine.view import SLACK
from sansregret.engine.wiring import Wiring
from sansregret.errors import InputError
from sansregret.marks import FromZero
from sansregret.numerics.vectors import copy, zeros

MOST_ROUNDING = 0.002  # of a portfolio's sum
_MOST_DECIMALS = 6


class NeedsCash(InputError):
    """A portfolio leaves money uninvested, and the market has no cash to hold it in."""


def long_only(
    weights: Floats, names: Sequence[str], place: Callable[[int], str]
) -> tuple[Floats, Floats]:
    """Check a row of weights for each portfolio. Return them, and what each leaves in cash.

    A sum that misses 1 only because the weights were rounded is scaled to 1. `weights` has no
    NaN, and is changed in place. `place` names a row in a message.
    """
    lowest = weights.min(initial=0.0)
    if lowest < -SLACK:
        row, column = np.argwhere(weights < -SLACK)[0]
        raise InputError(
            f"{place(row)}: the weight of {names[column]} is {weights[row, column]:g}. "
            "Portfolios are long-only, so no weight can be below 0."
        )
    if lowest < 0:
        weights.clip(0.0, out=weights)
    sums = weights @ np.ones(weights.shape[1])
    whole = np.abs(sums - 1) <= SLACK
    near = np.flatnonzero(~whole & (np.abs(sums - 1) < MOST_ROUNDING))
    rounded = near[np.abs(sums[near] - 1) < _rounding_errors(weights[near])]
    weights[rounded] /= sums[rounded, None]
    whole[rounded] = True
    too_much = np.flatnonzero(~whole & (sums > 1))
    if len(too_much):
        total = sums[too_much[0]]
        advice = "There is no borrowing, so they can sum to 1 at most."
        if 10 < total < 101:
            advice = "If they are percentages, divide them by 100, or write them like 25%."
        raise InputError(f"{place(too_much[0])}: the weights sum to {total:.7g}. {advice}")
    return weights, np.where(whole, 0.0, 1 - sums)


def _rounding_errors(weights: Floats) -> Floats:
    """For each row, the most by which rounding to its decimals can have moved its sum."""
    if not len(weights):
        return np.zeros(0)
    errors, counts = np.zeros(len(weights)), np.count_nonzero(weights, axis=1)
    for decimals in range(_MOST_DECIMALS, 1, -1):
        fits = np.abs(weights - weights.round(decimals)).max(axis=1, initial=0.0) < 1e-12
        errors[fits] = counts[fits] * 0.5 * 10.0**-decimals - 1e-12
    return errors


def needs_cash(where: str, rest: float) -> NeedsCash:
    return NeedsCash(
        f"{where} sum to {1 - rest:.6g}, and there is no cash to hold the rest in. Give the "
        "market or the Live a cash asset: market.with_cash(), or the option `cash`."
    )


def late_start(name: str, date: object) -> str:
    start = show_date(date)
    return f'{name} buys nothing until {start}. To compare from there, give `score_from="{start}"`.'


class Decision(NamedTuple):
    """What Python code makes of a close."""

    portfolio: Floats | None
    """A weight for each column of the market, or None to place no order."""
    ask_again: int
    """The next close at which it may have something to order."""


class _Occasional(NamedTuple):
    """Holds what it has, in compiled code, up to the close at which Python is to be asked."""

    target: FromZero
    is_order: Integers  # [0]
    ask_at: Integers  # [0]
    ask: Call
    period: Period
    size: Integers

    def update(self) -> None:
        copy(self.period.held, self.target, self.size[0])
        self.is_order[0] = False
        if self.period.date[0] >= self.ask_at[0]:
            invoke(self.ask)


def wire_decisions(
    decide: Callable[[int, bool], Decision], context: Context, period: Period
) -> Wiring:
    """A rule that trades only when `decide` has a portfolio.

    That is given the number of a close, and whether an account opens there.
    """
    target, (is_order, ask_at) = zeros(len(context.assets)), np.zeros((2, 1), np.int64)
    first, reopening = int(context.close.number[0]), context.close.reopening

    def ask() -> None:
        number = int(context.close.number[0])
        portfolio, following = decide(number, number in (first, reopening))
        ask_at[0] = min(following, reopening) if number < reopening else following
        if portfolio is not None:
            target[: len(context.columns)] = portfolio[context.columns]
            is_order[0] = True

    ask()
    state = _Occasional(target, is_order, ask_at, PythonCall(ask), period, context.close.size)
    return Wiring(Call(state.update), target, is_order=is_order)


def require_assets(context: Context) -> None:
    if not context.follows_market:
        raise InputError("It chooses among assets, so it cannot be the parent of a mix.")
