"""The axes for time and for wealth."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import Locator, MaxNLocator, StrMethodFormatter
from numpy.typing import NDArray

DECADE = math.log(10)


def moments(index: "pd.Index[Any]") -> NDArray[Any]:
    """Closes as matplotlib takes them: dates on the market's own clock, or numbers."""
    return (index.tz_localize(None) if isinstance(index, pd.DatetimeIndex) else index).to_numpy()


def time_axis(ax: Axes, dated: bool) -> None:
    ax.margins(x=0)
    if dated:
        ticks = AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_locator(ticks)
        ax.xaxis.set_major_formatter(ConciseDateFormatter(ticks))  # type: ignore[no-untyped-call]
    else:
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        ax.set_xlabel("period")


def percent_axis(ax: Axes) -> None:
    ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:zg}%")


def wealth_axis(ax: Axes) -> None:
    """Label natural logarithms as wealth. A true log axis would need wealth to fit in a float."""
    ax.yaxis.set_major_locator(_RoundWealths())
    ax.yaxis.set_major_formatter(_wealth_label)


class _RoundWealths(Locator):
    def __call__(self) -> Sequence[float]:
        assert self.axis is not None
        return self.tick_values(*sorted(self.axis.get_view_interval()))

    def tick_values(self, vmin: float, vmax: float) -> Sequence[float]:
        low, high = vmin / DECADE, vmax / DECADE
        first, evenly = math.floor(low), MaxNLocator(7, steps=[1, 2, 5, 10])
        if high - low > 3:
            return [DECADE * power for power in evenly.tick_values(low, high) if power % 1 == 0]
        if high - low > 0.9:
            multiples = np.outer([1, 10, 100, 1000], [1, 2, 5]).ravel()
        else:
            multiples = np.asarray(evenly.tick_values(10 ** (low - first), 10 ** (high - first)))
        return list(DECADE * first + np.log(multiples[multiples > 0]))


def _wealth_label(log_wealth: float, _: float | None) -> str:
    power = math.floor(log_wealth / DECADE + 1e-9)
    if -4 < power < 5:
        return f"{math.exp(log_wealth):,.7g}"
    return f"{math.exp(log_wealth - power * DECADE):.6g}e{power}"
