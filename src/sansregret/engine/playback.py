"""The step that the loop repeats: one close goes in, and the ledger's answer is recorded."""

from typing import NamedTuple

import numpy as np

from sansregret.arrays import Floats
from sansregret.compiled import Call, Calls, invoke
from sansregret.engine.context import Close
from sansregret.engine.ledger import SUMMARY
from sansregret.numerics.vectors import copy, pad


class Playback(NamedTuple):
    """Shows the ledger one close, and records what it makes of it."""

    close: Close
    first: int  # the close that opens the account
    relatives: Floats
    complete: bool  # every slot is its own column throughout, and always tradable
    before: Calls  # fill the close and the features
    settle: Call  # the ledger's update
    after: Calls  # record a mix's parent
    weights: Floats  # the ledger's, like the summary
    summary: Floats
    all_weights: Floats  # a row for each close, like the summaries
    summaries: Floats

    def update(self, row: int) -> None:
        close = self.close
        close.number[0] = row
        if row > self.first:
            if self.complete:
                pad(self.relatives[row - 1], close.relatives, close.size[0])
            for call in self.before:
                invoke(call)
        invoke(self.settle)
        if self.complete:
            copy(self.weights, self.all_weights[row], close.size[0])
        else:
            for slot in range(close.size[0]):
                self.all_weights[row, np.uint64(close.columns[slot])] = self.weights[slot]
        copy(self.summary, self.summaries[row], SUMMARY)
        for call in self.after:
            invoke(call)
