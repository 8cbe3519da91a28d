"""The look that all figures share. It is set on each figure, never through pyplot or rcParams."""

import math
from collections.abc import Sequence
from io import BytesIO
from unicodedata import east_asian_width

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

INK, MUTED, FAINT, GRID = "#1f2933", "#5f6b78", "#c3cad2", "#e8ebee"
COLOURS = (
    *("#1f6fb5", "#e07b1a", "#1e9a72", "#cb3f4b", "#8459bd", "#8c5a3c"),
    *("#58b4e0", "#d673b3", "#a3a119", "#22386b", "#74c476", "#4d4d4d"),
)
# Narrow enough that the lettering can still be read when a phone shows the whole figure.
WIDTH, HEIGHT = 5.2, 3.2
LETTERING = 9.5


class NotebookFigure(Figure):
    """IPython draws a plain Figure only once pyplot or `%matplotlib` has told it how."""

    def _repr_png_(self) -> bytes:
        image = BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def blank_figure(
    rows: int = 1, columns: int = 1, *, height: float = HEIGHT
) -> tuple[Figure, list[Axes]]:
    """A figure and its styled axes, row by row. `height` is a row's, in inches."""
    size = WIDTH * columns, height * rows
    figure = NotebookFigure(size, dpi=150, facecolor="white", layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False).flat)
    for ax in axes:
        ax.set(facecolor="white", axisbelow=True)
        ax.set_prop_cycle(color=COLOURS)
        ax.spines[["left", "top", "right"]].set_visible(False)
        ax.spines["bottom"].set_color(FAINT)
        ax.tick_params(which="both", color=FAINT, labelcolor=MUTED, labelsize=LETTERING, left=False)
        ax.grid(axis="y", color=GRID)
        for axis in ax.xaxis, ax.yaxis:
            axis.label.set(color=MUTED, size=LETTERING)
            axis.get_offset_text().set(color=MUTED, size=LETTERING)
    return figure, axes


def figure_and_axes(ax: Axes | None, height: float = HEIGHT) -> tuple[Figure, Axes]:
    """The caller's axes as they are, or else new ones."""
    if ax is None:
        figure, (ax,) = blank_figure(height=height)
        return figure, ax
    return ax.figure.figure, ax  # the second step leaves a subfigure


def heading(ax: Axes, title: str, note: str = "") -> None:
    """A title, and under it a line on how to read the figure."""
    # A fixed y spares matplotlib from measuring the whole axes to place the title.
    ax.set_title(
        literal(title, 50), loc="left", y=1, pad=21 if note else 8, size=11, weight="bold", c=INK
    )
    if note:
        line = literal(note, 68)
        ax.annotate(line, (0, 1), (0, 7), "axes fraction", "offset points", size=9, color=MUTED)


def legend(ax: Axes, entries: Sequence[tuple[Artist, str]]) -> None:
    """A legend under the axes, where it hides nothing. A blank figure grows to hold it."""
    figure, _ = figure_and_axes(ax)
    names = [literal(name, 52) for _, name in entries]
    # The layout has yet to widen the axes into the margins.
    columns = _columns_that_fit(names, 1.15 * ax.bbox.width / figure.dpi)
    clearance = 0.48 if ax.get_xlabel() or ax.xaxis.get_offset_text().get_text() else 0.32
    box = ax.legend(
        [artist for artist, _ in entries],
        ["name"] * len(names),  # named below: matplotlib 3.9 drops names that start with _
        loc="upper left",
        bbox_to_anchor=(0, 0),
        bbox_transform=ax.transAxes + ScaledTranslation(0, -clearance, figure.dpi_scale_trans),
        ncols=columns,
        fontsize=LETTERING,
        labelcolor=INK,
        frameon=False,
        borderpad=0,
        borderaxespad=0,
        handlelength=1.5,
        handletextpad=0.5,
        columnspacing=1.2,
        labelspacing=0.35,
    )
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set_text(name)
    if isinstance(figure, NotebookFigure) and len(figure.axes) == 1:
        figure.set_figheight(figure.get_figheight() + 0.18 * math.ceil(len(names) / columns))


def _columns_that_fit(names: list[str], inches: float) -> int:
    widths = [0.43 + 0.078 * sum(map(_breadth, name)) for name in names]

    def needed(columns: int) -> float:
        return float(sum(column.max() for column in np.array_split(widths, columns)))

    return max((n for n in range(1, len(names) + 1) if needed(n) <= inches), default=1)


def literal(name: str, longest: int = 24) -> str:
    """A name that matplotlib will not read as a formula. A long one loses its middle."""
    text = "".join(letter if letter.isprintable() else " " for letter in name)
    if (breadth := sum(map(_breadth, text))) > longest:
        half = int(len(text) * (longest - 1) / breadth / 2)
        text = f"{text[:half]}…{text[-half:]}"
    return text.replace("$", r"\$")


def _breadth(letter: str) -> float:
    """In ordinary letters, and roughly: measuring text would take a layout pass."""
    if letter in "MW@" or east_asian_width(letter) in "WF":
        return 1.7
    return 1.25 if letter.isupper() else 1.0
