"""Writes a row of relatives into `LiveCloses`. NumPy would take longer than the period itself."""

import math
from typing import Any, NamedTuple

import numpy as np

from sansregret.arrays import Floats, Integers, Mask
from sansregret.compiled import Call, jitable
from sansregret.errors import InputError
from sansregret.market.absent import is_listed, most_missing
from sansregret.run.live_closes import LiveCloses
from sansregret.run.live_inputs import as_row

jitable(is_listed)  # here, so that reading a market does not import Numba

_REFUSAL = (
    "Relatives must be finite and at least 0, or NaN for an asset with no price. "
    "A gain of 2% is 1.02."
)


class _Row(NamedTuple):
    given: Floats
    allowed: Floats  # above 0 for an asset that may be traded
    periods: Integers  # [0]: how many came before
    most_missing: int
    relatives: Floats
    tradable: Mask
    listed: Mask
    last_priced: Integers

    def write(self) -> None:
        for relative in self.given:
            if relative < 0 or relative == math.inf:
                raise InputError(_REFUSAL)
        last = self.periods[0]
        for i, relative in enumerate(self.given):
            priced, was_listed = not math.isnan(relative), self.listed[last, i]
            self.relatives[last, i] = relative if priced and was_listed else 1.0
            if not (priced and self.allowed[i] > 0):
                if self.tradable[last, i]:
                    self.last_priced[i] = last
                silence = last + 1 - self.last_priced[i]
                self.tradable[last + 1, i] = False
                self.listed[last + 1, i] = is_listed(
                    False, was_listed, relative == 0, silence, self.most_missing
                )


class RelativesWriter:
    """For one `LiveCloses`, which must have room for each close."""

    def __init__(self, closes: LiveCloses) -> None:
        given, allowed = np.ones((2, len(closes.assets)))
        tables = closes.relatives, closes.tradable, closes.listed, closes.last_priced
        row = _Row(given, allowed, np.zeros(1, np.int64), most_missing(closes.max_gap), *tables)
        self._closes, self._row, self._write = closes, row, Call(row.write)

    def write(self, relatives: Any, tradable: Any) -> None:
        """The next close. If it is refused, nothing changes."""
        row, assets = self._row, self._closes.assets
        row.given[:] = as_row(relatives, assets)
        row.allowed[:] = 1.0 if tradable is None else as_row(tradable, assets)
        row.periods[0] = self._closes.periods
        self._write()
