"""The blocks of a page that the browser draws: they fit any width, light or dark, and cost little.

Positions are percentages of the space that a block is given. `templates/blocks.html` shows them.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sansregret.arrays import Floats
from sansregret.display import show_date
from sansregret.report.drawing.thinning import extremes
from sansregret.report.tables import Listing

BUCKETS = 300
READINGS = 48  # places along a chart at which the pointer shows the figures


class Tile(NamedTuple):
    """One figure, in large type. A `tone` is "up", "down" or "" wherever it appears."""

    label: str
    figure: str
    note: str = ""
    tone: str = ""


class Notes(NamedTuple):
    """A list of sentences. Its `tone` is "agrees", "differs", "assumed" or ""."""

    title: str
    sentences: Sequence[str]
    tone: str = ""


class Bar(NamedTuple):
    left: float
    width: float
    tone: str


class Row(NamedTuple):
    """What a `Table` knows of a row beyond its text."""

    bars: Sequence[Bar] = ()
    detail: str = ""
    """A second line under the row's name."""
    key: str = ""
    numbers: Sequence[float] = ()
    """The figure behind each cell after the first, to sort by."""


class Table(NamedTuple):
    """A listing with more to show. On a phone, one of the `style` "cards" stacks its cells."""

    listing: Listing
    style: str = "cards"
    rows: Sequence[Row] = ()
    zero: float | None = None
    """Where 0 lies among the bars, if the rows have any."""
    signed: tuple[int, ...] = ()
    """The columns of gains and losses, which are coloured."""


class Series(NamedTuple):
    """A `style` is "own", "benchmark", "deposits", "rest", or "c0" to "c7" for a plain colour."""

    name: str
    values: Floats
    style: str


class Chart(NamedTuple):
    """Curves through time. `line_chart` and `area_chart` make one."""

    title: str
    note: str
    paths: list[tuple[str, str, str]]
    """Each one's name, style and SVG path."""
    filled: bool
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    readings: list[tuple[float, float, str]]
    """From where to where the pointer shows each text."""
    marks: list[tuple[float, float, str]]
    """Each one's x, y and style."""


class Scale(NamedTuple):
    """From amounts to percentages of a width."""

    low: float
    high: float

    @classmethod
    def around(cls, amounts: Sequence[float] | Floats) -> "Scale":
        """One that holds 0 and all the finite amounts."""
        finite = [0.0, *filter(math.isfinite, amounts)]
        return cls(min(finite), max(finite) if max(finite) > min(finite) else 1.0)

    def place(self, amount: Any) -> Any:
        return np.clip(np.nan_to_num((amount - self.low) / (self.high - self.low)), 0, 1) * 100

    def bar(self, start: float, end: float, tone: str) -> Bar:
        left, right = sorted((float(self.place(start)), float(self.place(end))))
        return Bar(left, right - left, tone)


def line_chart(
    title: str,
    note: str,
    index: "pd.Index[Any]",
    series: Sequence[Series],
    show: Callable[[float], str],
    marks: Sequence[tuple[int, str]] = (),
    *,
    from_zero: bool = True,
) -> Chart:
    """`show` words a value. Each of the `marks` is a row of the first series, and a style."""
    known = np.concatenate([each.values[np.isfinite(each.values)] for each in series])
    low, high = (known.min(), known.max()) if len(known) else (0.0, 0.0)
    if from_zero or not high - low > 0.01 * abs(high):
        low, high = Scale.around([low, high])
    ticks = _round_numbers(low, high)
    scale, x = Scale(ticks[0], ticks[-1]), _across(index)
    paths = []
    for name, values, style in series:
        rows = np.flatnonzero(np.isfinite(values))
        rows = rows[extremes(values[rows], BUCKETS)]
        paths.append((name, style, _path(x[rows], scale.place(values[rows]))))
    first = pd.Series(series[0].values).ffill().to_numpy()
    return Chart(
        title,
        note,
        paths,
        filled=False,
        x_ticks=_time_ticks(index),
        y_ticks=[(float(scale.place(tick)), _short(tick)) for tick in ticks],
        readings=_readings(index, x, series, show),
        marks=[(x[row], float(scale.place(first[row])), style) for row, style in marks],
    )


def area_chart(title: str, note: str, index: "pd.Index[Any]", shares: Sequence[Series]) -> Chart:
    """Shares of a whole, stacked."""
    rows = np.unique(np.linspace(0, len(index) - 1, BUCKETS).round().astype(np.int64))
    x, below, paths = _across(index), np.zeros(len(rows)), []
    for name, values, style in shares:
        above = below + 100 * values[rows]
        outline = _path(np.append(x[rows], x[rows][::-1]), np.append(above, below[::-1]))
        paths.append((name, style, f"{outline}Z"))
        below = above
    return Chart(
        title,
        note,
        paths,
        filled=True,
        x_ticks=_time_ticks(index),
        y_ticks=[(share, f"{share}%") for share in range(0, 101, 25)],
        readings=_readings(index, x, shares, "{:.0%}".format),
        marks=[],
    )


def _path(x: Floats, y: Floats) -> str:
    """In a square of 1,000, whose y runs downward."""
    points = zip((10 * x).tolist(), (1000 - 10 * y).tolist(), strict=True)
    return "M" + " ".join(f"{across:.1f},{down:.0f}" for across, down in points) if len(x) else ""


def _across(index: "pd.Index[Any]", labels: "pd.Index[Any] | None" = None) -> Floats:
    """Where some labels lie between the first close and the last. By default, the closes."""
    labels = index if labels is None else labels
    return np.asarray(100 * ((labels - index[0]) / (index[-1] - index[0])), float)


def _readings(
    index: "pd.Index[Any]", x: Floats, series: Sequence[Series], show: Callable[[float], str]
) -> list[tuple[float, float, str]]:
    rows = np.unique(x.searchsorted(np.linspace(0, 100, READINGS)).clip(0, len(x) - 1))
    edges = np.concatenate([[0.0], (x[rows][1:] + x[rows][:-1]) / 2, [100.0]])
    readings = []
    for row, label, left, right in zip(rows, index[rows], edges, edges[1:], strict=False):
        figures = (f"{each.name}: {show(each.values[row])}" for each in series)
        readings.append((left, right, "\n".join([show_date(label), *figures])))
    return readings


def _round_numbers(low: float, high: float) -> list[float]:
    """About five, from at most `low` to at least `high`."""
    rough = high / 4.5 - low / 4.5
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 2.5, 5, 10) if power * factor >= rough)
    steps = range(math.floor(low / step + 1e-3), math.ceil(high / step - 1e-3) + 1)
    return [step * k for k in steps if math.isfinite(step * k)]


def _short(amount: float) -> str:
    """A label of an axis, as in 25k."""
    for size, letter in (1e9, "bn"), (1e6, "m"), (1e3, "k"):
        if size <= abs(amount) < 1e3 * size:
            return f"{amount / size:.4g}{letter}"
    return f"{amount:z.4g}"


def _time_ticks(index: "pd.Index[Any]") -> list[tuple[float, str]]:
    """At most six, which a phone has room for."""
    ticks: pd.Index[Any]
    if isinstance(index, pd.DatetimeIndex):
        index = index.tz_localize(None)
        days = (index[-1] - index[0]).days
        if days > 730:
            every = next(n for n in (1, 2, 5, 10, 20, 50, 100, 1000) if days / 365 / n < 6)
            dates = pd.date_range(index[0], index[-1], freq="YS", normalize=True)
            dates, pattern = dates[dates.year % every == 0], "%Y"
        elif days > 75:
            every = next(n for n in (1, 2, 3, 6) if days / 30 / n < 4.5)
            dates = pd.date_range(index[0], index[-1], freq="MS", normalize=True)
            dates, pattern = dates[(dates.month - 1) % every == 0], "%b %Y"
        else:
            dates = pd.date_range(index[0], index[-1], freq=f"{days // 5 + 1}D", normalize=True)
            pattern = "%d %b"
        ticks, labels = dates, list(dates.strftime(pattern))
    else:
        ticks = pd.Index([tick for tick in _round_numbers(0, index[-1]) if tick % 1 == 0])
        labels = [f"{tick:,.0f}" for tick in ticks]
    places = zip(_across(index, ticks).tolist(), labels, strict=True)
    return [(place, label) for place, label in places if 0 <= place <= 97]
