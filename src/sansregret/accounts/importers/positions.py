"""Tables of positions as rows of one form: what was held of one asset in one statement."""

import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sansregret.accounts.importers.layouts import PLAIN
from sansregret.accounts.importers.naming import are_bonds, are_options, name_assets
from sansregret.accounts.importers.sections import Section
from sansregret.accounts.importers.text import amend, each, filled, spread
from sansregret.accounts.schema import CASH, MEASURES, POSITIONS, conform
from sansregret.display import show_count, show_some
from sansregret.errors import InputError
from sansregret.tables import Table, is_long, pivot, plain, read_dates
from sansregret.tables.cells import TOTAL

_HEADINGS = {
    "weight": ("weight", "weights", "fraction", "allocation", "percent"),
    "value": ("value", "values", "market value", "amount"),
    "shares": ("shares", "quantity", "qty", "units"),
}
PYFOLIO_INDEX = "index"
"""How pyfolio heads its dates in a file. In a frame they have no name, and are in UTC."""
_TOTAL = re.compile(TOTAL)
_CASH_CLASSES = ("cash", "moneymarket", "cashandmoneymarket", "cashcollateralandmargins", "fx")
_DATE_IN_TEXT = re.compile(
    r"\b\d{4}[-/]\d\d[-/]\d\d\b|\b\d\d?[-/.]\d\d?[-/.]\d{4}\b|(?<!\d)20\d\d[01]\d[0-3]\d(?!\d)"
    r"|\b[A-Z][a-z]{2,8}[- ]\d\d?,?[- ]\d{4}\b|\b\d\d?[-/ ][A-Z][a-z]{2,8}[-/ ]\d{4}\b"
)
NEEDED = (
    "Transactions need the columns date, action, symbol, quantity, price and amount. Positions "
    "need symbol, and shares, value or weight. Rename the columns, or name them in a mapping "
    "file, `layout`."
)


@dataclass(frozen=True)
class PositionTable:
    """The positions of one table."""

    rows: pd.DataFrame
    headings: Mapping[str, str]
    """The column that each of the `MEASURES` came from."""
    unread: Mapping[str, str]
    """For text that has no number beside it, the error to raise if it names an asset."""
    notes: tuple[str, ...] = ()
    options: pd.DataFrame = field(default_factory=lambda: conform({}, POSITIONS))
    """The options that it lists, which `rows` leave out."""


def listed_rows(section: Section) -> Section:
    """Less the totals and the remarks."""
    names = filled(filled(section.text("symbol"), section.text("isin")), section.text("name"))
    named = (names != "").to_numpy()
    totals = each(names, _TOTAL.match) | (section.are_totals() & ~named)
    # Amid full rows, a word in place of a number is a typo, and is refused when it is read.
    worded = np.any([section.text(role) != "" for role in _HEADINGS], axis=0)
    listed = section.has_numbers() | (named & (worded | section.looks_dated()))
    return section.only(listed & ~totals)


def draft_positions(section: Section) -> pd.DataFrame:
    """The section's rows as they are written. A broker's hook starts from these."""
    return pd.DataFrame(
        {
            **{role: section.text(role) for role in ("symbol", "isin", "name", "asset_class")},
            **{role: section.numbers(role) for role in (*_HEADINGS, "price")},
            "currency": section.currencies("value"),
            "price_currency": section.currencies("price"),
            "account": section.text("account"),
            "date": section.dates() if section.find("date") else pd.NaT,
            "line": section.lines,
        }
    )


def read_positions(
    rows: pd.DataFrame, section: Section, symbols: Mapping[str, str], file_name: str
) -> PositionTable:
    """From the draft of a table with a row for each position."""
    source, notes = section.source, []
    rows = rows.reset_index(drop=True)
    name_assets(rows, symbols)
    remarks = section.left_out()
    if rows["date"].isna().all():
        rows["date"] = _stated_date(section, [*section.titles, *remarks.rows()], file_name)
    if len(options := rows[are_options(rows)]):
        notes.append(
            f"{source}: left out {show_count(len(options), 'option')}, on "
            f"{section.line_word} {show_some(options['line'])}, since options have no prices."
        )
        rows = rows.drop(index=options.index)
    in_cash = each(rows["asset_class"], lambda word: plain(word) in _CASH_CLASSES)
    at_par = (rows["symbol"] == "") & ((rows["shares"] / rows["value"] - 1).abs() < 0.002)
    amend(rows, at_par | in_cash, asset=CASH)
    amend(rows, are_bonds(rows, rows["value"].to_numpy()), shares=rows["shares"] / 100)
    empty = rows[list(_HEADINGS)].isna().all(axis=1) & (not section.find("date"))
    if (nameless := (rows["asset"] == "") & (rows["shares"].notna() | empty)).any():
        line = rows["line"][nameless].iloc[0]
        raise InputError(f"{source}, {section.line_word} {line}: the position has no name.")
    subtotals = rows["asset"] == ""
    if subtotals.any():
        lines = show_some(rows["line"][subtotals])
        notes.append(f"{source}: took the row with no name for a total, on line {lines}.")
    unlisted = remarks.filtered().rows()  # but for those that the layout skips
    unread = [
        *rows["asset"][empty],
        *(row[k] for row in unlisted for k in (0, *section.find("symbol"))),
    ]
    kept = rows[~empty & ~subtotals].assign(
        adds_up=section.layout.name != PLAIN or bool(section.find("account")),
        in_percent=_in_percent(section),
        line_word=section.line_word,
    )
    days = pd.DatetimeIndex(options["date"]).tz_localize(None).normalize().as_unit("us")
    return PositionTable(
        _complete(dict(kept), source),
        {role: section.heading(role) for role in _HEADINGS if section.find(role)},
        {name: _no_number(source, name) for name in unread if name},
        tuple(notes),
        conform(options.assign(date=days, source=source, line_word=section.line_word), POSITIONS),
    )


def table_positions(table: Table, symbols: Mapping[str, str]) -> PositionTable:
    """From a table that no layout fits: a column for each asset, or names and one number each."""
    measure, heading, unread = "number", "", {}
    if is_long(table) or (
        table.dates is None and table.text_columns and len(table.numeric_columns) == 1
    ):
        measure, label = _only_measure(table)
        heading = str(label)
        unread = {cell: _no_number(table.source, cell) for row in table.aside for cell in row}
        table = pivot(table, [heading]) if table.dates is not None else _as_one_row(table, label)
    elif _is_pyfolio(table):
        measure = "value"
    for label, (row, cause) in table.faults.items():
        unread[str(label)] = f"{table.place(row, label)}: {cause}"
    labels = [label for label in table.numeric_columns if not _counts_rows(label)]
    amounts = table.numbers(labels)
    stated = np.asarray(np.isfinite(amounts).any(axis=1))
    if not stated.any():
        raise InputError(f"{table.source} holds no numbers. {NEEDED}")
    if (repeats := table.frame.index[stated].duplicated()).any():
        place = table.place(int(np.flatnonzero(stated)[repeats.argmax()]))
        raise InputError(f"{place}: a second statement for the same date. Keep one.")
    amounts = np.nan_to_num(amounts)
    # A statement that holds nothing keeps one row, to say so.
    kept = amounts != 0
    kept[:, 0] |= stated & ~kept.any(axis=1)
    row_of, column_of = np.nonzero(kept)
    names = [symbols.get(str(label).casefold(), str(label).strip()) for label in labels]
    names = [CASH if name.casefold() == CASH else name for name in names]
    assets = spread(names, column_of)
    rows = {
        "asset": assets,
        "label": assets,
        measure: amounts[kept],
        "in_percent": bool(table.percent),
    }
    if table.dates is not None:
        rows["date"] = table.dates[row_of]
    elif not heading:
        counter = next(filter(_counts_rows, table.numeric_columns), None)
        periods = table.frame.index if counter is None else table.numbers([counter])[:, 0]
        rows["period"] = np.asarray(periods, float)[row_of]
    if table.lines is None:
        rows["line"], rows["line_word"] = row_of, "row"
    else:
        rows["line"] = table.lines[row_of] if table.lines.ndim == 1 else table.lines[kept]
    return PositionTable(_complete(rows, table.source), {measure: heading}, unread, table.notes)


def _complete(given: Mapping[Any, Any], source: str) -> pd.DataFrame:
    """With every column. A row that holds nothing needs no prices, and so keeps no name."""
    rows = conform({**given, "source": source}, {**POSITIONS, "account": ""})
    held = np.any([abs(rows[key]) > 0 for key in MEASURES if key in given], axis=0)
    amend(rows, ~held & (rows["asset"] != CASH), asset="")
    return rows


def _no_number(source: str, name: str) -> str:
    return f"{source}: the row of {name} has no number. Correct it, or remove it."


def _in_percent(section: Section) -> bool:
    heading = section.heading("weight")
    signed = any("%" in word for word in section.text("weight")[:50])
    return signed or "%" in heading or plain(heading) == "percent"


def _stated_date(section: Section, remarks: list[Any], file_name: str) -> Any:
    """The date in a title such as "Holdings as of …", or else in a footer or the file's name."""
    texts = [" ".join(row) for row in remarks]
    texts = [text for text in texts if re.search(r"(?i)as of|as at|downloaded|^\W*date\b", text)]
    for text in (*texts, file_name):
        if found := _DATE_IN_TEXT.search(text.replace("_", " ")):
            usual = (
                section.layout.date_format if re.fullmatch(r"\d\d?/\d\d?/\d+", found[0]) else None
            )
            for form in (section.date_format or usual, None):
                try:
                    return read_dates(pa.array([found[0]]), form, lambda _: section.source)[0]
                except InputError:
                    if form is None and text is not file_name:
                        raise
    return pd.NaT


def _only_measure(table: Table) -> tuple[str, Hashable]:
    for measure, headings in _HEADINGS.items():
        if (label := table.first_of(headings)) is not None and len(table.numeric_columns) == 1:
            return measure, label
    if len(table.numeric_columns) == 1:
        return "number", table.numeric_columns[0]
    for measure in ("weight", "value") if table.first_of(("price",)) is None else ():
        if (label := table.first_of(_HEADINGS[measure][:3])) is not None:
            return measure, label
    raise InputError(
        f"{table.source} is in a layout that is not known, with the columns "
        f"{show_some(table.frame.columns, 20)}. {NEEDED}"
    )


def _as_one_row(table: Table, label: Hashable) -> Table:
    names = table.frame[table.first_of(("ticker", "symbol", "asset")) or table.text_columns[0]]
    amounts = table.numbers([label])[:, 0]
    if (lacking := np.isnan(amounts) | names.isna().to_numpy()).any():
        place = table.place(int(lacking.argmax()))
        raise InputError(f"{place}: a position needs a name and a number. Correct the row.")
    if (twice := names.duplicated()).any():
        raise InputError(f"{table.source} lists {names[twice].iloc[0]} twice. Add the two up.")
    kept = ~names.str.match(TOTAL).to_numpy(bool)
    frame = pd.DataFrame([amounts[kept]], columns=names[kept].tolist())
    lines = None if table.lines is None else table.lines[None, kept]
    return replace(table, frame=frame, lines=lines, faults={})


def _is_pyfolio(table: Table) -> bool:
    """pyfolio keeps positions in money, with a column of cash, under a heading of its own."""
    dates = table.dates
    if dates is None or table.first_of([CASH]) is None:
        return False
    beyond_percent = table.frame[table.numeric_columns].sum(axis=1).max() > 200
    return bool(beyond_percent and plain(dates.name) == PYFOLIO_INDEX)


def _counts_rows(label: Hashable) -> bool:
    return plain(label) in ("period", "row", "index")
