"""An audit's figures. All are in money, and none has a curve that needs hindsight."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from sansregret.analysis.luck import LEVEL
from sansregret.analysis.verdicts import Verdict
from sansregret.auditing.review import AuditReview
from sansregret.report.audit.words import WORDINGS
from sansregret.report.drawing import curves
from sansregret.report.drawing.curves import Curve
from sansregret.report.drawing.scales import moments, time_axis
from sansregret.report.drawing.style import GRID, INK, MUTED, blank_figure, heading, legend

COSTLY, HELPFUL = "#cb3f4b", "#1e9a72"


def your_money(review: AuditReview, others: Mapping[str, "pd.Series[float]"]) -> Figure:
    series, given = {"yours": review.values}, review.audit.benchmark
    if review.benchmark is not None:
        series[given.name if given else "equal amounts, left alone"] = review.benchmark
    series |= others
    lines = [Curve(name, moments(row.index), np.asarray(row)) for name, row in series.items()]
    if (account := review.audit.money) is not None:
        lines.append(Curve("paid in", lines[0].x, np.asarray(account.deposits), dashed=True))
    return _through_time(lines, "Your money", "What it was worth, after fees")


def habit_costs(review: AuditReview) -> list[Figure]:
    """Each habit's cost with its range, and through time. None if no habit has a cost."""
    shown = [verdict for verdict in review.verdicts if verdict.costs.any()]
    shown = [verdict for verdict in shown if np.isfinite(verdict.costs).all()]
    if not shown:
        return []
    closes = moments(review.values.index)
    lines = [Curve(WORDINGS[verdict.habit].title, closes, verdict.costs) for verdict in shown]
    note = "Rising while a habit cost money, falling while it earned"
    return [_ranges(shown), _through_time(lines, "The cost so far", note)]


def _ranges(verdicts: list[Verdict]) -> Figure:
    figure, (ax,) = blank_figure(height=3.5)
    for place, verdict in enumerate(verdicts):
        colour = MUTED
        if verdict.p_value < LEVEL and verdict.regret * verdict.money > 0:
            colour = COSTLY if verdict.money > 0 else HELPFUL
        ax.plot([verdict.low, verdict.high], [place, place], color=colour, linewidth=5, alpha=0.35)
        ax.plot(verdict.money, place, "o", color=colour)
    ax.axvline(0, color=INK, linewidth=0.8)
    ax.set_yticks(range(len(verdicts)), [WORDINGS[verdict.habit].title for verdict in verdicts])
    ax.set_ylim(len(verdicts) - 0.5, -0.5)
    ax.grid(False, axis="y")
    ax.grid(axis="x", color=GRID)
    ax.set_xlabel("Left of 0 it earned money, and right of 0 it cost")
    _money_axis(ax.xaxis)
    heading(ax, "The cost of each habit", "With its 95% range. Grey could be luck")
    return figure


def _through_time(lines: list[Curve], title: str, note: str) -> Figure:
    figure, (ax,) = blank_figure()
    entries = curves.draw(ax, lines)
    ax.axhline(0, color=INK, linewidth=0.8)
    time_axis(ax, dated=lines[0].x.dtype.kind == "M")
    _money_axis(ax.yaxis)
    heading(ax, title, note)
    legend(ax, entries)
    return figure


def _money_axis(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(lambda amount, _: f"{amount:z,.10g}")
