"""What each column of an unknown table holds, and the roles that are proposed for them."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sansregret.accounts.importers.layouts import choices_in, find_headings
from sansregret.accounts.importers.naming import ISIN
from sansregret.accounts.importers.proposing.languages import role_of
from sansregret.accounts.importers.sections import (
    Section,
    as_text,
    numbers_with_both_marks,
    without_times,
)
from sansregret.arrays import Floats, Mask
from sansregret.errors import InputError
from sansregret.tables import find_decimal, plain
from sansregret.tables.cells import (
    COMPACT_DAY,
    DATE,
    MISSING,
    NUMBER,
    SERIAL_DAY,
    matches,
    only_where,
)

_SAMPLE_ROWS = 3000


@dataclass
class Proposal:
    """The positions of the columns for each role, and what else a mapping file would say."""

    roles: dict[str, list[int]] = field(default_factory=dict)
    extract: dict[str, str] = field(default_factory=dict)
    skip: dict[int, list[str]] = field(default_factory=dict)
    shows_trades: bool = False
    """Whether words such as buy, fees, or cash against the shares rule out positions."""

    @property
    def lacks(self) -> str:
        """What no column was found for, without which there are no trades. Or ""."""
        needs = {
            "the asset": {"symbol", "isin", "name"},
            "the shares": {"shares"},
            "the price or the amount": {"price", "amount", "gross", "debit", "credit"},
        }
        return " or for ".join(what for what, roles in needs.items() if not roles & set(self.roles))

    def mapping(self, headings: Any) -> dict[str, Any]:
        """As the keys of a mapping file."""
        columns = {role: [_spelling(k, headings) for k in ks] for role, ks in self.roles.items()}
        entry: dict[str, Any] = {} if "action" in self.roles else {"trades_alone": True}
        entry["columns"] = {role: x[0] if len(x) == 1 else x for role, x in columns.items() if x}
        if extract := {role: x for role, x in self.extract.items() if role in entry["columns"]}:
            entry["extract"] = extract
        if self.skip:
            entry["skip"] = {_spelling(k, headings): words for k, words in self.skip.items()}
        return entry


@dataclass(frozen=True)
class Column:
    position: int
    heading: str
    said: str
    """The role that its heading suggests."""
    holds: str
    """One of date, number, currency, isin, text and nothing."""
    words: Any
    numbers: Floats


def dated_sample(table: Section) -> Section:
    """The first rows that have a date in any column."""
    table = table.only(np.arange(len(table)) < _SAMPLE_ROWS)
    dated = np.zeros(len(table), bool)
    for heading, cells in zip(table.headings, table.columns, strict=True):
        dated |= _are_dates(as_text(cells), heading)
    return table.only(dated)


def _are_dates(cells: Any, heading: str) -> Mask:
    pattern = rf"{DATE}|\d as of \d"
    if role_of(heading) in ("date", "settlement"):
        pattern += f"|{COMPACT_DAY}|{SERIAL_DAY}"
    return matches(without_times(cells), pattern)


def profiles(table: Section) -> list[Column]:
    texts = [as_text(cells) for cells in table.columns]
    numeric = [cells for cells in texts if matches(cells, NUMBER).any()]
    decimal = table.decimal or find_decimal(numeric) or table.usual_decimal or "."
    columns: list[Column] = []
    for position, (heading, cells) in enumerate(zip(table.headings, texts, strict=True)):
        words = np.array(cells.to_pylist(), object)
        filled = np.array([word.lower() not in MISSING for word in words], bool)
        words[~filled] = ""
        said, holds, numbers = role_of(heading), "text", np.full(len(words), np.nan)
        if not filled.any():
            holds = "nothing"
        elif _are_dates(cells, heading)[filled].mean() > 0.8:
            holds = "date"
        elif matches(cells, f"^{ISIN}$")[filled].mean() > 0.6:
            holds = "isin"
        elif said.endswith("currency") and matches(cells, _codes_under(said))[filled].mean() > 0.8:
            holds = "currency"
        elif matches(cells, NUMBER)[filled].mean() > 0.8:
            with suppress(InputError):
                mark = table.decimal or find_decimal([cells]) or decimal
                only = only_where(matches(cells, NUMBER) & ~matches(cells, r"\d\pL$"), cells)
                numbers, holds = numbers_with_both_marks(only, mark, str), "number"
        columns.append(Column(position, heading, said, holds, words, numbers))
    return columns


def _codes_under(role: str) -> str:
    """A fee can be paid in a coin."""
    return "^[A-Za-z0-9]{2,9}$" if role == "fee_currency" else "^[A-Za-z]{3}$"


def free_columns(columns: list[Column], proposal: Proposal, holds: str, *said: str) -> list[Column]:
    """The columns with no role yet, in the order of what their headings say, if that is given."""
    taken = {position for positions in proposal.roles.values() for position in positions}
    found = [each for each in columns if each.holds == holds and each.position not in taken]
    return [each for hint in said for each in found if each.said == hint] if said else found


def _spelling(position: int, headings: Any) -> str:
    """How a mapping file names a column: by its heading, or by its number if that is not enough."""
    heading = headings[position]
    unique = plain(heading) and find_headings(choices_in(heading), headings) == [position]
    return heading if unique else f"#{position + 1}"
