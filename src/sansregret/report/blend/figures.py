"""Figures of blends of forecasts, and of probabilities."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from sansregret.display import show_count
from sansregret.errors import InputError
from sansregret.experts import Combination, Intervals, Recalibration
from sansregret.experts import reliability as reliability_table
from sansregret.report.blend.listings import row_name
from sansregret.report.drawing import curves
from sansregret.report.drawing.curves import Curve
from sansregret.report.drawing.scales import moments, percent_axis, time_axis
from sansregret.report.drawing.style import (
    COLOURS,
    FAINT,
    GRID,
    INK,
    figure_and_axes,
    heading,
    legend,
    literal,
)
from sansregret.report.numbers import percent

MOST_EXPERTS = 8
MOST_STEPS = 60
MOST_BARS = 16
BETTER, WORSE = COLOURS[2], COLOURS[3]


def blend_weights(mix: Combination, ax: Axes | None = None) -> Figure:
    """The experts' weights through time, averaged over the groups and over short stretches.

    Args:
        mix: From `sr.experts.combine`.
        ax: Axes to draw on, in place of a new figure.

    Examples:
        >>> mix = sr.experts.combine({"a": [1, 2, 3], "b": [3, 4, 5]}, [1, 2, 4])
        >>> sr.plot.blend_weights(mix).savefig("weights.png")
    """
    issued = _checked(mix).predictions.notna().to_numpy()
    by_time = mix.weights[issued].groupby(mix.keys.moments[issued]).mean()
    stretches = np.arange(len(by_time)) * MOST_STEPS // len(by_time)
    means = by_time.groupby(stretches).mean()
    x = moments(by_time.index[[*np.unique(stretches, return_index=True)[1], -1]])
    shown = _leading(mix)
    bands, names = (
        [means.iloc[:, k].to_numpy() for k in shown],
        [str(means.columns[k]) for k in shown],
    )
    colours = list(COLOURS[: len(bands)])
    if others := means.shape[1] - len(shown):
        bands.append(np.delete(means.to_numpy(), shown, axis=1).sum(axis=1))
        names.append(show_count(others, "other"))
        colours.append(GRID)

    figure, ax = figure_and_axes(ax)
    steps = [np.append(band, band[-1]) for band in bands]
    if np.min(steps) < 0:
        entries = curves.draw(ax, [Curve(name, x, y) for name, y in zip(names, steps, strict=True)])
    else:
        areas = ax.stackplot(x, steps, colors=colours, step="post", linewidth=0)
        entries = list(zip(areas, names, strict=True))
        ax.margins(y=0)
    percent_axis(ax)
    _time_axis(ax, by_time.index)
    note = "Each expert's share of the blend"
    if mix.keys.grouping:
        note += ", on average over the groups"
    heading(ax, "Weights", note)
    legend(ax, entries)
    return figure


def blend_loss(mix: Combination, ax: Axes | None = None) -> Figure:
    """How much more than the blend each expert and the plain mean have lost so far.

    Args:
        mix: From `sr.experts.combine`.
        ax: Axes to draw on, in place of a new figure.

    Examples:
        >>> mix = sr.experts.combine({"a": [1, 2, 3], "b": [3, 4, 5]}, [1, 2, 4])
        >>> sr.plot.blend_loss(mix).savefig("loss.png")
    """
    losses, shown = _checked(mix).losses.to_numpy(), _leading(mix)
    scored = ~np.isnan(losses[:, 0])
    excess = np.c_[mix.expert_losses.to_numpy()[:, shown], losses[:, 1]] - losses[:, :1]
    sums = pd.DataFrame(excess[scored]).groupby(mix.keys.moments[scored]).sum().cumsum()
    x, paths = moments(sums.index), sums.to_numpy().T
    figure, ax = figure_and_axes(ax)
    ax.axhline(0, color=FAINT, linewidth=1)
    lines = [Curve(str(mix.weights.columns[k]), x, y) for k, y in zip(shown, paths, strict=False)]
    entries = curves.draw(ax, lines)
    (plain,) = ax.plot(x, paths[-1], color=INK, linestyle=(0, (3, 1.5)), linewidth=1.5, zorder=3)
    # One very poor expert would flatten the race between the others.
    close = 4 * max(np.abs(paths[-1]).max(), np.median(np.abs(paths).max(axis=1)))
    if 0 < close < paths.max():
        ax.set_ylim(min(paths.min(), 0) - 0.05 * close, close)
    if np.abs(paths).max() >= 1e4:
        ax.yaxis.set_major_formatter(EngFormatter(sep=""))
    _time_axis(ax, sums.index)
    heading(ax, "Loss beyond the blend's", "Summed so far. Above 0, the blend has done better")
    legend(ax, [(plain, "plain mean"), *entries])
    return figure


def group_loss(mix: Combination, ax: Axes | None = None) -> Figure:
    """Each group's loss, as a change from the plain mean's. Many groups make a histogram.

    Args:
        mix: From `sr.experts.combine`, with `by`.
        ax: Axes to draw on, in place of a new figure.

    Examples:
        >>> forecasts = {"a": [1, 2, 3, 4], "b": [3, 4, 5, 6]}
        >>> mix = sr.experts.combine(forecasts, [1, 2, 5, 6], by=["N", "N", "S", "S"])
        >>> sr.plot.group_loss(mix).savefig("groups.png")
    """
    changes = _checked(mix).group_changes["change"].clip(-1, 1)
    figure, ax = figure_and_axes(ax)
    if len(changes) <= MOST_BARS:
        ax.barh(range(len(changes)), changes, color=np.where(changes < 0, BETTER, WORSE).tolist())
        ax.set_yticks(range(len(changes)), [literal(row_name(label)) for label in changes.index])
        ax.invert_yaxis()
        ax.grid(False, axis="y")
        ax.grid(axis="x", color=GRID)
    else:
        edges = np.linspace(-1, 1, 31) * (changes.abs().max() or 1)
        counts, _ = np.histogram(changes, edges)
        colours = np.where(edges[1:] <= 1e-12, BETTER, WORSE).tolist()
        ax.bar(edges[:-1], counts, 0.9 * np.diff(edges), align="edge", color=colours)
        ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        ax.set_ylabel("groups")
    ax.axvline(0, color=INK, linewidth=0.8)
    ax.xaxis.set_major_locator(MaxNLocator(5))
    ax.xaxis.set_major_formatter(
        lambda share, _: f"{100 * share:+zg}%" if abs(share) > 1e-12 else "0"
    )
    heading(ax, "Loss by group", "Against the plain mean. Left of 0, the blend did better")
    return figure


def coverage(result: Combination | Intervals, ax: Axes | None = None) -> Figure:
    """How often outcomes fell inside intervals so far, or below each quantile.

    Args:
        result: A blend of quantiles, or intervals. A point blend shows its 90% intervals.
        ax: Axes to draw on, in place of a new figure.

    Examples:
        >>> noise = np.random.default_rng(0).normal(size=(200, 3))
        >>> mix = sr.experts.combine(noise[:, 1:], noise[:, 0])
        >>> sr.plot.coverage(mix.intervals(0.8)).savefig("coverage.png")
    """
    figure, ax = figure_and_axes(ax)
    if not isinstance(result, Intervals) and _checked(result).keys.tau is not None:
        shares = result.coverage
        _diagonal(ax, "quantile")
        ax.plot(shares.index, shares, marker="o", markersize=4, color=COLOURS[0], clip_on=False)
        heading(ax, "Coverage", "The share of outcomes below each quantile. The dashes are ideal")
        return figure
    intervals = result if isinstance(result, Intervals) else result.intervals()
    judged = intervals.covered.notna().to_numpy()
    if not judged.any():
        raise InputError("No interval has an outcome yet, so there is no coverage to draw.")
    counts = (
        intervals.covered[judged].groupby(intervals.moments[judged]).agg(["sum", "size"]).cumsum()
    )
    entries = curves.draw(
        ax, [Curve("so far", moments(counts.index), (counts["sum"] / counts["size"]).to_numpy())]
    )
    aim = ax.axhline(intervals.coverage, color=INK, linestyle=(0, (3, 1.5)), linewidth=1)
    ax.set_ylim(max(min(intervals.reached, intervals.coverage) - 0.2, 0), 1.01)
    percent_axis(ax)
    _time_axis(ax, counts.index)
    heading(ax, "Coverage", f"The intervals have held {percent(intervals.reached)} of the outcomes")
    legend(ax, [*entries, (aim, f"asked for: {100 * intervals.coverage:g}%")])
    return figure


def reliability(result: Recalibration, ax: Axes | None = None) -> Figure:
    """The reliability diagram: how often events came true, against their probability.

    Args:
        result: From `sr.experts.recalibrate`.
        ax: Axes to draw on, in place of a new figure.

    Examples:
        >>> result = sr.experts.recalibrate([0.9, 0.8, 0.1, 0.9], [1, 0, 0, 1])
        >>> sr.plot.reliability(result).savefig("reliability.png")
    """
    if not isinstance(result, Recalibration):
        raise InputError(
            f"This figure is of what recalibrate returns, not of a {type(result).__name__}."
        )
    figure, ax = figure_and_axes(ax)
    _diagonal(ax, "probability")
    entries, errors = [], result.scores["calibration_error"]
    for name, chances, colour in (
        ("given", result.given, COLOURS[1]),
        ("recalibrated", result.predictions, COLOURS[0]),
    ):
        table = reliability_table(chances, result.outcomes, result.buckets)
        (line,) = ax.plot(table["probability"], table["frequency"], color=colour)
        areas = 8 + 150 * table["rows"] / table["rows"].sum()
        ax.scatter(table["probability"], table["frequency"], areas, colour, zorder=3, clip_on=False)
        entries.append((line, f"{name}: error {errors[name]:.3f}"))
    heading(ax, "Reliability", "The share that came true. The dashes are ideal")
    legend(ax, entries)
    return figure


def _checked(mix: Combination) -> Combination:
    if not isinstance(mix, Combination):
        raise InputError(f"This figure is of what combine returns, not of a {type(mix).__name__}.")
    if not mix.rows_scored:
        raise InputError("No row has both an outcome and a forecast, so there is nothing to draw.")
    return mix


def _leading(mix: Combination) -> list[int]:
    """The columns of the experts with the most weight. Each keeps its colour in every figure."""
    totals = np.abs(mix.weights.to_numpy()).sum(axis=0)
    return sorted(np.argsort(-totals, kind="stable")[:MOST_EXPERTS].tolist())


def _time_axis(ax: Axes, times: pd.Index) -> None:
    dated = isinstance(times, pd.DatetimeIndex)
    time_axis(ax, dated)
    if not dated:
        ax.set_xlabel(literal(str(times.name or "round")))


def _diagonal(ax: Axes, label: str) -> None:
    ax.plot([0, 1], [0, 1], color=FAINT, linestyle=(0, (3, 1.5)))
    ax.set(xlim=(0, 1), ylim=(0, 1), xlabel=label)
    ax.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    percent_axis(ax)
