"""Rows of a logbook, each with what was issued for it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from sansregret.arrays import Floats, Integers, Mask
from sansregret.experts.combining.checkpoint import Arrays
from sansregret.experts.files.forecast_table import ForecastTable
from sansregret.experts.inputs.chronology import kind_of
from sansregret.experts.kernels.blender import Blends

BOUNDS = "bounds/"


class Rows(NamedTuple):
    """Each array of `issued` has a row for each of the table's.

    They are the `predictions`, NaN until a row has a forecast; the `weights`; the `corrections`;
    whether a prediction was `live`; the `bounds/` for each coverage; the `places`, which rise in
    the order in which rows are shown; and whether a row only `repeats` another's forecast, at
    another quantile.
    """

    table: ForecastTable
    issued: Arrays

    @classmethod
    def unissued(cls, table: ForecastTable) -> Self:
        rows, n = table.forecasts.shape
        issued: Arrays = {"predictions": np.full(rows, np.nan), "weights": np.zeros((rows, n))}
        issued |= {"corrections": np.zeros(rows), "live": np.zeros(rows, bool)}
        return cls(table, issued | {"places": np.arange(rows), "repeats": np.zeros(rows, bool)})

    @property
    def places(self) -> Integers:
        return self.issued["places"]

    @property
    def coverages(self) -> list[float]:
        return [float(name.removeprefix(BOUNDS)) for name in self.issued if BOUNDS in name]

    @property
    def due(self) -> Mask:
        """The rows that have a forecast, and no prediction yet."""
        due = np.isnan(self.issued["predictions"])
        due[due] = ~np.isnan(self.table.forecasts.to_numpy()[due]).all(axis=1)
        return due

    def with_blends(self, blends: Blends) -> "Rows":
        """The rows that are due take theirs."""
        due, issued = self.due, {name: each.copy() for name, each in self.issued.items()}
        for name in "predictions", "weights", "corrections":
            issued[name][due] = getattr(blends, name)[due]
        issued["live"][due] = self.table.outcomes.isna()[due]
        return Rows(self.table, issued)

    def blends(self, next_weights: Floats) -> Blends:
        predictions, weights = self.issued["predictions"], self.issued["weights"].copy()
        return Blends(predictions, weights, next_weights, self.issued["corrections"])

    def take(self, rows: Any) -> "Rows":
        return Rows(self.table.take(rows), {name: each[rows] for name, each in self.issued.items()})

    def under(self, table: ForecastTable, origins: Integers, places: Integers) -> "Rows":
        """What was issued, for a later table. `origins` are its rows' positions here, or -1."""
        issued = {name: rows_of(each, origins) for name, each in self.issued.items()}
        newcomers = table.forecasts.shape[1] - self.table.forecasts.shape[1]
        issued["weights"] = np.pad(issued["weights"], [(0, 0), (0, newcomers)])
        for name in "weights", "corrections", "live", "repeats":
            issued[name][origins < 0] = 0
        return Rows(table, issued | {"places": places})


def joined(parts: Sequence[Rows]) -> Rows:
    """A copy of all the rows, one part after another. The last part says how they are read."""
    tables, last = [part.table for part in parts], parts[-1].table

    def stacked(frames: list[Any]) -> Any:
        return pd.concat(frames, ignore_index=True)

    table = replace(
        last,
        keys=stacked([keys_like(each.keys, last.keys) for each in tables]),
        forecasts=stacked([each.forecasts for each in tables]),
        outcomes=stacked([each.outcomes for each in tables]).rename(last.outcomes.name),
        rivals=None if last.rivals is None else stacked([each.rivals for each in tables]),
    )
    names = parts[-1].issued
    return Rows(table, {x: np.concatenate([part.issued[x] for part in parts]) for x in names})


def in_order(parts: Sequence[Rows]) -> Rows:
    """A copy of all the rows, in the order in which they are shown."""
    rows = joined(parts)
    return rows if (np.diff(rows.places) > 0).all() else rows.take(rows.places.argsort())


def rows_of(values: Floats, positions: Integers) -> Floats:
    """The rows at these positions. Where a position is -1, floats are NaN, and others arbitrary."""
    rows: Floats = values[positions]
    if rows.dtype.kind == "f":
        rows[positions < 0] = np.nan
    return rows


def keys_like(keys: pd.DataFrame, model: pd.DataFrame) -> pd.DataFrame:
    """Old keys as a new table writes them, as when numbered series turn into names."""
    text = [name for name in keys if kind_of(keys[name]) != kind_of(model[name])]
    zoned = [name for name in keys if hasattr(model[name].dtype, "tz")]
    return keys.astype({name: model[name].dtype for name in (*text, *zoned)})[model.columns]
