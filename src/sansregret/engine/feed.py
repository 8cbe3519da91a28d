"""Checks one live period before any of it reaches the ledger."""

import math
from typing import NamedTuple

from sansregret.arrays import Floats, Mask
from sansregret.compiled import Call, invoke
from sansregret.errors import InputError


class BadRelatives(InputError):
    """The period was refused, and nothing changed."""


class Feed(NamedTuple):
    relatives: Floats
    tradable: Mask
    desk_relatives: Floats
    desk_tradable: Mask
    settle: Call

    def update(self, row: int) -> None:
        for relative in self.relatives:
            if relative < 0 or relative == math.inf:
                raise BadRelatives(
                    "Relatives must be finite and at least 0, or NaN for an asset with no price. "
                    "A gain of 2% is 1.02."
                )
        for i, relative in enumerate(self.relatives):
            priced = not math.isnan(relative)
            self.desk_relatives[i] = relative if priced else 1.0
            self.desk_tradable[i] = priced and self.tradable[i]
            self.tradable[i] = True
        invoke(self.settle)
