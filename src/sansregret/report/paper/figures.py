"""The figures of the paper's reproduction."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator, PercentFormatter, StrMethodFormatter

from sansregret.report.drawing.scales import wealth_axis
from sansregret.report.drawing.style import COLOURS, INK, MUTED, blank_figure, heading, legend
from sansregret.studies.paper import Reproduction
from sansregret.studies.paper.experiments import ETAS, SLOWED

# A strategy keeps its colour from figure to figure, and an experts' rule has that of its twin.
_NAMES = ("b1exp", "eg", "gbh", "up", "gbh2", "bah", "b1pol", "b2pol")
_COLOUR = dict(zip(_NAMES, COLOURS, strict=False)) | {"crp": INK, "bcrp": MUTED}
_COLOUR |= {"hedge": _COLOUR["eg"], "blackwell": _COLOUR["b1exp"], SLOWED: INK, "gup": INK}
# Several wealths nearly coincide, and a wide pale line shows from under the others.
_LOOKS: dict[str, dict[str, object]] = {
    "eg": {"linewidth": 5, "alpha": 0.55},
    "crp": {"linestyle": ":"},
    "bcrp": {"linestyle": "--"},
}


def counter_example(result: Reproduction, example: str) -> Figure:
    figure, (ax,) = blank_figure()
    table, entries = result.counter_examples, []
    for name, rows in table[table["example"] == example].groupby("strategy", sort=False):
        entries.append(_line(ax, str(name), rows["n"], rows["internal_regret"], marker="o"))
        _line(ax, str(name), rows["n"], rows["internal_bound"], linestyle=":")
    _regret_axes(ax)
    heading(ax, f"The counter-example: {example}", "Internal regret; dotted: the theorem's bound")
    legend(ax, entries)
    return figure


def swap_regret(result: Reproduction) -> Figure:
    figure, (ax,) = blank_figure()
    runs = result.swap_counter_example.groupby("strategy", sort=False)
    entries = [
        _line(ax, str(name), rows["n"], rows["swap_regret"], marker="o") for name, rows in runs
    ]
    _line(ax, "gup", *runs.get_group("gup")[["n", "bound"]].to_numpy().T, linestyle=":")
    _regret_axes(ax)
    heading(ax, "The counter-example: swap regret", "Dotted: the theorem's bound for gup")
    legend(ax, entries)
    return figure


def against_eta(summary: pd.DataFrame, column: str, where: str) -> Figure:
    """From a table with a row for each strategy and η. The two named rates stand to the right."""
    figure, (ax,) = blank_figure()
    etas = np.array(ETAS, float)
    named = {"theorem": 3 * etas[-1], "auto": 9 * etas[-1]}
    entries = []
    for name, rows in summary.set_index("eta").groupby("strategy", sort=False):
        values = rows[column].reindex([*ETAS, *named])
        look = {"linestyle": ":"} if name == SLOWED else {"marker": "o"}
        entries.append(_line(ax, str(name), etas, values[list(ETAS)], **look))
        _line(ax, str(name), [*named.values()], values[[*named]], marker="D", linestyle="")
    ax.set(xscale="log", xlabel="η")
    ax.set_xticks([*etas, *named.values()], [*ETAS, *named])
    ax.xaxis.set_minor_locator(NullLocator())
    if column == "internal_regret":
        heading(ax, "Internal regret against η", where)
    else:
        wealth_axis(ax)
        heading(ax, "Wealth against η", where)
    legend(ax, entries)
    return figure


def wealth_by_size(result: Reproduction, setting: str) -> Figure:
    figure, (ax,) = blank_figure()
    table, entries = result.subset_summary, []
    for name, rows in table[table["setting"] == setting].groupby("strategy", sort=False):
        look = _LOOKS.get(str(name), {})
        line, label = _line(ax, str(name), rows["size"], rows["mean_log_wealth"], **look)
        if rows["hindsight"].any():
            label += " (hindsight)"
        entries.append((line, label))
    wealth_axis(ax)
    _size_axis(ax)
    note = f"What 1 became: geometric mean of {result.design.samples} subsets, on a log scale"
    heading(ax, f"Wealth on NYSE subsets: {setting}", note)
    legend(ax, entries)
    return figure


def lead_by_size(result: Reproduction, setting: str) -> Figure:
    figure, (ax,) = blank_figure()
    duels, entries = result.duels, []
    duels = duels[(duels["setting"] == setting) & (duels["size"] != "all")]
    for rival in ("eg", "up", "gbh", "crp"):
        rows = duels[duels["rival"] == rival]
        sizes = rows["size"].astype(int)
        lead, low, high = (np.expm1(rows[f"lead{end}"]) for end in ("", "_low", "_high"))
        entries.append(_line(ax, rival, sizes, lead))
        ax.fill_between(sizes, low, high, color=_COLOUR[rival], alpha=0.15, linewidth=0)
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    _size_axis(ax)
    heading(ax, f"B1EXP's lead: {setting}", "Its wealth against each rival's, with 95% intervals")
    legend(ax, entries)
    return figure


def _line(ax: Axes, name: str, x: object, y: object, **look: object) -> tuple[Artist, str]:
    (line,) = ax.plot(
        np.asarray(x), np.asarray(y), color=_COLOUR[name], linewidth=1.5, markersize=4
    )
    line.update(look)
    return line, name


def _regret_axes(ax: Axes) -> None:
    ax.set(xscale="log", xlabel="rounds n")
    ax.set_yscale("symlog", linthresh=1, linscale=0.6)
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axis.set_minor_locator(NullLocator())
    ax.autoscale()


def _size_axis(ax: Axes) -> None:
    ax.set_xlabel("stocks in a subset")
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
