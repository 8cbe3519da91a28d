"""Tables about a blend of forecasts, for the terminal and the page."""

import math
from collections.abc import Hashable, Iterable, Mapping

import numpy as np
import pandas as pd

from sansregret.display import show_date
from sansregret.experts import Combination, Intervals
from sansregret.report.numbers import UNKNOWN, percent
from sansregret.report.tables import Listing

MOST_ROWS = 10
MOST_EXPERTS = 30
MOST_RANGES = 4


def comparisons(mix: Combination) -> Listing:
    table = mix.comparisons
    columns = {
        "forecast": list(table.index),
        "rows": [f"{rows:,}" for rows in table["rows"]],
        "mean loss": [*map(figure, table["mean_loss"])],
        "blend's loss": [*map(figure, table["blend_loss"])],
        "change": [*map(signed, table["change"])],
        "by series": [*map(signed, table["change_by_series"])],
    }
    notes = [
        "The change is from that forecast's loss to the blend's, so below 0 the blend did better."
    ]
    if (table["rows"] == mix.rows_scored).all():
        del columns["rows"]
    else:
        notes.append("Both losses are on the rows that the forecast has.")
    if table["series"].max() > 1:
        notes.append("By series, each series counts equally, whatever its size.")
    else:
        del columns["by series"]
    return _listing("How the blend compares", columns, notes)


def ranges(mix: Combination) -> Listing:
    table = main_ranges(mix)
    columns = {"forecast": list(table.columns)}
    for level, shares in table.iterrows():
        columns[f"{level_name(level)} range"] = [*map(percent, shares)]  # type: ignore[arg-type]
    return _listing("How often the ranges held", columns, [])


def main_ranges(mix: Combination) -> pd.DataFrame:
    """Those that forecasters quote, or else the widest. Empty unless the rows are quantiles."""
    if not (mix.rows_scored and isinstance(mix.keys.tau, np.ndarray)):
        return pd.DataFrame()
    usual = mix.ranges[mix.ranges.index.isin([0.95, 0.8, 0.5])]
    return usual if len(usual) else mix.ranges.head(MOST_RANGES)


def experts(mix: Combination, best_fixed: bool = True) -> Listing:
    table, notes = mix.experts.assign(now=weights_now(mix)), []
    if best_fixed:
        table["fixed"], loss = mix.best_blend, figure(mix.best_blend_loss)
        notes.append(f"The best fixed weights, found with hindsight, lose {loss}.")
    if mix.keys.grouping:
        notes.append("The weight now is the mean over the groups.")
    if len(table) > MOST_EXPERTS:
        notes.append(f"These are the {MOST_EXPERTS} of {len(table):,} with the most rows.")
        table = table.nlargest(MOST_EXPERTS, "rows")
    columns = {
        "expert": map(str, table.index),
        "rows": map("{:,}".format, table["rows"]),
        "mean loss": map(figure, table["mean_loss"]),
        "blend's loss": map(figure, table["blend_loss"]),
        "weight now": map(percent, table["now"]),
    }
    if (table["rows"] == mix.rows_scored).all():
        del columns["rows"], columns["blend's loss"]
    else:
        notes.append("Both losses are on the expert's own rows.")
    if best_fixed:
        columns["best fixed"] = map(percent, table["fixed"])
        if "rows" in columns:
            notes.append("Under the best fixed weights, the plain mean stands in for the absent.")
    return _listing("The experts", columns, notes)


def groups(mix: Combination) -> Listing:
    """Those in which the blend did worst against the plain mean come first."""
    table = mix.group_changes.iloc[::-1]
    rows = [
        [row_name(label), f"{count:,}", figure(ours), figure(plain), signed(change)]
        for label, count, ours, plain, change in table.head(MOST_ROWS).itertuples()
    ]
    note = ""
    if len(table) > MOST_ROWS:
        note = f"The {MOST_ROWS} of {len(table):,} in which the blend did worst."
    keys = ", ".join(map(str, table.index.names))
    return Listing("By group", [keys, "rows", "blend", "plain mean", "change"], rows, note)


def predictions(mix: Combination, intervals: Intervals | None = None) -> Listing:
    keys, ahead, columns = mix.keys, np.flatnonzero(mix.ahead), [mix.predictions]
    # Where outcomes come late, the first rows that wait for one are old news.
    made = keys.moments if keys.issued is None and (keys.lag or keys.delay) else keys.issued
    ranks = np.zeros(len(ahead)) if made is None else pd.factorize(made[ahead], sort=True)[0]
    shown = np.sort(ahead[(-ranks).argsort(kind="stable")[:MOST_ROWS]])
    columns += [] if intervals is None else [intervals.lower, intervals.upper]
    rows = [
        [name, *(figure(column.iloc[row], 8) for column in columns)]
        for row, name in zip(shown, row_names(mix.predictions.index[shown]), strict=True)
    ]
    note = f"And {len(ahead) - len(rows):,} more." if len(ahead) > len(rows) else ""
    names = mix.predictions.index.names
    headings = [", ".join(map(str, names)) if len(names) > 1 and all(names) else "row"]
    headings += [str(column.name) for column in columns]
    return Listing("After the last known outcome", headings, rows, note)


def weights_now(mix: Combination) -> "pd.Series[float]":
    weights = mix.next_weights
    return weights.mean() if isinstance(weights, pd.DataFrame) else weights


def row_names(rows: pd.Index) -> list[str]:
    if isinstance(rows, pd.DatetimeIndex):
        return [*map(show_date if rows.is_normalized else str, rows)]
    if rows.dtype.kind in "iuf":
        return [f"{rows.name} {row}" if rows.name else f"row {row + 1}" for row in rows]
    return [*map(row_name, rows)]


def row_name(label: Hashable) -> str:
    return ", ".join(map(show_date, label)) if isinstance(label, tuple) else show_date(label)


def level_name(share: float) -> str:
    return f"{100 * share:g}%"


def signed(change: float) -> str:
    return f"+{percent(change)}" if change >= 0.0005 else percent(change)


def _listing(title: str, columns: Mapping[str, Iterable[str]], notes: list[str]) -> Listing:
    rows = [list(cells) for cells in zip(*columns.values(), strict=True)]
    return Listing(title, list(columns), rows, " ".join(notes))


def figure(value: float, digits: int = 6) -> str:
    """So many digits, but never an exponent for an ordinary large number."""
    if math.isnan(value):
        return UNKNOWN
    return f"{value:,.0f}" if 10**digits <= abs(value) < 1e13 else f"{value:,.{digits}g}"
