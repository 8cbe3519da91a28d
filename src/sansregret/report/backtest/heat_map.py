"""The regret of every swap, as a heat map."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from sansregret.analysis.paths import NOTHING
from sansregret.arrays import Floats, Integers
from sansregret.report.backtest.subjects import Runs, labels, one_run
from sansregret.report.drawing.style import INK, MUTED, figure_and_axes, heading, literal
from sansregret.report.numbers import fixed

MOST_ASSETS = 16
MOST_WITH_NUMBERS = 6
LONGEST_NAME = 16
SHADES = LinearSegmentedColormap.from_list("regret", ["#2f7cc0", "#f4f4f2", "#d8432e"], 41)


def pair_regret(result: Runs, ax: Axes | None = None) -> Figure:
    """What one run would have gained by always holding the column's asset instead of the row's.

    It is in log wealth, before fees, and the worst swap is boxed. An asset never held has no row.
    Of many assets, the rows and columns regretted most are shown.

    Args:
        result: One run or audit.
        ax: Axes to draw on, in place of a new figure.

    Examples:
        >>> sr.plot.pair_regret(sr.backtest("gbh", sr.load_dataset("djia"))).savefig("swaps.png")
    """
    run = one_run(result)
    assets, matrix, worst = run.market.assets, run.regret.pairs.to_numpy(), run.regret.worst_swap
    source, target = map(assets.index, worst[:2]) if worst else (0, 0)
    every = np.arange(len(assets))
    held = np.union1d(every[run.record.weights[:-1].any(axis=0)], source)
    rows, columns = _most_regretted(matrix, held, source), _most_regretted(matrix.T, every, target)
    cells = np.where(rows[:, None] == columns, np.nan, matrix[np.ix_(rows, columns)])
    reach = np.abs(cells[np.isfinite(cells)]).max(initial=0) or 1.0

    across = [literal(assets[column], LONGEST_NAME) for column in columns]
    letters = max(map(len, across))
    upright = len(across) * letters > 32
    label_height = 0.08 * letters if upright else 0.0
    figure, ax = figure_and_axes(ax, height=2.4 + 0.11 * len(rows) + label_height)
    mesh = ax.pcolormesh(
        cells.clip(-reach, reach), cmap=SHADES, vmin=-reach, vmax=reach, edgecolor="white", lw=0.5
    )
    key = ax.figure.colorbar(mesh, ax=ax, fraction=0.04, pad=0.03, aspect=25)
    key.set_label("log wealth gained", color=MUTED, size=9)
    key.ax.tick_params(length=0, labelcolor=MUTED, labelsize=9)
    key.ax.set_frame_on(False)
    _name_cells(ax, [literal(assets[row], LONGEST_NAME) for row in rows], across, upright)
    _number_cells(ax, cells, reach)

    notes = ["Red would have gained"]
    if worst and worst.regret > NOTHING:
        corner = list(columns).index(target), list(rows).index(source)
        ax.add_patch(Rectangle(corner, 1, 1, fill=False, edgecolor=INK, lw=2, clip_on=False))
        notes.append("the worst is boxed")
    if len(columns) < len(assets):
        notes = [f"The {len(columns)} most regretted of {len(assets):,}", *notes[1:]]
    heading(ax, f"Swaps of {labels([run])[0]}", "; ".join(notes) if worst else "One asset has none")
    return figure


def _most_regretted(matrix: Floats, rows: Integers, worst: int) -> Integers:
    """All these rows if they fit, or else the `worst` and then those with the largest regrets."""
    if len(rows) <= MOST_ASSETS:
        return rows
    tops = matrix.max(axis=1, where=~np.eye(len(matrix), dtype=bool), initial=-np.inf)
    order = rows[np.argsort(-tops[rows], kind="stable")]
    return np.append(worst, order[order != worst])[:MOST_ASSETS]


def _name_cells(ax: Axes, rows: list[str], columns: list[str], upright: bool) -> None:
    for axis, names in (ax.yaxis, rows), (ax.xaxis, columns):
        axis.set_ticks(np.arange(len(names)) + 0.5, names)
    ax.tick_params(length=0, labelcolor=INK)
    ax.tick_params(axis="x", labelrotation=90 * upright)
    ax.set(ylim=(len(rows), 0), ylabel="whenever it held", xlabel="had it held instead")
    ax.set_frame_on(False)
    ax.grid(False)


def _number_cells(ax: Axes, cells: Floats, reach: float) -> None:
    """Where there is room; and always for infinities, which no shade can show."""
    numbered = ~np.isnan(cells) if max(cells.shape) <= MOST_WITH_NUMBERS else np.isinf(cells)
    for row, column in np.argwhere(numbered):
        value = cells[row, column]
        colour = "white" if abs(value) > 0.75 * reach else INK
        text = fixed(value, 3 if reach < 1 else 2)
        ax.text(column + 0.5, row + 0.5, text, ha="center", va="center", size=9, color=colour)
