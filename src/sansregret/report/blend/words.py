"""Sentences and tables about a blend of forecasts."""

import math
from collections.abc import Hashable

import numpy as np
import pandas as pd

from sansregret.display import show_count, show_date
from sansregret.experts import Combination, Intervals
from sansregret.report.numbers import UNKNOWN, percent
from sansregret.report.tables import Listing

MOST_ROWS = 10
MOST_EXPERTS = 30
CAUTION = (
    "Each prediction was made only from outcomes known before it, under the timing stated above. "
    "These are past results, and the next forecasts may do better or worse."
)


def verdict(mix: Combination) -> str:
    """Whether blending was worth it, first of all."""
    if not mix.rows_scored:
        return "No outcome is known yet, so the blend cannot be judged."
    ours, plain = mix.mean_loss, mix.plain_mean_loss
    if math.isclose(ours, plain, rel_tol=1e-9):
        return f"The blend did not beat the plain mean: both have a loss of {figure(ours, 4)}."
    size = f" {percent(abs(ours / plain - 1))}" if plain > 0 else ""
    opening, way = ("beat", "lower") if ours < plain else ("did not beat", "higher")
    if math.isnan(mix.p_value):
        luck = "The record is too short to tell that from luck."
    elif mix.p_value < 0.05:
        luck = "That is unlikely to be luck."
    else:
        luck = "A difference of that size could be luck."
    return (
        f"The blend {opening} the plain mean of the forecasts: its mean {mix.loss} loss was{size} "
        f"{way}, {figure(ours, 4)} against {figure(plain, 4)}. {luck}"
    )


def findings(mix: Combination, intervals: Intervals | None = None) -> list[str]:
    """The verdict, and what qualifies it."""
    if not mix.rows_scored:
        return [verdict(mix)]
    best = mix.experts.to_dict("index")[mix.best_expert]
    ours, theirs = best["blend_loss"], best["mean_loss"]
    way = "better than" if ours < theirs else "worse than" if ours > theirs else "as well as"
    lines = [
        verdict(mix),
        f"It did {way} {mix.best_expert}, the best expert in hindsight: {figure(ours, 4)} against "
        f"{figure(theirs, 4)}{' on the rows that both have' * (best['rows'] < mix.rows_scored)}.",
    ]
    if len(groups := mix.group_changes) > 1:
        wins = (groups["change"] < 0).sum()
        lines.append(f"It beat the plain mean in {wins:,} of {len(groups):,} groups.")
    if intervals is not None:
        lines.append(f"Its {intervals}.")
    elif mix.keys.tau is not None:
        level, share = max(
            zip(mix.coverage.index, mix.coverage, strict=True),
            key=lambda pair: abs(pair[0] - pair[1]),
        )
        lines.append(
            f"{percent(share)} of the outcomes were at or below the "
            f"{100 * level:g}% quantile"
            + ", the one that is furthest from its level" * (len(mix.coverage) > 1)
            + "."
        )
    return lines


def setting(mix: Combination) -> str:
    """What was blended, and which outcomes each row could use."""
    keys, (rows, n) = mix.keys, mix.weights.shape
    target = f" of {mix.target}" if mix.target is not None else ""
    tau = f" at tau {keys.tau:g}" if isinstance(keys.tau, float) else ""
    sentences = [
        f"{mix.rule} blends {show_count(n, 'forecast')}{target} under the {mix.loss} loss{tau}.",
        f"Rows scored: {mix.rows_scored:,} of {rows:,}.",
    ]
    if keys.grouping:
        *first, last = (str(key.name) for key in keys.grouping)
        names = f"{', '.join(first)} and {last}" if first else last
        sentences.append(f"Each {names} has its own weights.")
    if keys.time is not None and keys.issued is not None:
        sentences.append(
            f"A row knows the outcomes whose {keys.time.name} is before its own, "
            f"and no later than its {keys.issued.name}."
        )
    elif keys.time is not None:
        sentences.append(
            f"A row knows the outcomes whose {keys.time.name or 'date'} is before its own."
        )
    if keys.time is None or (keys.block, keys.delay) != (1, 0):
        issued = (
            "one at a time" if keys.block == 1 else f"in blocks of {keys.block:,} from the first"
        )
        unknown = f" but the last {keys.delay:,}" if keys.delay else ""
        sentences.append(f"Rows are issued {issued}, knowing every earlier outcome{unknown}.")
    return " ".join(sentences)


def extent(mix: Combination) -> str:
    rows, n = mix.weights.shape
    dates = mix.keys.clock
    span = (
        f", {dates.min():%Y-%m-%d} to {dates.max():%Y-%m-%d}"
        if isinstance(dates, pd.DatetimeIndex)
        else ""
    )
    return f"{show_count(n, 'expert')}, {show_count(rows, 'row')}{span}"


def comparisons(mix: Combination) -> Listing:
    losses = {
        f"running blend ({mix.rule})": mix.mean_loss,
        "plain mean": mix.plain_mean_loss,
        f"best expert in hindsight ({mix.best_expert})": mix.best_expert_loss,
        "best fixed blend in hindsight": mix.best_blend_loss,
    }
    rows = [[name, figure(value)] for name, value in losses.items()]
    return Listing("How the blend compares", ["forecast", "mean loss"], rows)


def experts(mix: Combination) -> Listing:
    table = mix.experts.assign(now=weights_now(mix), fixed=mix.best_blend)
    notes = ["The weight now is the mean over the groups."] * bool(mix.keys.grouping)
    if len(table) > MOST_EXPERTS:
        notes.append(f"These are the {MOST_EXPERTS} of {len(table):,} with the most rows.")
        table = table.nlargest(MOST_EXPERTS, "rows")
    columns = {
        "expert": map(str, table.index),
        "rows": map("{:,}".format, table["rows"]),
        "mean loss": map(figure, table["mean_loss"]),
        "blend's loss": map(figure, table["blend_loss"]),
        "weight now": map(percent, table["now"]),
        "best fixed": map(percent, table["fixed"]),
    }
    if (table["rows"] == mix.rows_scored).all():
        del columns["rows"], columns["blend's loss"]
    else:
        notes.append(
            "Both losses are on the expert's own rows. In the best fixed blend, the plain mean "
            "stands in for an absent expert."
        )
    rows = [list(cells) for cells in zip(*columns.values(), strict=True)]
    return Listing("The experts", list(columns), rows, " ".join(notes))


def groups(mix: Combination) -> Listing:
    """Those in which the blend did worst against the plain mean come first."""
    table = mix.group_changes.iloc[::-1]
    rows = [
        [row_name(label), f"{count:,}", figure(ours), figure(plain), percent(change)]
        for label, count, ours, plain, change in table.head(MOST_ROWS).itertuples()
    ]
    note = f"The {MOST_ROWS} of {len(table):,} in which the blend did worst." * (
        len(table) > MOST_ROWS
    )
    return Listing("By group", ["group", "rows", "blend", "plain mean", "change"], rows, note)


def predictions(mix: Combination, intervals: Intervals | None = None) -> Listing:
    ahead = np.flatnonzero(mix.ahead)
    shown, columns = ahead[:MOST_ROWS], [mix.predictions]
    columns += [] if intervals is None else [intervals.lower, intervals.upper]
    rows = [
        [name, *(figure(column.iloc[row], 8) for column in columns)]
        for row, name in zip(shown, row_names(mix.predictions.index[shown]), strict=True)
    ]
    note = f"And {len(ahead) - len(rows):,} more." * (len(ahead) > len(rows))
    headings = ["row", *(str(column.name) for column in columns)]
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


def figure(value: float, digits: int = 6) -> str:
    """So many digits, but never an exponent for an ordinary large number."""
    if math.isnan(value):
        return UNKNOWN
    return f"{value:,.0f}" if 10**digits <= abs(value) < 1e13 else f"{value:,.{digits}g}"
