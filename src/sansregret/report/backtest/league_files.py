"""A paper's tables as files: CSV, Parquet, Markdown or LaTeX."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from sansregret.errors import InputError
from sansregret.output import AnyPath, atomic_output, check_output
from sansregret.report.backtest.league import League, league_of
from sansregret.studies.comparison import Comparison
from sansregret.tables import check_table_output, write_table

_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}  # or the end of the row before would take them
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "–": "--",
        "†": r"\dag{}",
        "∞": r"$\infty$",
    }
)


def write_comparison(
    result: Comparison | Iterable[Comparison],
    path: AnyPath,
    values: str | Iterable[str] = "final_wealth",
) -> None:
    """Write a table of strategies by markets, with each strategy's mean rank.

    In Markdown and LaTeX the best on-line figure of each column is bold, and names are escaped.
    The LaTeX is a `tabular` that needs the package booktabs. CSV and Parquet keep every digit.

    Args:
        result: A comparison, or several, such as the same at other fees. Each makes a panel.
        path: A file that ends in .tex, .md, .csv, .tsv or .parquet.
        values: One or more columns of `Comparison.table`. Each makes a panel.

    Examples:
        >>> result = sr.compare(["eg", "olmar"], map(sr.load_dataset, ["djia", "msci"]))
        >>> sr.write_comparison(result, "table.md")
        >>> print(open("table.md", encoding="utf-8").read().splitlines()[-1])
        | olmar | **2.537** | **14.94** | **1.00** |
    """
    check_league_output(path)
    results = [result] if isinstance(result, Comparison) else list(result)
    names = [values] if isinstance(values, str) else list(values)
    if not (results and names and all(isinstance(each, Comparison) for each in results)):
        raise InputError("Give what sr.compare returns, and at least one of its figures.")
    write_leagues([league_of(each, name) for each in results for name in names], path)


def check_league_output(path: AnyPath, inputs: Iterable[AnyPath] = ()) -> None:
    """Refuse a file that could not be written, before the long work."""
    check_output(path, inputs)
    if Path(path).suffix.lower() not in _TEXT_FORMATS:
        try:
            check_table_output(path)
        except InputError:
            raise InputError(
                f"Cannot tell the format of {path}. End it in .csv, .tsv, .parquet, .md or .tex."
            ) from None


def write_leagues(leagues: Sequence[League], path: AnyPath) -> None:
    as_text = _TEXT_FORMATS.get(Path(path).suffix.lower())
    if as_text is not None:
        with atomic_output(path) as draft:
            draft.write_text(as_text(leagues), encoding="utf-8")
    elif len(leagues) == 1:
        write_table(leagues[0].frame(), path)
    else:
        frames, titles = [each.frame() for each in leagues], [each.title for each in leagues]
        stacked = pd.concat(frames, keys=titles, names=["table", None])
        write_table(stacked.reset_index("table").reset_index(drop=True), path)


def markdown(leagues: Sequence[League]) -> str:
    def escape(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&$~])", r"\\\1", _on_one_line(text))

    paragraphs = []
    for league in leagues:
        title, headings, rows, note = league.listing(escape, "**{}**".format)
        rule = [":---", *["---:"] * (len(headings) - 1)]
        table = "\n".join(f"| {' | '.join(row)} |" for row in [headings, rule, *rows])
        paragraphs += [title, table, note]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def latex(leagues: Sequence[League]) -> str:
    def escape(text: str) -> str:
        return _on_one_line(text).translate(_LATEX)

    listings = [league.listing(escape, r"\textbf{{{}}}".format) for league in leagues]
    width = max(len(listing.headings) for listing in listings)

    def across(text: str) -> str:
        return rf"\multicolumn{{{width}}}{{l}}{{{text}}} \\"

    lines = ["% Needs the package booktabs.", rf"\begin{{tabular}}{{l{'r' * (width - 1)}}}"]
    for title, headings, rows, _ in listings:
        heading, *body = (" & ".join(row) + r" \\" for row in [headings, *rows])
        lines += [r"\toprule", across(title), heading, r"\midrule", *body]
    note = max((listing.note for listing in listings), key=len)
    lines.append(r"\bottomrule")
    if note:
        lines.append(across(rf"\footnotesize {note}"))
    return "\n".join([*lines, r"\end{tabular}", ""])


def _on_one_line(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


_TEXT_FORMATS = {".md": markdown, ".tex": latex}
