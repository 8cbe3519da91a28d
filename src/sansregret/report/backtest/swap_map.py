"""The best map of a run's own weights, as a bar for each asset that it held."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from sansregret.analysis.paths import NOTHING
from sansregret.report.backtest.subjects import Runs, labels, one_run
from sansregret.report.drawing.style import (
    COLOURS,
    FAINT,
    GRID,
    INK,
    MUTED,
    figure_and_axes,
    heading,
    legend,
    literal,
)
from sansregret.report.numbers import fixed

MOST_ROWS = 16
MOST_TARGETS = 8
LONGEST_NAME = 16


def swap_map(result: Runs, ax: Axes | None = None) -> Figure:
    """Where the map behind `run.regret.swap` would have sent each holding.

    A bar is as long as the asset's mean weight, and is divided among the assets that the map
    holds instead. Of many assets, those from which it moves most are shown.

    Args:
        result: One run.
        ax: Axes to draw on, instead of a new figure.

    Examples:
        >>> run = sr.backtest("olmar", sr.load_dataset("djia"))
        >>> sr.plot.swap_map(run).savefig("map.png")
    """
    run = one_run(result)
    assets, held = run.market.assets, run.record.weights[:-1].mean(axis=0)
    moved = held[:, None] * run.regret.swap_map.to_numpy()
    kept = moved.diagonal().copy()
    np.fill_diagonal(moved, 0.0)
    n_held = max(int(np.count_nonzero(held)), 1)
    rows = np.lexsort((-held, -moved.sum(axis=1)))[: min(n_held, MOST_ROWS)]
    received = moved[rows].sum(axis=0)
    targets = np.argsort(-received, kind="stable")[: min((received > NOTHING).sum(), MOST_TARGETS)]
    parts = [
        *((assets[j], moved[rows, j], colour) for j, colour in zip(targets, COLOURS, strict=False)),
        ("others", np.delete(moved[rows], targets, axis=1).sum(axis=1), MUTED),
        ("kept", kept[rows], FAINT),
    ]

    figure, ax = figure_and_axes(ax, height=1.6 + 0.19 * len(rows))
    places, left, entries = np.arange(len(rows)), np.zeros(len(rows)), []
    for name, widths, colour in parts:
        if widths.max() > NOTHING:
            entries.append((ax.barh(places, widths, left=left, color=colour)[0], name))
            left = left + widths
    ax.set_yticks(places, [literal(assets[row], LONGEST_NAME) for row in rows], color=INK)
    ax.set(ylim=(len(rows) - 0.4, -0.6), xlabel="mean weight, by what the map holds instead")
    ax.set_xlim(0, 1.03 * left.max() or 1.0)
    ax.xaxis.set_major_formatter(PercentFormatter(1.0))
    ax.grid(False, axis="y")
    ax.grid(axis="x", color=GRID)
    note = f"Swap regret {fixed(run.regret.swap)} in log wealth"
    if len(rows) < n_held:
        note += f"; the {len(rows)} most moved of {n_held:,}"
    heading(ax, f"Best map of {labels([run])[0]}", note)
    if entries:
        legend(ax, entries)
    return figure
