"""One self-contained HTML page, from findings, paragraphs, tables and figures."""

import re
import warnings
from collections.abc import Iterable, Sequence
from io import StringIO
from itertools import groupby
from typing import NamedTuple, TypeAlias

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib import rc_context
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from sansregret.output import AnyPath, atomic_output
from sansregret.report.backtest.words import CAUTION
from sansregret.report.drawing.style import WIDTH
from sansregret.report.tables import Listing

Block: TypeAlias = str | Listing | Figure


class Section(NamedTuple):
    """A string is a paragraph. Figures that follow one another sit side by side if they fit."""

    title: str
    blocks: Sequence[Block]


class Page(NamedTuple):
    """All of its text is shown literally.

    >>> figure = sr.plot.wealth(sr.backtest("gbh", sr.load_dataset("djia")))
    >>> Page("A study", ["What it found."], [Section("Why", ["See:", figure])]).write("study.html")
    """

    title: str
    findings: Sequence[str]
    sections: Sequence[Section]
    subtitle: str = ""
    caution: str = CAUTION

    def write(self, path: AnyPath) -> None:
        with atomic_output(path) as draft:
            draft.write_text(self.html(), encoding="utf-8")

    def html(self) -> str:
        templates = Environment(
            loader=PackageLoader("sansregret.report"),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        templates.filters.update(
            by_kind=_by_kind, svg=_svg, description=_description, columns_of_words=_columns_of_words
        )
        return templates.get_template("page.html").render(page=self, column=WIDTH)


def _by_kind(blocks: Iterable[Block]) -> Iterable[tuple[str, Iterable[Block]]]:
    def kind(block: Block) -> str:
        if isinstance(block, Figure):
            return "figures"
        return "tables" if isinstance(block, Listing) else "paragraphs"

    return groupby(blocks, kind)


def _columns_of_words(listing: Listing) -> set[int]:
    columns = enumerate(zip(*listing.rows, strict=True))
    return {place for place, cells in columns if all(cell[:1].isalpha() for cell in cells)}


def _description(figure: Figure) -> str:
    titles = (ax.get_title("left") or ax.get_title() for ax in figure.axes)
    return "; ".join(filter(None, titles)).replace(r"\$", "$")


def _svg(figure: Figure) -> Markup:
    drawing, canvas, dpi = StringIO(), figure.canvas, figure.dpi
    # Text stays text, so the browser supplies any letter that matplotlib's font lacks. With a
    # fixed salt, the same result gives the same file.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "page"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        # `savefig` would draw everything twice, the first time only to lay it out.
        FigureCanvasSVG(figure).print_svg(  # type: ignore[no-untyped-call]
            drawing, metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
        )
    figure.set_canvas(canvas)
    figure.set_dpi(dpi)
    text = drawing.getvalue()
    # Every figure numbers its groups from 1, and a page must not repeat an id.
    return Markup(re.sub(r'<g id="[^"]*"', "<g", text[text.index("<svg") :]))
