"""All that a blend is made from, read and checked."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from sansregret.arrays import Floats, Mask
from sansregret.experts.inputs.arrays import ExpertMatrix
from sansregret.experts.inputs.keys import RowKeys
from sansregret.experts.inputs.timetable import Timetable, timetable_of
from sansregret.experts.losses import LossFunction
from sansregret.experts.rules.expert_rule import ExpertRule


@dataclass(frozen=True, eq=False)
class Problem:
    rule: ExpertRule
    loss: LossFunction
    forecasts: ExpertMatrix
    outcomes: Floats
    keys: RowKeys
    prior: Floats | None = None
    target: Hashable = None
    rivals: pd.DataFrame | None = None
    first_outcomes: Floats | None = None

    def __post_init__(self) -> None:
        self.loss.check(self.outcomes)
        self.loss.check(self.taught)
        self.loss.check_forecasts(self.forecasts.values)
        if self.rivals is not None:
            self.loss.check_forecasts(self.rivals.to_numpy(), "rivals")

    @property
    def taught(self) -> Floats:
        """The outcomes that it learns from. It is scored on the latest."""
        return self.outcomes if self.first_outcomes is None else self.first_outcomes

    @cached_property
    def timetable(self) -> Timetable:
        return timetable_of(self.keys, lambda: [self.taught, *self.forecasts.values.T])

    @property
    def ahead(self) -> Mask:
        """Which rows come after the last known outcome of their group."""
        rows, starts = self.timetable.rows, self.timetable.starts
        turns = np.arange(len(rows))
        last = np.maximum.reduceat(np.where(np.isnan(self.outcomes[rows]), -1, turns), starts[:-1])
        ahead = np.empty(len(rows), bool)
        ahead[rows] = turns > last.repeat(np.diff(starts))
        return ahead
