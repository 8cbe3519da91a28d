"""Moves in a market that may be faults of its data: what to ask about them, and what to note."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from sansregret.arrays import Floats, Mask, run_down
from sansregret.display import show_date
from sansregret.errors import InputError
from sansregret.market.absent import Moves, last_rows, most_missing
from sansregret.market.splits import find_splits

Cause = Literal["split", "comeback", "zero"]

_LARGE_COMEBACK = 0.2
_MOST_NAMED = {"split": 3, "comeback": 20, "zero": 3}
# A move that will be asked about gets its advice in the question.
_FINDINGS = {
    "split": "{moves}, which looks like an unadjusted split.",
    "comeback": "{moves}, on coming back after being sold as delisted.",
    "zero": "{moves}, and trades again later.",
}
_NOTES = {
    "split": "{moves}, which looks like an unadjusted split, but is taken as a real move. If it "
    "is a split, use adjusted prices, or add a column of splits.",
    "comeback": "{moves}, on coming back after being sold as delisted, so strategies miss that "
    "move. To hold through such a gap, give a larger `max_gap`.",
    "zero": "{moves}, and trades again later. If a price of 0 only means that there was none, "
    'give `zeros="missing"`.',
}
_QUESTIONS = {
    "split": "{moves}, which looks like a split that the prices do not list. If so, give "
    '`jumps="splits"`, or use adjusted prices. If the price really moved, give `jumps="real"`, '
    'or `adjusted_for="both"` if the prices are adjusted already.',
    "comeback": "{moves}, on coming back after so long a gap that it was sold as delisted, at its "
    "last price. To hold it through the gap and bear that move, give `max_gap={gap}`. To sell "
    "it, give `max_gap={shorter_gap}`.",
    "zero": "{moves}, to a price of 0, and trades again later. If 0 means that there was "
    'no price, give `zeros="missing"`. If all was lost, give `zeros="loss"`.',
}


class Jump(NamedTuple):
    cause: Cause
    asset: str
    close: int
    """The number of the close that ends the period of the move."""
    when: Any
    """The date or row of the move in the original data."""
    relative: float
    asks: bool = False
    """Whether the user must say what it is before a strategy is run over it."""
    gap: int = 0
    """The prices that were missing before a comeback."""
    ratio: float = 1.0
    """The new shares for each old one, if it is a split."""
    explained: bool = False
    """Whether the user has said what it is."""


def find_jumps(
    moves: Moves, assets: Sequence[str], closes: "pd.Index[Any]", may_hide_splits: bool | Mask
) -> tuple[Jump, ...]:
    """The suspect moves. `may_hide_splits` is for all the assets, or for each."""
    relatives, tradable, listed, missed = moves
    found = []

    def add(cause: Cause, period: int, column: int, sizes: Floats, **rest: Any) -> None:
        size, close = float(sizes[period, column]), int(period) + 1
        found.append(Jump(cause, assets[column], close, closes[close], size, **rest))

    unadjusted = np.broadcast_to(may_hide_splits, len(assets))
    for period, column, ratio, sure in find_splits(relatives, tradable) if unadjusted.any() else ():
        if unadjusted[column]:
            add("split", period, column, relatives, asks=sure, ratio=ratio)
    if listed.all():
        return tuple(found)
    sizes = relatives if missed is None else relatives * missed
    came_back = run_down(np.logical_or, listed[:-1].copy()) & ~listed[:-1] & (sizes != 1)
    if came_back.any():
        gaps = np.arange(len(tradable))[:, None] - last_rows(tradable)
        for period, column in np.argwhere(came_back):
            large = bool(abs(sizes[period, column] - 1) > _LARGE_COMEBACK)
            add("comeback", period, column, sizes, asks=large, gap=int(gaps[period, column]))
    trades_later = run_down(np.logical_or, tradable[:0:-1].copy())[::-1]
    for period, column in np.argwhere((relatives == 0) & ~tradable[1:] & trades_later):
        add("zero", period, column, relatives, asks=True)
    return tuple(found)


def settle(jumps: Sequence[Jump], is_answered: Callable[[Jump], bool]) -> tuple[Jump, ...]:
    """Those that the user has explained are only noted."""
    return tuple(x._replace(asks=False, explained=True) if is_answered(x) else x for x in jumps)


def describe_jumps(jumps: Sequence[Jump]) -> tuple[str, ...]:
    """A note for each cause, which names the largest moves."""
    return _sentences(jumps, _NOTES | {j.cause: _FINDINGS[j.cause] for j in jumps if j.asks})


def questions_about(jumps: Sequence[Jump]) -> str:
    """On all the moves that the user must explain, or "" if there is none."""
    return " ".join(_sentences([jump for jump in jumps if jump.asks], _QUESTIONS))


def check_jumps(jumps: Sequence[Jump]) -> None:
    """Ask at once about all the moves that the user must explain."""
    if questions := questions_about(jumps):
        raise InputError(questions)


def _sentences(jumps: Sequence[Jump], templates: dict[str, str]) -> tuple[str, ...]:
    sentences = []
    for cause, template in templates.items():
        own = sorted((jump for jump in jumps if jump.cause == cause), key=_size, reverse=True)
        if not own:
            continue
        named = [
            f"{jump.asset} moves by {jump.relative - 1:+.0%} at {show_date(jump.when)}"
            for jump in own[: _MOST_NAMED[cause]]
        ]
        moves = ", ".join(named)
        if len(own) > len(named):
            moves += f" (and {len(own) - len(named):,} more like it)"
        gaps = [jump.gap for jump in own]
        shorter_gap = min(most_missing(None), min(gaps) - 1)
        sentences.append(template.format(moves=moves, gap=max(gaps), shorter_gap=shorter_gap))
    return tuple(sentences)


def _size(jump: Jump) -> float:
    return max(jump.relative, 1 / jump.relative) if jump.relative else np.inf
