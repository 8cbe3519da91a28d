"""Sentences about a blend of forecasts: its verdict, and how it was made."""

import math
from typing import Any

import pandas as pd

from sansregret.display import show_count, show_some
from sansregret.experts import Combination, Intervals
from sansregret.experts.inputs.keys import RowKeys, show_delay
from sansregret.report.blend.listings import figure, level_name, main_ranges
from sansregret.report.numbers import percent

MOST_NAMES = 60
MOST_RIVALS = 3
SIGNIFICANT = 0.05
CAUTION = (
    "Each prediction was made only from outcomes known before it, under the timing stated above. "
    "These are past results, and the next forecasts may do better or worse."
)


def verdict(mix: Combination) -> list[str]:
    """Whether blending was worth it: against the mean, the median and the strongest rivals."""
    if not mix.rows_scored:
        return ["No outcome is known yet, so the blend cannot be judged."]
    comparisons: list[Any] = list(mix.comparisons.itertuples())
    mean, median, *rivals = comparisons
    lines = [_against_the_mean(mean, mix.loss), _against(median, "the plain median", mix)]
    if median.mean_loss == mean.mean_loss:  # as with two experts
        lines[1] = "The plain median lost as much as the mean."
    rivals.sort(key=lambda rival: -rival.change if rival.rows else math.inf)
    lines += [_against(rival, str(rival.Index), mix) for rival in rivals[:MOST_RIVALS]]
    if len(ranges := main_ranges(mix)):
        shares = [
            f"its {level_name(level)} ranges held {percent(share)}"
            for level, share in zip(ranges.index, ranges["blend"], strict=True)
        ]
        lines.append(f"Of the outcomes, {_joined(shares)}.")
    return lines


def findings(mix: Combination, intervals: Intervals | None = None) -> list[str]:
    """The verdict, and what qualifies it."""
    lines = verdict(mix)
    if not mix.rows_scored:
        return lines
    if intervals is not None:
        lines.append(f"Its {intervals}.")
    elif mix.keys.tau is not None and main_ranges(mix).empty:
        level, share = max(
            zip(mix.coverage.index, mix.coverage, strict=True),
            key=lambda pair: abs(pair[0] - pair[1]),
        )
        which = ", the one that is furthest from its level" if len(mix.coverage) > 1 else ""
        lines.append(
            f"{percent(share)} of the outcomes were at or below the {level_name(level)} "
            f"quantile{which}."
        )
    best = mix.experts.to_dict("index")[mix.best_expert]
    ours, theirs = best["blend_loss"], best["mean_loss"]
    way = "better than" if ours < theirs else "worse than" if ours > theirs else "as well as"
    where = " on the rows that both have" if best["rows"] < mix.rows_scored else ""
    lines.append(
        f"It did {way} {mix.best_expert}, the best expert in hindsight: {figure(ours, 4)} against "
        f"{figure(theirs, 4)}{where}."
    )
    if mix.live is not None:
        lines.append(_live_record(*mix.live_record, mix.rows_scored))
    elif mix.first_outcomes is not None:
        lines.append(
            "It learned from each outcome's earliest version, and is scored on the latest."
        )
    elif mix.keys.lag:
        lines.append(
            "It learned from the outcomes as they stand today. If they were revised after they "
            "were first published, this score may be too good."
        )
    return lines


def setting(mix: Combination) -> str:
    """What was blended, and which outcomes each row could use."""
    keys, rows, n = mix.keys, mix.rows, mix.weights.shape[1]
    target = of_what(mix)
    tau = f" at tau {keys.tau:g}" if isinstance(keys.tau, float) else ""
    sentences = [
        f"{mix.rule} blends {show_count(n, 'forecast')}{target} under the {mix.loss} loss{tau}: "
        f"{show_some(mix.weights.columns, MOST_NAMES)}.",
        f"Rows scored: {mix.rows_scored:,} of {rows:,}.",
    ]
    if keys.grouping:
        sentences.append(
            f"The rows are grouped by {_joined([str(key.name) for key in keys.grouping])}."
        )
    return " ".join([*sentences, *_timing(keys)])


def of_what(mix: Combination) -> str:
    """As in " of sales". A hub names its target in a key, and calls the outcomes oracle_value."""
    names = next((key.unique() for key in mix.keys.by if key.name == "target"), [mix.target])
    return "" if names[0] is None else f" of {show_some(names, 3)}"


def extent(mix: Combination) -> str:
    (rows, n), dates = mix.weights.shape, mix.keys.clock
    size = f"{show_count(n, 'expert')}, {show_count(rows, 'row')}"
    if isinstance(dates, pd.DatetimeIndex):
        return f"{size}, {dates.min():%Y-%m-%d} to {dates.max():%Y-%m-%d}"
    return size


def _against_the_mean(mean: Any, loss: str) -> str:
    ours, theirs = figure(mean.blend_loss, 4), figure(mean.mean_loss, 4)
    if _is_tie(mean.change) and not _is_split(mean):
        return f"The blend did not beat the plain mean: both have a loss of {ours}."
    opening = f"The blend {_beat(mean.change)} the plain mean of the forecasts"
    if _is_split(mean):
        other_way = "but not" if mean.change < 0 else "but did"
        opening += f" in total, {other_way} when each series counts equally"
    text = (
        f"{opening}: its mean {loss} loss was {_size(mean.change)}, {ours} against {theirs}. "
        f"{_luck(mean.p_value)}"
    )
    if mean.series > 1 and not math.isnan(mean.change_by_series):
        text += (
            f" With each series counting equally, whatever its size, the loss was "
            f"{_size(mean.change_by_series)}, and the blend won in {mean.series_won:,} of "
            f"{mean.series:,} series."
        )
        if _luck(mean.p_value_by_series) != _luck(mean.p_value):
            text += f" {_luck(mean.p_value_by_series)}"
    return text


def _against(other: Any, name: str, mix: Combination) -> str:
    if not other.rows:
        return f"{name} has no forecast for any row that is scored."
    where = ""
    if other.rows < mix.rows_scored:
        where = f" on the {show_count(other.rows, 'row')} that both have"
    text = (
        f"It {_beat(other.change)} {name}{where}: its loss was {_size(other.change)}, "
        f"{figure(other.blend_loss, 4)} against {figure(other.mean_loss, 4)}"
    )
    if other.p_value >= SIGNIFICANT and not _is_tie(other.change):
        text += ", which could be luck"
    if other.series > 1 and not math.isnan(other.change_by_series):
        return f"{text}. With each series counting equally, it was {_size(other.change_by_series)}."
    return f"{text}."


def _live_record(rows: int, loss: float, plain_loss: float, scored: int) -> str:
    """Of the predictions that a state issued ahead of their outcomes."""
    if rows == scored:
        return "Every prediction that is scored was issued before its outcome was known."
    if not rows:
        return "So far this is a backtest: every row that is scored came with its outcome."
    ours, plain = figure(loss, 4), figure(plain_loss, 4)
    return (
        f"In {rows:,} of the {scored:,} rows scored, the prediction was issued before the "
        f"outcome was known, and there the loss was {ours} against the plain mean's {plain}. The "
        "rest came with their outcomes, and are a backtest."
    )


def _timing(keys: RowKeys) -> list[str]:
    sentences = []
    if keys.time is not None:
        knows, lag = f"A row knows the outcomes whose {keys.time.name or 'date'} is", keys.lag
        if keys.issued is not None:
            limit = f"at least {show_delay(lag)} before" if lag else "no later than"
            sentences.append(f"{knows} before its own, and {limit} its {keys.issued.name}.")
        elif lag:
            sentences.append(f"{knows} more than {show_delay(lag)} before its own.")
        else:
            sentences.append(f"{knows} before its own.")
    if keys.time is None or (keys.block, keys.delay) != (1, 0):
        issued = "one at a time"
        if keys.block > 1:
            issued = f"in blocks of {keys.block:,} from the first"
        unknown = f" but the last {keys.delay:,}" if keys.delay else ""
        known = "" if keys.lag and not unknown else f", knowing every earlier outcome{unknown}"
        sentences.append(f"Rows are issued {issued}{known}.")
    return sentences


def _is_tie(change: float) -> bool:
    return abs(change) <= 1e-9


def _is_split(comparison: Any) -> bool:
    """Whether the large series give one answer, and all the series together the other."""
    changes = comparison.change, comparison.change_by_series
    return bool(changes[0] * changes[1] < 0) and not any(map(_is_tie, changes))


def _beat(change: float) -> str:
    return "beat" if change < 0 and not _is_tie(change) else "did not beat"


def _size(change: float) -> str:
    if _is_tie(change):
        return "the same"
    way = "lower" if change < 0 else "higher"
    return f"{percent(abs(change))} {way}" if math.isfinite(change) else way


def _luck(p_value: float) -> str:
    if math.isnan(p_value):
        return "The record is too short to tell that from luck."
    if p_value < SIGNIFICANT:
        return "That is unlikely to be luck."
    return "A difference of that size could be luck."


def _joined(parts: list[str]) -> str:
    *first, last = parts
    return f"{', '.join(first)} and {last}" if first else last
