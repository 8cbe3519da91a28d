"""A draft: a section's transactions as they are written, before their signs are settled.

A broker's hook takes a section and returns its draft. It starts from `draft_rows`, whose rows are
those of the section, in the same order, and amends them.
"""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from sansregret.accounts.importers.sections import Section, UnreadableCell
from sansregret.accounts.importers.text import (
    Text,
    alike,
    amend,
    distinct,
    each,
    repeated,
    reworded,
    spread,
    within,
)
from sansregret.accounts.questions import Question
from sansregret.arrays import Floats
from sansregret.errors import InputError
from sansregret.tables.cells import is_text, matches_few

_MOST_FAULTS = 20  # with more, or with half of all rows, the fault is the whole column's


def without_remarks(section: Section) -> Section:
    """Less the totals, and the rows that have no date, no number and no known action."""
    doubtful = ~section.looks_dated() | section.are_totals()
    if not doubtful.any():
        return section
    others = section.only(doubtful)
    totals = np.array([bool(re.search(r"(?i)\btotals?\b", " ".join(x))) for x in others.rows()])
    acts = each(others.text("action"), others.layout.action)
    named = ((others.text("symbol") != "") | (others.text("isin") != "")).to_numpy()
    totals &= ~named | others.are_totals()
    prose = each(others.text_at(0), lambda cell: len(cell.split()) > 5 and cell[0].isalpha())
    prose &= section.find("date")[0] == 0  # a footer, which its commas have cut into cells
    doubtful[doubtful] = ~acts & (~others.has_numbers() | totals | prose)
    return section.only(~doubtful)


def readable_draft(
    section: Section, hook: Callable[[Section], pd.DataFrame]
) -> tuple[Section, pd.DataFrame]:
    """The rows whose cells can be read, and their draft. The others are one question."""
    faults: dict[int, UnreadableCell] = {}
    while True:
        try:
            draft = hook(section)
            break
        except UnreadableCell as fault:
            faults[fault.line] = fault
            kept = section.lines != fault.line
            if kept.all() or len(faults) > min(_MOST_FAULTS, kept.sum()):
                raise next(iter(faults.values())) from None
            section = section.only(kept)
    if faults:
        lines = tuple(sorted(faults))
        text = "\n  ".join(["these cells cannot be read.", *(str(faults[line]) for line in lines)])
        choices = {"ignore": "Leave their rows out."}
        section.doubts.ask(Question("unreadable cells", text, choices, **section.about(lines)))
    return section, draft


def draft_rows(section: Section) -> pd.DataFrame:
    """`kind` is one of `layouts.ACTIONS`, or "" if the row's `word` and `detail` are not known."""
    cash_role = next((x for x in ("amount", "gross", "debit") if section.find(x)), "amount")
    rows = pd.DataFrame(
        {
            "date": section.days(),
            **_actions(section),
            **{role: section.text(role) for role in ("symbol", "isin", "name", "asset_class")},
            "shares": np.nan_to_num(section.numbers("shares")),
            "price": abs(_prices(section)),
            "price_currency": section.currencies("price"),
            "amount": _amounts(section),
            "gross": section.numbers("gross"),
            "currency": section.currencies(cash_role),
            "cash_balance": _balances(section, "cash_balance"),
            "share_balance": _balances(section, "share_balance"),
            "dividend_shares": _balances(section, "dividend_shares"),
            "account": section.text("account"),
            "line": section.lines,
            "assumed": False,
        },
        copy=False,
    )
    _add_charges(rows, section)
    return rows


def cash_rows(rows: pd.DataFrame, kind: str, amounts: Any, currencies: Any) -> pd.DataFrame:
    """Further rows, dated and placed like these, that move only cash."""
    nothing = dict.fromkeys(("shares", "fee", "tax", "foreign_fee"), 0.0)
    balances = ("cash_balance", "share_balance", "dividend_shares")
    unknown = dict.fromkeys(("price", "gross", *balances), np.nan)
    return rows.assign(kind=kind, amount=amounts, currency=currencies, **nothing, **unknown)


def name_options(rows: pd.DataFrame, descriptions: Text, pattern: str) -> None:
    """For a broker that gives an option the stock's ticker, and describes the contract."""
    unbroken = reworded(descriptions, lambda text: re.sub(" +", " ", re.sub("[\r\n]", "", text)))
    contracts = within(unbroken, f"({pattern})")
    amend(rows, contracts != "", symbol=contracts, isin="", asset_class="option")


def cash_of(rows: pd.DataFrame) -> "pd.Series[float]":
    """As written: the amount, or else the gross sum. NaN where there is neither."""
    return rows["amount"].fillna(rows["gross"])


def size_of(rows: pd.DataFrame) -> Floats:
    """How much money each row is about."""
    size = cash_of(rows).abs().fillna((rows["shares"] * rows["price"]).abs())
    return np.asarray(size.where(size > 0, rows["fee"].abs() + rows["tax"].abs()), float)


def _prices(section: Section) -> Floats:
    """Of one unit. A bond's can stand among the others, as 97.5 % of its face value."""
    for position in section.find("price")[:1]:
        cells = section.cells(position, "price")
        if is_text(cells) and (in_percent := matches_few(cells, r"\d ?%$")).any():
            bare = section.with_cells(position, pc.ascii_rtrim(cells.cast("string"), " %"))
            return np.asarray(bare.numbers_at(position) / np.where(in_percent, 100, 1))
    return section.numbers("price")


def _actions(section: Section) -> dict[str, Any]:
    """With no column of actions, every row is a trade of signed shares."""
    columns = section.find("action")
    word, detail = section.text("action"), section.text("detail")
    if not columns:
        return {"kind": repeated("trade", len(section)), "word": word, "detail": detail}
    if len(columns) > 1 and not section.find("detail") and not section.layout.is_brokers:
        detail = section.text_at(columns[1])
    pairs, codes = distinct(pd.DataFrame({"word": word, "detail": detail}))
    kinds = spread([section.layout.action(*pair) for pair in pairs], codes)
    return {"kind": kinds, "word": word, "detail": detail}


def _amounts(section: Section) -> Floats:
    if section.find("amount") or not (section.find("debit") or section.find("credit")):
        return section.numbers("amount")
    credit, debit = section.numbers("credit"), abs(section.numbers("debit"))
    net = np.nan_to_num(credit) - np.nan_to_num(debit)
    return np.where(np.isnan(credit) & np.isnan(debit), np.nan, net)


def _balances(section: Section, role: str) -> Floats:
    """A balance only serves a check, so a column that cannot be read just checks nothing."""
    try:
        return section.numbers(role)
    except InputError:
        return np.full(len(section), np.nan)


def _add_charges(rows: pd.DataFrame, section: Section) -> None:
    """Add up `fee` and `tax`. A charge in another currency than the amount's is `foreign_fee`."""
    rows["foreign_fee"], rows["fee_currency"] = 0.0, repeated("", len(rows))
    for role in ("fee", "tax"):
        rows[role] = 0.0
        for position in section.find(role):
            charges = np.nan_to_num(section.numbers_at(position, role))
            charges *= -1 if charges.sum() < 0 else 1  # brokers differ, and rebates are rare
            currencies = section.currencies_at(position, role)
            own = (
                alike(currencies, rows["currency"]) | (currencies == "") | (rows["currency"] == "")
            )
            rows[role] += np.where(own, charges, 0.0)
            foreign = ~own & (charges != 0)
            mixed = foreign & (rows["foreign_fee"] != 0) & ~alike(currencies, rows["fee_currency"])
            if mixed.any():
                raise InputError(
                    f"{section.place(int(np.argmax(mixed)))}: its fees and tax are in two foreign "
                    "currencies. Give one a row of its own, with its amount and currency."
                )
            amend(rows, foreign, foreign_fee=rows["foreign_fee"] + charges, fee_currency=currencies)
