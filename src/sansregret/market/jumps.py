"""Moves in a market that bear on any result, and that the user should check."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from sansregret.arrays import Floats, Mask, run_down
from sansregret.display import show_date, show_some
from sansregret.market.absent import Moves

_SMALL_SPLITS = np.array([2 / 3, 2, 3])
_SPLIT_TOLERANCE = 0.04
_MOST_NAMED = 20
_SENTENCES = {
    "split": "{} which looks like an unadjusted split. If it is one, use adjusted prices, or add "
    "a column of splits.",
    "comeback": "{} on coming back after being sold as delisted, so strategies miss that move. "
    "To hold through such a gap, give a larger `max_gap`.",
    "zero": "{} and trades again later. If a price of 0 only means that there was none, leave "
    "the cell empty.",
}
Cause = Literal["split", "comeback", "zero"]


class Jump(NamedTuple):
    cause: Cause
    asset: str
    close: int
    """The number of the close that ends the period of the move."""
    when: Any
    """The date or row of the move in the original data."""
    relative: float


def find_jumps(
    moves: Moves, assets: Sequence[str], closes: "pd.Index[Any]", may_hide_splits: bool
) -> tuple[Jump, ...]:
    relatives, tradable, listed, missed = moves

    def jumps(cause: Cause, where: Mask, sizes: Floats) -> list[Jump]:
        rows, columns = np.nonzero(where) if where.any() else np.empty((2, 0), np.int64)
        cells = zip(
            columns, (rows + 1).tolist(), closes[rows + 1], sizes[rows, columns], strict=True
        )
        return [Jump(cause, assets[column], *rest) for column, *rest in cells]

    found = jumps("split", _like_splits(relatives), relatives) if may_hide_splits else []
    if not listed.all():
        listed_before = run_down(np.logical_or, listed[:-1].copy())
        trades_later = run_down(np.logical_or, tradable[:0:-1].copy())[::-1]
        wiped_out = (relatives == 0) & ~tradable[1:]
        sizes = relatives if missed is None else relatives * missed
        came_back = listed_before & ~listed[:-1] & (sizes != 1)
        found += jumps("comeback", came_back, sizes)
        found += jumps("zero", wiped_out & trades_later, relatives)
    return tuple(found)


def describe_jumps(jumps: Sequence[Jump]) -> tuple[str, ...]:
    """A note for each cause, which names the largest moves."""
    notes = []
    for cause, sentence in _SENTENCES.items():
        own = sorted((jump for jump in jumps if jump.cause == cause), key=_size, reverse=True)
        named = [
            f"{jump.asset} moves by {jump.relative - 1:+.0%} at {show_date(jump.when)}"
            for jump in own[: _MOST_NAMED if cause == "comeback" else 3]
        ]
        if named:
            more = f" (and {len(own) - len(named):,} more like it)" if own[len(named) :] else ""
            notes.append(sentence.format(f"{show_some(named, len(named))}{more},"))
    return tuple(notes)


def _size(jump: Jump) -> float:
    return max(jump.relative, 1 / jump.relative) if jump.relative else np.inf


def _like_splits(relatives: Floats) -> Mask:
    """Any fall by about half or more, as at a split, the reverse of one, and a fall by a third."""
    suspects: Mask = (relatives < 0.7) | (relatives > 1.9)
    moves = relatives[suspects]
    usual = np.abs(moves[:, None] / _SMALL_SPLITS - 1).min(axis=1) < _SPLIT_TOLERANCE
    suspects[suspects.copy()] = (usual | (moves < 0.56) | (moves > 3.5)) & (moves > 0)
    return suspects
