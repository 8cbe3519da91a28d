"""Tables that have a column for each model and quantile."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd

from sansregret.errors import InputError
from sansregret.experts.files.forecast_table import ForecastTable
from sansregret.experts.inputs import headings


def with_quantiles_in_rows(table: ForecastTable) -> ForecastTable:
    """Columns like ets_q10 and ets_q90 become a column ets, with a row for each quantile."""
    parts = {label: headings.model_and_quantile(label) for label in table.forecasts}
    named: dict[Hashable, tuple[str, float]] = {
        label: part for label, part in parts.items() if part
    }
    levels = sorted({level for _, level in named.values()})
    if len(levels) < 2:
        return table
    if others := [label for label in parts if label not in named]:
        raise InputError(
            f"Some columns are quantiles, like {next(iter(named))}, and {others[0]} is not. "
            "List those to blend in `experts`."
        )
    rows, models = len(table.forecasts), list(dict.fromkeys(model for model, _ in named.values()))
    values = np.full((rows, len(levels), len(models)), np.nan)
    for label, (model, level) in named.items():
        values[:, levels.index(level), models.index(model)] = table.forecasts[label]
    if table.keys.columns.empty:
        table = replace(table, keys=table.keys.assign(row=range(1, rows + 1)))
    long = table.take(np.arange(rows).repeat(len(levels)))
    return replace(
        long,
        keys=long.keys.assign(quantile=np.tile(levels, rows)),
        forecasts=pd.DataFrame(values.reshape(-1, len(models)), columns=models),
        tau="quantile",
    )
