"""Assets come and go. Only the listed ones have a slot, and so a part in any arithmetic."""

from functools import partial
from typing import NamedTuple, Self

import numpy as np

from sansregret.arrays import Floats, Integers, Mask
from sansregret.compiled import Call, LazyCall, invoke
from sansregret.engine.context import Close, Timeline
from sansregret.marks import Resizer


class Universe(NamedTuple):
    """Fills the close from the market's tables, once the slots are those of the listed assets."""

    close: Close
    relatives: Floats
    tradable: Mask
    listed: Mask
    has_slot: Mask
    change_slots: Call

    @classmethod
    def create(cls, close: Close, timeline: Timeline, fees: Floats, account: Call) -> Self:
        """`account` reaches every state that has a slot for each asset."""
        has_slot = np.zeros(len(fees), bool)
        has_slot[close.columns[: close.size[0]]] = True
        change_slots = LazyCall(partial(_Listings.call, close, timeline, fees, has_slot, account))
        tables = timeline.relatives, timeline.tradable, timeline.listed
        return cls(close, *tables, has_slot, change_slots)

    def update(self) -> None:
        close, row = self.close, self.close.number[0]
        relatives, tradable, listed = self.relatives[row - 1], self.tradable[row], self.listed[row]
        was_listed, changed = self.listed[row - 1], False
        for column, has_slot in enumerate(self.has_slot):
            changed |= (has_slot > was_listed[column]) | (listed[column] > has_slot)
        if changed:
            invoke(self.change_slots)
        for slot in range(close.size[0]):
            own = np.uint64(close.columns[slot])  # unsigned, so no test for a negative index
            close.relatives[slot] = relatives[own]
            close.tradable[slot], close.listed[slot] = tradable[own], listed[own]


class _Listings(NamedTuple):
    """Takes the slots of the delisted assets in every state, and gives slots to the new ones."""

    close: Close
    tradable: Mask
    listed: Mask
    fees: Floats
    by_name: Integers  # the columns, sorted so that their order in the market decides nothing
    has_slot: Mask
    resizer: Resizer

    @classmethod
    def call(
        cls, close: Close, timeline: Timeline, fees: Floats, has_slot: Mask, account: Call
    ) -> Call:
        names, resizer = timeline.assets, Resizer.create(account, int(close.size[0]))
        by_name = np.array(sorted(range(len(names)), key=lambda i: (len(names[i]), names[i])))
        tables = timeline.tradable, timeline.listed
        return Call(cls(close, *tables, fees, by_name, has_slot, resizer).update)

    def update(self) -> None:
        row = self.close.number[0]
        self._remove_delisted(self.listed[row - 1], self.tradable[row - 1])
        self._admit_listed(self.listed[row])

    def _remove_delisted(self, was_listed: Mask, was_tradable: Mask) -> None:
        """They were sold at the last close, unless there was nothing to buy with the proceeds."""
        close, sold = self.close, False
        for tradable in was_tradable:
            sold |= tradable
        if not sold:
            return
        for slot in range(close.size[0] - 1, -1, -1):
            if not was_listed[close.columns[slot]]:
                self.has_slot[close.columns[slot]] = False
                self._assign(slot, close.columns[close.size[0] - 1])
                self.resizer.remove(slot)

    def _admit_listed(self, listed: Mask) -> None:
        n = before = self.close.size[0]
        for column in self.by_name:
            if listed[column] and not self.has_slot[column]:
                self.has_slot[column] = True
                self._assign(n, column)
                n += 1
        if n > before:
            self.resizer.admit(n - before)

    def _assign(self, slot: int, column: int) -> None:
        self.close.columns[slot], self.close.fees[slot] = column, self.fees[column]
