"""One self-contained HTML page, from findings, paragraphs, tables and figures."""

import re
import warnings
from collections.abc import Iterable, Sequence
from functools import cache
from io import StringIO
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from sansregret.output import AnyPath, atomic_output
from sansregret.report.backtest.words import CAUTION
from sansregret.report.blocks import Chart, Notes, Row, Table, Tile
from sansregret.report.tables import Listing

if TYPE_CHECKING:  # matplotlib takes longer to import than an audit's page takes to make
    from matplotlib.figure import Figure

Block: TypeAlias = "str | Listing | Table | Tile | Notes | Chart | Figure"
_KINDS = {
    str: "paragraphs",
    Listing: "tables",
    Table: "tables",
    Tile: "tiles",
    Notes: "notes",
    Chart: "charts",
}


class Section(NamedTuple):
    """A string is a paragraph. Figures that follow one another sit side by side if they fit."""

    title: str
    blocks: Sequence[Block]

    def html(self) -> Markup:
        """The section alone, for a page that has the `stylesheet`."""
        return Markup(_templates().get_template("section.html").render(section=self))


class Page(NamedTuple):
    """All of its text is shown literally.

    >>> figure = sr.plot.wealth(sr.backtest("gbh", sr.load_dataset("djia")))
    >>> Page("A study", ["What it found."], [Section("Why", ["See:", figure])]).write("study.html")
    """

    title: str
    findings: Sequence[Block]
    sections: Sequence[Section]
    subtitle: str = ""
    caution: str = CAUTION

    def write(self, path: AnyPath) -> None:
        with atomic_output(path) as draft:
            draft.write_text(self.html(), encoding="utf-8")

    def html(self) -> str:
        return _templates().get_template("page.html").render(page=self)

    def content(self) -> Markup:
        """The findings and the sections alone, for a page that has the `stylesheet`."""
        return Markup(_templates().get_template("content.html").render(page=self))


def stylesheet() -> str:
    return _templates().get_template("page.css").render()


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("sansregret.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        by_kind=_by_kind,
        as_table=_as_table,
        columns_of_words=_columns_of_words,
        percent="{:.2f}%".format,
        with_code=_with_code,
        svg=_svg,
        description=_description,
        is_wide=_is_wide,
    )
    return templates


def _by_kind(blocks: Iterable[Block]) -> Iterable[tuple[str, Iterable[Block]]]:
    def kind(block: Block) -> str:
        return next((name for of, name in _KINDS.items() if isinstance(block, of)), "figures")

    return groupby(blocks, kind)


def _as_table(block: Listing | Table) -> Table:
    """With a `Row` for each of the listing's."""
    table = block if isinstance(block, Table) else Table(block, style="plain")
    return table._replace(rows=table.rows or [Row()] * len(table.listing.rows))


def _columns_of_words(listing: Listing) -> set[int]:
    columns = enumerate(zip(*listing.rows, strict=True))
    return {place for place, cells in columns if all(cell[:1].isalpha() for cell in cells)}


def _with_code(sentence: str) -> Markup:
    """Our messages name keywords in backticks."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(sentence)))


def _description(figure: "Figure") -> str:
    titles = (ax.get_title("left") or ax.get_title() for ax in figure.axes)
    return "; ".join(filter(None, titles)).replace(r"\$", "$")


def _is_wide(figure: "Figure") -> bool:
    from sansregret.report.drawing.style import WIDTH

    return figure.get_figwidth() > 1.25 * WIDTH


def _svg(figure: "Figure") -> Markup:
    from matplotlib import rc_context
    from matplotlib.backends.backend_svg import FigureCanvasSVG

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
