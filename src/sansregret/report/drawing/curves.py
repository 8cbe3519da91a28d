"""Named lines on one pair of axes, however long, many or infinite they are."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from numpy.typing import NDArray

from sansregret.arrays import Floats
from sansregret.report.drawing.style import COLOURS, FAINT
from sansregret.report.drawing.thinning import BUCKETS, extremes


class Curve(NamedTuple):
    name: str
    x: NDArray[Any]
    y: Floats
    dashed: bool = False
    marker: str = ""


def draw(ax: Axes, curves: Sequence[Curve]) -> list[tuple[Artist, str]]:
    """Draw each in its own colour, or grey once those run out, and return the legend's entries.

    An infinite value is drawn just beyond the finite ones, with a cross where it begins.
    """
    curves = [_thinned(curve) for curve in curves]
    low, high = extent(curves)
    beyond = 0.15 * (high - low) or 1.0
    entries: list[tuple[Artist, str]] = []
    crowd: list[tuple[Artist, str]] = []
    for place, (name, x, y, dashed, marker) in enumerate(curves):
        named, shown = place < len(COLOURS), np.clip(y, low - beyond, high + beyond)
        colour, infinite = COLOURS[place] if named else FAINT, np.isinf(y)
        crosses = infinite & ~np.append(False, infinite[:-1])
        (line,) = ax.plot(
            x,
            np.where(infinite & ~crosses, np.nan, shown),
            color=colour,
            linestyle=(0, (3, 1.5)) if dashed else "-",
            linewidth=1.0 if len(x) > BUCKETS else 1.5,
            marker=marker,
            markersize=3.5,
            zorder=2 + 0.4 / (1 + place),  # the first is the subject, so it lies on top
        )
        if crosses.any():
            ax.plot(x[crosses], shown[crosses], "x", color=colour, clip_on=False)
        (entries if named or dashed else crowd).append((line, name))
    return entries + ([(crowd[0][0], f"{len(crowd)} others")] if len(crowd) > 1 else crowd)


def extent(curves: Sequence[Curve]) -> tuple[float, float]:
    """The lowest and the highest finite value."""
    values = np.concatenate([curve.y[np.isfinite(curve.y)] for curve in curves])
    return (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)


def _thinned(curve: Curve) -> Curve:
    kept = extremes(curve.y)
    return curve._replace(x=curve.x[kept], y=curve.y[kept])
