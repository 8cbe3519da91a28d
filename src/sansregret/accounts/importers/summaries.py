"""What was read from a table, in words, and the totals that it states."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from sansregret.accounts.importers.layouts import PLAIN
from sansregret.accounts.importers.sections import Section
from sansregret.accounts.schema import KINDS, cash_slack, stack
from sansregret.display import show_date, show_some
from sansregret.errors import InputError

_COUNTED_AS = {"option_close": "option", "split_ratio": "split", "reinvest": "buy"}
_NOUNS = {
    "tax": ("tax", "taxes"),
    "interest": ("payment of interest", "payments of interest"),
    "option": ("row of options", "rows of options"),
    "ignore": ("that changes nothing", "that change nothing"),
}


def transactions_note(sections: Sequence[Section], tables: Sequence[pd.DataFrame]) -> str:
    """For the rows of one file's sections, which are all of one broker."""
    first, rows = sections[0], stack([each[["date", "kind", "line"]] for each in tables])
    counts = rows["kind"].value_counts().rename(index=_COUNTED_AS).groupby(level=0).sum()
    parts = []
    for kind in (*KINDS, "reorganisation"):
        if count := counts.get(kind, 0):
            one, several = _NOUNS.get(kind, (kind, f"{kind}s"))
            parts.append(f"{count:,} {one if count == 1 else several}")
    note = f"{first.source}: read {_whose(first)}transactions{_span(rows)}: {', '.join(parts)}."
    lines = np.concatenate([_unread_lines(section, rows) for section in sections])
    if len(lines):
        word = first.line_word if len(lines) == 1 else f"{first.line_word}s"
        listed = show_some(lines.tolist())
        note += f" Left out {word} {listed}: text, totals, or rows that the layout skips."
    return note


def positions_note(rows: pd.DataFrame, source: str, section: Section | None) -> str:
    opening = f"{source}: {'' if section is None else _whose(section)}positions"
    if rows.empty:
        return f"{opening}, but only their heading."
    first, last, word = rows["line"].min(), rows["line"].max(), rows["line_word"].iloc[0]
    lines = f"{word} {first}" if first == last else f"{word}s {first} to {last}"
    return f"{opening}{_span(rows)}, on {lines}."


def stated_total(section: Section) -> dict[str, Any] | None:
    """A single row of totals under the amounts, beside what they add up to."""
    remarks = section.left_out()
    totals = remarks.only(remarks.are_totals())
    if len(totals) != 1 or not section.find("amount"):
        return None
    currencies = section.currencies("amount").unique()
    try:
        stated = totals.numbers("amount")[0]
    except InputError:
        return None
    if np.isnan(stated) or len(currencies) > 1:
        return None
    return {
        "stated": [stated],
        "counted": np.nansum(section.numbers("amount")),
        "currency": currencies[0],
        "source": section.source,
        "line": totals.lines[0],
        "line_word": section.line_word,
    }


def stated_changes(
    cash: Sequence[pd.DataFrame], tables: Sequence[pd.DataFrame], section: Section
) -> pd.DataFrame:
    """A file's change of cash in each currency, beside what its transactions add up to."""
    rows = stack([each[["currency", "amount"]] for each in tables])
    stated = stack(cash).assign(change=lambda x: x["value"] - x["starting_cash"])
    stated = stated.dropna(subset="change").query("currency != ''")
    totals = stated.groupby("currency", observed=True, as_index=False).agg(
        stated=("change", "sum"), line=("line", "first")
    )
    amounts = [rows["amount"][rows["currency"] == code] for code in totals["currency"]]
    return totals.assign(
        counted=[own.sum() for own in amounts],
        slack=[cash_slack(own) for own in amounts],
        what="the change in its cash",
        source=section.source,
        line_word=section.line_word,
    ).query("abs(stated) > 0.005 or abs(counted) > 0.005")


def _whose(section: Section) -> str:
    return "" if section.layout.name == PLAIN else f"{section.layout.name} "


def _span(rows: pd.DataFrame) -> str:
    first, last = rows["date"].min(), rows["date"].max()
    if pd.isna(first):
        return ""
    return f" of {show_date(first)}" + (f" to {show_date(last)}" if last > first else "")


def _unread_lines(section: Section, rows: pd.DataFrame) -> Any:
    unread = section.whole.only(~np.isin(section.whole.lines, rows["line"]))
    return unread.lines[np.array([any(row) for row in unread.rows()], bool)]
