"""Figures of runs, audits, comparisons, sweeps and blends of forecasts.

Each function returns a matplotlib Figure, which shows in a notebook and has `savefig`. Given `ax`,
it draws there instead, and returns the figure that holds it.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sansregret.display import show_count
from sansregret.errors import InputError
from sansregret.report.backtest.facets import by_market
from sansregret.report.backtest.heat_map import pair_regret
from sansregret.report.backtest.subjects import Runs, all_runs, labels, one_run
from sansregret.report.backtest.swap_map import swap_map
from sansregret.report.blend.figures import (
    blend_loss,
    blend_weights,
    coverage,
    group_loss,
    reliability,
)
from sansregret.report.drawing import curves
from sansregret.report.drawing.curves import Curve
from sansregret.report.drawing.scales import moments, percent_axis, time_axis, wealth_axis
from sansregret.report.drawing.style import COLOURS, GRID, figure_and_axes, heading, legend
from sansregret.report.numbers import fixed, percent
from sansregret.report.sweep.sensitivity import sensitivity
from sansregret.run.result import Run

__all__ = [
    "blend_loss",
    "blend_weights",
    "coverage",
    "drawdown",
    "group_loss",
    "pair_regret",
    "regret",
    "reliability",
    "sensitivity",
    "swap_map",
    "wealth",
    "weights",
]

MOST_BANDS = 10
MOST_STEPS = 300


def wealth(result: Runs, ax: Axes | None = None) -> Figure:
    """What 1 became after fees, on a log scale. It is drawn from logarithms, so cannot overflow.

    If the runs were all given the same `benchmark`, it is drawn too.

    Args:
        result: A run, a comparison or a list of runs. Each market gets a panel.
        ax: Axes to draw on, in place of a new figure. They take all the markets together.

    Examples:
        >>> result = sr.compare(["eg", "gbh", "bcrp"], sr.load_dataset("djia"))
        >>> sr.plot.wealth(result).savefig("wealth.png")
    """
    runs = all_runs(result)
    if ax is None and (panels := by_market(wealth, runs)):
        return panels
    figure, ax = figure_and_axes(ax)
    _through_time(ax, _each(runs, lambda run: run.log_wealths) + _shared_benchmark(runs))
    wealth_axis(ax)
    note = "What 1 became after fees, on a log scale"
    if any(run.log_wealth == -np.inf for run in runs):
        note += "; × is a fall to 0"
    heading(ax, "Wealth", note)
    return figure


def drawdown(result: Runs, ax: Axes | None = None) -> Figure:
    """The share of its highest wealth so far that each run has lost.

    Args:
        result: A run, a comparison or a list of runs. Each market gets a panel.
        ax: Axes to draw on, in place of a new figure. They take all the markets together.

    Examples:
        >>> result = sr.compare(["eg", "gbh", "bcrp"], sr.load_dataset("djia"))
        >>> sr.plot.drawdown(result).savefig("drawdown.png")
    """
    runs = all_runs(result)
    if ax is None and (panels := by_market(drawdown, runs)):
        return panels
    falls = _each(runs, lambda run: run.drawdown)
    figure, ax = figure_and_axes(ax)
    _through_time(ax, falls)
    deepest = curves.extent(falls)[1] or 0.01
    ax.set_ylim(1.04 * deepest, -0.02 * deepest)
    percent_axis(ax)
    heading(ax, "Drawdown", "The share lost since the highest wealth so far")
    return figure


def weights(result: Runs, ax: Axes | None = None) -> Figure:
    """One run's weights, stacked: the assets held most, and the rest as one band.

    A long run is averaged over short stretches.

    Args:
        result: One run or audit.
        ax: Axes to draw on, in place of a new figure.

    Examples:
        >>> run = sr.backtest("gbh", sr.load_dataset("djia"))
        >>> sr.plot.weights(run).savefig("weights.png")
    """
    run = one_run(result)
    held, assets, closes = run.record.weights[:-1], run.market.assets, run.market.index
    edges = np.unique(np.linspace(0, len(held), MOST_STEPS + 1).round().astype(np.int64))
    means = np.add.reduceat(held, edges[:-1]) / np.diff(edges)[:, None]
    overall = np.average(means, axis=0, weights=np.diff(edges))
    n_held = max(int(np.count_nonzero(overall)), 1)
    largest = np.argsort(-overall, kind="stable")[: min(n_held, MOST_BANDS)]
    bands, names = list(means.T[largest]), [assets[column] for column in largest]
    colours, note = list(COLOURS[: len(bands)]), "The share of wealth in each asset"
    if others := n_held - len(largest):
        share = overall[largest].sum()
        note = f"The {len(largest)} largest of {n_held:,} hold {percent(share)} on average"
        if share > 0.2:  # or else the rest would flatten them
            bands.append(np.delete(means, largest, axis=1).sum(axis=1))
            names.append(show_count(others, "other"))
            colours.append(GRID)

    figure, ax = figure_and_axes(ax)
    steps = [np.append(band, band[-1]) for band in bands]
    areas = ax.stackplot(moments(closes[edges]), steps, colors=colours, step="post", linewidth=0)
    ax.margins(y=0)
    percent_axis(ax)
    time_axis(ax, run.market.dates is not None)
    heading(ax, f"Weights of {labels([run])[0]}", note)
    legend(ax, list(zip(areas, names, strict=True)))
    return figure


def regret(result: Runs, ax: Axes | None = None) -> Figure:
    """Regret so far: internal and external for one run, internal for several.

    A theorem's bound on the final regret is a dotted line, unless it would flatten the curves.

    Args:
        result: A run, a comparison or a list of runs. Each market gets a panel.
        ax: Axes to draw on, in place of a new figure. They take all the markets together.

    Examples:
        >>> result = sr.compare(["eg", "gbh", "bcrp"], sr.load_dataset("djia"))
        >>> sr.plot.regret(result).savefig("regret.png")
    """
    runs = all_runs(result)
    if ax is None and (panels := by_market(regret, runs)):
        return panels
    if len(runs) == 1:
        found, title = runs[0].regret, f"Regret of {labels(runs)[0]}"
        paths = found.through_time()
        lines = [
            Curve(kind, moments(paths.index), np.asarray(paths[kind])) for kind in paths.columns
        ]
        bounds = [found.internal_bound, found.external_bound]
    else:
        lines = _each(runs, lambda run: run.regret.through_time()["internal"])
        title, bounds = "Internal regret", [run.regret.internal_bound for run in runs]

    figure, ax = figure_and_axes(ax)
    reach = 2.5 * max(map(abs, curves.extent(lines)))
    dotted = [
        (ax.axhline(bound, color=colour, linestyle=":", linewidth=1.2), f"{line.name} bound")
        for line, bound, colour in zip(lines, bounds, COLOURS, strict=False)
        if bound is not None and bound <= reach
    ]
    _through_time(ax, lines, *dotted)
    notes = ["In log wealth, before fees"]
    if beyond := [bound for bound in bounds if bound is not None and bound > reach]:
        lowest = fixed(min(beyond))
        notes.append(f"{'bounds from' if len(beyond) > 1 else 'a bound of'} {lowest} off scale")
    if any(np.isinf(line.y).any() for line in lines):
        notes.append("× is ∞")
    heading(ax, title, "; ".join(notes))
    return figure


def _each(runs: list[Run], series_of: Callable[[Run], "pd.Series[float]"]) -> list[Curve]:
    if len({run.market.dates is None for run in runs}) > 1:
        raise InputError("Dated and undated markets share no time axis. Draw them apart.")
    return [
        Curve(name, moments(series.index), np.asarray(series), dashed=run.hindsight)
        for run, name, series in zip(runs, labels(runs), map(series_of, runs), strict=True)
    ]


def _shared_benchmark(runs: list[Run]) -> list[Curve]:
    """Its log wealth, or nothing if the runs were given none, or it is one of them."""
    given = runs[0].benchmark
    if given is None or given.name in labels(runs):
        return []
    if not all(np.array_equal(run.baseline.growth, given.growth) for run in runs):
        return []
    log_wealths = np.append(0.0, given.log_growth.cumsum())
    return [Curve(given.name, moments(runs[0].market.index), log_wealths)]


def _through_time(ax: Axes, lines: list[Curve], *more: tuple[Artist, str]) -> None:
    entries = curves.draw(ax, lines)
    time_axis(ax, dated=lines[0].x.dtype.kind == "M")
    legend(ax, [*entries, *more])
