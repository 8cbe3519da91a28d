"""A figure with a panel for each market, since markets share neither dates nor a scale."""

import math
from collections.abc import Callable

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sansregret.report.drawing.style import HEIGHT, INK, blank_figure, literal
from sansregret.run.result import Run
from sansregret.studies.comparison import Comparison


def by_market(draw: Callable[[Comparison, Axes], object], runs: list[Run]) -> Figure | None:
    """Draw each market's runs in a panel of their own. With one market there is no need."""
    parts = Comparison(tuple(runs)).by_market
    if len(parts) == 1:
        return None
    columns = 2 if len(parts) in (2, 4) else 3
    figure, axes = blank_figure(math.ceil(len(parts) / columns), columns, height=HEIGHT + 0.5)
    for ax in axes[len(parts) :]:
        ax.remove()
    panels = axes[: len(parts)]
    for (market, part), ax in zip(parts.items(), panels, strict=True):
        draw(part, ax)
        title = f"{literal(market)}: {ax.get_title('left')}"
        ax.set_title(title, loc="left", y=1, pad=21, size=11, weight="bold", c=INK)
    _share_legend(panels, panels[(len(panels) - 1) // columns * columns])
    return figure


def _share_legend(panels: list[Axes], bottom_left: Axes) -> None:
    """Drop each legend that only repeats the one at the bottom left."""

    def names(ax: Axes) -> list[str]:
        box = ax.get_legend()
        return [text.get_text() for text in box.get_texts()] if box else []

    for ax in panels:
        box = ax.get_legend()
        if box and ax is not bottom_left and names(ax) == names(bottom_left):
            box.remove()
