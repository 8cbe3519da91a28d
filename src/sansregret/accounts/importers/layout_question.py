"""The question on an unknown layout, with all that a page needs to show a role over each column."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from sansregret.accounts.importers.layouts import ROLES
from sansregret.accounts.importers.proposing.columns import Proposal
from sansregret.accounts.importers.sections import NUMERIC_ROLES, Row, Section
from sansregret.accounts.questions import Question, show_money
from sansregret.display import show_date, without_numbers
from sansregret.errors import InputError
from sansregret.tables import plain

PROPOSED_ANSWER = "proposed"
_SHOWN_ROWS = 6
_SHOWN_WHOLE = {*NUMERIC_ROLES, "date", "symbol", "isin", "cash_balance", "share_balance"}


@dataclass(frozen=True)
class LayoutQuestion(Question):
    """Which column holds what, in an export that no layout fits.

    Its answer is "proposed", or the role of each column in order, separated by commas. A column
    with no role is left empty, and one with several has them joined by +.

    Attributes:
        headings: Of the file's columns.
        rows: A few of its rows, with no account number in them.
        roles: The role that is proposed for each column, or "".
        understood: Those rows in words, as the proposal reads them.
        reading: The proposal itself.
        table: Its table under `[layouts]` in a mapping file, or "" for the top of that file.

    Examples:
        >>> export = pd.DataFrame(
        ...     [["2024-01-02", "Kauf", "A", 5, 8.0]],
        ...     columns=["Tag", "Vorgang", "Ticker", "Stück", "Kurs"],
        ... )
        >>> sr.read_account(export, accept=True).questions[0].roles
        ('date', 'action', 'symbol', 'shares', 'price')
    """

    headings: tuple[str, ...] = ()
    rows: tuple[tuple[str, ...], ...] = ()
    roles: tuple[str, ...] = ()
    understood: tuple[str, ...] = ()
    reading: Proposal = field(default_factory=Proposal)
    table: str = ""

    def answered(self, answer: str) -> Mapping[str, Any]:
        """What an answer adds to a mapping for `layout`.

        Args:
            answer: "proposed", or the columns' roles, as in "date,action,,symbol,shares,price".

        Examples:
            >>> question = sr.LayoutQuestion("layout", "Which?", {}, headings=("Tag", "Art"))
            >>> question.answered("date,action")
            {'columns': {'date': 'Tag', 'action': 'Art'}}
        """
        entry = self.chosen(answer).mapping(self.headings)
        return {"layouts": {self.table: entry}} if self.table else entry

    def chosen(self, answer: str) -> Proposal:
        """The reading that an answer stands for.

        Args:
            answer: As for `answered`.

        Examples:
            >>> question = sr.LayoutQuestion("layout", "Which?", {}, headings=("Tag", "Art"))
            >>> question.chosen("date,action").roles
            {'date': [0], 'action': [1]}
        """
        if answer == PROPOSED_ANSWER and self.reading.roles:
            return self.reading
        roles: dict[str, list[int]] = {}
        for position, cell in enumerate(answer.split(",")):
            for role in filter(None, map(str.strip, cell.split("+"))):
                roles.setdefault(role, []).append(position)
        if roles.keys() - ROLES.keys() or answer.count(",") >= len(self.headings):
            raise InputError(
                f"The answer to '{self.key}' cannot be '{answer}'. Give {self.typed}. "
                f"The roles are {', '.join(ROLES)}."
            )
        before = self.reading
        extract = {x: y for x, y in before.extract.items() if roles.get(x) == before.roles[x]}
        return replace(before, roles=roles, extract=extract)

    def to_dict(self) -> dict[str, Any]:
        """The question in plain types, as for JSON."""
        return {
            **super().to_dict(),
            "headings": list(self.headings),
            "rows": [list(row) for row in self.rows],
            "roles": list(self.roles),
            "role_choices": dict(ROLES),
            "understood": list(self.understood),
        }


def layout_question(table: Section, proposal: Proposal, *, first: bool) -> LayoutQuestion:
    """Only the `first` layout of a mapping file stands at its top."""
    named = [k for k, heading in enumerate(table.headings) if heading]
    width = 1 + max(named + [k for ks in proposal.roles.values() for k in ks])
    headings = tuple(without_numbers(heading) for heading in table.headings[:width])
    roles = tuple(
        "+".join(role for role, positions in proposal.roles.items() if k in positions)
        for k in range(width)
    )
    shown = table.only(_varied_rows(table, proposal))
    listed = "; ".join(
        f"{heading or f'column {k + 1}'} is {role.replace('+', ' and ')}"
        for k, (heading, role) in enumerate(zip(headings, roles, strict=True))
        if role
    )
    for position, words in proposal.skip.items():
        listed += f"; rows whose {headings[position]} is {' or '.join(words)} are left out"
    name = " ".join(filter(None, map(plain, headings)))[:60].strip()
    question = LayoutQuestion(
        f"layout: {name}",
        "the layout is not known. Is this how its columns are to be read?",
        {PROPOSED_ANSWER: f"{listed}."},
        PROPOSED_ANSWER,
        typed="the role of each column in order, separated by commas",
        headings=headings,
        rows=tuple(_discreet(row, roles) for row in shown.rows()),
        roles=roles,
        reading=proposal,
        table="" if first else name,
        **table.about(shown.lines),
    )
    return replace(question, entries={PROPOSED_ANSWER: question.answered(PROPOSED_ANSWER)})


def with_rows_as_read(question: LayoutQuestion, tables: Sequence[pd.DataFrame]) -> LayoutQuestion:
    """`tables` are the transactions that its proposal gives."""
    shown = (rows[rows["line"].isin(question.lines)] for rows in tables)
    understood = tuple(_in_words(row) for rows in shown for row in rows.itertuples())
    text = "\n  ".join([f"{question.text} Some of its rows then read:", *understood])
    return replace(question, text=text, understood=understood)


def _in_words(row: Any) -> str:
    """One transaction, as in "2024-01-16 buy 10 ALFA, cash -501.00 EUR, fee 1.00"."""
    shares = f"{abs(row.shares):g}" if row.shares else ""
    asset = without_numbers(row.asset) if row.asset == row.name else row.asset
    parts = [" ".join(filter(None, [show_date(row.date), row.kind, shares, asset]))]
    parts.append(f"cash {show_money(row.amount, row.currency)}")
    parts += [f"{name} {paid:,.2f}" for name, paid in (("fee", row.fee), ("tax", row.tax)) if paid]
    return ", ".join(parts)


def _varied_rows(table: Section, proposal: Proposal) -> Any:
    """The first row of each action, and then the first of the others."""
    dated = np.flatnonzero(table.with_roles(date=proposal.roles["date"][0]).looks_dated())[:500]
    actions = table.text_at(proposal.roles.get("action", proposal.roles["date"])[0]).iloc[dated]
    repeats = actions.astype(str).str.replace(r"\d.*", "", regex=True).duplicated().to_numpy()
    return np.isin(np.arange(len(table)), dated[np.argsort(repeats, kind="stable")][:_SHOWN_ROWS])


def _discreet(row: Row, roles: Sequence[str]) -> tuple[str, ...]:
    def shown(cell: str, role: str) -> str:
        if role == "account":
            return "…" if cell else ""
        is_sum = re.fullmatch(r"-?\d{1,6}[.,]\d+", cell)
        return cell if role in _SHOWN_WHOLE or is_sum else without_numbers(cell)

    return tuple(shown(cell, role) for cell, role in zip(row, roles, strict=False))
