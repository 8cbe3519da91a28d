"""What a daily job has issued. Nothing in it is ever changed."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from sansregret.arrays import Floats, Integers, Mask
from sansregret.experts.combining.combination import Combination
from sansregret.experts.daily.merging import rows_of

_BOUNDS = "bounds/"


class Record(NamedTuple):
    """Each array has a row for each row of the logbook's table."""

    predictions: Floats  # NaN until the row has a forecast
    weights: Floats
    corrections: Floats
    live: Mask  # whether the prediction was issued before its outcome was known
    bounds: dict[float, Floats]  # by coverage: lower, upper, and 1 once they have been issued

    @classmethod
    def of(cls, replay: Combination) -> Self:
        numbers = replay.predictions, replay.weights, replay.corrections
        predictions, weights, corrections = (np.array(each, np.float64) for each in numbers)
        return cls(
            predictions, weights, corrections, replay.outcomes.isna().to_numpy(copy=True), {}
        )

    def extended(self, replay: Combination, origins: Integers) -> "Record":
        """With the replay's predictions for new rows. `origins` are the rows' places here."""
        record = Record.of(replay)
        kept = ~np.isnan(rows_of(self.predictions, origins))
        places = origins[kept]
        record.predictions[kept] = self.predictions[places]
        record.corrections[kept] = self.corrections[places]
        record.live[kept] = self.live[places]
        record.weights[kept] = 0  # of experts that joined later
        record.weights[kept, : self.weights.shape[1]] = self.weights[places]
        for coverage, bounds in self.bounds.items():
            record.bounds[coverage] = rows_of(bounds, np.where(kept, origins, -1))
        return record

    def arrays(self) -> dict[str, np.ndarray]:
        arrays = {name: getattr(self, name) for name in self._fields if name != "bounds"}
        arrays |= {f"{_BOUNDS}{coverage!r}": bounds for coverage, bounds in self.bounds.items()}
        return {name: array.copy() for name, array in arrays.items()}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        bounds = {
            float(name.removeprefix(_BOUNDS)): array
            for name, array in arrays.items()
            if name.startswith(_BOUNDS)
        }
        return cls(*(arrays[name] for name in cls._fields[:-1]), bounds)  # type: ignore[call-arg, arg-type]


class IssuedBlend(Combination):
    """The record's predictions, scored against the latest outcomes.

    Only `next_weights` come from the replay, which blends every row again with those outcomes.
    """

    def __init__(self, replay: Combination, record: Record) -> None:
        blends = replay._blends._replace(
            predictions=record.predictions,
            weights=record.weights.copy(),
            corrections=record.corrections,
        )
        inputs = replay._criterion, replay._forecasts, replay._outcomes, replay.keys
        super().__init__(
            replay.rule, *inputs, replay._timetable, blends, replay.target, replay._rivals
        )
        self.live = pd.Series(record.live, self.predictions.index, name="live", copy=True)
        self._issued_bounds = record.bounds

    def _bounds(self, coverage: float) -> Floats:
        """A row's bounds are issued when they are first asked for, and then kept."""
        bounds: Floats = np.c_[super()._bounds(coverage).T, np.ones(self.keys.rows)]
        if (kept := self._issued_bounds.get(float(coverage))) is not None:
            bounds = np.where(kept[:, 2:] == 1, kept, bounds)
        self._issued_bounds[float(coverage)] = bounds
        return bounds[:, :2].T
