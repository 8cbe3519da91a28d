"""Splits and dividends in a `Live`: what they make of a share, and the question about a split."""

from collections.abc import Iterable

import numpy as np

from sansregret.arrays import Floats, Mask
from sansregret.errors import InputError
from sansregret.market.splits import find_splits

CLOSES_FOR_A_SPLIT = 250  # that tell how much an asset usually moves


def proceeds(actions: Iterable[tuple[Floats, Floats]], n: int) -> tuple[Floats, Floats]:
    """The shares and the money that one old share has become.

    `actions` has each close's splits and dividends, in order. The shares are NaN for an asset with
    no split, not even a stated one of 1.
    """
    shares, paid = np.full(n, np.nan), np.zeros(n)
    for splits, dividends in actions:
        shares = np.where(np.isnan(splits), shares, np.nan_to_num(shares, nan=1.0) * splits)
        paid += dividends * np.nan_to_num(shares, nan=1.0)
    return shares, paid


def ask_about_splits(
    relatives: Floats, priced: Mask, shares: Floats, names: tuple[str, ...]
) -> None:
    """Refuse the last period if it has a split that was not given, or one that was given wrongly.

    `shares` is as from `proceeds`, and is counted in the relatives already.
    """
    moves, ratios = [], {}
    for _, column, ratio, sure in find_splits(relatives, priced, last_only=True):
        name, move, given = names[column], relatives[-1, column], shares[column]
        if np.isnan(given) and sure:
            moves.append(f"{name} moves by {move - 1:+.0%}")
            ratios[name] = ratio
        elif abs(np.log(move / given)) < abs(np.log(move)) / 2 or _is_upside_down(move, given):
            raise InputError(
                f"With a split of {given:g}, {name} moves by {move - 1:+.0%}. Give the new shares "
                "for each old one, and leave the split out if the prices are adjusted for it."
            )
    if ratios:
        raise InputError(
            f"{' and '.join(moves)}, which looks like a split. If so, give this close again with "
            f"splits={ratios}. If the price really moved, give splits={dict.fromkeys(ratios, 1)}."
        )


def _is_upside_down(move: float, given: float) -> bool:
    return bool(abs(np.log(move / given**2)) < abs(np.log(move)) / 4)
